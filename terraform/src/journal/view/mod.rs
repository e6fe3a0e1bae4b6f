//! One process's view of the journal, and the changes that applies, imports and states make to it.

mod renames;
mod shared_ids;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Write};

use crudline::RequestKey;

use self::shared_ids::Sharing;
use super::entry::{Entry, Rename, Stage, Trace, now_unix_ms};
use super::folder::{self, Owner};
use super::log::{Log, Object, Sighting, about};
use super::{Create, Earlier, Endpoint, Holding, Location, Subject, system};

/// The keys of the entries that have one salt, by resource type and salted arguments.
type ByArguments = BTreeMap<(String, String), Vec<RequestKey>>;

/// Use it between [`open`](Self::open) and [`commit`](Self::commit). Its methods block.
#[derive(Default)]
pub(crate) struct JournalView {
    location: Location,
    /// Absent while the provider's configuration is not known.
    endpoint: Option<Endpoint>,
    word: String,
    salt: String,
    lock: Option<File>,
    presence: Option<File>,
    is_loaded: bool,
    is_surveyed: bool,
    /// Ours, and those that were there when we began. A later one belongs to a concurrent run.
    logs: BTreeMap<String, Log>,
    /// What no create of ours has been offered yet. Entries with our credentials sort first.
    unoffered: BTreeMap<(bool, String), ByArguments>,
    /// The creates that had been answered for good when we began. One that is delivered later
    /// belongs to a concurrent run, or to another alias of the provider in our own.
    delivered_before: BTreeSet<RequestKey>,
    is_owner: bool,
    answered: BTreeSet<RequestKey>,
    sharings: BTreeMap<Object, Sharing>,
}

pub(crate) enum Offer {
    Of(Box<Earlier>),
    /// A match will be free as soon as its owner has exited.
    Soon,
    Nothing,
}

pub(crate) enum Change {
    Claim,
    Learn(Box<Trace>),
    /// The create has finished, and this is all that it saw.
    Finish(Box<Trace>),
    /// Core is about to be given the ID.
    Answer,
    /// Core may have missed the ID.
    Doubt,
    /// Core has shut us down in order, with the ID in its hands.
    Deliver,
    /// A run has found a renamed object under its new ID.
    Follow,
    Abandon,
    End,
}

impl JournalView {
    pub(super) fn new(location: Location, endpoint: Option<Endpoint>) -> Self {
        Self {
            location,
            endpoint,
            word: folder::word_of(RequestKey::random()),
            salt: RequestKey::random().to_string(),
            ..Self::default()
        }
    }

    /// Locks the folder, and catches up with other processes.
    pub(super) fn open(&mut self) -> io::Result<()> {
        let lock = folder::lock(&self.location.folder)?;
        if !std::mem::take(&mut self.is_loaded) && lock.is_some() {
            self.logs = folder::load(&self.location)?;
            self.unoffered.clear();
            for found in self.creates().into_iter().filter(Earlier::is_here) {
                if found.entry.stage == Stage::Delivered || self.owner(&found) == Owner::Leaving {
                    self.delivered_before.insert(found.entry.trace.key);
                }
                let (entry, is_foreign) = (found.entry, !found.same_credentials);
                let group = self.unoffered.entry((is_foreign, entry.salt)).or_default();
                let keys = group.entry((entry.resource, entry.config)).or_default();
                keys.push(entry.trace.key);
            }
        }
        self.logs.values_mut().try_for_each(Log::catch_up)?;
        self.lock = lock;
        Ok(())
    }

    /// Makes the changes durable, and unlocks the folder. If that fails, they are forgotten.
    pub(super) fn commit(&mut self) -> io::Result<()> {
        if let Some(_until_the_end) = self.lock.take() {
            let path = &self.location.folder;
            if self.is_owner && self.presence.is_none() {
                self.presence = Some(folder::add_owner(path, &self.word)?);
            }
            self.logs.retain(|word, log| {
                let is_spent = log.entries.is_empty() && folder::owner(path, word) == Owner::Dead;
                !(is_spent && log.remove().is_ok())
            });
            // Every log is tried, since one that fails gives up its seal.
            let results = Vec::from_iter(self.logs.values_mut().map(Log::commit));
            results.into_iter().collect::<io::Result<()>>()?;
        }
        self.is_loaded = true;
        Ok(())
    }

