//! The two things that can answer a `data` block: a [`DataSource`], and a resource's `read`.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use crudline::{Cx, Error, Resource, Settings, Status, host};

use super::{DataSource, Reader};
use crate::diagnostic::{Diagnostic, Path};
use crate::resource::{ID, parse_id};
use crate::schema::{Attribute, Field, Schema, Type, layout};
use crate::value::Value;

pub(super) trait Source: Send + Sync + 'static {
    type Arguments: Send + Sync;
    type State: Schema + Clone + Send + Sync;

    const SETTINGS: Settings;

    fn arguments(config: &Value) -> Result<Self::Arguments, Diagnostic>;

    /// Failures quote this where they would an ID. It is masked like the rest of their text.
    fn subject(arguments: &Self::Arguments) -> String;

    /// It says which of a state's values to mask.
    fn state_type() -> Type;

    fn attempt(
        &self,
        arguments: &Self::Arguments,
        cx: &Cx<Self::State>,
    ) -> impl Future<Output = Result<Status<Self::State>, Error>> + Send;

    fn reauthenticate(&self) -> impl Future<Output = Result<(), Error>> + Send;

    /// The block's computed attributes.
    fn output(&self, state: Self::State) -> Value;
}

pub(crate) fn query<D: DataSource>(source: D) -> Arc<dyn Reader> {
    Arc::new(ByQuery(source))
}

struct ByQuery<D>(D);

impl<D: DataSource> Source for ByQuery<D> {
    type Arguments = D::Query;
    type State = D::Output;

    const SETTINGS: Settings = D::SETTINGS;

    fn arguments(config: &Value) -> Result<D::Query, Diagnostic> {
        D::Query::from_value(config)
            .map_err(|reason| Diagnostic::error("Invalid arguments", reason))
    }

    fn subject(query: &D::Query) -> String {
        let (query, fields) = (query.to_value(), D::Query::fields().into_iter());
        let arguments = fields.filter_map(|Field { name, .. }| match query.get(name) {
            Value::String(text) => Some(format!("{name} = {text}")),
            Value::Number(number) => Some(format!("{name} = {number}")),
            _ => None,
        });
        Vec::from_iter(arguments).join(", ")
    }

    fn state_type() -> Type {
        layout::state::<(), D::Output>()
    }

    async fn attempt(
        &self,
        query: &D::Query,
        cx: &Cx<D::Output>,
    ) -> Result<Status<D::Output>, Error> {
        let output = self.0.read_with(query, cx).await?;
        Ok(output.map_or(Status::Gone, Status::Ready))
    }

    async fn reauthenticate(&self) -> Result<(), Error> {
        self.0.reauthenticate().await
    }

    fn output(&self, output: D::Output) -> Value {
        output.to_value()
    }
}

pub(crate) fn lookup<R, Output>(resource: R, output: fn(R::State) -> Output) -> Arc<dyn Reader>
where
    R: Resource<Id: FromStr<Err: Display>, Spec: Schema, State: Schema> + 'static,
    Output: Schema + 'static,
{
    Arc::new(ById { resource, output })
}

struct ById<R: Resource, Output> {
    resource: R,
    output: fn(R::State) -> Output,
}

impl<R, Output> Source for ById<R, Output>
where
    R: Resource<Id: FromStr<Err: Display>, Spec: Schema, State: Schema> + 'static,
    Output: Schema + 'static,
{
    type Arguments = R::Id;
    type State = R::State;

    const SETTINGS: Settings = R::SETTINGS;

    fn arguments(config: &Value) -> Result<R::Id, Diagnostic> {
        parse_id(config.get(ID).as_str().unwrap_or_default().trim())
            .map_err(|error| error.at(Path::name(ID)))
    }

    fn subject(id: &R::Id) -> String {
        id.to_string()
    }

    fn state_type() -> Type {
        layout::state::<R::Spec, R::State>()
    }

    async fn attempt(&self, id: &R::Id, cx: &Cx<R::State>) -> Result<Status<R::State>, Error> {
        self.resource.read(id, cx).await
    }

    async fn reauthenticate(&self) -> Result<(), Error> {
        match R::CAPABILITIES.has_reauthenticate() {
            true => self.resource.reauthenticate().await,
            false => Err(host::no_renewal()),
        }
    }

    fn output(&self, state: R::State) -> Value {
        (self.output)(state).to_value()
    }
}
