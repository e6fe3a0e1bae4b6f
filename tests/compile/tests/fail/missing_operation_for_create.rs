use crudline::{Accepted, Error, Operation, Status, resource};
use crudline_ui_tests::api::{self, Cluster};

#[resource(timeouts(default = "20m"))]
struct Clusters;

#[resource]
impl Clusters {
    async fn create(&self, name: &str) -> Result<Accepted<u64, Cluster>, Error> {
        let id = api::create(name).await?;
        Ok(Accepted::new(id).with_operation(Operation::new("op-1")))
    }

    async fn read(&self, id: &u64) -> Result<Status<Cluster>, Error> {
        api::get(*id).await.map(Status::Ready)
    }

    async fn delete(&self, id: &u64) -> Result<(), Error> {
        api::delete(*id).await
    }
}

fn main() {
    crudline_ui_tests::exercise!(Clusters);
}
