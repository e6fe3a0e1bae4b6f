use crudline::{CancellationToken, Error, Runner, Status, resource};

use super::*;
use crate::journal::Journal;
use crate::journal::folder::Folder;
use crate::schema::Type;

struct Disks;

#[resource(timeouts(create = "1m"), grace = "1s", retain)]
impl Disks {
    async fn create(&self, size: &u32) -> Result<String, Error> {
        Ok(format!("d-{size}"))
    }

    async fn read(&self, _id: &str) -> Result<Status<bool>, Error> {
        Ok(Status::Ready(true))
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_hangs_does_not_fail_the_create() {
    let disk = Disk::new();
    let _hang = Folder::lock(disk.0.path()).unwrap();
    let location = Location {
        folder: disk.0.path().to_owned(),
        workspace: "default".to_owned(),
    };
    let endpoint = endpoint("eu", None);
    let journal = Journal::open(location, Some(endpoint), CancellationToken::new());
    let (create, ty) = (create(), Type::object(Vec::new()));
    let ticket = crate::journal::Ticket::new(&journal, &create, None);
    let runner = Runner::new(Disks);
    let store = ticket.store(&ty, runner.settings());
    let record = runner.with_store(store).create(&7).await.unwrap();
    assert_eq!(record.id().unwrap(), "d-7");
    assert_eq!(ticket.traceable_entry(), None);
}
