use crudline::{Error, Status, resource};
use crudline_ui_tests::api::{self, Cluster};

#[resource(timeouts(default = "20m"))]
struct Clusters;

#[resource]
impl Clusters {
    async fn create(&self, name: &str) -> Result<u64, Error> {
        api::create(name).await
    }

    async fn read(&self, id: &u64) -> Result<Status<Cluster>, Error> {
        api::get(*id).await.map(Status::Ready)
    }

    async fn delete(&self, id: &u64) -> Result<(), Error> {
        api::delete(*id).await
    }

    async fn update(&self, id: &u64, name: &str) -> Result<(), Error> {
        let (path, name) = (id.to_string(), name.to_owned());
        let written = tokio::task::spawn_blocking(move || std::fs::write(path, name));
        Ok(written.await.map_err(Error::ambiguous)??)
    }

    fn settled(name: &str, seen: &Cluster) -> bool {
        seen.name == name
    }
}

fn main() {
    crudline_ui_tests::exercise!(Clusters);
}
