//! APIs that answer a write with an operation, and give the ID afterwards.

use std::sync::Mutex;

use crudline::{
    Accepted, Cx, Done, Error, Operation, OperationStatus, RequestKey, Runner, Status, resource,
};

/// An operation's handle is the ID that it will give. A deleted job stays readable.
#[derive(Default)]
struct Jobs {
    calls: Mutex<Vec<String>>,
}

#[resource(timeouts(default = "20m"))]
impl Jobs {
    async fn create(&self, spec: &u32) -> Result<Operation, Error> {
        Ok(spec.to_string().into())
    }

    async fn operation(
        &self,
        operation: &Operation,
    ) -> Result<(OperationStatus, Option<u32>), Error> {
        self.note(format!("poll {operation}"));
        Ok((OperationStatus::Done, operation.as_str().parse().ok()))
    }

    async fn configure(&self, id: &u32, spec: &u32, state: u32) -> Result<Operation, Error> {
        self.note(format!("configure {id} {spec} {state}"));
        Ok("configuring".into())
    }

    async fn read(&self, id: &u32) -> Result<Status<u32>, Error> {
        Ok(Status::Ready(*id))
    }

    async fn update(&self, _id: &u32, spec: &u32) -> Result<Accepted<u32, u32>, Error> {
        Ok(Accepted::without_id(spec.to_string().into()))
    }

    fn settled(spec: &u32, seen: &u32) -> bool {
        spec == seen
    }

    async fn delete(&self, id: &u32, spec: Option<&u32>, cx: &Cx<u32>) -> Result<Done, Error> {
        self.note(format!("{} {id} {spec:?}", cx.op()));
        Ok(Done(()))
    }

    async fn import(&self, text: &str, cx: &Cx<u32>) -> Result<u32, Error> {
        self.note(format!("import {text} in a {}", cx.op()));
        text.parse().map_err(Error::fatal)
    }

    fn note(&self, call: String) {
        self.calls.lock().unwrap().push(call);
    }
}

fn calls(runner: &Runner<Jobs>) -> Vec<String> {
    runner.resource().calls.lock().unwrap().clone()
}

#[tokio::test(start_paused = true)]
async fn an_operation_gives_the_id_after_a_create_or_an_update() {
    let runner = Runner::new(Jobs::default());
    let mut record = runner.create(&7).await.unwrap();
    assert_eq!(record.id(), Some(&7));
    assert_eq!(
        calls(&runner),
        ["poll 7", "configure 7 7 7", "poll configuring"]
    );
    runner.update(&mut record, &8).await.unwrap();
    assert_eq!(record.id(), Some(&8));
}

#[tokio::test(start_paused = true)]
async fn a_delete_may_be_done_and_may_do_without_the_spec() {
    let runner = Runner::new(Jobs::default());
    let mut first = runner.adopt(1).await.unwrap();
    let mut second = runner.adopt(2).await.unwrap();
    runner.delete(&mut first).await.unwrap();
    runner.delete_with(&mut second, &5).await.unwrap();
    assert_eq!(calls(&runner), ["delete 1 None", "delete 2 Some(5)"]);
}

#[tokio::test(start_paused = true)]
async fn import_may_be_async() {
    let runner = Runner::new(Jobs::default());
    assert_eq!(runner.import("9").await.unwrap().id(), Some(&9));
    assert_eq!(calls(&runner), ["import 9 in a read"]);
}

/// Its operations never name the object, which is found by its label within the spec's zone.
#[derive(Default)]
struct Disks {
    label: Mutex<Option<RequestKey>>,
}

type Context = Cx<()>;

#[resource(retain)]
impl Disks {
    async fn create(&self, _zone: &String, cx: &Context) -> Result<Operation, Error> {
        *self.label.lock().unwrap() = Some(cx.request_key());
        Ok("creating".into())
    }

    async fn operation(&self, _operation: &Operation) -> Result<OperationStatus, Error> {
        Ok(OperationStatus::Done)
    }

    async fn find(
        &self,
        key: &RequestKey,
        zone: &str,
        _cx: &Context,
    ) -> Result<Option<String>, Error> {
        let is_ours = *self.label.lock().unwrap() == Some(*key);
        Ok(is_ours.then(|| format!("{zone}/disk-1")))
    }

    async fn read(&self, _id: &str) -> Result<Status<()>, Error> {
        Ok(Status::Ready(()))
    }
}

#[tokio::test(start_paused = true)]
async fn find_may_take_the_spec_and_give_the_id_after_an_operation() {
    let record = Runner::new(Disks::default()).create(&"north".into()).await;
    assert_eq!(record.unwrap().id().unwrap(), "north/disk-1");
}

/// The operation is all there is, so its handle is the ID.
struct Exports;

#[resource(timeouts(default = "20m"))]
impl Exports {
    async fn create(&self, _spec: &()) -> Result<Operation, Error> {
        Ok("export-1".into())
    }

    async fn read(&self, _id: &Operation) -> Result<Status<()>, Error> {
        Ok(Status::Ready(()))
    }

    async fn delete(&self, _id: &Operation, cx: &Context) -> Result<Done, Error> {
        assert_eq!(cx.attempt(), 1);
        Ok(Done(()))
    }
}

#[tokio::test(start_paused = true)]
async fn an_operation_may_be_the_id_and_an_aliased_cx_is_not_the_spec() {
    let runner = Runner::new(Exports);
    let mut record = runner.create(&()).await.unwrap();
    assert_eq!(record.id().unwrap().as_str(), "export-1");
    runner.delete(&mut record).await.unwrap();
}
