//! The creates that one process began: `<word>.jsonl`, to which each change adds a line.
//!
//! Beside it, `<word>.seal` has the log's [stamp](unix::stamp) as of its last change. A log that
//! doesn't fit its seal has been copied or restored, and is never sealed again.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crudline::RequestKey;
use serde::{Deserialize, Serialize};

use super::entry::{Entry, Stage};
use super::unix;

pub(super) const EXTENSION: &str = "jsonl";
const SEAL: &str = "seal";
const VERSION: u32 = 2;
/// About 70,000 creates.
const MAX_BYTES: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    Version(u32),
    /// Replaces any earlier entry with its key.
    Entry(Box<Entry>),
    Ended(RequestKey),
    /// An entry that has only a key may turn out to be this object's.
    Import(Object, Import),
}

/// A resource type and an ID.
pub(super) type Object = (String, String);

/// How far the import of an object is known to have got.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Import {
    Read,
    InState,
}

#[derive(Default)]
pub(super) struct Log {
    path: PathBuf,
    pub entries: BTreeMap<RequestKey, Entry>,
    pub is_copy: bool,
    by_object: BTreeMap<Object, BTreeSet<RequestKey>>,
    resources: BTreeSet<String>,
    imports: BTreeMap<Object, Import>,
    /// The file as last read or written, and the length of its whole lines.
    stamp: String,
    length: u64,
    unwritten: Vec<Line>,
}

impl Log {
    pub fn new(folder: &Path, word: &str) -> Self {
        Self::at(folder.join(word).with_extension(EXTENSION))
    }

    fn at(path: PathBuf) -> Self {
        Self {
            path,
            ..Self::default()
        }
    }

    /// Reads what other processes have added.
    pub fn catch_up(&mut self) -> io::Result<()> {
        self.read().map_err(|error| about(&self.path, error))
    }

    fn read(&mut self) -> io::Result<()> {
        let file = match fs::metadata(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            file => Some(file?),
        };
        if file.as_ref().is_none_or(|file| file.len() < self.length) {
            *self = Self::at(self.path.clone());
        }
        let Some(stamp) = file
            .as_ref()
            .map(unix::stamp)
            .filter(|new| *new != self.stamp)
        else {
            return Ok(());
        };
        let seal = read_from(&self.path.with_extension(SEAL), 0);
        self.is_copy |= !seal.is_ok_and(|seal| seal == stamp.as_bytes());
        self.stamp = stamp;
        let added = read_from(&self.path, self.length)?;
        // A last line without its end was cut short by a crash, so nothing was done on its word.
        let lines = added.split_inclusive(|byte| *byte == b'\n');
        for line in lines.filter(|line| line.ends_with(b"\n")) {
            self.length += line.len() as u64;
            match serde_json::from_slice(line) {
                Ok(Line::Version(VERSION)) => {}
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
                if let Some(object) = object_of(entry) {
                    let keys = self.by_object.entry(object).or_default();
                    keys.insert(entry.trace.key);
                }
                self.resources.insert(entry.resource.clone());
                self.entries.insert(entry.trace.key, Entry::clone(entry));
            }
            Line::Ended(key) => drop(self.entries.remove(key)),
            Line::Import(object, import) => drop(self.imports.insert(object.clone(), *import)),
        }
    }

    fn add(&mut self, line: Line) {
        self.replay(&line);
        self.unwritten.push(line);
    }

    /// Adds or replaces an entry, as far as the imports that are known leave anything of it.
    pub fn put(&mut self, mut entry: Entry) {
        match object_of(&entry).and_then(|object| self.imports.get(&object)) {
            Some(Import::InState) => return self.end(entry.trace.key),
            Some(Import::Read) if entry.stage == Stage::Open => entry.stage = Stage::Answered,
            _ => {}
        }
        if self.entries.get(&entry.trace.key) != Some(&entry) {
            self.add(Line::Entry(Box::new(entry)));
        }
    }

    pub fn end(&mut self, key: RequestKey) {
        if self.entries.contains_key(&key) {
            self.add(Line::Ended(key));
        }
    }

    pub fn entries_of(&self, object: &Object) -> Vec<Entry> {
        let keys = self.by_object.get(object).into_iter().flatten();
        let entries = keys.filter_map(|key| self.entries.get(key));
        entries.cloned().collect()
    }

    pub fn note(&mut self, object: &Object, import: Import) {
        if self.resources.contains(&object.0) && self.imports.get(object) < Some(&import) {
            self.add(Line::Import(object.clone(), import));
            for entry in self.entries_of(object) {
                self.put(entry);
            }
        }
    }

    /// Writes the changes so far, and syncs them all at once.
    pub fn commit(&mut self, folder: &File) -> io::Result<()> {
        if self.unwritten.is_empty() {
            return Ok(());
        }
        self.append(folder).map_err(|error| {
            // The log no longer tells the whole story. Removing works even on a full disk.
            let _ = fs::remove_file(self.path.with_extension(SEAL));
            about(&self.path, error)
        })
    }

    fn append(&mut self, folder: &File) -> io::Result<()> {
        let is_new = self.length == 0;
        let header = is_new.then_some(Line::Version(VERSION));
        let mut bytes = Vec::new();
        for line in header.into_iter().chain(self.unwritten.drain(..)) {
            serde_json::to_writer(&mut bytes, &line)?;
            bytes.push(b'\n');
        }
        let mut file = unix::private_file().append(true).open(&self.path)?;
        if file.metadata()?.len() > self.length {
            file.set_len(self.length)?;
        }
        let mut seal = (unix::private_file().write(true)).open(self.path.with_extension(SEAL))?;
        file.write_all(&bytes)?;
        self.length += bytes.len() as u64;
        self.stamp = unix::stamp(&file.metadata()?);
        if !self.is_copy {
            // Not synced: a seal that is lost only makes an apply stop and ask.
            seal.write_all(self.stamp.as_bytes())?;
        }
        file.sync_all()?;
        if is_new { folder.sync_all() } else { Ok(()) }
    }

    pub fn remove(&self) -> io::Result<()> {
        let _ = fs::remove_file(self.path.with_extension(SEAL));
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(about(&self.path, error)),
            _ => Ok(()),
        }
    }
}

fn object_of(entry: &Entry) -> Option<Object> {
    Some((entry.resource.clone(), entry.trace.id.clone()?))
}

pub(super) fn read_from(path: &Path, offset: u64) -> io::Result<Vec<u8>> {
    // Opening a named pipe would block.
    let file = fs::metadata(path)?;
    if !file.is_file() || file.len() > MAX_BYTES {
        return Err(io::Error::other(
            "it is not a plain file of at most 256 MiB",
        ));
    }
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(offset))?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(super) fn about(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
