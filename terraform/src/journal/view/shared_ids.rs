//! Two objects in state can have one ID, if a run ends before it has deleted the older. The ID then
//! leads to the newer, so deleting the older must send nothing.
//!
//! Only a plan is shown both, and the apply is another process. So the newer one's entry stays.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crudline::RequestKey;

use super::{Earlier, Holding, JournalView, is_at};
use crate::journal::entry::{Entry, Stage};
use crate::journal::log::Log;

/// What this process has been shown of an ID that an earlier run's create has got.
pub(super) struct Sharing {
    latest_create: Entry,
    /// The keys of the objects in state that have the ID.
    holders: BTreeSet<Option<RequestKey>>,
}

impl JournalView {
    /// Call it before the sight of `holding` ends any entry. Gives the entry to keep, if it and an
    /// older object have now both been seen.
    pub(super) fn note_holder(&mut self, holding: &Holding) -> Option<Entry> {
        let object = (holding.resource.clone(), holding.id.clone()?);
        if !self.sharings.contains_key(&object) {
            let earlier_logs = self.logs.iter().filter(|(word, _)| **word != self.word);
            let creates = (earlier_logs.flat_map(|(_, log)| log.entries_of(&object)))
                .filter(|it| it.rename.is_none() && it.trace.id == holding.id)
                .filter(|it| is_at(self.endpoint, it));
            let sharing = Sharing {
                latest_create: creates.max_by_key(|it| it.began_unix_ms)?.clone(),
                holders: BTreeSet::new(),
            };
            self.sharings.insert(object.clone(), sharing);
        }
        let Sharing {
            latest_create,
            holders,
        } = self.sharings.get_mut(&object)?;
        holders.insert(holding.key);
        let is_shared = holders.len() > 1 && holders.contains(&Some(latest_create.trace.key));
        is_shared.then(|| latest_create.clone())
    }

    pub(super) fn keep_as_shared(&mut self, entry: Entry) {
        (self.logs.values_mut()).for_each(|log| log.end(entry.trace.key));
        let log = self.logs.entry(self.word.clone());
        let log = log.or_insert_with(|| Log::new(&self.location.folder, &self.word));
        log.put(Entry {
            stage: Stage::Shared,
            ..entry
        });
    }

    /// Whether an earlier run has given the ID of `stored` to another object.
    pub fn has_passed_on(&self, stored: &Holding, created: Option<SystemTime>) -> bool {
        let Some(id) = &stored.id else { return false };
        let object = (stored.resource.clone(), id.clone());
        let has_taken_it = |found: Earlier| {
            let Earlier { entry, .. } = &found;
            let began = UNIX_EPOCH + Duration::from_millis(entry.began_unix_ms);
            let is_newer = match &entry.rename {
                None => entry.stage == Stage::Shared && Some(entry.trace.key) != stored.key,
                Some(rename) => {
                    let has_landed = found.has_moved() || rename.followed_unix_ms.is_some();
                    let is_of_another = rename.from.id != stored.id && !rename.from.may_be(stored);
                    has_landed && is_of_another && created.is_some_and(|made| made < began)
                }
            };
            is_newer && found.is_here() && found.same_credentials
        };
        let entries = self.logs.values().flat_map(|log| log.entries_of(&object));
        (entries.filter_map(|it| self.earlier(it.trace.key))).any(has_taken_it)
    }
}
