//! Leader election on a Lease, whose count of transitions is the leader's epoch.
//!
//! No replica trusts another's clock. A standby times how long the Lease has been unchanged, and
//! the leader stops a third of that time sooner.

mod term;

use std::time::Duration;

use crudline::RequestKey;
use http::Method;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

pub(crate) use self::term::Term;
use crate::api::{ApiError, Lane};
use crate::host::Host;

pub(crate) struct Election<'a> {
    host: &'a Host,
    identity: String,
    /// The Lease as last seen, and since when it has been so.
    last: Option<(Lease, Instant)>,
    /// Since when there has been no Lease.
    missing_since: Option<Instant>,
}

impl<'a> Election<'a> {
    pub fn new(host: &'a Host) -> Self {
        let machine = std::env::var("HOSTNAME").unwrap_or_else(|_| "operator".into());
        Self {
            host,
            identity: format!("{machine}_{}_{}", std::process::id(), RequestKey::random()),
            last: None,
            missing_since: None,
        }
    }

    fn duration(&self) -> Duration {
        self.host.options.lease
    }

    fn safe_until(&self, sent: Instant) -> Instant {
        sent + self.duration() * 2 / 3
    }

    fn collection(&self) -> String {
        format!(
            "/apis/coordination.k8s.io/v1/namespaces/{}/leases",
            self.host.home
        )
    }

    fn name(&self) -> String {
        self.host.options.lease_name(&self.host.catalog.group)
    }

    fn path(&self) -> String {
        format!("{}/{}", self.collection(), self.name())
    }

    /// Waits for the lease. The term's work is cancelled with `stop`.
    pub async fn win(&mut self, stop: &CancellationToken) -> Term {
        let mut last_error = None;
        loop {
            let outcome = self.try_to_win().await;
            if outcome == Err(ApiError::NamespaceClosing)
                && self.host.options.namespace.as_ref() == Some(&self.host.home)
            {
                tracing::warn!(
                    "the namespace is being deleted, and its lease with it; only deleting from now on"
                );
                self.host.metrics.set_connected(true);
                return Term::for_closing_namespace(
                    self.safe_until(Instant::now()),
                    stop.child_token(),
                );
            }
            let error = outcome
                .as_ref()
                .err()
                .filter(|error| **error != ApiError::Conflict);
            self.host.metrics.set_connected(error.is_none());
            if let Some(error) = error.filter(|error| last_error.as_ref() != Some(*error)) {
                tracing::warn!("can't take the lease {}: {error}", self.path());
            }
            last_error = error.cloned();
            match outcome {
                Ok(Some((epoch, sent))) => {
                    return Term::new(epoch, self.safe_until(sent), stop.child_token());
                }
                _ => sleep((self.duration() / 5).min(Duration::from_secs(2))).await,
            }
        }
    }

    async fn try_to_win(&mut self) -> Result<Option<(u64, Instant)>, ApiError> {
        let exists = self.read().await?;
        let spec = self
            .last
            .as_ref()
            .and_then(|(lease, _)| lease.spec.as_ref());
        let since = self
            .missing_since
            .or(self.last.as_ref().map(|(_, since)| *since));
        // A holder whose Lease has been deleted goes on until it next renews, so it is waited for too.
        if !spec
            .zip(since)
            .is_none_or(|(spec, since)| is_free(spec, &self.identity, since.elapsed()))
        {
            return Ok(None);
        }
        let transitions = spec.and_then(|spec| spec.lease_transitions).unwrap_or(0);
        let epoch = u64::try_from(transitions).unwrap_or(0) + 1;
        let mut lease = (self.last.as_ref().filter(|_| exists))
            .map_or_else(Lease::default, |(lease, _)| lease.clone());
        lease.metadata.name = Some(self.name());
        lease.spec.get_or_insert_default().acquire_time = Some(MicroTime(Timestamp::now()));
        let sent = Instant::now();
        self.write(lease, epoch).await?;
        Ok(Some((epoch, sent)))
    }

    /// Renews the lease, and returns when it is lost.
    pub async fn hold(&mut self, term: &Term) {
        loop {
            sleep_until((Instant::now() + self.duration() / 5).min(term.safe_until())).await;
            let (epoch, sent) = (term.next_epoch(), Instant::now());
            if sent >= term.safe_until() {
                return;
            }
            // One hung request must leave time for another.
            let limit = (sent + self.duration() / 3).min(term.safe_until());
            let renewed = match term.only_deletes {
                true => timeout_at(limit, self.is_still_closing()).await,
                false => timeout_at(limit, self.renew(epoch)).await,
            };
            self.host
                .metrics
                .set_connected(matches!(renewed, Ok(Ok(_))));
            match renewed {
                Ok(Ok(true)) if term.extend(epoch, self.safe_until(sent)) => {}
                Ok(Ok(_)) => return,
                Ok(Err(error)) => tracing::warn!("can't renew the lease: {error}"),
                Err(_) => {
                    tracing::warn!("can't renew the lease: the API server did not answer in time")
                }
            }
        }
    }

