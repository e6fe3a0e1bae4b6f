use std::sync::Arc;

use crudline::{
    Accepted, Cx, Done, Error, Handler, Operation, OperationStatus, RequestKey, Runner, Status,
    resource,
};

use super::{Api, Thing};

/// Declares a resource over the scripted API, and a function that gives both.
macro_rules! scripted {
    ($(#[$doc:meta])* $make:ident: $name:ident($($flag:ident)?) { $($handlers:tt)* }) => {
        $(#[$doc])*
        pub struct $name(Arc<Api>);

        pub fn $make() -> (Arc<Api>, Runner<$name>) {
            let api = Api::new();
            (api.clone(), Runner::new($name(api)))
        }

        #[resource(timeouts(create = "20m", read = "3m", update = "10m", delete = "1m"), $($flag)?)]
        impl $name {
            async fn create(&self, _: &u32, cx: &Cx<Thing>) -> Result<Accepted<String, Thing>, Error> {
                self.0.answer(Handler::Create, &self.0.create, cx).await
            }

            async fn read(&self, _: &str, cx: &Cx<Thing>) -> Result<Status<Thing>, Error> {
                let status = self.0.answer(Handler::Read, &self.0.read, cx).await?;
                let last = cx.last_state().unwrap_or_default();
                Ok(status.map(|seen| Thing { version: seen.version, ..last }))
            }

            async fn update(&self, _: &str, _: &u32, cx: &Cx<Thing>) -> Result<Option<Operation>, Error> {
                self.0.answer(Handler::Update, &self.0.update, cx).await
            }

            async fn delete(&self, _: &str, cx: &Cx<Thing>) -> Result<Option<Operation>, Error> {
                self.0.answer(Handler::Delete, &self.0.delete, cx).await
            }

            async fn operation(&self, _: &Operation, cx: &Cx<Thing>) -> Result<OperationStatus, Error> {
                self.0.answer(Handler::Operation, &self.0.operation, cx).await
            }

            fn settled(version: &u32, seen: &Thing) -> bool {
                *version == seen.version
            }

            $($handlers)*
        }
    };
}

scripted! {
    /// Has no way to know what became of a create.
    plain: Plain() {}
}

scripted! {
    idempotent: Idempotent(idempotent_create) {}
}

scripted! {
    findable: Findable() {
        async fn find(&self, _: &RequestKey, cx: &Cx<Thing>) -> Result<Vec<String>, Error> {
            self.0.answer(Handler::Find, &self.0.find, cx).await
        }
    }
}

scripted! {
    idempotent_and_findable: IdempotentAndFindable(idempotent_create) {
        async fn find(&self, _: &RequestKey, cx: &Cx<Thing>) -> Result<Vec<String>, Error> {
            self.0.answer(Handler::Find, &self.0.find, cx).await
        }
    }
}

scripted! {
    configured: Configured() {
        async fn finish(&self, _: &str, state: Thing, cx: &Cx<Thing>) -> Result<Thing, Error> {
            let config = self.0.answer(Handler::Finish, &self.0.config, cx).await?;
            Ok(Thing { config: Some(config), ..state })
        }
    }
}

/// Immutable and retained, with its settings on the struct.
#[resource(timeouts(default = "7m"), retain, confirm = 2)]
pub struct Archive(pub Arc<Api>);

#[resource]
impl Archive {
    async fn create(&self, _: &u32, cx: &Cx<Thing>) -> Result<String, Error> {
        Ok(self
            .0
            .answer(Handler::Create, &self.0.create, cx)
            .await?
            .id()
            .unwrap()
            .clone())
    }

    async fn read(&self, _: &str, cx: &Cx<Thing>) -> Result<Status<Thing>, Error> {
        self.0.answer(Handler::Read, &self.0.read, cx).await
    }
}

/// Updates synchronously.
pub struct Quota(pub Arc<Api>);

#[resource(timeouts(update = "1m"), retain)]
impl Quota {
    async fn create(&self, _: &u32) -> Result<String, Error> {
        Ok(super::ID.to_owned())
    }

    async fn read(&self, _: &str, cx: &Cx<Thing>) -> Result<Status<Thing>, Error> {
        self.0.answer(Handler::Read, &self.0.read, cx).await
    }

    async fn update(&self, _: &str, version: &u32, cx: &Cx<Thing>) -> Result<Done<Thing>, Error> {
        self.0.answer(Handler::Update, &self.0.update, cx).await?;
        Ok(Done(Thing::at(*version)))
    }
}
