use crudline::{Cx, Error, Status, resource};
use crudline_ui_tests::api::{self, Cluster};

#[resource(timeouts(default = "20m"))]
struct Clusters;

#[resource]
impl Clusters {
    async fn create(&self, size: &u32, _cx: &Cx<u32>) -> Result<u64, Error> {
        api::create(&size.to_string()).await
    }

    async fn read(&self, id: &u64) -> Result<Status<Cluster>, Error> {
        api::get(*id).await.map(Status::Ready)
    }

    async fn delete(&self, id: &u64) -> Result<(), Error> {
        api::delete(*id).await
    }
}

fn main() {
    crudline::Runner::new(Clusters);
}
