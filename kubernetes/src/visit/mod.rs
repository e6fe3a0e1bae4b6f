//! One visit to one custom resource: read it live, do what it asks, and store what came of that.

mod action;
mod course;
mod events;
mod fence;
mod inputs;
mod memory;
mod output;
mod recorder;
mod storage;
mod summary;
mod survey;
mod work;
mod writer;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::Notify;
use tracing::Instrument;

pub(crate) use self::course::Occasion;
use self::course::{Next, Visit};
pub(crate) use self::memory::Memory;
pub(crate) use self::summary::Summary;
use crate::api::ApiError;
use crate::catalog::{Kind, Name};
use crate::leader::Leader;
use crate::masking;
use crate::problem::Setback;

/// Long enough for the other writer's change, or a renewal that passes its epoch, to settle.
const AFTER_OVERTAKING: Duration = Duration::from_millis(500);

/// Returns the time until the next visit, or none to leave that as it was. `nudges` says that the
/// resource, or something that it reads, may have changed.
pub(crate) async fn run(
    leader: &Arc<Leader>,
    kind: &Arc<Kind>,
    name: &Name,
    occasion: Occasion,
    nudges: &Notify,
    memory: &mut Memory,
) -> Option<Duration> {
    let resync = leader.host.options.resync;
    let span = tracing::info_span!("object", kind = %kind.name, %name);
    let visit = Visit {
        leader,
        kind,
        name,
        nudges,
    };
    let visiting = masking::scope(Box::pin(visit.run(occasion, memory))).instrument(span.clone());
    // An author's `FromStr` or `upgrade` may panic, which must not end the visits to this object.
    let outcome = AssertUnwindSafe(visiting).catch_unwind().await;
    Some(match outcome {
        Ok(Ok(Next::AsPlanned)) => return None,
        Ok(Ok(Next::Now)) => Duration::ZERO,
        Ok(Ok(Next::Resync { at_least })) => {
            memory.failures = 0;
            resync.max(at_least)
        }
        Ok(Ok(Next::Retry { at_least })) => memory.back_off(resync).max(at_least),
        Ok(Err(Setback::Overtaken)) => AFTER_OVERTAKING,
        Ok(Err(Setback::Api(error))) if error != ApiError::Conflict => {
            tracing::warn!(parent: &span, "{error}");
            memory.back_off(resync.min(Duration::from_secs(10)))
        }
        Ok(Err(_)) | Err(_) => memory.back_off(resync),
    })
}
