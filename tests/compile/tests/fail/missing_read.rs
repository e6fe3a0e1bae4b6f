use crudline::{Error, resource};
use crudline_ui_tests::api;

struct Clusters;

#[resource(timeouts(default = "20m"))]
impl Clusters {
    async fn create(&self, name: &str) -> Result<u64, Error> {
        api::create(name).await
    }

    async fn delete(&self, id: &u64) -> Result<(), Error> {
        api::delete(*id).await
    }
}

fn main() {
    crudline_ui_tests::exercise!(Clusters);
}
