use crate::prelude::*;
struct Disks { api: Client }
#[resource(timeouts(update = "10m"), retain)]
impl Disks {
    async fn create(&self, _: &DiskSpec) -> Result<u64, Error> { todo!() }
    async fn read(&self, _: &u64) -> Result<Status<Disk>, Error> { todo!() }
    async fn update(&self, id: &u64, spec: &DiskSpec) -> Result<(), Error> {
        self.api.patch(path!("disks/{}", id), spec).await
    }

    fn settled(spec: &DiskSpec, seen: &Disk) -> bool { spec.size == seen.size }
}
