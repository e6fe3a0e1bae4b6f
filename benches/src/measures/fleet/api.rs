//! A rate-limited API whose objects take a minute to become ready.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crudline::Error;
use tokio::time::{Instant, sleep};

const LATENCY: Duration = Duration::from_millis(50);
const READY_AFTER: Duration = Duration::from_secs(60);
const SECOND: Duration = Duration::from_secs(1);

/// In calls a second.
#[derive(Clone, Copy)]
pub enum Limit {
    None,
    /// A token bucket that holds a second's worth.
    Bucket(u32),
    /// A sliding window in which refused calls count too. It answers with `Retry-After: 1`.
    Strict(u32),
}

#[derive(Clone, Copy, Default)]
pub struct Calls {
    pub served: u32,
    pub refused: u32,
}

pub struct Api {
    limit: Limit,
    began: Instant,
    state: Mutex<State>,
}

struct State {
    ready_at: Vec<Instant>,
    by_second: Vec<Calls>,
    tokens_spent: f64,
    last_call: Instant,
    window: VecDeque<Instant>,
}

impl Api {
    /// The first `existing` IDs are of objects that are ready.
    pub fn new(limit: Limit, existing: usize) -> Self {
        let began = Instant::now();
        let state = Mutex::new(State {
            ready_at: vec![began; existing],
            by_second: Vec::new(),
            tokens_spent: 0.0,
            last_call: began,
            window: VecDeque::new(),
        });
        Self {
            limit,
            began,
            state,
        }
    }

    pub async fn post(&self) -> Result<usize, Error> {
        self.call(|ready_at| {
            ready_at.push(Instant::now() + READY_AFTER);
            ready_at.len() - 1
        })
        .await
    }

    /// Whether the object is ready.
    pub async fn get(&self, id: usize) -> Result<bool, Error> {
        self.call(|ready_at| ready_at[id] <= Instant::now()).await
    }

    pub async fn list(&self, ids: &[usize]) -> Result<Vec<(usize, bool)>, Error> {
        let now = Instant::now();
        self.call(|ready_at| ids.iter().map(|&id| (id, ready_at[id] <= now)).collect())
            .await
    }

    pub fn by_second(&self) -> Vec<Calls> {
        self.state().by_second.clone()
    }

    async fn call<T>(&self, serve: impl FnOnce(&mut Vec<Instant>) -> T) -> Result<T, Error> {
        let reply = {
            let (mut state, now) = (self.state(), Instant::now());
            let admitted = state.admit(self.limit, now);
            let second = (now - self.began).as_secs() as usize;
            state.by_second.resize(second + 1, Calls::default());
            let calls = &mut state.by_second[second];
            calls.served += u32::from(admitted);
            calls.refused += u32::from(!admitted);
            match self.limit {
                _ if admitted => Ok(serve(&mut state.ready_at)),
                Limit::Strict(_) => Err(Error::throttled("429").retry_after(SECOND)),
                _ => Err(Error::throttled("429")),
            }
        };
        sleep(LATENCY).await;
        reply
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn admit(&mut self, limit: Limit, now: Instant) -> bool {
        match limit {
            Limit::None => true,
            Limit::Bucket(rate) => {
                let refilled = f64::from(rate) * (now - self.last_call).as_secs_f64();
                (self.tokens_spent, self.last_call) =
                    ((self.tokens_spent - refilled).max(0.0), now);
                let admitted = self.tokens_spent + 1.0 <= f64::from(rate);
                self.tokens_spent += f64::from(u8::from(admitted));
                admitted
            }
            Limit::Strict(rate) => {
                while self
                    .window
                    .front()
                    .is_some_and(|&call| call + SECOND <= now)
                {
                    self.window.pop_front();
                }
                self.window.push_back(now);
                self.window.len() <= rate as usize
            }
        }
    }
}
