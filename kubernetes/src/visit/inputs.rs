//! What an operation needs beside its record: a connection, the arguments and the timeouts.

use std::time::Duration;

use crudline::Op;
use crudline_schema::host::json;
use serde_json::json;

use super::action::Action;
use crate::catalog::{Kind, Name};
use crate::leader::{Access, Leader, Reader, Source};
use crate::object::Object;
use crate::problem::{Reason, Setback};
use crate::values::arguments::{self, Arguments};
use crate::{masking, secret};

/// The revision of a kind without `update`, whose spec the API server keeps from changing. One that
/// changed with a restore or a new default would fail every object as immutable.
const ONLY_REVISION: &str = "1";

pub(super) struct Inputs {
    pub access: Access,
    pub arguments: Arguments,
    pub timeouts: Vec<(Op, Duration)>,
    pub import_id: Option<String>,
}

impl Inputs {
    pub async fn read(
        leader: &Leader,
        kind: &Kind,
        object: &Object,
        action: Action,
    ) -> Result<Self, Setback> {
        let (name, spec) = (object.metadata.full_name(), &object.spec);
        let config = (name.beside(spec.config_name())).map_err(|why| {
            Reason::InvalidSpec.because(format!("spec.providerConfigRef.name: {why}"))
        })?;
        let empty = json!({});
        let written = Some(&spec.for_provider)
            .filter(|written| written.is_object())
            .unwrap_or(&empty);
        let secrets: Vec<Name> = match action {
            Action::Observe => Vec::new(),
            _ => secret::referenced(&kind.arguments, written, &name),
        };
        let output = object
            .output_secret(kind)
            .ok()
            .filter(|_| kind.has_outputs());
        let sources = secrets.iter().cloned().chain(output).map(Source::Secret);
        let sources = sources.chain([Source::Config(config.clone())]).collect();
        leader
            .dependents
            .set(Reader::Object(kind.index, name), sources);

        let timeouts = spec.timeouts(match action {
            Action::Delete => &[Op::Read, Op::Delete],
            _ => &[Op::Create, Op::Read, Op::Update, Op::Delete],
        })?;
        let (_, sources) = secret::read_all(&leader.host.api, &secrets).await?;
        let mut arguments = arguments::resolve(&kind.arguments, written, &sources);
        masking::learn(&kind.arguments, &arguments.value);
        if !kind.capabilities.has_update() {
            arguments.revision = ONLY_REVISION.to_owned();
        }
        // A delete goes ahead without them: a namespace's Secrets are deleted together with its objects.
        if action == Action::Manage {
            if let Some(problem) = arguments.missing.take() {
                return Err(problem.into());
            }
            arguments::check(&kind.arguments, &arguments.value, "spec.forProvider")
                .map_err(|why| Reason::InvalidSpec.because(why))?;
        }
        Ok(Self {
            access: leader.connect(&config).await?,
            arguments,
            timeouts,
            import_id: spec.import_id().map(str::to_owned),
        })
    }

    /// Changes with what the Secrets and the config hold. It stays in memory.
    pub fn fingerprint(&self) -> u64 {
        crate::util::hash(&(
            self.access.connection.serial,
            json::to_json(&self.arguments.value).to_string(),
        ))
    }
}
