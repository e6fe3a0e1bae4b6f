//! Every handler shape and setting reaches the runtime, from either place the settings may go.

#![deny(warnings, clippy::pedantic)]

mod fleets;
mod late_ids;
mod names;

use std::io;
use std::sync::Mutex;
use std::time::Duration;

use crudline::{
    Accepted, Capabilities, Cx, Done, Error, Op, Operation, OperationStatus, RequestKey, Resource,
    Runner, Settings, Status, resource,
};

/// Uses every optional handler, and notes each call.
#[resource(
    timeouts(create = "1h30m", update = "90s", delete = "1.5s", default = "7m"),
    attempt = "10s",
    consistency = "2m",
    grace = "3s",
    confirm = 2,
    backoff(min = "1ms", max = "2s"),
    poll(min = "5ms", max = "4s", factor = 0.5),
    idempotent_create
)]
#[derive(Default)]
struct Clusters {
    calls: Mutex<Vec<String>>,
    name: Mutex<Option<String>>,
    key: Mutex<Option<RequestKey>>,
}

#[resource]
impl Clusters {
    async fn create(&self, spec: &str, cx: &Cx<String>) -> Result<Accepted<String, String>, Error> {
        self.note(format!("create {spec}, attempt {}", cx.attempt()));
        *self.name.lock().unwrap() = Some(spec.to_owned());
        *self.key.lock().unwrap() = Some(cx.request_key());
        Ok(Accepted::new("c-1".to_owned()).with_operation(Operation::new("creating")))
    }

    async fn read(&self, _id: &str) -> io::Result<Status<String>> {
        Ok(self
            .name
            .lock()
            .unwrap()
            .clone()
            .map_or(Status::Gone, Status::Ready))
    }

    async fn update(&self, _cx: &Cx<String>, id: &String, spec: &str) -> Result<Operation, Error> {
        self.note(format!("update {id} to {spec}"));
        *self.name.lock().unwrap() = Some(spec.to_owned());
        Ok(Operation::new("updating"))
    }

    async fn delete(&self, id: &str) -> Result<Option<Operation>, Error> {
        self.note(format!("delete {id}"));
        *self.name.lock().unwrap() = None;
        Ok(Some(Operation::new("deleting")))
    }

    fn settled(&self, spec: &str, seen: &str) -> bool {
        spec == seen
    }

    async fn operation(&self, operation: &Operation) -> Result<OperationStatus, Error> {
        self.note(format!("poll {operation}"));
        Ok(OperationStatus::Done)
    }

    async fn find(&self, key: &RequestKey) -> Result<Vec<String>, Error> {
        let is_ours = *self.key.lock().unwrap() == Some(*key);
        Ok(Vec::from_iter(is_ours.then(|| "c-1".to_owned())))
    }

    async fn finish(&self, id: &str, state: String) -> Result<String, Error> {
        Ok(format!("{state} at {id}"))
    }

    fn note(&self, call: String) {
        self.calls.lock().unwrap().push(call);
    }
}

/// Loses its create's reply, updates synchronously, and is never deleted.
#[derive(Default)]
struct Counters(Mutex<Option<RequestKey>>);

#[resource(retain, poll(factor = 2))]
impl Counters {
    async fn create(&self, _spec: &u8, cx: &Cx<u8>) -> Result<u32, Error> {
        *self.0.lock().unwrap() = Some(cx.request_key());
        Err(Error::ambiguous("the reply was lost"))
    }

    async fn read(_id: &u32) -> Result<Status<u8>, Error> {
        Ok(Status::Ready(1))
    }

    async fn update(&self, _id: &u32, spec: &u8) -> Result<Done<u8>, Error> {
        Ok(Done(*spec))
    }

    async fn find(&self, key: &RequestKey) -> Result<Option<u32>, Error> {
        Ok((*self.0.lock().unwrap() == Some(*key)).then_some(7))
    }
}

#[test]
fn settings_become_constants() {
    let expected = Settings::new()
        .with_timeout(Op::Create, Duration::from_mins(90))
        .with_timeout(Op::Update, Duration::from_secs(90))
        .with_timeout(Op::Delete, Duration::from_millis(1500))
        .with_default_timeout(Duration::from_mins(7))
        .with_attempt(Duration::from_secs(10))
        .with_consistency(Duration::from_mins(2))
        .with_grace(Duration::from_secs(3))
        .with_confirm(2)
        .with_backoff_min(Duration::from_millis(1))
        .with_backoff_max(Duration::from_secs(2))
        .with_poll_min(Duration::from_millis(5))
        .with_poll_max(Duration::from_secs(4))
        .with_poll_factor(0.5);
    assert_eq!(Clusters::NAME, "Clusters");
    assert_eq!(Clusters::SETTINGS, expected);
    assert_eq!(Counters::SETTINGS, Settings::new().with_poll_factor(2.0));
}

#[test]
fn capabilities_follow_the_handlers() {
    let both = Capabilities::new().update().find();
    assert_eq!(
        Clusters::CAPABILITIES,
        both.operation().finish().idempotent_create()
    );
    assert_eq!(Counters::CAPABILITIES, both.retain());
}

#[tokio::test(start_paused = true)]
async fn operations_are_polled() {
    let runner = Runner::new(Clusters::default());
    let mut record = runner.create("blue").await.unwrap();
    assert_eq!(record.state().unwrap(), "blue at c-1");
    runner.update(&mut record, "green").await.unwrap();
    runner.delete(&mut record).await.unwrap();
    assert_eq!(
        *runner.resource().calls.lock().unwrap(),
        [
            "create blue, attempt 1",
            "poll creating",
            "update c-1 to green",
            "poll updating",
            "delete c-1",
            "poll deleting"
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn find_may_return_an_option_and_update_may_be_done() {
    let runner = Runner::new(Counters::default());
    let mut record = runner.create(&1).await.unwrap();
    assert_eq!(record.id(), Some(&7));
    runner.update(&mut record, &2).await.unwrap();
    assert_eq!(record.state(), Some(&2));
}

struct Bulky;

#[resource(retain)]
impl Bulky {
    async fn create(&self, _spec: &()) -> Result<u32, Error> {
        let buffer = [1_u8; 4096];
        std::future::ready(()).await;
        Ok(buffer[0].into())
    }

    async fn read(&self, _id: &u32) -> Result<Status<()>, Error> {
        Ok(Status::Gone)
    }
}

#[test]
fn a_handlers_future_is_held_once_and_unboxed() {
    fn size<'a, F>(_: impl Fn(&'a Bulky, &'a (), &'a Cx<()>) -> F) -> usize {
        size_of::<F>()
    }
    let own = size_of_val(&Bulky.create(&()));
    assert!(own >= 4096);
    assert_eq!(
        size(<Bulky as Resource>::create),
        own + 2 * size_of::<fn()>()
    );
}
