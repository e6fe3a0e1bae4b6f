use crudline::rest::{Client, path};
use crudline::{Cx, Error, Status, resource};

#[derive(serde::Serialize)]
pub struct Spec { pub name: String, pub size: u32 }

#[derive(Clone, PartialEq, serde::Deserialize)]
pub struct Cluster { name: String, size: u32, state: String }

#[derive(serde::Deserialize)]
struct Created { id: String }

#[resource(timeouts(create = "20m", update = "20m", delete = "10m"), idempotent_create)]
pub struct Clusters { pub api: Client }

#[resource]
impl Clusters {
    async fn create(&self, spec: &Spec, cx: &Cx<Cluster>) -> Result<String, Error> {
        let api = self.api.with_header("idempotency-key", cx.request_key())?;
        Ok(api.post::<Created>(path!("clusters"), spec).await?.id)
    }
    async fn read(&self, id: &str) -> Result<Status<Cluster>, Error> {
        let cluster: Cluster = self.api.get(path!("clusters/{}", id)).await?;
        Ok(match cluster.state.as_str() {
            "RUNNING" => Status::Ready(cluster),
            "FAILED" => Status::Failed(cluster, "the cluster is broken".into()),
            "DELETED" => Status::Gone,
            _ => Status::Pending(cluster),
        })
    }
    async fn update(&self, id: &str, spec: &Spec) -> Result<(), Error> {
        self.api.patch(path!("clusters/{}", id), spec).await
    }
    async fn delete(&self, id: &str) -> Result<(), Error> {
        self.api.delete(path!("clusters/{}", id)).await
    }
    fn settled(spec: &Spec, seen: &Cluster) -> bool { spec.name == seen.name && spec.size == seen.size }
}
