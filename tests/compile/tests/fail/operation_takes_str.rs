use crudline::{Error, Status, resource};
use crudline_ui_tests::api::{self, Cluster};

#[resource(retain)]
struct Clusters;

#[resource]
impl Clusters {
    async fn create(&self, name: &str) -> Result<crudline::Accepted<u64, Cluster>, Error> {
        api::create(name).await.map(crudline::Accepted::new)
    }

    async fn read(&self, id: &u64) -> Result<Status<Cluster>, Error> {
        api::get(*id).await.map(Status::Ready)
    }

    async fn operation(&self, _handle: &str) -> Result<crudline::OperationStatus, Error> {
        Ok(crudline::OperationStatus::Done)
    }
}

fn main() {
    crudline_ui_tests::exercise!(Clusters);
}
