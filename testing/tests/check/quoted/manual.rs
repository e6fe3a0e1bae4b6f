use crudline::{Cx, Error, Status, resource};
use std::sync::{Arc, Mutex};

/// An idempotency key, and a size until the disk is deleted.
type Disk = (String, Option<u32>);

/// A fake API.
#[derive(Clone, Default)]
struct Api(Arc<Mutex<Vec<Disk>>>);

impl Api {
    async fn post(&self, key: String, size: u32) -> usize {
        let mut disks = self.0.lock().unwrap();
        disks.iter().position(|disk| disk.0 == key).unwrap_or_else(|| {
            disks.push((key, Some(size)));
            disks.len() - 1
        })
    }
    async fn get(&self, id: usize) -> Result<u32, Error> {
        self.0.lock().unwrap()[id].1.ok_or(Error::not_found("no such disk"))
    }
    async fn put(&self, id: usize, size: Option<u32>) -> Result<(), Error> {
        self.get(id).await.map(|_| self.0.lock().unwrap()[id].1 = size)
    }
    async fn ids(&self) -> Vec<usize> {
        let disks = self.0.lock().unwrap();
        (0..disks.len()).filter(|id| disks[*id].1.is_some()).collect()
    }
}

struct Disks { api: Api }

#[resource(timeouts(default = "10m"), idempotent_create)]
impl Disks {
    async fn create(&self, size: &u32, cx: &Cx<u32>) -> Result<usize, Error> {
        Ok(self.api.post(cx.request_key().to_string(), *size).await)
    }
    async fn read(&self, id: &usize) -> Result<Status<u32>, Error> { self.api.get(*id).await.map(Status::Ready) }
    async fn update(&self, id: &usize, size: &u32) -> Result<(), Error> { self.api.put(*id, Some(*size)).await }
    async fn delete(&self, id: &usize) -> Result<(), Error> { self.api.put(*id, None).await }
    fn settled(size: &u32, seen: &u32) -> bool { size == seen }
}

#[tokio::test(start_paused = true)]
async fn disks_survive_faults() {
    let api = Api::default();
    let report = crudline_test::Check::from_fn(|| Disks { api: api.clone() })
        .specs([10, 20])
        .census(async || api.ids().await) // the IDs of all that exists, from outside the resource
        .run()
        .await
        .unwrap();
    assert!(report.notes().is_empty(), "{report}");
}
