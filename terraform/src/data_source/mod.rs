//! Data sources, which the runtime bounds and retries like any read.

#[cfg(test)]
mod tests;

use std::any::{type_name, type_name_of_val};
use std::fmt::{self, Display};
use std::future::{Ready, ready};
use std::pin::Pin;
use std::str::FromStr;
use std::sync::Arc;
use std::task::{Context, Poll};

use crudline::{
    Accepted, Capabilities, Class, Condition, Cx, Error, Op, Record, Resource, Settings, Status,
};

use crate::diagnostic::{Diagnostic, Path};
use crate::query::QueryType;
use crate::resource::{ID, parse_id};
use crate::schema::{Attribute, Field, Schema, layout};
use crate::served::Served;
use crate::timeouts::{self, Limits};
use crate::trail::Trail;
use crate::value::Value;
use crate::{BoxFuture, explain};

/// Something that a `data` block can look up.
///
/// To look one of the provider's own resources up by ID, [`Provider::lookup`](crate::Provider::lookup)
/// is shorter.
///
/// ```
/// use crudline::Error;
/// use crudline_terraform::{DataSource, Provider, Schema};
///
/// /// The newest image of a family.
/// #[derive(Schema)]
/// struct ImageQuery { family: String }
///
/// #[derive(Clone, Schema)]
/// struct Image { id: String, size_gb: u32 }
///
/// struct Images;
///
/// impl DataSource for Images {
///     type Query = ImageQuery;
///     type Output = Image;
///
///     async fn read(&self, query: &ImageQuery) -> Result<Option<Image>, Error> {
///         Ok((query.family == "debian").then(|| Image { id: "img-13".into(), size_gb: 2 }))
///     }
/// }
///
/// let provider = Provider::new("acme", async |()| Ok(())).data_source("image", |()| Images);
/// ```
pub trait DataSource: Send + Sync + 'static {
    /// The block's arguments.
    type Query: Schema + Send + Sync;
    /// The block's computed attributes.
    type Output: Schema + Clone + Send + Sync;

    /// The read timeout, the attempt limit and the back-off.
    const SETTINGS: Settings = Settings::new();

    /// Makes one attempt. Errors are retried by their class. `None` tells the user that nothing
    /// matches, and a not-found error does so with its message.
    fn read(
        &self,
        query: &Self::Query,
    ) -> impl Future<Output = Result<Option<Self::Output>, Error>> + Send;

    /// What the provider calls. Write it around [`read`](Self::read) to [warn](Cx::warn).
    fn read_with(
        &self,
        query: &Self::Query,
        _cx: &Cx<Self::Output>,
    ) -> impl Future<Output = Result<Option<Self::Output>, Error>> + Send {
        self.read(query)
    }

    /// Renews the client's credentials after an [unauthenticated](Class::Unauthenticated) error, so
    /// that the read can be tried again. One call serves everything in the provider block that met
    /// such an error meanwhile. Without it, that error is final.
    fn reauthenticate(&self) -> impl Future<Output = Result<(), Error>> + Send {
        NoRenewal(ready(Ok(())))
    }
}

/// What the default `reauthenticate` returns, by which it is told from an author's.
struct NoRenewal(Ready<Result<(), Error>>);

impl Future for NoRenewal {
    type Output = Result<(), Error>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0).poll(cx)
    }
}

fn can_reauthenticate(source: &impl DataSource) -> bool {
    // A future does nothing until it is polled.
    type_name_of_val(&source.reauthenticate()) != type_name::<NoRenewal>()
}

pub(crate) fn describe<D: DataSource>(name: &'static str) -> Result<QueryType, String> {
    layout::refuse_replacement::<D::Query>()?;
    let (query, output) = (D::Query::fields(), D::Output::fields());
    let timeouts = timeouts::own_block([Op::Read], &D::SETTINGS);
    QueryType::new::<D::Query>(name, query, output, timeouts)
}

pub(crate) fn describe_lookup<R: Resource<Spec: Schema, State: Schema>, Output: Schema>(
    name: &'static str,
) -> Result<QueryType, String> {
    let id = Field::new(ID, "The ID to look up.", String::ty());
    let mut output = Output::fields();
    output.retain(|field| field.name != ID);
    layout::inherit_sensitive(&mut output, layout::state::<R::Spec, R::State>().fields());
    let timeouts = timeouts::own_block([Op::Read], &R::SETTINGS);
    QueryType::new::<Output>(name, vec![id], output, timeouts)
}

