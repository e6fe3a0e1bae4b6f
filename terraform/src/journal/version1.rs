//! Moves entries of format 1, which had a file each, into logs. Nothing says which folder they
//! were written in, so those logs count as copies.

use std::collections::{BTreeMap, BTreeSet};
use std::{fs, io};

use crudline::{Progress, RequestKey};
use serde::Deserialize;

use super::entry::{Entry, Stage, Trace};
use super::folder::{self, Folder, Owner, WORD_LENGTH};
use super::log::{Import, Log, about, read_from};

const EXTENSION: &str = "json";

#[derive(Deserialize)]
struct OldEntry {
    key: RequestKey,
    owner: RequestKey,
    began: u64,
    resource: String,
    workspace: String,
    salt: String,
    endpoint: String,
    credentials: Option<String>,
    config: String,
    stage: serde_json::Value,
    object: Option<OldObject>,
    held: Vec<String>,
    imported: Vec<String>,
    /// The user had imported an object for this very create.
    answered: bool,
}

#[derive(Default, Deserialize)]
struct OldObject {
    id: Option<String>,
    progress: Option<Progress>,
    secrets: BTreeSet<String>,
}

pub(super) fn migrate(folder: &Folder) -> io::Result<()> {
    let (mut runs, mut moved) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    let stems = folder.stems(EXTENSION)?.into_iter();
    for stem in stems.filter(|stem| stem.parse::<RequestKey>().is_ok()) {
        let path = folder.path.join(stem).with_extension(EXTENSION);
        let old = read_from(&path, 0).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
        let old: OldEntry = old.map_err(|error| about(&path, error))?;
        let owner = old.owner.to_string();
        if folder::owner(&folder.path, &owner) != Owner::Alive {
            let word: String = owner.chars().take(WORD_LENGTH).collect();
            runs.entry(word).or_default().push(old);
            moved.push(path);
        }
    }
    for (word, entries) in runs {
        let mut log = Log::new(&folder.path, &word);
        log.catch_up()?;
        log.is_copy = true;
        for old in entries.into_iter().filter(|old| !old.answered) {
            old.add_to(&mut log, &word);
        }
        log.commit(&folder.handle)?;
    }
    let remove = |path: &_| fs::remove_file(path).map_err(|error| about(path, error));
    moved.iter().try_for_each(|path| remove(path.as_path()))
}

impl OldEntry {
    fn add_to(self, log: &mut Log, word: &str) {
        let object = self.object.unwrap_or_default();
        log.put(Entry {
            trace: Trace {
                key: self.key,
                id: object.id,
                progress: object.progress,
                secrets: object.secrets,
            },
            stage: match self.stage.as_str() {
                Some("open") => Stage::Open,
                Some("unwritten") => Stage::Unwritten,
                Some("secret_lost") => Stage::Abandoned,
                // `{"returned": <time>}`
                _ => Stage::Answered,
            },
            owner: word.to_owned(),
            began_unix_ms: self.began,
            resource: self.resource.clone(),
            name: None,
            workspace: self.workspace,
            salt: self.salt,
            endpoint: self.endpoint,
            credentials: self.credentials,
            config: self.config,
        });
        for (ids, import) in [(self.imported, Import::Read), (self.held, Import::InState)] {
            for id in ids {
                log.note(&(self.resource.clone(), id), import);
            }
        }
    }
}
