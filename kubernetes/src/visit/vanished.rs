//! Deletes the object of a resource that has vanished in spite of its finalizer.
//!
//! The API server decides that a delete needs no finalizing, and only then removes the resource. A
//! finalizer that is written in between is ignored (kubernetes/kubernetes#77988). There is nowhere
//! left to store a record, so this works from memory.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use crudline::host::Need;
use crudline::{BoxError, Event, Wanted};
use futures_util::future::BoxFuture;

use super::action::Action;
use super::events::Events;
use super::inputs::Inputs;
use super::memory::Memory;
use super::output::Output;
use super::storage::put_together;
use crate::catalog::Kind;
use crate::driver::{FullRecord, Hooks, Job, Stop};
use crate::leader::Leader;
use crate::metrics::Metrics;
use crate::object::Object;
use crate::problem::VisitError;

/// With the waits between them, these outlast an outage of eight minutes.
const TRIES: u32 = 10;

/// `object` is the resource as it was last stored. `memory` may have a later record.
pub(super) async fn delete_object(
    leader: &Leader,
    kind: &Kind,
    mut object: Object,
    memory: &mut Memory,
) {
    let host = &leader.host;
    let events = Events::new(host.clone(), kind.name, &object.metadata, Vec::new());
    let mut record = memory.take_unstored(&object.metadata.uid);
    object.metadata.deletion_timestamp = Some(crate::conditions::now());
    let mut why = "the operator has stopped leading".to_owned();
    for _ in 0..TRIES {
        match leader
            .term
            .guard(pin!(try_to_delete(leader, kind, &object, &mut record)))
            .await
        {
            Ok(Some(id)) => {
                return events.note(
                    "Deleted",
                    &format!("{id} has been deleted, after its resource."),
                );
            }
            Ok(None) => return,
            Err(error) => why = error,
        }
        let waiting = tokio::time::sleep(memory.back_off(Duration::MAX));
        if leader
            .term
            .work
            .run_until_cancelled(waiting)
            .await
            .is_none()
        {
            break;
        }
    }
    let id = record
        .as_ref()
        .and_then(FullRecord::id)
        .or(object.status.id.as_ref());
    let key = object.status.request_key.as_deref().unwrap_or("unknown");
    let message = format!(
        "The resource was deleted just as its finalizer was added, and {}, with the request key {key}, \
         could not be deleted: {why}. Delete it yourself.",
        id.map_or("any object that it has made", |id| id)
    );
    events.warn("Leaked", &message);
}

/// Returns the ID of what it has deleted, if that is known.
async fn try_to_delete(
    leader: &Leader,
    kind: &Kind,
    object: &Object,
    record: &mut Option<FullRecord>,
) -> Result<Option<String>, String> {
    let host = &leader.host;
    if Action::for_object(host, kind, object)
        .await
        .map_err(describe)?
        != Action::Delete
    {
        return Ok(None);
    }
    let inputs = Inputs::read(leader, kind, object, Action::Delete)
        .await
        .map_err(describe)?;
    let Some(entry) = object.entry(&host.catalog, kind).map_err(describe)? else {
        return Ok(None);
    };
    let mut output = Output::read(host, kind, object).await.map_err(describe)?;
    let stored = put_together(kind, &entry, output.as_ref()).map_err(describe)?;
    let id = record.get_or_insert(stored).id().cloned();

    let hooks = Arc::new(Counting(host.metrics.clone()));
    let job = Job {
        convergence: None,
        hooks,
        cancel: leader.term.work.child_token(),
        timeouts: inputs.timeouts.clone(),
        place: inputs.place.clone(),
    };
    let wanted = Wanted::Absent {
        spec: inputs.spec_for_delete(id.is_some()),
    };
    let driver = &inputs.access.connection.drivers[kind.index];
    match driver.converge(job, wanted, record, &|_, _| None).await {
        Ok(()) => {}
        Err(Stop::Failed(failure)) => return Err(failure.summary().to_string()),
        Err(Stop::Unfit(problem)) => return Err(problem.message),
        Err(Stop::Vetoed(_)) => return Ok(None),
    }
    if kind.capabilities.retains() {
        return Ok(None);
    }
    if let Some(output) = &mut output {
        output
            .delete(&entry.open().map_err(describe)?)
            .await
            .map_err(describe)?;
    }
    Ok(id)
}

fn describe(visit_error: impl Into<VisitError>) -> String {
    match visit_error.into() {
        VisitError::Problem(problem) => problem.message,
        VisitError::Api(error) => error.to_string(),
        VisitError::Overtaken => "another operator leads".to_owned(),
    }
}

/// Counts calls, and stores nothing.
struct Counting(Arc<Metrics>);

impl Hooks for Counting {
    fn write(&self, _: FullRecord, _: Need) -> BoxFuture<'_, Result<(), BoxError>> {
        Box::pin(async { Ok(()) })
    }

    fn remove(&self, _: FullRecord) -> BoxFuture<'_, Result<(), BoxError>> {
        Box::pin(async { Ok(()) })
    }

    fn observe(&self, event: &Event<'_>) {
        self.0.observe(event);
    }
}
