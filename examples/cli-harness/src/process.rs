//! One run of a CLI.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::wait_until;

/// Who gets a signal.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    Cli,
    /// The CLI and the provider, as with Ctrl-C in a terminal.
    Group,
    Provider,
}

/// A CLI in the background. Dropping it kills whatever is left of its process group.
pub struct Running {
    child: Child,
    title: String,
    // A file, unlike a pipe, neither fills up nor stays open in a provider that outlives the CLI.
    output: PathBuf,
    pid_file: PathBuf,
}

impl Running {
    pub(crate) fn spawn(
        mut command: Command,
        title: String,
        output: PathBuf,
        pid_file: PathBuf,
    ) -> Self {
        let file = File::create(&output).unwrap();
        command
            .stdin(Stdio::null())
            .stdout(file.try_clone().unwrap())
            .stderr(file);
        let child = command.process_group(0).spawn();
        Self {
            child: child
                .unwrap_or_else(|e| panic!("can't run {title} (see scripts/test-external): {e}")),
            title,
            output,
            pid_file,
        }
    }

    pub fn signal(&self, target: Target, signal: Signal) {
        match target {
            Target::Cli => kill_process(Pid::from_child(&self.child), signal),
            Target::Group => kill_process_group(Pid::from_child(&self.child), signal),
            Target::Provider => kill_process(self.provider().expect("a provider"), signal),
        }
        .unwrap();
    }

    #[track_caller]
    pub fn wait_for_output(&self, text: &str) {
        wait_until(&format!("{} says {text:?}", self.title), || {
            self.output().contains(text)
        });
    }

    /// Waits for the CLI to exit. The provider may live on.
    #[track_caller]
    pub fn wait(&mut self) -> Outcome {
        wait_until(&format!("{} exits", self.title), || {
            self.child.try_wait().unwrap().is_some()
        });
        let outcome = Outcome {
            status: self.child.wait().unwrap(),
            text: self.output(),
        };
        for alarm in [
            "bug in the provider",
            "Plugin did not respond",
            "panicked at",
        ] {
            outcome.never_says(alarm);
        }
        outcome
    }

    /// Whether the provider that this run started last is still running.
    pub fn provider_is_running(&self) -> bool {
        self.provider().is_some_and(|pid| {
            // An orphan that nobody reaps still answers to `kill -0`, so ask for its state.
            let pid = pid.as_raw_nonzero().to_string();
            let ps = Command::new("ps")
                .args(["-o", "stat=", "-p", &pid])
                .output()
                .unwrap();
            ps.stdout
                .trim_ascii()
                .first()
                .is_some_and(|state| *state != b'Z')
        })
    }

    fn provider(&self) -> Option<Pid> {
        Pid::from_raw(
            fs::read_to_string(&self.pid_file)
                .ok()?
                .trim()
                .parse()
                .ok()?,
        )
    }

    fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.output).unwrap()).into_owned()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Once the group is empty its ID may be reused, so signal it only while it has a member.
        let cli_is_running = matches!(self.child.try_wait(), Ok(None));
        if cli_is_running || self.provider_is_running() {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        }
        let _ = self.child.wait();
        // The test runner shows this only if the test fails.
        println!("$ {}\n{}", self.title, self.output());
    }
}

/// How a run ended. Each method asserts.
#[must_use]
pub struct Outcome {
    status: ExitStatus,
    /// Both stdout and stderr.
    pub text: String,
}

impl Outcome {
    #[track_caller]
    pub fn succeeded(&self) -> &Self {
        self.exited_with(0)
    }

    #[track_caller]
    pub fn failed(&self) -> &Self {
        self.exited_with(1)
    }

    #[track_caller]
    pub fn found_changes(&self) -> &Self {
        self.exited_with(2)
    }

    #[track_caller]
    pub fn was_killed(&self) -> &Self {
        assert_eq!(self.status.code(), None, "{}", self.text);
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(
            contains(&self.text, text),
            "expected {text:?} in:\n{}",
            self.text
        );
        self
    }

    /// Like [`says`](Self::says), but looks only at errors, and so not at the plan or the progress.
    #[track_caller]
    pub fn reports(&self, text: &str) -> &Self {
        self.reports_of("", text)
    }

    /// Asserts that one and the same error holds both the ID and the text.
    #[track_caller]
    pub fn reports_of(&self, id: &str, text: &str) -> &Self {
        let mut errors = self.text.split("\nError: ").skip(1);
        let found = errors.any(|error| contains(error, id) && contains(error, text));
        assert!(found, "no error has {id:?} and {text:?} in:\n{}", self.text);
        self
    }

    #[track_caller]
    pub fn never_says(&self, text: &str) -> &Self {
        assert!(
            !contains(&self.text, text),
            "did not expect {text:?} in:\n{}",
            self.text
        );
        self
    }

    #[track_caller]
    fn exited_with(&self, code: i32) -> &Self {
        assert_eq!(self.status.code(), Some(code), "{}", self.text);
        self
    }
}

/// Ignores case, and the CLI's wrapping and alignment.
fn contains(output: &str, text: &str) -> bool {
    let flat = |text: &str| {
        text.split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .to_lowercase()
    };
    flat(output).contains(&flat(text))
}
