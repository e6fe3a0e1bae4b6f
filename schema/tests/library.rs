//! What a program that runs a resource itself gains by deriving `Schema`.

use std::sync::{Arc, Mutex};

use crudline::{
    Cx, Done, Error, Failure, FailureKind, Record, Resource, Runner, Status, Wanted, resource,
};
use crudline_schema::Schema;

#[derive(Clone, Schema)]
struct Disk {
    #[schema(replace)]
    zone: String,
    #[schema(range = 1..=100, replace_if = |old, new| new < old)]
    size: u32,
    #[schema(conflicts_with = tier)]
    note: Option<String>,
    #[schema(default = 1)]
    tier: u8,
}

fn disk(zone: &str, size: u32, note: &str) -> Disk {
    let (zone, note) = (zone.to_owned(), Some(note.to_owned()));
    Disk {
        zone,
        size,
        note,
        tier: 1,
    }
}

#[derive(Default)]
struct Cloud {
    disk: Option<Disk>,
    writes: Vec<&'static str>,
    ignores_writes: bool,
}

/// The API lower-cases a zone and cuts a note short. There is no `settled`.
#[derive(Clone, Default)]
struct Disks(Arc<Mutex<Cloud>>);

#[resource(retain)]
impl Disks {
    async fn create(&self, spec: &Disk) -> Result<String, Error> {
        self.put("create", spec);
        Ok("d-1".to_owned())
    }

    async fn read(&self, _: &str) -> Result<Status<Disk>, Error> {
        let disk = self.0.lock().unwrap().disk.clone();
        Ok(disk.map_or(Status::Gone, Status::Ready))
    }

    async fn update(&self, _: &str, spec: &Disk, cx: &Cx<Disk>) -> Result<Done<Disk>, Error> {
        let call = if cx.changes("size") {
            "resize"
        } else {
            "update"
        };
        Ok(Done(self.put(call, spec)))
    }

    fn put(&self, call: &'static str, spec: &Disk) -> Disk {
        let mut disk = spec.clone();
        disk.zone = disk.zone.to_lowercase();
        disk.note.iter_mut().for_each(|note| note.truncate(8));
        let mut cloud = self.0.lock().unwrap();
        cloud.writes.push(call);
        let ignored = cloud.disk.clone().filter(|_| cloud.ignores_writes);
        cloud.disk.insert(ignored.unwrap_or(disk)).clone()
    }
}

#[derive(Default)]
struct Program {
    disks: Disks,
    record: Option<Record<String, Disk>>,
}

impl Program {
    /// Gives the writes that it took.
    async fn converge(&mut self, spec: &Disk) -> Result<Vec<&'static str>, Failure> {
        let revision = &format!("{} {} {:?}", spec.zone, spec.size, spec.note);
        let runner = Runner::new(self.disks.clone());
        (runner.converge(Wanted::Present { spec, revision }, &mut self.record)).await?;
        Ok(std::mem::take(&mut self.disks.0.lock().unwrap().writes))
    }
}

#[tokio::test(start_paused = true)]
async fn an_invalid_spec_or_an_edit_that_needs_a_new_object_is_refused_and_not_sent() {
    let mut program = Program::default();
    let refusal = program.converge(&disk("EU", 0, "a")).await.unwrap_err();
    assert!(
        refusal.to_string().contains("`size` is invalid"),
        "{refusal}"
    );
    assert_eq!(
        program.converge(&disk("EU", 20, "a")).await.unwrap(),
        ["create"]
    );

    for (spec, name) in [
        (disk("US", 20, "a"), "its `zone`"),
        (disk("EU", 10, "a"), "its `size`"),
    ] {
        let refusal = program.converge(&spec).await.unwrap_err();
        assert_eq!(refusal.kind(), FailureKind::Refused);
        assert!(refusal.to_string().contains(name), "{refusal}");
    }
    assert_eq!(
        program.converge(&disk("EU", 30, "a")).await.unwrap(),
        ["resize"]
    );
}

#[tokio::test(start_paused = true)]
async fn drift_is_corrected_and_a_known_spelling_is_none() {
    let (mut program, spec) = (Program::default(), disk("EU", 20, "a"));
    program.converge(&spec).await.unwrap();
    assert_eq!(program.converge(&spec).await.unwrap(), [""; 0]);
    program.disks.0.lock().unwrap().disk = Some(disk("eu", 20, "by hand"));
    assert_eq!(program.converge(&spec).await.unwrap(), ["update"]);
}

#[tokio::test(start_paused = true)]
async fn a_create_that_the_object_does_not_show_fails_and_keeps_its_record() {
    let mut program = Program::default();
    let failure = program
        .converge(&disk("eu", 20, "far too long"))
        .await
        .unwrap_err();
    assert_eq!(failure.kind(), FailureKind::NotApplied);
    assert!(
        failure.to_string().contains("`note` is cut short"),
        "{failure}"
    );
    assert_eq!(program.record.unwrap().id().unwrap(), "d-1");
}

#[tokio::test(start_paused = true)]
async fn an_update_that_the_object_does_not_show_fails_without_a_value_until_it_does() {
    let (mut program, spec) = (Program::default(), disk("eu", 20, "reject"));
    program.converge(&disk("eu", 20, "allow")).await.unwrap();
    program.disks.0.lock().unwrap().ignores_writes = true;
    for _ in 0..2 {
        let said = program.converge(&spec).await.unwrap_err().to_string();
        assert!(said.contains("`note` has another value"), "{said}");
        assert!(
            !said.contains("reject") && !said.contains("allow"),
            "{said}"
        );
    }
    program.disks.0.lock().unwrap().ignores_writes = false;
    program.converge(&spec).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_disk_that_grew_is_left_alone_until_the_spec_has_its_size() {
    let mut program = Program::default();
    program.converge(&disk("eu", 20, "a")).await.unwrap();
    program.disks.0.lock().unwrap().disk = Some(disk("eu", 35, "a"));
    let refusal = program.converge(&disk("eu", 20, "a")).await.unwrap_err();
    assert!(refusal.to_string().contains("its `size`"), "{refusal}");
    assert_eq!(
        program.converge(&disk("eu", 35, "b")).await.unwrap(),
        ["update"]
    );
}

#[test]
fn a_state_without_a_schema_is_compared_with_nothing() {
    struct Plain;

    #[resource(retain)]
    impl Plain {
        async fn create(&self, _: &Disk) -> Result<String, Error> {
            Err(Error::fatal("it is never run"))
        }

        async fn read(&self, _: &str) -> Result<Status<u32>, Error> {
            Ok(Status::Gone)
        }
    }

    assert!(Plain::schemas().is_none() && Disks::schemas().is_some());
}
