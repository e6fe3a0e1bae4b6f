//! The cloud: one JSON file per object, which tests read and edit.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use crudline::{BoxError, Error, Status};
use serde::Serialize;
use serde::de::DeserializeOwned;

#[derive(Clone)]
pub struct Folder {
    path: PathBuf,
    pub token: String,
}

impl Folder {
    pub fn open(path: String, token: Option<String>) -> Result<Self, BoxError> {
        let (path, token) = (PathBuf::from(path), token.unwrap_or_default());
        if !path.is_dir() {
            return Err(format!("{token} opens no folder at {}", path.display()).into());
        }
        Ok(Self { path, token })
    }

    pub fn address(&self) -> String {
        self.path.display().to_string()
    }

    pub fn put(&self, id: &str, object: &impl Serialize) -> Result<(), Error> {
        let json = serde_json::to_vec(object).map_err(Error::fatal)?;
        Ok(fs::write(self.path.join(format!("{id}.json")), json)?)
    }

    pub fn get<T: DeserializeOwned>(&self, id: &str) -> Result<Status<T>, Error> {
        match fs::read(self.path.join(format!("{id}.json"))) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Status::Gone),
            json => Ok(Status::Ready(
                serde_json::from_slice(&json?).map_err(Error::fatal)?,
            )),
        }
    }

    pub fn remove(&self, id: &str) -> Result<(), Error> {
        Ok(fs::remove_file(self.path.join(format!("{id}.json")))?)
    }

    pub fn names(&self) -> Result<Vec<String>, Error> {
        fs::read_dir(&self.path)?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect()
    }

    /// Whether a test has made the file that switches this behaviour on.
    pub fn flag(&self, name: &str) -> bool {
        self.path.join(name).exists()
    }

    pub fn log(&self, call: &str) -> Result<(), Error> {
        let mut log = fs::File::options()
            .create(true)
            .append(true)
            .open(self.path.join("calls"))?;
        Ok(log.write_all(format!("{call}\n").as_bytes())?)
    }
}
