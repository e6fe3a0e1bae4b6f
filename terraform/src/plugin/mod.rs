//! The provider as a process: how it starts, where it listens and when it ends.

pub(crate) mod certificate;
mod debug;
pub(crate) mod grpc;
mod logging;
mod managed;
pub(crate) mod messages;
mod signals;
mod stdout;
pub(crate) mod tls;
pub(crate) mod transport;

use std::process::ExitCode;
use std::{env, io};

use crate::service::Service;
use crate::{BoxError, docs};

/// Terraform sets this variable to this value for the plugins that it starts. It is no secret.
pub(crate) const COOKIE: (&str, &str) = (
    "TF_PLUGIN_MAGIC_COOKIE",
    "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
);

pub(crate) fn run(service: Service) -> ExitCode {
    let name = service.name().to_owned();
    let arguments = Vec::from_iter(env::args_os().skip(1));
    if let Some(root) = docs::root(&arguments) {
        return exit(
            root.and_then(|root| docs::write(service.catalog(), &root, &mut io::stdout())),
        );
    }
    let arguments: Vec<_> = arguments
        .iter()
        .map(|text| text.to_string_lossy().into_owned())
        .collect();
    let served = match debug::source(&name, &arguments) {
        Some(source) => source.and_then(|source| debug::run(&service, &source)),
        None if env::var(COOKIE.0).as_deref() == Ok(COOKIE.1) => return managed::run(service),
        None => Err(format!(
            "This program is a plugin: the \"{name}\" provider for Terraform and OpenTofu.\n\
             They start it themselves when a configuration uses it.\n\
             To have them attach to it, as under a debugger, run it with: -debug <namespace>/{name}\n\
             To write its pages for a registry into docs/, run it with: -docs"
        )
        .into()),
    };
    exit(served)
}

fn exit(outcome: Result<(), BoxError>) -> ExitCode {
    outcome.map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// This thread only moves bytes and fires timers, so one is enough. Calls run on [others](crate::threads).
fn block_on(serving: impl Future<Output = Result<(), BoxError>>) -> Result<(), BoxError> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let served = runtime.block_on(serving);
    runtime.shutdown_background();
    served
}

/// To Terraform, as to any Go program, an empty variable is an unset one.
fn variable(name: &str) -> Option<std::ffi::OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}
