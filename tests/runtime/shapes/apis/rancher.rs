//! Certificates, whose IDs the server chooses, and whose list has pages.

use std::time::Duration;

use crudline::Error;

pub type Rancher = super::Api<Certificate>;

pub const PAGE_SIZE: usize = 5;
const WORK: Duration = Duration::from_secs(5);

#[derive(Clone, PartialEq)]
pub struct Certificate {
    pub id: String,
    pub pem: String,
    pub label: String,
    pub state: &'static str,
}

impl Rancher {
    pub async fn get_project(&self, name: &str) -> Result<String, Error> {
        self.receive("get_project")
            .await
            .map(|()| format!("p-{name}"))
    }

    pub async fn post_certificate(
        &self,
        project: &str,
        pem: &str,
        label: String,
    ) -> Result<String, Error> {
        self.receive("post_certificate").await?;
        let id = format!("{project}:{}", self.made());
        let new = Certificate {
            id: id.clone(),
            pem: pem.to_owned(),
            label,
            state: "activating",
        };
        let state = if pem.starts_with("-----BEGIN") {
            "active"
        } else {
            "error"
        };
        self.insert(&id, new.clone(), WORK, Certificate { state, ..new })?;
        Ok(id)
    }

    pub async fn get_certificate(&self, id: &str) -> Result<Certificate, Error> {
        self.receive("get_certificate").await?;
        self.get(id)
    }

    pub async fn list_certificates(&self, page: usize) -> Result<Vec<Certificate>, Error> {
        self.receive("list_certificates").await?;
        let ids = self
            .ids()
            .into_iter()
            .skip(page * PAGE_SIZE)
            .take(PAGE_SIZE);
        ids.map(|id| self.get(&id)).collect()
    }

    pub async fn put_certificate(&self, id: &str, pem: &str) -> Result<(), Error> {
        self.receive("put_certificate").await?;
        let old = self.get(id)?;
        let new = Certificate {
            pem: pem.to_owned(),
            ..old.clone()
        };
        self.change(id, old, WORK, Some(new))
    }

    pub async fn delete_certificate(&self, id: &str) -> Result<(), Error> {
        self.receive("delete_certificate").await?;
        self.change(
            id,
            Certificate {
                state: "removing",
                ..self.get(id)?
            },
            WORK,
            None,
        )
    }
}
