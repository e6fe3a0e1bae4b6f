use crate::prelude::*;
struct Disks { api: Client }
#[resource(retain)]
impl Disks {
    async fn read(&self, _: &u64) -> Result<Status<Disk>, Error> { todo!() }
    async fn create(&self, spec: &DiskSpec, cx: &Cx<Disk>) -> Result<u64, Error> {
        let body = json!({ "size": spec.size, "label": cx.request_key().to_string() });
        Ok(self.api.post::<Disk>(path!("disks"), body).await?.id)
    }

    async fn find(&self, key: &RequestKey) -> Result<Vec<u64>, Error> {
        let disks: Vec<Disk> = self.api.list(path!("disks").query("label", key)).await?;
        Ok(disks.iter().map(|disk| disk.id).collect())
    }
}
