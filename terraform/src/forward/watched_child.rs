//! Starts a process that ends when this one does, even if this one is killed outright.

pub(super) use system::WatchedChild;

#[cfg(unix)]
mod system {
    use std::io;
    use std::os::unix::process::CommandExt;
    use std::process::Stdio;

    use tokio::process::{Child, Command};

    /// Dropping this kills the process.
    pub struct WatchedChild {
        pub child: Child,
        /// A shell that waits for the end of a pipe which only we hold, and then kills the process.
        /// Only Linux could have the kernel do that, and this works on macOS too.
        watcher: std::process::Child,
    }

    impl WatchedChild {
        pub fn spawn(mut command: Command) -> io::Result<Self> {
            let child = command.kill_on_drop(true).spawn()?;
            let id = child.id().ok_or(io::ErrorKind::NotFound)?;
            let watcher = std::process::Command::new("/bin/sh")
                .args(["-c", r#"read -r _; kill -KILL "$0""#, &id.to_string()])
                .env_clear()
                // Out of reach of Ctrl-C.
                .process_group(0)
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .map_err(|error| io::Error::other(format!("/bin/sh must watch it: {error}")))?;
            Ok(Self { child, watcher })
        }
    }

    impl Drop for WatchedChild {
        fn drop(&mut self) {
            let _ = self.child.start_kill();
            // The process's ID may now go to another, which the shell must not kill.
            let _ = self.watcher.kill();
            let _ = self.watcher.wait();
        }
    }
}

#[cfg(windows)]
mod system {
    use std::io;

    use process_wrap::tokio::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};
    use tokio::process::Command;

    /// Dropping this kills the process. Windows ends a job when its last handle is closed.
    pub struct WatchedChild {
        pub child: Box<dyn ChildWrapper>,
    }

    impl WatchedChild {
        pub fn spawn(command: Command) -> io::Result<Self> {
            let mut command = CommandWrap::from(command);
            let child = command.wrap(KillOnDrop).wrap(JobObject).spawn()?;
            Ok(Self { child })
        }
    }
}