pub(crate) async fn read(
    schema: &QueryType,
    reader: &dyn Reader,
    config: &Value,
    limits: &Limits,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Value, Diagnostic> {
    let name = schema.name;
    match reader
        .read(name, config, &limits.for_object(config))
        .await?
    {
        Found::Nothing { reason } => Err(nothing_found(name, config, reason)),
        Found::Object { output, failure } => {
            warnings.extend(failure.map(|reason| {
                Diagnostic::warning(format!("The {name} that was found has failed"), reason)
            }));
            schema.complete(config, output)
        }
    }
}

fn nothing_found(name: &str, config: &Value, reason: Option<String>) -> Diagnostic {
    let subject = match config.get(ID).as_str() {
        Some(id) => format!("the ID {id:?}"),
        None => "these arguments".to_owned(),
    };
    let ending = reason.map_or(".".to_owned(), |reason| format!(": {reason}"));
    Diagnostic::error(
        format!("No {name} was found"),
        format!("The API has nothing for {subject}{ending}"),
    )
}

pub(crate) enum Found {
    Nothing {
        /// The message of the handler's not-found error.
        reason: Option<String>,
    },
    Object {
        output: Value,
        /// Why the API calls the object failed.
        failure: Option<String>,
    },
}

/// A configured data source, with its Rust types erased.
pub(crate) trait Reader: Send + Sync {
    fn read<'a>(
        &'a self,
        name: &'static str,
        config: &'a Value,
        limits: &'a Limits,
    ) -> BoxFuture<'a, Result<Found, Diagnostic>>;
}

pub(crate) fn lookup<R, Output>(resource: R, output: fn(R::State) -> Output) -> Arc<dyn Reader>
where
    R: Resource<Id: FromStr<Err: Display>, Spec: Schema + Send, State: Schema> + 'static,
    Output: Schema + 'static,
{
    Arc::new(Through {
        resource: Arc::new(resource),
        id: |config| {
            parse_id(config.get(ID).as_str().unwrap_or_default().trim())
                .map_err(|error| error.at(Path::name(ID)))
        },
        output,
    })
}

pub(crate) fn query<D: DataSource>(source: D) -> Arc<dyn Reader> {
    Arc::new(Through {
        resource: Arc::new(ReadOnly(source)),
        id: |config| match D::Query::from_value(config) {
            Ok(query) => Ok(Query(Arc::new(query))),
            Err(reason) => Err(Diagnostic::error("Invalid arguments", reason)),
        },
        output: |output| output,
    })
}

/// Reads through a resource.
struct Through<R: Resource, Output> {
    resource: Arc<R>,
    id: fn(&Value) -> Result<R::Id, Diagnostic>,
    output: fn(R::State) -> Output,
}

impl<R: Resource<Spec: Schema + Send, State: Schema> + 'static, Output: Schema> Reader
    for Through<R, Output>
{
    fn read<'a>(
        &'a self,
        name: &'static str,
        config: &'a Value,
        limits: &'a Limits,
    ) -> BoxFuture<'a, Result<Found, Diagnostic>> {
        Box::pin(async move {
            let mut record = Record::new((self.id)(config)?);
            let trail = Trail::new(&Arc::new(layout::state::<R::Spec, R::State>()));
            let resource = Served::wrap(&self.resource, &trail, None);
            let runner = limits.bound(name, crudline::Runner::new(resource));
            let read = runner.read(&mut record).await;
            let condition = read.map_err(|failure| {
                explain::failure(name, &failure, limits, explain::Kept::Nothing)
            })?;
            let failure = match condition {
                Condition::Gone => {
                    let reason = runner.resource().0.not_found();
                    return Ok(Found::Nothing { reason });
                }
                Condition::Failed(reason) => Some(reason),
                Condition::Ready | Condition::Pending => None,
            };
            let output = record
                .state()
                .map(|state| (self.output)(state.clone()).to_value());
            Ok(Found::Object {
                output: output.unwrap_or_default(),
                failure,
            })
        })
    }
}

/// A data source as a resource whose ID is the query.
struct ReadOnly<D>(D);

struct Query<Q>(Arc<Q>);

impl<Q> Clone for Query<Q> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// Failures quote this where they would an ID. It is masked like the rest of their text.
impl<Q: Schema> Display for Query<Q> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let query = self.0.to_value();
        let arguments =
            Q::fields()
                .into_iter()
                .filter_map(|Field { name, .. }| match query.get(name) {
                    Value::String(text) => Some(format!("{name} = {text}")),
                    Value::Number(number) => Some(format!("{name} = {number}")),
                    _ => None,
                });
        f.write_str(&arguments.collect::<Vec<_>>().join(", "))
    }
}

impl<D: DataSource> Resource for ReadOnly<D> {
    type Id = Query<D::Query>;
    type Spec = ();
    type State = D::Output;

    const NAME: &'static str = "data source";
    const SETTINGS: Settings = D::SETTINGS;
    const CAPABILITIES: Capabilities = Capabilities::new().reauthenticate();

    async fn create(
        &self,
        (): &(),
        _: &Cx<D::Output>,
    ) -> Result<Accepted<Self::Id, D::Output>, Error> {
        Err(Error::fatal("a data source can only be read"))
    }

    async fn read(&self, query: &Self::Id, cx: &Cx<D::Output>) -> Result<Status<D::Output>, Error> {
        match self.0.read_with(&query.0, cx).await {
            Ok(output) => Ok(output.map_or(Status::Gone, Status::Ready)),
            // A renewal that did nothing would stand in for that of a resource that has a real one.
            Err(error)
                if error.class() == Class::Unauthenticated && !can_reauthenticate(&self.0) =>
            {
                Err(Error::fatal(error))
            }
            Err(error) => Err(error),
        }
    }

    async fn reauthenticate(&self) -> Result<(), Error> {
        self.0.reauthenticate().await
    }

    fn settled(&self, (): &(), _: &D::Output) -> bool {
        true
    }
}
