use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use crudline::{BoxError, Record, Store};
use serde::{Serialize, de::DeserializeOwned};

/// A folder that holds one object's record.
pub struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    /// Takes the folder for this process, so that no other works on the same object.
    pub fn open(path: PathBuf) -> Result<Self, BoxError> {
        fs::create_dir_all(&path)?;
        let lock = File::create(path.join("lock"))?;
        lock.try_lock()
            .map_err(|error| format!("can't lock {path:?}: {error}"))?;
        Ok(Self { path, _lock: lock })
    }

    pub fn load<T: DeserializeOwned>(&self) -> Result<Option<T>, BoxError> {
        match fs::read(self.path.join("record.json")) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            bytes => Ok(Some(serde_json::from_slice(&bytes?)?)),
        }
    }
}

// These never await, so a write can't be dropped halfway, or land after a later one.
impl<Id: Serialize + Sync, State: Serialize + Sync> Store<Id, State> for Folder {
    async fn save(&self, record: &Record<Id, State>) -> Result<(), BoxError> {
        // Only its owner can read the draft, and a crash leaves the old record or the new one.
        let mut draft = tempfile::NamedTempFile::new_in(&self.path)?;
        draft.write_all(&serde_json::to_vec(record)?)?;
        draft.as_file().sync_all()?;
        draft.persist(self.path.join("record.json"))?;
        Ok(File::open(&self.path)?.sync_all()?)
    }

    async fn remove(&self, _: &Record<Id, State>) -> Result<(), BoxError> {
        match fs::remove_file(self.path.join("record.json")) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }
}
