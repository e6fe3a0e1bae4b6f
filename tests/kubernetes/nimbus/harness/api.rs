//! Plain JSON over HTTP, so that the tests see what a user's tools see.

use http::{Method, Request, header};
use http_body_util::BodyExt;
use kube::client::Body;
use kube::{Client, Config};
use serde_json::Value;

#[derive(Clone)]
pub struct Api(Client);

/// An answer other than 2xx.
#[derive(Debug)]
pub struct Refusal {
    pub status: u16,
    pub text: String,
}

impl Api {
    pub fn new(config: Config) -> Self {
        Self(Client::try_from(config).unwrap())
    }

    pub async fn text(&self, path: &str) -> Result<String, Refusal> {
        self.send(Method::GET, path, Vec::new()).await
    }

    /// A PATCH is a merge patch, and a null `body` is not sent.
    pub async fn call(&self, method: Method, path: &str, body: &Value) -> Result<Value, Refusal> {
        let body = match body {
            Value::Null => Vec::new(),
            body => body.to_string().into_bytes(),
        };
        let text = self.send(method, path, body).await?;
        Ok(serde_json::from_str(&text).unwrap())
    }

    pub async fn get(&self, path: &str) -> Option<Value> {
        match self.call(Method::GET, path, &Value::Null).await {
            Err(Refusal { status: 404, .. }) => None,
            found => Some(found.unwrap()),
        }
    }

    pub async fn list(&self, path: &str) -> Vec<Value> {
        serde_json::from_value(self.get(path).await.unwrap()["items"].take()).unwrap()
    }

    pub async fn post(&self, path: &str, body: &Value) -> Value {
        self.call(Method::POST, path, body).await.unwrap()
    }

    pub async fn delete(&self, path: &str) {
        self.call(Method::DELETE, path, &Value::Null).await.unwrap();
    }

    async fn send(&self, method: Method, path: &str, body: Vec<u8>) -> Result<String, Refusal> {
        let format = match method {
            Method::PATCH => "application/merge-patch+json",
            _ => "application/json",
        };
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header(header::CONTENT_TYPE, format)
            .body(Body::from(body));
        let (head, body) = self.0.send(request.unwrap()).await.unwrap().into_parts();
        let text = String::from_utf8(body.collect().await.unwrap().to_bytes().into()).unwrap();
        match head.status.as_u16() {
            200..300 => Ok(text),
            status => Err(Refusal { status, text }),
        }
    }
}
