//! Finds the renames that state has yet to show, and ends those that it shows.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Change, Earlier, Holding, JournalView, Owner};
use crate::journal::entry::{Rename, is_recent};

impl JournalView {
    /// The renames that may have taken an object from its stored ID, the latest first. There are
    /// several if one run after another was killed.
    pub fn renames_of(&self, stored: &Holding) -> Vec<Earlier> {
        let (mut renames, mut ids) = (BTreeMap::new(), Vec::from_iter(stored.id.clone()));
        while let Some(id) = ids.pop() {
            for found in self.renames_at(stored, &id) {
                let key = found.trace().key;
                if found.old_id() == Some(&id) && !renames.contains_key(&key) {
                    ids.extend(found.entry.ids().cloned());
                    renames.insert(key, found);
                }
            }
        }
        let mut renames = Vec::from_iter(renames.into_values());
        renames.sort_by_key(|found| Reverse(found.entry.began_unix_ms));
        renames
    }

    /// Ends a rename that reads have shown to be of no use, unless its process is still at work.
    pub fn end_rename(&mut self, rename: &Earlier) {
        if self.owner(rename) == Owner::Dead && rename.same_credentials {
            self.change(rename.trace().key, Some(&rename.entry.owner), Change::End);
        }
    }

    /// Core also shows us states that it has refreshed but not written. So the new ID is no proof
    /// soon after a run has followed the rename: that run may be where the ID came from.
    pub(super) fn end_stored_renames(&mut self, stored: &Holding) {
        let Some(id) = &stored.id else { return };
        for found in self.renames_at(stored, id) {
            let Earlier { entry, .. } = &found;
            let Some(Rename {
                from,
                followed_unix_ms,
            }) = &entry.rename
            else {
                continue;
            };
            if from.id == stored.id || followed_unix_ms.is_some_and(is_recent) {
                continue;
            }
            // The stored ID may also be from before an earlier rename, which this one was to undo.
            if !found.has_moved() && !self.renames_of(stored).is_empty() {
                continue;
            }
            // With it go the earlier ones, which would lead to where the object no longer is.
            let mut ended =
                Vec::from_iter(from.id.iter().flat_map(|old| self.renames_at(stored, old)));
            ended.retain(|it| it.entry.began_unix_ms <= entry.began_unix_ms);
            for Earlier { entry, .. } in ended {
                self.change(entry.trace.key, Some(&entry.owner), Change::End);
            }
        }
    }

    /// The renames of an object, from or to `id`.
    fn renames_at(&self, stored: &Holding, id: &str) -> Vec<Earlier> {
        let object = (stored.resource.clone(), id.to_owned());
        let entries = self.logs.values().flat_map(|log| log.entries_of(&object));
        let renames = entries.filter(|it| it.rename.iter().any(|it| it.from.may_be(stored)));
        let found = renames.filter_map(|entry| self.earlier(entry.trace.key));
        found.filter(Earlier::is_here).collect()
    }
}
