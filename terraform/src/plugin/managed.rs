//! The process that Terraform starts: one provider block, from the handshake to the shutdown.

use std::fs::File;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;
use std::{env, thread};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tracing::level_filters::LevelFilter;

use super::signals::{Signal, Signals};
use super::stdout::Capture;
use super::transport::{Listener, Stream};
use super::{block_on, grpc, logging, tls, variable};
use crate::BoxError;
use crate::service::Service;

const PARENT_CHECK: Duration = Duration::from_millis(250);

pub(super) fn run(service: Service) -> ExitCode {
    let name = service.name().to_owned();
    let level = logging::level(&name).unwrap_or(LevelFilter::OFF);
    logging::install(level);

    // When a plugin fails to start, Terraform shows the user its first line of stdout.
    let fail = |stdout: &mut dyn Write, error: BoxError| {
        let message = format!("The {name} provider can't serve: {error}");
        let _ = writeln!(stdout, "{message}");
        tracing::error!("{message}");
        ExitCode::FAILURE
    };
    let stdout = match Capture::start(move |line| logging::printed(level, line)) {
        Ok(stdout) => stdout,
        Err(error) => return fail(&mut io::stdout(), error.into()),
    };
    match block_on(serve(Arc::new(service), &stdout.original)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => fail(&mut &stdout.original, error),
    }
}

async fn serve(service: Arc<Service>, mut to_parent: &File) -> Result<(), BoxError> {
    if env::var("PLUGIN_PROTOCOL_VERSIONS").is_ok_and(|list| !list.split(',').any(|v| v == "6")) {
        return Err("it needs plugin protocol 6, which came with Terraform 1.0".into());
    }
    let listener = Listener::bind().await?;
    let (acceptor, certificate) = match variable("PLUGIN_CLIENT_CERT") {
        Some(client) => {
            let (acceptor, certificate) = tls::acceptor(&client.to_string_lossy())?;
            (Some(acceptor), STANDARD_NO_PAD.encode(certificate))
        }
        None if variable("TF_DISABLE_PLUGIN_TLS").is_some() => {
            listener.allow_plaintext("TF_DISABLE_PLUGIN_TLS")?;
            (None, String::new())
        }
        None => return Err("PLUGIN_CLIENT_CERT is not set, so there is no client to trust".into()),
    };
    let mut signals = Signals::catch()?;

    let (network, address) = (listener.network, &listener.address);
    tracing::debug!(network, address, "listening");
    let handshake = format!("1|6|{network}|{address}|grpc|{certificate}\n");
    to_parent.write_all(handshake.as_bytes())?;
    let orphaned = watch_parent(to_parent.try_clone()?)?;

    loop {
        tokio::select! {
            stream = listener.accept() => {
                tokio::spawn(connection(stream, acceptor.clone(), service.clone()));
            }
            signal = signals.next() => match signal {
                // Terraform gets it too, and calls Stop unless it means to finish and tidy up first.
                Signal::Interrupt => {}
                Signal::Terminate => service.interrupt(),
            },
            () = orphaned.cancelled() => break,
            () = service.shutdown_requested() => break,
        }
    }
    drop(listener);
    service.wind_down().await;
    Ok(())
}

async fn connection(stream: Box<dyn Stream>, acceptor: Option<TlsAcceptor>, service: Arc<Service>) {
    let stream: Box<dyn Stream> = match acceptor {
        None => stream,
        Some(acceptor) => match acceptor.accept(stream).await {
            Ok(stream) => Box::new(stream),
            Err(error) => return tracing::warn!(%error, "refused a connection"),
        },
    };
    grpc::serve(stream, service).await;
}

/// The token is cancelled when Terraform dies.
///
/// Terraform discards the lines that follow the handshake, and writing one fails once it is gone.
/// Unlike the parent's process ID, that works on every system, and behind a wrapper script.
fn watch_parent(mut to_parent: File) -> io::Result<CancellationToken> {
    let orphaned = CancellationToken::new();
    let watching = orphaned.clone().drop_guard();
    thread::Builder::new().spawn(move || {
        let _watching = watching;
        loop {
            thread::sleep(PARENT_CHECK);
            if to_parent.write_all(b"\n").is_err() {
                break;
            }
        }
    })?;
    Ok(orphaned)
}
