//! The calls about the provider as a whole.

use std::collections::BTreeMap;
use std::env;
use std::sync::{Arc, PoisonError};

use crudline::host::with_sources;
use crudline::{Error, Op, Settings, format_duration};
use tokio_util::task::AbortOnDropHandle;

use super::{Service, Session, decode, report, validate};
use crate::diagnostic::Diagnostic;
use crate::isolate::as_own_task;
use crate::journal::{Endpoint, Fingerprint, Journal, Location};
use crate::place::{self, Moves};
use crate::plugin::messages::{
    Capabilities, Configure, ConfigureReply, SchemaReply, ValidateProvider, ValidateProviderReply,
};
use crate::query::QueryType;
use crate::schema::{review, wire};
use crate::timeouts::{self, Limits};
use crate::value::Value;

impl Service {
    pub fn schema(&self) -> SchemaReply {
        let catalog = &self.catalog;
        let resources = catalog.resources.iter().map(|(name, resource)| {
            (
                name.clone(),
                wire::schema(&resource.ty, resource.version, resource.description),
            )
        });
        let queries = |types: &BTreeMap<String, QueryType>| {
            let schema = |query: &QueryType| wire::schema(&query.ty, 0, query.description);
            BTreeMap::from_iter(
                types
                    .iter()
                    .map(|(name, query)| (name.clone(), schema(query))),
            )
        };
        SchemaReply {
            provider: Some(wire::schema(&catalog.config, 0, catalog.description)),
            meta: catalog.meta.as_ref().map(|meta| wire::schema(meta, 0, "")),
            resources: resources.collect(),
            data_sources: queries(&catalog.data_sources),
            ephemerals: queries(&catalog.ephemerals),
            functions: self.function_schemas(),
            diagnostics: report(catalog.mistakes.clone()),
            capabilities: Some(Capabilities {
                plans_destroys: true,
                schema_call_optional: true,
                moves: true,
            }),
        }
    }

    pub fn validate_provider(&self, call: ValidateProvider) -> ValidateProviderReply {
        ValidateProviderReply {
            diagnostics: validate(self.name(), Ok(&self.catalog.config), call.config),
        }
    }

    pub async fn configure(&self, call: Configure) -> ConfigureReply {
        let (session, errors) = match self.open_session(call).await {
            Ok(session) => (session.map(Arc::new), Vec::new()),
            Err(errors) => (None, errors),
        };
        *self.session.lock().unwrap_or_else(PoisonError::into_inner) = session;
        ConfigureReply {
            diagnostics: report(errors),
        }
    }

    async fn open_session(&self, call: Configure) -> Result<Option<Session>, Vec<Diagnostic>> {
        let ty = &self.catalog.config;
        let mut config = decode(ty, call.config)?;
        review::complete(ty, &mut config)?;
        let mut limits = Limits::new(&config, self.stop.child_token())?;
        let location = Location::find(self.name(), env::var_os)?;
        let moves = Moves::find(env::var_os)?;
        let open_journal = |endpoint| {
            if let Some(location) = location {
                self.journal
                    .get_or_init(|| Journal::open(location, endpoint, self.stop.clone()));
            }
        };
        // A timeout that isn't known yet is no reason to stay unconfigured.
        config.set(timeouts::BLOCK, Value::Null);
        if !config.is_known() {
            open_journal(None);
            return Ok(None);
        }
        let from_block = Endpoint {
            place: Fingerprint::of_public(ty, &config),
            credentials: Some(Fingerprint::of(&config)),
        };

        let connecting = (self.connect)(config.clone());
        let connecting = tokio::spawn(as_own_task(async {
            connecting.await.map_err(Error::fatal)
        }));
        let mut connecting = AbortOnDropHandle::new(connecting);
        let timeout = limits.timeout(Op::Read, &Settings::new());
        let reason = tokio::select! {
            connected = &mut connecting => match connected {
                Ok(Ok(handlers)) => {
                    let named = handlers.endpoint.as_deref().map(|name| Endpoint {
                        place: Fingerprint::of(&name.into()),
                        credentials: None,
                    });
                    open_journal(Some(named.unwrap_or(from_block)));
                    let place = place::of(ty, &config, handlers.endpoint.as_deref(), &moves);
                    limits.place = Some(Arc::new(place));
                    limits.traffic = handlers.traffic.clone();
                    return Ok(Some(Session { handlers, limits }));
                }
                Ok(Err(error)) => with_sources(&error),
                Err(panic) => format!("This is a bug in the provider: {panic}"),
            },
            () = tokio::time::sleep(timeout) => format!(
                "It took longer than the read timeout of {}. Raise that in the provider's timeouts block, or with {}.",
                format_duration(timeout),
                timeouts::variable(Op::Read),
            ),
            () = self.stop.cancelled() => "It was interrupted.".to_owned(),
        };
        Err(Diagnostic::error(
            format!("The {} provider could not be configured", self.name()),
            reason,
        )
        .into())
    }
}
