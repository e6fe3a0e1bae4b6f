//! One visit to one custom resource: read it live, do what it asks, and store what came of that.

mod action;
mod comparison;
mod events;
mod failing;
mod fence;
mod gone;
mod inputs;
mod interruption;
mod memory;
mod output;
mod recorder;
mod references;
mod sequence;
mod storage;
mod summary;
mod supervision;
mod survey;
mod vanished;
mod work;
mod writer;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use tokio::sync::Notify;
use tracing::Instrument;

pub(crate) use self::memory::Memory;
pub(crate) use self::sequence::Occasion;
use self::sequence::{Next, Visit};
pub(crate) use self::summary::Summary;
use crate::api::ApiError;
use crate::catalog::{Kind, Name};
use crate::leader::Leader;
use crate::masking;
use crate::object::Object;
use crate::problem::VisitError;

/// Long enough for the other writer's change, or a renewal that passes its epoch, to settle.
const AFTER_OVERTAKING: Duration = Duration::from_millis(500);

pub(crate) enum Task {
    Visit(Occasion),
    /// The resource has been removed in spite of its finalizer. This is how it last was.
    DeleteObjectOf(Box<Object>),
}

/// Returns the time until the next visit, or none to leave that as it was. `nudges` says that the
/// resource, or something that it reads, may have changed.
pub(crate) async fn run(
    leader: &Arc<Leader>,
    kind: &Arc<Kind>,
    name: &Name,
    task: Task,
    nudges: &Notify,
    memory: &mut Memory,
) -> Option<Duration> {
    let resync = leader.host.options.resync;
    let span = tracing::info_span!("object", kind = %kind.name, %name);
    let visiting = async {
        match task {
            Task::Visit(occasion) => {
                Box::pin(
                    Visit {
                        leader,
                        kind,
                        name,
                        nudges,
                    }
                    .run(occasion, memory),
                )
                .await
            }
            Task::DeleteObjectOf(object) => {
                Box::pin(vanished::delete_object(leader, kind, *object, memory)).await;
                Ok(Next::Now)
            }
        }
    };
    let visiting = masking::scope(visiting).instrument(span.clone());
    // An author's `FromStr` or `upgrade` may panic, which must not end the visits to this object.
    let outcome = AssertUnwindSafe(visiting).catch_unwind().await;
    let until_turn = until_turn(name, resync, SystemTime::now());
    let pause = match outcome {
        Ok(Ok(Next::AsPlanned)) => {
            tracing::debug!(parent: &span, "nothing has changed");
            return None;
        }
        Ok(Ok(Next::Now)) => Duration::ZERO,
        Ok(Ok(Next::Turn)) => until_turn,
        Ok(Ok(Next::Resync { at_least })) => {
            memory.failures = 0;
            // The object has just been read, so skip its next resync if that is soon.
            let pause = if until_turn < resync / 2 {
                until_turn + resync
            } else {
                until_turn
            };
            pause.max(at_least)
        }
        Ok(Ok(Next::Retry { at_least })) => memory.back_off(resync).max(at_least),
        Ok(Err(VisitError::Overtaken)) => AFTER_OVERTAKING,
        Ok(Err(VisitError::Api(error))) if error != ApiError::Conflict => {
            tracing::warn!(parent: &span, "{error}");
            memory.back_off(resync.min(Duration::from_secs(10)))
        }
        Ok(Err(_)) | Err(_) => memory.back_off(resync),
    };
    tracing::debug!(parent: &span, "the next visit is in {}s", pause.as_secs());
    Some(pause)
}

/// Each object has its own moment in every period of `resync`, so that objects which were made
/// together are not read together. It goes by the wall clock, so no restart puts it off.
fn until_turn(name: &Name, resync: Duration, now: SystemTime) -> Duration {
    let now = now
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default();
    let passed = (now.as_millis() + u128::from(crate::util::hash(name))) % resync.as_millis();
    resync - Duration::from_millis(passed as u64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::name;

    #[test]
    fn the_resyncs_of_2000_objects_are_spread_over_the_period() {
        let (resync, now) = (Duration::from_secs(600), SystemTime::UNIX_EPOCH);
        let mut per_minute = [0; 11];
        for n in 0..2000 {
            let name = name(&format!("data-{n}"));
            let wait = until_turn(&name, resync, now);
            assert_eq!(until_turn(&name, resync, now + wait), resync);
            per_minute[wait.as_secs() as usize / 60] += 1;
        }
        assert!(
            per_minute.iter().all(|&count| count < 260),
            "{per_minute:?}"
        );
    }
}
