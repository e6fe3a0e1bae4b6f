//! The trait that the attribute implements.

use std::fmt;
use std::future::ready;

use crate::{
    Accepted, Cx, Error, Operation, OperationStatus, RequestKey, Settings, Status, Updated,
};

/// A kind of remote object, as a set of plain API calls. A [`Runner`](crate::Runner) adds the
/// deadlines, retries and waiting.
///
/// [`#[resource]`](macro@crate::resource) implements this trait and checks the result. By hand,
/// name each optional handler in [`CAPABILITIES`](Self::CAPABILITIES), or it is never called.
///
/// # Cancel safety
///
/// A handler's future may be dropped at any `.await`, and every handler but `create` may be called
/// again after that.
///
/// # Examples
///
/// ```
/// use crudline::{Accepted, Capabilities, Cx, Error, Resource, Runner, Status};
///
/// struct Greetings;
///
/// impl Resource for Greetings {
///     type Id = String;
///     type Spec = str;
///     type State = usize;
///
///     const NAME: &'static str = "Greetings";
///     const CAPABILITIES: Capabilities = Capabilities::new().retain();
///
///     async fn create(&self, name: &str, _: &Cx<usize>) -> Result<Accepted<String, usize>, Error> {
///         Ok(Accepted::new(format!("hello, {name}")))
///     }
///
///     async fn read(&self, id: &String, _: &Cx<usize>) -> Result<Status<usize>, Error> {
///         Ok(Status::Ready(id.len()))
///     }
///
///     fn settled(&self, _: &str, _: &usize) -> bool {
///         true
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// let record = Runner::new(Greetings).create("world").await.unwrap();
/// assert_eq!(record.state(), Some(&12));
/// # }
/// ```
///
/// The optional handlers, for an API that runs changes as operations:
///
/// ```
/// # use crudline::*;
/// # struct Disks { api: Api }
/// # struct Api;
/// # impl Api {
/// #     async fn resize(&self, _: u64, _: u32) -> Result<Operation, Error> { todo!() }
/// #     async fn delete(&self, _: u64) -> Result<Operation, Error> { todo!() }
/// #     async fn poll(&self, _: &str) -> Result<OperationStatus, Error> { todo!() }
/// #     async fn labelled(&self, _: String) -> Result<Vec<u64>, Error> { todo!() }
/// #     async fn attach(&self, _: u64) -> Result<(), Error> { todo!() }
/// # }
/// impl Resource for Disks {
/// #   type Id = u64;
/// #   type Spec = u32;
/// #   type State = u32;
/// #   const NAME: &'static str = "Disks";
/// #   async fn create(&self, _: &u32, _: &Cx<u32>) -> Result<Accepted<u64, u32>, Error> { todo!() }
/// #   async fn read(&self, _: &u64, _: &Cx<u32>) -> Result<Status<u32>, Error> { todo!() }
///     const CAPABILITIES: Capabilities = Capabilities::new().update().operation().find().finish();
///
///     async fn update(&self, id: &u64, size: &u32, _: &Cx<u32>) -> Result<Updated<u32>, Error> {
///         Ok(Updated::Accepted(Some(self.api.resize(*id, *size).await?)))
///     }
///
///     fn settled(&self, size: &u32, seen: &u32) -> bool {
///         size == seen
///     }
///
///     async fn delete(&self, id: &u64, _: &Cx<u32>) -> Result<Option<Operation>, Error> {
///         self.api.delete(*id).await.map(Some)
///     }
///
///     async fn operation(&self, operation: &Operation, _: &Cx<u32>) -> Result<OperationStatus, Error> {
///         self.api.poll(operation.as_str()).await
///     }
///
///     async fn find(&self, key: &RequestKey, _: &Cx<u32>) -> Result<Vec<u64>, Error> {
///         self.api.labelled(key.to_string()).await
///     }
///
///     async fn finish(&self, id: &u64, size: u32, _: &Cx<u32>) -> Result<u32, Error> {
///         self.api.attach(*id).await.map(|()| size)
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a crudline resource",
    note = "put `#[crudline::resource]` on the `impl` that holds its handlers"
)]
pub trait Resource: Send + Sync {
    /// Names one object. Failures and logs print it.
    type Id: Clone + fmt::Display + Send + Sync;
    /// What the user wants. Never printed.
    type Spec: ?Sized + Sync;
    /// What the API shows. Never printed.
    type State: Clone + Send + Sync;

    /// The name in failures and logs.
    const NAME: &'static str;
    /// Timeouts and tunings, unless a runner overrides them.
    const SETTINGS: Settings = Settings::new();
    /// The optional handlers that exist, and what the API promises.
    const CAPABILITIES: Capabilities = Capabilities::new();

    /// Sends the create and returns as soon as the ID is known. It must not wait for the object.
    fn create(
        &self,
        spec: &Self::Spec,
        cx: &Cx<Self::State>,
    ) -> impl Future<Output = Result<Accepted<Self::Id, Self::State>, Error>> + Send;

