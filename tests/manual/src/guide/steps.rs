use crate::prelude::*;
struct Spec { version: u32, logging: bool }
#[derive(Clone, PartialEq)] struct Cluster { version: u32, logging: bool }
struct Api;
impl Api {
    async fn upgrade(&self, _: &str, _: u32) -> Result<Operation, Error> { todo!() }
    async fn set_logging(&self, _: &str, _: bool) -> Result<Operation, Error> { todo!() }
}
struct Clusters { api: Api }
#[resource(retain)]
impl Clusters {
    async fn create(&self, _: &Spec) -> Result<String, Error> { todo!() }
    async fn read(&self, _: &str) -> Result<Status<Cluster>, Error> { todo!() }
    async fn operation(&self, _: &Operation) -> Result<OperationStatus, Error> { todo!() }
    async fn update(&self, id: &str, spec: &Spec, cx: &Cx<Cluster>) -> Result<Option<Operation>, Error> {
        let now = cx.last_state().expect("an update follows a read");
        if now.version != spec.version {
            self.api.upgrade(id, spec.version).await.map(Some)
        } else if now.logging != spec.logging {
            self.api.set_logging(id, spec.logging).await.map(Some)
        } else {
            Ok(None)
        }
    }

    fn settled(spec: &Spec, seen: &Cluster) -> bool {
        spec.version == seen.version && spec.logging == seen.logging
    }
}
