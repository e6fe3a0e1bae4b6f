//! What an operation needs beside its record: a connection, the arguments and the timeouts.

use std::time::Duration;

use crudline::Op;
use crudline::host::Place;
use crudline_schema::Value;
use crudline_schema::host::json;
use serde_json::{Value as Json, json};

use super::action::Action;
use super::references::Reference;
use crate::catalog::{Kind, Name};
use crate::leader::{Access, Leader, Reader, Source};
use crate::object::{Object, WhenGone};
use crate::problem::{Reason, VisitError};
use crate::values::arguments::{self, Arguments};
use crate::values::fixed::{self, FixedArguments};
use crate::{masking, place, secret};

/// The revision of a kind without `update`, whose spec the API server keeps from changing. One that
/// changed with a restore or a new default would fail every object as immutable.
const ONLY_REVISION: &str = "1";

pub(super) struct Inputs {
    pub access: Access,
    /// The config's, with any move that the user has confirmed for this object.
    pub place: Place,
    pub arguments: Arguments,
    pub fixed: FixedArguments,
    pub timeouts: Vec<(Op, Duration)>,
    pub import_id: Option<String>,
    /// Whether an object that is gone is made again.
    pub recreates: bool,
    /// If not, the arguments are empty. Only a delete or a read goes ahead like that.
    pub is_understood: bool,
}

impl Inputs {
    pub async fn read(
        leader: &Leader,
        kind: &Kind,
        object: &Object,
        action: Action,
    ) -> Result<Self, VisitError> {
        let (name, spec) = (object.metadata.full_name(), &object.spec);
        let config = (name.beside(spec.config_name())).map_err(|why| {
            Reason::InvalidSpec.because(format!("spec.providerConfigRef.name: {why}"))
        })?;
        let output = object
            .output_secret(kind)
            .ok()
            .filter(|_| kind.has_outputs());
        let mut reading = Reading {
            leader,
            kind,
            object,
            action,
            sources: Vec::new(),
        };
        reading.wake_on(
            output
                .map(Source::Secret)
                .into_iter()
                .chain([Source::Config(config.clone())]),
        );

        let timeouts = spec.timeouts(match action {
            Action::Delete => &[Op::Read, Op::Delete],
            _ => &[Op::Create, Op::Read, Op::Update, Op::Delete],
        })?;
        let written = match action {
            Action::Observe => None,
            _ => match reading.written().await {
                Err(VisitError::Problem(_)) if action == Action::Delete => None,
                written => Some(written?),
            },
        };
        let is_understood = written.is_some();
        let (arguments, fixed) = reading
            .arguments(&written.unwrap_or_else(|| json!({})))
            .await?;
        let access = leader.connect(&config).await?;
        let moved = object.intent(&leader.host.catalog).moved;
        let import_id = spec.import_id().map(str::to_owned);
        Ok(Self {
            place: place::confirmed(access.place.clone(), moved.as_deref()),
            access,
            arguments,
            fixed,
            timeouts,
            recreates: action == Action::Manage
                && import_id.is_none()
                && spec
                    .when_gone
                    .map_or(kind.is_keyless, |policy| policy == WhenGone::Recreate),
            import_id,
            is_understood,
        })
    }

    /// A create in doubt is sent again to learn its ID, so only with all of its arguments.
    pub fn spec_for_delete(&self, has_id: bool) -> Option<&Value> {
        let is_usable = self.is_understood && (has_id || self.arguments.missing.is_none());
        is_usable.then_some(&self.arguments.value)
    }

    /// Changes with what the Secrets, the references and the config hold. It stays in memory.
    pub fn fingerprint(&self) -> u64 {
        crate::util::hash(&(
            self.access.connection.serial,
            json::to_json(&self.arguments.value).to_string(),
        ))
    }
}

/// The reads for one resource's arguments. A delete goes ahead without what they can't give, since
/// a namespace's Secrets and resources are all deleted together.
struct Reading<'a> {
    leader: &'a Leader,
    kind: &'a Kind,
    object: &'a Object,
    action: Action,
    sources: Vec<Source>,
}

impl Reading<'_> {
    fn reader(&self) -> Reader {
        Reader::Object(self.kind.index, self.object.metadata.full_name())
    }

    fn wake_on(&mut self, sources: impl IntoIterator<Item = Source>) {
        self.sources.extend(sources);
        self.leader
            .dependents
            .set(self.reader(), self.sources.clone());
    }

    /// `forProvider` with the values from other resources, in this release's names.
    async fn written(&mut self) -> Result<Json, VisitError> {
        let (host, kind, spec) = (&self.leader.host, self.kind, &self.object.spec);
        self.object.check_understood(kind)?;
        let references = spec
            .values_from
            .iter()
            .map(|written| Reference::new(&host.catalog, kind, self.object, written));
        let references: Vec<_> = references.collect::<Result<_, _>>()?;
        self.wake_on(references.iter().map(Reference::source));

        let is_managing = self.action == Action::Manage;
        let is_circular = |reference: &&Reference<'_>| {
            self.leader
                .dependents
                .leads_to(reference.source(), &self.reader())
        };
        if is_managing && let Some(reference) = references.iter().find(is_circular) {
            return Err(reference.circle().into());
        }
        let mut written = spec.for_provider.as_object().cloned().unwrap_or_default();
        let mut mismatch = None;
        for reference in &references {
            if let Some(value) = reference.value(host, is_managing).await? {
                mismatch = mismatch.or_else(|| reference.mismatch(&value));
                written.insert(reference.argument().to_owned(), value);
            }
        }
        let understood =
            kind.versions
                .understood(&kind.arguments, &written.into(), "spec.forProvider");
        // A mismatch counts only now, since an `upgrade` hook may have converted the value.
        Ok(understood
            .map_err(|why| mismatch.unwrap_or_else(|| Reason::InvalidSpec.because(why)))?)
    }

    async fn arguments(
        &mut self,
        written: &Json,
    ) -> Result<(Arguments, FixedArguments), VisitError> {
        let (host, kind) = (&self.leader.host, self.kind);
        let names: Vec<Name> =
            secret::referenced(&kind.arguments, written, &self.object.metadata.full_name());
        self.wake_on(names.iter().cloned().map(Source::Secret));
        let (secrets, sources) = secret::read_all(host, &names).await?;
        let mut arguments = arguments::resolve(&kind.arguments, written, &sources);
        masking::learn(&kind.arguments, &arguments.value);
        if !kind.capabilities.has_update() {
            arguments.revision = ONLY_REVISION.to_owned();
        }
        if self.action != Action::Manage {
            return Ok((arguments, FixedArguments::default()));
        }
        if let Some(problem) = arguments.missing.take() {
            return Err(problem.into());
        }
        arguments::check(&kind.arguments, &arguments.value, "spec.forProvider")
            .map_err(|why| Reason::InvalidSpec.because(why))?;
        for secret in &secrets {
            self.leader.hash_keys.preserve(host, secret).await;
        }
        let fixed = FixedArguments::of(&fixed::Spec {
            ty: &kind.arguments,
            schema_version: kind.versions.current,
            is_all_fixed: !kind.capabilities.has_update(),
            written,
            value: &arguments.value,
            sources: &sources,
        });
        Ok((arguments, fixed))
    }
}
