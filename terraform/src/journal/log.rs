//! The creates and renames that one process began: `<word>.jsonl`, to which each change adds a line.
//!
//! Beside it, `<word>.seal` has the log's [stamp](system::stamp) as of its last change. A log that
//! doesn't fit its seal has been copied or restored, and is never sealed again.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crudline::RequestKey;
use serde::{Deserialize, Serialize};

use super::entry::{Entry, Stage, differ};
use super::system;

pub(super) const EXTENSION: &str = "jsonl";
const SEAL: &str = "seal";
const VERSION: u32 = 3;
/// Its lines mean the same in `VERSION`, so such a log is continued after a second version line.
const PREVIOUS_VERSION: u32 = 2;
/// About 70,000 creates.
const MAX_BYTES: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    Version(u32),
    /// Replaces any earlier entry with its key.
    Entry(Box<Entry>),
    Ended(RequestKey),
    /// Kept apart from the entries, since one that has only a key may turn out to be this object's.
    /// The last field is the object's uid.
    Seen(Object, Sighting, #[serde(default)] Option<String>),
}

/// A resource type and an ID.
pub(super) type Object = (String, String);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Sighting {
    /// Read for an import, which may not have been stored. Or in a state that may be another account's.
    Imported,
    InState,
}

#[derive(Default)]
pub(super) struct Log {
    path: PathBuf,
    pub entries: BTreeMap<RequestKey, Entry>,
    pub is_copy: bool,
    by_object: BTreeMap<Object, BTreeSet<RequestKey>>,
    sightings: BTreeMap<Object, BTreeMap<Option<String>, Sighting>>,
    /// The creates that may yet turn out to have made any object of their type.
    undelivered: BTreeSet<RequestKey>,
    version: u32,
    /// The file as last read or written, and the length of its whole lines.
    stamp: String,
    length: u64,
    unwritten: Vec<Line>,
}

impl Log {
    pub fn new(folder: &Path, word: &str) -> Self {
        Self {
            path: folder.join(word).with_extension(EXTENSION),
            ..Self::default()
        }
    }

    /// Reads what other processes have added.
    pub fn catch_up(&mut self) -> io::Result<()> {
        self.read().map_err(about(&self.path))
    }

    fn read(&mut self) -> io::Result<()> {
        let file = match fs::metadata(&self.path) {
            Ok(file) if file.len() >= self.length => file,
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            // It was dismissed, or overwritten with an earlier copy.
            missing_or_shorter => {
                let path = std::mem::take(&mut self.path);
                (*self, self.path) = (Self::default(), path);
                return missing_or_shorter.map_or(Ok(()), |_| self.read());
            }
        };
        let stamp = system::stamp(&file);
        if stamp == self.stamp {
            return Ok(());
        }
        let seal = read_from(&self.path.with_extension(SEAL), 0);
        let is_sealed = seal.is_ok_and(|seal| seal == stamp.as_bytes());
        self.is_copy |= !(is_sealed && system::STAMP_TELLS_COPIES);
        self.stamp = stamp;
        let added = read_from(&self.path, self.length)?;
        // A last line without a newline was cut short by a crash. Its write never returned, so no
        // request followed it, and it can be ignored.
        let lines = added.split_inclusive(|byte| *byte == b'\n');
        for line in lines.filter(|line| line.ends_with(b"\n")) {
            self.length += line.len() as u64;
            match serde_json::from_slice(line) {
                Ok(Line::Version(version @ (PREVIOUS_VERSION | VERSION))) => self.version = version,
                Ok(Line::Version(_)) => return Err(io::Error::other("a newer release wrote it")),
                Ok(line) => self.replay(&line),
                Err(_) if line.trim_ascii().is_empty() => {}
                Err(error) => return Err(io::Error::other(format!("it is damaged ({error})"))),
            }
        }
        Ok(())
    }

    fn replay(&mut self, line: &Line) {
        match line {
            Line::Version(_) => {}
            Line::Entry(entry) => {
                let key = entry.trace.key;
                for id in entry.ids() {
                    let object = (entry.resource.clone(), id.clone());
                    self.by_object.entry(object).or_default().insert(key);
                }
                match entry.stage.is_silent() || entry.rename.is_some() {
                    true => self.undelivered.remove(&key),
                    false => self.undelivered.insert(key),
                };
                self.entries.insert(key, Entry::clone(entry));
            }
            Line::Ended(key) => {
                self.entries.remove(key);
                self.undelivered.remove(key);
            }
            Line::Seen(object, how, uid) => {
                let by_uid = self.sightings.entry(object.clone()).or_default();
                by_uid.insert(uid.clone(), *how);
            }
        }
    }

