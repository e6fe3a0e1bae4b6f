//! The store and the observer that the runtime is given for one visit.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crudline::host::{Need, with_sources};
use crudline::{BoxError, CancellationToken, Condition, Event, EventKind, Op, TakenOver};
use futures_util::future::BoxFuture;
use tokio::sync::{OwnedSemaphorePermit, watch};

use super::action::Action;
use super::events::Events;
use super::failing::FailingCalls;
use super::fence;
use super::interruption::Interruption;
use super::storage::Storage;
use crate::api::Lane;
use crate::conditions::Verdict;
use crate::driver::{FullRecord, Hooks};
use crate::metrics::Metrics;
use crate::problem::VisitError;
use crate::util::locked;

const BETWEEN_TRIES: Duration = Duration::from_secs(1);

pub(super) struct Recorder {
    pub storage: tokio::sync::Mutex<Storage>,
    pub events: Events,
    pub cancel: CancellationToken,
    pub interruption: Arc<Interruption>,
    pub action: Action,
    pub metrics: Arc<Metrics>,
    /// An untraceable create's place among the few in flight.
    pub place: Mutex<Option<OwnedSemaphorePermit>>,
    /// It signals when there is another cause to show, or none any more.
    pub failing: watch::Sender<FailingCalls>,
}

impl Hooks for Recorder {
    fn write(&self, record: FullRecord, need: Need) -> BoxFuture<'_, Result<(), BoxError>> {
        Box::pin(async move {
            let mut storage = self.storage.lock().await;
            storage.keep_up(&record, need).await.map_err(store_error)?;
            if record.id().is_some() || record.operation().is_some() {
                locked(&self.place).take();
            }
            Ok(())
        })
    }

    fn remove(&self, record: FullRecord) -> BoxFuture<'_, Result<(), BoxError>> {
        Box::pin(async move {
            let mut storage = self.storage.lock().await;
            let was_gone = storage
                .writer
                .record()
                .is_some_and(|stored| stored.condition() == Some(&Condition::Gone));
            (storage
                .remove(Some(&record), &Verdict::UnderWay, Lane::Urgent)
                .await)
                .map_err(store_error)?;
            match (self.action, record.id()) {
                (Action::Manage, Some(id)) if !storage.keeps_gone => {
                    self.events.warn(
                        "Gone",
                        &format!("{id} no longer exists, and is made again."),
                    );
                }
                (Action::Delete, Some(id)) if was_gone => self.events.note(
                    "Orphaned",
                    &format!("{id} was gone, so whatever has its ID now is left as it is."),
                ),
                (Action::Delete, Some(id)) if record.condition() == Some(&Condition::Gone) => {
                    self.events
                        .note("Deleted", &format!("{id} has been deleted."));
                }
                (Action::Delete, Some(id)) => self.events.note(
                    "Orphaned",
                    &format!("{id} is of a kind that is never deleted."),
                ),
                _ => {}
            }
            Ok(())
        })
    }

    fn observe(&self, event: &Event<'_>) {
        self.metrics.observe(event);
        self.track_failures(event.kind);
        self.interruption.observe(event.kind);
        match (event.kind, event.op, event.id) {
            (EventKind::Warning(text), ..) => self.events.warn("Warning", text),
            (EventKind::Succeeded, Op::Update, Some(id)) => self
                .events
                .note("Updated", &format!("{id} now matches the spec.")),
            _ => {}
        }
    }
}

impl Recorder {
    fn track_failures(&self, event: EventKind<'_>) {
        self.failing.send_if_modified(|calls| {
            let before = calls.cause().map(str::to_owned);
            match event {
                EventKind::Attempt { handler, .. } => calls.note_call(handler),
                EventKind::Retry {
                    handler,
                    error,
                    wait,
                    ..
                } => calls.note_failure(handler, &with_sources(error), wait),
                EventKind::CutOff { handler, .. } => {
                    calls.note_failure(handler, "it did not answer in time", Duration::ZERO)
                }
                EventKind::Identified { .. } | EventKind::Succeeded => {
                    *calls = FailingCalls::default()
                }
                _ => {}
            }
            calls.cause() != before.as_deref()
        });
    }

    /// Stores what the work has left. What no read could give again is held on to through an
    /// outage, and past the end of the lease, until the process must stop.
    pub async fn conclude(
        &self,
        record: Option<&FullRecord>,
        verdict: &Verdict,
    ) -> Result<(), VisitError> {
        locked(&self.place).take();
        let mut storage = self.storage.lock().await;
        let mut is_first_try = true;
        loop {
            let lane = if storage.would_lose(record) {
                Lane::Urgent
            } else {
                Lane::Background
            };
            let outcome = match (
                write_last(&mut storage, record, verdict, lane).await,
                record,
            ) {
                (Err(VisitError::Overtaken), Some(record)) => storage
                    .hand_in(record, &self.events)
                    .await
                    .and(Err(VisitError::Overtaken)),
                (outcome, _) => outcome,
            };
            match outcome {
                Err(VisitError::Api(error)) if storage.would_lose(record) => {
                    if std::mem::take(&mut is_first_try) {
                        let id = record.and_then(FullRecord::id).map_or("no ID yet", |id| id);
                        tracing::error!(
                            "can't store the record ({id}), and will keep trying: {error}"
                        );
                    }
                    tokio::time::sleep(BETWEEN_TRIES).await;
                }
                outcome => return outcome,
            }
        }
    }
}

async fn write_last(
    storage: &mut Storage,
    record: Option<&FullRecord>,
    verdict: &Verdict,
    lane: Lane,
) -> Result<(), VisitError> {
    let was_never_announced = storage.writer.entry().is_none() && !storage.writer.must_write;
    let is_worth_keeping = |record: &&FullRecord| {
        record.condition() != Some(&Condition::Gone)
            && !(was_never_announced && fence::has_made_nothing(record))
    };
    match record.filter(is_worth_keeping) {
        Some(record) => storage.save(record, verdict, lane).await,
        None => {
            storage.remove(record, verdict, lane).await?;
            storage.writer.protect(lane).await
        }
    }
}

fn store_error(visit_error: VisitError) -> BoxError {
    match visit_error {
        VisitError::Overtaken => TakenOver.into(),
        VisitError::Api(error) => error.into(),
        VisitError::Problem(problem) => problem.message.into(),
    }
}