    /// Records what is about to be sent, and returns our word unless the journal is off.
    pub(super) fn begin(&mut self, subject: Subject, trace: Trace) -> io::Result<Option<String>> {
        let (path, salt) = (&self.location.folder, &self.salt);
        let Some(endpoint) = self.endpoint else {
            return Ok(None);
        };
        if self.lock.is_none() {
            system::make_private_folder(path).map_err(about(path))?;
            (self.lock, self.presence) = (folder::lock(path)?, None);
        }
        let (resource, config, rename) = match subject {
            Subject::Create(create) => (create.resource, create.config.salted(salt), None),
            Subject::Rename(from) => {
                let rename = Rename {
                    from,
                    followed_unix_ms: None,
                };
                (rename.from.resource.clone(), String::new(), Some(rename))
            }
        };
        self.is_owner = true;
        let log = self.logs.entry(self.word.clone());
        let log = log.or_insert_with(|| Log::new(path, &self.word));
        log.put(Entry {
            trace,
            stage: Stage::Open,
            owner: self.word.clone(),
            began_unix_ms: now_unix_ms(),
            resource,
            rename,
            workspace: self.location.workspace.clone(),
            salt: salt.clone(),
            endpoint: endpoint.place.salted(salt),
            credentials: endpoint.credentials.map(|ours| ours.salted(salt)),
            config,
        });
        Ok(Some(self.word.clone()))
    }

    /// An earlier create that `create` repeats. None is offered twice, so two identical creates
    /// never pick up the same object.
    pub fn offer(&mut self, create: &Create) -> Offer {
        let mut unoffered = std::mem::take(&mut self.unoffered);
        let offer = unoffered.iter_mut().find_map(|((_, salt), group)| {
            let keys = group.get_mut(&(create.resource.clone(), create.config.salted(salt)))?;
            while let Some(key) = keys.pop() {
                let found = self.earlier(key);
                match found.as_ref().map(|it| (it.entry.stage, self.owner(it))) {
                    None | Some((Stage::Abandoned | Stage::Shared, _) | (_, Owner::Alive)) => {}
                    Some((Stage::Delivered, _)) if !self.delivered_before.contains(&key) => {}
                    Some((_, Owner::Dead)) => return found.map(Box::new).map(Offer::Of),
                    Some((_, Owner::Leaving)) => {
                        keys.push(key);
                        return Some(Offer::Soon);
                    }
                }
            }
            None
        });
        self.unoffered = unoffered;
        offer.unwrap_or(Offer::Nothing)
    }

    /// Changes an entry that is ours, or is still that of the `owner` that the caller saw.
    pub(super) fn change(
        &mut self,
        key: RequestKey,
        owner: Option<&str>,
        change: Change,
    ) -> Option<Earlier> {
        let Earlier {
            mut entry, word, ..
        } = self.earlier(key)?;
        let may_change = owner == Some(&entry.owner) || entry.owner == self.word;
        let log = self.logs.get_mut(&word).filter(|_| may_change)?;
        match change {
            Change::Claim => (entry.owner, self.is_owner) = (self.word.clone(), true),
            Change::Learn(trace) => entry.trace.learn(*trace),
            Change::Finish(mut trace) => {
                entry.trace.last_uid = trace.uid().map(str::to_owned);
                entry.trace.secrets.append(&mut trace.secrets);
                entry.trace.has_all_secrets |= word == self.word;
            }
            Change::Answer => {
                self.answered.insert(key);
                entry.stage = Stage::Answered;
            }
            Change::Doubt => {
                self.answered.remove(&key);
                entry.stage = Stage::Unwritten;
            }
            Change::Deliver => entry.stage = Stage::Delivered,
            Change::Follow => entry.rename.as_mut()?.followed_unix_ms = Some(now_unix_ms()),
            Change::Abandon => entry.stage = Stage::Abandoned,
            Change::End => {
                log.end(key);
                return None;
            }
        }
        log.put(entry);
        self.earlier(key)
    }

    pub(super) fn held(&mut self, holding: Holding) {
        let shared = self.note_holder(&holding);
        self.end_entries_of(holding);
        if let Some(entry) = shared {
            self.keep_as_shared(entry);
        }
    }

