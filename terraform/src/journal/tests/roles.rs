//! Resources whose ID is their name in lower case, so that an update can change it.

use crudline::{Cx, Error, RequestKey, Status, resource};

use super::cloud::{Client, Kill, Object};
use crate::Schema;

#[derive(Schema)]
pub struct RoleSpec {
    name: String,
    size: i64,
}

#[derive(Clone, PartialEq, Schema)]
pub struct Role {
    name: String,
    size: i64,
    serial: i64,
}

impl Client {
    async fn add_role(&self, spec: &RoleSpec, key: RequestKey) -> Result<String, Error> {
        let id = spec.name.to_lowercase();
        let added = self.step(Kill::Sending, |cloud| {
            let is_free = !cloud.objects.contains_key(&id);
            is_free.then(|| cloud.put(&id, spec.size, Some(key), self.account))
        });
        added.await.ok_or_else(|| Error::fatal("name taken"))?;
        Ok(self.step(Kill::InFlight, |_| id).await)
    }

    async fn role(&self, id: &str) -> Result<Status<Role>, Error> {
        let object = self.step(Kill::Polling, |cloud| cloud.replica().get(id).cloned());
        Ok(object
            .await
            .map_or(Status::Gone, |Object { size, serial, .. }| {
                let (name, serial) = (id.to_owned(), serial as i64);
                Status::Ready(Role { name, size, serial })
            }))
    }

    async fn alter_role(&self, id: &str, spec: &RoleSpec) -> Result<String, Error> {
        let (new, size) = (spec.name.to_lowercase(), spec.size);
        let altered = self.step(Kill::Sending, |cloud| {
            let object = cloud.objects.remove(id)?;
            cloud.objects.insert(new.clone(), Object { size, ..object });
            Some(())
        });
        altered.await.ok_or_else(|| Error::fatal("no such role"))?;
        Ok(self.step(Kill::InFlight, |_| new).await)
    }

    async fn drop_role(&self, id: &str) -> Result<(), Error> {
        self.step(Kill::Sending, |cloud| cloud.objects.remove(id))
            .await;
        Ok(())
    }
}

macro_rules! roles {
    ($name:ident($($setting:tt)*) { $($identity:tt)* }) => {
        pub struct $name(pub Client);

        #[resource($($setting)*)]
        impl $name {
            $($identity)*

            async fn create(&self, spec: &RoleSpec, cx: &Cx<Role>) -> Result<String, Error> {
                self.0.add_role(spec, cx.request_key()).await
            }

            async fn read(&self, id: &str) -> Result<Status<Role>, Error> {
                self.0.role(id).await
            }

            async fn update(&self, id: &str, spec: &RoleSpec) -> Result<String, Error> {
                self.0.alter_role(id, spec).await
            }

            fn settled(spec: &RoleSpec, seen: &Role) -> bool {
                spec.name.to_lowercase() == seen.name && spec.size == seen.size
            }

            async fn delete(&self, id: &str) -> Result<(), Error> {
                self.0.drop_role(id).await
            }
        }
    };
}

roles!(NamedWithDefaults(timeouts(default = "20m")) {
    fn id(spec: &RoleSpec) -> String {
        spec.name.to_lowercase()
    }

    fn uid(role: &Role) -> i64 {
        role.serial
    }
});

roles!(Named(consistency = "1ms", poll(min = "1ms")) {
    fn id(spec: &RoleSpec) -> String {
        spec.name.to_lowercase()
    }

    fn uid(role: &Role) -> i64 {
        role.serial
    }
});

roles!(NamedOnly(consistency = "1ms", poll(min = "1ms")) {
    fn id(spec: &RoleSpec) -> String {
        spec.name.to_lowercase()
    }
});

roles!(Slugged(consistency = "1ms", poll(min = "1ms")) {});
