//! The `timeouts` blocks and environment variables, and which of them wins.

use std::env;
use std::sync::Arc;
use std::time::Duration;

use crudline::host::{Caller, Place};
use crudline::{
    Capabilities, Failure, FailureKind, Op, Resource, Runner, Settings, Traffic, format_duration,
    parse_timeout,
};
use tokio_util::sync::CancellationToken;

use crate::diagnostic::Diagnostic;
use crate::schema::{Attribute, Field, Kind, Type};
use crate::value::Value;

pub(crate) const BLOCK: &str = "timeouts";
const DEFAULT: &str = "default";
const FAIL_ON_TIMEOUT: &str = "fail_on_timeout";

struct Timeout(Duration);

impl Attribute for Timeout {
    fn ty() -> Type {
        Type::text::<Self>()
    }

    fn to_value(&self) -> Value {
        format_duration(self.0).to_string().into()
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        let text = value.as_str().unwrap_or_default();
        parse_timeout(text)
            .map(Self)
            .map_err(|error| error.to_string())
    }
}

/// Those that a resource has, and so can have a timeout for.
pub(crate) fn operations(capabilities: Capabilities) -> impl Iterator<Item = Op> {
    Op::ALL.into_iter().filter(move |op| match op {
        Op::Create | Op::Read => true,
        Op::Update => capabilities.has_update(),
        Op::Delete => !capabilities.retains(),
    })
}

