//! Where an operator runs, and how often it looks.

use std::time::Duration;

use crate::catalog::{Catalog, is_label, is_name};

/// The flags of `run` and `rbac`, for a program that calls [`Operator::run`](crate::Operator::run)
/// or [`Operator::rbac`](crate::Operator::rbac) itself.
///
/// ```
/// use std::time::Duration;
///
/// let options = crudline_kube::Options::default().namespace("shop").resync(Duration::from_secs(60));
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Options {
    pub(crate) namespace: Option<String>,
    pub(crate) lease_namespace: Option<String>,
    pub(crate) service_account: Option<String>,
    pub(crate) resync: Duration,
    pub(crate) lease: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            namespace: None,
            lease_namespace: None,
            service_account: None,
            resync: Duration::from_secs(600),
            lease: Duration::from_secs(15),
        }
    }
}

impl Options {
    /// Watches only this namespace, and keeps the lease there. The default is every namespace.
    pub fn namespace(mut self, namespace: impl Into<String>) -> Self {
        self.namespace = Some(namespace.into());
        self
    }

    /// The namespace of the lease and of the service account. The default is the one that is
    /// watched, or else the client's own.
    pub fn lease_namespace(mut self, namespace: impl Into<String>) -> Self {
        self.lease_namespace = Some(namespace.into());
        self
    }

    /// The service account that the RBAC is for. For the group `acme.example.com`, the default is
    /// `acme-operator`.
    pub fn service_account(mut self, name: impl Into<String>) -> Self {
        self.service_account = Some(name.into());
        self
    }

    /// How often each object is read, to correct drift. The default is 10 minutes.
    pub fn resync(mut self, interval: Duration) -> Self {
        self.resync = interval;
        self
    }

    /// How long a standby waits for a silent leader. The default is 15 seconds.
    pub fn lease(mut self, duration: Duration) -> Self {
        self.lease = duration;
        self
    }

    pub(crate) fn home(&self) -> Option<&str> {
        self.lease_namespace
            .as_deref()
            .or(self.namespace.as_deref())
    }

    /// For a manifest, which has no client to ask.
    pub(crate) fn home_or_default(&self) -> &str {
        self.home().unwrap_or("default")
    }

    pub(crate) fn account_name(&self, catalog: &Catalog) -> String {
        (self.service_account.clone())
            .unwrap_or_else(|| format!("{}-operator", catalog.short_name()))
    }

    /// The one namespace that is watched, if the lease is kept in another.
    pub(crate) fn namespace_watched_from_outside(&self) -> Option<&str> {
        self.namespace
            .as_deref()
            .filter(|watched| Some(*watched) != self.home())
    }

    /// Operators of different namespaces may keep their leases in one, and must not share a lease.
    pub(crate) fn lease_name(&self, group: &str) -> String {
        match self.namespace_watched_from_outside() {
            Some(watched) => format!("{group}.{watched}"),
            None => group.to_owned(),
        }
    }

    pub(crate) fn mistakes(&self) -> Vec<String> {
        const DAY: Duration = Duration::from_secs(24 * 60 * 60);
        let namespaces = [&self.namespace, &self.lease_namespace]
            .into_iter()
            .flatten();
        let mut found: Vec<_> = (namespaces.filter(|name| !is_label(name)))
            .map(|name| format!("{name:?} can't be the name of a namespace."))
            .collect();
        let account = self.service_account.iter().filter(|name| !is_name(name));
        found.extend(
            account.map(|name| format!("{name:?} can't be the name of a service account.")),
        );
        if !(Duration::from_secs(1)..=DAY).contains(&self.lease) {
            found.push("The lease must last from 1s to 24h.".into());
        }
        if !(Duration::from_millis(100)..=365 * DAY).contains(&self.resync) {
            found.push("The resync interval must be from 100ms to a year.".into());
        }
        found
    }
}