    fn add(&mut self, line: Line) {
        self.replay(&line);
        self.unwritten.push(line);
    }

    /// Adds or replaces an entry, unless its object has been seen in state.
    pub fn put(&mut self, mut entry: Entry) {
        match self.sighting_of(&entry) {
            Some(Sighting::InState) => return self.end(entry.trace.key),
            Some(Sighting::Imported) if entry.stage == Stage::Open => entry.stage = Stage::Answered,
            _ => {}
        }
        if self.entries.get(&entry.trace.key) != Some(&entry) {
            self.add(Line::Entry(Box::new(entry)));
        }
    }

    /// An ID can be freed and taken again, so an object with another uid doesn't count.
    fn sighting_of(&self, entry: &Entry) -> Option<Sighting> {
        let goes_by_id = entry.rename.is_none() && entry.stage != Stage::Shared;
        let id = entry.trace.id.clone().filter(|_| goes_by_id)?;
        let by_uid = self.sightings.get(&(entry.resource.clone(), id))?.iter();
        let own = entry.trace.uid().or(entry.trace.uid_at_name.as_deref());
        let of_it = by_uid.filter(|(uid, _)| !differ(uid.as_deref(), own));
        of_it.map(|(_, sighting)| *sighting).max()
    }

    /// The entries that have had to do with this ID.
    pub fn entries_of(&self, object: &Object) -> impl Iterator<Item = &Entry> + use<'_> {
        let keys = self.by_object.get(object).into_iter().flatten();
        keys.filter_map(|key| self.entries.get(key))
    }

    pub fn end(&mut self, key: RequestKey) {
        if self.entries.contains_key(&key) {
            self.add(Line::Ended(key));
        }
    }

    pub fn note(&mut self, object: &Object, uid: Option<String>, sighting: Sighting) {
        let entries = Vec::from_iter(self.entries_of(object).cloned());
        let may_matter = !entries.is_empty() || !self.undelivered.is_empty();
        let noted = self.sightings.get(object).and_then(|it| it.get(&uid));
        if may_matter && noted < Some(&sighting) {
            self.add(Line::Seen(object.clone(), sighting, uid));
            entries.into_iter().for_each(|entry| self.put(entry));
        }
    }

    /// Writes the changes so far, and syncs them all at once.
    pub fn commit(&mut self) -> io::Result<()> {
        if self.unwritten.is_empty() {
            return Ok(());
        }
        self.append().map_err(|error| {
            // The log now lacks a change, so remove its seal: the next run then asks before it
            // picks anything up. Removing a file works even on a full disk.
            let _ = fs::remove_file(self.path.with_extension(SEAL));
            about(&self.path)(error)
        })
    }

    fn append(&mut self) -> io::Result<()> {
        let is_new = self.length == 0;
        let header = (self.version != VERSION).then_some(Line::Version(VERSION));
        let mut bytes = Vec::new();
        for line in header.into_iter().chain(self.unwritten.drain(..)) {
            serde_json::to_writer(&mut bytes, &line)?;
            bytes.push(b'\n');
        }
        // Windows can't shorten a file that is open for appending.
        let mut file = system::private_file().write(true).open(&self.path)?;
        if file.metadata()?.len() > self.length {
            file.set_len(self.length)?;
        }
        let mut seal = (system::private_file().write(true)).open(self.path.with_extension(SEAL))?;
        file.seek(SeekFrom::End(0))?;
        file.write_all(&bytes)?;
        self.length += bytes.len() as u64;
        self.version = VERSION;
        self.stamp = system::stamp(&file.metadata()?);
        if !self.is_copy {
            // Not synced: a seal that is lost only makes an apply stop and ask.
            seal.write_all(self.stamp.as_bytes())?;
        }
        file.sync_all()?;
        let folder = self.path.parent().filter(|_| is_new);
        folder.map_or(Ok(()), |folder| system::open_folder(folder)?.sync_all())
    }

    pub fn remove(&self) -> io::Result<()> {
        let _ = fs::remove_file(self.path.with_extension(SEAL));
        fs::remove_file(&self.path).map_err(about(&self.path))
    }
}

pub(super) fn read_from(path: &Path, offset: u64) -> io::Result<Vec<u8>> {
    // Opening a named pipe would block.
    let file = fs::metadata(path)?;
    if !file.is_file() || file.len() > MAX_BYTES {
        return Err(io::Error::other("it is no file, or over 256 MiB"));
    }
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(offset))?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Puts the path into an error.
pub(super) fn about(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::other(format!("{}: {error}", path.display()))
}
