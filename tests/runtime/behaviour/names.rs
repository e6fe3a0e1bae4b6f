//! APIs where the client chooses the ID, which can change and can come back as another object's.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use crudline::{Cx, Handler, resource};
use tokio::time::sleep;

use crate::support::{
    Condition, Create, Delete, Error, FailureKind, Op, Read, Runner, Status, Update, Wanted,
    assert_says, cancel_after, kill_after, span,
};

#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
struct Role {
    name: String,
    oid: u32,
    valid: bool,
}

/// What becomes of the next write.
#[derive(Clone, Copy)]
enum Fault {
    RequestLost,
    ReplyLost,
    /// It takes effect at once, and is answered after this long.
    Slow(&'static str),
    /// It is refused, and leaves an invalid object.
    Botched,
    Refused,
    /// A stranger takes the name first.
    Overtaken,
}

#[derive(Default)]
struct Server {
    roles: BTreeMap<String, Role>,
    next_oid: u32,
    faults: VecDeque<Fault>,
    calls: Vec<Handler>,
}

impl Drop for Server {
    fn drop(&mut self) {
        let has_met_all = self.faults.is_empty() || std::thread::panicking();
        assert!(has_met_all, "a fault never fired");
    }
}

impl Server {
    fn add(&mut self, name: &str, valid: bool) -> Result<(), Error> {
        if self.roles.contains_key(name) {
            return Err(Error::conflict("already exists"));
        }
        self.next_oid += 1;
        self.roles.insert(
            name.into(),
            Role {
                name: name.into(),
                oid: self.next_oid,
                valid,
            },
        );
        Ok(())
    }

    fn names(&self) -> Vec<&str> {
        self.roles.keys().map(String::as_str).collect()
    }

    fn count(&self, handler: Handler) -> usize {
        self.calls.iter().filter(|call| **call == handler).count()
    }
}

#[derive(Default)]
struct Roles(Arc<Mutex<Server>>);

#[resource(timeouts(default = "10m"))]
impl Roles {
    fn id(name: &str) -> String {
        name.to_owned()
    }

    fn uid(role: &Role) -> u32 {
        role.oid
    }

    async fn create(&self, name: &str) -> Result<String, Error> {
        self.write(Create, name, |server| server.add(name, true))
            .await?;
        Ok(name.to_owned())
    }

    async fn read(&self, name: &str) -> Result<Status<Role>, Error> {
        let mut server = self.server();
        server.calls.push(Read);
        Ok(match server.roles.get(name).cloned() {
            Some(role) if role.valid => Status::Ready(role),
            Some(role) => Status::Failed(role, "invalid".into()),
            None => Status::Gone,
        })
    }

    async fn update(&self, old: &str, name: &str) -> Result<String, Error> {
        let rename = |server: &mut Server| {
            let role = server
                .roles
                .remove(old)
                .ok_or_else(|| Error::not_found("no such role"))?;
            server.roles.insert(
                name.into(),
                Role {
                    name: name.into(),
                    ..role
                },
            );
            Ok(())
        };
        self.write(Update, name, rename).await?;
        Ok(name.to_owned())
    }

    fn settled(name: &str, role: &Role) -> bool {
        role.name == name
    }

    async fn delete(&self, name: &str, cx: &Cx<Role>) -> Result<(), Error> {
        self.write(Delete, name, |server| {
            let role = server
                .roles
                .remove(name)
                .ok_or_else(|| Error::not_found("no such role"))?;
            assert_eq!(cx.uid(), Some(role.oid.to_string().as_str()));
            Ok(())
        })
        .await
    }

    fn server(&self) -> MutexGuard<'_, Server> {
        self.0.lock().unwrap()
    }

