use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crudline::{Accepted, Cx, Error, Handler, Operation, OperationStatus, RequestKey, Status};
use tokio::time::{Instant, sleep};

use super::{MustHappen, span};

pub const ID: &str = "thing-1";

#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Thing {
    pub version: u32,
    pub secret: Option<String>,
    pub config: Option<String>,
}

impl Thing {
    pub fn at(version: u32) -> Self {
        Self {
            version,
            ..Self::default()
        }
    }

    pub fn with_secret(self) -> Self {
        Self {
            secret: Some("hunter2".into()),
            ..self
        }
    }
}

/// One reply, given the time since the test began.
pub struct Answer<T> {
    delay: Option<Duration>,
    saves: Option<Thing>,
    is_optional: bool,
    must_happen: Option<MustHappen>,
    reply: Box<dyn Fn(Duration) -> Result<T, Error> + Send + Sync>,
}

impl<T> Answer<T> {
    pub fn after(self, delay: &str) -> Self {
        Self {
            delay: Some(span(delay)),
            ..self
        }
    }

    /// The handler saves this state before it waits for the reply.
    pub fn saving(self, state: Thing) -> Self {
        Self {
            saves: Some(state),
            ..self
        }
    }

    /// It need never be given, such as the success that only a mistaken resend would get.
    pub fn optional(self) -> Self {
        Self {
            is_optional: true,
            ..self
        }
    }

    #[track_caller]
    fn required(self, name: &str) -> Self {
        if self.is_optional {
            return self;
        }
        Self {
            must_happen: Some(MustHappen::new(name)),
            ..self
        }
    }

    fn note_given(&self) {
        self.must_happen.iter().for_each(MustHappen::happened);
    }
}

pub fn by_time<T>(
    reply: impl Fn(Duration) -> Result<T, Error> + Send + Sync + 'static,
) -> Answer<T> {
    Answer {
        delay: Some(Duration::ZERO),
        saves: None,
        is_optional: false,
        must_happen: None,
        reply: Box::new(reply),
    }
}

pub fn ok<T: Clone + Send + Sync + 'static>(value: T) -> Answer<T> {
    by_time(move |_| Ok(value.clone()))
}

pub fn fail<T>(error: fn() -> Error) -> Answer<T> {
    by_time(move |_| Err(error()))
}

pub fn never<T>() -> Answer<T> {
    Answer {
        delay: None,
        ..panics()
    }
}

pub fn panics<T>() -> Answer<T> {
    by_time(|_| panic!("a bug in the handler"))
}

/// `before` until the given time, and `from_then` afterwards. The test fails unless both are given.
#[track_caller]
pub fn until<T: 'static>(time: &str, before: Answer<T>, from_then: Answer<T>) -> Answer<T> {
    let time = span(time);
    let before = before.required("the answer before the time");
    let from_then = from_then.required("the answer from that time");
    by_time(move |now| {
        let answer = if now < time { &before } else { &from_then };
        answer.note_given();
        (answer.reply)(now)
    })
}

pub fn accepted() -> Answer<Accepted<String, Thing>> {
    ok(Accepted::new(ID.to_owned()))
}

pub fn accepted_with_operation() -> Answer<Accepted<String, Thing>> {
    ok(Accepted::new(ID.to_owned()).with_operation(Operation::new("op-1")))
}

pub fn accepted_with_secret() -> Answer<Accepted<String, Thing>> {
    ok(Accepted::new(ID.to_owned()).with_state(Thing::at(1).with_secret()))
}

pub fn ready(version: u32) -> Answer<Status<Thing>> {
    ok(Status::Ready(Thing::at(version)))
}

pub fn pending(version: u32) -> Answer<Status<Thing>> {
    ok(Status::Pending(Thing::at(version)))
}

pub fn failed(reason: &str) -> Answer<Status<Thing>> {
    ok(Status::Failed(Thing::at(1), reason.to_owned()))
}

pub fn gone() -> Answer<Status<Thing>> {
    ok(Status::Gone)
}

pub fn found(ids: &[&str]) -> Answer<Vec<String>> {
    ok(ids.iter().map(ToString::to_string).collect())
}

pub fn not_found<T>() -> Answer<T> {
    fail(|| Error::not_found("404 Not Found"))
}

pub fn lost_reply<T>() -> Answer<T> {
    fail(|| Error::ambiguous("connection reset"))
}

pub fn forbidden<T>() -> Answer<T> {
    fail(|| Error::fatal("403 Forbidden"))
}

