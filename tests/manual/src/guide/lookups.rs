use crate::prelude::*;
#[derive(Clone, serde::Deserialize)] struct Server { rules: Vec<String> }
struct Servers { api: Client }
#[resource(retain)]
impl Servers {
    async fn create(&self, _: &DiskSpec) -> Result<u64, Error> { todo!() }
    async fn read(&self, id: &u64, cx: &Cx<Server>) -> Result<Status<Server>, Error> {
        let mut server: Server = self.api.get(path!("servers/{}", id)).await?;
        server.rules = cx.lookup(self.api.list(path!("servers/{}/rules", id))).await?;
        Ok(Status::Ready(server))
    }
}
