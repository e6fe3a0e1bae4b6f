//! The part of a running operation that doesn't depend on the resource's types.

use std::fmt::Display;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::time::Instant;
use tracing::Span;
use tracing::level_filters::LevelFilter;

use super::alarm::Alarm;
use super::guard::{abandon, guarded, poll_guarded};
use super::polling::poll_fn;
use crate::decide::converge::Clock;
use crate::decide::{Budget, Fault, Notice};
use crate::duration::Nanos;
use crate::record::Moment;
use crate::runner::Host;
use crate::{Error, Event, EventKind, Handler, Op, Phase, Record, RequestKey};

pub(super) struct Run<'a, 'h> {
    pub(super) host: &'h Host,
    pub(super) span: Span,
    pub(super) budget: Budget<'h>,
    pub(super) alarm: Pin<&'a mut Alarm<'h>>,
    /// The clock's last reading.
    pub(super) instant: Instant,
    /// The same, as the time since the operation began.
    pub(super) now: Nanos,
    pub(super) stored: Stored,
    pub(super) trail: Trail,
    /// Whether anyone gets the events.
    pub(super) is_watched: bool,
    pub(super) has_reported_status: bool,
}

/// What an event says of a record.
pub(super) trait Subject {
    fn key(&self) -> RequestKey;
    fn id(&self) -> Option<&dyn Display>;
}

impl<Id: Display, State> Subject for Record<Id, State> {
    fn key(&self) -> RequestKey {
        self.progress.key
    }

    fn id(&self) -> Option<&dyn Display> {
        self.id.as_ref().map(|id| id as _)
    }
}

/// How the store's copy of the record compares with ours.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stored {
    Current,
    Outdated,
    /// Outdated, and the last write failed. Tried again after the next change, and at the end.
    Behind,
}

/// What a failure says of how far the operation got.
#[derive(Clone, Copy)]
pub(super) struct Trail {
    pub(super) phase: Phase,
    pub(super) has_polled: bool,
    pub(super) missing: bool,
    pub(super) unmatched: bool,
}

impl<'a, 'h> Run<'a, 'h> {
    #[inline(always)]
    pub(super) fn start(
        host: &'h Host,
        op: Op,
        key: RequestKey,
        span: Span,
        alarm: Pin<&'a mut Alarm<'h>>,
    ) -> Self {
        Self {
            host,
            span,
            budget: Budget::new(&host.settings, op, host.seed.unwrap_or(key.entropy())),
            instant: alarm.began(),
            alarm,
            now: Nanos::ZERO,
            stored: Stored::Current,
            is_watched: host.observer.is_some() || LevelFilter::current() != LevelFilter::OFF,
            has_reported_status: false,
            trail: Trail {
                phase: Phase::Sending,
                has_polled: false,
                missing: false,
                unmatched: false,
            },
        }
    }

    /// Reads the clock and the token. Call it after every wait.
    #[inline(always)]
    pub(super) fn tick(&mut self) {
        self.instant = Instant::now();
        self.now = Nanos::of(self.instant.duration_since(self.alarm.began()));
        if self.alarm.as_mut().take_cancellation() {
            self.budget.cancelled_at = self.now;
        }
    }

    /// The first look at the token, which also starts listening to it.
    #[inline]
    pub(super) fn listen(&mut self, task: &mut Context<'_>) {
        if self.alarm.as_mut().listen(task) {
            self.tick();
        }
    }

    /// Ready at `until`, or on cancellation.
    #[inline]
    pub(super) fn poll_alarm(&mut self, task: &mut Context<'_>, until: Nanos) -> Poll<()> {
        self.alarm.as_mut().poll(task, until)
    }

    /// Polls a call until it ends, or abandons it when the alarm rings.
    #[inline(always)]
    pub(super) fn poll_call<T>(
        &mut self,
        task: &mut Context<'_>,
        mut call: Pin<&mut Option<impl Future<Output = Result<T, Error>>>>,
        until: Nanos,
    ) -> Poll<Result<T, Fault>> {
        let poll = poll_guarded(call.as_mut(), task, &self.span);
        if poll.is_pending() && self.poll_alarm(task, until).is_ready() {
            abandon(call);
            return Poll::Ready(Err(Fault::Interrupted));
        }
        poll
    }

    /// Awaits a call that a cancel does not abandon, though it may bring the limit forward.
    pub(super) async fn see_through<T>(
        &mut self,
        mut call: Pin<&mut Option<impl Future<Output = Result<T, Error>>>>,
        limit: impl Fn(&Budget<'_>, Nanos) -> Nanos,
    ) -> Result<T, Fault> {
        loop {
            let until = limit(&self.budget, self.now);
            let outcome = poll_fn(|task| match poll_guarded(call.as_mut(), task, &self.span) {
                Poll::Pending => self.poll_alarm(task, until).map(|()| None),
                ended => ended.map(Some),
            })
            .await;
            self.tick();
            match outcome {
                Some(outcome) => return outcome,
                None if self.now < until => {}
                None => {
                    abandon(call);
                    return Err(Fault::Interrupted);
                }
            }
        }
    }

    #[inline]
    pub(super) fn attempt(&mut self, subject: &dyn Subject, handler: Handler, number: u32) {
        self.budget.calls = self.budget.calls.wrapping_add(1);
        self.emit(subject, || EventKind::Attempt { handler, number });
    }

    pub(super) fn notify(&self, subject: &dyn Subject, handler: Handler, notice: Option<Notice>) {
        match (notice, &self.budget.last_error) {
            (Some(Notice::CutOff { limit }), _) => self.emit(subject, || EventKind::CutOff {
                handler,
                limit: limit.duration(),
            }),
            (Some(Notice::Retry { wait }), Some(call)) => {
                self.emit(subject, || EventKind::Retry {
                    handler,
                    error: &call.error,
                    wait: wait.duration(),
                });
            }
            _ => {}
        }
    }

    #[inline]
    pub(super) fn emit<'e>(&self, subject: &dyn Subject, kind: impl FnOnce() -> EventKind<'e>) {
        if self.is_watched {
            self.deliver(subject, kind());
        }
    }

    #[cold]
    fn deliver(&self, subject: &dyn Subject, kind: EventKind<'_>) {
        let event = Event {
            resource: self.host.resource_name,
            op: self.budget.op,
            key: subject.key(),
            id: subject.id(),
            elapsed: self.now.duration(),
            kind,
        };
        // An observer's panic, such as `println!` on a closed pipe, must not take the ID with it.
        // The panic hook has reported it.
        let _ = guarded(|| {
            event.trace(&self.span);
            if let Some(observer) = &self.host.observer {
                observer(&event);
            }
        });
    }
}

/// A clock that counts from this instant.
pub(super) struct Since(pub(super) Instant);

impl Clock for Since {
    fn now(&self) -> Nanos {
        Nanos::of(self.0.elapsed())
    }

    fn moment(&self) -> Moment {
        Moment::at(Instant::now())
    }
}
