//! Over random schemas and configurations, under both hosts, with an API that respells, adds, lags,
//! ignores, truncates, falls back, rounds and grows, and objects that people edit:
//!
//! - if a write succeeds and the host then has nothing to do or say, the API has what was asked for;
//! - what the API only respells or adds converges with no wait;
//! - nothing is replaced or refused unless a `replace` argument was edited;
//! - no message holds a value;
//! - every plan and result obeys core's rules, which [`Core`] checks.
//!
//! `CRUDLINE_PLAN_SEEDS=1000..20000` runs other seeds.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use fastrand::Rng;
use tokio::time::Instant;

use super::cloud::Cloud;
use super::core::{Action, Core};
use super::operator::Operator;
use super::random::{Shape, quotes_a_value};
use crate::schema::{Field, Type, compare};
use crate::{Attribute, Schema, Value};

/// A `Schema` has no instance to ask, so the one test that uses these sets this for each seed.
static SHAPE: Mutex<Shape> = Mutex::new(Shape::Number);

/// The spec or the state of [`SHAPE`].
#[derive(Clone)]
struct Dynamic<const STATE: bool>(Value);

impl<const STATE: bool> Attribute for Dynamic<STATE> {
    fn ty() -> Type {
        SHAPE.lock().unwrap().ty(STATE)
    }

    fn to_value(&self) -> Value {
        self.0.clone()
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        let value = Self::ty().conform_reported(value.clone());
        // A derived spec has `None` for what the API is to choose.
        value
            .map(|value| Self(compare::resolve(&Self::ty(), &value, &Value::Null)))
            .map_err(|path| path.to_string())
    }
}

impl<const STATE: bool> Schema for Dynamic<STATE> {
    fn fields() -> Vec<Field> {
        Self::ty().fields().to_vec()
    }
}

fn seeds() -> Range<u64> {
    let seeds = std::env::var("CRUDLINE_PLAN_SEEDS").unwrap_or("0..100".to_owned());
    let (first, end) = seeds.split_once("..").expect("a range such as 0..200");
    first.parse().unwrap()..end.parse().unwrap()
}

/// How often each kind of event has happened, so that the test can't pass by missing them.
#[derive(Debug, Default)]
struct Counts {
    edits: u32,
    /// Edits of only a spelling that the API was not yet known to ignore.
    unprovable: u32,
    faulty_writes: u32,
    mended: u32,
    held: u32,
}

#[tokio::test(start_paused = true)]
async fn a_quiet_host_means_that_the_api_has_what_was_configured() {
    let counts = Arc::new(Mutex::new(Counts::default()));
    for seed in seeds() {
        for is_terraform in [true, false] {
            let ended = tokio::spawn(life(seed, is_terraform, counts.clone())).await;
            let shape = SHAPE.lock().unwrap();
            assert!(
                ended.is_ok(),
                "seed {seed}, Terraform: {is_terraform}, with {shape:?}"
            );
        }
    }
    let counts = counts.lock().unwrap();
    let rarest = counts.faulty_writes.min(counts.mended).min(counts.held);
    assert!(
        rarest > 0 && counts.unprovable * 20 < counts.edits,
        "{counts:?}"
    );
}

async fn life(seed: u64, is_terraform: bool, counts: Arc<Mutex<Counts>>) {
    let rng = &mut Rng::with_seed(seed);
    let shape = Shape::object(rng, 2, true);
    *SHAPE.lock().unwrap() = shape.clone();
    let mut world = World::new(&shape, rng.fork(), is_terraform, counts);
    world.cloud().replies = rng.bool();

    let mut config = shape.value(rng);
    if rng.u8(..4) == 0 {
        world.write_badly(rng, &config).await;
    }
    world.renew(&config).await;
    for _ in 0..4 {
        let edited = shape.edit(rng, &config);
        let early = match is_terraform && rng.bool() {
            true => shape.obscure(rng, &edited),
            false => edited.clone(),
        };
        world.story = format!("\nfrom {config:?}\nto {edited:?}\nplanned as {early:?}");
        let may_replace = shape.fixed_part(&config) != shape.fixed_part(&early);
        if !may_replace && rng.u8(..3) == 0 {
            world.write_badly(rng, &edited).await;
            world.renew(&edited).await;
        } else {
            world.cloud().lag = rng.usize(..3);
            world.edit(&early, &edited, may_replace).await;
        }
        config = edited;
        world.drift(rng, &config).await;
    }
}

