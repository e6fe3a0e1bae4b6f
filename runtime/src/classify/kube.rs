use std::fmt;
use std::time::Duration;

use http::{HeaderMap, StatusCode};
use kube_client::client::AuthError;
use kube_client::core::Status;
use kube_client::{Client, Config, Error};

use super::http::{meaning_of_api_reply, meaning_of_gateway_reply, unrecognised};
use super::meaning::classify_by;
use super::transport::{find, meaning_of_no_reply};
use super::{Class, Classify, ClientError, Meaning, SendOnce};

/// The reason that kube gives to the `Status` that it makes of a body which is not JSON.
const UNPARSED: &str = "Failed to parse error data";

impl<C> SendOnce<C> {
    /// Builds a kube client without `default_retry`, which resends after a 503 or 504, and keeps
    /// what `wrap` makes of it: usually an `Api`.
    ///
    /// # Errors
    ///
    /// If kube can't build a client from `config`.
    ///
    /// # Examples
    ///
    /// ```
    /// # use kube_client as kube;
    /// use crudline::{Error, SendOnce};
    /// use k8s_openapi::api::core::v1::Namespace;
    /// use kube::{Api, Config};
    ///
    /// fn connect(config: Config) -> Result<SendOnce<Api<Namespace>>, kube::Error> {
    ///     SendOnce::kube(config, Api::all)
    /// }
    ///
    /// async fn get(namespaces: &SendOnce<Api<Namespace>>, name: &str) -> Result<Namespace, Error> {
    ///     Ok(namespaces.call(|api| api.get(name)).await?)
    /// }
    /// ```
    pub fn kube(mut config: Config, wrap: impl FnOnce(Client) -> C) -> Result<Self, Error> {
        config.default_retry = false;
        Ok(Self(wrap(Client::try_from(config)?)))
    }
}

/// A reply is classified [by its status](crate::Error::from_api), except that only a 404 that names
/// an object means absence, and that a stale write is transient.
impl Classify for ClientError<Error> {
    classify_by!(meaning);
}

fn meaning(error: &ClientError<Error>) -> Meaning {
    match &error.0 {
        Error::Api(status) => meaning_of_status(status),
        // A token is renewed just before the request that needs it.
        error if find::<AuthError>(error).is_some() => Class::Unauthenticated.into(),
        Error::BuildRequest(_) | Error::HttpError(_) => Class::Fatal.into(),
        Error::SerdeError(_) | Error::FromUtf8(_) => {
            Meaning::plain(Class::Ambiguous).maybe_misconfigured()
        }
        error => meaning_of_no_reply(error),
    }
}

/// kube makes a `Status` of any error body, a gateway's too, and drops the headers.
fn meaning_of_status(status: &Status) -> Meaning {
    // A gateway's JSON parses as a `Status` with no code, so the real one is lost.
    let Ok(code) = StatusCode::from_u16(status.code) else {
        return Meaning::plain(Class::Ambiguous).maybe_misconfigured();
    };
    let details = status.details.as_ref();
    let meaning = match code {
        // Another writer came first. A name that is taken has the reason `AlreadyExists`.
        StatusCode::CONFLICT if status.reason == "Conflict" => Class::Transient.into(),
        // A 404 that names nothing is about the route, and a 410 is about an expired version.
        StatusCode::NOT_FOUND if details.is_some_and(|details| !details.name.is_empty()) => {
            meaning_of_api_reply(code, &HeaderMap::new())
        }
        _ => meaning_of_gateway_reply(code, &HeaderMap::new()),
    };
    let seconds = details.map_or(0, |details| details.retry_after_seconds);
    meaning.or_retry_after((seconds > 0).then(|| Duration::from_secs(seconds.into())))
}

impl fmt::Display for ClientError<Error> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Error::Api(status) = &self.0 else {
            return self.0.fmt(f);
        };
        match StatusCode::from_u16(status.code) {
            Ok(code) if status.reason == UNPARSED => {
                f.write_str(&unrecognised(code, &HeaderMap::new()))
            }
            Ok(code) => write!(f, "{code}: {}", status.message),
            Err(_) => write!(f, "an error that is not Kubernetes's: {:?}", status.message),
        }
    }
}

impl std::error::Error for ClientError<Error> {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match &self.0 {
            Error::Api(_) => None,
            error => error.source(),
        }
    }
}
