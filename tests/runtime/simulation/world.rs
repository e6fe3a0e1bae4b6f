//! Everything about one seed: its dice, its API, its cloud, its hosts' stores and its log.

use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use crudline::{Capabilities, Settings};
use tokio::time::Instant;

use crate::api::Api;
use crate::cloud::Cloud;
use crate::dice::Dice;
use crate::network::Token;
use crate::rules::Run;
use crate::store::Shelf;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Weather {
    /// Calls meet faults at this rate. Work may fail or stall, and hosts are interrupted.
    Rough(f64),
    /// The API is prompt and sound, except that one call of each run hangs.
    OneHang,
    /// The faults have stopped. Reads and writes still lag.
    Calm,
}

pub struct World {
    pub dice: Dice,
    began: Instant,
    /// How far the wall clock has been set back in all.
    pub set_back: Duration,
    pub settings: Settings,
    pub key_lifetime: Duration,
    pub weather: Weather,
    pub api: Api,
    pub cloud: Cloud,
    pub token: Token,
    pub has_store: bool,
    /// One for each host.
    pub shelves: Vec<Shelf>,
    pub runs: Vec<Run>,
    /// When the parent's lock was last let go.
    pub unlocked_at: Duration,
    /// What has happened that is worth counting.
    pub tally: Vec<String>,
    pub log: Option<Vec<String>>,
    pub broken: Option<&'static str>,
}

#[derive(Clone)]
pub struct Shared(Arc<Mutex<World>>);

impl Shared {
    pub fn new(seed: u64, capabilities: Capabilities, logs: bool) -> Self {
        let mut dice = Dice(fastrand::Rng::with_seed(seed));
        let rate = dice.pick(&[0.0, 0.05, 0.2, 0.5]);
        let (weather, longest_lag) = match dice.chance(0.1) {
            true => (Weather::OneHang, 1.0),
            false => (Weather::Rough(rate), 60.0),
        };
        let key_lifetime = dice.between(
            if weather == Weather::OneHang {
                200.0
            } else {
                20.0
            },
            10_000.0,
        );
        let hosts = dice.pick(&[1, 1, 1, 1, 2, 3]);
        let mut world = World {
            began: Instant::now(),
            set_back: Duration::ZERO,
            settings: Settings::new()
                .with_attempt(dice.between(0.5, 60.0))
                .with_consistency(match dice.chance(0.1) {
                    true => Duration::ZERO,
                    false => dice.between(0.5, longest_lag),
                })
                .with_grace(dice.between(0.5, 10.0))
                .with_confirm(1 + dice.below(3))
                .with_backoff_min(dice.between(0.05, 2.0))
                .with_poll_min(dice.between(0.1, 2.0))
                .with_batch(2)
                .with_key_lifetime(key_lifetime),
            key_lifetime,
            weather,
            api: Api::draw(capabilities, &mut dice),
            cloud: Cloud::default(),
            token: Token::default(),
            has_store: dice.chance(0.75),
            shelves: (0..hosts).map(|_| Shelf::default()).collect(),
            runs: Vec::new(),
            unlocked_at: Duration::ZERO,
            tally: Vec::new(),
            log: logs.then(Vec::new),
            broken: None,
            dice,
        };
        let (api, settings, has_store) = (world.api, world.settings, world.has_store);
        world.note(format_args!(
            "{weather:?}, store: {has_store}\n{api:?}\n{settings:?}"
        ));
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

    pub fn wall_clock(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000) + self.now() - self.set_back
    }

    pub fn fault_rate(&self) -> f64 {
        match self.weather {
            Weather::Rough(rate) => rate,
            _ => 0.0,
        }
    }

    /// Whether something goes wrong that does so this often in rough weather.
    pub fn mishap(&mut self, probability: f64) -> bool {
        matches!(self.weather, Weather::Rough(_)) && self.dice.chance(probability)
    }

    pub fn longest_lag(&self) -> Duration {
        let windows = match self.weather {
            Weather::OneHang => 0,
            _ if self.api.keeps_within_consistency => 1,
            _ => 6,
        };
        Duration::from_millis(self.settings.consistency().as_millis() as u64 * windows / 2)
    }

    /// How late a write commits, or how far behind a read is. Often the very most allowed.
    pub fn lag(&mut self) -> Duration {
        let most = self.longest_lag();
        match self.dice.below(4) {
            0 => most,
            1 => Duration::from_millis(self.dice.0.u64(..=most.as_millis() as u64)),
            _ => Duration::ZERO,
        }
    }

    pub fn note(&mut self, text: impl Display) {
        if let Some(log) = &mut self.log {
            log.push(format!(
                "{:>10.3}s {text}",
                self.began.elapsed().as_secs_f64()
            ));
        }
    }

    /// Notes a hard case, so that the test can tell if the model stops reaching it.
    pub fn count(&mut self, case: impl Into<String>) {
        let case = case.into();
        self.note(&case);
        self.tally.push(case);
    }

    /// Records a broken rule. A panic would be caught by the very runtime under test.
    pub fn check(&mut self, holds: bool, rule: &'static str) {
        if !holds {
            self.note(format_args!("BROKEN: {rule}"));
            self.broken.get_or_insert(rule);
        }
    }

    /// As [`check`](Self::check), for a rule that rests on what `consistency` claims.
    pub fn check_if_consistent(&mut self, holds: bool, rule: &'static str) {
        self.check(holds || !self.api.keeps_within_consistency, rule);
    }
}
