//! The calls about one resource or data source.

use std::sync::atomic::Ordering;

use tokio_util::sync::CancellationToken;

use super::{Service, Session, decode, encode, report, validate};
use crate::diagnostic::Diagnostic;
use crate::given::Given;
use crate::journal::Journal;
use crate::plugin::messages::{
    self, Apply, ApplyReply, Encoded, Import, ImportReply, Imported, Move, MoveReply, Plan,
    PlanReply, ReadDataSource, ReadDataSourceReply, Refresh, RefreshReply, Upgrade, UpgradeReply,
    ValidateDataSource, ValidateDataSourceReply, ValidateResource, ValidateResourceReply,
};
use crate::query::QueryType;
use crate::resource::{Arrival, Live, ResourceType, beside_gos_private_state};
use crate::schema::review::review;
use crate::schema::{lists, write_only};
use crate::value::Value;
use crate::{data_source, warnings};

impl Service {
    pub fn validate_resource(&self, call: ValidateResource) -> ValidateResourceReply {
        let is_old = !call.client.is_some_and(|client| client.has_write_only);
        self.lacks_write_only.store(is_old, Ordering::Relaxed);
        let diagnostics = self.resource(&call.type_name).and_then(|resource| {
            let config = decode(&resource.ty, call.config)?;
            // A variable is unknown here, and may turn out to be null.
            self.allow_write_only(resource, &config, |value| *value != Value::Unknown)?;
            Ok(review(&call.type_name, &resource.ty, config))
        });
        ValidateResourceReply {
            diagnostics: report(diagnostics.unwrap_or_else(|error| vec![error])),
        }
    }

    fn allow_write_only(
        &self,
        resource: &ResourceType,
        config: &Value,
        counts: fn(&Value) -> bool,
    ) -> Result<(), Diagnostic> {
        write_only::names(&resource.ty, config, counts)
            .filter(|_| self.lacks_write_only.load(Ordering::Relaxed))
            .map_or(Ok(()), |names| Err(write_only::unsupported(names)))
    }

    pub fn validate_data_source(&self, call: ValidateDataSource) -> ValidateDataSourceReply {
        let ty = self.data_source(&call.type_name).map(|source| &source.ty);
        ValidateDataSourceReply {
            diagnostics: validate(&call.type_name, ty, call.config),
        }
    }

    /// Core calls this for every object in state that a plan covers, with or without a refresh.
    pub async fn upgrade(&self, call: Upgrade) -> UpgradeReply {
        let state = async {
            let resource = self.resource(&call.type_name)?;
            let state = resource.upgrade(call.version, &call.state.unwrap_or_default().json)?;
            self.journal().held(resource.holding(&state)).await;
            Ok(lists::wrap(&resource.ty, state))
        };
        let (state, diagnostics) = reply_parts(state.await, Vec::new());
        UpgradeReply { state, diagnostics }
    }

    /// OpenTofu calls this in place of `upgrade`.
    pub async fn take_over(&self, call: Move) -> MoveReply {
        let mut private = Vec::new();
        let state = async {
            let (resource, catalog) = (self.resource(&call.type_name)?, &self.catalog);
            let arrival = Arrival {
                provider: &call.source_provider,
                type_name: &call.source_type_name,
                version: call.source_version,
                state: &call.state.unwrap_or_default().json,
                private: &call.private,
            };
            let state;
            (state, private) = resource.take_over(&arrival, &catalog.name, &catalog.resources)?;
            self.journal().held(resource.holding(&state)).await;
            Ok(lists::wrap(&resource.ty, state))
        };
        let state = state.await;
        let identity = self.identify(&call.type_name, state.as_ref().ok(), None);
        let (state, diagnostics) = reply_parts(state, Vec::new());
        MoveReply {
            identity,
            state,
            diagnostics,
            private,
        }
    }

