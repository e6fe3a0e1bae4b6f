use crudline::{Error, Status, resource};
use crudline_ui_tests::api::{self, Cluster};

#[resource(retain)]
struct Clusters;

#[resource]
impl Clusters {
    async fn create(&self, image: &str) -> Result<u64, Error> {
        self.import(image).await
    }

    async fn read(&self, id: &u64) -> Result<Status<Cluster>, Error> {
        api::get(*id).await.map(Status::Ready)
    }

    async fn import(&self, image: &str) -> Result<u64, Error> {
        api::create(image).await
    }
}

fn main() {
    crudline_ui_tests::exercise!(Clusters);
}
