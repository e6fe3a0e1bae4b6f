//! The Go half: a child process, which the first call that needs it starts.

use std::error::Error as _;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{env, fs, io};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use tokio::sync::OnceCell;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tonic::Status;

use super::catalogs::{self, Traits};
use super::channel::{Channel, Replies};
use super::fields::Fields;
use super::handshake::{self, Connection};
use super::methods::{self, Protocol};
use super::process::Log;
use super::{Failure, or_empty};
use crate::diagnostic::Diagnostic;

/// Terraform kills us two seconds after it has asked us to shut down.
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(1);
/// A process's connection breaks a moment before its exit status is known.
const EXIT_WAIT: Duration = Duration::from_secs(5);

/// One that has failed is not started again. It would have lost its configuration, and
/// Terraform doesn't restart a provider either.
pub(crate) struct GoProvider {
    /// As the author named it.
    program: PathBuf,
    log: Log,
    connection: OnceCell<Result<Connection, Diagnostic>>,
    /// Known if Terraform has asked this process for the schema, which is too costly to ask for otherwise.
    traits: OnceLock<Traits>,
    plans_destroys: OnceCell<bool>,
    stopped: CancellationToken,
}

impl GoProvider {
    pub fn new(program: &Path) -> Arc<Self> {
        Self::with_log(program, Log::Copied)
    }

    /// For a test. A Go provider writes every level of its log, and leaves the filtering to Terraform.
    pub fn quiet(program: &Path) -> Arc<Self> {
        Self::with_log(program, Log::Dropped)
    }

    fn with_log(program: &Path, log: Log) -> Arc<Self> {
        Arc::new(Self {
            program: program.to_owned(),
            log,
            connection: OnceCell::new(),
            traits: OnceLock::new(),
            plans_destroys: OnceCell::new(),
            stopped: CancellationToken::new(),
        })
    }

    #[cfg(all(test, unix))]
    pub(super) fn connected(connection: Connection) -> Arc<Self> {
        let go = Self::new(Path::new("/fake"));
        assert!(go.connection.set(Ok(connection)).is_ok());
        go
    }

    pub(super) async fn call(&self, name: &str, call: Bytes) -> Result<Bytes, Failure> {
        let connection = self.connect().await?;
        let path = connection.protocol.path(name);
        match connection.channel.call(&path, call).await {
            Ok(reply) => Ok(reply),
            Err(status) => Err(self.explain(status).await),
        }
    }

    pub(super) async fn stream(
        self: &Arc<Self>,
        name: &str,
        calls: impl Stream<Item = Bytes> + Send + 'static,
    ) -> Result<Replies, Failure> {
        let connection = self.connect().await?;
        let path = connection.protocol.path(name);
        let replies = match connection.channel.stream(&path, calls).await {
            Ok(replies) => replies,
            Err(status) => return Err(self.explain(status).await),
        };
        let go = self.clone();
        let explain = move |status| {
            let go = go.clone();
            async move { Err(go.explain(status).await.into()) }
        };
        Ok(replies.or_else(explain).boxed())
    }

    /// Terraform's Stop, which also ends the wait for a start.
    pub(super) async fn stop(&self) -> Bytes {
        self.stopped.cancel();
        self.interrupt().await
    }

    /// Go's libraries take a Stop to cancel the calls in flight, and accept later ones.
    pub async fn interrupt(&self) -> Bytes {
        if self.running().is_none() {
            return Bytes::new();
        }
        // If it is dead, it has stopped.
        (self.call(methods::STOP, Bytes::new()).await).unwrap_or_default()
    }

    /// Lets it tidy up and exit, and kills it if it doesn't.
    pub async fn shut_down(&self) {
        self.stopped.cancel();
        let Some(connection) = self.running() else {
            return;
        };
        let exit = async {
            // Go closes the connection before it replies.
            let path = "/plugin.GRPCController/Shutdown";
            let _ = connection.channel.call(path, Bytes::new()).await;
            connection.process.ended().await
        };
        if timeout(SHUTDOWN_LIMIT, exit).await.is_err() {
            connection.process.kill().await;
        }
    }

    pub(super) fn speaks_5(&self) -> bool {
        (self.running()).is_some_and(|connection| connection.protocol == Protocol::Five)
    }

