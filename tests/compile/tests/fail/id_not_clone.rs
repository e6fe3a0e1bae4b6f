use crudline::{Error, Status, resource};
use crudline_ui_tests::api::Cluster;

struct ClusterId(u64);

impl std::fmt::Display for ClusterId {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

#[resource(timeouts(default = "20m"))]
struct Clusters;

#[resource]
impl Clusters {
    async fn create(&self, _name: &str) -> Result<ClusterId, Error> {
        todo!()
    }

    async fn read(&self, _id: &ClusterId) -> Result<Status<Cluster>, Error> {
        todo!()
    }

    async fn delete(&self, _id: &ClusterId) -> Result<(), Error> {
        todo!()
    }
}

fn main() {
    crudline_ui_tests::exercise!(Clusters);
}