pub fn conflict<T>() -> Answer<T> {
    fail(|| Error::conflict("409 Conflict"))
}

pub fn throttled_for<T>(wait: &'static str) -> Answer<T> {
    by_time(move |_| Err(Error::transient("429 Too Many Requests").retry_after(span(wait))))
}

pub fn busy<T>() -> Answer<T> {
    fail(|| Error::transient("the server is busy"))
}

/// Answers in order. The last one repeats, and the test fails if any is never given.
pub struct Script<T>(Mutex<VecDeque<Arc<Answer<T>>>>);

impl<T> Script<T> {
    fn of(answer: Answer<T>) -> Self {
        Self(Mutex::new([Arc::new(answer)].into()))
    }

    #[track_caller]
    pub fn answers(&self, answers: impl IntoIterator<Item = Answer<T>>) {
        let mut script = VecDeque::new();
        for (index, answer) in answers.into_iter().enumerate() {
            script.push_back(Arc::new(answer.required(&format!("answer {index}"))));
        }
        let _replaced = std::mem::replace(&mut *self.0.lock().unwrap(), script);
    }

    fn next(&self) -> Arc<Answer<T>> {
        let mut answers = self.0.lock().unwrap();
        let answer = answers[0].clone();
        answer.note_given();
        if answers.len() > 1 {
            answers.pop_front();
        }
        answer
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Call {
    pub handler: Handler,
    pub at: Duration,
    pub key: RequestKey,
    pub attempt: u32,
    /// Since the test began.
    pub deadline: Duration,
}

/// Until scripted otherwise, everything succeeds at once and the object is ready at version 1.
pub struct Api {
    pub create: Script<Accepted<String, Thing>>,
    pub read: Script<Status<Thing>>,
    pub update: Script<Option<Operation>>,
    pub delete: Script<Option<Operation>>,
    pub operation: Script<OperationStatus>,
    pub find: Script<Vec<String>>,
    pub config: Script<String>,
    began: Instant,
    calls: Mutex<Vec<Call>>,
}

impl Api {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            create: Script::of(accepted()),
            read: Script::of(ready(1)),
            update: Script::of(ok(None)),
            delete: Script::of(ok(None)),
            operation: Script::of(ok(OperationStatus::Done)),
            find: Script::of(found(&[])),
            config: Script::of(ok("a config".to_owned())),
            began: Instant::now(),
            calls: Mutex::default(),
        })
    }

    pub async fn answer<T>(
        &self,
        handler: Handler,
        script: &Script<T>,
        cx: &Cx<Thing>,
    ) -> Result<T, Error> {
        self.calls.lock().unwrap().push(Call {
            handler,
            at: self.now(),
            key: cx.request_key(),
            attempt: cx.attempt(),
            deadline: cx.deadline() - self.began,
        });
        let answer = script.next();
        if let Some(state) = &answer.saves {
            cx.save(state.clone());
        }
        match answer.delay {
            Some(Duration::ZERO) => {}
            Some(delay) => sleep(delay).await,
            None => std::future::pending().await,
        }
        (answer.reply)(self.now())
    }

    pub fn now(&self) -> Duration {
        self.began.elapsed()
    }

    pub fn calls_to(&self, handler: Handler) -> Vec<Call> {
        let calls = self.calls.lock().unwrap();
        calls
            .iter()
            .filter(|call| call.handler == handler)
            .copied()
            .collect()
    }

    pub fn count(&self, handler: Handler) -> usize {
        self.calls_to(handler).len()
    }

    /// The handlers called, in order.
    pub fn calls(&self) -> Vec<Handler> {
        self.calls
            .lock()
            .unwrap()
            .iter()
            .map(|call| call.handler)
            .collect()
    }

    /// As [`calls`](Self::calls), with each run of one handler counted once.
    pub fn stages(&self) -> Vec<Handler> {
        let mut calls = self.calls();
        calls.dedup();
        calls
    }

    #[track_caller]
    pub fn assert_no_time_passed(&self) {
        assert_eq!(self.now(), Duration::ZERO);
    }

    /// Allows for tokio rounding its timers up to a millisecond.
    #[track_caller]
    pub fn assert_time(&self, time: &str) {
        self.assert_time_within(time, &format!("{time}2ms"));
    }

    #[track_caller]
    pub fn assert_time_within(&self, earliest: &str, latest: &str) {
        let now = self.now();
        assert!(
            (span(earliest)..=span(latest)).contains(&now),
            "{now:?} is not {earliest} to {latest}"
        );
    }
}
