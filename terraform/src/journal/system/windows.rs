//! All that the journal asks of Windows in particular.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::os::windows::fs::MetadataExt;
use std::path::Path;

/// A program can set any of a file's times, and restoring over a file keeps its ID. So every log
/// counts as a copy, and an apply stops and asks before it picks anything up.
pub const STAMP_TELLS_COPIES: bool = false;

/// The folder takes its access list from its parent, and its files from it.
pub fn make_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// A folder can't be locked, so a file in it stands in. Like the folder, it is not found if the
/// folder is missing.
pub fn open_folder(path: &Path) -> io::Result<File> {
    private_file().write(true).open(path.join("lock"))
}

/// Options that create a file, unless it exists.
pub fn private_file() -> OpenOptions {
    let mut options = File::options();
    options.create(true);
    options
}

/// Text that every added line changes. Its length is always the same.
pub fn stamp(file: &Metadata) -> String {
    format!("{:020} {:020}\n", file.last_write_time(), file.len())
}
