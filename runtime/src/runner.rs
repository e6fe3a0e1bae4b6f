//! The entry point for hosts.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::decide::Start;
use crate::drive::{Job, drive};
use crate::{
    Condition, CreateFailure, Event, Failure, NoStore, Op, Record, RequestKey, Resource, Settings,
    Store,
};

/// Runs a [`Resource`]'s life cycle, one deadline to an operation.
///
/// A runner is cheap to clone and may run any number of operations at once, on different records.
/// To give one operation a timeout or a token of its own, clone the runner and change the clone.
///
/// Its futures are `Send`, and need a tokio runtime with the time driver enabled.
///
/// # Cancel safety
///
/// Prefer [`with_cancellation`](Self::with_cancellation) to dropping a future: it lets a create in
/// flight learn its ID. A dropped future leaves a record that was passed by `&mut` up to date. The
/// record of a dropped [`create`](Self::create) survives only in a [store](Self::with_store).
///
/// # Panics
///
/// A handler's panic is caught, and becomes a failure that keeps the record.
///
/// # Examples
///
/// ```
/// use crudline::{Failure, Record, Resource, Runner};
///
/// // The caller owns the records, so no `?` loses one.
/// async fn life_cycle<R: Resource>(
///     resource: R,
///     [small, large]: [&R::Spec; 2],
///     records: &mut Vec<Record<R::Id, R::State>>,
/// ) -> Result<(), Failure> {
///     let runner = Runner::new(resource);
///     let record = runner.create(small).await.map_err(|failure| failure.keep(records))?;
///     records.push(record);
///     for record in records.iter_mut() {
///         runner.update(record, large).await?;
///         println!("{}", runner.read(record).await?);
///         runner.delete(record).await?;
///     }
///     records.clear();
///     Ok(())
/// }
/// ```
pub struct Runner<R, S = NoStore> {
    pub(crate) resource: Arc<R>,
    pub(crate) store: Option<S>,
    pub(crate) host: Host,
}

