use crudline::{Error, Status, resource};
use crudline_ui_tests::api;

#[resource(retain)]
struct Clusters;

#[resource]
impl Clusters {
    async fn create(&self, name: &str) -> Result<u64, Error> {
        api::create(name).await
    }

    async fn read(&self, id: &u64) -> Result<Status<u64>, Error> {
        api::get(*id).await.map(|_| Status::Ready(1))
    }

    async fn update(&self, id: &u64, name: &str) -> Result<u64, Error> {
        api::rename(*id, name).await.map(|()| 1)
    }
}

fn main() {
    crudline::Runner::new(Clusters);
}
