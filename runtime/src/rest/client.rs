//! One request, to one API.

use std::fmt;
use std::net::IpAddr;
use std::sync::{Arc, PoisonError, RwLock};

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, LOCATION};
use reqwest::{ClientBuilder, Method, Response, Url, redirect, retry};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::decode::decode;
use super::{Auth, Paging, Path};
use crate::{BoxError, Error, check_response};

const JSON: &str = "application/json";
const MAX_REDIRECTS: usize = 10;

/// A base URL, a pool of connections and credentials. Clones share the last two.
///
/// Each method decodes the reply as the type that you ask for, and `()` ignores it.
///
/// It never sends a request again, since only the runner knows when that is safe. It follows a
/// redirect that stays under the base URL, if the status shows that the request was not carried out.
/// It sets no timeout, as the runner cuts off a call that hangs.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    /// It ends in a slash.
    pub(super) base: Url,
    pub(super) paging: Paging,
    headers: HeaderMap,
    auth: Arc<RwLock<Option<Auth>>>,
    api_error: Arc<ApiError>,
}

type ApiError = dyn Fn(&Value) -> Option<BoxError> + Send + Sync;

/// Why a [`Client`] or its [`Auth`] could not be made. It quotes neither a URL nor a secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// The base is not a plain HTTP URL.
    #[error("the URL must be like https://api.example.com/v1, with no user, password, `?` or `#`")]
    Url,
    /// The credentials can't be sent in a header.
    #[error("the credentials have a character that no header can hold, such as a line break")]
    Credentials,
    /// reqwest could not start.
    #[error("can't set up the HTTP client")]
    Http(#[from] reqwest::Error),
}

/// So that `reauthenticate` can use `?`.
impl crate::Classify for SetupError {
    fn class(&self) -> crate::Class {
        crate::Class::Fatal
    }
}

impl Client {
    /// A client for the API under `base`. For `https`, turn on one of reqwest's TLS features.
    ///
    /// `api_error` gets the body of each error reply, as a string if it is not JSON, and returns its
    /// message if that is the API's own format.
    /// Only then does a 404 mean that an object is gone. The status decides the
    /// class, unless it returns an [`Error`]. See [`check_response`].
    ///
    /// # Errors
    ///
    /// If `base` is not a plain HTTP URL, or reqwest can't start.
    pub fn new<M: Into<BoxError>>(
        base: &str,
        api_error: impl Fn(&Value) -> Option<M> + Send + Sync + 'static,
    ) -> Result<Self, SetupError> {
        Self::from_builder(reqwest::Client::builder(), base, api_error)
    }

    /// As [`new`](Self::new), with your own certificates, proxy or default headers. The builder's
    /// retries and redirects are turned off.
    ///
    /// # Errors
    ///
    /// As for `new`.
    pub fn from_builder<M: Into<BoxError>>(
        builder: ClientBuilder,
        base: &str,
        api_error: impl Fn(&Value) -> Option<M> + Send + Sync + 'static,
    ) -> Result<Self, SetupError> {
        let base = base_url(base).ok_or(SetupError::Url)?;
        let mut builder = builder
            .retry(retry::never())
            .redirect(redirect::Policy::none());
        // A proxy from the environment would reach its own loopback, not ours.
        if is_loopback(&base) {
            builder = builder.no_proxy();
        }
        Ok(Self {
            http: builder.build()?,
            base,
            paging: Paging::links(),
            headers: HeaderMap::new(),
            auth: Arc::default(),
            api_error: Arc::new(move |body| api_error(body).map(Into::into)),
        })
    }

    /// Sends these credentials from now on, also from every clone. `reauthenticate` may call it again.
    pub fn authenticate(&self, auth: Auth) {
        *self.auth.write().unwrap_or_else(PoisonError::into_inner) = Some(auth);
    }

    /// A clone whose [`list`](Self::list) finds its pages in this way.
    #[must_use]
    pub fn with_paging(&self, paging: Paging) -> Self {
        Self {
            paging,
            ..self.clone()
        }
    }

    /// A clone that also sends this header, such as an idempotency key.
    ///
    /// # Errors
    ///
    /// If a header can't have this name or value.
    pub fn with_header(&self, name: &str, value: impl fmt::Display) -> Result<Self, Error> {
        let name = http::HeaderName::try_from(name).map_err(Error::fatal)?;
        let value = value.to_string().try_into().map_err(Error::fatal)?;
        let mut client = self.clone();
        client.headers.insert(name, value);
        Ok(client)
    }

