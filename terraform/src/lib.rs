//! Serves [crudline] resources as a Terraform and OpenTofu provider.
//!
//! Derive [`Schema`] for each resource's spec and state, and list the resources in `main`:
//!
//! ```no_run
//! use crudline::{Error, Status, resource};
//! use crudline_terraform::{Provider, Schema};
//!
//! #[derive(Schema)]
//! struct Config { endpoint: String }
//!
//! /// A message queue.
//! #[derive(Schema)]
//! struct QueueSpec { name: String }
//!
//! #[derive(Clone, Schema)]
//! struct Queue { name: String, url: String }
//!
//! struct Queues { endpoint: String }
//!
//! #[resource(timeouts(create = "5m", delete = "2m"))]
//! impl Queues {
//!     async fn create(&self, spec: &QueueSpec) -> Result<String, Error> { todo!() }
//!     async fn read(&self, id: &str) -> Result<Status<Queue>, Error> { todo!() }
//!     async fn delete(&self, id: &str) -> Result<(), Error> { todo!() }
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     Provider::new("acme", async |config: Config| Ok(config.endpoint))
//!         .resource("queue", |endpoint| Queues { endpoint })
//!         .serve()
//! }
//! ```
//!
//! That is a whole provider: `acme_queue` has a `timeouts` block, imports by ID, shows drift, and
//! keeps its ID in state whether a create fails, times out, panics or is interrupted. If the run is
//! killed outright, the next apply picks the create up from a journal on disk.
//!
//! [The reference](mod@reference) has the details, and [`go_names`] the counterparts of Go's tools.

#[cfg(test)]
extern crate self as crudline_terraform;

mod data_source;
mod diagnostic;
mod docs;
mod ephemeral;
mod explain;
#[cfg(feature = "forward")]
mod forward;
mod function;
mod given;
mod identity;
mod isolate;
mod journal;
mod latest_state;
mod place;
mod plugin;
mod provider;
mod query;
mod resource;
mod schema;
mod served;
mod service;
mod threads;
mod timeouts;
mod value;
mod warnings;

#[cfg(any(doc, doctest))]
#[doc = include_str!("../doc/reference.md")]
pub mod reference {}

#[cfg(any(doc, doctest))]
#[doc = include_str!("../doc/go-names.md")]
pub mod go_names {}

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

#[doc(hidden)]
pub mod planner;

#[cfg(feature = "forward")]
#[doc(hidden)]
pub mod porting;

use crudline_schema::host::secrets;

pub use crudline::BoxError;
/// Derives [`Attribute`](trait@Attribute) for an enum, a newtype or a parsed string.
pub use crudline_macros::TerraformAttribute as Attribute;
/// Derives [`Schema`](trait@Schema) for a struct with named fields.
pub use crudline_macros::TerraformSchema as Schema;
/// Turns an `impl` block with `open`, and perhaps `renew` and `close`, into an ephemeral resource:
/// values that last for one plan or apply, and that Terraform never stores.
///
/// ```
/// use std::time::Duration;
///
/// use crudline::Error;
/// use crudline_terraform::{Provider, Schema, ephemeral};
///
/// /// A token that lasts for the run.
/// #[derive(Schema)]
/// struct TokenSpec { scope: String }
///
/// #[derive(Clone, Schema)]
/// struct Token { id: String, secret: String, seconds: u64 }
///
/// struct Tokens;
///
/// #[ephemeral(timeouts(open = "1m"))]
/// impl Tokens {
///     async fn open(&self, spec: &TokenSpec) -> Result<Token, Error> { todo!() }
///     async fn renew(&self, token: &Token) -> Result<(), Error> { todo!() }
///     async fn close(&self, token: &Token) -> Result<(), Error> { todo!() }
///
///     fn lifetime(token: &Token) -> Duration {
///         Duration::from_secs(token.seconds)
///     }
/// }
///
/// let provider = Provider::new("acme", async |()| Ok(())).ephemeral("token", |()| Tokens);
/// ```
///
/// Each call is bounded, and retried by its error's class. With a `close`, an `open` that may have
/// taken effect is not sent again unless there is a `find`, or `idempotent_open` is set. A timeout
/// or setting that nothing consumes is a compile error. [The reference](mod@reference#ephemeral-resources)
/// lists the handlers and settings.
///
pub use crudline_macros::ephemeral;
/// Makes a plain function one that configurations can call, as `provider::<provider>::<name>(…)`.
///
/// ```
/// use crudline_terraform::{Provider, function};
///
/// /// Quotes a name for use in SQL.
/// #[function]
/// fn quote(
///     /// Any text.
///     name: &str,
/// ) -> String {
///     format!("\"{}\"", name.replace('"', "\"\""))
/// }
///
/// let provider = Provider::new("acme", async |()| Ok(())).function::<quote>();
/// assert_eq!(quote("a b"), r#""a b""#);
/// ```
///
/// Its parameters and result have [`Attribute`](trait@Attribute) types, and it may return a `Result`
/// whose error converts into [`BoxError`], such as an [`ArgumentError`]. A last parameter with
/// `#[terraform(variadic)]` takes all remaining arguments. The attribute takes `rename = "name"`,
/// `deprecated = "advice"` and `crate = path`.
///
pub use crudline_macros::function;
#[cfg(feature = "json")]
pub use crudline_schema::Json;
#[cfg(feature = "timestamp")]
pub use crudline_schema::Timestamp;
pub use crudline_schema::host::traits::{Attribute, Schema};
pub use crudline_schema::{Attributes, IdError, Number, Value, mask, settled};
pub use data_source::DataSource;
pub use ephemeral::Ephemeral;
pub use function::{ArgumentError, Function};
pub use given::TerraformCx;
pub use identity::Identity;
pub use provider::Provider;
pub use resource::MovedState;

type BoxFuture<'a, T> = std::pin::Pin<Box<dyn Future<Output = T> + Send + 'a>>;
