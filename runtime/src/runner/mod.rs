//! The entry point for hosts.

mod converge;
mod operations;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub use self::converge::{Converged, Wanted, converge_with_veto};
use crate::host::Place;
use crate::options::Options;
use crate::traffic::Batches;
use crate::{CancellationToken, Event, NoStore, Op, Resource, Settings, Store, Traffic};

/// Runs a [`Resource`]'s life cycle, one deadline to an operation.
///
/// A runner is cheap to clone and may run any number of operations at once, on different records.
/// To give one operation a timeout or a token of its own, clone the runner and change the clone.
/// Clones share their [`Traffic`] and their batches of reads, and know of each other's creates and
/// deletes, so that one never undoes another that has the same ID.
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
pub struct Runner<R: Resource, S = NoStore> {
    resource: Arc<R>,
    batches: Option<Arc<Batches<R::Id, R::State>>>,
    store: Option<S>,
    options: Options,
}

impl<R: Resource> Runner<R> {
    /// A runner with the resource's declared settings.
    pub fn new(resource: R) -> Self {
        Self {
            resource: Arc::new(resource),
            batches: (R::CAPABILITIES.has_read_many()).then(|| Arc::new(Batches::new())),
            store: None,
            options: Options::new(R::NAME, R::SETTINGS),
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
        self.options.settings = change(self.options.settings);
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
        self.options.cancellation = Some(token);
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
            batches: self.batches,
            store: Some(store),
            options: self.options,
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
        self.options.observer = Some(Arc::new(observer));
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
        self.options.name = name;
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
        self.options.seed = Some(seed);
        self
    }

    /// Replaces the wall clock by which records keep their times, for tests. The default one
    /// already moves with tokio's paused clock.
    ///
    /// ```
    /// # use std::time::{Duration, SystemTime};
    /// # fn slow<R: crudline::Resource>(runner: crudline::Runner<R>) {
    /// let runner = runner.with_wall_clock(|| SystemTime::now() - Duration::from_secs(600));
    /// # }
    /// ```
    #[must_use]
    pub fn with_wall_clock(
        mut self,
        clock: impl Fn() -> SystemTime + Send + Sync + 'static,
    ) -> Self {
        self.options.wall_clock = Some(Arc::new(clock));
        self
    }

    /// Says where the runner's objects live, so that none is looked for anywhere else.
    /// [`Place`] has an example.
    #[must_use]
    pub fn with_place(mut self, place: Place) -> Self {
        self.options.place = Some(Arc::new(place));
        self
    }

    /// Joins the other runners that have this [`Traffic`], which has an example.
    #[must_use]
    pub fn with_traffic(mut self, traffic: Traffic) -> Self {
        self.options.traffic = traffic;
        self
    }

    /// [Declares a rate limit](Traffic::with_rate) on this runner's [`Traffic`], and so for its
    /// clones too.
    ///
    /// ```
    /// # fn gentle<R: crudline::Resource>(runner: crudline::Runner<R>) {
    /// let runner = runner.with_rate(10, std::time::Duration::from_secs(1)).with_concurrency(4);
    /// # }
    /// ```
    #[must_use]
    pub fn with_rate(mut self, calls: u32, per: Duration) -> Self {
        self.options.traffic = self.options.traffic.with_rate(calls, per);
        self
    }

    /// [Limits the calls in flight](Traffic::with_concurrency) on this runner's [`Traffic`], and
    /// so for its clones too.
    #[must_use]
    pub fn with_concurrency(mut self, calls: usize) -> Self {
        self.options.traffic = self.options.traffic.with_concurrency(calls);
        self
    }

    /// Swaps the resource and keeps all else, for a host that wraps it anew for each operation.
    ///
    /// The runner still shares its IDs and batches with its clones, and any one's `read_many` may
    /// answer for them all. So their resources must use the same API and account.
    ///
    /// ```
    /// # use crudline::{Resource, Runner};
    /// fn for_one_operation<R: Resource>(shared: &Runner<R>, wrapper: R) -> Runner<R> {
    ///     shared.clone().with_resource(wrapper)
    /// }
    /// ```
    #[must_use]
    pub fn with_resource(mut self, resource: R) -> Self {
        self.resource = Arc::new(resource);
        self
    }

    /// The resource that this runner drives.
    pub fn resource(&self) -> &R {
        &self.resource
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.options.settings
    }
}

impl<R: Resource, S: Clone> Clone for Runner<R, S> {
    fn clone(&self) -> Self {
        Self {
            resource: Arc::clone(&self.resource),
            batches: self.batches.clone(),
            store: self.store.clone(),
            options: self.options.clone(),
        }
    }
}

impl<R: Resource, S> fmt::Debug for Runner<R, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runner")
            .field("resource", &self.options.name)
            .field("settings", &self.options.settings)
            .finish_non_exhaustive()
    }
}
