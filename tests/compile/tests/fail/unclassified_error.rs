use crudline::{Status, resource};
use crudline_ui_tests::api::Cluster;

struct ApiError;

#[resource(timeouts(default = "20m"))]
struct Clusters;

#[resource]
impl Clusters {
    async fn create(&self, _name: &str) -> Result<u64, ApiError> {
        todo!()
    }

    async fn read(&self, _id: &u64) -> Result<Status<Cluster>, ApiError> {
        todo!()
    }

    async fn delete(&self, _id: &u64) -> Result<(), ApiError> {
        todo!()
    }
}

fn main() {
    crudline_ui_tests::exercise!(Clusters);
}
