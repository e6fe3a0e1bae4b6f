//! An operator as a whole program.

mod args;
mod endpoints;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;
use std::sync::Arc;

use crudline::host::with_sources;
use crudline::{BoxError, CancellationToken};
use kube::config::{Config, KubeConfigOptions, Kubeconfig};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use self::args::{Cluster, Command, Run, USAGE};
use self::endpoints::Routes;
use crate::manifests;
use crate::masking::MaskedStderr;
use crate::metrics::Metrics;
use crate::operator::{Assembled, Operator, SetupError};
use crate::serve::serve;

impl<Client: Clone + Send + 'static> Operator<Client> {
    /// Does what the command line says: `crds`, `rbac`, `manifests` or `run`. Return the result from a
    /// plain `main`.
    ///
    /// `run` takes over the process: it handles SIGINT and SIGTERM, replaces the panic hook, and
    /// installs a `tracing` subscriber and a TLS provider unless `main` has set them.
    ///
    /// # Panics
    ///
    /// Inside an async runtime, such as under `#[tokio::main]`. It starts its own.
    #[must_use = "return this from `main`"]
    pub fn main(self) -> ExitCode {
        obey_command_line(self.assemble())
    }
}

fn obey_command_line(operator: Result<Assembled, SetupError>) -> ExitCode {
    let command = match args::parse(std::env::args_os().skip(1).collect()) {
        Ok(command) => command,
        Err(mistake) => {
            eprintln!("{mistake}\n\n{USAGE}");
            return ExitCode::from(2);
        }
    };
    let outcome = operator
        .map_err(BoxError::from)
        .and_then(|operator| match command {
            Command::Help => print(USAGE),
            Command::Crds => print(&manifests::crds(&operator.catalog)),
            Command::Rbac(options) => print(&manifests::rbac(&operator.catalog, &options)),
            Command::Manifests { options, image } => {
                print(&manifests::all(&operator.catalog, &options, &image))
            }
            Command::Run(flags) => run(operator, flags),
        });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{}", with_sources(&*error));
            ExitCode::FAILURE
        }
    }
}

fn print(text: &str) -> Result<(), BoxError> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// The HTTP stack's debug lines would bury the operator's, and kube's client quotes replies, which may be Secrets.
fn log_filter(level: Level) -> Targets {
    let plumbing = ["h2", "hyper", "kube_runtime", "reqwest", "rustls", "tower"];
    Targets::new()
        .with_default(level)
        .with_targets(plumbing.map(|target| (target, level.min(Level::INFO))))
        .with_target("kube_client", Level::ERROR)
}

fn run(operator: Assembled, flags: Run) -> Result<(), BoxError> {
    // Either fails only if `main` has made a choice of its own. rustls can't choose once the
    // program's dependencies bring in two providers.
    #[allow(
        deprecated,
        reason = "for lack of post-quantum key exchange; it is kube's default too"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let _ = tracing_subscriber::fmt()
        .with_max_level(flags.log)
        .with_ansi(false)
        .with_writer(MaskedStderr::default)
        .finish()
        .with(log_filter(flags.log))
        .try_init();
    std::panic::set_hook(Box::new(|panic| {
        let _ = writeln!(MaskedStderr::default(), "{panic}");
    }));

    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(async {
        let stop = stop_on_signal()?;
        let metrics = Arc::<Metrics>::default();
        let host = operator.host(
            connect(flags.cluster).await?,
            flags.options,
            metrics.clone(),
        )?;
        let addresses = [flags.health_address, flags.metrics_address];
        // One address serves both, unless it leaves the port to the system.
        let is_shared = addresses[0] == addresses[1]
            && !addresses[0]
                .as_ref()
                .is_some_and(|address| address.ends_with(":0"));
        if let Some(address) = &addresses[0] {
            endpoints::start(
                address,
                Routes {
                    health: true,
                    metrics: is_shared,
                },
                metrics.clone(),
            )
            .await?;
        }
        if let Some(address) = addresses[1].as_ref().filter(|_| !is_shared) {
            endpoints::start(
                address,
                Routes {
                    health: false,
                    metrics: true,
                },
                metrics,
            )
            .await?;
        }
        serve(host, stop).await;
        Ok(())
    });
    // A handler that blocks its thread must not keep the process.
    runtime.shutdown_background();
    outcome
}

async fn connect(cluster: Cluster) -> Result<kube::Client, BoxError> {
    let config = match cluster {
        Cluster::ThisOne => Config::incluster().map_err(|error| {
            format!("--in-cluster works only in a pod: {}", with_sources(&error))
        })?,
        Cluster::Kubeconfig(file) => {
            let unusable = |error| {
                format!(
                    "Can't use the kubeconfig {file:?}: {}",
                    with_sources(&error)
                )
            };
            let kubeconfig = Kubeconfig::read_from(&file).map_err(unusable)?;
            Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default())
                .await
                .map_err(unusable)?
        }
    };
    Ok(config.try_into()?)
}

fn stop_on_signal() -> std::io::Result<CancellationToken> {
    #[cfg(unix)]
    let signals = {
        use tokio::signal::unix::{SignalKind, signal};
        [
            signal(SignalKind::terminate())?,
            signal(SignalKind::interrupt())?,
        ]
    };
    #[cfg(windows)]
    let signals = [tokio::signal::windows::ctrl_c()?];

    let stop = CancellationToken::new();
    for mut signal in signals {
        let stop = stop.clone();
        tokio::spawn(async move {
            signal.recv().await;
            tracing::info!("stopping");
            stop.cancel();
        });
    }
    Ok(stop)
}
