//! One method for each kind of step. Each gives `None` if its time ran out or a cancel came first.

use std::future::pending;
use std::pin::{Pin, pin};
use std::sync::Arc;

use tracing::Span;

use super::call::{Answer, Handlers};
use super::clock::Clock;
use super::guard::{ask, caught};
use crate::decide::{Call, Fault, Input, Machine, Step, Write};
use crate::duration::Nanos;
use crate::failure::CallError;
use crate::options::Options;
use crate::traffic::{Held, Lane, Presence, Renewals, Seat, Turn};
use crate::{Cx, Error, Handler, Resource, Store};

pub(super) type Heard<R> = Input<<R as Resource>::Id, <R as Resource>::State>;
/// The error is a panic.
type Caught<R> = Result<Answer<R>, Error>;
type InFlight<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

pub(super) struct Driver<'a, 't, R: Resource> {
    pub(super) machine: Machine<'a, R::Id, R::State>,
    pub(super) clock: Clock<'a, 't>,
    pub(super) handlers: &'a Handlers<'a, R>,
    pub(super) options: &'a Options,
    pub(super) span: &'a Span,
    /// The create in flight, which later steps run beside.
    create: Option<InFlight<'a, Heard<R>>>,
    /// The contexts of the last create and of the last other call.
    create_cx: Option<Arc<Cx<R::State>>>,
    call_cx: Option<Box<Cx<R::State>>>,
    locks: Vec<Held>,
    _presence: Presence<'a>,
    pub(super) turn: Option<Turn<'a>>,
    pub(super) seat: Option<Box<Seat<'a, R::Id, R::State>>>,
    /// The last batch said nothing of this object, so `read` is asked until it answers.
    pub(super) batch_failed: bool,
    /// Which credentials the last call had, and the create that may answer after later calls.
    pub(super) renewals: Renewals,
    create_renewals: Renewals,
}

impl<'a, 't, R: Resource> Driver<'a, 't, R> {
    pub(super) fn new(
        machine: Machine<'a, R::Id, R::State>,
        clock: Clock<'a, 't>,
        handlers: &'a Handlers<'a, R>,
        options: &'a Options,
        span: &'a Span,
    ) -> Self {
        Self {
            machine,
            clock,
            handlers,
            options,
            span,
            create: None,
            create_cx: None,
            call_cx: None,
            locks: Vec::new(),
            _presence: options.traffic.enter(),
            turn: None,
            seat: None,
            batch_failed: false,
            renewals: options.traffic.renewals(),
            create_renewals: options.traffic.renewals(),
        }
    }

    pub(super) fn next_step(&mut self) -> Step {
        let step = self.machine.next();
        if !self.machine.is_create_in_flight() {
            self.create = None;
        }
        step
    }

    pub(super) async fn lock(&mut self, keys: Vec<String>) -> Option<Heard<R>> {
        let locking = pin!(async {
            for key in keys {
                self.locks.push(self.options.traffic.lock(key).await);
            }
            Input::Locked
        });
        self.clock.bound(Nanos::LONGEST, locking).await
    }

    /// Takes a turn if one is free at once.
    pub(super) fn try_turn(&mut self, handler: Handler) -> bool {
        self.turn = self.options.traffic.try_turn(self.lane(handler));
        self.turn.is_some()
    }

    pub(super) fn give_up_turn(&mut self) {
        (self.turn, self.seat) = (None, None);
    }

    fn lane(&self, handler: Handler) -> Lane {
        match handler.writes() {
            true => Lane::Write,
            false if self.machine.is_create_in_flight() => Lane::BesideCreate,
            false => Lane::Read,
        }
    }

    pub(super) async fn queue(&mut self, handler: Handler, until: Nanos) -> Option<Heard<R>> {
        let turn = self.options.traffic.turn(self.lane(handler));
        let queueing = pin!(beside(&mut self.create, turn));
        match self.clock.bound(until, queueing).await? {
            Ok(turn) => self.turn = Some(turn),
            Err(created) => return Some(created),
        }
        Some(Input::Admitted)
    }

    /// A cancel doesn't drop a write, but leaves it only `grace`.
    pub(super) async fn store(
        &mut self,
        store: Option<&impl Store<R::Id, R::State>>,
        write: Write,
        mut until: Nanos,
    ) -> Option<Heard<R>> {
        let (store, record) = (store?, self.machine.record());
        let writing = pin!(Some(async {
            match write {
                Write::Save(need) => store.write(record, need).await,
                Write::Remove => store.remove(record).await,
            }
        }));
        let mut writing = pin!(caught(self.span, writing));
        let outcome = loop {
            if let Some(outcome) = self.clock.bound(until, writing.as_mut()).await {
                break outcome.and_then(|written| written.map_err(Error::unclassified));
            }
            let time = self.clock.time();
            until = until.min(time.cancelled_at + self.options.settings.grace);
            if time.now >= until {
                break Err(Error::ambiguous("the store did not answer in time"));
            }
        };
        Some(Input::Stored(outcome))
    }

