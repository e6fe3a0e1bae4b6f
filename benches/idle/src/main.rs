//! Takes the arguments that `scripts/measure-postgres` gives the PostgreSQL example, and calls nothing.

use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::process::ExitCode;

use crudline::{Done, Error, RequestKey, Status, resource};
use crudline_terraform::{BoxError, Provider, Schema};

#[derive(Schema)]
struct Config {}

#[derive(Schema)]
struct Role {
    name: String,
    login: bool,
    connection_limit: i32,
}

#[derive(Schema)]
struct Grant {
    database: String,
    schema: String,
    role: String,
    privileges: BTreeSet<String>,
}

struct Idle<Spec>(PhantomData<Spec>);

#[resource(consistency = "0s")]
impl<Spec: Send + Sync> Idle<Spec> {
    async fn create(&self, _: &Spec) -> Result<Done<(String, ())>, Error> {
        Ok(Done((RequestKey::random().to_string(), ())))
    }

    async fn read(&self, _: &str) -> Result<Status<()>, Error> {
        Ok(Status::Ready(()))
    }

    async fn update(&self, _: &str, _: &Spec) -> Result<Done, Error> {
        Ok(Done(()))
    }

    async fn delete(&self, _: &str) -> Result<Done, Error> {
        Ok(Done(()))
    }
}

fn main() -> ExitCode {
    Provider::new("idle", |_: Config| async { Ok::<_, BoxError>(()) })
        .resource("role", |()| Idle::<Role>(PhantomData))
        .resource("grant", |()| Idle::<Grant>(PhantomData))
        .serve()
}
