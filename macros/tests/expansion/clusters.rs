// `clusters.expanded.rs` is what the attribute makes of this block.

#[resource(timeouts(create = "20m", update = "20m", delete = "10m"), confirm = 2)]
impl Clusters {
    async fn create(&self, spec: &ClusterSpec, cx: &Cx<Cluster>) -> Result<ClusterId, Error> {
        self.api.create(spec, cx.request_key()).await
    }

    async fn read(&self, id: &ClusterId) -> Result<Status<Cluster>, Error> {
        self.api.get(id).await.map(Cluster::into_status)
    }

    async fn update(&self, id: &ClusterId, spec: &ClusterSpec) -> Result<(), Error> {
        self.api.resize(id, spec.size).await
    }

    async fn delete(&self, id: &ClusterId) -> Result<(), Error> {
        self.api.delete(id).await
    }

    fn settled(spec: &ClusterSpec, seen: &Cluster) -> bool {
        spec.size == seen.size
    }
}