    /// Looks at the object once.
    fn read(
        &self,
        id: &Self::Id,
        cx: &Cx<Self::State>,
    ) -> impl Future<Output = Result<Status<Self::State>, Error>> + Send;

    /// Whether the object has reached this spec. Asked after `update` only, because an object
    /// often still reads as ready with its old values.
    fn settled(&self, spec: &Self::Spec, seen: &Self::State) -> bool;

    /// Sends a change. It must be safe to repeat.
    fn update(
        &self,
        id: &Self::Id,
        spec: &Self::Spec,
        cx: &Cx<Self::State>,
    ) -> impl Future<Output = Result<Updated<Self::State>, Error>> + Send {
        let _ = (id, spec, cx);
        unimplemented(Handler::Update)
    }

    /// Sends the delete. It must be safe to repeat. Required unless the resource is
    /// [retained](Capabilities::retain).
    fn delete(
        &self,
        id: &Self::Id,
        cx: &Cx<Self::State>,
    ) -> impl Future<Output = Result<Option<Operation>, Error>> + Send {
        let _ = (id, cx);
        unimplemented(Handler::Delete)
    }

    /// Looks at an operation once.
    fn operation(
        &self,
        operation: &Operation,
        cx: &Cx<Self::State>,
    ) -> impl Future<Output = Result<OperationStatus, Error>> + Send {
        let _ = (operation, cx);
        unimplemented(Handler::Operation)
    }

    /// Lists the objects made by the create that carried this key.
    fn find(
        &self,
        key: &RequestKey,
        cx: &Cx<Self::State>,
    ) -> impl Future<Output = Result<Vec<Self::Id>, Error>> + Send {
        let _ = (key, cx);
        unimplemented(Handler::Find)
    }

    /// Makes follow-up calls once a created or adopted object is ready, and returns the completed
    /// state. It must be safe to repeat.
    fn finish(
        &self,
        id: &Self::Id,
        state: Self::State,
        cx: &Cx<Self::State>,
    ) -> impl Future<Output = Result<Self::State, Error>> + Send {
        let _ = (id, state, cx);
        unimplemented(Handler::Finish)
    }
}

fn unimplemented<T>(handler: Handler) -> std::future::Ready<Result<T, Error>> {
    ready(Err(Error::fatal(format!(
        "the resource has no `{handler}` handler"
    ))))
}

/// The optional handlers that a [`Resource`] has, and what its API promises.
///
/// ```
/// use crudline::Capabilities;
///
/// const CLUSTERS: Capabilities = Capabilities::new().update().operation().finish().find();
/// const BACKUPS: Capabilities = Capabilities::new().idempotent_create().retain();
/// assert!(CLUSTERS.has_find() && !BACKUPS.has_find());
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[must_use]
pub struct Capabilities {
    update: bool,
    operation: bool,
    find: bool,
    finish: bool,
    idempotent_create: bool,
    retain: bool,
}

macro_rules! capabilities {
    ($($(#[$doc:meta])* $flag:ident, $getter:ident;)*) => {$(
        $(#[$doc])*
        pub const fn $flag(mut self) -> Self {
            self.$flag = true;
            self
        }

        #[doc = concat!("Whether [`", stringify!($flag), "`](Self::", stringify!($flag), ") is set.")]
        pub const fn $getter(self) -> bool {
            self.$flag
        }
    )*};
}

impl Capabilities {
    /// Only `create`, `read` and `delete`.
    pub const fn new() -> Self {
        Self {
            update: false,
            operation: false,
            find: false,
            finish: false,
            idempotent_create: false,
            retain: false,
        }
    }

    capabilities! {
        /// The resource has `update`. Without it, objects are immutable.
        update, has_update;
        /// The resource has `operation`. Without it, handles are ignored and objects are polled.
        operation, has_operation;
        /// The resource has `find`.
        find, has_find;
        /// The resource has `finish`.
        finish, has_finish;
        /// Sending `create` again with the same request key cannot make a second object.
        idempotent_create, is_create_idempotent;
        /// The resource has no `delete`: deleting forgets the object and leaves it in place.
        retain, retains;
    }
}

/// One of a resource's async handlers, as events and failures name it.
///
/// ```
/// assert_eq!(crudline::Handler::Find.to_string(), "find");
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Handler {
    /// [`Resource::create`].
    Create,
    /// [`Resource::read`].
    Read,
    /// [`Resource::update`].
    Update,
    /// [`Resource::delete`].
    Delete,
    /// [`Resource::operation`].
    Operation,
    /// [`Resource::find`].
    Find,
    /// [`Resource::finish`].
    Finish,
}

impl fmt::Display for Handler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Create => "create",
            Self::Read => "read",
            Self::Update => "update",
            Self::Delete => "delete",
            Self::Operation => "operation",
            Self::Find => "find",
            Self::Finish => "finish",
        })
    }
}
