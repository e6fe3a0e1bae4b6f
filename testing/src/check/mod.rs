//! Runs a resource's life cycle with each fault at each call, and reports what breaks.
//!
//! | File | Its job |
//! | --- | --- |
//! | `cases` | which cases there are, and their order |
//! | `life_cycle`, `questions` | what a case does |
//! | `specs` | the specs that it does that with |
//! | `host` | runs `converge`, and recovers from a crash, a cancel or a timeout |
//! | `spy`, `fault` | stand between the runner and the resource, and inject a fault |
//! | `ledger`, `trace` | who made which object; which calls were made |
//! | `probe`, `confirm` | look at the API without a runner, and hold a success against that |
//! | `diagnose`, `problem`, `report` | find the handler at fault, and say so |
//! | `note`, `blind_spot` | what a report that passes still has to say |
//! | `cleanup` | deletes what a case has made |

mod blind_spot;
mod cases;
mod cleanup;
mod confirm;
mod diagnose;
mod fault;
mod hook;
mod host;
mod ledger;
mod life_cycle;
mod note;
mod probe;
mod problem;
mod questions;
mod report;
mod session;
mod specs;
mod spy;
mod trace;

use std::borrow::Borrow;
use std::fmt::{self, Display};
use std::sync::Arc;

use crudline::{Record, Resource, Settings};
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::hook::Hook;
pub use self::report::{Finding, Report};
use self::session::Session;

type RecordOf<R> = Record<<R as Resource>::Id, <R as Resource>::State>;
type RoundTrip<R> = fn(&RecordOf<R>) -> serde_json::Result<RecordOf<R>>;
type ImportText<'a, Id> = Box<dyn Fn(&Id) -> String + 'a>;
type BoxedSpec<'a, Spec> = Box<dyn Borrow<Spec> + 'a>;
type Vary<'a, Spec> = Box<dyn Fn(&Spec, usize) -> BoxedSpec<'a, Spec> + 'a>;
type Compare<'a, Spec, State> = Box<dyn Fn(&Spec, &State) -> bool + 'a>;

/// Finds the bugs in a resource that only a fault would show.
///
/// It runs the life cycle once to learn its calls, and then again with each fault at each call.
/// After each, it recovers as a host would, and compares the records with your
/// [census](Self::census). It also questions what each handler claims.
///
/// Against a fake API, run it on tokio's paused clock. Against a real server, run it on the real one.
///
/// # Cancel safety
///
/// It deletes what it has made before it returns, also after a finding or a handler's panic. A
/// future that is dropped can't.
///
/// # Examples
///
/// ```
/// use crudline::{Error, Status, resource};
/// use crudline_test::Check;
/// # use std::collections::BTreeMap;
/// # use std::sync::{Arc, Mutex};
/// # #[derive(Clone, Default)]
/// # struct Api(Arc<Mutex<(u64, BTreeMap<u64, u32>)>>);
/// # impl Api {
/// #     async fn post(&self, size: u32) -> Result<u64, Error> {
/// #         let (last, disks) = &mut *self.0.lock().unwrap();
/// #         *last += 1;
/// #         disks.insert(*last, size);
/// #         Ok(*last)
/// #     }
/// #     async fn get(&self, id: u64) -> Result<u32, Error> {
/// #         self.0.lock().unwrap().1.get(&id).copied().ok_or(Error::not_found("no such disk"))
/// #     }
/// #     async fn delete(&self, id: u64) -> Result<(), Error> {
/// #         self.0.lock().unwrap().1.remove(&id).map(drop).ok_or(Error::not_found("no such disk"))
/// #     }
/// #     async fn ids(&self) -> Vec<u64> { self.0.lock().unwrap().1.keys().copied().collect() }
/// # }
///
/// struct Disks { api: Api }
///
/// #[resource(timeouts(default = "10m"))]
/// impl Disks {
///     async fn create(&self, size: &u32) -> Result<u64, Error> { self.api.post(*size).await }
///     async fn read(&self, id: &u64) -> Result<Status<u32>, Error> { self.api.get(*id).await.map(Status::Ready) }
///     async fn delete(&self, id: &u64) -> Result<(), Error> { self.api.delete(*id).await }
/// }
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)]
/// # async fn main() -> Result<(), crudline_test::Report> {
/// let api = Api::default();
/// let report = Check::from_fn(|| Disks { api: api.clone() })
///     .specs([10, 20])
///     .census(async || api.ids().await)
///     .run()
///     .await?;
/// // It passes, and says that a create whose reply is lost can't be recovered.
/// println!("{report}");
/// # assert!(report.notes()[0].contains("outcome unknown"));
/// # Ok(()) }
/// ```
#[must_use = "a check does nothing until it is run"]
pub struct Check<'a, R: Resource> {
    resource: Arc<R>,
    build: Option<Box<dyn Fn() -> R + 'a>>,
    settings: Settings,
    specs: Vec<BoxedSpec<'a, R::Spec>>,
    strangers: Vec<BoxedSpec<'a, R::Spec>>,
    failing_spec: Option<BoxedSpec<'a, R::Spec>>,
    vary: Option<Vary<'a, R::Spec>>,
    compare: Option<Compare<'a, R::Spec, R::State>>,
    page_size: Option<usize>,
    census: Option<Hook<'a, (), (), Vec<String>>>,
    inspect: Option<Hook<'a, R::Id, R::Spec, bool>>,
    remove: Option<Hook<'a, R::Id, (), ()>>,
    expire_credentials: Option<Hook<'a, (), (), ()>>,
    import_text: Option<ImportText<'a, R::Id>>,
    round_trip: Option<RoundTrip<R>>,
    max_objects: usize,
    max_at_once: usize,
    only: Vec<String>,
    skip: Vec<String>,
}

