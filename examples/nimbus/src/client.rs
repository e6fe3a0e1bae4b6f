//! One HTTP call to Nimbus, with its error classified.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use crudline::Error;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::AUTHORIZATION;
use reqwest::{Method, RequestBuilder, Response, Url, redirect, retry};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::credentials::Credentials;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// A connection pool and a token for one Nimbus endpoint. Clones share both.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    endpoint: Url,
    credentials: Arc<Credentials>,
}

/// Why a [`Client`] could not be made. No variant quotes a token, or a URL, which may hold one.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// The endpoint is not an HTTP URL.
    #[error("the endpoint must be an http or https URL, such as https://nimbus.example.com")]
    Endpoint,
    /// The token can't be sent in a header.
    #[error("the token holds a control character, such as a line break")]
    Token,
    /// No token could be read from the file.
    #[error("can't use the token file {path:?}: {problem}")]
    TokenFile {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: io::Error,
    },
    /// reqwest could not start.
    #[error("can't set up the HTTP client")]
    Http(#[from] reqwest::Error),
}

impl Client {
    /// A client for the API at `endpoint`, which may have a path. Space around either argument is
    /// ignored, and an empty token counts as none.
    pub fn new(endpoint: &str, token: Option<&str>) -> Result<Self, ClientError> {
        Self::build(endpoint, Credentials::fixed(token)?)
    }

    /// Like [`new`](Self::new), with a token that is read from a file now, and again after a 401.
    /// A byte order mark and space around the token are ignored.
    pub fn with_token_file(endpoint: &str, path: impl Into<PathBuf>) -> Result<Self, ClientError> {
        Self::build(endpoint, Credentials::from_file(path.into())?)
    }

    fn build(endpoint: &str, credentials: Credentials) -> Result<Self, ClientError> {
        let endpoint = Url::parse(endpoint.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or(ClientError::Endpoint)?;

        // Only crudline knows whether a request is safe to send again.
        let mut http = reqwest::Client::builder()
            .retry(retry::never())
            .redirect(redirect::Policy::none());
        // Plain HTTP must work on a machine without CA certificates.
        #[cfg(feature = "tls")]
        if endpoint.scheme() == "http" {
            http = http.tls_certs_only([]);
        }
        if is_loopback(&endpoint) {
            http = http.no_proxy();
        }
        Ok(Self {
            http: http.build()?,
            endpoint,
            credentials: Arc::new(credentials),
        })
    }

    /// What decides which object an ID means: the endpoint, without any password or final slash.
    pub fn address(&self) -> String {
        let origin = self.endpoint.origin().ascii_serialization();
        origin + self.endpoint.path().trim_end_matches('/')
    }

    /// Reads the token file again, if there is one.
    pub(crate) async fn reload_token(&self) -> Result<(), Error> {
        let credentials = Arc::clone(&self.credentials);
        let reloaded = tokio::task::spawn_blocking(move || credentials.reload()).await;
        // A file that is being rewritten is empty or missing for a moment.
        (reloaded.map_err(Error::fatal)?)
            .map_err(|error| Error::fatal(error).retry_for(Duration::from_secs(3)))
    }

    /// Starts a request. Each part of `path` stays one segment, whatever it holds.
    pub(crate) fn request(&self, method: Method, path: &[&str]) -> Result<RequestBuilder, Error> {
        let mut encoded = self.endpoint.path().trim_end_matches('/').to_owned();
        for segment in path {
            // No escaping keeps these from naming another route.
            if matches!(*segment, "" | "." | "..") {
                return Err(Error::fatal(format!("{segment:?} is not a Nimbus ID")));
            }
            encoded.push('/');
            encoded.extend(utf8_percent_encode(segment, RESERVED));
        }
        let mut url = self.endpoint.clone();
        url.set_path(&encoded);
        let request = self.http.request(method, url);
        Ok(match self.credentials.header() {
            Some(bearer) => request.header(AUTHORIZATION, bearer),
            None => request,
        })
    }

    pub(crate) async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T, Error> {
        fetch(self.request(Method::GET, path)?).await
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let origin = self.endpoint.origin().ascii_serialization();
        f.debug_tuple("Client").field(&origin).finish()
    }
}

/// A proxy from the environment would reach its own loopback, not ours.
fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// The API's own error body. Any other comes from a gateway, whose 404 proves nothing.
#[derive(Debug, Deserialize, thiserror::Error)]
#[error("{error} ({code})")]
pub(crate) struct ApiError {
    error: String,
    code: String,
}

pub(crate) fn has_code(error: &Error, code: &str) -> bool {
    error
        .downcast_ref()
        .is_some_and(|api: &ApiError| api.code == code)
}

pub(crate) async fn send(request: RequestBuilder) -> Result<Response, Error> {
    let response = request.send().await?;
    crudline::check_response(response, |body| {
        serde_json::from_slice::<ApiError>(body).ok()
    })
    .await
}

pub(crate) async fn fetch<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, Error> {
    Ok(send(request).await?.json().await?)
}
