//! Which record holds each ID, as far as one runner and its clones have seen to that themselves.
//!
//! A host may delete one record's object while it creates another's under the same ID, in either
//! order. Neither operation can tell from the API what the other has done, so they meet here.

use std::collections::HashMap;
use std::fmt::{self, Display, Write};
use std::hash::{BuildHasher, BuildHasherDefault, Hasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use crate::duration::Nanos;
use crate::record::Moment;
use crate::{Progress, RequestKey};

/// An ID's hash. A long-lived process keeps one for every object that it has made.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct IdHash(u64);

type ById<T> = HashMap<IdHash, T, BuildHasherDefault<PassThroughHasher>>;

/// An [`IdHash`] needs no more hashing.
#[derive(Default)]
struct PassThroughHasher(u64);

impl Hasher for PassThroughHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.try_into().map_or(0, u64::from_ne_bytes);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// How many deletes and renames had ended at some time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Endings(u64);

#[derive(Default)]
pub(crate) struct Holders {
    hasher: RandomState,
    endings: AtomicU64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    latest_holders: ById<LatestHolder>,
    /// Part of the request key of each record that has first met the object since, as by an import.
    sharers: ById<Vec<u64>>,
    releases: ById<Release>,
    /// Old releases are cleared out whenever there are this many.
    clears_at: usize,
}

/// The record whose create or rename last took an ID.
struct LatestHolder {
    /// Part of its request key.
    key: u64,
    /// When, by the wall clock and by the steady one.
    at: Moment,
    instant: Instant,
}

/// The deletes and renames that are freeing an ID, or lately have.
#[derive(Default)]
struct Release {
    under_way: u32,
    /// One of them has sent its write, and has not ended.
    is_sent: bool,
    /// The name that a rename needs first, and is waiting for.
    waits_for: Option<IdHash>,
    last: Option<Freed>,
}

/// What the last delete or rename of an ID has left behind.
#[derive(Clone)]
pub(crate) struct Freed {
    ending: Endings,
    pub(crate) at: Instant,
    forget_at: Instant,
    /// The uid of the object that had the ID.
    pub(crate) uid: Option<Box<str>>,
}

/// One delete or rename, from before it takes its locks until it is dropped.
pub(crate) struct Releasing<'a> {
    holders: &'a Holders,
    id: IdHash,
    remember_for: Duration,
    is_sent: bool,
    uid: Option<Box<str>>,
}

impl Holders {
    pub(crate) fn hash(&self, id: &impl Display) -> IdHash {
        struct HashWriter<H>(H);

        impl<H: Hasher> Write for HashWriter<H> {
            fn write_str(&mut self, text: &str) -> fmt::Result {
                self.0.write(text.as_bytes());
                Ok(())
            }
        }

        let mut writer = HashWriter(self.hasher.build_hasher());
        // Only the ID's own `Display` can fail, and it has then written what it can.
        let _ = write!(writer, "{id}");
        IdHash(writer.0.finish())
    }

    /// This record's create or rename has given its object the ID.
    pub(crate) fn take(&self, id: IdHash, key: RequestKey, at: Moment) {
        let (mut state, key, instant) = (self.state(), key.entropy(), Instant::now());
        state
            .latest_holders
            .insert(id, LatestHolder { key, at, instant });
        state.sharers.remove(&id);
    }

    /// Notes that this record has just seen the object for the first time, as in an import. It then
    /// refers to the object that has the ID now, and may delete it.
    pub(crate) fn share(&self, id: IdHash, key: RequestKey) {
        let mut state = self.state();
        if state.latest_holders.contains_key(&id) {
            state.sharers.entry(id).or_default().push(key.entropy());
        }
    }

    /// Whether the ID has gone to a newer object than this record's.
    pub(crate) fn has_passed_on(&self, id: IdHash, record: &Progress, now: Moment) -> bool {
        self.state().has_passed_on(id, record, now)
    }

    /// This record's object no longer has the ID.
    pub(crate) fn give_up(&self, id: IdHash, record: &Progress, now: Moment) {
        let mut state = self.state();
        if !state.has_passed_on(id, record, now) {
            state.latest_holders.remove(&id);
            state.sharers.remove(&id);
        }
    }

