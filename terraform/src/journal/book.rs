//! One process's view of the journal, and the changes that applies, imports and states make to it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Write};

use crudline::RequestKey;

use super::entry::{Entry, Stage, Trace, since_1970};
use super::folder::{self, Folder, Owner, WORD_LENGTH};
use super::log::{Import, Log, Object};
use super::{Create, Earlier, Endpoint, Holding, Location, unix};

/// The keys of the entries that have one salt, by resource type and salted arguments.
type ByArguments = BTreeMap<(String, String), Vec<RequestKey>>;

/// Use it between [`open`](Self::open) and [`commit`](Self::commit). Its methods block.
pub(super) struct Book {
    location: Location,
    /// Absent while the provider's configuration is not known.
    endpoint: Option<Endpoint>,
    word: String,
    salt: String,
    folder: Option<Folder>,
    presence: Option<File>,
    is_loaded: bool,
    /// Ours, and those that were there when we began. A later one belongs to a concurrent run.
    logs: BTreeMap<String, Log>,
    /// What no create of ours has been offered yet. Entries with our credentials sort first.
    unoffered: BTreeMap<(bool, String), ByArguments>,
    /// Whether we have ever begun or claimed a create.
    owns: bool,
    answered: BTreeSet<RequestKey>,
}

pub(super) enum Offer {
    Of(Box<Earlier>),
    /// A match will be free as soon as its owner has exited.
    Soon,
    Nothing,
}

impl Book {
    pub fn new(location: Location, endpoint: Option<Endpoint>) -> Self {
        let random = || RequestKey::random().to_string();
        Self {
            location,
            endpoint,
            word: random().chars().take(WORD_LENGTH).collect(),
            salt: random(),
            folder: None,
            presence: None,
            is_loaded: false,
            logs: BTreeMap::new(),
            unoffered: BTreeMap::new(),
            owns: false,
            answered: BTreeSet::new(),
        }
    }

    /// Locks the folder, and catches up with other processes.
    pub fn open(&mut self) -> io::Result<()> {
        let folder = Folder::lock(&self.location.folder)?;
        if let Some(folder) = folder.as_ref().filter(|_| !self.is_loaded) {
            self.logs = folder.load(&self.location.dismiss)?;
            self.unoffered = self.index();
        }
        self.is_loaded = false;
        self.logs.values_mut().try_for_each(Log::catch_up)?;
        (self.folder, self.is_loaded) = (folder, true);
        Ok(())
    }

    /// Makes the changes durable, and unlocks the folder. If that fails, they are forgotten.
    pub fn commit(&mut self) -> io::Result<()> {
        let Some(folder) = self.folder.take() else {
            return Ok(());
        };
        self.is_loaded = false;
        if self.owns && self.presence.is_none() {
            self.presence = Some(folder.add_owner(&self.word)?);
        }
        self.logs.retain(|word, log| {
            let is_spent =
                log.entries.is_empty() && folder::owner(&folder.path, word) == Owner::Dead;
            !(is_spent && log.remove().is_ok())
        });
        // Every log is tried, since one that fails gives up its seal.
        let logs = self.logs.values_mut();
        logs.map(|log| log.commit(&folder.handle))
            .fold(Ok(()), Result::and)?;
        self.is_loaded = true;
        Ok(())
    }

    fn index(&self) -> BTreeMap<(bool, String), ByArguments> {
        let mut index = BTreeMap::<_, ByArguments>::new();
        let entries = self.logs.values().flat_map(|log| log.entries.values());
        for entry in entries.filter(|entry| self.is_here(entry)) {
            let group = (!self.has_credentials_of(entry), entry.salt.clone());
            let arguments = (entry.resource.clone(), entry.config.clone());
            let keys = index.entry(group).or_default().entry(arguments);
            keys.or_default().push(entry.trace.key);
        }
        index
    }

    /// Records a create that is about to be sent, and returns our word. An error means that there
    /// can be no folder.
    pub fn begin(&mut self, create: Create, trace: Trace) -> io::Result<String> {
        let (path, salt) = (&self.location.folder, &self.salt);
        if self.folder.is_none() || !self.owns {
            unix::make_private_folder(path)?;
        }
        if self.folder.is_none() {
            (self.folder, self.presence) = (Folder::lock(path)?, None);
        }
        let endpoint = self.endpoint.ok_or(io::ErrorKind::NotConnected)?;
        self.owns = true;
        let log = self.logs.entry(self.word.clone());
        log.or_insert_with(|| Log::new(path, &self.word))
            .put(Entry {
                trace,
                stage: Stage::Open,
                owner: self.word.clone(),
                began_unix_ms: since_1970().as_millis() as u64,
                resource: create.resource,
                name: create.name,
                workspace: self.location.workspace.clone(),
                salt: salt.clone(),
                endpoint: endpoint.place.salted(salt),
                credentials: endpoint.credentials.map(|ours| ours.salted(salt)),
                config: create.config.salted(salt),
            });
        Ok(self.word.clone())
    }

