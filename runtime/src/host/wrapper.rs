//! A resource that stands between a runner and another resource, and can't forget a handler.

use std::fmt::Display;

use crate::{
    Accepted, Capabilities, Cx, Deleted, Error, Handler, Operation, OperationStatus, RequestKey,
    Resource, Settings, Status, Updated,
};

/// A [`Wrapper`] as a [`Resource`], with the name, settings and capabilities of the one inside.
#[derive(Debug, Clone)]
pub struct Wrapped<W>(pub W);

/// Declares [`Wrapper`] and passes each of its handlers on, from one list.
macro_rules! wrapper {
    (
        $(#[$doc:meta])*
        pub trait Wrapper {
            $($($handler:ident)? => fn $name:ident(&self $(, $argument:ident: $type:ty)*) -> $reply:ty;)*
        }
    ) => {
        $(#[$doc])*
        #[expect(clippy::type_complexity, reason = "an alias would hide the reply")]
        pub trait Wrapper: Send + Sync {
            /// The resource inside.
            type Inner: Resource;
            /// See [`Resource::Id`].
            type Id: Clone + Display + Send + Sync;
            /// See [`Resource::Spec`].
            type Spec: ?Sized + Sync;
            /// See [`Resource::State`].
            type State: Clone + Send + Sync;

            $(
                #[doc = concat!("See [`Resource::", stringify!($name), "`].")]
                fn $name(&self $(, $argument: $type)*) -> $reply;
            )*

            /// See [`Resource::states_equal`].
            fn states_equal(one: &Self::State, other: &Self::State) -> Option<bool>;
        }

        // For a method that is no `Handler`, which the match below can't miss.
        #[deny(clippy::missing_trait_methods)]
        impl<W: Wrapper> Resource for Wrapped<W> {
            type Id = W::Id;
            type Spec = W::Spec;
            type State = W::State;

            const NAME: &'static str = W::Inner::NAME;
            const SETTINGS: Settings = W::Inner::SETTINGS;
            const CAPABILITIES: Capabilities = W::Inner::CAPABILITIES;

            $(
                fn $name(&self $(, $argument: $type)*) -> $reply {
                    self.0.$name($($argument),*)
                }
            )*

            fn states_equal(one: &W::State, other: &W::State) -> Option<bool> {
                W::states_equal(one, other)
            }

            // The wrapper has every method that would use them.
            fn schemas() -> Option<super::Schemas<W::Spec, W::State>> {
                None
            }
        }

        // A new handler fails to build here until the list has it, and then in every wrapper.
        const _: fn(Handler) = |handler| match handler {
            $($(Handler::$handler => {})?)*
        };
    };
}

wrapper! {
    /// Stands between a runner and a resource. Give the runner [`Wrapped`] around it.
    ///
    /// It has the handlers of [`Resource`] without their defaults. A wrapper that left out
    /// `lock`, say, would silently take the lock away from the resource inside.
    ///
    /// ```
    /// # use crudline::{host::{Wrapped, Wrapper}, *};
    /// struct Logged<R>(R);
    ///
    /// impl<R: Resource> Wrapper for Logged<R> {
    ///     type Inner = R;
    ///     type Id = R::Id;
    ///     type Spec = R::Spec;
    ///     type State = R::State;
    ///
    ///     async fn read(&self, id: &R::Id, cx: &Cx<R::State>) -> Result<Status<R::State>, Error> {
    ///         println!("reading {id}");
    ///         self.0.read(id, cx).await
    ///     }
    ///
    ///     fn lock(&self, spec: &R::Spec) -> Option<String> {
    ///         self.0.lock(spec)
    ///     }
    ///
    ///     // And so on, for every other handler.
    #[doc = include_str!("wrapper_example.txt")]
    /// }
    ///
    /// fn logged<R: Resource>(resource: R) -> Runner<Wrapped<Logged<R>>> {
    ///     Runner::new(Wrapped(Logged(resource)))
    /// }
    /// ```
    ///
    /// The same without `lock` doesn't build:
    ///
    /// ```compile_fail,E0046
    /// # use crudline::{host::Wrapper, *};
    /// # struct Logged<R>(R);
    /// impl<R: Resource> Wrapper for Logged<R> {
    /// #   type Inner = R;
    /// #   type Id = R::Id;
    /// #   type Spec = R::Spec;
    /// #   type State = R::State;
    ///     async fn read(&self, id: &R::Id, cx: &Cx<R::State>) -> Result<Status<R::State>, Error> {
    ///         self.0.read(id, cx).await
    ///     }
    ///
    ///     // And so on, for every other handler but `lock`.
    #[doc = include_str!("wrapper_example.txt")]
    /// }
    /// ```
    pub trait Wrapper {
        Create => fn create(&self, spec: &Self::Spec, cx: &Cx<Self::State>)
            -> impl Future<Output = Result<Accepted<Self::Id, Self::State>, Error>> + Send;

        Read => fn read(&self, id: &Self::Id, cx: &Cx<Self::State>)
            -> impl Future<Output = Result<Status<Self::State>, Error>> + Send;

        Update => fn update(&self, id: &Self::Id, spec: &Self::Spec, cx: &Cx<Self::State>)
            -> impl Future<Output = Result<Updated<Self::Id, Self::State>, Error>> + Send;

        Delete => fn delete(&self, id: &Self::Id, spec: Option<&Self::Spec>, cx: &Cx<Self::State>)
            -> impl Future<Output = Result<Deleted, Error>> + Send;

        Operation => fn operation(&self, operation: &Operation, cx: &Cx<Self::State>)
            -> impl Future<Output = Result<(OperationStatus, Option<Self::Id>), Error>> + Send;

        Find => fn find(&self, key: &RequestKey, spec: Option<&Self::Spec>, cx: &Cx<Self::State>)
            -> impl Future<Output = Result<Vec<Self::Id>, Error>> + Send;

        Configure => fn configure(&self, id: &Self::Id, spec: &Self::Spec, state: Self::State, cx: &Cx<Self::State>)
            -> impl Future<Output = Result<Option<Operation>, Error>> + Send;

        Finish => fn finish(&self, id: &Self::Id, state: Self::State, cx: &Cx<Self::State>)
            -> impl Future<Output = Result<Self::State, Error>> + Send;

        Import => fn import(&self, text: &str, cx: &Cx<Self::State>)
            -> impl Future<Output = Result<Self::Id, Error>> + Send;

        ReadMany => fn read_many(&self, ids: &[Self::Id])
            -> impl Future<Output = Result<Vec<(Self::Id, Status<Self::State>)>, Error>> + Send;

        Reauthenticate => fn reauthenticate(&self) -> impl Future<Output = Result<(), Error>> + Send;

        Settled => fn settled(&self, spec: &Self::Spec, seen: &Self::State) -> bool;

        Id => fn id(&self, spec: &Self::Spec) -> Option<Self::Id>;

        Uid => fn uid(&self, state: &Self::State) -> Option<String>;

        CurrentId => fn current_id(&self, state: &Self::State) -> Option<Self::Id>;

        UniqueName => fn unique_name(&self, spec: &Self::Spec) -> Option<String>;

        Lock => fn lock(&self, spec: &Self::Spec) -> Option<String>;

        => fn check(&self, spec: &Self::Spec, seen: Option<&Self::State>) -> Result<(), Error>;

        => fn differences(&self, spec: &Self::Spec, seen: &Self::State) -> Vec<String>;

        => fn same_arguments(&self, one: &Self::State, other: &Self::State) -> Option<bool>;

        => fn has_same_stable_value(&self, one: &Self::State, other: &Self::State) -> bool;

        => fn missing_secret(&self, state: &Self::State) -> Option<String>;

        => fn unchanged_arguments(&self, spec: &Self::Spec, before: &Self::State) -> Vec<&'static str>;
    }
}
