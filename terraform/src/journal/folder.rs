//! The journal's folder, and the processes that use it.
//!
//! A process goes by a random word. It keeps `<word>.owner` locked for as long as it lives.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use crudline::RequestKey;

use super::log::{self, Log, about};
use super::{Location, system, version1};

const WORD_LENGTH: usize = 8;
const OWNER: &str = "owner";

#[derive(PartialEq)]
pub(super) enum Owner {
    Alive,
    /// Its core has gone, so it will exit within its grace.
    Leaving,
    Dead,
}

/// Keeps other processes out until the file is dropped. `None` if there is no such folder.
pub(super) fn lock(folder: &Path) -> io::Result<Option<File>> {
    let absent = [ErrorKind::NotFound, ErrorKind::NotADirectory];
    match system::open_folder(folder).and_then(|file| file.lock().map(|()| file)) {
        Err(error) if absent.contains(&error.kind()) => Ok(None),
        locked => locked.map(Some).map_err(about(folder)),
    }
}

/// Reads every log that the user hasn't dismissed, keyed by its process's word. Also removes files
/// that dead processes have left.
pub(super) fn load(location: &Location) -> io::Result<BTreeMap<String, Log>> {
    let (folder, mut logs) = (&location.folder, BTreeMap::new());
    version1::migrate(folder)?;
    for file in fs::read_dir(folder).map_err(about(folder))? {
        let name = file?.file_name().to_string_lossy().into_owned();
        match name.split_once('.').filter(|(word, _)| is_word(word)) {
            Some((word, log::EXTENSION)) => {
                drop(logs.insert(word.to_owned(), Log::new(folder, word)))
            }
            Some((word, OWNER)) if owner(folder, word) == Owner::Dead => remove_owner(folder, word),
            _ => {}
        }
    }
    for word in &location.dismiss {
        logs.remove(word).map_or(Ok(()), |log| log.remove())?;
    }
    logs.values_mut().try_for_each(Log::catch_up)?;
    Ok(logs)
}

/// The owner is alive until the file is closed. Writing to it says that it is leaving.
pub(super) fn add_owner(folder: &Path, word: &str) -> io::Result<File> {
    let path = folder.join(word).with_extension(OWNER);
    let file = system::private_file().write(true).open(&path);
    let locked = file.and_then(|file| file.lock().map(|()| file));
    locked.map_err(about(&path))
}

pub(super) fn remove_owner(folder: &Path, word: &str) {
    // If this fails, the file stays but is unlocked, which also says that its owner is dead.
    let _ = fs::remove_file(folder.join(word).with_extension(OWNER));
}

/// One that can't be shown to be dead counts as leaving, so that a create waits and then fails.
pub(super) fn owner(folder: &Path, word: &str) -> Owner {
    match File::open(folder.join(word).with_extension(OWNER)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Owner::Dead,
        Ok(file) if file.try_lock_shared().is_ok() => Owner::Dead,
        Ok(file) if file.metadata().is_ok_and(|file| file.len() == 0) => Owner::Alive,
        _ => Owner::Leaving,
    }
}

pub(super) fn word_of(random: RequestKey) -> String {
    random.to_string().chars().take(WORD_LENGTH).collect()
}

pub(super) fn is_word(text: &str) -> bool {
    text.len() == WORD_LENGTH && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
