use crate::prelude::*;
struct ServerSpec { rules: Vec<String> }
#[derive(Clone, PartialEq, serde::Deserialize)] struct Server { rules: Vec<String>, host_key: Option<String> }
struct Servers { api: Client }
#[resource(retain)]
impl Servers {
    async fn create(&self, _: &ServerSpec) -> Result<u64, Error> { todo!() }
    async fn read(&self, _: &u64) -> Result<Status<Server>, Error> { todo!() }
    async fn configure(&self, id: &u64, spec: &ServerSpec, _: &Server) -> Result<(), Error> {
        self.api.put(path!("servers/{}/rules", id), &spec.rules).await
    }

    async fn finish(&self, id: &u64, server: Server) -> Result<Server, Error> {
        let host_key = self.api.get(path!("servers/{}/host-key", id)).await?;
        Ok(Server { host_key, ..server })
    }
}
