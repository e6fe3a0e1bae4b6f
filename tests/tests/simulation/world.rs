//! Everything about one run: its dice, its cloud, its store's contents and its log.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crudline::{RequestKey, Settings};
use tokio::time::Instant;

use crate::cloud::{Object, Operation};
use crate::model::State;

pub type Record = crudline::Record<usize, State>;

pub struct World {
    pub rng: fastrand::Rng,
    began: Instant,
    pub settings: Settings,
    /// The chance that a call meets a fault.
    pub fault_rate: f64,
    /// Whether processing time and read lag together stay within `consistency`.
    pub keeps_within_consistency: bool,
    pub has_operations: bool,
    pub has_store: bool,
    pub objects: Vec<Object>,
    pub operations: Vec<Operation>,
    pub stored: HashMap<RequestKey, Record>,
    /// The operation under way is a create or its resumption.
    pub creating: bool,
    /// When the operation under way will be cancelled.
    pub cancel_at: Option<Duration>,
    pub log: Vec<String>,
    pub broken: Option<&'static str>,
}

#[derive(Clone)]
pub struct Shared(Arc<Mutex<World>>);

impl Shared {
    pub fn new(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut world = World {
            began: Instant::now(),
            settings: Settings::new(),
            fault_rate: [0.0, 0.05, 0.2, 0.5][rng.usize(..4)],
            keeps_within_consistency: rng.f64() < 0.9,
            has_operations: rng.bool(),
            has_store: rng.f64() < 0.75,
            objects: Vec::new(),
            operations: Vec::new(),
            stored: HashMap::new(),
            creating: false,
            cancel_at: None,
            log: Vec::new(),
            broken: None,
            rng,
        };
        world.settings = Settings::new()
            .with_attempt(world.between(0.5, 60.0))
            .with_consistency(world.between(0.5, 60.0))
            .with_grace(world.between(0.5, 10.0))
            .with_confirm(world.rng.u32(1..=3))
            .with_backoff_min(world.between(0.05, 2.0))
            .with_poll_min(world.between(0.1, 2.0));
        Self(Arc::new(Mutex::new(world)))
    }

    pub fn lock(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap()
    }
}

impl World {
    pub fn now(&self) -> Duration {
        self.began.elapsed()
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.rng.f64() < probability
    }

    /// Log-uniform, in whole milliseconds like tokio's timers.
    pub fn between(&mut self, least_seconds: f64, most_seconds: f64) -> Duration {
        let seconds = least_seconds * (most_seconds / least_seconds).powf(self.rng.f64());
        Duration::from_millis((seconds * 1000.0) as u64)
    }

    /// How late a write commits, or how far behind a read is. Often the very most allowed.
    pub fn lag(&mut self) -> Duration {
        let most =
            self.settings.consistency() * if self.keeps_within_consistency { 1 } else { 6 } / 2;
        match self.rng.u8(..4) {
            0 => most,
            1 => most.mul_f64(self.rng.f64()),
            _ => Duration::ZERO,
        }
    }

    pub fn note(&mut self, text: impl std::fmt::Display) {
        self.log
            .push(format!("{:>10.3}s {text}", self.now().as_secs_f64()));
    }

    /// Records a broken rule. A panic would be caught by the very runtime under test.
    pub fn check(&mut self, holds: bool, rule: &'static str) {
        if !holds {
            self.note(format_args!("BROKEN: {rule}"));
            self.broken.get_or_insert(rule);
        }
    }
}
