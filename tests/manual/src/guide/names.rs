use crate::prelude::*;
#[derive(serde::Serialize)] struct RoleSpec { name: String }
#[derive(Clone, PartialEq, serde::Deserialize)] struct Role { name: String, serial: u64 }
struct Roles { api: Client }
#[resource(retain)]
impl Roles {
    async fn create(&self, _: &RoleSpec) -> Result<String, Error> { todo!() }
    async fn read(&self, _: &str) -> Result<Status<Role>, Error> { todo!() }
    fn settled(spec: &RoleSpec, seen: &Role) -> bool { spec.name == seen.name }
    fn id(spec: &RoleSpec) -> String { spec.name.clone() }

    fn uid(role: &Role) -> u64 { role.serial }

    // If an update can rename the object, return the new ID.
    async fn update(&self, name: &str, spec: &RoleSpec) -> Result<String, Error> {
        self.api.patch::<()>(path!("roles/{}", name), spec).await?;
        Ok(spec.name.clone())
    }
}
