//! Servers that answer every request with the same bytes, and then hang up.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

pub struct Server {
    pub address: SocketAddr,
    requests: Arc<AtomicUsize>,
}

impl Server {
    /// Answers the first bytes that it gets, whatever their protocol.
    pub async fn raw(reply: impl Into<Vec<u8>>) -> Self {
        Self::start(false, Some(reply.into())).await
    }

    pub async fn http1(status: u16, body: &str) -> Self {
        let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\n");
        Self::raw(format!(
            "{head}content-length: {}\r\n\r\n{body}",
            body.len()
        ))
        .await
    }

    /// Answers a connection's first request with these frames.
    pub async fn http2(frames: &[Vec<u8>]) -> Self {
        Self::start(true, Some(frames.concat())).await
    }

    pub async fn silent_http2() -> Self {
        Self::start(true, None).await
    }

    async fn start(http2: bool, reply: Option<Vec<u8>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self {
            address: listener.local_addr().unwrap(),
            requests: Arc::default(),
        };
        let requests = server.requests.clone();
        tokio::spawn(async move {
            loop {
                let (mut socket, _) = listener.accept().await.unwrap();
                if http2 {
                    read_http2_request(&mut socket).await.unwrap();
                } else {
                    assert_ne!(socket.read(&mut [0; 4096]).await.unwrap(), 0);
                }
                requests.fetch_add(1, Ordering::Relaxed);
                if let Some(reply) = &reply {
                    socket.write_all(reply).await.unwrap();
                    socket.shutdown().await.unwrap();
                }
                // Closing with bytes unread would reset the connection, and lose the reply.
                let _ = io::copy(&mut socket, &mut io::sink()).await;
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn requests(&self) -> usize {
        self.requests.load(Ordering::Relaxed)
    }
}

/// Bound and not listening, so connections are refused and no other test can take the port.
pub fn closed_port() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    (socket, url)
}

// HTTP/2's frame types, flags and error codes (RFC 9113).
const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const GOAWAY: u8 = 7;
const END_STREAM: u8 = 1;
const END_HEADERS: u8 = 4;
pub const NO_ERROR: u32 = 0;
pub const INTERNAL_ERROR: u32 = 2;
pub const REFUSED_STREAM: u32 = 7;
pub const ENHANCE_YOUR_CALM: u32 = 11;

const FIRST_STREAM: u32 = 1;

async fn read_http2_request(socket: &mut TcpStream) -> io::Result<()> {
    socket.read_exact(&mut [0; 24]).await?;
    socket.write_all(&frame(SETTINGS, 0, 0, &[])).await?;
    loop {
        let mut head = [0; 9];
        socket.read_exact(&mut head).await?;
        let [high, middle, low, kind, flags, ..] = head;
        let length = u32::from_be_bytes([0, high, middle, low]);
        socket.read_exact(&mut vec![0; length as usize]).await?;
        if matches!(kind, DATA | HEADERS) && flags & END_STREAM != 0 {
            return Ok(());
        }
    }
}

fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    let length = u32::try_from(payload.len()).unwrap().to_be_bytes();
    [&length[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

pub fn reset(code: u32) -> Vec<u8> {
    frame(RST_STREAM, 0, FIRST_STREAM, &code.to_be_bytes())
}

pub fn go_away_before_request(code: u32) -> Vec<u8> {
    frame(GOAWAY, 0, 0, &[0, code].map(u32::to_be_bytes).concat())
}

pub fn go_away_after_request(code: u32) -> Vec<u8> {
    frame(
        GOAWAY,
        0,
        0,
        &[FIRST_STREAM, code].map(u32::to_be_bytes).concat(),
    )
}

pub fn headers(fields: &[(&str, &str)]) -> Vec<u8> {
    frame(HEADERS, END_HEADERS, FIRST_STREAM, &hpack(fields))
}

pub fn last_headers(fields: &[(&str, &str)]) -> Vec<u8> {
    frame(
        HEADERS,
        END_HEADERS | END_STREAM,
        FIRST_STREAM,
        &hpack(fields),
    )
}

pub fn last_data(bytes: &[u8]) -> Vec<u8> {
    frame(DATA, END_STREAM, FIRST_STREAM, bytes)
}

/// Plain literals, each shorter than 127 bytes.
fn hpack(fields: &[(&str, &str)]) -> Vec<u8> {
    let literal = |text: &str| [&[u8::try_from(text.len()).unwrap()], text.as_bytes()].concat();
    (fields.iter())
        .flat_map(|(name, value)| [vec![0], literal(name), literal(value)].concat())
        .collect()
}
