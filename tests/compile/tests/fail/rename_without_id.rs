use crudline::{Accepted, Error, Operation, OperationStatus, Status, resource};
use crudline_ui_tests::api::{self, Cluster};

#[resource(retain)]
struct Clusters;

#[resource]
impl Clusters {
    async fn create(&self, name: &str) -> Result<u64, Error> {
        api::create(name).await
    }

    async fn read(&self, id: &u64) -> Result<Status<Cluster>, Error> {
        api::get(*id).await.map(Status::Ready)
    }

    async fn update(&self, _id: &u64, name: &str) -> Result<Accepted<u64, Cluster>, Error> {
        Ok(Accepted::without_id(Operation::new(name)))
    }

    fn settled(name: &str, seen: &Cluster) -> bool {
        seen.name == name
    }

    async fn operation(&self, _operation: &Operation) -> Result<OperationStatus, Error> {
        Ok(OperationStatus::Done)
    }
}

fn main() {
    crudline_ui_tests::exercise!(Clusters);
}
