use crate::prelude::*;
struct Disks { api: Client }
#[resource(timeouts(default = "2m"), consistency = "0s")]
impl Disks {
    async fn create(&self, spec: &DiskSpec) -> Result<Done<(u64, Disk)>, Error> {
        let disk: Disk = self.api.post(path!("disks"), spec).await?;
        Ok(Done((disk.id, disk)))
    }

    async fn read(&self, id: &u64) -> Result<Status<Disk>, Error> {
        self.api.get(path!("disks/{}", id)).await.map(Status::Ready)
    }

    async fn update(&self, id: &u64, spec: &DiskSpec) -> Result<Done<Disk>, Error> {
        self.api.patch(path!("disks/{}", id), spec).await.map(Done)
    }

    async fn delete(&self, id: &u64) -> Result<Done, Error> {
        self.api.delete(path!("disks/{}", id)).await.map(Done)
    }
}
