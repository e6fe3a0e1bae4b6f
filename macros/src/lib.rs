//! The procedural macros behind crudline. Depend on `crudline`, which re-exports them.

#[cfg(feature = "terraform")]
mod function;
mod resource;
#[cfg(feature = "schema")]
mod schema;

use proc_macro::TokenStream;

use resource::Mode;

/// Turns an `impl` block of plain API calls into a `Resource`, which a `Runner` then drives.
///
/// ```
/// use crudline::{Error, Runner, Status, resource};
/// # #[derive(Clone)]
/// # struct Cluster { size: u32, running: bool }
/// # struct Api;
/// # impl Api {
/// #     async fn create(&self, _: u32) -> Result<String, Error> { todo!() }
/// #     async fn get(&self, _: &str) -> Result<Cluster, Error> { todo!() }
/// #     async fn resize(&self, _: &str, _: u32) -> Result<(), Error> { todo!() }
/// #     async fn delete(&self, _: &str) -> Result<(), Error> { todo!() }
/// # }
///
/// #[resource(timeouts(create = "20m", update = "20m", delete = "10m"))]
/// struct Clusters {
///     api: Api,
/// }
///
/// #[resource]
/// impl Clusters {
///     async fn create(&self, size: &u32) -> Result<String, Error> {
///         self.api.create(*size).await
///     }
///
///     async fn read(&self, id: &str) -> Result<Status<Cluster>, Error> {
///         let cluster = self.api.get(id).await?;
///         Ok(if cluster.running { Status::Ready(cluster) } else { Status::Pending(cluster) })
///     }
///
///     async fn update(&self, id: &str, size: &u32) -> Result<(), Error> {
///         self.api.resize(id, *size).await
///     }
///
///     async fn delete(&self, id: &str) -> Result<(), Error> {
///         self.api.delete(id).await
///     }
///
///     fn settled(size: &u32, seen: &Cluster) -> bool {
///         seen.size == *size
///     }
/// }
///
/// let clusters = Runner::new(Clusters { api: Api });
/// ```
///
/// The settings may instead go on the `impl` block, with no attribute on the struct.
///
/// # Handlers
///
/// | Name | Takes | Returns `Ok` of | Needed |
/// | --- | --- | --- | --- |
/// | `create` | `&Spec` | `Id`, `Done<(Id, State)>`, `Accepted<Id, State>` or `Operation` | always |
/// | `read` | `&Id` | `Status<State>` | always |
/// | `update` | `&Id, &Spec` | `()`, `Operation`, `Option<Operation>`, `Done<State>`, or a new `Id` or `Accepted<Id, State>` | unless objects are immutable |
/// | `delete` | `&Id` | `()`, `Operation`, `Option<Operation>` or `Done` | unless `retain` is set |
/// | `operation` | `&Operation` | `OperationStatus` or `(OperationStatus, Option<Id>)` | if a handler returns an `Operation` |
/// | `find` | `&RequestKey` | `Vec<Id>` or `Option<Id>` | to recover from a lost create reply |
/// | `configure` | `&Id, &Spec, &State` | `()`, `Operation` or `Option<Operation>` | for writes once a new object is ready |
/// | `finish` | `&Id, State` | `State` | for reads once the object is ready |
/// | `import` | `&str` | `Id` | to import by something other than the ID |
/// | `read_many` | `&[Id]` | a collection of `(Id, Status<State>)` | with `batch`, to merge reads |
/// | `reauthenticate` | nothing | `()` | if credentials expire |
///
/// Each is private and `async`, though `import` need not be, and takes `&self`. Its error type is
/// anything that converts into `crudline::Error`. All but the last two may also take
/// `cx: &Cx<State>`, and `find` and `delete` may take `&Spec` or `Option<&Spec>` before it.
///
/// The rest make no call and can't fail. They are plain functions, which may take `&self`:
///
/// | Signature | Needed |
/// | --- | --- |
/// | `fn settled(spec: &Spec, seen: &State) -> bool` | by an `update` that doesn't return `Done` |
/// | `fn id(spec: &Spec) -> Id` | if the client chooses IDs |
/// | `fn uid(state: &State) -> impl Display`, or an `Option` of it | if the API reuses IDs |
/// | `fn current_id(state: &State) -> Id`, or an `Option` of it | if the API moves objects |
/// | `fn unique_name(spec: &Spec) -> impl Display`, or an `Option` of it | if the server chooses IDs, and `import` can look up a name that is unique |
/// | `fn lock(spec: &Spec) -> impl Display`, or an `Option` of it | if a parent takes one change at a time |
///
/// Other items in the block are left alone. A handler under `#[cfg]` counts only in builds that have it.
///
/// `read_many` has no `cx`, so it suits only a `read` that needs neither `cx.last_state()` nor `cx.op()`.
///
/// A `find` or `delete` that takes `&Spec` fails if the host has no spec to give, as in
/// `Runner::delete`. One that can do without takes `Option<&Spec>`.
///
/// # Types
///
/// | Type | Taken from | Must be |
/// | --- | --- | --- |
/// | `Id` | `read`'s parameter; `&str` gives `String` | `Clone + Display + Send + Sync` |
/// | `Spec` | `create`'s parameter | `Sync`, with no lifetime of its own; it may be unsized, like `str` |
/// | `State` | `read`'s `Status` | `Clone + Send + Sync` |
///
/// The resource must be `Send + Sync`, and its handlers' futures `Send`. If it is `pub`, the three
/// types must be too. If the state is `PartialEq`, a read that changes nothing is not stored again.
///
/// # Settings
///
/// | Setting | Default | Meaning |
/// | --- | --- | --- |
/// | `timeouts(create, read, update, delete, default)` | `"20m"`; read `"5m"` | the deadline of each whole operation |
/// | `attempt` | `"30s"` | when one hung call is cut off and repeated |
/// | `consistency` | `"30s"` | how long a write may stay invisible to `read` and `find`; `"0s"` for an API with no lag |
/// | `grace` | `"5s"` | extra time to learn and store an ID |
/// | `confirm` | `1` | agreeing reads in a row that end a wait |
/// | `backoff(min, max)` | `"250ms"`, `"30s"` | the wait after an error |
/// | `poll(min, max, factor)` | `"200ms"`, `"15s"`, `0.75` | the wait between polls: `factor`·√(elapsed seconds) |
/// | `expect(create, update, delete)` | | the usual duration, around which polls are dense |
/// | `batch` | | the most IDs in one `read_many` |
/// | `idempotent_create` | off | resending with the same request key makes no second object |
/// | `idempotent_create(within)` | `"1h"` | the same, and how long the API remembers a key |
/// | `idempotent_create(keyless)` | | resending makes no second object, even without a key |
/// | `settled = f` | | a function that stands in for the handler, such as `crudline_schema::settled` |
/// | `retain` | off | destroying forgets the object, and there is no `delete` |
/// | `crate` | `::crudline` | the path of this crate, if it is renamed |
///
/// Durations are strings in Go's syntax, such as `"90s"` or `"1h30m"`. A runner can override them.
///
/// A resource needs at least one setting. Several attributes on one item add up, so
/// `#[cfg_attr(…, resource(…))]` can add a setting to some builds.
///
/// # Compile errors
///
/// A timeout that nothing consumes is an error, as is code that a deadline could not interrupt:
///
/// ```compile_fail
/// # use crudline::{Error, Status, resource};
/// struct Buckets;
///
/// // error: the `update` timeout is never used: `Buckets` has no `update` handler
/// #[resource(timeouts(update = "20m"), retain)]
/// impl Buckets {
///     async fn create(&self, name: &str) -> Result<String, Error> { todo!() }
///     async fn read(&self, id: &str) -> Result<Status<()>, Error> { todo!() }
/// }
/// ```
///
/// So is a second call that can fail in `create` or `read`, unless `cx.lookup` marks it as a read of
/// something else.
///
/// The checks that read a body can be turned off for one handler or helper, with
/// `#[resource(allow(…))]` on it. Each such error gives the name to allow.
/// `crudline::reference::compile_errors` lists every error.
///
/// # Limits
///
/// - All handlers must be written in one block. A `macro_rules!` macro may generate that whole
///   block, but not a handler inside it.
/// - Settings on a struct travel in a hidden macro of the struct's name. So put them on the block if
///   the block names the struct through a type alias, or if the struct shadows a macro or another
///   annotated struct of that name.
/// - A generic resource implements `Resource` only where its type parameters are `Send + Sync`.
#[proc_macro_attribute]
pub fn resource(settings: TokenStream, item: TokenStream) -> TokenStream {
    resource::attribute(Mode::Managed, settings.into(), item.into()).into()
}

