//! One HTTP call to Nimbus, with its error classified.

use std::fmt;
use std::net::IpAddr;

use crudline::Error;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, Url, redirect, retry};
use serde::Deserialize;
use serde::de::DeserializeOwned;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// A connection pool for one Nimbus endpoint. Clones share it.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    endpoint: Url,
}

/// Why a [`Client`] could not be made. No variant quotes the input, which may hold a secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// The endpoint is not an HTTP URL.
    #[error("the endpoint must be an http or https URL, such as https://nimbus.example.com")]
    Endpoint,
    /// The token can't be sent in a header.
    #[error("the token holds a control character, such as a line break")]
    Token,
    /// reqwest could not start.
    #[error("can't set up the HTTP client")]
    Http(#[from] reqwest::Error),
}

impl Client {
    /// A client for the API at `endpoint`, which may have a path. Space around either argument is
    /// ignored, and an empty token counts as none.
    pub fn new(endpoint: &str, token: Option<&str>) -> Result<Self, ClientError> {
        let endpoint = Url::parse(endpoint.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or(ClientError::Endpoint)?;

        let mut headers = HeaderMap::new();
        if let Some(token) = token.map(str::trim).filter(|token| !token.is_empty()) {
            let mut bearer =
                HeaderValue::try_from(format!("Bearer {token}")).map_err(|_| ClientError::Token)?;
            bearer.set_sensitive(true);
            headers.insert(AUTHORIZATION, bearer);
        }

        // Only crudline knows whether a request is safe to send again.
        let mut http = reqwest::Client::builder()
            .retry(retry::never())
            .redirect(redirect::Policy::none())
            .default_headers(headers);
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
        })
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
        Ok(self.http.request(method, url))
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
