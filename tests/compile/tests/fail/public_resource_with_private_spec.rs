use crudline::{Error, Status, resource};
use crudline_ui_tests::api::{self, Cluster};

struct Spec {
    name: String,
}

#[resource(timeouts(default = "20m"))]
pub struct Clusters;

#[resource]
impl Clusters {
    async fn create(&self, spec: &Spec) -> Result<u64, Error> {
        api::create(&spec.name).await
    }

    async fn read(&self, id: &u64) -> Result<Status<Cluster>, Error> {
        api::get(*id).await.map(Status::Ready)
    }

    async fn delete(&self, id: &u64) -> Result<(), Error> {
        api::delete(*id).await
    }
}

fn main() {}
