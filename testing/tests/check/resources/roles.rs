//! Names that the client chooses, and that an update can change.

use crudline::{Cx, Error, Status, resource};
use crudline_test::Check;

use self::Mistake::*;
use super::{delete, status};
use crate::cloud::{ApiError, Cloud, Item, Phase, Spec, spec};

#[derive(Clone, Copy, PartialEq)]
pub enum Mistake {
    IdKeepsCapitals,
    TakenNameIsFatal,
    NameAsUid,
    VersionAsUid,
    NotFoundIsTransient,
    LookupOfAPartThatGoesFirst,
    DeleteHidesRefusal,
}

pub struct Roles {
    api: Cloud,
    mistake: Option<Mistake>,
}

pub fn check(api: &Cloud, mistake: Option<Mistake>) -> Check<'_, Roles> {
    let roles = Roles {
        api: api.clone(),
        mistake,
    };
    Check::new(roles)
        .specs([spec("Ops", 10), spec("Ops", 20), spec("Admins", 20)])
        .strangers([spec("Guests", 10)])
        .census(async || api.ids().await)
        .store_as_json()
}

#[resource(timeouts(default = "10m"))]
impl Roles {
    fn id(&self, spec: &Spec) -> String {
        match self.mistake {
            Some(IdKeepsCapitals) => spec.name.to_owned(),
            _ => spec.name.to_lowercase(),
        }
    }

    fn uid(&self, role: &Item) -> String {
        match self.mistake {
            Some(NameAsUid) => role.id.clone(),
            Some(VersionAsUid) => format!("{}.{}", role.serial, role.version),
            _ => role.serial.to_string(),
        }
    }

    async fn create(&self, spec: &Spec) -> Result<String, Error> {
        match self.api.create(spec, None, None).await {
            Err(error) if self.mistake == Some(TakenNameIsFatal) => Err(Error::fatal(error)),
            started => Ok(started?.id),
        }
    }

    async fn read(&self, name: &str, cx: &Cx<Item>) -> Result<Status<Item>, Error> {
        match self.api.get(name).await {
            // It was added to ride out the lag after a create.
            Err(error) if self.mistake == Some(NotFoundIsTransient) => Err(Error::transient(error)),
            Ok(item)
                if self.mistake == Some(LookupOfAPartThatGoesFirst)
                    && item.phase == Phase::Deleting =>
            {
                cx.lookup(self.api.get("its policy")).await?;
                Ok(status(item))
            }
            item => Ok(status(item?)),
        }
    }

    async fn update(&self, name: &str, spec: &Spec) -> Result<String, Error> {
        let change = self.api.change(name, |role| {
            (role.name, role.size) = (spec.name.to_owned(), spec.size);
            role.id = spec.name.to_lowercase();
            Ok(())
        });
        Ok(change.await?.id)
    }

    fn settled(spec: &Spec, seen: &Item) -> bool {
        spec.name == seen.name && spec.size == seen.size
    }

    async fn delete(&self, name: &str) -> Result<(), Error> {
        if self.mistake == Some(DeleteHidesRefusal) {
            // It calls the wrong route, and takes any refusal to mean "already gone".
            let refused = self.api.change(name, |_| Err(ApiError::NoChange)).await;
            drop(refused);
            return Ok(());
        }
        delete(&self.api, name).await
    }
}