/// A type's block, from the name and the default of each of its timeouts.
pub(crate) fn named_block(defaults: impl IntoIterator<Item = (&'static str, Duration)>) -> Field {
    block(
        "How long each operation may take, retries and waiting included.",
        defaults.into_iter().map(|(name, default)| {
            let default = format_duration(default);
            let about = format!(
                "How long to {name} for, such as `90s` or `1h30m`. Defaults to `{default}`."
            );
            (name, about)
        }),
    )
}

/// The timeout of this name in an object's block. Validation has refused bad durations, so whatever
/// doesn't parse here is null or unknown.
pub(crate) fn in_block(object: &Value, name: &str) -> Option<Duration> {
    Some(Timeout::from_value(object.get(BLOCK).get(name)).ok()?.0)
}

/// The block of a resource or data source that has these operations.
pub(crate) fn own_block(ops: impl IntoIterator<Item = Op>, settings: &Settings) -> Field {
    let mut block = named_block(
        ops.into_iter()
            .map(|op| (op.as_str(), settings.timeout(op))),
    );
    let Kind::Object(fields) = &mut block.ty.kind else {
        return block;
    };
    fields.push(Field::new(
        DEFAULT,
        "The timeout of each operation that this block doesn't name.",
        Option::<Timeout>::ty(),
    ));
    if fields.iter().any(|field| field.name == Op::Create.as_str()) {
        fields.push(Field::new(
            FAIL_ON_TIMEOUT,
            "Whether a create that runs out of time fails, so that its object is replaced. With \
             `false` it warns, and the next apply goes on waiting. Defaults to `true`.",
            Option::<bool>::ty(),
        ));
    }
    block
}

/// Whether the resource's block asks for this failure of its create to be only a warning.
pub(crate) fn is_tolerated(object: &Value, failure: &Failure) -> bool {
    failure.kind() == FailureKind::TimedOut
        && *object.get(BLOCK).get(FAIL_ON_TIMEOUT) == Value::Bool(false)
}

pub(crate) fn provider_block() -> Field {
    block(
        "Timeouts for every resource and data source whose own timeouts block doesn't set them.",
        Op::ALL.map(|op| {
            let about = format!(
                "How long each {op} may take, such as `90s` or `1h30m`. `{}` overrides every block.",
                variable(op)
            );
            (op.as_str(), about)
        }),
    )
}

fn block(about: &str, timeouts: impl IntoIterator<Item = (&'static str, String)>) -> Field {
    let fields = timeouts
        .into_iter()
        .map(|(name, about)| Field::new(name, about, Option::<Timeout>::ty()));
    Field::new(BLOCK, about, Type::object(fields.collect()).optional()).block()
}

pub(crate) fn variable(op: Op) -> String {
    format!("CRUDLINE_TIMEOUT_{}", op.as_str().to_uppercase())
}

/// Where a timeout was set. Each outranks those after it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Source {
    Environment,
    /// The block of the resource or data source.
    OwnBlock,
    ProviderBlock,
    Author,
}

/// What bounds an operation, beyond the author's own settings.
#[derive(Clone)]
pub(crate) struct Limits {
    timeouts: Vec<(Op, Duration, Source)>,
    pub stop: CancellationToken,
    /// Shared by everything that one provider block serves.
    pub traffic: Traffic,
    /// Where that block's objects live.
    pub place: Option<Arc<Place>>,
    /// What the operation has used of its timeout already, on an object that was no use.
    pub spent: Duration,
}

impl Limits {
    /// The limits for a whole provider with this configuration.
    pub fn new(config: &Value, stop: CancellationToken) -> Result<Self, Diagnostic> {
        let mut timeouts = Vec::new();
        for op in Op::ALL {
            let name = variable(op);
            let value = env::var_os(&name).unwrap_or_default();
            let value = value.to_string_lossy();
            if !value.trim().is_empty() {
                let timeout = parse_timeout(value.trim()).map_err(|error| {
                    Diagnostic::error(format!("Invalid value for {name}"), error.to_string())
                })?;
                timeouts.push((op, timeout, Source::Environment));
            }
        }
        Ok(Self {
            timeouts,
            stop,
            traffic: Traffic::new(),
            place: None,
            spent: Duration::ZERO,
        }
        .then(config, Source::ProviderBlock))
    }

    /// The limits for the resource or data source with these attributes.
    pub fn for_object(&self, object: &Value) -> Self {
        self.clone().then(object, Source::OwnBlock)
    }

    fn then(mut self, object: &Value, source: Source) -> Self {
        let timeout = |op: Op| in_block(object, op.as_str()).or_else(|| in_block(object, DEFAULT));
        let set = |op: Op| Some((op, timeout(op)?, source));
        self.timeouts.extend(Op::ALL.into_iter().filter_map(set));
        self
    }

    fn find(&self, op: Op) -> Option<&(Op, Duration, Source)> {
        let set = self.timeouts.iter().filter(|timeout| timeout.0 == op);
        set.min_by_key(|timeout| timeout.2)
    }

    pub fn timeout(&self, op: Op, settings: &Settings) -> Duration {
        self.find(op)
            .map_or(settings.timeout(op), |timeout| timeout.1)
    }

    pub fn source(&self, op: Op) -> Source {
        self.find(op).map_or(Source::Author, |timeout| timeout.2)
    }

    /// For a data source with these settings.
    pub fn caller(&self, name: &'static str, settings: Settings) -> Caller {
        Caller::new(
            name,
            settings.with_timeout(Op::Read, self.timeout(Op::Read, &settings)),
        )
        .with_observer(crate::warnings::observe)
        .with_traffic(self.traffic.clone())
        .with_cancellation(self.stop.clone())
    }

    pub fn bound<R: Resource>(&self, name: &'static str, runner: Runner<R>) -> Runner<R> {
        let runner = runner
            .with_name(name)
            .with_observer(crate::warnings::observe)
            .with_traffic(self.traffic.clone())
            .with_cancellation(self.stop.clone());
        let runner = match self.place.as_deref() {
            Some(place) => runner.with_place(place.clone()),
            None => runner,
        };
        Op::ALL.into_iter().fold(runner, |runner, op| {
            let left = self.timeout(op, &R::SETTINGS).saturating_sub(self.spent);
            runner.with_timeout(op, left.max(Duration::from_nanos(1)))
        })
    }
}
