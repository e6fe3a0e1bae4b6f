//! Calls one handler once, with no runner.

use std::fmt;
use std::time::Duration;

use crudline::{
    Accepted, Cx, Deleted, Error, Handler, Op, Operation, OperationStatus, RequestKey, Resource,
    Status, Updated, format_duration,
};

/// One call to one handler, with the `cx` that a runner would give it. Nothing is retried or
/// polled, and the handler's own error type is [classified](crudline::Class) as in a real run.
///
/// ```
/// # use crudline::{Class, Cx, Error, Status, resource};
/// # struct Disks;
/// # #[resource(timeouts(update = "1m"), retain)]
/// # impl Disks {
/// #     async fn create(&self, _size: &u32) -> Result<u64, Error> { Ok(1) }
/// #     async fn read(&self, _id: &u64) -> Result<Status<u32>, Error> { Ok(Status::Gone) }
/// #     async fn update(&self, _id: &u64, size: &u32, cx: &Cx<u32>) -> Result<(), Error> {
/// #         cx.save(*size);
/// #         Err(Error::transient("the restart failed"))
/// #     }
/// #     fn settled(size: &u32, seen: &u32) -> bool { size == seen }
/// # }
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// let called = crudline_test::Call::to(&Disks).last_state(10).update(&1, &20).await;
/// assert_eq!(called.saved, Some(20));
/// assert_eq!(called.reply.unwrap_err().class(), Class::Transient);
/// # }
/// ```
///
/// # Panics
///
/// Each call panics if its handler does, or if it outlasts the operation's timeout.
#[must_use = "call one of the handlers"]
pub struct Call<'a, R: Resource> {
    resource: &'a R,
    op: Option<Op>,
    key: RequestKey,
    attempt: u32,
    last_state: Option<R::State>,
    state_before: Option<R::State>,
}

/// What a handler returned, and what it told its `cx` on the way.
#[derive(Debug)]
#[non_exhaustive]
#[must_use = "the handler may have failed"]
pub struct Called<Reply, State> {
    /// Its result, in the form that [`Resource`] gives it.
    pub reply: Result<Reply, Error>,
    /// The state that it [saved](Cx::save) last.
    pub saved: Option<State>,
    /// Its last line of [progress](Cx::progress).
    pub progress: Option<String>,
    /// Its [warnings](Cx::warn), in order.
    pub warnings: Vec<String>,
    /// When it asked [to be polled next](Cx::poll_after).
    pub poll_after: Option<Duration>,
    /// Whether it asked [to be called again](Cx::call_again).
    pub call_again: bool,
}

impl<'a, R: Resource> Call<'a, R> {
    /// A first attempt, with a random request key and no last state.
    pub fn to(resource: &'a R) -> Self {
        Self {
            resource,
            op: None,
            key: RequestKey::random(),
            attempt: 1,
            last_state: None,
            state_before: None,
        }
    }

    /// Sets [`Cx::op`], for a `read` or `operation` that polls a write. The default is
    /// [`Op::Read`] for `read` and `import`, the namesake for `update` and `delete`, and otherwise
    /// [`Op::Create`].
    pub fn during(mut self, op: Op) -> Self {
        self.op = Some(op);
        self
    }

    /// Sets [`Cx::request_key`], which `find` also searches for.
    pub fn request_key(mut self, key: RequestKey) -> Self {
        self.key = key;
        self
    }

    /// Sets [`Cx::attempt`].
    pub fn attempt(mut self, attempt: u32) -> Self {
        self.attempt = attempt;
        self
    }

    /// Sets [`Cx::last_state`], and [`Cx::uid`] to that state's.
    pub fn last_state(mut self, state: R::State) -> Self {
        self.last_state = Some(state);
        self
    }

    /// Sets [`Cx::state_before`], for a later step of an update. The default is the last state.
    pub fn state_before(mut self, state: R::State) -> Self {
        self.state_before = Some(state);
        self
    }

    /// Calls `create`.
    pub async fn create(self, spec: &R::Spec) -> Called<Accepted<R::Id, R::State>, R::State> {
        (self.run(Handler::Create, async |r, cx| r.create(spec, cx).await)).await
    }

    /// Calls `read`.
    pub async fn read(self, id: &R::Id) -> Called<Status<R::State>, R::State> {
        (self.run(Handler::Read, async |r, cx| r.read(id, cx).await)).await
    }