    pub(super) fn remember(&self, traits: Traits) {
        self.traits.get_or_init(|| traits);
    }

    pub(super) fn has_own_timeouts(&self) -> bool {
        (self.traits.get()).is_some_and(|traits| traits.has_own_timeouts)
    }

    pub(super) async fn plans_destroys(&self) -> Result<bool, Failure> {
        if let Some(traits) = self.traits.get() {
            return Ok(traits.plans_destroys);
        }
        let ask = || async {
            let metadata = or_empty(self.call(methods::METADATA, Bytes::new()).await)?;
            Ok(catalogs::plans_destroys(&Fields::parse(metadata)?)?)
        };
        self.plans_destroys.get_or_try_init(ask).await.copied()
    }

    fn running(&self) -> Option<&Connection> {
        self.connection.get()?.as_ref().ok()
    }

    async fn connect(&self) -> Result<&Connection, Failure> {
        let connection = self.connection.get_or_init(|| async {
            let started = self.stopped.run_until_cancelled(self.start()).await;
            let started = started.unwrap_or_else(|| Err("It was interrupted.".to_owned()));
            started.map_err(|reason| self.error("did not start", &reason))
        });
        (connection.await.as_ref()).map_err(|error| Failure::Down(error.clone()))
    }

    async fn start(&self) -> Result<Connection, String> {
        let (ours, program) =
            (self.locate()).map_err(|error| format!("It can't be found: {error}."))?;
        if fs::canonicalize(&program).is_ok_and(|program| program == ours) {
            return Err("That is this program, which would start itself without end.".to_owned());
        }
        let connection = handshake::start(&program, self.log).await?;
        tracing::debug!(program = %program.display(), protocol = ?connection.protocol, "started the Go provider");
        tokio::spawn(log_what_is_printed(connection.channel.clone()));
        Ok(connection)
    }

    /// Our own program's path, and Go's. Neither the working folder nor `PATH` is searched, since a
    /// module or another user could put a program there.
    fn locate(&self) -> io::Result<(PathBuf, PathBuf)> {
        let ours = fs::canonicalize(env::current_exe()?)?;
        let mut program = ours.with_file_name("").join(&self.program);
        if cfg!(windows) && program.extension().is_none() {
            program.set_extension(env::consts::EXE_EXTENSION);
        }
        Ok((ours, program))
    }

    /// Tells Go's own errors from a broken connection, and says why that broke.
    async fn explain(&self, status: Status) -> Failure {
        let Some(connection) = self.running().filter(|_| status.source().is_some()) else {
            return Failure::Status(status);
        };
        let cause = match timeout(EXIT_WAIT, connection.process.ended()).await {
            Ok(Some(ending)) => match ending.said.panic {
                Some(panic) => format!("It crashed ({}), and said: {panic}", ending.status),
                None => format!("It ended ({}).", ending.status),
            },
            _ => format!("The connection to it broke: {}.", status.message()),
        };
        let advice = "State keeps what it had. If an object was being created, it may exist \
                      without being in state, so look for it before you apply again.";
        Failure::Down(self.error("stopped answering", &format!("{cause}\n\n{advice}")))
    }

    fn error(&self, what: &str, reason: &str) -> Diagnostic {
        let program = (self.locate()).map_or_else(|_| self.program.clone(), |(_, go)| go);
        Diagnostic::error(
            format!("The Go provider {what}"),
            format!(
                "This provider runs {} for some of its types. {reason}",
                program.display()
            ),
        )
    }
}

/// Once it serves, a Go plugin sends what it prints over this stream, and blocks if nobody reads it.
/// Terraform logs it as a warning too.
pub(super) async fn log_what_is_printed(channel: Channel) -> Result<(), Status> {
    const DATA: u32 = 2;

    let path = "/plugin.GRPCStdio/StreamStdio";
    let mut chunks = channel.stream(path, stream::iter([Bytes::new()])).await?;
    while let Some(chunk) = chunks.message().await? {
        let text = Fields::parse(chunk)?.text(DATA);
        tracing::warn!("the Go provider printed: {}", text.trim_end());
    }
    Ok(())
}
