//! A resource with rules, a conditional replacement, and values that are compared by meaning.

use crudline::{Error, Status, resource};
use crudline_terraform::{Json, Schema, Timestamp};
use serde::{Deserialize, Serialize};

use crate::folder::Folder;

#[derive(Clone, Schema, Serialize, Deserialize)]
#[schema(validate = fits(size, max_size), replace_failed)]
pub struct Pool {
    #[schema(replace, pattern = "^[a-z]+$")]
    name: String,
    #[schema(range = 1.., replace_if = |old, new| new < old)]
    size: u32,
    max_size: Option<u32>,
    #[schema(deprecated = "Pools now span every zone.")]
    zone: Option<String>,
    #[schema(sensitive, validate = strong)]
    password: Option<String>,
    policy: Option<Json>,
    expires: Option<Timestamp>,
}

fn fits(size: &u32, max_size: &Option<u32>) -> Result<(), &'static str> {
    match max_size {
        Some(max_size) if size > max_size => Err("It must be at most max_size."),
        _ => Ok(()),
    }
}

fn strong(password: &str) -> Result<(), String> {
    match password.len() {
        12.. => Ok(()),
        _ => Err(format!("{password:?} is too short.")),
    }
}

pub struct Pools(pub Folder);

#[resource(settled = crudline_terraform::settled, consistency = "1ms")]
impl Pools {
    async fn create(&self, pool: &Pool) -> Result<String, Error> {
        self.0.log("create")?;
        self.0.put(&pool.name, pool)?;
        Ok(pool.name.clone())
    }

    async fn read(&self, id: &str) -> Result<Status<Pool>, Error> {
        Ok(match self.0.get(id)? {
            Status::Ready(pool) if self.0.flag("failed") => {
                Status::Failed(pool, "it ran dry".into())
            }
            status => status,
        })
    }

    async fn update(&self, id: &str, pool: &Pool) -> Result<(), Error> {
        self.0.log("update")?;
        self.0.put(id, pool)
    }

    async fn delete(&self, id: &str) -> Result<(), Error> {
        self.0.log("delete")?;
        self.0.remove(id)
    }
}