    fn end_entries_of(&mut self, holding: Holding) {
        for log in self.logs.values_mut() {
            holding.key.into_iter().for_each(|key| log.end(key));
        }
        let Some(id) = holding.id.clone() else {
            return;
        };
        self.end_stored_renames(&holding);
        // Its key and uid show whose it is, or it may have left this ID to a create of ours.
        let is_accounted_for = holding.key.is_some() && holding.uid.is_some();
        if is_accounted_for || self.renames_of(&holding).iter().any(Earlier::has_moved) {
            return;
        }
        let object = (holding.resource, id);
        for (word, log) in &mut self.logs {
            let (first, uid) = (log.entries.values().next(), holding.uid.clone());
            // Our own creates come after the state, whose objects they may replace.
            let Some(entry) = first.filter(|_| *word != self.word) else {
                continue;
            };
            // IDs repeat between accounts and endpoints, so there it may be a namesake.
            match (
                is_at(self.endpoint, entry),
                has_credentials(self.endpoint, entry),
            ) {
                (true, true) => log.note(&object, uid, Sighting::InState),
                (false, _) if holding.key.is_some() => {}
                _ => log.note(&object, uid, Sighting::Imported),
            }
        }
    }

    pub(super) fn imported(&mut self, object: &Object) {
        for log in self.logs.values_mut() {
            log.note(object, None, Sighting::Imported);
        }
    }

    /// The creates of runs that ended without seeing them through.
    pub fn unfinished(&mut self) -> Vec<Earlier> {
        let mut creates = self.creates();
        creates.retain(|it| !it.entry.stage.is_silent() && self.owner(it) == Owner::Dead);
        creates
    }

    /// The entries for a plan to report, once. It may yet show in state an object that core was
    /// given, so those are left to the next plan.
    pub fn survey(&mut self) -> Vec<Earlier> {
        if std::mem::replace(&mut self.is_surveyed, true) {
            return Vec::new();
        }
        let (answered, reported): (Vec<_>, _) =
            (self.unfinished().into_iter()).partition(|found| found.entry.stage == Stage::Answered);
        for Earlier { entry, .. } in answered.into_iter().filter(Earlier::is_here) {
            self.change(entry.trace.key, Some(&entry.owner), Change::Doubt);
        }
        reported
    }

    pub fn earlier(&self, key: RequestKey) -> Option<Earlier> {
        self.logs.iter().find_map(|(word, log)| {
            let entry = log.entries.get(&key)?;
            Some(Earlier {
                word: word.clone(),
                is_copy: log.is_copy,
                is_vouched_for: self.location.recover.contains(word),
                same_workspace: entry.workspace == self.location.workspace,
                same_endpoint: is_at(self.endpoint, entry),
                same_credentials: has_credentials(self.endpoint, entry),
                entry: entry.clone(),
            })
        })
    }

    /// Tells the next run that our entries are worth waiting for.
    pub(super) fn announce_exit(&mut self) {
        let _ = self.presence.as_ref().map(|mut file| file.write_all(b"."));
    }

    /// Core has ended us in order, but it may work on for long before it writes what we answered.
    pub(super) fn close(&mut self) {
        for key in std::mem::take(&mut self.answered) {
            self.change(key, None, Change::Deliver);
        }
        self.is_owner = false;
        if self.presence.take().is_some() {
            folder::remove_owner(&self.location.folder, &self.word);
        }
    }

    fn creates(&self) -> Vec<Earlier> {
        let entries = self.logs.values().flat_map(|log| log.entries.values());
        let creates = entries.filter(|entry| entry.rename.is_none());
        creates
            .filter_map(|it| self.earlier(it.trace.key))
            .collect()
    }

    fn owner(&self, earlier: &Earlier) -> Owner {
        folder::owner(&self.location.folder, &earlier.entry.owner)
    }
}

fn is_at(endpoint: Option<Endpoint>, entry: &Entry) -> bool {
    endpoint.is_some_and(|endpoint| endpoint.place.salted(&entry.salt) == entry.endpoint)
}

fn has_credentials(endpoint: Option<Endpoint>, entry: &Entry) -> bool {
    let credentials = endpoint.and_then(|endpoint| endpoint.credentials);
    credentials.map(|it| it.salted(&entry.salt)) == entry.credentials
}