enum Host {
    Terraform(Box<Core>),
    Operator(Box<Operator<Dynamic<false>, Dynamic<true>>>),
}

/// How a plan and its apply, or an operator's visit, has ended.
#[derive(Debug, PartialEq)]
enum Run {
    /// With nothing to do and nothing to say.
    Quiet,
    Changed,
    /// With word that the object differs and is kept.
    Held,
    /// It has made a new object, or refused for want of one.
    Replaced,
    Failed(String),
}

struct World {
    shape: Shape,
    host: Host,
    /// What the API holds after any write, while it is at fault.
    fault: Arc<Mutex<Option<Value>>>,
    counts: Arc<Mutex<Counts>>,
    story: String,
}

impl World {
    fn new(shape: &Shape, mut rng: Rng, is_terraform: bool, counts: Arc<Mutex<Counts>>) -> Self {
        let fault = Arc::new(Mutex::new(None));
        let (api, wrong, mut revision) = (shape.clone(), fault.clone(), 0);
        let store = move |spec| {
            revision += 1;
            let wrong = wrong.lock().unwrap().clone();
            wrong.unwrap_or_else(|| api.store(&mut rng, &api.with_defaults(&spec), "top", revision))
        };
        let host = match is_terraform {
            true => Host::Terraform(Box::new(Core::new::<Dynamic<false>, Dynamic<true>>(store))),
            false => Host::Operator(Box::new(Operator::new(store))),
        };
        let (shape, story) = (shape.clone(), String::new());
        Self {
            shape,
            host,
            fault,
            counts,
            story,
        }
    }

