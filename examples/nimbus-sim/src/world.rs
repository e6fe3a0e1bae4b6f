//! The state that the server and the simulator's handle share.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use crate::cloud::Cloud;
use crate::fault::Rules;
use crate::limit::RateLimit;
use crate::{Call, Change, Counts, Object, Refusal};

#[derive(Clone)]
pub(crate) struct Shared {
    started: Instant,
    world: Arc<Mutex<World>>,
}

impl Shared {
    pub(crate) fn new() -> Self {
        Self {
            started: Instant::now(),
            world: Arc::default(),
        }
    }

    /// The world, brought up to the present.
    pub(crate) fn lock(&self) -> MutexGuard<'_, World> {
        let mut world = self.world.lock().unwrap_or_else(PoisonError::into_inner);
        world.cloud.advance_to(self.started.elapsed());
        world
    }

    /// Changes at each later release.
    pub(crate) fn releases(&self) -> watch::Receiver<()> {
        self.lock().released.subscribe()
    }
}

#[derive(Default)]
pub(crate) struct World {
    pub(crate) cloud: Cloud,
    pub(crate) rules: Rules,
    pub(crate) token: Option<String>,
    pub(crate) rate_limit: Option<RateLimit>,
    pub(crate) calls: watch::Sender<Vec<Call>>,
    released: watch::Sender<()>,
}

impl World {
    pub(crate) fn admit(&mut self, bearer: Option<&str>) -> Result<(), Refusal> {
        if self.token.is_some() && self.token.as_deref() != bearer {
            return Err(Refusal::Unauthorized);
        }
        if let Some(limit) = &mut self.rate_limit
            && !limit.admit(self.cloud.now())
        {
            return Err(Refusal::RateLimited);
        }
        Ok(())
    }

    pub(crate) fn counts(&self) -> Counts {
        Counts::of(&self.calls.borrow())
    }

    pub(crate) fn log(&self, call: Call) {
        self.calls.send_modify(|calls| calls.push(call));
    }

    pub(crate) fn release(&mut self) {
        self.cloud.release();
        self.released.send_replace(());
    }

    pub(crate) fn heal(&mut self) {
        self.rules.switch_off();
        self.release();
    }

    pub(crate) fn objects(&self) -> Vec<Object> {
        self.cloud.live(Duration::ZERO).cloned().collect()
    }

    pub(crate) fn change(&mut self, id: &str, change: Change) -> Result<(), NoSuchObject> {
        if !self.cloud.live(Duration::ZERO).any(|live| live.id == id) {
            return Err(NoSuchObject(id.to_owned()));
        }
        self.cloud.change(id, change);
        Ok(())
    }
}

/// The cloud holds no live object with this ID.
#[derive(Debug, thiserror::Error)]
#[error("there is no object {0}")]
pub struct NoSuchObject(String);
