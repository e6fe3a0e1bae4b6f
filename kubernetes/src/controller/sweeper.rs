//! Lets a ProviderConfig and its Secrets go, once no object needs them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use crate::api::{ApiError, Lane};
use crate::catalog::{CONFIG_PLURAL, Name};
use crate::discovery::{self, Crd};
use crate::host::Host;
use crate::in_use::set_finalizer;
use crate::leader::Leader;
use crate::object::{Metadata, Object, ProviderConfig};
use crate::secret::{self, Secret};
use crate::util::locked;

/// How long a deleted Secret is kept in case its config is deleted too. If not, it is being rotated.
const PATIENCE: Duration = Duration::from_secs(5);
const BETWEEN_SWEEPS: Duration = Duration::from_secs(1);

/// Removes the finalizers that are no longer needed.
#[derive(Default)]
pub(super) struct Sweeper {
    /// The Secrets with the finalizer, by namespace, and since when each is known to be deleted.
    held: Mutex<BTreeMap<String, BTreeMap<String, Option<Instant>>>>,
    /// The namespaces to look at.
    due: Mutex<BTreeSet<String>>,
    wake: Notify,
}

impl Sweeper {
    pub fn note_secret(&self, name: &Name, is_held: bool, is_deleting: bool) {
        let mut held = locked(&self.held);
        if is_held {
            let secrets = held.entry(name.namespace.clone()).or_default();
            let deleted = secrets.entry(name.name.clone()).or_default();
            *deleted = is_deleting.then(|| deleted.unwrap_or_else(Instant::now));
            self.note_change(&name.namespace);
        } else if let Some(secrets) = held.get_mut(&name.namespace) {
            secrets.remove(&name.name);
            if secrets.is_empty() {
                held.remove(&name.namespace);
            }
        }
    }

    pub fn note_change(&self, namespace: &str) {
        locked(&self.due).insert(namespace.to_owned());
        self.wake.notify_one();
    }

    pub async fn run(&self, leader: &Leader) {
        loop {
            self.wake.notified().await;
            let due = std::mem::take(&mut *locked(&self.due));
            for namespace in due {
                match self.sweep(leader, &namespace).await {
                    Ok(true) => continue,
                    Ok(false) | Err(ApiError::Conflict) => {}
                    Err(error) => {
                        tracing::warn!("can't release the credentials in {namespace}: {error}")
                    }
                }
                self.note_change(&namespace);
            }
            sleep(BETWEEN_SWEEPS).await;
        }
    }

    /// Returns whether nothing is left waiting for its deletion.
    async fn sweep(&self, leader: &Leader, namespace: &str) -> Result<bool, ApiError> {
        let (host, catalog) = (&*leader.host, &leader.host.catalog);
        // Taken before the list, which then shows the config of any Secret that was just held.
        let secrets = locked(&self.held)
            .get(namespace)
            .cloned()
            .unwrap_or_default();
        let configs: Vec<ProviderConfig> = host
            .api
            .list(&catalog.collection(CONFIG_PLURAL, namespace))
            .await?;
        let (mut used, mut needed, mut released) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        let mut is_settled = true;
        for config in configs.iter().filter(|config| {
            config
                .metadata
                .finalizers
                .contains(&catalog.in_use_finalizer())
        }) {
            let name = config.metadata.full_name();
            let spec = config
                .understood(catalog)
                .unwrap_or_else(|_| config.spec.clone());
            let names = secret::referenced(&catalog.config, &spec, &name);
            if !config.metadata.is_deleting() {
                used.extend(names);
            } else if has_users(leader, &name).await? {
                needed.extend(names);
                is_settled = false;
            } else {
                released.push(&config.metadata);
            }
        }
        for (name, deleted) in secrets {
            let name = Name {
                namespace: namespace.to_owned(),
                name,
            };
            if needed.contains(&name) || (used.contains(&name) && deleted.is_none()) {
                continue;
            }
            if used.contains(&name)
                && (deleted.is_some_and(|since| since.elapsed() < PATIENCE)
                    || is_closing(host, namespace).await?)
            {
                is_settled = false;
                continue;
            }
            let path = name.secret_path();
            match host.api.get::<Secret>(Lane::Background, &path).await? {
                // It has been made anew since the watch showed it.
                Some(secret) if used.contains(&name) && !secret.metadata.is_deleting() => {}
                Some(secret) => set_finalizer(host, &path, &secret.metadata, false).await?,
                None => self.note_secret(&name, false, false),
            }
        }
        for config in released {
            set_finalizer(
                host,
                &catalog.path(CONFIG_PLURAL, &config.full_name()),
                config,
                false,
            )
            .await?;
        }
        Ok(is_settled)
    }
}

/// A user in the cache is enough to keep the config. But the cache may lack a new one, so only a
/// live list can show that there are none.
async fn has_users(leader: &Leader, config: &Name) -> Result<bool, ApiError> {
    if leader.dependents.has_readers_of_config(config) {
        return Ok(true);
    }
    let host = &leader.host;
    for kind in &host.catalog.kinds {
        if discovery::crd(host, &kind.plural).await? == Crd::Missing {
            continue;
        }
        let objects: Vec<Object> = host
            .api
            .list(&host.catalog.collection(&kind.plural, &config.namespace))
            .await?;
        if objects
            .iter()
            .any(|object| object.spec.config_name() == config.name)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A namespace's deletion may take long to get from its Secrets to its configs.
async fn is_closing(host: &Host, namespace: &str) -> Result<bool, ApiError> {
    #[derive(serde::Deserialize)]
    struct Namespace {
        metadata: Metadata,
    }
    let path = format!("/api/v1/namespaces/{namespace}");
    let namespace: Option<Namespace> = host.api.get(Lane::Background, &path).await?;
    Ok(namespace.is_some_and(|namespace| namespace.metadata.is_deleting()))
}
