//! From a ProviderConfig to a client, which all of its objects share, and with it one throttle.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crudline::host::{Place, with_sources};
use crudline_schema::Value;
use futures_util::FutureExt;
use serde_json::{Value as Json, json};
use tokio::time::{Instant, timeout};

use super::dependents::{Dependents, Reader, Source};
use crate::api::Lane;
use crate::catalog::{CONFIG_PLURAL, Name};
use crate::connection::Connection;
use crate::discovery::{self, Crd};
use crate::host::Host;
use crate::object::ProviderConfig;
use crate::problem::{Problem, Reason, VisitError};
use crate::util::locked;
use crate::values::arguments;
use crate::{in_use, masking, place, secret};

const TIME_TO_CONNECT: Duration = Duration::from_secs(30);
/// For this long, one failure to connect answers for all of a config's objects.
const FAILURE_LIFETIME: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) struct Access {
    pub connection: Arc<Connection>,
    pub place: Place,
    /// The config is being deleted, so it takes no new objects.
    pub is_closing: bool,
}

#[derive(Default)]
pub(crate) struct Connections(Mutex<HashMap<Name, Arc<tokio::sync::Mutex<KnownConfig>>>>);

/// What is known of one config.
#[derive(Default)]
struct KnownConfig {
    /// When the last read began, and what came of it.
    read: Option<(Instant, Result<Access, VisitError>)>,
    attempt: Option<Attempt>,
}

struct Attempt {
    settings: Value,
    ended: Instant,
    outcome: Result<Arc<Connection>, Problem>,
}

impl Connections {
    /// Reads the config live, since an object may be applied together with an edit of it. Visits
    /// that are waiting when a read begins all share that one.
    pub async fn open(
        &self,
        host: &Host,
        dependents: &Dependents,
        name: &Name,
    ) -> Result<Access, VisitError> {
        let asked = Instant::now();
        let shared = locked(&self.0).entry(name.clone()).or_default().clone();
        let mut known = shared.lock().await;
        let access = match &known.read {
            Some((began, access)) if *began > asked => access.clone(),
            _ => {
                let began = Instant::now();
                let access = Box::pin(known.read(host, dependents, name)).await;
                known.read.insert((began, access)).1.clone()
            }
        };
        match &known.attempt {
            Some(attempt) => masking::learn(&host.catalog.config, &attempt.settings),
            // A name that leads nowhere is not worth remembering, unless others are waiting here.
            None => {
                let mut configs = locked(&self.0);
                if Arc::strong_count(&shared) == 2
                    && configs
                        .get(name)
                        .is_some_and(|kept| Arc::ptr_eq(kept, &shared))
                {
                    configs.remove(name);
                }
            }
        }
        access
    }

    pub fn forget(&self, name: &Name) {
        locked(&self.0).remove(name);
    }
}

impl KnownConfig {
    async fn read(
        &mut self,
        host: &Host,
        dependents: &Dependents,
        name: &Name,
    ) -> Result<Access, VisitError> {
        let ty = &host.catalog.config;
        let path = host.catalog.path(CONFIG_PLURAL, name);
        let found = match host
            .api
            .get::<ProviderConfig>(Lane::Background, &path)
            .await
        {
            // An operator with nothing to configure needs no CRD for that.
            Err(_) if discovery::crd(host, CONFIG_PLURAL).await == Ok(Crd::Missing) => None,
            found => found?,
        };
        let config = match found {
            Some(config) => Some(config),
            // There would be nothing to write in it.
            None if ty.fields().is_empty() => None,
            None => {
                let message = format!(
                    "The ProviderConfig {:?} does not exist in this namespace.",
                    name.name
                );
                return Err(Reason::ProviderConfigMissing.because(message).into());
            }
        };
        let spec = config
            .as_ref()
            .map_or(Ok(json!({})), |config| config.understood(&host.catalog));
        let spec = &spec.map_err(|why| blame(name, Reason::ProviderConfigInvalid, &why))?;
        let names = secret::referenced(ty, spec, name);
        let sources = names.iter().cloned().map(Source::Secret).collect();
        dependents.set(Reader::Config(name.clone()), sources);
        let (secrets, sources) = secret::read_all(host, &names).await?;

        let arguments = arguments::resolve(ty, spec, &sources);
        masking::learn(ty, &arguments.value);
        if let Some(Problem { reason, message }) = arguments.missing {
            let reason = if reason == Reason::SecretMissing {
                reason
            } else {
                Reason::ProviderConfigInvalid
            };
            return Err(blame(name, reason, &message).into());
        }
        arguments::check(ty, &arguments.value, "spec")
            .map_err(|why| blame(name, Reason::ProviderConfigInvalid, &why))?;
        let connection = self.connect(host, name, arguments.value.clone()).await?;
        let written = config.as_ref().map_or(&Json::Null, |config| &config.spec);
        let place = place::of_config(ty, &arguments.value, written, connection.account.as_deref());
        if let Some(config) = &config {
            in_use::hold(host, &config.metadata, &secrets).await?;
        }
        Ok(Access {
            connection,
            place,
            is_closing: config.is_some_and(|config| config.metadata.is_deleting()),
        })
    }

    async fn connect(
        &mut self,
        host: &Host,
        name: &Name,
        settings: Value,
    ) -> Result<Arc<Connection>, Problem> {
        if let Some(last) = &self.attempt
            && last.settings == settings
            && (last.outcome.is_ok() || last.ended.elapsed() < FAILURE_LIFETIME)
        {
            return last.outcome.clone();
        }
        let connecting =
            AssertUnwindSafe(async { (host.connect)(name.clone(), settings.clone()).await });
        let outcome = match timeout(TIME_TO_CONNECT, connecting.catch_unwind()).await {
            Ok(Ok(Ok(connection))) => Ok(Arc::new(connection)),
            Ok(Ok(Err(error))) => Err(with_sources(&*error)),
            Ok(Err(_)) => {
                Err("connecting panicked. The operator's log has the message.".to_owned())
            }
            Err(_) => Err(format!(
                "connecting took over {}s.",
                TIME_TO_CONNECT.as_secs()
            )),
        };
        let outcome = outcome.map_err(|why| blame(name, Reason::ProviderConfigInvalid, &why));
        let attempt = Attempt {
            settings,
            ended: Instant::now(),
            outcome,
        };
        self.attempt.insert(attempt).outcome.clone()
    }
}

/// It is masked now, since visits that know nothing of the config's secrets may share it.
fn blame(config: &Name, reason: Reason, why: &str) -> Problem {
    reason.because(masking::masked(&format!(
        "ProviderConfig {:?}: {why}",
        config.name
    )))
}
