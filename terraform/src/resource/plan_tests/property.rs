//! Over random schemas and configurations:
//!
//! - after an apply, the API has what was asked for, and the next plan is empty;
//! - real drift always shows;
//! - nothing is replaced unless a `replace` argument really changed;
//! - every plan and result obeys core's rules, which [`Core`] checks.
//!
//! `CRUDLINE_PLAN_SEEDS=1000..20000` runs other seeds.

use std::ops::Range;
use std::sync::Mutex;

use fastrand::Rng;

use super::core::{Action, Core};
use super::random::Shape;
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
    let seeds = std::env::var("CRUDLINE_PLAN_SEEDS").unwrap_or("0..140".to_owned());
    let (first, end) = seeds.split_once("..").expect("a range such as 0..200");
    first.parse().unwrap()..end.parse().unwrap()
}

#[tokio::test]
async fn plans_converge_show_drift_and_replace_only_for_cause() {
    for seed in seeds() {
        let ended = tokio::spawn(life(seed)).await;
        assert!(
            ended.is_ok(),
            "seed {seed}, with {:?}",
            SHAPE.lock().unwrap()
        );
    }
}

async fn life(seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let shape = Shape::object(rng, 2, true);
    *SHAPE.lock().unwrap() = shape.clone();
    let (api, mut api_rng, mut revision) = (shape.clone(), rng.fork(), 0);
    let mut core = Core::new::<Dynamic<false>, Dynamic<true>>(move |spec| {
        revision += 1;
        api.store(&mut api_rng, &spec, "top", revision)
    });

    let mut config = shape.value(rng);
    core.apply(&config).await;
    assert_converged(&mut core, &shape, &config).await;
    for _ in 0..4 {
        let edited = shape.edit(rng, &config);
        let early = if rng.bool() {
            shape.obscure(rng, &edited)
        } else {
            edited.clone()
        };
        let story = format!("\nfrom {config:?}\nto {edited:?}\nplanned as {early:?}");
        let action = core.try_apply(&early, &edited).await.expect(&story);
        let has_cause = shape.fixed_part(&config) != shape.fixed_part(&early);
        assert!(
            has_cause || action != Action::Replace,
            "replaced without cause{story}"
        );
        config = edited;
        assert_converged(&mut core, &shape, &config).await;

        let object = core.cloud().object.clone();
        if let Some((drifted, has_cause)) = rng.choice(shape.drifts(&object, false)) {
            let story = format!("\nunder {config:?}\nfrom {object:?}\nto {drifted:?}");
            core.cloud().object = drifted;
            let action = core.try_apply(&config, &config).await.expect(&story);
            assert_ne!(action, Action::Nothing, "drift is hidden{story}");
            assert!(
                has_cause || action != Action::Replace,
                "replaced over other drift{story}"
            );
            assert!(!core.take_writes().is_empty(), "drift is left{story}");
            assert_converged(&mut core, &shape, &config).await;
        }
    }
}

async fn assert_converged(core: &mut Core, shape: &Shape, config: &Value) {
    let (applied, sent) = (core.state.clone(), core.cloud().sent.clone());
    assert_eq!(
        shape.meaning(&sent, false),
        shape.meaning(config, false),
        "a change was not sent"
    );
    assert_eq!(
        core.plan(config).await,
        Action::Nothing,
        "\nunder {config:?}\nwith {:?}",
        core.state
    );
    assert_eq!(
        core.state, applied,
        "the apply stored something other than the object"
    );
    core.take_writes();
}