    async fn write(
        &self,
        handler: Handler,
        name: &str,
        effect: impl FnOnce(&mut Server) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (outcome, delay) = {
            let mut server = self.server();
            server.calls.push(handler);
            match server.faults.pop_front() {
                None => (effect(&mut server), "1ms"),
                Some(Fault::Slow(delay)) => (effect(&mut server), delay),
                Some(Fault::RequestLost) => (Err(Error::ambiguous("reset")), "1ms"),
                Some(Fault::ReplyLost) => (
                    effect(&mut server).and(Err(Error::ambiguous("reset"))),
                    "1ms",
                ),
                Some(Fault::Refused) => (Err(Error::fatal("bad column")), "1ms"),
                Some(Fault::Botched) => (
                    server
                        .add(name, false)
                        .and(Err(Error::fatal("duplicate key"))),
                    "1ms",
                ),
                Some(Fault::Overtaken) => (
                    server.add(name, true).and_then(|()| effect(&mut server)),
                    "40s",
                ),
            }
        };
        sleep(span(delay)).await;
        outcome
    }
}

type Record = crudline::Record<String, Role>;

fn roles(faults: impl IntoIterator<Item = Fault>) -> Runner<Roles> {
    let roles = Roles::default();
    roles.server().faults.extend(faults);
    Runner::new(roles)
}

fn server(runner: &Runner<Roles>) -> MutexGuard<'_, Server> {
    let server = runner.resource().server();
    assert!(server.faults.is_empty(), "a fault never fired");
    server
}

fn reloaded(record: &Record) -> Record {
    serde_json::from_str(&serde_json::to_string(record).unwrap()).unwrap()
}

/// A role that has existed for an hour, and the faults that come next.
async fn existing(faults: impl IntoIterator<Item = Fault>) -> (Runner<Roles>, Record) {
    let runner = roles([]);
    let record = runner.create("ann").await.unwrap();
    sleep(span("1h")).await;
    server(&runner).faults.extend(faults);
    (runner, record)
}

