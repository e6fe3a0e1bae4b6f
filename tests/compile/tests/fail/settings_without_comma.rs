use crudline::{Error, Status, resource};
use crudline_ui_tests::api::{self, Cluster};

#[resource(timeouts(create = "20m") idempotent_create)]
struct Clusters;

#[resource]
impl Clusters {
    async fn create(&self, name: &str) -> Result<u64, Error> {
        api::create(name).await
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
