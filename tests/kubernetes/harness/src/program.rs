//! Programs and folders that end with this process, however it ends.
//!
//! A server that tests share is a static, which is never dropped. So a shell does the cleaning up,
//! when it sees the end of a pipe that only this process holds open.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

/// Runs its arguments until they exit or its input ends.
const SUPERVISE: &str = r#"
    exec 3<&0
    "$@" 3<&- &
    program=$!
    { read -r _ <&3; kill -KILL "$program"; } &
    watcher=$!
    wait "$program"
    kill "$watcher" 2>/dev/null
"#;

/// At exit the programs are being killed at the same time, and may still be writing.
const REMOVE: &str = r#"read -r _; rm -rf "$1" 2>/dev/null || { sleep 1; rm -rf "$1"; }"#;

pub(crate) struct Program(Child);

impl Program {
    /// Runs in `folder`, and appends its output to the file `log` there.
    pub(crate) fn start(folder: &Path, name: &str, args: &[&str]) -> Self {
        let mut options = File::options();
        let log = options.create(true).append(true).open(folder.join("log"));
        let log = log.unwrap();
        let child = shell(SUPERVISE, name)
            .args(args)
            .current_dir(folder)
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn();
        Self(child.unwrap())
    }

    pub(crate) fn has_exited(&mut self) -> bool {
        self.0.try_wait().unwrap().is_some()
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // This closes the pipe first.
        let _ = self.0.wait();
    }
}

pub(crate) struct Folder {
    pub(crate) path: PathBuf,
    _remover: Program,
}

impl Folder {
    pub(crate) fn new() -> Self {
        let path = TempDir::new().unwrap().keep();
        let mut remover = shell(REMOVE, &path);
        remover.stdout(Stdio::null()).stderr(Stdio::null());
        Self {
            _remover: Program(remover.spawn().unwrap()),
            path,
        }
    }
}

fn shell(script: &str, first_arg: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("sh");
    command
        .args(["-c", script, "sh"])
        .arg(first_arg)
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .stdin(Stdio::piped())
        // Ctrl-C must not end the shell before it has cleaned up.
        .process_group(0);
    command
}
