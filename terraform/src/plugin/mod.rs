//! The process that Terraform starts: its handshake, its socket and its end.

mod grpc;
mod logging;
pub(crate) mod messages;
mod stdout;
mod tls;

use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::parent_id;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;
use std::{env, io};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use tokio::net::UnixListener;
use tokio::signal::unix::{SignalKind, signal};

use crate::BoxError;
use crate::isolate::MAX_THREADS;
use crate::service::Service;
use stdout::Capture;

/// Terraform sets this variable to this value for the plugins that it starts. It is no secret.
const COOKIE: (&str, &str) = (
    "TF_PLUGIN_MAGIC_COOKIE",
    "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
);
const PARENT_CHECK: Duration = Duration::from_millis(250);

pub(crate) fn run(service: Service) -> ExitCode {
    let name = service.name().to_owned();
    if env::var(COOKIE.0).as_deref() != Ok(COOKIE.1) {
        eprintln!(
            "This program is a plugin: the \"{name}\" provider for Terraform and OpenTofu.\n\
             They start it themselves when a configuration uses it."
        );
        return ExitCode::FAILURE;
    }
    let level = logging::level(&name);
    logging::install(level);

    // When a plugin fails to start, Terraform shows the user its first line of stdout.
    let fail = |stdout: &mut dyn Write, error: BoxError| {
        let message = format!("The {name} provider can't serve: {error}");
        let _ = writeln!(stdout, "{message}");
        tracing::error!("{message}");
        ExitCode::FAILURE
    };
    let mut stdout = match Capture::start(move |line| logging::printed(level, line)) {
        Ok(stdout) => stdout,
        Err(error) => return fail(&mut io::stdout(), error.into()),
    };

    // This thread only moves bytes and fires timers, so one is enough. Each call has its own.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .max_blocking_threads(MAX_THREADS)
        .enable_all()
        .build();
    let served = runtime.map_err(BoxError::from).and_then(|runtime| {
        let served = runtime.block_on(serve(Arc::new(service), &mut stdout.original));
        runtime.shutdown_background();
        served
    });
    match served {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => fail(&mut stdout.original, error),
    }
}

async fn serve(service: Arc<Service>, stdout: &mut impl Write) -> Result<(), BoxError> {
    let parent = parent_id();
    if env::var("PLUGIN_PROTOCOL_VERSIONS").is_ok_and(|list| !list.split(',').any(|v| v == "6")) {
        return Err("it needs plugin protocol 6, which came with Terraform 1.0".into());
    }
    let client = env::var("PLUGIN_CLIENT_CERT").map_err(
        |_| "PLUGIN_CLIENT_CERT is not set, and it only speaks mutual TLS; unset TF_DISABLE_PLUGIN_TLS",
    )?;
    let (acceptor, certificate) = tls::acceptor(&client)?;

    // To Terraform, as to any Go program, an empty variable is an unset one.
    let base = ["PLUGIN_UNIX_SOCKET_DIR", "TMPDIR"]
        .into_iter()
        .find_map(|name| env::var_os(name).filter(|folder| !folder.is_empty()))
        .map_or_else(|| PathBuf::from("/tmp"), PathBuf::from);
    let unusable = |error| {
        format!(
            "no socket can be made in {} ({error}); set TMPDIR",
            base.display()
        )
    };
    let directory = tempfile::Builder::new()
        .prefix("plugin")
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(&base)
        .map_err(unusable)?;
    let socket = directory.path().join("s");
    let listener = UnixListener::bind(&socket).map_err(unusable)?;

    // A terminal sends these to the whole process group. Dying of one would lose what is in flight.
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;

    let certificate = STANDARD_NO_PAD.encode(certificate);
    writeln!(stdout, "1|6|unix|{}|grpc|{certificate}", socket.display())?;

    let mut parent_check = tokio::time::interval(PARENT_CHECK);
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => {
                    tokio::spawn(grpc::serve(stream, acceptor.clone(), service.clone()));
                }
                Err(error) => {
                    tracing::warn!(%error, "could not accept a connection");
                    parent_check.tick().await;
                }
            },
            // Terraform gets it too, and calls Stop unless it means to finish and tidy up first.
            _ = interrupt.recv() => {}
            _ = terminate.recv() => service.interrupt(),
            _ = parent_check.tick() => if parent_id() != parent { break },
            () = service.shutdown_requested() => break,
        }
    }
    drop(directory);
    service.wind_down().await;
    Ok(())
}
