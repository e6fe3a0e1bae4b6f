//! One method for each kind of step. Each gives `None` if its time ran out or a cancel came first.

use std::pin::{Pin, pin};
use std::sync::Arc;

use tracing::{Instrument, Span};

use super::call::{Answer, Handlers};
use super::clock::Clock;
use super::guard::{ask, caught};
use crate::decide::{Call, Fault, Input, Machine, Write};
use crate::duration::Nanos;
use crate::options::Options;
use crate::traffic::{Held, Lane, Presence, Renewals, Seat, Turn};
use crate::{Cx, Error, Handler, Resource, Store};

pub(super) type Heard<R> = Input<<R as Resource>::Id, <R as Resource>::State>;

pub(super) struct Driver<'a, 't, R: Resource> {
    pub(super) machine: Machine<'a, R::Id, R::State>,
    pub(super) clock: Clock<'a, 't>,
    pub(super) handlers: &'a Handlers<'a, R>,
    pub(super) options: &'a Options,
    pub(super) span: &'a Span,
    /// The contexts of the last create and of the last other call.
    create_cx: Option<Arc<Cx<R::State>>>,
    call_cx: Option<Box<Cx<R::State>>>,
    locks: Vec<Held>,
    _presence: Presence<'a>,
    pub(super) turn: Option<Turn<'a>>,
    pub(super) seat: Option<Box<Seat<'a, R::Id, R::State>>>,
    /// The last batch said nothing of this object, so `read` is asked until it answers.
    pub(super) batch_failed: bool,
    /// Which credentials the last call had.
    pub(super) renewals: Renewals,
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
            create_cx: None,
            call_cx: None,
            locks: Vec::new(),
            _presence: options.traffic.enter(),
            turn: None,
            seat: None,
            batch_failed: false,
            renewals: options.traffic.renewals(),
        }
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

    pub(super) async fn queue(
        &mut self,
        handler: Handler,
        until: Nanos,
        create: Pin<&mut Option<impl Future<Output = Heard<R>>>>,
    ) -> Option<Heard<R>> {
        let lane = self.lane(handler);
        let queueing = pin!(async {
            self.turn = Some(self.options.traffic.turn(lane).await);
            Input::Admitted
        });
        self.clock
            .bound(until, pin!(beside(create, queueing)))
            .await
    }

    /// A cancel doesn't drop a write, but leaves it only `grace`.
    pub(super) async fn store(
        &mut self,
        store: Option<&impl Store<R::Id, R::State>>,
        write: Write,
        mut until: Nanos,
    ) -> Option<Heard<R>> {
        let (store, record) = (store?, self.machine.record());
        let writing = caught(async {
            match write {
                Write::Save => store.save(record).await,
                Write::Remove => store.remove(record).await,
            }
        });
        let mut writing = pin!(writing.instrument(self.span.clone()));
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

    pub(super) fn create(&mut self, attempt: u32) -> impl Future<Output = Heard<R>> + use<'a, R> {
        let cx = Arc::clone(self.create_cx.insert(Arc::new(self.cx(attempt))));
        let (handlers, turn) = (self.handlers, self.turn.take());
        self.renewals = self.options.traffic.renewals();
        let creating = async move {
            let answer = handlers.create(&cx).await;
            end_turn::<R>(turn, &answer);
            Input::Answered(Handler::Create, answer)
        };
        creating.instrument(self.span.clone())
    }

    pub(super) async fn call(
        &mut self,
        call: Call,
        create: Pin<&mut Option<impl Future<Output = Heard<R>>>>,
    ) -> Option<Heard<R>> {
        let (record, traffic) = (self.machine.record(), &self.options.traffic);
        let cx = self.call_cx.insert(Box::new(self.cx(call.attempt)));
        let turn = self.turn.take();
        if let Err(panic) = ask(call.handler, || cx.state.clone_from(&record.state)) {
            return Some(Input::Answered(call.handler, Err(Fault::Panic(panic))));
        }
        let calling = async {
            let answer = if call.handler == Handler::Reauthenticate {
                Box::pin(self.handlers.reauthenticate(traffic, self.renewals)).await
            } else {
                self.renewals = traffic.renewals();
                self.handlers
                    .call(call, self.machine.subject(), record, cx)
                    .await
            };
            end_turn::<R>(turn, &answer);
            self.batch_failed = false;
            Input::Answered(call.handler, answer)
        };
        let calling = pin!(calling.instrument(self.span.clone()));
        let input = self
            .clock
            .bound(call.until, pin!(beside(create, calling)))
            .await;
        input.or(Some(Input::Answered(call.handler, Err(Fault::Interrupted))))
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

    pub(super) fn pass_on_remarks(&mut self) {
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
        self.pass_on_remarks();
    }
}

fn end_turn<R: Resource>(turn: Option<Turn<'_>>, answer: &Answer<R>) {
    match (turn, answer) {
        (Some(turn), Ok(_)) => turn.end(None),
        (Some(turn), Err(Fault::Error(error))) => turn.end(Some(error)),
        _ => {}
    }
}

/// Awaits `work`, unless the create in flight answers first.
pub(super) async fn beside<T>(
    create: Pin<&mut Option<impl Future<Output = T>>>,
    work: impl Future<Output = T>,
) -> T {
    match create.as_pin_mut() {
        Some(create) => tokio::select! {
            biased;
            output = create => output,
            output = work => output,
        },
        None => work.await,
    }
}