type Observer = dyn Fn(&Event<'_>) + Send + Sync;

/// The part of a runner that doesn't depend on its types.
#[derive(Clone)]
pub(crate) struct Host {
    pub(crate) resource_name: &'static str,
    pub(crate) settings: Settings,
    pub(crate) cancellation: Option<CancellationToken>,
    pub(crate) observer: Option<Arc<Observer>>,
    pub(crate) seed: Option<u64>,
}

impl<R: Resource> Runner<R> {
    /// A runner with the resource's declared settings.
    pub fn new(resource: R) -> Self {
        Self {
            resource: Arc::new(resource),
            store: None,
            host: Host {
                resource_name: R::NAME,
                settings: R::SETTINGS,
                cancellation: None,
                observer: None,
                seed: None,
            },
        }
    }
}

impl<R: Resource, S> Runner<R, S> {
    /// Overrides one operation's timeout.
    ///
    /// ```
    /// use crudline::{DurationError, Op, Resource, Runner, parse_timeout};
    ///
    /// fn patient<R: Resource>(runner: &Runner<R>) -> Result<Runner<R>, DurationError> {
    ///     Ok(runner.clone().with_timeout(Op::Create, parse_timeout("4h")?))
    /// }
    /// ```
    #[must_use]
    pub fn with_timeout(self, op: Op, timeout: Duration) -> Self {
        self.with_settings(|settings| settings.with_timeout(op, timeout))
    }

    /// Overrides any timeouts and tunings.
    ///
    /// ```
    /// # fn careful<R: crudline::Resource>(runner: crudline::Runner<R>) {
    /// let runner = runner.with_settings(|settings| settings.with_confirm(3));
    /// # }
    /// ```
    #[must_use]
    pub fn with_settings(mut self, change: impl FnOnce(Settings) -> Settings) -> Self {
        self.host.settings = change(self.host.settings);
        self
    }

    /// Ends operations when the token is cancelled: at once, except that a create in doubt gets
    /// `grace` to learn its ID, and a write to the store gets `grace` to finish. It replaces any
    /// earlier token.
    ///
    /// ```
    /// # fn stoppable<R: crudline::Resource>(runner: crudline::Runner<R>) {
    /// let stop = crudline::CancellationToken::new();
    /// let runner = runner.with_cancellation(stop.clone());
    /// # }
    /// ```
    #[must_use]
    pub fn with_cancellation(mut self, token: CancellationToken) -> Self {
        self.host.cancellation = Some(token);
        self
    }

    /// Keeps records in a [`Store`] as they change.
    ///
    /// ```
    /// # use crudline::{Resource, Runner, Store};
    /// fn durable<R: Resource, S: Store<R::Id, R::State>>(resource: R, store: S) -> Runner<R, S> {
    ///     Runner::new(resource).with_store(store)
    /// }
    /// ```
    #[must_use]
    pub fn with_store<T: Store<R::Id, R::State>>(self, store: T) -> Runner<R, T> {
        Runner {
            resource: self.resource,
            store: Some(store),
            host: self.host,
        }
    }

    /// Calls `observer` with every [`Event`], on the operation's own task, so it must not block.
    /// It replaces any earlier observer.
    ///
    /// ```
    /// # fn verbose<R: crudline::Resource>(runner: crudline::Runner<R>) {
    /// let runner = runner.with_observer(|event| eprintln!("{event}"));
    /// # }
    /// ```
    #[must_use]
    pub fn with_observer(mut self, observer: impl Fn(&Event<'_>) + Send + Sync + 'static) -> Self {
        self.host.observer = Some(Arc::new(observer));
        self
    }

    /// Replaces the resource's [name](Resource::NAME) in failures and events with the one that the
    /// host's users know.
    ///
    /// ```
    /// # fn rename<R: crudline::Resource>(runner: crudline::Runner<R>) {
    /// let runner = runner.with_name("nimbus_cluster");
    /// # }
    /// ```
    #[must_use]
    pub fn with_name(mut self, name: &'static str) -> Self {
        self.host.resource_name = name;
        self
    }

    /// Makes jitter repeatable, for tests. Operations with one seed wait in step with each other.
    /// Request keys stay random.
    ///
    /// ```
    /// # fn repeatable<R: crudline::Resource>(runner: crudline::Runner<R>) {
    /// let runner = runner.with_seed(7);
    /// # }
    /// ```
    #[must_use]
    pub fn with_seed(mut self, seed: u64) -> Self {
        self.host.seed = Some(seed);
        self
    }

    /// The resource that this runner drives.
    pub fn resource(&self) -> &R {
        &self.resource
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.host.settings
    }
}

impl<R: Resource, S: Store<R::Id, R::State>> Runner<R, S> {
    /// Creates an object, waits until it is ready, and runs `finish`.
    ///
    /// # Errors
    ///
    /// The failure carries the record of whatever exists or may exist. Keep that record, and
    /// [`resume`](Self::resume) or [`delete`](Self::delete) it.
    ///
    /// # Examples
    ///
    /// ```
    /// # async fn example<R: crudline::Resource>(runner: crudline::Runner<R>, spec: &R::Spec) {
    /// let mut records = Vec::new();
    /// match runner.create(spec).await {
    ///     Ok(record) => records.push(record),
    ///     Err(failure) => eprintln!("{}", failure.keep(&mut records)),
    /// }
    /// # }
    /// ```
    pub async fn create(
        &self,
        spec: &R::Spec,
    ) -> Result<Record<R::Id, R::State>, CreateFailure<R::Id, R::State>> {
        let mut record = Record::in_doubt(RequestKey::random());
        match drive(
            self,
            &Job::new(Op::Create, Start::New, Some(spec)),
            &mut record,
        )
        .await
        {
            Ok(()) => Ok(record),
            Err(failure) => Err(CreateFailure {
                failure,
                record: (!record.is_gone()).then(|| Box::new(record)),
            }),
        }
    }

    /// Refreshes a record, without waiting for the object to become ready.
    ///
    /// [`Gone`](Condition::Gone) means that the record can be dropped. Soon after a create, that
    /// answer takes up to `consistency`. A failed object is no error here.
    ///
    /// # Errors
    ///
    /// If no read succeeds in time. The record keeps its last state.
    ///
    /// # Examples
    ///
    /// ```
    /// # use crudline::{Condition, Failure, Record, Resource, Runner};
    /// async fn refresh<R: Resource>(
    ///     runner: &Runner<R>,
    ///     slot: &mut Option<Record<R::Id, R::State>>,
    /// ) -> Result<(), Failure> {
    ///     if let Some(record) = slot && runner.read(record).await? == Condition::Gone {
    ///         *slot = None;
    ///     }
    ///     Ok(())
    /// }
    /// ```
    pub async fn read(&self, record: &mut Record<R::Id, R::State>) -> Result<Condition, Failure> {
        drive(self, &Job::new(Op::Read, Start::Again, None), record).await?;
        Ok(record.condition.clone().unwrap_or(Condition::Pending))
    }

    /// Changes an object, and waits until it is ready and `settled`.
    ///
    /// An unfinished operation is waited for first, for at most half the timeout.
    ///
    /// # Errors
    ///
    /// The record then holds what was saved or observed, never what was merely asked for.
    pub async fn update(
        &self,
        record: &mut Record<R::Id, R::State>,
        spec: &R::Spec,
    ) -> Result<(), Failure> {
        drive(
            self,
            &Job::new(Op::Update, Start::Again, Some(spec)),
            record,
        )
        .await
    }

    /// Deletes an object, and waits until it is gone. Deleting what is gone succeeds.
    ///
    /// An unfinished operation is waited for first, for at most half the timeout, and an unfinished
    /// update is given up. A resource with `retain` makes no call: its record is only removed from
    /// the store.
    ///
    /// # Errors
    ///
    /// The object may then still exist, so keep the record. A delete that the API refused outright
    /// is not left [unfinished](Record::unfinished).
    pub async fn delete(&self, record: &mut Record<R::Id, R::State>) -> Result<(), Failure> {
        drive(self, &Job::new(Op::Delete, Start::Again, None), record).await
    }

    /// Carries on with the record's [unfinished](Record::unfinished) operation, if it has one,
    /// under a new deadline. Pass the spec that the operation began with. A delete ignores it.
    ///
    /// What the API accepted is not sent again. A create in doubt keeps its request key, and is
    /// resent only where that cannot make a duplicate.
    ///
    /// # Errors
    ///
    /// As for the operation itself. The record can be resumed again.
    ///
    /// # Examples
    ///
    /// ```
    /// # use crudline::{Record, Resource, Runner};
    /// async fn start_up<R: Resource>(
    ///     runner: &Runner<R>,
    ///     stored: &mut [(Record<R::Id, R::State>, &R::Spec)],
    /// ) {
    ///     for (record, spec) in stored {
    ///         if let Err(failure) = runner.resume(record, spec).await {
    ///             eprintln!("{failure}");
    ///         }
    ///     }
    /// }
    /// ```
    pub async fn resume(
        &self,
        record: &mut Record<R::Id, R::State>,
        spec: &R::Spec,
    ) -> Result<(), Failure> {
        match record.unfinished() {
            Some(op) => drive(self, &Job::new(op, Start::Resume, Some(spec)), record).await,
            None => Ok(()),
        }
    }

    /// Takes over an existing object by its ID, as an import does, under the read timeout.
    ///
    /// `finish` runs if the object is ready. Otherwise that is left for [`resume`](Self::resume).
    ///
    /// # Errors
    ///
    /// If the object does not exist or cannot be read. Nothing is stored then.
    ///
    /// # Examples
    ///
    /// ```
    /// # async fn import<R: crudline::Resource<Id = String>>(runner: crudline::Runner<R>) -> Result<(), crudline::Failure> {
    /// # let mut records = Vec::new();
    /// records.push(runner.adopt("cluster-7".into()).await?);
    /// # Ok(()) }
    /// ```
    pub async fn adopt(&self, id: R::Id) -> Result<Record<R::Id, R::State>, Failure> {
        let mut record = Record::new(id);
        record.progress.creating = R::CAPABILITIES.has_finish();
        drive(self, &Job::new(Op::Read, Start::New, None), &mut record).await?;
        Ok(record)
    }
}

impl<R, S: Clone> Clone for Runner<R, S> {
    fn clone(&self) -> Self {
        Self {
            resource: Arc::clone(&self.resource),
            store: self.store.clone(),
            host: self.host.clone(),
        }
    }
}

impl<R, S> fmt::Debug for Runner<R, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runner")
            .field("resource", &self.host.resource_name)
            .field("settings", &self.host.settings)
            .finish_non_exhaustive()
    }
}