    pub async fn plan(&self, call: Plan) -> PlanReply {
        let mut diagnostics = Vec::new();
        let plan = async {
            let resource = self.resource(&call.type_name)?;
            let (prior, config) = (
                decode(&resource.ty, call.prior)?,
                decode(&resource.ty, call.config)?,
            );
            self.allow_write_only(resource, &config, |_| true)?;
            // A destroy drops the warnings of its refresh.
            diagnostics.extend(resource.placeholder_warning(&prior));
            let memory = resource.recall(&call.private).memory;
            let restated = resource.restate(&prior, &config)?;
            let prior = restated.object();
            let mut plan = resource.plan(prior, &config, &memory, &mut diagnostics)?;
            let session = self.session();
            let lifecycle = (session.as_ref())
                .and_then(|session| session.handlers.resources.get(&resource.name));
            resource.plan_id(
                prior,
                &mut plan.planned,
                &memory,
                lifecycle.map(|lifecycle| &**lifecycle),
            )?;
            let private = resource.guard_plan(prior, &plan, call.private)?;
            let is_lenient = restated.let_stand(&mut plan, &mut diagnostics);
            plan.planned = lists::wrap(&resource.ty, plan.planned);
            // The create of a replacement may be given the old object's.
            let identity = call.identity.filter(|_| !prior.is_null());
            diagnostics.extend(self.leftovers().await);
            Ok::<_, Diagnostic>((plan, private, is_lenient, identity))
        };
        match plan.await {
            Ok((plan, private, is_lenient, identity)) => PlanReply {
                identity: self.identify(&call.type_name, Some(&plan.planned), identity),
                legacy_type_system: is_lenient,
                planned: encode(&plan.planned),
                replace: plan.replace.into_iter().map(Into::into).collect(),
                private,
                diagnostics: report(diagnostics),
            },
            Err(error) => PlanReply {
                diagnostics: report([error]),
                ..PlanReply::default()
            },
        }
    }

    pub async fn refresh(&self, call: Refresh) -> RefreshReply {
        let (mut private, mut warnings) = (call.private, Vec::new());
        let state = async {
            let resource = self.resource(&call.type_name)?;
            let stored = decode(&resource.ty, call.state)?;
            warnings.extend(resource.placeholder_warning(&stored));
            let Some(session) = self.session() else {
                warnings.push(Diagnostic::warning(
                    format!("A {} was not refreshed", resource.name),
                    format!(
                        "{NOT_CONFIGURED} The plan uses the stored state, so it can't show drift."
                    ),
                ));
                return Ok(lists::wrap(&resource.ty, stored));
            };
            let journal = self.journal();
            let instance = session.live(resource, &journal)?.instance(&private);
            let given = self.given(&stored, call.meta)?;
            let state = given
                .during(instance.refresh(&stored, &mut warnings))
                .await?;
            private = beside_gos_private_state(&private, instance.into_private_state());
            Ok(lists::wrap(&resource.ty, state))
        };
        let (state, said) = warnings::during(state).await;
        warnings.extend(said.diagnostics());
        let identity = self.identify(&call.type_name, state.as_ref().ok(), call.identity);
        let (state, diagnostics) = reply_parts(state, warnings);
        RefreshReply {
            identity,
            state,
            diagnostics,
            private,
        }
    }

    pub async fn apply(&self, call: Apply, hung_up: CancellationToken) -> ApplyReply {
        let (mut private, mut warnings) = (call.private, Vec::new());
        // With an error, null tells Terraform to keep what it has.
        let mut state = Value::Null;
        let applied = async {
            let resource = self.resource(&call.type_name)?;
            state = decode(&resource.ty, call.prior)?;
            let (planned, config) = (
                decode(&resource.ty, call.planned)?,
                decode(&resource.ty, call.config)?,
            );
            let session = self.session().ok_or_else(not_configured)?;
            let journal = self.journal();
            let instance = session.live(resource, &journal)?.instance(&private);
            let given = self.given(if planned.is_null() { &state } else { &planned }, call.meta)?;
            let apply =
                instance.apply_restated(&mut state, &planned, &config, &hung_up, &mut warnings);
            let applied = given.during(apply).await;
            private = beside_gos_private_state(&private, instance.into_private_state());
            applied
        };
        let (applied, said) = warnings::during(applied).await;
        warnings.extend(said.diagnostics());
        if let Ok(resource) = self.resource(&call.type_name) {
            state = lists::wrap(&resource.ty, state);
        }
        ApplyReply {
            identity: self.identify(&call.type_name, Some(&state), call.identity),
            state: encode(&state),
            private,
            diagnostics: report(warnings.into_iter().chain(applied.err())),
        }
    }

