//! All that the journal asks of Unix in particular.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

pub const STAMP_TELLS_COPIES: bool = true;

/// Makes a folder that only its owner can read. Its parents get the usual permissions.
pub fn make_private_folder(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// A handle by which the folder can be locked, and its list of files synced.
pub fn open_folder(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// Options that create a file that only its owner can read, unless it exists.
pub fn private_file() -> OpenOptions {
    let mut options = File::options();
    options.create(true).mode(0o600);
    options
}

/// Text that every write changes, and that no copy of the file shares: a program can choose
/// neither an inode nor a change time. Its length is always the same.
pub fn stamp(file: &Metadata) -> String {
    let (inode, seconds, nanos) = (file.ino(), file.ctime(), file.ctime_nsec());
    format!("{inode:020} {seconds:020}.{nanos:09} {:020}\n", file.len())
}
