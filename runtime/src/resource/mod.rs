//! The trait that the attribute implements.

mod capabilities;
mod handler;
mod schemas;

use std::fmt;
use std::future::ready;

pub use self::capabilities::Capabilities;
pub use self::handler::Handler;
pub use self::schemas::Schemas;
use crate::{
    Accepted, Cx, Deleted, Error, Operation, OperationStatus, RequestKey, Settings, Status, Updated,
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
/// Some optional handlers, for an API that runs changes as operations:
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
///     async fn update(&self, id: &u64, size: &u32, _: &Cx<u32>) -> Result<Updated<u64, u32>, Error> {
///         Ok(Updated::Accepted(Some(self.api.resize(*id, *size).await?)))
///     }
///
///     fn settled(&self, size: &u32, seen: &u32) -> bool {
///         size == seen
///     }
///
///     async fn delete(&self, id: &u64, _: Option<&u32>, _: &Cx<u32>) -> Result<Deleted, Error> {
///         Ok(Deleted::Accepted(Some(self.api.delete(*id).await?)))
///     }
///
///     async fn operation(&self, operation: &Operation, _: &Cx<u32>) -> Result<(OperationStatus, Option<u64>), Error> {
///         Ok((self.api.poll(operation.as_str()).await?, None))
///     }
///
///     async fn find(&self, key: &RequestKey, _: Option<&u32>, _: &Cx<u32>) -> Result<Vec<u64>, Error> {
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

    /// Sends the create and returns as soon as the ID, or an operation that will give it, is
    /// known. It must not wait for the object.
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

    /// Whether the object has reached this spec. An object often still reads as ready with its
    /// old values after a write. Neither a create nor an update succeeds until this holds.
    fn settled(&self, spec: &Self::Spec, seen: &Self::State) -> bool;

    /// Sends the next step of a change that is missing, which must be safe to repeat. It is called
    /// again for as long as the object makes progress and is not [`settled`](Self::settled).
    fn update(
        &self,
        id: &Self::Id,
        spec: &Self::Spec,
        cx: &Cx<Self::State>,
    ) -> impl Future<Output = Result<Updated<Self::Id, Self::State>, Error>> + Send {
        let _ = (id, spec, cx);
        unimplemented(Handler::Update)
    }

    /// Sends the delete. It must be safe to repeat. Required unless the resource is
    /// [retained](Capabilities::retain). There is a spec if the host gave one.
    fn delete(
        &self,
        id: &Self::Id,
        spec: Option<&Self::Spec>,
        cx: &Cx<Self::State>,
    ) -> impl Future<Output = Result<Deleted, Error>> + Send {
        let _ = (id, spec, cx);
        unimplemented(Handler::Delete)
    }

    /// Looks at an operation once. Give the ID of the object that it makes or renames as soon as
    /// the API shows it, also if the operation has failed.
    fn operation(
        &self,
        operation: &Operation,
        cx: &Cx<Self::State>,
    ) -> impl Future<Output = Result<(OperationStatus, Option<Self::Id>), Error>> + Send {
        let _ = (operation, cx);
        unimplemented(Handler::Operation)
    }

    /// Lists the objects made by the create that carried this key. There is a spec if the
    /// host gave one.
    fn find(
        &self,
        key: &RequestKey,
        spec: Option<&Self::Spec>,
        cx: &Cx<Self::State>,
    ) -> impl Future<Output = Result<Vec<Self::Id>, Error>> + Send {
        let _ = (key, spec, cx);
        unimplemented(Handler::Find)
    }

    /// As [`update`](Self::update), for the writes that a new object takes only once it is ready.
    /// It never runs for an adopted object.
    fn configure(
        &self,
        id: &Self::Id,
        spec: &Self::Spec,
        state: Self::State,
        cx: &Cx<Self::State>,
    ) -> impl Future<Output = Result<Option<Operation>, Error>> + Send {
        let _ = (id, spec, state, cx);
        unimplemented(Handler::Configure)
    }

    /// Reads what only a ready object shows, and returns the completed state. It also runs for an
    /// adopted object, so it must not write.
    fn finish(
        &self,
        id: &Self::Id,
        state: Self::State,
        cx: &Cx<Self::State>,
    ) -> impl Future<Output = Result<Self::State, Error>> + Send {
        let _ = (id, state, cx);
        unimplemented(Handler::Finish)
    }

    /// Turns what a user typed to import an object into its ID.
    fn import(
        &self,
        text: &str,
        cx: &Cx<Self::State>,
    ) -> impl Future<Output = Result<Self::Id, Error>> + Send {
        let _ = (text, cx);
        unimplemented(Handler::Import)
    }

    /// Looks at several objects in one call, at most [`Settings::with_batch`] of them. It serves
    /// the polls and refreshes that fall due together. `read` still gets a lone ID, an ID that the
    /// reply lacks, and each ID of a call that fails for any reason but a rate limit.
    ///
    /// Each state replaces the record's, and there is no [`Cx`]. So leave out an object whose
    /// `read` needs one, such as to carry a secret forward.
    #[expect(clippy::type_complexity, reason = "an alias would hide the reply")]
    fn read_many(
        &self,
        ids: &[Self::Id],
    ) -> impl Future<Output = Result<Vec<(Self::Id, Status<Self::State>)>, Error>> + Send {
        let _ = ids;
        unimplemented(Handler::ReadMany)
    }

    /// Renews the client's credentials after an [unauthenticated](crate::Class::Unauthenticated)
    /// error. One call serves all the operations that met such an error meanwhile.
    fn reauthenticate(&self) -> impl Future<Output = Result<(), Error>> + Send {
        unimplemented(Handler::Reauthenticate)
    }

    /// The ID that an object with this spec has, where the client chooses it.
    fn id(&self, spec: &Self::Spec) -> Option<Self::Id> {
        let _ = spec;
        None
    }

    /// What tells this object from an earlier or later one with its ID. It is stored and may be
    /// printed.
    fn uid(&self, state: &Self::State) -> Option<String> {
        let _ = state;
        None
    }

    /// The ID that the object in this state has now. If that is not the one that was read, as when
    /// the API redirects from the path under a parent's old name, the record follows it.
    fn current_id(&self, state: &Self::State) -> Option<Self::Id> {
        let _ = state;
        None
    }

    /// A name that no two objects can have, where the server chooses IDs. [`import`](Self::import)
    /// must turn it into the ID, or fail as not found. It is stored and may be printed.
    fn unique_name(&self, spec: &Self::Spec) -> Option<String> {
        let _ = spec;
        None
    }

    /// The key of a parent that takes one change at a time. It is stored and may be printed.
    fn lock(&self, spec: &Self::Spec) -> Option<String> {
        let _ = spec;
        None
    }

    /// Refuses a spec before anything is sent. It is asked before a new create, with no state, and
    /// before an update, with the record's.
    ///
    /// # Errors
    ///
    /// Whatever is wrong with the spec. The operation fails with that.
    fn check(&self, spec: &Self::Spec, seen: Option<&Self::State>) -> Result<(), Error> {
        Self::schemas().map_or(Ok(()), |schemas| (schemas.check)(spec, seen))
    }

    /// How the object differs from the spec. While it does, it isn't [`settled`](Self::settled), and
    /// a failure prints this. Name each argument and the kind of difference, and never a value.
    fn differences(&self, spec: &Self::Spec, seen: &Self::State) -> Vec<String> {
        Self::schemas().map_or_else(Vec::new, |schemas| (schemas.differences)(spec, seen))
    }

    /// Whether two states agree in every argument, if a schema says which those are. Only a change
    /// of an argument then counts as a step's progress, and not, say, an uptime.
    fn same_arguments(&self, one: &Self::State, other: &Self::State) -> Option<bool> {
        (Self::schemas()?.same_arguments)(one, other)
    }

    /// The arguments that an update from `before` to this spec is known to leave as they are.
    /// [`Cx::changes`] is true of every other name.
    fn unchanged_arguments(&self, spec: &Self::Spec, before: &Self::State) -> Vec<&'static str> {
        let of = |schemas: Schemas<_, _>| (schemas.unchanged_arguments)(spec, before);
        Self::schemas().map_or_else(Vec::new, of)
    }

    /// Whether two states share a value that the API makes up for each object and never changes,
    /// such as its time of creation.
    ///
    /// After a client's settings change, an ID may lead to a stranger's object in another
    /// [place](crate::host::Place). Without a [`uid`](Self::uid), this shows that it doesn't.
    fn has_same_stable_value(&self, one: &Self::State, other: &Self::State) -> bool {
        Self::schemas().is_some_and(|schemas| (schemas.has_same_stable_value)(one, other))
    }

    /// The name of a secret that only a create's reply has, if this state lacks one. It is asked if
    /// that reply was lost, and the create then fails.
    fn missing_secret(&self, state: &Self::State) -> Option<String> {
        (Self::schemas()?.missing_secret)(state)
    }

    /// What the six methods above do by default. The attribute supplies it.
    fn schemas() -> Option<Schemas<Self::Spec, Self::State>> {
        None
    }

    /// Whether two states are equal, if they can be compared. It spares the store needless writes.
    fn states_equal(one: &Self::State, other: &Self::State) -> Option<bool> {
        let _ = (one, other);
        None
    }
}

pub(crate) fn is_settled<R: Resource>(resource: &R, spec: &R::Spec, seen: &R::State) -> bool {
    resource.differences(spec, seen).is_empty() && resource.settled(spec, seen)
}

fn unimplemented<T>(handler: Handler) -> std::future::Ready<Result<T, Error>> {
    ready(Err(Error::fatal(format!(
        "the resource has no `{handler}` handler"
    ))))
}