fn replace_by_a_namesake(runner: &Runner<Roles>) {
    let mut server = runner.resource().server();
    server.roles.remove("ann");
    server.add("ann", true).unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_taken_name_fails_with_an_import_hint_and_nothing_sent() {
    let runner = roles([]);
    server(&runner).add("ann", true).unwrap();
    let (record, failure) = runner.create("ann").await.unwrap_err().into_parts();
    assert_eq!((record, failure.kind()), (None, FailureKind::Conflict));
    assert_says(&failure, &[r#""ann" already exists"#, "import it"]);
    assert_eq!(
        (failure.taken_id(), server(&runner).count(Create)),
        (Some("ann"), 0)
    );
}

#[tokio::test(start_paused = true)]
async fn of_two_creates_of_one_name_the_second_finds_it_taken() {
    let runner = roles([Fault::ReplyLost]);
    let (first, second) = tokio::join!(runner.create("ann"), runner.create("ann"));
    assert_eq!(first.unwrap().id().unwrap(), "ann");
    assert_eq!(second.unwrap_err().kind(), FailureKind::Conflict);
    assert_eq!(server(&runner).count(Create), 1);
}

#[tokio::test(start_paused = true)]
async fn a_lost_create_is_settled_by_its_name() {
    for (fault, sends) in [(Fault::ReplyLost, 1), (Fault::RequestLost, 2)] {
        let runner = roles([fault]);
        assert_eq!(runner.create("ann").await.unwrap().id().unwrap(), "ann");
        assert_eq!(server(&runner).count(Create), sends);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_keeps_what_it_left_behind() {
    let runner = roles([Fault::Botched]);
    let (record, failure) = runner.create("ann").await.unwrap_err().into_parts();
    assert_says(&failure, &["duplicate key", "keep its record"]);
    runner.delete(&mut record.unwrap()).await.unwrap();
    assert!(server(&runner).roles.is_empty());

    let runner = roles([Fault::Refused]);
    let (record, failure) = runner.create("ann").await.unwrap_err().into_parts();
    assert_eq!((record, failure.kind()), (None, FailureKind::Refused));
    assert_eq!(failure.phase(), crudline::Phase::Sending, "{failure}");
    assert!(failure.elapsed() < span("1s"));
}

#[tokio::test(start_paused = true)]
async fn a_long_create_that_is_cancelled_keeps_its_object() {
    let runner = roles([Fault::Slow("1h")]).with_cancellation(cancel_after("5s"));
    let (record, failure) = runner.create("ann").await.unwrap_err().into_parts();
    assert_eq!(failure.kind(), FailureKind::Cancelled);
    assert_eq!(record.unwrap().id().unwrap(), "ann");
}

#[tokio::test(start_paused = true)]
async fn a_stranger_who_wins_the_race_for_the_name_keeps_the_object() {
    let runner = roles([Fault::Overtaken]);
    let (record, failure) = runner.create("ann").await.unwrap_err().into_parts();
    assert_eq!((record, failure.kind()), (None, FailureKind::Conflict));
    assert_eq!(server(&runner).names(), ["ann"]);
}

#[tokio::test(start_paused = true)]
async fn a_killed_create_is_found_under_its_old_name_after_an_edit() {
    let runner = roles([Fault::Slow("1h")]);
    let mut slot = None;
    kill_after(
        "5s",
        runner.converge(
            Wanted::Present {
                spec: "ann",
                revision: "1",
            },
            &mut slot,
        ),
    )
    .await;
    let mut slot = slot.as_ref().map(reloaded);
    runner
        .converge(
            Wanted::Present {
                spec: "bob",
                revision: "2",
            },
            &mut slot,
        )
        .await
        .unwrap();
    assert_eq!(server(&runner).names(), ["bob"]);
    assert_eq!(server(&runner).count(Create), 1);
}

#[tokio::test(start_paused = true)]
async fn a_rename_is_followed_whatever_is_lost() {
    for faults in [
        vec![],
        vec![Fault::ReplyLost],
        vec![Fault::RequestLost],
        vec![Fault::Slow("1h")],
    ] {
        let (runner, mut record) = existing(faults).await;
        runner.update(&mut record, "bob").await.unwrap();
        assert_eq!(
            (record.id().unwrap().as_str(), record.tentative_id()),
            ("bob", None)
        );
        assert_eq!(server(&runner).names(), ["bob"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_killed_rename_is_known_under_both_names() {
    for op in [Op::Read, Op::Delete] {
        let (runner, mut record) = existing([Fault::Slow("1h")]).await;
        kill_after("5s", runner.update(&mut record, "bob")).await;
        sleep(span("1h")).await;
        // The old name is free, and someone takes it.
        server(&runner).add("ann", true).unwrap();
        let mut record = reloaded(&record);
        if op == Op::Read {
            assert_eq!(runner.read(&mut record).await.unwrap(), Condition::Ready);
            assert_eq!(record.id().unwrap(), "bob");
        } else {
            runner.delete(&mut record).await.unwrap();
            assert_eq!(server(&runner).names(), ["ann"]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_rename_to_a_taken_name_sends_nothing() {
    let (runner, mut record) = existing([]).await;
    server(&runner).add("bob", true).unwrap();
    let failure = runner.update(&mut record, "bob").await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::Conflict);
    assert_eq!(
        (record.id().unwrap().as_str(), server(&runner).count(Update)),
        ("ann", 0)
    );
}

#[tokio::test(start_paused = true)]
async fn a_namesake_is_never_read_changed_or_deleted_as_ours() {
    let (runner, record) = existing([]).await;
    replace_by_a_namesake(&runner);
    let mut refreshed = reloaded(&record);
    assert_eq!(runner.read(&mut refreshed).await.unwrap(), Condition::Gone);
    assert_eq!(refreshed.state(), record.state());
    let failure = runner
        .update(&mut reloaded(&record), "bob")
        .await
        .unwrap_err();
    assert_eq!(failure.kind(), FailureKind::Gone);
    runner.delete(&mut reloaded(&record)).await.unwrap();
    // A host that kept only the ID and the state is as safe.
    let state = record.state().unwrap().clone();
    runner
        .delete(&mut Record::new("ann".into()).with_state(state))
        .await
        .unwrap();
    let server = server(&runner);
    assert_eq!(
        (server.names(), server.count(Update), server.count(Delete)),
        (vec!["ann"], 0, 0)
    );
}

#[tokio::test(start_paused = true)]
async fn a_delete_is_not_resent_to_a_namesake() {
    let (runner, mut record) = existing([Fault::Slow("1h")]).await;
    let stranger = async {
        sleep(span("1s")).await;
        replace_by_a_namesake(&runner);
    };
    tokio::join!(runner.delete(&mut record), stranger)
        .0
        .unwrap();
    let server = server(&runner);
    assert_eq!((server.names(), server.count(Delete)), (vec!["ann"], 1));
}
