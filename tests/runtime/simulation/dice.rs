//! The run's one source of chance.

use std::time::Duration;

pub struct Dice(pub fastrand::Rng);

impl Dice {
    pub fn chance(&mut self, probability: f64) -> bool {
        self.0.f64() < probability
    }

    pub fn below(&mut self, limit: u32) -> u32 {
        self.0.u32(..limit)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())]
    }

    /// Log-uniform, in whole milliseconds like tokio's timers.
    pub fn between(&mut self, least_seconds: f64, most_seconds: f64) -> Duration {
        let seconds = least_seconds * (most_seconds / least_seconds).powf(self.0.f64());
        Duration::from_millis((seconds * 1000.0) as u64)
    }
}