    /// Returns whether the lease is still this replica's.
    async fn renew(&mut self, epoch: u64) -> Result<bool, ApiError> {
        while let Some(lease) = self.own_lease() {
            match self.write(lease, epoch).await {
                // It may be with a renewal of ours that timed out.
                Err(ApiError::Conflict | ApiError::NotFound) if self.read().await? => {}
                Err(ApiError::Conflict | ApiError::NotFound) => break,
                outcome => return outcome.map(|()| true),
            }
        }
        Ok(false)
    }

    async fn is_still_closing(&mut self) -> Result<bool, ApiError> {
        match self.try_to_win().await {
            Err(ApiError::NamespaceClosing) => Ok(true),
            Ok(_) | Err(ApiError::NotFound) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Lets a standby take over at once. Failing that, it does so when the lease runs out.
    pub async fn hand_over(&mut self) {
        let releasing = async {
            self.read().await?;
            let Some(mut lease) = self.own_lease() else {
                return Ok(());
            };
            lease.spec.get_or_insert_default().holder_identity = None;
            let sent = self
                .host
                .api
                .send(Lane::Lease, Method::PUT, &self.path(), json!(lease))
                .await;
            sent.map(|_: Lease| ())
        };
        if !matches!(
            timeout(Duration::from_secs(3), releasing).await,
            Ok(Ok::<_, ApiError>(()))
        ) {
            tracing::warn!("can't hand the lease over");
        }
    }

    fn own_lease(&self) -> Option<Lease> {
        let (lease, _) = self.last.as_ref()?;
        let holder = lease.spec.as_ref()?.holder_identity.as_ref()?;
        (*holder == self.identity).then(|| lease.clone())
    }

    /// Returns whether the Lease exists.
    async fn read(&mut self) -> Result<bool, ApiError> {
        let Some(lease) = self
            .host
            .api
            .get::<Lease>(Lane::Lease, &self.path())
            .await?
        else {
            self.missing_since.get_or_insert_with(Instant::now);
            return Ok(false);
        };
        self.missing_since = None;
        if self
            .last
            .as_ref()
            .is_none_or(|(last, _)| last.spec != lease.spec)
        {
            self.last = Some((lease, Instant::now()));
        } else if let Some((last, _)) = &mut self.last {
            *last = lease;
        }
        Ok(true)
    }

    async fn write(&mut self, mut lease: Lease, epoch: u64) -> Result<(), ApiError> {
        let spec = lease.spec.get_or_insert_default();
        spec.holder_identity = Some(self.identity.clone());
        spec.lease_duration_seconds = Some(self.duration().as_secs_f64().ceil() as i32);
        spec.lease_transitions = Some(epoch.try_into().unwrap_or(i32::MAX));
        spec.renew_time = Some(MicroTime(Timestamp::now()));
        let (method, path) = match lease.metadata.resource_version {
            Some(_) => (Method::PUT, self.path()),
            None => (Method::POST, self.collection()),
        };
        let lease = self
            .host
            .api
            .send(Lane::Lease, method, &path, json!(lease))
            .await?;
        (self.last, self.missing_since) = (Some((lease, Instant::now())), None);
        Ok(())
    }
}

/// The holder's own duration counts, since that is how long it goes on.
fn is_free(lease: &LeaseSpec, identity: &str, unchanged_for: Duration) -> bool {
    let seconds = lease.lease_duration_seconds.unwrap_or(0).unsigned_abs();
    match lease.holder_identity.as_deref() {
        None | Some("") => true,
        Some(holder) => holder == identity || unchanged_for >= Duration::from_secs(seconds.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_is_free_once_released_or_unchanged_for_its_holders_duration() {
        let held_by = |holder: Option<&str>| LeaseSpec {
            holder_identity: holder.map(Into::into),
            lease_duration_seconds: Some(15),
            ..LeaseSpec::default()
        };
        assert!(is_free(&held_by(None), "b", Duration::ZERO));
        assert!(is_free(&held_by(Some("b")), "b", Duration::ZERO));
        assert!(!is_free(&held_by(Some("a")), "b", Duration::from_secs(14)));
        assert!(is_free(&held_by(Some("a")), "b", Duration::from_secs(15)));
    }
}
