use crudline::{Error, Operation, OperationStatus, Status, resource};
use crudline_ui_tests::api::{self, Cluster};

#[resource(retain)]
struct Clusters;

#[resource]
impl Clusters {
    async fn create(&self, name: &str) -> Result<Operation, Error> {
        Ok(Operation::new(name))
    }

    async fn read(&self, id: &u64) -> Result<Status<Cluster>, Error> {
        api::get(*id).await.map(Status::Ready)
    }

    async fn operation(&self, _operation: &Operation) -> Result<OperationStatus, Error> {
        Ok(OperationStatus::Done)
    }
}

fn main() {
    crudline_ui_tests::exercise!(Clusters);
}
