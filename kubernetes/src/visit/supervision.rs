//! What runs beside a visit's work, until that ends.

use std::convert::Infallible;
use std::time::Duration;

use tokio::sync::Notify;

use super::inputs::Inputs;
use super::recorder::Recorder;
use crate::api::Lane;
use crate::catalog::Kind;
use crate::leader::Leader;
use crate::problem::{Reason, VisitError};

const AFTER_API_ERROR: Duration = Duration::from_secs(1);

/// Cancels the work once a live read shows that it is out of date.
pub(super) async fn cancel_when_outdated(
    leader: &Leader,
    kind: &Kind,
    nudges: &Notify,
    recorder: &Recorder,
    inputs: &Inputs,
) -> Infallible {
    loop {
        nudges.notified().await;
        while !recorder.cancel.is_cancelled()
            && let Err(VisitError::Api(_)) =
                Box::pin(look_again(leader, kind, recorder, inputs)).await
        {
            tokio::time::sleep(AFTER_API_ERROR).await;
        }
    }
}

async fn look_again(
    leader: &Leader,
    kind: &Kind,
    recorder: &Recorder,
    inputs: &Inputs,
) -> Result<(), VisitError> {
    let object = {
        let writer = &mut recorder.storage.lock().await.writer;
        writer.reread().await?;
        writer.protect(Lane::Urgent).await?;
        writer.object.clone()
    };
    // If a Secret, a reference or the config has gone, the work goes on with what it has.
    if !recorder.cancel.is_cancelled()
        && Inputs::read(leader, kind, &object, recorder.action)
            .await?
            .fingerprint()
            != inputs.fingerprint()
    {
        recorder.interruption.ask();
    }
    Ok(())
}

/// Puts the cause of a call that keeps failing in `Synced`, and takes it out again.
pub(super) async fn show_failing_calls(recorder: &Recorder) -> Infallible {
    let mut failing = recorder.failing.subscribe();
    loop {
        // The recorder has the sender, so this can't fail.
        let _ = failing.changed().await;
        let mut storage = recorder.storage.lock().await;
        storage.failing = failing
            .borrow_and_update()
            .cause()
            .map(|cause| Reason::Retrying.because(cause));
        let verdict = storage.under_way();
        // The work's next write may be waiting for the lock, so this one must not wait in line.
        let outcome = Box::pin(storage.report(&verdict, Lane::Urgent)).await;
        drop(storage);
        if let Err(VisitError::Api(_)) = outcome {
            tokio::time::sleep(AFTER_API_ERROR).await;
            failing.mark_changed();
        }
    }
}
