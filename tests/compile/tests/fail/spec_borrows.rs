use crudline::{Error, Status, resource};
use crudline_ui_tests::api::{self, Cluster};

#[resource(retain)]
struct Clusters;

#[resource]
impl Clusters {
    async fn create(&self, names: &[&str]) -> Result<u64, Error> {
        api::create(names[0]).await
    }

    async fn read(&self, id: &u64) -> Result<Status<Cluster>, Error> {
        api::get(*id).await.map(Status::Ready)
    }
}

fn main() {
    crudline_ui_tests::exercise!(Clusters);
}
