//! An in-memory API whose work takes time and whose reads may lag.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crudline::{Class, Classify};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

#[derive(Clone, Copy)]
pub struct Traits {
    /// What IDs begin with. With none, an object's name in lower case is its ID.
    pub prefix: Option<&'static str>,
    pub latency: Duration,
    pub work: Duration,
    pub read_lag: Duration,
    pub search_lag: Duration,
    pub keeps_keys: Duration,
    pub keeps_operations: Duration,
    pub has_unique_names: bool,
    /// A name stays taken after its object is deleted.
    pub reserves_names: bool,
    /// A zone takes one create at a time.
    pub has_busy_zones: bool,
}

impl Traits {
    pub fn new(prefix: impl Into<Option<&'static str>>) -> Self {
        let prefix = prefix.into();
        Self {
            prefix,
            latency: Duration::from_millis(20),
            work: Duration::from_secs(8),
            read_lag: Duration::ZERO,
            search_lag: Duration::ZERO,
            keeps_keys: Duration::from_secs(24 * 3600),
            keeps_operations: Duration::from_secs(600),
            has_unique_names: prefix.is_none(),
            reserves_names: false,
            has_busy_zones: false,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Spec {
    pub name: &'static str,
    pub size: u32,
    /// No read shows it.
    pub password: &'static str,
}

pub fn spec(name: &'static str, size: u32) -> Spec {
    Spec {
        name,
        size,
        password: "hunter2",
    }
}

/// The API refuses to delete an object of this size.
pub const PROTECTED: u32 = 99;

/// The API accepts a create of this size, and then fails it.
pub const DOOMED: u32 = 13;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    Creating,
    Running,
    Updating,
    Failed,
    Deleting,
    /// A tombstone, which only `get` shows.
    Deleted,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub id: String,
    pub serial: usize,
    /// Rises with each change.
    pub version: u32,
    pub name: String,
    pub size: u32,
    /// The size that was last asked for.
    pub wanted_size: u32,
    pub label: Option<String>,
    pub phase: Phase,
    pub has_backups: bool,
    pub is_stopped: bool,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ApiError {
    #[error("404 no such object")]
    NotFound,
    #[error("409 the object is busy")]
    Busy,
    #[error("409 the zone is busy")]
    ZoneBusy,
    #[error("409 the name is taken")]
    NameTaken,
    #[error("400 already being deleted")]
    AlreadyDeleting,
    #[error("400 backups are already on")]
    AlreadyOn,
    #[error("400 nothing to change")]
    NoChange,
    #[error("400 the object is protected")]
    Protected,
    #[error("401 the token has expired")]
    Expired,
}

impl Classify for ApiError {
    fn class(&self) -> Class {
        match self {
            Self::NotFound => Class::NotFound,
            Self::Busy => Class::Transient,
            Self::ZoneBusy | Self::NameTaken => Class::Conflict,
            Self::Expired => Class::Unauthenticated,
            _ => Class::Fatal,
        }
    }
}

#[derive(Clone)]
pub struct Started {
    pub id: String,
    pub operation: String,
}

/// What one ID has been, and will be once its work ends.
type History = Vec<(Instant, Option<Item>)>;

#[derive(Default)]
struct World {
    histories: HashMap<String, History>,
    /// The IDs that may still be listed, oldest first.
    recent: Vec<String>,
    used_names: HashSet<&'static str>,
    made: usize,
    most_at_once: usize,
    keys: HashMap<String, (Instant, Started)>,
    /// When each ends, and its object.
    operations: Vec<(Instant, String)>,
    token_has_expired: bool,
}

impl World {
    fn at(&self, id: &str, time: Instant) -> Option<Item> {
        let history = self.histories.get(id)?;
        history.iter().rfind(|(from, _)| *from <= time)?.1.clone()
    }

    fn all_at(&self, time: Instant) -> Vec<Item> {
        let items = self.recent.iter().filter_map(|id| self.at(id, time));
        items.filter(|item| item.phase != Phase::Deleted).collect()
    }

    fn living(&self, id: &str) -> Result<Item, ApiError> {
        let item = self.at(id, Instant::now());
        (item.filter(|item| item.phase != Phase::Deleted)).ok_or(ApiError::NotFound)
    }

    fn set(&mut self, id: &str, from: Instant, item: Option<Item>) {
        let history = self.histories.entry(id.to_owned()).or_default();
        history.retain(|(time, _)| *time < from);
        history.push((from, item));
        if !self.recent.iter().any(|known| known == id) {
            self.recent.push(id.to_owned());
        }
    }

    /// The item is `during` until its work ends, and `after` from then on.
    fn work(&mut self, during: Item, after: Item, work: Duration) -> Started {
        let (id, now) = (during.id.clone(), Instant::now());
        self.set(&id, now, Some(during));
        self.set(&id, now + work, Some(after));
        self.operations.push((now + work, id.clone()));
        let operation = format!("op-{}", self.operations.len());
        Started { id, operation }
    }

    fn drop_old_tombstones(&mut self) {
        let is_old = |(from, item): &(Instant, Option<Item>)| {
            item.as_ref()
                .is_none_or(|item| item.phase == Phase::Deleted)
                && from.elapsed() > Duration::from_secs(600)
        };
        let histories = &self.histories;
        (self.recent).retain(|id| !histories[id].last().is_some_and(is_old));
    }
}

#[derive(Clone)]
pub struct Cloud {
    traits: Traits,
    world: Arc<Mutex<World>>,
}

impl Cloud {
    pub fn new(traits: Traits) -> Self {
        let world = Arc::default();
        Self { traits, world }
    }

    fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    async fn serve<T>(
        &self,
        request: impl FnOnce(&mut World) -> Result<T, ApiError>,
    ) -> Result<T, ApiError> {
        sleep(self.traits.latency).await;
        let world = &mut *self.world();
        match world.token_has_expired {
            true => Err(ApiError::Expired),
            false => request(world),
        }
    }

    pub async fn create(
        &self,
        spec: &Spec,
        key: Option<String>,
        label: Option<String>,
    ) -> Result<Started, ApiError> {
        let traits = self.traits;
        self.serve(|world| {
            let known = key.as_ref().and_then(|key| world.keys.get(key));
            if let Some((_, first)) = known.filter(|(sent, _)| sent.elapsed() < traits.keeps_keys) {
                return Ok(first.clone());
            }
            world.drop_old_tombstones();
            let all = world.all_at(Instant::now());
            if traits.has_unique_names && all.iter().any(|item| item.name == spec.name) {
                return Err(ApiError::NameTaken);
            } else if traits.has_busy_zones && all.iter().any(|it| it.phase == Phase::Creating) {
                return Err(ApiError::ZoneBusy);
            }
            if !world.used_names.insert(spec.name) && traits.reserves_names {
                return Err(ApiError::NameTaken);
            }
            world.made += 1;
            world.most_at_once = world.most_at_once.max(all.len() + 1);
            let made = Item {
                id: match traits.prefix {
                    Some(prefix) => format!("{prefix}-{}", world.made),
                    None => spec.name.to_lowercase(),
                },
                serial: world.made,
                version: 1,
                name: spec.name.to_owned(),
                size: spec.size,
                wanted_size: spec.size,
                label,
                phase: match spec.size {
                    DOOMED => Phase::Failed,
                    _ => Phase::Running,
                },
                has_backups: false,
                is_stopped: false,
            };
            let started = world.work(in_phase(Phase::Creating, &made), made, traits.work);
            let remembered = key.map(|key| (key, (Instant::now(), started.clone())));
            world.keys.extend(remembered);
            Ok(started)
        })
        .await
    }

    /// The kind of helper that generated clients offer.
    pub async fn create_and_wait(&self, spec: &Spec) -> Result<Started, ApiError> {
        let started = self.create(spec, None, None).await?;
        while !self.operation(&started.operation).await?.0 {
            sleep(Duration::from_secs(2)).await;
        }
        Ok(started)
    }

    /// Reads something other than an object.
    pub async fn look_up(&self, what: &'static str) -> Result<&'static str, ApiError> {
        self.serve(|_| Ok(what)).await
    }

    pub async fn get(&self, id: &str) -> Result<Item, ApiError> {
        let lag = self.traits.read_lag;
        let get = |world: &mut World| world.at(id, Instant::now() - lag).ok_or(ApiError::NotFound);
        self.serve(get).await
    }

    pub async fn search(&self, matches: impl Fn(&Item) -> bool) -> Result<Vec<Item>, ApiError> {
        let lag = self.traits.search_lag;
        let all = self.serve(|world| Ok(world.all_at(Instant::now() - lag)));
        Ok(all.await?.into_iter().filter(matches).collect())
    }

    /// Whether the operation has ended, and its object.
    pub async fn operation(&self, operation: &str) -> Result<(bool, String), ApiError> {
        self.serve(|world| {
            let number: usize = operation.trim_start_matches("op-").parse().unwrap();
            let (ends, id) = world.operations[number - 1].clone();
            match ends.elapsed() < self.traits.keeps_operations {
                true => Ok((ends <= Instant::now(), id)),
                false => Err(ApiError::NotFound),
            }
        })
        .await
    }

    /// Starts a change, which may give the object another ID.
    pub async fn change(
        &self,
        id: &str,
        change: impl FnOnce(&mut Item) -> Result<(), ApiError>,
    ) -> Result<Started, ApiError> {
        self.serve(|world| {
            let before = world.living(id)?;
            if before.phase != Phase::Running {
                return Err(ApiError::Busy);
            }
            let mut after = before.clone();
            change(&mut after)?;
            (after.version, after.wanted_size) = (before.version + 1, after.size);
            if after.id != id {
                world.set(id, Instant::now(), None);
            }
            let during = Item {
                size: before.size,
                ..in_phase(Phase::Updating, &after)
            };
            Ok(world.work(during, after, self.traits.work))
        })
        .await
    }

    pub async fn resize(&self, id: &str, size: u32) -> Result<Started, ApiError> {
        let resize = |item: &mut Item| {
            item.size = size;
            Ok(())
        };
        self.change(id, resize).await
    }

    pub async fn delete(&self, id: &str) -> Result<Started, ApiError> {
        self.serve(|world| match world.living(id)? {
            item if item.size == PROTECTED => Err(ApiError::Protected),
            item if item.phase == Phase::Deleting => Err(ApiError::AlreadyDeleting),
            item if !matches!(item.phase, Phase::Running | Phase::Failed) => Err(ApiError::Busy),
            item => {
                let [during, after] =
                    [Phase::Deleting, Phase::Deleted].map(|it| in_phase(it, &item));
                Ok(world.work(during, after, self.traits.work))
            }
        })
        .await
    }

    /// Makes the last write to this object a synchronous one, which was never seen under way.
    pub fn finish_work(&self, id: &str) {
        let mut world = self.world();
        let history = world.histories.get_mut(id).unwrap();
        let (_, outcome) = history.pop().unwrap();
        history.retain(|(from, _)| *from < Instant::now());
        history.push((Instant::now(), outcome));
    }

    pub async fn sign_in(&self) {
        sleep(self.traits.latency).await;
        self.world().token_has_expired = false;
    }

    // The rest looks on from outside, with no lag and no token.

    pub fn expire_token(&self) {
        self.world().token_has_expired = true;
    }

    pub fn items(&self) -> Vec<Item> {
        self.world().all_at(Instant::now())
    }

    pub async fn ids(&self) -> Vec<String> {
        self.items().into_iter().map(|item| item.id).collect()
    }

    pub fn matches(&self, id: &str, spec: &Spec) -> bool {
        let item = self.world().living(id);
        item.is_ok_and(|item| {
            item.phase == Phase::Running && !item.is_stopped && item.size == spec.size
        })
    }

    pub fn remove(&self, id: &str) {
        self.world().set(id, Instant::now(), None);
    }

    pub fn made(&self) -> usize {
        self.world().made
    }

    pub fn most_at_once(&self) -> usize {
        self.world().most_at_once
    }
}

fn in_phase(phase: Phase, item: &Item) -> Item {
    Item {
        phase,
        ..item.clone()
    }
}
