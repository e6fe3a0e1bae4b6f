//! The process that Terraform starts: its handshake, its socket and its end.

mod grpc;
mod logging;
pub(crate) mod messages;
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
use crate::service::Service;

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
    logging::install(&name);

    // No author's code runs on this thread, so one is enough. Handlers have a runtime of their own.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let served = runtime.map_err(BoxError::from).and_then(|runtime| {
        let served = runtime.block_on(serve(Arc::new(service)));
        runtime.shutdown_background();
        served
    });
    match served {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // When a plugin fails to start, Terraform shows the user its first line of stdout.
            let message = format!("The {name} provider can't serve: {error}");
            let _ = writeln!(io::stdout(), "{message}");
            tracing::error!("{message}");
            ExitCode::FAILURE
        }
    }
}

async fn serve(service: Arc<Service>) -> Result<(), BoxError> {
    let parent = parent_id();
    if env::var("PLUGIN_PROTOCOL_VERSIONS").is_ok_and(|list| !list.split(',').any(|v| v == "6")) {
        return Err("it needs plugin protocol 6, which came with Terraform 1.0".into());
    }
    let client = env::var("PLUGIN_CLIENT_CERT").map_err(
        |_| "PLUGIN_CLIENT_CERT is not set, and it only speaks mutual TLS; unset TF_DISABLE_PLUGIN_TLS",
    )?;
    let (acceptor, certificate) = tls::acceptor(&client)?;

    let base = env::var_os("PLUGIN_UNIX_SOCKET_DIR").map_or_else(env::temp_dir, PathBuf::from);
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
    writeln!(
        io::stdout(),
        "1|6|unix|{}|grpc|{certificate}",
        socket.display()
    )?;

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
            _ = interrupt.recv() => service.stop(),
            _ = terminate.recv() => service.stop(),
            _ = parent_check.tick() => if parent_id() != parent { break },
            () = service.shutdown_requested() => break,
        }
    }
    drop(directory);
    service.wind_down().await;
    Ok(())
}
