//! Takes stdout over, and sends what is printed there to the log.
//!
//! Terraform reads the handshake from stdout, and stops reading at the first line over 64 KiB. The
//! pipe then fills, and every handler that prints hangs.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

/// A longer line is left out, since masking needs it whole, in memory.
const MAX_LINE: usize = 4 << 20;
/// A process that a handler started may keep the pipe open for ever.
const LAST_LINES_WAIT: Duration = Duration::from_millis(500);

/// Dropping this logs the last lines.
pub(super) struct Capture {
    /// What stdout was: the pipe that Terraform reads.
    pub original: File,
    /// Disconnects once every line has been logged.
    logging: Receiver<()>,
}

impl Capture {
    pub fn start(log: impl FnMut(&str) + Send + 'static) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let (unfinished, logging) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            let _unfinished = unfinished;
            each_line(BufReader::new(reader), log)
        })?;
        let original = replace_stdout(writer)?;
        Ok(Self { original, logging })
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        // On a thread, since a blocked handler may be holding the lock on stdout.
        let _ = thread::Builder::new().spawn(|| {
            io::stdout().flush()?;
            replace_stdout(File::create(if cfg!(windows) {
                "NUL"
            } else {
                "/dev/null"
            })?)
        });
        let _ = self.logging.recv_timeout(LAST_LINES_WAIT);
    }
}

/// Returns what stdout was.
#[cfg(unix)]
fn replace_stdout(new: impl std::os::fd::AsFd) -> io::Result<File> {
    use std::os::fd::AsFd;

    let old = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdout(new)?;
    Ok(old.into())
}

#[cfg(windows)]
fn replace_stdout(new: impl std::os::windows::io::AsRawHandle) -> io::Result<File> {
    use filedescriptor::{FileDescriptor, StdioDescriptor};

    FileDescriptor::redirect_stdio(&new, StdioDescriptor::Stdout)
        .and_then(|old| old.as_file())
        .map_err(io::Error::other)
}

fn each_line(mut printed: impl BufRead, mut log: impl FnMut(&str)) -> io::Result<()> {
    loop {
        let mut line = Vec::new();
        let mut limited = printed.by_ref().take(MAX_LINE as u64 + 1);
        if limited.read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        if line.len() > MAX_LINE && !line.ends_with(b"\n") {
            printed.skip_until(b'\n')?;
            log(&format!("(a line of over {} MiB)", MAX_LINE >> 20));
        } else {
            log(String::from_utf8_lossy(&line).trim_end());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{MAX_LINE, each_line};

    #[test]
    fn no_line_stops_the_reading() {
        let longest = "x".repeat(MAX_LINE);
        let long_lines = format!("{longest}\n{longest}xx\n");
        let printed = [b"a\xff\r\n", long_lines.as_bytes(), b"unended"].concat();
        let mut lines = Vec::new();
        each_line(&printed[..], |line| {
            lines.push(line.replace(&longest, "longest"))
        })
        .unwrap();
        assert_eq!(
            lines,
            ["a\u{fffd}", "longest", "(a line of over 4 MiB)", "unended"]
        );
    }
}
