//! The journal's files: `<request key>.json` for a create, and `<random>.owner` for a process.
//!
//! Every change is made under a lock on the folder. A process also keeps its owner file locked for
//! as long as it lives, and removes it if core ends it in good order.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crudline::RequestKey;

use super::entry::{Entry, RETENTION, Unreadable};

pub(super) const MAX_ENTRY_BYTES: u64 = 1 << 20;

const ENTRY: &str = "json";
const OWNER: &str = "owner";
const DRAFT: &str = "draft";

/// What has become of the process that owns an entry.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Owner {
    Alive,
    /// Its core has gone, so it will exit within its grace.
    Leaving,
    Killed,
    Exited,
}

impl Owner {
    pub fn is_dead(self) -> bool {
        matches!(self, Self::Killed | Self::Exited)
    }
}

pub(super) fn entry_path(folder: &Path, key: RequestKey) -> PathBuf {
    folder.join(format!("{key}.{ENTRY}"))
}

/// The journal's folder, locked against other processes until this is dropped.
pub(super) struct Folder {
    path: PathBuf,
    handle: File,
}

impl Folder {
    pub fn create(path: &Path) -> io::Result<Self> {
        if let Some(parent) = path.parent() {
            fs::create_dir_all(parent)?;
        }
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        // A CI cache may have restored it with other permissions.
        if fs::metadata(path)?.permissions().mode() & 0o077 != 0 {
            fs::set_permissions(path, Permissions::from_mode(0o700))?;
        }
        Self::lock(path)
    }

    pub fn lock(path: &Path) -> io::Result<Self> {
        let handle = File::open(path)?;
        handle.lock()?;
        Ok(Self {
            path: path.to_owned(),
            handle,
        })
    }

    /// Reads every entry, and removes the files that no longer serve a purpose.
    pub fn load(&self) -> io::Result<Vec<Entry>> {
        let (mut entries, mut owners, mut shared_with_newer) = (Vec::new(), BTreeSet::new(), false);
        for file in fs::read_dir(&self.path)? {
            let path = file?.path();
            let name = path.file_name().and_then(|name| name.to_str());
            let Some((Ok(key), kind)) = name
                .and_then(|name| name.split_once('.'))
                .map(|(stem, kind)| (stem.parse(), kind))
            else {
                continue;
            };
            let mut spent = kind == DRAFT;
            match (kind, (kind == ENTRY).then(|| self.read(key))) {
                (OWNER, _) => drop(owners.insert(key)),
                (_, Some(Ok(entry))) if entry.is_spent() => spent = true,
                (_, Some(Ok(entry))) => entries.push(entry),
                (_, Some(Err(Unreadable::Newer))) => shared_with_newer = true,
                (_, Some(Err(Unreadable::Damaged))) => {
                    tracing::warn!(path = %path.display(), "ignoring a damaged journal entry");
                    let written = path.metadata().and_then(|file| file.modified());
                    spent = written.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > RETENTION));
                }
                _ => {}
            }
            if spent {
                // The entries are worth having from a read-only folder too.
                let _ = fs::remove_file(path);
            }
        }
        for entry in &entries {
            owners.remove(&entry.owner);
        }
        for owner in owners {
            if !shared_with_newer && self.owner(owner).is_dead() {
                let _ = self.remove_owner(owner);
            }
        }
        entries.sort_by_key(|entry| (entry.began.0, entry.key));
        Ok(entries)
    }

    pub fn read(&self, key: RequestKey) -> Result<Entry, Unreadable> {
        let mut bytes = Vec::new();
        open_plain(&entry_path(&self.path, key))
            .and_then(|file| file.take(MAX_ENTRY_BYTES).read_to_end(&mut bytes))
            .map_err(|_| Unreadable::Damaged)?;
        Entry::decode(key, &bytes)
    }

    /// Replaces the entry atomically and durably.
    pub fn write(&self, entry: &Entry) -> io::Result<()> {
        let bytes = serde_json::to_vec_pretty(entry)?;
        if bytes.len() as u64 > MAX_ENTRY_BYTES {
            return Err(ErrorKind::FileTooLarge.into());
        }
        let draft = self.path.join(format!("{}.{DRAFT}", RequestKey::random()));
        let written = create_private(&draft).and_then(|mut file| {
            file.write_all(&bytes)?;
            file.sync_all()?;
            fs::rename(&draft, entry_path(&self.path, entry.key))
        });
        if written.is_err() {
            let _ = fs::remove_file(draft);
        }
        written.and_then(|()| self.handle.sync_all())
    }

    pub fn remove(&self, entry: &Entry) -> io::Result<()> {
        fs::remove_file(entry_path(&self.path, entry.key))?;
        // Each plan after an apply removes many of these, and one that comes back is never adopted.
        match entry.is_returned() {
            true => Ok(()),
            false => self.handle.sync_all(),
        }
    }

    /// The owner is alive until the file is closed. Writing to it says that it is leaving.
    pub fn add_owner(&self, owner: RequestKey) -> io::Result<File> {
        let file = create_private(&self.owner_path(owner))?;
        file.lock()?;
        Ok(file)
    }

    pub fn remove_owner(&self, owner: RequestKey) -> io::Result<()> {
        fs::remove_file(self.owner_path(owner))
    }

    /// An owner that can't be shown to be dead counts as alive.
    pub fn owner(&self, owner: RequestKey) -> Owner {
        match open_plain(&self.owner_path(owner)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Owner::Exited,
            Ok(file) if file.try_lock_shared().is_ok() => Owner::Killed,
            Ok(file) if file.metadata().is_ok_and(|file| file.len() > 0) => Owner::Leaving,
            _ => Owner::Alive,
        }
    }

    fn owner_path(&self, owner: RequestKey) -> PathBuf {
        self.path.join(format!("{owner}.{OWNER}"))
    }
}

fn create_private(path: &Path) -> io::Result<File> {
    File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)
}

/// Opening a named pipe would block.
fn open_plain(path: &Path) -> io::Result<File> {
    match fs::metadata(path)?.is_file() {
        true => File::open(path),
        false => Err(ErrorKind::InvalidData.into()),
    }
}
