//! How far apart calls must be: the declared rate, and the rate that refusals have taught.
//!
//! The learnt rate starts as the number of calls sent lately, and each refusal takes one call a
//! second off it. So a burst of 200 with 190 refused leaves 10, and a rate that is too high closes
//! in on the API's within seconds, whatever that is. Each call that had to wait adds a little, and
//! more the longer nothing is refused. Under a steady limit, some 5% to 10% of calls are refused.

use std::time::Duration;

use tokio::time::Instant;

/// Calls a second. A stray refusal among a few calls says little, so the first guess is no lower.
const LEAST_FIRST_GUESS: f64 = 10.0;
/// The rate while every call is refused. If refusals count against the limit, this lets it clear.
const LEAST_RATE: f64 = 0.1;
/// The rate as soon as a call is served again, so that an outage leaves no long crawl.
const LEAST_RATE_IN_SERVICE: f64 = 1.0;
/// The largest share of the rate that one refusal takes away.
const LARGEST_STEP: f64 = 0.3;
/// How much the rate grows in the second after a refusal. This doubles each second, up to 100%.
const FIRST_GROWTH: f64 = 0.03;
/// A learnt rate that has held no call back for this long is forgotten.
const MEMORY: Duration = Duration::from_secs(60);
/// Timers fire late. A call that waited may pass this much of its lateness on to the next.
const CATCH_UP: Duration = Duration::from_millis(10);
/// Keeps a declared rate, also after catching up.
const DECLARED_MARGIN: f64 = 1.02;
const SECOND: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub(super) struct Pace {
    declared_gap: Duration,
    learnt: Option<Learnt>,
    /// When the last call was due, if any rate applied to it.
    last_call: Option<Instant>,
    recent: Recent,
}

#[derive(Debug)]
struct Learnt {
    /// Calls a second.
    rate: f64,
    refused_at: Instant,
    needed_at: Instant,
}

/// Counts the calls of the last second or two.
#[derive(Debug, Default)]
struct Recent {
    second_ends: Option<Instant>,
    this_second: u32,
    last_second: u32,
}

impl Pace {
    pub(super) fn declare(&mut self, gap: Duration) {
        self.declared_gap = gap.mul_f64(DECLARED_MARGIN);
    }

    /// When the next call may be sent, if not at any time.
    pub(super) fn next_call(&self) -> Option<Instant> {
        Some(self.last_call? + self.declared_gap.max(self.learnt_gap()))
    }

    fn learnt_gap(&self) -> Duration {
        let gap = |learnt: &Learnt| Duration::from_secs_f64(1.0 / learnt.rate);
        self.learnt.as_ref().map_or(Duration::ZERO, gap)
    }

    pub(super) fn on_sent(&mut self, now: Instant, waited: bool) {
        self.recent.count(now);
        let Some(due) = self.next_call() else {
            self.last_call = Some(now).filter(|_| !self.declared_gap.is_zero());
            return;
        };
        let held_back = waited && now <= due + SECOND;
        self.last_call = Some(match now.checked_sub(CATCH_UP) {
            Some(earliest) if held_back => due.max(earliest),
            _ => now,
        });
        let learnt_is_slower = self.learnt_gap() > self.declared_gap;
        match &mut self.learnt {
            Some(learnt) if held_back && learnt_is_slower => learnt.speed_up(now),
            Some(learnt) if now > learnt.needed_at + MEMORY => self.learnt = None,
            Some(_) => {}
            None if self.declared_gap.is_zero() => self.last_call = None,
            None => {}
        }
    }

    pub(super) fn on_refused(&mut self, now: Instant) {
        let sent = f64::from(self.recent.this_second) + f64::from(self.recent.last_second);
        let declared = 1.0 / self.declared_gap.as_secs_f64();
        let ceiling = sent.max(LEAST_FIRST_GUESS).min(declared);
        let learnt = self.learnt.get_or_insert(Learnt {
            rate: ceiling,
            refused_at: now,
            needed_at: now,
        });
        // The rate may have grown past what was sent, if something else held the calls back.
        learnt.rate = learnt.rate.min(ceiling);
        learnt.rate = (learnt.rate - learnt.step()).max(LEAST_RATE);
        (learnt.refused_at, learnt.needed_at) = (now, now);
        self.last_call.get_or_insert(now);
    }

    pub(super) fn on_served(&mut self) {
        if let Some(learnt) = &mut self.learnt {
            learnt.rate = learnt.rate.max(LEAST_RATE_IN_SERVICE);
        }
    }
}

impl Learnt {
    /// One call a second, or less at a low rate, where that would be most of it.
    fn step(&self) -> f64 {
        (self.rate * LARGEST_STEP).min(1.0)
    }

    fn speed_up(&mut self, now: Instant) {
        // At a low rate, a second has too few calls to show that the limit is far off.
        let calm = (now - self.refused_at).as_secs_f64() * self.step();
        self.rate += self.step() * (FIRST_GROWTH * calm.exp2()).min(1.0);
        self.needed_at = now;
    }
}

impl Recent {
    fn count(&mut self, now: Instant) {
        if self.second_ends.is_none_or(|end| now >= end) {
            let adjoins = self.second_ends.is_some_and(|end| now < end + SECOND);
            *self = Self {
                second_ends: Some(now + SECOND),
                this_second: 0,
                last_second: if adjoins { self.this_second } else { 0 },
            };
        }
        self.this_second = self.this_second.saturating_add(1);
    }
}