    /// An earlier create that `create` repeats. None is offered twice, so identical creates each
    /// answer for one.
    pub fn offer(&mut self, create: &Create) -> Offer {
        let mut unoffered = std::mem::take(&mut self.unoffered);
        let offer = unoffered.iter_mut().find_map(|((_, salt), by_arguments)| {
            let arguments = (create.resource.clone(), create.config.salted(salt));
            let keys = by_arguments.get_mut(&arguments)?;
            while let Some(key) = keys.pop() {
                let wanted = |earlier: &Earlier| earlier.entry.stage != Stage::Abandoned;
                let Some(earlier) = self.earlier(key).filter(wanted) else {
                    continue;
                };
                match self.owner(&earlier.entry) {
                    Owner::Dead => return Some(Offer::Of(Box::new(earlier))),
                    Owner::Alive => {}
                    Owner::Leaving => {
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

    /// Makes an entry ours, unless another process has claimed or imported it since it was `seen`.
    pub fn claim(&mut self, seen: &Entry) -> bool {
        let (word, mut won) = (self.word.clone(), false);
        self.edit(seen.trace.key, |entry| {
            won = entry.owner == seen.owner
                && (entry.stage == seen.stage || seen.stage != Stage::Open);
            if won {
                entry.owner = word;
            }
        });
        self.owns |= won;
        won
    }

    /// Adds to what is known of a create's object.
    pub fn learn(&mut self, mut trace: Trace) {
        self.edit(trace.key, |entry| {
            trace.secrets.append(&mut entry.trace.secrets);
            entry.trace = trace;
        });
    }

    pub fn set_stage(&mut self, key: RequestKey, stage: Stage) {
        self.edit(key, |entry| entry.stage = stage);
        match stage {
            Stage::Answered => self.answered.insert(key),
            _ => self.answered.remove(&key),
        };
    }

    pub fn end(&mut self, key: RequestKey) {
        self.logs.values_mut().for_each(|log| log.end(key));
    }

    /// Another process that has claimed the entry since it was `seen` may be sending it again.
    pub fn end_unless_claimed(&mut self, seen: &Entry) {
        let owner = self.earlier(seen.trace.key).map(|now| now.entry.owner);
        if owner.is_some_and(|owner| owner == seen.owner || owner == self.word) {
            self.end(seen.trace.key);
        }
    }

    /// Takes note of an object that state holds.
    pub fn held(&mut self, Holding { object, key }: &Holding) {
        let mut ended = Vec::from_iter(*key);
        // IDs may repeat between endpoints, as names do between regions.
        for (_, log) in self.logs.iter().filter(|(word, _)| **word != self.word) {
            let entries = log.entries_of(object).into_iter();
            ended.extend(
                entries
                    .filter(|entry| self.has_endpoint_of(entry))
                    .map(|entry| entry.trace.key),
            );
        }
        ended.into_iter().for_each(|key| self.end(key));
        if key.is_none() {
            self.imported(object, Import::InState);
        }
    }

    pub fn imported(&mut self, object: &Object, import: Import) {
        let endpoint = self.endpoint;
        for (_, log) in self.logs.iter_mut().filter(|(word, _)| **word != self.word) {
            // From another endpoint it may be a namesake, or the same object by another way.
            let first = log.entries.values().next();
            let is_sure = first.is_some_and(|entry| is_at(endpoint, entry));
            log.note(object, if is_sure { import } else { Import::Read });
        }
    }

    /// The entries for a plan to report. It may yet show in state an object that core was given,
    /// so those are left to the next plan.
    pub fn survey(&mut self) -> Vec<Earlier> {
        let keys = self.logs.values().flat_map(|log| log.entries.keys());
        let earlier = keys.filter_map(|key| self.earlier(*key));
        let (answered, reported): (Vec<_>, _) = earlier
            .filter(|earlier| self.owner(&earlier.entry) == Owner::Dead)
            .partition(|earlier| earlier.entry.stage == Stage::Answered);
        for Earlier { entry, .. } in answered {
            if self.is_here(&entry) {
                self.set_stage(entry.trace.key, Stage::Unwritten);
            }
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
                same_endpoint: self.has_endpoint_of(entry),
                same_credentials: self.has_credentials_of(entry),
                entry: entry.clone(),
            })
        })
    }

    /// Tells the next run that our entries are worth waiting for.
    pub fn announce_exit(&mut self) {
        if let Some(mut file) = self.presence.as_ref() {
            // On a full disk, the next run takes us for a concurrent one.
            let _ = file.write_all(b".");
        }
    }

    /// Core has ended us in order, so it will write what we answered.
    pub fn close(&mut self) {
        for key in std::mem::take(&mut self.answered) {
            self.end(key);
        }
        if let (Some(folder), Some(_)) = (&self.folder, self.presence.take()) {
            folder.remove_owner(&self.word);
        }
        self.owns = false;
    }

    fn edit(&mut self, key: RequestKey, change: impl FnOnce(&mut Entry)) {
        let mut logs = self.logs.values_mut();
        let found = logs.find_map(|log| Some((log.entries.get(&key)?.clone(), log)));
        if let Some((mut entry, log)) = found {
            change(&mut entry);
            log.put(entry);
        }
    }

    fn owner(&self, entry: &Entry) -> Owner {
        match entry.owner == self.word {
            true => Owner::Alive,
            false => folder::owner(&self.location.folder, &entry.owner),
        }
    }

    fn is_here(&self, entry: &Entry) -> bool {
        entry.workspace == self.location.workspace && self.has_endpoint_of(entry)
    }

    fn has_endpoint_of(&self, entry: &Entry) -> bool {
        is_at(self.endpoint, entry)
    }

    fn has_credentials_of(&self, entry: &Entry) -> bool {
        let credentials = self.endpoint.and_then(|endpoint| endpoint.credentials);
        credentials.map(|ours| ours.salted(&entry.salt)) == entry.credentials
    }
}

fn is_at(endpoint: Option<Endpoint>, entry: &Entry) -> bool {
    endpoint.is_some_and(|endpoint| endpoint.place.salted(&entry.salt) == entry.endpoint)
}
