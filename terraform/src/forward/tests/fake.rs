//! A provider that has ported `acme_user`, in front of a scripted Go half.

use std::convert::Infallible;
use std::path::Path;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use crudline::{Error, Status as Seen, resource};
use futures_util::{StreamExt, TryStreamExt, stream};
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use tokio::process::Command;
use tokio::task::JoinHandle;
use tonic::Status;
use tonic::body::Body;

use crate::forward::channel::{self, Channel, Replies};
use crate::forward::fields::Fields;
use crate::forward::handshake::Connection;
use crate::forward::methods::{Protocol, SERVICE};
use crate::forward::process::{Log, Process};
use crate::forward::{GoProvider, answer};
use crate::plugin::messages;
use crate::service::testing::said;
use crate::value::{json, msgpack};
use crate::{Provider, Schema};

#[derive(Schema)]
struct Config {
    region: Option<String>,
}

#[derive(Clone, Schema)]
struct User {
    name: String,
}

struct Users;

#[resource(retain)]
impl Users {
    async fn create(&self, _: &User) -> Result<String, Error> {
        Ok("1".into())
    }

    async fn read(&self, _: &str) -> Result<Seen<User>, Error> {
        Ok(Seen::Gone)
    }
}

/// Terraform's way to the provider.
pub struct Front(Channel);

impl Front {
    pub fn of(go: Arc<GoProvider>) -> Self {
        let provider = Provider::new("acme", async |Config { region }| match region.as_deref() {
            Some("mars") => Err("our half doesn't know mars".into()),
            _ => Ok(()),
        });
        let service = provider.resource("user", |()| Users).into_service();
        let service = Arc::new(service.for_attaching());
        Self(Channel::new(move |request| {
            let reply = answer(service.clone(), go.clone(), request);
            async { Ok(reply.await) }
        }))
    }

    pub fn running(program: &Path) -> Self {
        Self::of(GoProvider::new(program))
    }

    pub async fn try_call(&self, name: &str, call: Fields) -> Result<Fields, Status> {
        let path = format!("{SERVICE}{name}");
        Fields::parse(self.0.call(&path, call.encode()).await?)
    }

    pub async fn call(&self, name: &str, call: Fields) -> Fields {
        self.try_call(name, call).await.unwrap()
    }

    pub async fn stream(&self, name: &str, calls: Vec<Fields>) -> tonic::Streaming<Bytes> {
        let calls = stream::iter(calls).map(|call| call.encode());
        let path = format!("{SERVICE}{name}");
        self.0.stream(&path, calls).await.unwrap()
    }
}

/// A path and its messages.
type Call = (String, Vec<Bytes>);

pub struct Fake {
    pub front: Front,
    pub go: Arc<GoProvider>,
    heard: Arc<Mutex<Vec<Call>>>,
    server: JoinHandle<hyper::Result<()>>,
}

impl Fake {
    /// `script` is given each call's path.
    pub async fn new(
        protocol: Protocol,
        script: impl Fn(&str) -> Result<Replies, Status> + Send + Sync + 'static,
    ) -> Self {
        let (near, far) = tokio::io::duplex(1 << 16);
        let (script, heard) = (Arc::new(script), Arc::new(Mutex::new(Vec::new())));
        let hearing = heard.clone();
        let router = hyper::service::service_fn(move |request: http::Request<Incoming>| {
            let (script, heard) = (script.clone(), hearing.clone());
            let path = request.uri().path().to_owned();
            let reply = channel::serve(request.map(Body::new), |calls| async move {
                let calls = calls.try_collect().await?;
                heard.lock().unwrap().push((path.clone(), calls));
                script(&path)
            });
            async { Ok::<_, Infallible>(reply.await) }
        });
        let server = hyper::server::conn::http2::Builder::new(TokioExecutor::new());
        let server = tokio::spawn(server.serve_connection(TokioIo::new(far), router));

        let mut stand_in = Command::new("sleep");
        stand_in.arg("600");
        let go = GoProvider::connected(Connection {
            process: Process::spawn(stand_in, Log::Copied).unwrap().0,
            channel: Channel::over(near).await.unwrap(),
            protocol,
        });
        Self {
            front: Front::of(go.clone()),
            go,
            heard,
            server,
        }
    }

    pub async fn always(protocol: Protocol, message: Fields) -> Self {
        Self::new(protocol, move |_| reply(&message)).await
    }

    /// The calls since this was last asked.
    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.heard.lock().unwrap())
    }

    pub async fn die(&self) {
        self.server.abort();
        self.go.shut_down().await;
    }
}

pub fn reply(message: &Fields) -> Result<Replies, Status> {
    Ok(stream::iter([Ok(message.encode())]).boxed())
}

/// A message whose first field is this name.
pub fn named(name: &'static str) -> Fields {
    Fields::default().with(1, name)
}

pub fn packed(value: serde_json::Value) -> Bytes {
    let value = json::decode(value.to_string().as_bytes()).unwrap();
    Fields::default().with(1, msgpack::encode(&value)).encode()
}

pub fn unpacked(message: &Fields, field: u32) -> serde_json::Value {
    json::to_json(&msgpack::decode(&message.message(field).unwrap().bytes(1)).unwrap())
}

/// The text of the diagnostics in this field.
pub fn diagnostics(reply: &Fields, field: u32) -> String {
    let decode = |bytes| messages::Diagnostic::decode(bytes).unwrap();
    said(&Vec::from_iter(reply.all(field).map(decode)))
}
