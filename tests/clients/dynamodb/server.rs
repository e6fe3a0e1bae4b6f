//! An HTTP server that hands each request to a function, and then hangs up.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

/// A whole request, as it was sent.
#[derive(Debug, Clone)]
pub struct Request(pub String);

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        (self.0.lines()).find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// Such as `CreateTable`.
    pub fn action(&self) -> &str {
        self.header("x-amz-target")
            .unwrap()
            .split_once('.')
            .unwrap()
            .1
    }
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// `answer` gives the bytes of the reply. With none, the reply is lost.
    pub async fn start<F>(mut answer: impl FnMut(Request) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Vec<u8>> + Send,
    {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let requests = server.requests.clone();
        tokio::spawn(async move {
            loop {
                let (mut socket, _) = listener.accept().await.unwrap();
                let Some(request) = read_request(&mut socket).await else {
                    continue;
                };
                requests.lock().unwrap().push(request.clone());
                socket.write_all(&answer(request).await).await.unwrap();
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn count(&self, action: &str) -> usize {
        self.requests()
            .iter()
            .filter(|request| request.action() == action)
            .count()
    }
}

async fn read_request(socket: &mut TcpStream) -> Option<Request> {
    let (mut socket, mut request) = (BufReader::new(socket), Request(String::new()));
    while !request.0.ends_with("\r\n\r\n") {
        if socket.read_line(&mut request.0).await.ok()? == 0 {
            return None;
        }
    }
    let length = request.header("content-length")?.parse().ok()?;
    socket
        .take(length)
        .read_to_string(&mut request.0)
        .await
        .ok()?;
    Some(request)
}

pub fn reply(status: u16, headers: &str, body: &str) -> Vec<u8> {
    let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}");
    format!("{head}content-length: {}\r\n\r\n{body}", body.len()).into()
}

/// An error as AWS sends it.
pub fn aws_error(status: u16, code: &str, message: &str) -> Vec<u8> {
    let body = format!(r#"{{"__type": "com.amazonaws.dynamodb#{code}", "message": {message:?}}}"#);
    reply(status, "x-amzn-requestid: 1\r\n", &body)
}
