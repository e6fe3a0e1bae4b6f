use crudline::{Cx, Error, RequestKey, Status, resource};
use crudline_ui_tests::api::{self, Cluster};

#[resource(retain)]
struct Clusters;

#[resource]
impl Clusters {
    async fn create(&self, name: &str, cx: &Cx<Cluster>) -> Result<u64, Error> {
        api::create(&format!("{name} {}", cx.request_key())).await
    }

    async fn read(&self, id: &u64) -> Result<Status<Cluster>, Error> {
        api::get(*id).await.map(Status::Ready)
    }

    async fn find(&self, _key: &RequestKey, name: &str) -> Result<Option<u64>, Error> {
        Ok(name.parse().ok())
    }
}

fn main() {
    crudline_ui_tests::exercise!(Clusters);
}