    /// Calls `update`.
    pub async fn update(
        self,
        id: &R::Id,
        spec: &R::Spec,
    ) -> Called<Updated<R::Id, R::State>, R::State> {
        (self.run(Handler::Update, async |r, cx| r.update(id, spec, cx).await)).await
    }

    /// Calls `delete`. A host may have no spec to give it, such as after an import.
    pub async fn delete(self, id: &R::Id, spec: Option<&R::Spec>) -> Called<Deleted, R::State> {
        (self.run(Handler::Delete, async |r, cx| r.delete(id, spec, cx).await)).await
    }

    /// Calls `operation`, whose reply may also give the object's ID.
    pub async fn operation(
        self,
        operation: &Operation,
    ) -> Called<(OperationStatus, Option<R::Id>), R::State> {
        let call = async |r: &R, cx: &Cx<R::State>| r.operation(operation, cx).await;
        self.run(Handler::Operation, call).await
    }

    /// Calls `find` with the [request key](Self::request_key).
    pub async fn find(self, spec: Option<&R::Spec>) -> Called<Vec<R::Id>, R::State> {
        let key = self.key;
        (self.run(Handler::Find, async |r, cx| r.find(&key, spec, cx).await)).await
    }

    /// Calls `configure`. `state` is also the last state.
    pub async fn configure(
        self,
        id: &R::Id,
        spec: &R::Spec,
        state: R::State,
    ) -> Called<Option<Operation>, R::State> {
        let this = self.last_state(state.clone());
        let call = async |r: &R, cx: &Cx<R::State>| r.configure(id, spec, state, cx).await;
        this.run(Handler::Configure, call).await
    }

    /// Calls `finish`. `state` is also the last state.
    pub async fn finish(self, id: &R::Id, state: R::State) -> Called<R::State, R::State> {
        let this = self.last_state(state.clone());
        (this.run(Handler::Finish, async |r, cx| r.finish(id, state, cx).await)).await
    }

    /// Calls `import`.
    pub async fn import(self, text: &str) -> Called<R::Id, R::State> {
        (self.run(Handler::Import, async |r, cx| r.import(text, cx).await)).await
    }

    async fn run<Reply>(
        self,
        handler: Handler,
        call: impl AsyncFnOnce(&R, &Cx<R::State>) -> Result<Reply, Error>,
    ) -> Called<Reply, R::State> {
        let op = self.op.unwrap_or(match handler {
            Handler::Read | Handler::Import => Op::Read,
            Handler::Update => Op::Update,
            Handler::Delete => Op::Delete,
            _ => Op::Create,
        });
        let timeout = R::SETTINGS.timeout(op);
        let mut cx = Cx::for_test(op, timeout)
            .with_request_key(self.key)
            .with_attempt(self.attempt);
        if let Some(state) = self.last_state {
            if let Some(uid) = self.resource.uid(&state) {
                cx = cx.with_uid(uid);
            }
            cx = cx.with_last_state(state);
        }
        if let Some(state) = self.state_before {
            cx = cx.with_state_before(state);
        }
        let bounded = tokio::time::timeout_at(cx.deadline(), call(self.resource, &cx));
        let Ok(reply) = bounded.await else {
            let (name, timeout) = (R::NAME, format_duration(timeout));
            panic!("`{name}::{handler}` did not return within the {op} timeout of {timeout}");
        };
        let remarks = cx.into_remarks();
        Called {
            reply,
            saved: remarks.saved,
            progress: remarks.progress.map(String::from),
            warnings: remarks.warnings.into_iter().map(String::from).collect(),
            poll_after: remarks.poll_after,
            call_again: remarks.call_again,
        }
    }
}

