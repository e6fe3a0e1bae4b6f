use crudline::{Error, Status, resource};
use crudline_ui_tests::api::{self, Cluster};

#[resource(batch = 50, retain)]
struct Clusters;

#[resource]
impl Clusters {
    async fn create(&self, name: &str) -> Result<u64, Error> {
        api::create(name).await
    }

    async fn read(&self, id: &u64) -> Result<Status<Cluster>, Error> {
        api::get(*id).await.map(Status::Ready)
    }

    async fn read_many(&self, _ids: &[String]) -> Result<Vec<(u64, Status<Cluster>)>, Error> {
        Ok(Vec::new())
    }
}

fn main() {
    crudline_ui_tests::exercise!(Clusters);
}
