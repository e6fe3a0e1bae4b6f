//! Requests to the API server: few at a time, each with a time limit, and none from a cache.

use std::sync::Arc;
use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{Method, Request};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::metrics::Metrics;

const TIME_LIMIT: Duration = Duration::from_secs(10);
const IN_FLIGHT: usize = 16;
const BACKGROUND_IN_FLIGHT: usize = 8;

pub(crate) struct Api {
    pub client: kube::Client,
    metrics: Arc<Metrics>,
    in_flight: Semaphore,
    background: Semaphore,
}

/// Which queue a request waits in.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lane {
    /// None: a busy leader must not lose its lease.
    Lease,
    /// For a write that an operation awaits. It never waits behind thousands of new objects.
    Urgent,
    Background,
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub(crate) enum ApiError {
    #[error("the API server has no such object")]
    NotFound,
    /// The `resourceVersion` is out of date, or the name is taken.
    #[error("the object was changed meanwhile")]
    Conflict,
    #[error("the API server refused: {0}")]
    Refused(String),
    #[error("the namespace is being deleted, and takes nothing new")]
    NamespaceClosing,
    /// A write may have landed, or may yet.
    #[error("the API server failed: {0}")]
    Unavailable(String),
}

#[derive(Deserialize)]
struct List<T> {
    items: Vec<T>,
}

impl Api {
    pub fn new(client: kube::Client, metrics: Arc<Metrics>) -> Self {
        Self {
            client,
            metrics,
            in_flight: Semaphore::new(IN_FLIGHT),
            background: Semaphore::new(BACKGROUND_IN_FLIGHT),
        }
    }

    pub async fn get<T: DeserializeOwned>(
        &self,
        lane: Lane,
        path: &str,
    ) -> Result<Option<T>, ApiError> {
        match self.send(lane, Method::GET, path, Json::Null).await {
            Err(ApiError::NotFound) => Ok(None),
            found => found.map(Some),
        }
    }

    pub async fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>, ApiError> {
        let list: List<T> = self
            .send(Lane::Background, Method::GET, path, Json::Null)
            .await?;
        Ok(list.items)
    }

    /// A `PATCH` is a JSON merge patch.
    pub async fn send<T: DeserializeOwned>(
        &self,
        lane: Lane,
        method: Method,
        path: &str,
        body: Json,
    ) -> Result<T, ApiError> {
        let request = request(method, path, body)?;
        // The future is large, and thousands of visits may be waiting for their turn.
        let text = Box::pin(self.exchange(lane, request)).await?;
        // serde's message could quote a Secret.
        serde_json::from_str(&text)
            .map_err(|_| ApiError::Unavailable(format!("its reply for {path} can't be read")))
    }

    /// Waits as long as a request in the background would.
    pub async fn wait_for_room(&self) {
        drop(self.turn(Lane::Background).await);
    }

    async fn turn(&self, lane: Lane) -> [Option<SemaphorePermit<'_>>; 2] {
        let background = match lane {
            Lane::Background => self.background.acquire().await.ok(),
            _ => None,
        };
        let in_flight = match lane {
            Lane::Lease => None,
            _ => self.in_flight.acquire().await.ok(),
        };
        [background, in_flight]
    }

    async fn exchange(&self, lane: Lane, request: Request<Vec<u8>>) -> Result<String, ApiError> {
        let _turn = self.turn(lane).await;
        let path = request.uri().path().to_owned();
        self.metrics.count_request(request.method());
        let reply = Box::pin(self.client.request_text(request));
        match tokio::time::timeout(TIME_LIMIT, reply).await {
            Ok(reply) => reply.map_err(|error| classify(error, &path)),
            Err(_) => Err(ApiError::Unavailable("it did not answer in time".into())),
        }
    }
}

fn request(method: Method, path: &str, body: Json) -> Result<Request<Vec<u8>>, ApiError> {
    let media_type = match method {
        Method::PATCH => "application/merge-patch+json",
        _ => "application/json",
    };
    let uri = match method {
        Method::GET | Method::DELETE => path.to_owned(),
        _ => format!("{path}?fieldManager=crudline"),
    };
    let body = match body {
        Json::Null => Vec::new(),
        body => body.to_string().into_bytes(),
    };
    let request = Request::builder().method(method).uri(uri);
    (request.header(CONTENT_TYPE, media_type).body(body))
        .map_err(|error| ApiError::Refused(error.to_string()))
}

fn classify(error: kube::Error, path: &str) -> ApiError {
    let kube::Error::Api(status) = error else {
        return ApiError::Unavailable(error.to_string());
    };
    let details = status.details.as_ref();
    let names_the_object = details.is_some_and(|details| {
        !details.name.is_empty() && path.split('/').any(|part| part == details.name)
    });
    let mut causes = details.into_iter().flat_map(|details| &details.causes);
    let is_closing = causes.any(|cause| cause.reason == "NamespaceTerminating");
    match status.code {
        // A gateway that has lost its route answers 404 too, and that is no deletion.
        404 if names_the_object => ApiError::NotFound,
        409 => ApiError::Conflict,
        403 if is_closing => ApiError::NamespaceClosing,
        400 | 403 | 413 | 422 => ApiError::Refused(status.message),
        code => ApiError::Unavailable(format!("{code} {}", status.message)),
    }
}