impl<R: Resource> fmt::Debug for Call<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call")
            .field("resource", &R::NAME)
            .field("op", &self.op)
            .field("request_key", &self.key)
            .field("attempt", &self.attempt)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::io;

    use crudline::{Class, resource};

    use super::*;

    /// Each handler reports what its `cx` held.
    struct Mirror;

    fn reflect(cx: &Cx<u32>) {
        let (op, attempt, left) = (cx.op(), cx.attempt(), format_duration(cx.remaining()));
        let (state, uid) = (cx.last_state(), cx.uid());
        cx.progress(format_args!("{op} {attempt} {left} {state:?} {uid:?}"));
    }

    #[resource(timeouts(create = "3m", read = "1m", update = "2m", delete = "4m"))]
    impl Mirror {
        async fn create(&self, _: &u32, cx: &Cx<u32>) -> Result<Accepted<String, u32>, Error> {
            reflect(cx);
            Ok(Accepted::new(cx.request_key().to_string()).with_operation(Operation::new("op")))
        }

        async fn read(&self, id: &str, cx: &Cx<u32>) -> Result<Status<u32>, Error> {
            reflect(cx);
            if id == "silent" {
                std::future::pending::<()>().await;
            }
            Ok(Status::Gone)
        }

        async fn update(&self, _: &str, size: &u32, cx: &Cx<u32>) -> Result<(), io::Error> {
            reflect(cx);
            cx.save(*size);
            if cx.state_before() != cx.last_state() {
                cx.call_again();
            }
            cx.warn("first");
            cx.warn("second");
            Err(io::ErrorKind::ConnectionReset.into())
        }

        async fn delete(&self, _: &str, cx: &Cx<u32>) -> Result<(), Error> {
            reflect(cx);
            Ok(())
        }

        async fn operation(&self, _: &Operation, cx: &Cx<u32>) -> Result<OperationStatus, Error> {
            cx.poll_after(Duration::from_secs(7));
            Ok(OperationStatus::Running)
        }

        async fn find(&self, key: &RequestKey) -> Result<Vec<String>, Error> {
            Ok(vec![key.to_string()])
        }

        async fn configure(&self, _: &str, _: &u32, _: u32, cx: &Cx<u32>) -> Result<(), Error> {
            reflect(cx);
            Ok(())
        }

        async fn finish(&self, _: &str, size: u32, cx: &Cx<u32>) -> Result<u32, Error> {
            reflect(cx);
            Ok(size + 1)
        }

        async fn import(&self, text: &str, cx: &Cx<u32>) -> Result<String, Error> {
            reflect(cx);
            Ok(text.to_uppercase())
        }

        fn settled(size: &u32, seen: &u32) -> bool {
            size == seen
        }

        fn uid(size: &u32) -> String {
            format!("u{size}")
        }
    }

    #[tokio::test(start_paused = true)]
    async fn each_handler_gets_the_cx_of_its_operation() {
        let (call, id) = (|| Call::to(&Mirror), &"id".to_owned());
        let polling = call().during(Op::Update).attempt(3).last_state(5);
        let seen = [
            call().create(&1).await.progress,
            call().read(id).await.progress,
            polling.read(id).await.progress,
            call().update(id, &1).await.progress,
            call().delete(id, None).await.progress,
            call().configure(id, &1, 6).await.progress,
            call().finish(id, 7).await.progress,
            call().import("it").await.progress,
        ];
        assert_eq!(
            seen.map(Option::unwrap),
            [
                "create 1 3m None None",
                "read 1 1m None None",
                r#"update 3 2m Some(5) Some("u5")"#,
                "update 1 2m None None",
                "delete 1 4m None None",
                r#"create 1 3m Some(6) Some("u6")"#,
                r#"create 1 3m Some(7) Some("u7")"#,
                "read 1 1m None None",
            ]
        );
    }

    #[tokio::test(start_paused = true)]
    async fn remarks_are_kept_beside_a_classified_error() {
        let called = Call::to(&Mirror).update(&"id".to_owned(), &9).await;
        assert_eq!(called.reply.unwrap_err().class(), Class::Ambiguous);
        assert_eq!(called.saved, Some(9));
        assert_eq!(called.warnings, ["first", "second"]);

        let polled = Call::to(&Mirror).operation(&"op".into()).await;
        assert_eq!(polled.poll_after, Some(Duration::from_secs(7)));
    }

    #[tokio::test(start_paused = true)]
    async fn a_later_step_gets_the_state_from_before_the_update() {
        let (call, id) = (|| Call::to(&Mirror).last_state(9), &"id".to_owned());
        assert!(!call().update(id, &9).await.call_again);
        assert!(call().state_before(1).update(id, &9).await.call_again);
    }

    #[tokio::test(start_paused = true)]
    async fn create_and_find_can_share_a_key() {
        let key = RequestKey::random();
        let call = || Call::to(&Mirror).request_key(key);
        let created = call().create(&1).await.reply.unwrap();
        let found = call().find(None).await.reply.unwrap();
        assert_eq!(created.id(), Some(&key.to_string()));
        assert_eq!(found, [key.to_string()]);
    }

    #[tokio::test(start_paused = true)]
    #[should_panic = "`Mirror::read` did not return within the read timeout of 1m"]
    async fn a_handler_that_hangs_fails_the_test() {
        let _ = Call::to(&Mirror).read(&"silent".to_owned()).await;
    }
}
