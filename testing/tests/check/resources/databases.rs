//! Lookups, a password that is shown once, creates that can fail, and an update in three steps.

use std::collections::HashSet;
use std::sync::Mutex;

use crudline::{Accepted, Class, Cx, Done, Error, Status, resource};
use crudline_test::Check;

use self::Mistake::*;
use super::{delete, small_and_large, status};
use crate::cloud::{Cloud, DOOMED, Item, Phase, Spec, spec};

#[derive(Clone, Copy, PartialEq)]
pub enum Mistake {
    CreateWaits,
    LookupErrorIsReclassified,
    ReadDropsPassword,
    ReadNeedsOwnFields,
    MissingPartIsGone,
    FailedIsGone,
    FailedIsPending,
    FailedIsReady,
    DoneWithOldSize,
    LastStepIsNotAskedFor,
}

#[derive(Clone, PartialEq)]
pub struct Database {
    pub size: u32,
    is_stopped: bool,
    password: Option<&'static str>,
}

pub struct Databases {
    api: Cloud,
    mistake: Option<Mistake>,
    made: Mutex<HashSet<String>>,
}

pub fn check(api: &Cloud, mistake: Option<Mistake>) -> Check<'_, Databases> {
    let databases = move || Databases {
        api: api.clone(),
        mistake,
        made: Mutex::default(),
    };
    Check::from_fn(databases)
        .specs(small_and_large())
        .failing_spec(spec("web", DOOMED))
        .census(async || api.ids().await)
}

/// The check that also sees whether a database was left stopped.
pub fn inspected(api: &Cloud, mistake: Option<Mistake>) -> Check<'_, Databases> {
    check(api, mistake).inspect(async |id, spec| api.matches(id, spec))
}

#[resource(timeouts(default = "10m"))]
impl Databases {
    async fn create(
        &self,
        spec: &Spec,
        cx: &Cx<Database>,
    ) -> Result<Accepted<String, Database>, Error> {
        cx.lookup(self.api.look_up("zone"))
            .await
            .map_err(|error| match self.mistake {
                Some(LookupErrorIsReclassified) => Error::ambiguous(format!("no zone: {error}")),
                _ => error,
            })?;
        let started = match self.mistake {
            Some(CreateWaits) => self.api.create_and_wait(spec).await?,
            _ => self.api.create(spec, None, None).await?,
        };
        self.made.lock().unwrap().insert(started.id.clone());
        Ok(Accepted::new(started.id).with_state(Database {
            size: spec.size,
            is_stopped: false,
            password: Some("shown once"),
        }))
    }

    async fn read(&self, id: &str, cx: &Cx<Database>) -> Result<Status<Database>, Error> {
        if self.mistake == Some(ReadNeedsOwnFields) && !self.made.lock().unwrap().contains(id) {
            return Ok(Status::Gone);
        }
        let mut item = self.api.get(id).await?;
        if item.phase == Phase::Running {
            match cx.lookup(self.api.look_up("certificate")).await {
                Err(error)
                    if self.mistake == Some(MissingPartIsGone)
                        && error.class() == Class::NotFound =>
                {
                    return Ok(Status::Gone);
                }
                certificate => certificate?,
            };
        }
        item.phase = match (self.mistake, item.phase) {
            (Some(FailedIsGone), Phase::Failed) => Phase::Deleted,
            (Some(FailedIsPending), Phase::Failed) => Phase::Creating,
            (Some(FailedIsReady), Phase::Failed) => Phase::Running,
            (_, phase) => phase,
        };
        let password = cx.last_state().and_then(|last| last.password);
        Ok(status(item).map(
            |Item {
                 size, is_stopped, ..
             }| Database {
                size,
                is_stopped,
                password: password.filter(|_| self.mistake != Some(ReadDropsPassword)),
            },
        ))
    }

    /// Only a stopped database can be resized. It is started again if it ran before.
    async fn update(
        &self,
        id: &str,
        spec: &Spec,
        cx: &Cx<Database>,
    ) -> Result<Done<Database>, Error> {
        let mut next = cx.last_state().expect("an update has a state");
        let before = cx.state_before().expect("an update has a state");
        if next.size == spec.size {
            next.is_stopped = before.is_stopped;
        } else if !next.is_stopped {
            cx.call_again();
            next.is_stopped = true;
        } else {
            if self.mistake != Some(LastStepIsNotAskedFor) {
                cx.call_again();
            }
            next.size = spec.size;
        }
        let step = self.api.change(id, |item| {
            (item.size, item.is_stopped) = (next.size, next.is_stopped);
            Ok(())
        });
        step.await?;
        self.api.finish_work(id);
        if self.mistake == Some(DoneWithOldSize) && !next.is_stopped {
            next.size = before.size;
        }
        Ok(Done(next))
    }

    async fn delete(&self, id: &str) -> Result<(), Error> {
        delete(&self.api, id).await
    }
}
