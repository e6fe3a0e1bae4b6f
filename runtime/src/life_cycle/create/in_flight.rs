//! A call of `create`. Unlike any other call, it stays in flight while other work goes on.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll};

use crate::calls::{Attempt, Budget, Fault, Limit, answer_of};
use crate::duration::Nanos;
use crate::failure::Cause;
use crate::life_cycle::Run;
use crate::life_cycle::primitives::call::Receipt;
use crate::record::Creation;
use crate::traffic::Turn;
use crate::{Cx, Handler, Resource};

pub(super) type Answer<R> = Result<Receipt<<R as Resource>::Id, <R as Resource>::State>, Fault>;

pub struct InFlight<'a, R: Resource> {
    pub(super) sent: CreateAttempt,
    shared: Arc<InFlightShared<R::State>>,
    call: Pin<Box<dyn Future<Output = Answer<R>> + Send + 'a>>,
}

/// What there is to remember of a create, also after its call has ended.
#[derive(Clone, Copy)]
pub(super) struct CreateAttempt {
    pub attempt: Attempt,
    /// What the record said before, and says again if this create turns out to have had no effect.
    pub before: Creation,
}

/// The part of a create in flight that the run can reach.
pub struct InFlightShared<State> {
    pub cx: Cx<State>,
    is_suspended: AtomicBool,
}

/// Which came first.
pub(super) enum Raced<Answer, Output> {
    Replied(Answer),
    Finished(Output),
}

impl<R: Resource> InFlight<'_, R> {
    /// Awaits `work`, but drops it if the create replies first.
    pub(super) fn beside<T>(
        &mut self,
        mut work: Pin<&mut impl Future<Output = T>>,
    ) -> impl Future<Output = Raced<Answer<R>, T>> {
        poll_fn(move |task| {
            if let Poll::Ready(answer) = self.poll_reply(task) {
                return Poll::Ready(Raced::Replied(answer));
            }
            // If a write to the store ends now, the create must be polled again, or a wake-up
            // that came during that write is lost.
            let was_suspended = self.shared.is_suspended.load(Relaxed);
            match work.as_mut().poll(task) {
                Poll::Ready(output) => Poll::Ready(Raced::Finished(output)),
                Poll::Pending if was_suspended => self.poll_reply(task).map(Raced::Replied),
                Poll::Pending => Poll::Pending,
            }
        })
    }

    fn poll_reply(&mut self, task: &mut Context<'_>) -> Poll<Answer<R>> {
        match self.shared.is_suspended.load(Relaxed) {
            true => Poll::Pending,
            false => self.call.as_mut().poll(task),
        }
    }
}

impl<State> InFlightShared<State> {
    /// Stops polling the create during a write to the store. Its reply would drop that write, which
    /// could then land after the next one, and take the ID out of the store again.
    pub fn suspend(&self) -> impl Sized + '_ {
        struct Hold<'a>(&'a AtomicBool);

        impl Drop for Hold<'_> {
            fn drop(&mut self) {
                self.0.store(false, Relaxed);
            }
        }

        self.is_suspended.store(true, Relaxed);
        Hold(&self.is_suspended)
    }
}

impl<'a, R: Resource> Run<'a, R> {
    /// Starts the call. It must be given to [`drop_call`](Self::drop_call) in the end.
    pub(super) fn launch(&mut self, turn: Turn<'a>, before: Creation) -> InFlight<'a, R> {
        let attempt = self.calls.begin(Handler::Create, Limit::Deadline);
        let shared = Arc::new(InFlightShared {
            cx: self.context(&attempt),
            is_suspended: AtomicBool::new(false),
        });
        self.in_flight = Some(Arc::clone(&shared));
        let (job, span, lent) = (self.job, self.calls.span, Arc::clone(&shared));
        InFlight {
            sent: CreateAttempt { attempt, before },
            shared,
            call: Box::pin(async move {
                let call = pin!(Some(job.create(&lent.cx)));
                answer_of(Handler::Create, span, Some(turn), call).await
            }),
        }
    }

    /// Drops the call, whether or not it has replied, and keeps what it told its `cx`.
    pub(super) fn drop_call(&mut self, create: InFlight<'a, R>) -> CreateAttempt {
        drop(create.call);
        self.calls.tick();
        self.hear_handlers();
        self.in_flight = None;
        create.sent
    }

    /// Updates the store, and then sleeps until a time that a cancel may bring forward.
    /// [`InFlight::beside`] ends it when the reply comes.
    pub(super) async fn idle_until(
        &mut self,
        until: impl Fn(&Budget<'_>) -> Nanos,
    ) -> Result<(), Cause> {
        self.keep_up().await?;
        while self.calls.now() < until(&self.calls.budget) {
            self.calls.sleep_until(until(&self.calls.budget)).await;
        }
        Ok(())
    }
}
