//! Data sources, which the runtime bounds and retries like any read.

mod search;
mod source;
#[cfg(test)]
mod tests;

use std::future::ready;
use std::sync::Arc;

use crudline::{Cx, Error, Op, Resource, Settings, host};

use crate::BoxFuture;
use crate::diagnostic::Diagnostic;
use crate::query::QueryType;
use crate::resource::ID;
use crate::schema::{Attribute, Field, Schema, layout};
use crate::timeouts::{self, Limits};
use crate::value::Value;

pub(crate) use source::{lookup, query};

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

    /// Renews the client's credentials after an [unauthenticated](crudline::Class::Unauthenticated) error, so
    /// that the read can be tried again. One call serves everything in the provider block that met
    /// such an error meanwhile. Without it, that error is final.
    fn reauthenticate(&self) -> impl Future<Output = Result<(), Error>> + Send {
        ready(Err(host::no_renewal()))
    }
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
    reader: Arc<dyn Reader>,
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
        self: Arc<Self>,
        name: &'static str,
        config: &'a Value,
        limits: &'a Limits,
    ) -> BoxFuture<'a, Result<Found, Diagnostic>>;
}
