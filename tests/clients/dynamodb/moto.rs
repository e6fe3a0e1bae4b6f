//! A throwaway moto server on loopback, and proxies in front of it.

use std::fs::{self, File};
use std::time::Duration;

use tempfile::NamedTempFile;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep};

use crate::server::Server;

pub struct Moto {
    pub address: String,
    _program: Child,
}

/// What a proxy does to a request.
pub enum Fault {
    LoseRequest,
    LoseReply,
    /// Answers with these bytes, in moto's place.
    Answer(Vec<u8>),
}

impl Moto {
    pub async fn start() -> Self {
        let log = NamedTempFile::new().unwrap();
        let mut program = Command::new("moto_server")
            .args(["--host", "127.0.0.1", "--port", "0"])
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .stderr(File::create(&log).unwrap())
            .kill_on_drop(true)
            .spawn()
            .expect("can't run moto_server (see scripts/test-external)");
        let deadline = Instant::now() + Duration::from_secs(180);
        loop {
            let text = fs::read_to_string(&log).unwrap();
            let announced = text.split_once("Running on http://");
            if let Some((address, _)) = announced.and_then(|(_, rest)| rest.split_once('\n')) {
                return Self {
                    address: address.to_owned(),
                    _program: program,
                };
            }
            let is_running = program.try_wait().unwrap().is_none();
            assert!(
                is_running && Instant::now() < deadline,
                "moto did not start:\n{text}"
            );
            sleep(Duration::from_millis(100)).await;
        }
    }

    /// A proxy that applies each fault once, in order, to the next request with its action.
    pub async fn behind(&self, faults: impl Into<Vec<(&'static str, Fault)>>) -> Server {
        let (address, mut faults) = (self.address.clone(), faults.into());
        Server::start(move |request| {
            let next = faults
                .iter()
                .position(|(action, _)| *action == request.action());
            let (address, fault) = (address.clone(), next.map(|next| faults.remove(next).1));
            async move {
                match fault {
                    None => forward(&address, &request.0).await,
                    Some(Fault::LoseRequest) => Vec::new(),
                    Some(Fault::LoseReply) => {
                        let reply = forward(&address, &request.0).await;
                        assert!(reply.starts_with(b"HTTP/1.1 200"));
                        Vec::new()
                    }
                    Some(Fault::Answer(reply)) => reply,
                }
            }
        })
        .await
    }
}

async fn forward(address: &str, request: &str) -> Vec<u8> {
    let mut moto = TcpStream::connect(address).await.unwrap();
    let request = request.replacen("\r\n", "\r\nconnection: close\r\n", 1);
    moto.write_all(request.as_bytes()).await.unwrap();
    let mut reply = Vec::new();
    moto.read_to_end(&mut reply).await.unwrap();
    reply
}
