//! The journal's folder, and the processes that use it.
//!
//! A process goes by a random word. It keeps `<word>.owner` locked for as long as it lives.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::log::{self, Log, about};
use super::{unix, version1};

pub(super) const WORD_LENGTH: usize = 8;
const OWNER: &str = "owner";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Owner {
    Alive,
    /// Its core has gone, so it will exit within its grace.
    Leaving,
    Dead,
}

/// Locked against other processes until this is dropped.
pub(super) struct Folder {
    pub path: PathBuf,
    pub handle: File,
}

impl Folder {
    /// `None` if there is no such folder.
    pub fn lock(path: &Path) -> io::Result<Option<Self>> {
        let locked = unix::open_folder(path).and_then(|handle| handle.lock().map(|()| handle));
        match locked.map_err(|error| (error.kind(), error)) {
            Ok(handle) => Ok(Some(Self {
                path: path.to_owned(),
                handle,
            })),
            Err((ErrorKind::NotFound | ErrorKind::NotADirectory, _)) => Ok(None),
            Err((_, error)) => Err(about(path, error)),
        }
    }

    /// Reads every log, by its word. Those of the `dismissed` words are removed instead.
    pub fn load(&self, dismissed: &[String]) -> io::Result<BTreeMap<String, Log>> {
        version1::migrate(self)?;
        let mut logs = BTreeMap::new();
        for word in self
            .stems(log::EXTENSION)?
            .into_iter()
            .filter(|stem| is_word(stem))
        {
            let mut log = Log::new(&self.path, &word);
            if dismissed.contains(&word) {
                log.remove()?;
            } else {
                log.catch_up()?;
                logs.insert(word, log);
            }
        }
        for word in self.stems(OWNER)? {
            let is_ours = is_word(&word) || word.parse::<crudline::RequestKey>().is_ok();
            if is_ours && owner(&self.path, &word) == Owner::Dead {
                self.remove_owner(&word);
            }
        }
        Ok(logs)
    }

    /// The names of the files with this extension, without it.
    pub fn stems(&self, extension: &str) -> io::Result<Vec<String>> {
        let (suffix, mut stems) = (format!(".{extension}"), Vec::new());
        for file in fs::read_dir(&self.path).map_err(|error| about(&self.path, error))? {
            let name = file?.file_name();
            stems.extend(
                name.to_string_lossy()
                    .strip_suffix(&suffix)
                    .map(str::to_owned),
            );
        }
        Ok(stems)
    }

    /// The owner is alive until the file is closed. Writing to it says that it is leaving.
    pub fn add_owner(&self, word: &str) -> io::Result<File> {
        let path = self.path.join(word).with_extension(OWNER);
        let file = unix::private_file().write(true).open(&path);
        let locked = file.and_then(|file| file.lock().map(|()| file));
        locked.map_err(|error| about(&path, error))
    }

    pub fn remove_owner(&self, word: &str) {
        // One that stays is unlocked, which means the same.
        let _ = fs::remove_file(self.path.join(word).with_extension(OWNER));
    }
}

/// What has become of a process. One that can't be shown to be dead counts as leaving, so that a
/// create waits for it and then fails.
pub(super) fn owner(folder: &Path, word: &str) -> Owner {
    match File::open(folder.join(word).with_extension(OWNER)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Owner::Dead,
        Ok(file) if file.try_lock_shared().is_ok() => Owner::Dead,
        Ok(file) if file.metadata().is_ok_and(|file| file.len() == 0) => Owner::Alive,
        _ => Owner::Leaving,
    }
}

pub(super) fn is_word(text: &str) -> bool {
    text.len() == WORD_LENGTH && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
