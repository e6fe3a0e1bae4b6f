//! An ID that comes late, nothing to recover a lost create by, and writes that are `Done`.

use crudline::{Done, Error, Operation, OperationStatus, Status, resource};
use crudline_test::Check;

use self::Mistake::*;
use super::{delete, small_and_large, status};
use crate::cloud::{Cloud, Item, Phase, Spec};

#[derive(Clone, Copy, PartialEq)]
pub enum Mistake {
    CreateReusesNamesake,
    UpdateIsDoneTooSoon,
    DeleteIsDoneTooSoon,
}

pub struct Keys {
    api: Cloud,
    mistake: Option<Mistake>,
}

pub fn check(api: &Cloud, mistake: Option<Mistake>) -> Check<'_, Keys> {
    let keys = Keys {
        api: api.clone(),
        mistake,
    };
    Check::new(keys)
        .specs(small_and_large())
        .census(async || api.ids().await)
}

#[resource(timeouts(default = "10m"))]
impl Keys {
    // Some of its mistakes are ones that the attribute would refuse.
    #[resource(allow(several_calls))]
    async fn create(&self, spec: &Spec) -> Result<Operation, Error> {
        if self.mistake == Some(CreateReusesNamesake)
            && let Some(item) = self.api.search(|it| it.name == spec.name).await?.pop()
        {
            return Ok(self.api.resize(&item.id, spec.size).await?.operation.into());
        }
        Ok(self.api.create(spec, None, None).await?.operation.into())
    }

    async fn operation(
        &self,
        operation: &Operation,
    ) -> Result<(OperationStatus, Option<String>), Error> {
        Ok(match self.api.operation(operation.as_str()).await? {
            (true, id) => (OperationStatus::Done, Some(id)),
            (false, _) => (OperationStatus::Running, None),
        })
    }

    async fn read(&self, id: &str) -> Result<Status<Item>, Error> {
        Ok(status(self.api.get(id).await?))
    }

    async fn update(&self, id: &str, spec: &Spec) -> Result<Done<Item>, Error> {
        self.api.resize(id, spec.size).await?;
        if self.mistake != Some(UpdateIsDoneTooSoon) {
            self.api.finish_work(id);
        }
        Ok(Done(Item {
            size: spec.size,
            phase: Phase::Running,
            ..self.api.get(id).await?
        }))
    }

    async fn delete(&self, id: &str) -> Result<Done, Error> {
        delete(&self.api, id).await?;
        if self.mistake != Some(DeleteIsDoneTooSoon) {
            self.api.finish_work(id);
        }
        Ok(Done(()))
    }
}