    pub(crate) fn begin_release(&self, id: IdHash, remember_for: Duration) -> Releasing<'_> {
        let mut state = self.state();
        if state.releases.len() >= state.clears_at {
            let now = Instant::now();
            let is_recent = |freed: &Freed| now < freed.forget_at;
            let is_needed =
                |it: &Release| it.under_way > 0 || it.last.as_ref().is_some_and(is_recent);
            state.releases.retain(|_, release| is_needed(release));
            state.clears_at = 2 * state.releases.len() + 1;
        }
        state.releases.entry(id).or_default().under_way += 1;
        Releasing {
            holders: self,
            id,
            remember_for,
            is_sent: false,
            uid: None,
        }
    }

    pub(crate) fn has_releases(&self) -> bool {
        !self.state().releases.is_empty()
    }

    pub(crate) fn endings(&self) -> Endings {
        Endings(self.endings.load(Relaxed))
    }

    /// Whether a write that frees the ID is under way, or has ended after `since`.
    pub(crate) fn was_released_since(&self, id: IdHash, since: Endings) -> bool {
        let state = self.state();
        let release = state.releases.get(&id);
        release.is_some_and(|it| {
            it.is_sent || it.last.as_ref().is_some_and(|last| last.ending > since)
        })
    }

    /// Whether a write that frees the ID has been sent, and its operation has not ended.
    pub(crate) fn is_release_sent(&self, id: IdHash) -> bool {
        self.state()
            .releases
            .get(&id)
            .is_some_and(|release| release.is_sent)
    }

    pub(crate) fn last_freed(&self, id: IdHash) -> Option<Freed> {
        self.state().releases.get(&id)?.last.clone()
    }

    /// Whether another operation is going to free the ID. False if that operation is itself waiting
    /// for the ID that `own` frees, as when two objects swap names: they would wait for each other.
    pub(crate) fn will_be_freed(&self, id: IdHash, own: Option<&Releasing<'_>>) -> bool {
        let (mut state, own) = (self.state(), own.map(|own| own.id));
        let needs = |id: &IdHash| state.releases.get(id)?.waits_for;
        let is_circular = std::iter::successors(Some(id), needs)
            .take(state.releases.len() + 1)
            .any(|needed| Some(needed) == own);
        let will_be = !is_circular && state.releases.get(&id).is_some_and(|it| it.under_way > 0);
        if let Some(own) = own.and_then(|own| state.releases.get_mut(&own)) {
            own.waits_for = will_be.then_some(id);
        }
        will_be
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn has_passed_on(&self, id: IdHash, record: &Progress, now: Moment) -> bool {
        let key = record.key.entropy();
        // If the record's object was made later, by another process, it is the latest holder's that is gone.
        let is_older = |holder: &LatestHolder| {
            record
                .created
                .is_some_and(|made| holder.precedes(made, now))
        };
        let is_newer = |holder: &LatestHolder| holder.key != key && !is_older(holder);
        self.latest_holders.get(&id).is_some_and(is_newer)
            && !self.sharers.get(&id).is_some_and(|all| all.contains(&key))
    }
}

impl LatestHolder {
    /// Whether it may have taken the ID before `made`. If the wall clock has stepped back since,
    /// a later object bears an earlier time, so their ages are compared too.
    fn precedes(&self, made: Moment, now: Moment) -> bool {
        /// Rounding can make two runs' times for one moment differ by up to this much.
        const ROUNDING: Nanos = Nanos::from_millis(10);

        let age = Nanos::of(self.instant.elapsed());
        made.since(self.at) > ROUNDING || age > now.since(made) + ROUNDING
    }
}

impl Releasing<'_> {
    /// The write is about to be sent, to the object with this uid.
    pub(crate) fn note_send(&mut self, uid: Option<&str>) {
        (self.is_sent, self.uid) = (true, uid.map(Into::into));
        self.holders
            .state()
            .releases
            .entry(self.id)
            .or_default()
            .is_sent = true;
    }
}

impl Drop for Releasing<'_> {
    fn drop(&mut self) {
        let mut state = self.holders.state();
        let release = state.releases.entry(self.id).or_default();
        (release.under_way, release.waits_for) = (release.under_way.saturating_sub(1), None);
        if self.is_sent {
            let (ending, at) = (
                self.holders.endings.fetch_add(1, Relaxed) + 1,
                Instant::now(),
            );
            release.is_sent = false;
            release.last = Some(Freed {
                ending: Endings(ending),
                at,
                forget_at: at + self.remember_for,
                uid: self.uid.take(),
            });
        }
    }
}
