use crate::prelude::*;
struct Disks { api: Client }
#[resource(idempotent_create, retain)]
impl Disks {
    async fn read(&self, _: &u64) -> Result<Status<Disk>, Error> { todo!() }
    async fn create(&self, spec: &DiskSpec, cx: &Cx<Disk>) -> Result<u64, Error> {
        let api = self.api.with_header("idempotency-key", cx.request_key())?;
        let disk: Disk = api.post(path!("disks"), spec).await?;
        Ok(disk.id)
    }
}
