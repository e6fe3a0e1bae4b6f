//! The Go provider's process: its first line, its log and its end.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use tokio::process::Command;
use tokio::sync::{oneshot, watch};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::watched_child::WatchedChild;

/// A longer line of the log is passed on in parts.
const MAX_LINE: u64 = 4 << 20;
/// Room for a handshake with any certificate.
const MAX_FIRST_LINE: u64 = 64 << 10;
/// How much of a line an error quotes.
const MAX_QUOTE: usize = 500;
/// A process that the Go provider started may keep its stderr open for ever.
const LAST_LINES_WAIT: Duration = Duration::from_millis(500);

/// What becomes of the process's stderr.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Log {
    Copied,
    Dropped,
}

/// Dropping this kills the process.
pub(super) struct Process {
    /// How it ended, once it has.
    ending: watch::Receiver<Option<Ending>>,
    kill: CancellationToken,
    _kill_on_drop: DropGuard,
}

#[derive(Clone)]
pub(super) struct Ending {
    /// Such as "exit status: 2".
    pub status: String,
    pub said: StderrLines,
}

/// The lines of stderr that may explain an end.
#[derive(Clone, Default)]
pub(super) struct StderrLines {
    /// The first line of Go's report of a crash.
    pub panic: Option<String>,
    pub last: Option<String>,
}

impl Process {
    /// Also gives the first line of its stdout, which is empty if it ends without one.
    pub fn spawn(mut command: Command, log: Log) -> io::Result<(Self, oneshot::Receiver<String>)> {
        // Its pipes are ours and not Terraform's, which would wait for an orphan to close them.
        let ((stdout, to_stdout), (stderr, to_stderr)) = (io::pipe()?, io::pipe()?);
        (command.stdin(Stdio::null()).stdout(to_stdout)).stderr(to_stderr);

        let (give_line, first_line) = oneshot::channel();
        thread::Builder::new().spawn(move || read_stdout(BufReader::new(stdout), give_line))?;
        let (say, said) = watch::channel(StderrLines::default());
        thread::Builder::new().spawn(move || copy_log(BufReader::new(stderr), log, &say))?;

        let watched = WatchedChild::spawn(command)?;
        let ((give_ending, ending), kill) = (watch::channel(None), CancellationToken::new());
        let supervising = supervise(watched, kill.clone(), said);
        tokio::spawn(async move { give_ending.send_replace(Some(supervising.await)) });
        let process = Self {
            ending,
            _kill_on_drop: kill.clone().drop_guard(),
            kill,
        };
        Ok((process, first_line))
    }

    pub async fn ended(&self) -> Option<Ending> {
        let mut ending = self.ending.clone();
        let ending = ending.wait_for(Option::is_some).await;
        ending.ok()?.clone()
    }

    pub async fn kill(&self) {
        self.kill.cancel();
        self.ended().await;
    }
}

async fn supervise(
    mut watched: WatchedChild,
    kill: CancellationToken,
    mut said: watch::Receiver<StderrLines>,
) -> Ending {
    let status = match kill.run_until_cancelled(watched.child.wait()).await {
        Some(status) => status,
        None => {
            let _ = watched.child.start_kill();
            watched.child.wait().await
        }
    };
    drop(watched);
    let end_of_log = async { while said.changed().await.is_ok() {} };
    let _ = tokio::time::timeout(LAST_LINES_WAIT, end_of_log).await;
    Ending {
        status: status.map_or_else(|error| error.to_string(), |status| status.to_string()),
        said: said.borrow().clone(),
    }
}

/// Like Terraform, this discards what follows the first line.
fn read_stdout(mut stdout: impl BufRead, give_line: oneshot::Sender<String>) -> io::Result<u64> {
    let mut line = Vec::new();
    (stdout.by_ref().take(MAX_FIRST_LINE)).read_until(b'\n', &mut line)?;
    drop(give_line.send(String::from_utf8_lossy(&line).trim().to_owned()));
    io::copy(&mut stdout, &mut io::sink())
}

/// Copies whole lines to our stderr, where Terraform looks for log entries and panics.
fn copy_log(
    mut stderr: impl BufRead,
    log: Log,
    said: &watch::Sender<StderrLines>,
) -> io::Result<()> {
    loop {
        let mut line = Vec::new();
        if (stderr.by_ref().take(MAX_LINE)).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        if !line.ends_with(b"\n") {
            line.push(b'\n');
        }
        // The process would hang on a full pipe, so this reads on if Terraform is gone.
        if log == Log::Copied {
            let _ = io::stderr().write_all(&line);
        }
        said.send_modify(|said| said.hear(&line));
    }
}

impl StderrLines {
    fn hear(&mut self, line: &[u8]) {
        let line = quote(&String::from_utf8_lossy(line));
        if self.panic.is_none()
            && (line.starts_with("panic: ") || line.starts_with("fatal error: "))
        {
            self.panic = Some(line);
        } else if !line.is_empty() {
            self.last = Some(line);
        }
    }
}

/// As much of a line as an error should show.
pub(super) fn quote(line: &str) -> String {
    line.trim().chars().take(MAX_QUOTE).collect()
}