    /// Starts a create, which stays in flight until it answers or the machine gives it up.
    pub(super) fn send(&mut self, attempt: u32) {
        let cx = Arc::clone(self.create_cx.insert(Arc::new(self.cx(attempt))));
        let (handlers, span, turn) = (self.handlers, self.span, self.turn.take());
        self.create_renewals = self.options.traffic.renewals();
        self.create = Some(Box::pin(async move {
            let outcome = caught(span, pin!(Some(handlers.create(&cx)))).await;
            answered::<R>(Handler::Create, outcome, turn)
        }));
    }

    pub(super) async fn wait(&mut self, until: Nanos) -> Option<Heard<R>> {
        let waiting = pin!(beside(&mut self.create, pending::<()>()));
        self.clock.bound(until, waiting).await?.err()
    }

    pub(super) async fn call(&mut self, call: Call) -> Option<Heard<R>> {
        let (id, record) = (self.machine.subject(), self.machine.record());
        let cx = self.call_cx.insert(Box::new(self.cx(call.attempt)));
        if let Err(panic) = ask(call.handler, || cx.state.clone_from(&record.state)) {
            self.turn = None;
            return Some(Input::Answered(call.handler, Err(Fault::Panic(panic))));
        }
        self.renewals = self.options.traffic.renewals();
        let calling = pin!(Some(self.handlers.call(call, id, record, cx)));
        let calling = pin!(beside(&mut self.create, caught(self.span, calling)));
        let outcome = self.clock.bound(call.until, calling).await;
        self.batch_failed &= outcome.is_none();
        Some(ended::<R>(call.handler, outcome, self.turn.take()))
    }

    pub(super) async fn reauthenticate(&mut self, until: Nanos) -> Option<Heard<R>> {
        self.give_up_turn();
        let traffic = &self.options.traffic;
        let rejected = crate::traffic::Rejection {
            resource: self.options.name,
            began_after: self.renewals,
            needs_own_renewal: self.machine.needs_own_renewal(),
        };
        let renewing = pin!(Some(self.handlers.reauthenticate(traffic, rejected)));
        let renewing = pin!(beside(&mut self.create, caught(self.span, renewing)));
        let outcome = self.clock.bound(until, renewing).await;
        Some(ended::<R>(Handler::Reauthenticate, outcome, None))
    }

    fn cx(&self, attempt: u32) -> Cx<R::State> {
        let record = self.machine.record();
        Cx {
            key: record.key(),
            op: self.machine.op(),
            deadline: self.clock.instant(self.machine.deadline()),
            attempt,
            uid: record.progress.uid.clone(),
            state: None,
            remarks: Default::default(),
        }
    }

    /// Tells the machine the time, and how the step ended.
    pub(super) fn end_step(&mut self, input: Option<Heard<R>>) {
        self.machine.tick(self.clock.time());
        self.pass_on_remarks();
        if let Some(input) = input {
            if let Input::Answered(Handler::Create, _) = input {
                self.renewals = self.create_renewals;
            }
            self.machine.hear(input);
        }
    }

    fn pass_on_remarks(&mut self) {
        if let Some(cx) = &self.create_cx {
            self.machine.note_remarks(cx.take_remarks());
        }
        if !self.machine.is_create_in_flight() {
            self.create_cx = None;
        }
        if let Some(cx) = self.call_cx.take() {
            self.machine.note_remarks(cx.take_remarks());
        }
    }
}

/// The operation's future may be dropped after a handler has saved a state.
impl<R: Resource> Drop for Driver<'_, '_, R> {
    fn drop(&mut self) {
        self.create = None;
        self.pass_on_remarks();
    }
}

/// What came of a call, unless the create in flight, a cancel or its time limit came first.
fn ended<R: Resource>(
    handler: Handler,
    outcome: Option<Result<Caught<R>, Heard<R>>>,
    turn: Option<Turn<'_>>,
) -> Heard<R> {
    match outcome {
        Some(Ok(outcome)) => answered::<R>(handler, outcome, turn),
        Some(Err(created)) => created,
        None => Input::Answered(handler, Err(Fault::Interrupted)),
    }
}

/// Blames a panic on the handler, and tells the throttle whether the call was refused.
fn answered<R: Resource>(handler: Handler, outcome: Caught<R>, turn: Option<Turn<'_>>) -> Heard<R> {
    let answer = outcome.unwrap_or_else(|error| Err(Fault::Panic(CallError { handler, error })));
    match (turn, &answer) {
        (Some(turn), Ok(_)) => turn.end(None),
        (Some(turn), Err(Fault::Error(error))) => turn.end(Some(error)),
        _ => {}
    }
    Input::Answered(handler, answer)
}

/// Awaits `work`, unless the create in flight answers first. The error is that answer.
async fn beside<T, Created>(
    create: &mut Option<InFlight<'_, Created>>,
    work: impl Future<Output = T>,
) -> Result<T, Created> {
    let Some(in_flight) = create else {
        return Ok(work.await);
    };
    let outcome = tokio::select! {
        biased;
        created = in_flight => Err(created),
        output = work => Ok(output),
    };
    create.take_if(|_| outcome.is_err());
    outcome
}