    pub async fn import(&self, call: Import) -> ImportReply {
        let state = async {
            let resource = self.resource(&call.type_name)?;
            let session = self.session().ok_or_else(not_configured)?;
            let (id, journal) = (self.import_id(&call)?, self.journal());
            let state = session.live(resource, &journal)?.import(&id).await?;
            self.check_imported(&call, &state)?;
            Ok(lists::wrap(&resource.ty, state))
        };
        let (state, said) = warnings::during(state).await;
        match state {
            Ok(state) => ImportReply {
                objects: vec![Imported {
                    identity: self.identify(&call.type_name, Some(&state), call.identity),
                    type_name: call.type_name,
                    state: encode(&state),
                }],
                diagnostics: report(said.except_reads().diagnostics()),
            },
            Err(error) => ImportReply {
                objects: Vec::new(),
                diagnostics: report(said.diagnostics().chain([error])),
            },
        }
    }

    pub async fn read_data_source(&self, call: ReadDataSource) -> ReadDataSourceReply {
        let mut warnings = Vec::new();
        let state = async {
            let name = &call.type_name;
            let source = self.data_source(name)?;
            let config = decode(&source.ty, call.config)?;
            let session = self.session().ok_or_else(not_configured)?;
            let reader = session
                .handlers
                .data_sources
                .get(name)
                .ok_or_else(|| no_such_type(name))?;
            let given = self.given(&config, call.meta)?;
            let read = data_source::read(
                source,
                reader.clone(),
                &config,
                &session.limits,
                &mut warnings,
            );
            given.during(read).await
        };
        let (state, said) = warnings::during(state).await;
        warnings.extend(said.diagnostics());
        let (state, diagnostics) = reply_parts(state, warnings);
        ReadDataSourceReply { state, diagnostics }
    }

    fn given(&self, object: &Value, meta: Option<Encoded>) -> Result<Given, Diagnostic> {
        let meta = self.catalog.meta.as_ref().map(|ty| decode(ty, meta));
        Ok(Given {
            object: object.clone(),
            meta: meta.transpose()?.unwrap_or_default(),
        })
    }

    fn resource(&self, name: &str) -> Result<&ResourceType, Diagnostic> {
        self.catalog
            .resources
            .get(name)
            .ok_or_else(|| no_such_type(name))
    }

    fn data_source(&self, name: &str) -> Result<&QueryType, Diagnostic> {
        self.catalog
            .data_sources
            .get(name)
            .ok_or_else(|| no_such_type(name))
    }
}

impl Session {
    pub(super) fn live<'a>(
        &'a self,
        schema: &'a ResourceType,
        journal: &'a Journal,
    ) -> Result<Live<'a>, Diagnostic> {
        let lifecycle = self
            .handlers
            .resources
            .get(&schema.name)
            .ok_or_else(|| no_such_type(&schema.name))?;
        Ok(Live {
            schema,
            lifecycle: &**lifecycle,
            limits: &self.limits,
            journal,
        })
    }
}

const NOT_CONFIGURED: &str =
    "The provider's configuration depends on values that are known only after apply.";

pub(super) fn not_configured() -> Diagnostic {
    Diagnostic::error(
        "The provider is not configured yet",
        format!(
            "{NOT_CONFIGURED} Apply what it depends on first, with -target. A data source can \
             instead wait for it, with depends_on, and an ephemeral resource waits while one of its \
             own arguments is unknown."
        ),
    )
}

pub(super) fn no_such_type(name: &str) -> Diagnostic {
    Diagnostic::error(
        "Unknown type",
        format!("This release of the provider has no {name:?}."),
    )
}

/// The state, if there is one, and the warnings followed by any error.
pub(super) fn reply_parts(
    state: Result<Value, Diagnostic>,
    mut diagnostics: Vec<Diagnostic>,
) -> (Option<Encoded>, Vec<messages::Diagnostic>) {
    let state = state.map_err(|error| diagnostics.push(error)).ok();
    (state.as_ref().and_then(encode), report(diagnostics))
}