    /// The base URL, which suits a provider's `endpoint`.
    pub fn url(&self) -> String {
        self.base.to_string()
    }

    /// Sends a `GET`.
    ///
    /// # Errors
    ///
    /// If the call fails, the status is not 2xx, or the reply is not a `T`. So for the other methods.
    pub async fn get<T: DeserializeOwned>(&self, path: Path) -> Result<T, Error> {
        self.send(Method::GET, path, ()).await
    }

    /// Sends a `POST`. A `body` of `()` is no body.
    pub async fn post<T: DeserializeOwned>(
        &self,
        path: Path,
        body: impl Serialize,
    ) -> Result<T, Error> {
        self.send(Method::POST, path, body).await
    }

    /// Sends a `PUT`. A `body` of `()` is no body.
    pub async fn put<T: DeserializeOwned>(
        &self,
        path: Path,
        body: impl Serialize,
    ) -> Result<T, Error> {
        self.send(Method::PUT, path, body).await
    }

    /// Sends a `PATCH`, usually of the [`changes`](super::changes).
    pub async fn patch<T: DeserializeOwned>(
        &self,
        path: Path,
        body: impl Serialize,
    ) -> Result<T, Error> {
        self.send(Method::PATCH, path, body).await
    }

    /// Sends a `DELETE`.
    pub async fn delete<T: DeserializeOwned>(&self, path: Path) -> Result<T, Error> {
        self.send(Method::DELETE, path, ()).await
    }

    /// Sends any other request. A `body` of `()` is no body.
    pub async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: Path,
        body: impl Serialize,
    ) -> Result<T, Error> {
        let body = serde_json::to_vec(&body).map_err(Error::fatal)?;
        let body = (body != b"null").then_some(body);
        let reply = self.exchange(method, path.under(&self.base)?, body).await?;
        decode(&reply.bytes().await?)
    }

    /// Gives a 2xx reply.
    pub(super) async fn exchange(
        &self,
        method: Method,
        mut url: Url,
        body: Option<Vec<u8>>,
    ) -> Result<Response, Error> {
        for _ in 0..=MAX_REDIRECTS {
            let reply = self
                .request(method.clone(), url, body.clone())
                .send()
                .await?;
            match self.redirection(&method, &reply) {
                Some(target) => url = target,
                None => {
                    let api_error = |body: &[u8]| (self.api_error)(&json_or_text(body));
                    return check_response(reply, api_error).await;
                }
            }
        }
        Err(Error::fatal(format!(
            "the API redirects more than {MAX_REDIRECTS} times"
        )))
    }

    fn request(&self, method: Method, url: Url, body: Option<Vec<u8>>) -> reqwest::RequestBuilder {
        let mut request = self.http.request(method, url).header(ACCEPT, JSON);
        if let Some(body) = body {
            request = request.header(CONTENT_TYPE, JSON).body(body);
        }
        let request = request.headers(self.headers.clone());
        match &*self.auth.read().unwrap_or_else(PoisonError::into_inner) {
            Some(auth) => auth.add_to(request),
            None => request,
        }
    }

    /// Where to send the same request instead, as to the new path of an object that was renamed.
    fn redirection(&self, method: &Method, reply: &Response) -> Option<Url> {
        let has_done_nothing = match reply.status().as_u16() {
            307 | 308 => true,
            // Some servers answer a `POST` that has worked with a 301, and any write with the others.
            301 => method != Method::POST,
            302 | 303 => method == Method::GET,
            _ => false,
        };
        let location = reply.headers().get(LOCATION).filter(|_| has_done_nothing)?;
        self.within(reply.url().join(location.to_str().ok()?).ok()?)
    }

    /// Credentials go to no other server, and a login page is not the API.
    pub(super) fn within(&self, url: Url) -> Option<Url> {
        url.as_str().starts_with(self.base.as_str()).then_some(url)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Client").field(&self.base.as_str()).finish()
    }
}

fn json_or_text(body: &[u8]) -> Value {
    serde_json::from_slice(body).unwrap_or_else(|_| String::from_utf8_lossy(body).trim().into())
}

fn base_url(text: &str) -> Option<Url> {
    let mut url = Url::parse(text.trim()).ok()?;
    let extras = [url.password(), url.query(), url.fragment()];
    let is_plain = url.username().is_empty() && extras == [None; 3];
    url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
    (is_plain && matches!(url.scheme(), "http" | "https")).then_some(url)
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
