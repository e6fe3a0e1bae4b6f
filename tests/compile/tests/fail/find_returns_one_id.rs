use crudline::{Cx, Error, RequestKey, Status, resource};
use crudline_ui_tests::api::{self, Cluster};

struct Clusters;

#[resource(timeouts(default = "20m"))]
impl Clusters {
    async fn create(&self, name: &str, cx: &Cx<Cluster>) -> Result<u64, Error> {
        api::create(&format!("{name}-{}", cx.request_key())).await
    }

    async fn read(&self, id: &u64) -> Result<Status<Cluster>, Error> {
        api::get(*id).await.map(Status::Ready)
    }

    async fn delete(&self, id: &u64) -> Result<(), Error> {
        api::delete(*id).await
    }

    async fn find(&self, _key: &RequestKey) -> Result<u64, Error> {
        todo!()
    }
}

fn main() {
    crudline_ui_tests::exercise!(Clusters);
}
