//! One process's view of the journal, and the changes that applies, imports and states make to it.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::unix::process::parent_id;
use std::path::PathBuf;

use crudline::RequestKey;

use super::entry::{Entry, Object, Stage, UnixMillis, VERSION};
use super::folder::{Folder, Owner};
use super::scope::{Endpoint, Scope};
use super::{Create, Holding, Location};

/// All of its methods block.
pub(super) struct Book {
    pub path: PathBuf,
    pub scope: Scope,
    pub opened: UnixMillis,
    /// The entries that were there when the process began, oldest first. A later one belongs to a
    /// concurrent run. These copies only say which files to read; decisions use the files.
    index: Vec<Entry>,
    name: RequestKey,
    presence: Option<File>,
    /// Entries that this process has reported, or has a reason not to.
    pub dealt_with: BTreeSet<RequestKey>,
    /// Core has asked for a create, so its plan is complete.
    pub applying: bool,
    complained: bool,
}

pub(super) enum Claim {
    Won(Box<Entry>),
    /// A match will be free as soon as its owner has exited.
    Soon,
    Nothing,
}

/// What to do about an entry that can't be written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Otherwise {
    Leave,
    /// Without the change it could be adopted wrongly. Removing works even on a full disk.
    Remove,
}

impl Book {
    pub fn new(location: Location, endpoint: Option<Endpoint>) -> Self {
        Self {
            path: location.folder,
            scope: Scope {
                workspace: location.workspace,
                endpoint,
                run: parent_id(),
            },
            opened: UnixMillis::now(),
            index: Vec::new(),
            name: RequestKey::random(),
            presence: None,
            dealt_with: BTreeSet::new(),
            applying: false,
            complained: false,
        }
    }

