//! An API whose objects go by a path such as `team/web`, and three resources over it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crudline::{Accepted, Capabilities, Cx, Deleted, Error, Resource, Status, Updated};
use tokio::time::{Instant, sleep};

use crate::dice::Dice;

pub type Record = crudline::Record<String, Entry>;

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub uid: u32,
    pub path: String,
    pub size: u32,
    /// Only a create's reply has it.
    pub secret: Option<u32>,
}

#[derive(Debug, Clone)]
pub struct Spec {
    pub path: String,
    pub size: u32,
}

pub fn spec(path: &str, size: u32) -> Spec {
    Spec {
        path: path.to_owned(),
        size,
    }
}

type Entries = BTreeMap<String, Entry>;

pub struct State {
    pub dice: Dice,
    /// One replica in three is this far behind.
    pub lag: Duration,
    /// A read of a path under a parent's old name is sent on to the new one.
    pub redirects: bool,
    pub loses_next_reply: bool,
    pub writes: u32,
    pub stale_reads: u32,
    history: Vec<(Instant, Entries)>,
    uids: u32,
}

#[derive(Clone)]
pub struct Directory(Arc<Mutex<State>>);

impl Directory {
    pub fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(State {
            dice: Dice(fastrand::Rng::with_seed(seed)),
            lag: Duration::ZERO,
            redirects: false,
            loses_next_reply: false,
            writes: 0,
            stale_reads: 0,
            history: vec![(Instant::now(), Entries::new())],
            uids: 0,
        })))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub fn entries(&self) -> Entries {
        self.state().history.last().unwrap().1.clone()
    }

    pub fn rename_parent(&self, from: &str, to: &str) {
        let moved = self.entries().into_values().map(|entry| {
            let path = entry.path.replacen(from, to, 1);
            (path.clone(), Entry { path, ..entry })
        });
        let moved = moved.collect();
        self.state().history.push((Instant::now(), moved));
    }

    async fn travel(&self) {
        let latency = self.state().dice.between(0.001, 0.5);
        sleep(latency).await;
    }

    async fn write<T>(
        &self,
        change: impl FnOnce(&mut Entries, u32) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.travel().await;
        let mut entries = self.entries();
        let (reply, is_lost) = {
            let mut state = self.state();
            (state.writes, state.uids) = (state.writes + 1, state.uids + 1);
            let reply = change(&mut entries, state.uids);
            state.history.push((Instant::now(), entries));
            (reply, std::mem::take(&mut state.loses_next_reply))
        };
        self.travel().await;
        if is_lost {
            Err(Error::ambiguous("reset"))
        } else {
            reply
        }
    }

    async fn get(&self, path: &str) -> Option<Entry> {
        let entry = {
            let mut state = self.state();
            let lag = if state.dice.below(3) == 0 {
                state.lag
            } else {
                Duration::ZERO
            };
            let shows = |(since, _): &(Instant, _)| *since + lag <= Instant::now();
            let shown = state.history.iter().rposition(shows).unwrap_or(0);
            state.stale_reads += u32::from(shown + 1 < state.history.len());
            let entries = &state.history[shown].1;
            let earlier = state.history[..shown]
                .iter()
                .rev()
                .find_map(|(_, old)| old.get(path));
            let redirected = earlier.and_then(|old| entries.values().find(|it| it.uid == old.uid));
            entries
                .get(path)
                .or(redirected.filter(|_| state.redirects))
                .cloned()
        };
        self.travel().await;
        entry
    }
}

/// The client chooses the path, and the object has a uid, a secret and a `current_id`.
pub type Roles = Kind<0>;
/// The client chooses the path, and that is all that tells objects apart.
pub type Names = Kind<1>;
/// A create is a `PUT`, and the path is known only from its reply.
pub type Grants = Kind<2>;

pub struct Kind<const KIND: u8>(pub Directory);

impl<const KIND: u8> Resource for Kind<KIND> {
    type Id = String;
    type Spec = Spec;
    type State = Entry;

    const NAME: &'static str = "entry";
    const CAPABILITIES: Capabilities = match KIND {
        0 => Capabilities::new()
            .update()
            .id()
            .rename()
            .uid()
            .current_id(),
        1 => Capabilities::new().update().id().rename(),
        _ => Capabilities::new().idempotent_create(),
    };

    async fn create(&self, spec: &Spec, _: &Cx<Entry>) -> Result<Accepted<String, Entry>, Error> {
        let Spec { path, size } = spec.clone();
        let put = |entries: &mut Entries, uid| {
            if KIND != 2 && entries.contains_key(&path) {
                return Err(Error::conflict("that path is taken"));
            }
            let entry = Entry {
                uid,
                path: path.clone(),
                size,
                secret: None,
            };
            entries.insert(path.clone(), entry.clone());
            Ok(Accepted::new(path).with_state(Entry {
                secret: Some(7),
                ..entry
            }))
        };
        self.0.write(put).await
    }

    async fn read(&self, path: &String, cx: &Cx<Entry>) -> Result<Status<Entry>, Error> {
        let secret = cx.last_state().and_then(|last| last.secret);
        let entry = self.0.get(path).await;
        Ok(entry.map_or(Status::Gone, |entry| {
            Status::Ready(Entry { secret, ..entry })
        }))
    }

    async fn update(
        &self,
        path: &String,
        spec: &Spec,
        _: &Cx<Entry>,
    ) -> Result<Updated<String, Entry>, Error> {
        let put = |entries: &mut Entries, _| {
            if *path != spec.path && entries.contains_key(path) && entries.contains_key(&spec.path)
            {
                return Err(Error::fatal("that path is taken"));
            }
            let old = entries
                .remove(path)
                .ok_or_else(|| Error::not_found("404"))?;
            let Spec { path, size } = spec.clone();
            entries.insert(
                path.clone(),
                Entry {
                    path: path.clone(),
                    size,
                    ..old
                },
            );
            Ok(Updated::Renamed(Accepted::new(path)))
        };
        self.0.write(put).await
    }

    async fn delete(
        &self,
        path: &String,
        _: Option<&Spec>,
        _: &Cx<Entry>,
    ) -> Result<Deleted, Error> {
        let remove =
            |entries: &mut Entries, _| entries.remove(path).ok_or_else(|| Error::not_found("404"));
        self.0.write(remove).await.map(|_| Deleted::Accepted(None))
    }

    fn settled(&self, spec: &Spec, seen: &Entry) -> bool {
        (&spec.path, spec.size) == (&seen.path, seen.size)
    }

    fn id(&self, spec: &Spec) -> Option<String> {
        (KIND != 2).then(|| spec.path.clone())
    }

    fn uid(&self, entry: &Entry) -> Option<String> {
        (KIND == 0).then(|| entry.uid.to_string())
    }

    fn current_id(&self, entry: &Entry) -> Option<String> {
        Some(entry.path.clone())
    }

    fn same_arguments(&self, one: &Entry, other: &Entry) -> Option<bool> {
        Some((&one.path, one.size) == (&other.path, other.size))
    }

    fn missing_secret(&self, entry: &Entry) -> Option<String> {
        (KIND == 0 && entry.secret.is_none()).then(|| "secret".to_owned())
    }

    fn states_equal(one: &Entry, other: &Entry) -> Option<bool> {
        Some(one == other)
    }
}
