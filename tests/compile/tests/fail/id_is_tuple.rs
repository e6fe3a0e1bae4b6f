use crudline::{Error, Status, resource};
use crudline_ui_tests::api::Cluster;

#[resource(timeouts(default = "20m"))]
struct Clusters;

#[resource]
impl Clusters {
    async fn create(&self, _name: &str) -> Result<(u8, u64), Error> {
        todo!()
    }

    async fn read(&self, _id: &(u8, u64)) -> Result<Status<Cluster>, Error> {
        todo!()
    }

    async fn delete(&self, _id: &(u8, u64)) -> Result<(), Error> {
        todo!()
    }
}

fn main() {
    crudline_ui_tests::exercise!(Clusters);
}