    pub fn load(&mut self) {
        match Folder::lock(&self.path).and_then(|folder| folder.load()) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            loaded => self.index = self.tolerate(loaded).unwrap_or_default(),
        }
        let run = Some(self.scope.run);
        for key in self.select(|scope, entry| {
            entry.stage == Stage::Open
                && entry.credentials.is_some()
                && scope.has_credentials_of(entry)
        }) {
            self.edit(key, Otherwise::Leave, |entry, _| {
                entry.credentials_used_by = run
            });
        }
    }

    /// Records a create that is about to be sent, and says whether that worked.
    pub fn begin(&mut self, key: RequestKey, create: &Create) -> bool {
        let Some(endpoint) = self.scope.endpoint else {
            return false;
        };
        let salt = RequestKey::random().to_string();
        let entry = Entry {
            version: VERSION,
            key,
            owner: self.name,
            began: UnixMillis::now(),
            resource: create.resource.clone(),
            workspace: self.scope.workspace.clone(),
            endpoint: endpoint.place.salted(&salt),
            credentials: endpoint.credentials.map(|ours| ours.salted(&salt)),
            credentials_used_by: None,
            config: create.config.salted(&salt),
            salt,
            traceable: create.traceable,
            stage: Stage::Open,
            object: None,
            held: BTreeSet::new(),
            imported: BTreeSet::new(),
            answered: false,
            expected: None,
        };
        let written = self.attend().and_then(|folder| folder.write(&entry));
        self.tolerate(written).is_some()
    }

    /// Makes this process the owner of one entry that `create` may pick up.
    pub fn claim(&mut self, create: &Create) -> Claim {
        self.applying = true;
        let name = self.name;
        let candidates = |same_credentials| {
            self.select(|scope, entry| {
                entry.owner != name
                    && entry.stage == Stage::Open
                    && scope.matches(entry, create)
                    && scope.has_credentials_of(entry) == same_credentials
            })
        };
        let mut keys = [candidates(true), candidates(false)].concat();
        if !keys.is_empty() {
            let attending = self.attend().map(drop);
            if self.tolerate(attending).is_none() {
                keys.clear();
            }
        }
        let (scope, mut claim) = (self.scope.clone(), Claim::Nothing);
        for key in keys {
            let wanted = matches!(claim, Claim::Nothing | Claim::Soon);
            let edited = self.edit(key, Otherwise::Leave, |entry, owner| {
                if !scope.has_endpoint_of(entry) {
                    return;
                }
                // If it is still here after this apply, the next plan must say so.
                entry.expected = None;
                if wanted && entry.is_adoptable() && (create.traceable || entry.object.is_some()) {
                    match owner {
                        Owner::Killed | Owner::Exited => {
                            entry.owner = name;
                            // A later run may be given this one's process ID.
                            entry.credentials_used_by = None;
                        }
                        Owner::Leaving => claim = Claim::Soon,
                        Owner::Alive => {}
                    }
                }
            });
            if let Some(entry) = edited.filter(|entry| entry.owner == name) {
                claim = Claim::Won(Box::new(entry));
            }
        }
        claim
    }

    pub fn identify(&mut self, object: Object) {
        self.edit(object.progress.key(), Otherwise::Leave, |entry, _| {
            entry.object.get_or_insert(object);
            // The ID says for certain whether the user imported this object.
            entry.answered = false;
        });
    }

    pub fn set_stage(&mut self, key: RequestKey, stage: Stage) -> Option<Entry> {
        self.edit(key, Otherwise::Remove, |entry, _| entry.stage = stage)
    }

    pub fn discard(&mut self, key: RequestKey) {
        let removed = Folder::lock(&self.path).and_then(|folder| match folder.read(key) {
            Ok(entry) => folder.remove(&entry),
            Err(_) => Ok(()),
        });
        self.tolerate(removed);
        self.index.retain(|entry| entry.key != key);
    }

    /// Drops an entry whose object the API doesn't show, and says whether it did. Other credentials
    /// may be another account's, to which a killed create's object would look absent too.
    pub fn absent(&mut self, key: RequestKey) -> bool {
        let in_doubt = self.select(|scope, entry| {
            entry.key == key && entry.stage == Stage::Open && !scope.has_credentials_of(entry)
        });
        if in_doubt.is_empty() {
            self.discard(key);
        }
        in_doubt.is_empty()
    }

    /// Takes note of an object that state holds.
    pub fn held(&mut self, holding: &Holding) {
        let Holding { resource, id, key } = holding;
        let scope = self.scope.clone();
        let is_same_object = |entry: &Entry| match key {
            // IDs may repeat between endpoints, as names do between regions.
            Some(_) => {
                entry.id() == Some(id) && (scope.endpoint.is_none() || scope.has_endpoint_of(entry))
            }
            // It may have been imported through any alias, and on any machine.
            None => entry.may_be(id),
        };
        let keys = self.select(|_, entry| {
            Some(entry.key) == *key || (entry.resource == *resource && is_same_object(entry))
        });
        for candidate in keys {
            if Some(candidate) == *key {
                self.discard(candidate);
                continue;
            }
            self.edit(candidate, Otherwise::Remove, |entry, _| {
                if is_same_object(entry) {
                    entry.held.insert(id.clone());
                }
            });
        }
    }

    /// Takes note of an object that was read for an import. Only state can prove that it got there.
    pub fn imported(&mut self, resource: &str, id: &str) {
        for key in self.select(|_, entry| entry.resource == resource && entry.may_be(id)) {
            self.edit(key, Otherwise::Remove, |entry, _| {
                if entry.may_be(id) {
                    entry.imported.insert(id.to_owned());
                }
                if entry.is_imported() {
                    entry.expected = Some(UnixMillis::now());
                }
            });
        }
    }

    /// Tells the next run that this process's entries are worth waiting for.
    pub fn announce_exit(&mut self) {
        let announced = self.presence.as_ref().map(|mut file| file.write_all(b"."));
        self.tolerate(announced.transpose());
    }

    /// Leaves no sign of a kill behind.
    pub fn close(&mut self) {
        if let Some(_locked_until_removed) = self.presence.take() {
            let removed =
                Folder::lock(&self.path).and_then(|folder| folder.remove_owner(self.name));
            self.tolerate(removed);
        }
    }

    pub fn select(&self, test: impl Fn(&Scope, &Entry) -> bool) -> Vec<RequestKey> {
        let selected = self.index.iter().filter(|entry| test(&self.scope, entry));
        selected.map(|entry| entry.key).collect()
    }

    /// Changes an entry under the folder's lock, and returns it if it is then stored. One that is
    /// found to be in state is removed.
    pub fn edit(
        &mut self,
        key: RequestKey,
        otherwise: Otherwise,
        change: impl FnOnce(&mut Entry, Owner),
    ) -> Option<Entry> {
        let edited = Folder::lock(&self.path).and_then(|folder| {
            let Ok(before) = folder.read(key) else {
                return Ok(None);
            };
            let mut entry = before.clone();
            change(&mut entry, folder.owner(before.owner));
            if entry.is_held() {
                return folder.remove(&before).map(|()| None);
            }
            if entry != before {
                folder.write(&entry).inspect_err(|_| {
                    if otherwise == Otherwise::Remove {
                        let _ = folder.remove(&before);
                    }
                })?;
            }
            Ok(Some(entry))
        });
        let edited = self.tolerate(edited)?;
        if let Some(position) = self.index.iter().position(|entry| entry.key == key) {
            match &edited {
                Some(entry) => self.index[position] = entry.clone(),
                None => drop(self.index.remove(position)),
            }
        }
        edited
    }

    /// Locks the folder, having shown this process to be alive in it.
    fn attend(&mut self) -> io::Result<Folder> {
        let folder = Folder::create(&self.path)?;
        if self.presence.is_none() {
            self.presence = Some(folder.add_owner(self.name)?);
        }
        Ok(folder)
    }

    /// A journal that fails is no reason for anything else to.
    fn tolerate<T>(&mut self, result: io::Result<T>) -> Option<T> {
        if let Err(error) = &result
            && !std::mem::replace(&mut self.complained, true)
        {
            let folder = self.path.display();
            tracing::warn!(%folder, %error, "the journal failed, so a killed create may be lost");
        }
        result.ok()
    }
}
