//! The running operator: it stands by, leads, and stops in order.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::controller;
use crate::host::Host;
use crate::lease::Election;

/// With the hand-over, this fits in the 30s that Kubernetes gives a pod by default.
const TIME_TO_STOP: Duration = Duration::from_secs(25);
const BETWEEN_TERMS: Duration = Duration::from_millis(200);

pub(crate) async fn serve(host: Arc<Host>, stop: CancellationToken) {
    let mut election = Election::new(&host);
    let mut stopping = pin!(async {
        stop.cancelled().await;
        finish_tasks(&host).await;
    });
    host.metrics.set_leading(false);
    while let Some(term) = stop.run_until_cancelled(election.win(&stop)).await {
        let term = Arc::new(term);
        tracing::info!("leading with epoch {}", term.epoch());
        host.metrics.set_leading(true);
        let mut watches = controller::start(&host, &term);
        // The lease is held until the last write, so that no standby meets a create in flight.
        let has_stopped = tokio::select! {
            () = election.hold(&term) => false,
            () = &mut stopping => true,
            // A watch ends only by a panic. A leader that sees nothing is worse than none.
            _ = watches.join_next() => false,
        };
        term.work.cancel();
        drop(watches);
        host.metrics.set_leading(false);
        if has_stopped {
            return election.hand_over().await;
        }
        tracing::warn!("lost the lease; standing by");
        stop.run_until_cancelled(tokio::time::sleep(BETWEEN_TERMS))
            .await;
    }
    stopping.await;
    // The request that would have won the lease may have landed.
    election.hand_over().await;
}

async fn finish_tasks(host: &Host) {
    host.tasks.close();
    if tokio::time::timeout(TIME_TO_STOP, host.tasks.wait())
        .await
        .is_err()
    {
        tracing::error!("stopping with {} writes left undone", host.tasks.len());
    }
}
