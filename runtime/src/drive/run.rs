//! The part of a running operation that doesn't depend on the resource's types.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::time::Instant;
use tracing::level_filters::LevelFilter;

use super::alarm::{Alarm, poll_guarded};
use crate::decide::{Budget, Fault, Notice};
use crate::runner::Host;
use crate::{Error, Event, EventKind, Handler, Phase, RequestKey};

pub(super) struct Run<'a, 'h> {
    pub(super) host: &'h Host,
    pub(super) key: RequestKey,
    pub(super) budget: Budget<'h>,
    pub(super) alarm: Pin<&'a mut Alarm<'h>>,
    pub(super) began: Instant,
    /// The clock's last reading.
    pub(super) instant: Instant,
    /// The same, as the time since `began`.
    pub(super) now: Duration,
    pub(super) stored: Stored,
    pub(super) trail: Trail,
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
    pub(super) missing: bool,
    pub(super) unmatched: bool,
}

impl Run<'_, '_> {
    /// Reads the clock and the token. Call it after every wait.
    pub(super) fn tick(&mut self) {
        self.instant = Instant::now();
        self.now = self.instant.duration_since(self.began);
        self.check_cancellation();
    }

    #[inline]
    pub(super) fn check_cancellation(&mut self) {
        if self.budget.cancelled_at.is_none()
            && self
                .host
                .cancellation
                .as_ref()
                .is_some_and(|token| token.is_cancelled())
        {
            self.budget.cancelled_at = Some(self.now);
            self.alarm.as_mut().ignore_cancellation();
        }
    }

    /// Ready at `until`, or on cancellation.
    pub(super) fn poll_alarm(&mut self, task: &mut Context<'_>, until: Duration) -> Poll<()> {
        self.alarm.as_mut().poll(task, self.began + until)
    }

    /// Polls a call until it ends or the alarm rings.
    #[inline]
    pub(super) fn poll_call<T>(
        &mut self,
        task: &mut Context<'_>,
        call: Pin<&mut impl Future<Output = Result<T, Error>>>,
        until: Duration,
    ) -> Poll<Result<T, Fault>> {
        match poll_guarded(call, task) {
            Poll::Pending => self
                .poll_alarm(task, until)
                .map(|()| Err(Fault::Interrupted)),
            ready => ready,
        }
    }

    #[inline]
    pub(super) fn attempt(&mut self, id: Option<&dyn Display>, handler: Handler, number: u32) {
        self.budget.calls = self.budget.calls.saturating_add(1);
        self.emit(id, EventKind::Attempt { handler, number });
    }

    pub(super) fn notify(
        &self,
        id: Option<&dyn Display>,
        handler: Handler,
        notice: Option<Notice>,
    ) {
        match (notice, &self.budget.last_error) {
            (Some(Notice::CutOff { limit }), _) => {
                self.emit(id, EventKind::CutOff { handler, limit })
            }
            (Some(Notice::Retry { wait }), Some(call)) => {
                self.emit(
                    id,
                    EventKind::Retry {
                        handler,
                        error: &call.error,
                        wait,
                    },
                );
            }
            _ => {}
        }
    }

    #[inline]
    pub(super) fn is_watched(&self) -> bool {
        self.host.observer.is_some() || LevelFilter::current() != LevelFilter::OFF
    }

    #[inline]
    pub(super) fn emit(&self, id: Option<&dyn Display>, kind: EventKind<'_>) {
        if self.is_watched() {
            self.deliver(id, kind);
        }
    }

    fn deliver(&self, id: Option<&dyn Display>, kind: EventKind<'_>) {
        let event = Event {
            resource: self.host.resource_name,
            op: self.budget.op,
            key: self.key,
            id,
            elapsed: self.now,
            kind,
        };
        // An observer's panic, such as `println!` on a closed pipe, must not take the ID with it.
        // The panic hook has reported it.
        let _ = catch_unwind(AssertUnwindSafe(|| {
            event.trace();
            if let Some(observer) = &self.host.observer {
                observer(&event);
            }
        }));
    }
}