    fn cloud(&self) -> MutexGuard<'_, Cloud> {
        match &self.host {
            Host::Terraform(core) => core.cloud(),
            Host::Operator(operator) => operator.cloud(),
        }
    }

    fn count(&self, event: fn(&mut Counts) -> &mut u32) {
        *event(&mut self.counts.lock().unwrap()) += 1;
    }

    fn faithful(&self, config: &Value) -> Value {
        let spec = self.shape.with_defaults(config);
        self.shape.store(&mut Rng::with_seed(0), &spec, "top", 0)
    }

    async fn run(&mut self, early: &Value, config: &Value) -> Run {
        self.cloud().writes.clear();
        let (run, mut said) = match &mut self.host {
            Host::Terraform(core) => {
                match (core.try_apply(early, config).await, core.take_warnings()) {
                    (Err(error), said) => (Run::Failed(error.detail), said),
                    (Ok(Action::Replace), said) => (Run::Replaced, said),
                    (Ok(_), said) if !said.is_empty() => (Run::Held, said),
                    (Ok(Action::Nothing), said) => (Run::Quiet, said),
                    (Ok(_), said) => (Run::Changed, said),
                }
            }
            Host::Operator(operator) => match operator.visit(config).await {
                Err(error) if error.contains("needs a new object") => (Run::Replaced, vec![error]),
                Err(error) => (Run::Failed(error), Vec::new()),
                Ok(held) if !held.is_empty() => (Run::Held, Vec::new()),
                Ok(_) if operator.cloud().writes.is_empty() => (Run::Quiet, Vec::new()),
                Ok(_) => (Run::Changed, Vec::new()),
            },
        };
        if let Run::Failed(error) = &run {
            said.push(error.clone());
        }
        assert!(!said.iter().any(|it| quotes_a_value(it)), "{said:?}");
        self.cloud().stale.clear();
        run
    }

    async fn destroy(&mut self) {
        match &mut self.host {
            Host::Terraform(core) => core.destroy().await,
            Host::Operator(operator) => operator.forget(),
        }
    }

    /// Makes a new object, as `-replace` does.
    async fn renew(&mut self, config: &Value) {
        self.destroy().await;
        let began = Instant::now();
        assert_eq!(
            self.run(config, config).await,
            Run::Changed,
            "under {config:?}"
        );
        assert!(began.elapsed() < Duration::from_secs(10), "a create waits");
        self.assert_converged(config).await;
    }

    async fn edit(&mut self, early: &Value, config: &Value, may_replace: bool) {
        self.count(|counts| &mut counts.edits);
        let before = self.cloud().object.clone();
        let [before, after] = [before, self.faithful(config)].map(|it| self.shape.visible(&it));
        // The API can't show that such an edit has landed, and it may be one that keeps case.
        let is_unprovable = |error: &str| {
            let mut unmoved = ["a", "b", "c", "d"]
                .into_iter()
                .filter(|it| before.get(it) == after.get(it));
            unmoved.any(|name| error.contains(&format!("`{name}")))
                && (error.contains("letter case") || error.contains("another order"))
        };
        // An operator's CRD refuses such an edit, so the operator never sees it.
        if may_replace && matches!(self.host, Host::Operator(_)) {
            return self.renew(config).await;
        }
        let began = Instant::now();
        match self.run(early, config).await {
            Run::Failed(error) if is_unprovable(&error) => {
                self.count(|counts| &mut counts.unprovable);
                return self.renew(config).await;
            }
            Run::Replaced => assert!(may_replace, "replaced without cause{}", self.story),
            run => assert!(
                matches!(run, Run::Changed | Run::Quiet),
                "{run:?}{}",
                self.story
            ),
        }
        // An update that no read can show takes `consistency`.
        let most = Duration::from_secs(if before == after { 45 } else { 25 });
        assert!(began.elapsed() < most, "an update waits{}", self.story);
        self.assert_converged(config).await;
    }

    /// The API ignores this write, or takes it with one value wrong.
    async fn write_badly(&mut self, rng: &mut Rng, config: &Value) {
        let (old, right) = (self.cloud().object.clone(), self.faithful(config));
        let wrong = self
            .shape
            .drifts(&right, false)
            .into_iter()
            .filter(|it| it.is_wrong);
        let wrong = match !old.is_null() && rng.bool() {
            true => Some(old),
            false => rng.choice(Vec::from_iter(wrong)).map(|drift| drift.object),
        };
        let Some(wrong) = wrong else { return };
        *self.fault.lock().unwrap() = Some(wrong.clone());
        for _ in 0..2 {
            let run = self.run(config, config).await;
            let object = self.cloud().object.clone();
            let is_right = self.shape.visible(&object) == self.shape.visible(&right);
            let story = format!("{}\nunder {config:?}\nwith {object:?}", self.story);
            assert!(
                is_right || run != Run::Quiet,
                "a wrong value is hidden{story}"
            );
            assert_ne!(run, Run::Replaced, "replaced without cause{story}");
            if matches!(run, Run::Failed(_)) {
                self.count(|counts| &mut counts.faulty_writes);
            }
        }
        *self.fault.lock().unwrap() = None;
    }

    /// Someone edits the object, or the API grows it.
    async fn drift(&mut self, rng: &mut Rng, config: &Value) {
        let object = self.cloud().object.clone();
        let Some(drift) = rng.choice(self.shape.drifts(&object, false)) else {
            return;
        };
        self.story = format!("\nunder {config:?}\nfrom {object:?}\nto {:?}", drift.object);
        self.cloud().object = drift.object;
        match self.run(config, config).await {
            Run::Held if drift.replace => {
                self.count(|counts| &mut counts.held);
                assert_eq!(self.run(config, config).await, Run::Held, "{}", self.story);
                self.renew(config).await;
            }
            run => {
                self.count(|counts| &mut counts.mended);
                assert_eq!(run, Run::Changed, "{}", self.story);
                assert_eq!(self.cloud().writes, ["update"], "{}", self.story);
                self.assert_converged(config).await;
            }
        }
    }

    async fn assert_converged(&mut self, config: &Value) {
        let [sent, configured] =
            [&self.cloud().sent, config].map(|it| self.shape.meaning(it, false));
        assert_eq!(sent, configured, "a change was not sent{}", self.story);
        let stored = |world: &Self| match &world.host {
            Host::Terraform(core) => core.state.clone(),
            Host::Operator(_) => Value::Null,
        };
        let applied = stored(self);
        let story = format!(
            "{}\nunder {config:?}\nwith {:?}",
            self.story,
            self.cloud().object
        );
        assert_eq!(self.run(config, config).await, Run::Quiet, "{story}");
        assert_eq!(
            stored(self),
            applied,
            "the apply stored something other than the object"
        );
    }
}