impl<'a, R: Resource> Check<'a, R> {
    /// A check of the resource that `build` returns. It is called again after each crash, as a new
    /// process would. The check needs [`specs`](Self::specs) and a [`census`](Self::census).
    pub fn from_fn(build: impl Fn() -> R + 'a) -> Self {
        let mut check = Self::new(build());
        check.build = Some(Box::new(build));
        check
    }

    /// As [`from_fn`](Self::from_fn), but this one value outlives every crash. So a resource that
    /// keeps something about its objects in its own fields can pass.
    pub fn new(resource: R) -> Self {
        Self::shared(Arc::new(resource))
    }

    /// As [`new`](Self::new), for a resource that the census has to look into.
    pub fn shared(resource: Arc<R>) -> Self {
        Self {
            resource,
            settings: R::SETTINGS,
            specs: Vec::new(),
            strangers: Vec::new(),
            build: None,
            failing_spec: None,
            vary: None,
            compare: None,
            page_size: None,
            census: None,
            inspect: None,
            remove: None,
            expire_credentials: None,
            import_text: None,
            round_trip: None,
            max_objects: usize::MAX,
            max_at_once: usize::MAX,
            only: Vec::new(),
            skip: Vec::new(),
        }
    }

    /// Adds specs. An object is created with the first, updated to each of the others in turn, and
    /// then deleted, so the last must allow a delete. Without `update`, each makes its own object.
    ///
    /// Use names that nothing else on the server has.
    pub fn specs<S: Borrow<R::Spec> + 'a>(mut self, specs: impl IntoIterator<Item = S>) -> Self {
        self.specs
            .extend(specs.into_iter().map(|spec| Box::new(spec) as _));
        self
    }

    /// Sets the function that lists the IDs of all objects that exist, without the resource's
    /// help. They are compared as text. Leave out tombstones.
    ///
    /// On the paused clock the list must be current. On the real one it may lag by `consistency`.
    pub fn census<Ids>(mut self, census: impl AsyncFn() -> Ids + 'a) -> Self
    where
        Ids: IntoIterator<Item: Display>,
    {
        self.census = Some(Hook::new(async move |_: &(), _: &()| {
            let ids = census().await.into_iter();
            ids.map(|id| id.to_string()).collect()
        }));
        self
    }

    /// Sets a function that says, without the resource's help, whether an object is ready and
    /// matches a spec. It catches a `read` that reports `Ready` too soon, which no census can.
    pub fn inspect(mut self, inspect: impl AsyncFn(&R::Id, &R::Spec) -> bool + 'a) -> Self {
        self.inspect = Some(Hook::new(inspect));
        self
    }

    /// Adds the specs of other objects, which are to exist meanwhile and come to no harm. Give
    /// some if names are unique. Otherwise the check makes strangers from your own specs.
    pub fn strangers<S: Borrow<R::Spec> + 'a>(
        mut self,
        specs: impl IntoIterator<Item = S>,
    ) -> Self {
        self.strangers
            .extend(specs.into_iter().map(|spec| Box::new(spec) as _));
        self
    }

    /// Sets a spec whose create the API accepts, and then fails. The create must report that, and
    /// the object must stay in its record until it is deleted.
    pub fn failing_spec(mut self, spec: impl Borrow<R::Spec> + 'a) -> Self {
        self.failing_spec = Some(Box::new(spec));
        self
    }

    /// Sets a function that gives each case its own copy of a spec, for an API that reserves the
    /// names of deleted objects. Put the number in the name: all specs of one case get the same
    /// number, and no other case gets it.
    pub fn vary<S: Borrow<R::Spec> + 'a>(
        mut self,
        vary: impl Fn(&R::Spec, usize) -> S + 'a,
    ) -> Self {
        self.vary = Some(Box::new(move |spec, number| Box::new(vary(spec, number))));
        self
    }

    /// Sets a function that says whether a state shows what a spec asks for. Each state that a
    /// create or update ends with must pass it, as well as `settled`.
    pub fn compare(mut self, compare: impl Fn(&R::Spec, &R::State) -> bool + 'a) -> Self {
        self.compare = Some(Box::new(compare));
        self
    }

    /// Says how many objects the API lists on one page. The check tries `find` among one more than
    /// that. By default it assumes 100 on the paused clock, and makes no such crowd on the real one.
    pub fn page_size(mut self, objects: usize) -> Self {
        self.page_size = Some(objects);
        self
    }

    /// Sets what a user would type to import an object, if `import` doesn't take its ID.
    pub fn import_text(mut self, text: impl Fn(&R::Id) -> String + 'a) -> Self {
        self.import_text = Some(Box::new(text));
        self
    }

    /// Sets a function that makes the API refuse the client's present credentials, which shows
    /// whether `reauthenticate` renews them. Without it, the check only pretends that they expire.
    pub fn expire_credentials(mut self, expire: impl AsyncFn() + 'a) -> Self {
        self.expire_credentials = Some(Hook::new(async move |_: &(), _: &()| expire().await));
        self
    }

    /// Sets a function that deletes an object, to clean up with in place of `delete`. A resource
    /// with `retain` needs it.
    pub fn clean_up(mut self, remove: impl AsyncFn(&R::Id) + 'a) -> Self {
        self.remove = Some(Hook::new(async move |id: &R::Id, _: &()| remove(id).await));
        self
    }

    /// Makes a crash keep only the record's JSON. By default the ID and state are cloned, and just
    /// the [`Progress`](crudline::Progress) is serialized, so that they need not implement serde.
    pub fn store_as_json(mut self) -> Self
    where
        R::Id: Serialize + DeserializeOwned,
        R::State: Serialize + DeserializeOwned,
    {
        self.round_trip = Some(|record| serde_json::from_str(&serde_json::to_string(record)?));
        self
    }

    /// Overrides the resource's settings, as [`Runner::with_settings`](crudline::Runner::with_settings)
    /// does. On the real clock, short polls and a `consistency` that suits the server save most
    /// of the time.
    pub fn settings(mut self, change: impl FnOnce(Settings) -> Settings) -> Self {
        self.settings = change(self.settings);
        self
    }

    /// Limits how many objects the check makes in all. Most cases make one. Faults at writes come
    /// first, and the report says how many cases were left out.
    pub fn max_objects(mut self, objects: usize) -> Self {
        self.max_objects = objects;
        self
    }

    /// Limits how many of its objects exist at once. With 1, there are no strangers.
    ///
    /// A create that is wrongly said to be idempotent can pass either limit by its duplicate.
    pub fn max_at_once(mut self, objects: usize) -> Self {
        self.max_at_once = objects;
        self
    }

    /// Runs only this case, as a [finding](Finding::case) names it, after those that learn the
    /// calls. A name's first parts, such as `"update"` or `"update/read"`, stand for a group.
    pub fn only(mut self, case: impl Into<String>) -> Self {
        self.only.push(case.into().trim().to_owned());
        self
    }

    /// Leaves out a case or a group, named as for [`only`](Self::only).
    pub fn skip(mut self, case: impl Into<String>) -> Self {
        self.skip.push(case.into().trim().to_owned());
        self
    }

    /// Runs the check.
    ///
    /// # Errors
    ///
    /// The report is an `Err` if it has any findings.
    pub async fn run(self) -> Result<Report, Report> {
        let report = Box::pin(Session::new(self).run()).await;
        if report.findings().is_empty() {
            Ok(report)
        } else {
            Err(report)
        }
    }
}

impl<R: Resource> fmt::Debug for Check<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Check")
            .field("resource", &R::NAME)
            .field("specs", &self.specs.len())
            .finish_non_exhaustive()
    }
}
