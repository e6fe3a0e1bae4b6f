//! Starts the Go provider as Terraform would, and connects to it.
//!
//! Its socket is kept as ours is: in a private folder, behind TLS that admits one certificate.

use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use tokio::net::TcpStream;
use tokio::process::Command;

use super::channel::Channel;
use super::methods::Protocol;
use super::process::{Log, Process, quote};
use super::tls;
use crate::BoxError;
use crate::plugin::COOKIE;
use crate::plugin::certificate::{self, SelfSigned};
use crate::plugin::transport::Stream;

/// As long as Terraform gives a provider.
pub(super) const START_LIMIT: Duration = Duration::from_secs(60);

pub(super) struct Connection {
    pub process: Process,
    pub channel: Channel,
    pub protocol: Protocol,
}

/// The error is a sentence about the program.
pub(super) async fn start(program: &Path, log: Log) -> Result<Connection, String> {
    let started = tokio::time::timeout(START_LIMIT, run_and_connect(program, log)).await;
    started.unwrap_or_else(|_| {
        let limit = START_LIMIT.as_secs();
        Err(format!(
            "It was not ready after {limit} seconds, and was killed."
        ))
    })
}

async fn run_and_connect(program: &Path, log: Log) -> Result<Connection, String> {
    let identity = certificate::for_localhost()
        .map_err(|error| format!("No certificate can be made for it: {error}."))?;
    let mut command = Command::new(program);
    command
        .env(COOKIE.0, COOKIE.1)
        .env("PLUGIN_PROTOCOL_VERSIONS", "5,6")
        .env("PLUGIN_CLIENT_CERT", identity.certificate.pem())
        .env_remove("PLUGIN_MULTIPLEX_GRPC")
        .env_remove("PLUGIN_UNIX_SOCKET_GROUP");
    // It is removed once we have connected, so nobody else can, and a kill leaves nothing behind.
    #[cfg(unix)]
    let folder = crate::plugin::transport::private_folder()
        .map_err(|error| format!("It has nowhere to listen: {error}."))?;
    #[cfg(unix)]
    command.env("PLUGIN_UNIX_SOCKET_DIR", folder.path());

    let (process, first_line) = Process::spawn(command, log).map_err(|error| {
        format!(
            "It can't be run: {error}. It is part of this provider, so delete the provider's \
             folder and run `init` again. If that doesn't help, tell the provider's authors."
        )
    })?;
    let line = tokio::select! {
        biased;
        Ok(line) = first_line => line,
        // A process that it started may be holding its stdout open.
        _ = process.ended() => String::new(),
    };
    if line.is_empty() {
        let ending = process.ended().await.ok_or("It ended.")?;
        let said = ending.said.panic.or(ending.said.last);
        let said = said.map(|line| format!("\n\nIt said: {line}"));
        return Err(format!(
            "It ended before it was ready ({}).{}",
            ending.status,
            said.unwrap_or_default()
        ));
    }
    let handshake = Handshake::parse(&line).ok_or_else(|| {
        format!(
            "It doesn't offer plugin protocol 5 or 6 with TLS.\n\nIt said: {}",
            quote(&line)
        )
    })?;
    let protocol = handshake.protocol;
    let channel = (handshake.connect(identity).await)
        .map_err(|error| format!("No connection to it can be made: {error}."))?;
    Ok(Connection {
        process,
        channel,
        protocol,
    })
}

struct Handshake<'a> {
    protocol: Protocol,
    network: &'a str,
    address: &'a str,
    certificate: Vec<u8>,
}

impl<'a> Handshake<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let ["1", protocol, network, address, "grpc", certificate, ..] =
            line.split('|').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Self {
            protocol: match protocol {
                "5" => Protocol::Five,
                "6" => Protocol::Six,
                _ => return None,
            },
            network,
            address,
            certificate: (STANDARD_NO_PAD.decode(certificate).ok())
                .filter(|certificate| !certificate.is_empty())?,
        })
    }

    async fn connect(self, identity: SelfSigned) -> Result<Channel, BoxError> {
        let stream: Box<dyn Stream> = match self.network {
            #[cfg(unix)]
            "unix" => Box::new(tokio::net::UnixStream::connect(self.address).await?),
            "tcp" => {
                let stream = TcpStream::connect(self.address.parse::<SocketAddr>()?).await?;
                stream.set_nodelay(true)?;
                Box::new(stream)
            }
            other => return Err(format!("it listens on {other:?}").into()),
        };
        let connector = tls::connector(identity, self.certificate.into())?;
        let stream = connector.connect("localhost".try_into()?, stream).await?;
        Ok(Channel::over(stream).await?)
    }
}