/// Continues `#[resource]` once the compiler has found the struct's settings or decided a `#[cfg]`.
#[doc(hidden)]
#[proc_macro]
pub fn resume_resource(input: TokenStream) -> TokenStream {
    resource::resume(input.into()).into()
}

/// Implements `Ephemeral` from an `impl` block of plain API calls.
#[cfg(feature = "terraform")]
#[proc_macro_attribute]
pub fn ephemeral(settings: TokenStream, item: TokenStream) -> TokenStream {
    resource::attribute(Mode::Ephemeral, settings.into(), item.into()).into()
}

/// Implements `Function` for a type of the function's name.
#[cfg(feature = "terraform")]
#[proc_macro_attribute]
pub fn function(options: TokenStream, item: TokenStream) -> TokenStream {
    function::attribute(options.into(), item.into()).into()
}

/// A derive can't tell which crate it was imported from, so each crate that re-exports the two has
/// a pair of its own, whose code names only that crate.
macro_rules! derives {
    ($($root:ident: $Schema:ident $schema:ident, $Attribute:ident $attribute:ident;)*) => {$(
        /// Describes a struct's fields as attributes.
        #[cfg(feature = "schema")]
        #[proc_macro_derive($Schema, attributes(schema, terraform))]
        pub fn $schema(input: TokenStream) -> TokenStream {
            schema::derive_schema(input.into(), stringify!($root)).into()
        }

        /// Describes a type as that of an attribute.
        #[cfg(feature = "schema")]
        #[proc_macro_derive($Attribute, attributes(schema, terraform))]
        pub fn $attribute(input: TokenStream) -> TokenStream {
            schema::derive_attribute(input.into(), stringify!($root)).into()
        }
    )*};
}

derives! {
    crudline_schema: Schema derive_schema, Attribute derive_attribute;
    crudline_terraform: TerraformSchema terraform_schema, TerraformAttribute terraform_attribute;
    crudline_kube: KubeSchema kube_schema, KubeAttribute kube_attribute;
}
