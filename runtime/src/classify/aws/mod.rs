mod codes;

use std::error::Error as StdError;
use std::fmt;
use std::time::{Duration, SystemTime};

use aws_credential_types::provider::error::CredentialsError;
use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use aws_types::origin::Origin;
use aws_types::sdk_config::{RetryConfig, SdkConfig};
use http::{HeaderMap, HeaderName, StatusCode};

use self::codes::{STALE_SIGNATURE, meaning_of_code};
use super::connect::causes;
use super::http::{
    meaning_of_reply as meaning_of_status, redirection, requested_wait, server_time, unrecognised,
};
use super::meaning::classify_by;
use super::transport::{find, meaning_of_no_reply};
use super::{Class, Classify, ClientError, Meaning, SendOnce};

type AwsError<E> = ClientError<SdkError<E, HttpResponse>>;

/// AWS rejects a signature whose time is five minutes off. The SDK suspects the clock from four.
const SUSPECT_CLOCK_SKEW: Duration = Duration::from_secs(4 * 60);

impl<C> SendOnce<C> {
    /// Builds an AWS client with the SDK's retries off, whatever `config` says. `build` is the
    /// service's constructor, as in `SendOnce::aws(&config, aws_sdk_dynamodb::Client::new)`.
    ///
    /// Where a create takes a client token, set it to [the request key](crate::Cx::request_key)
    /// and declare `idempotent_create`. Left unset, the SDK invents another for each call.
    pub fn aws(config: &SdkConfig, build: impl FnOnce(&SdkConfig) -> C) -> Self {
        let mut config = config.to_builder().retry_config(RetryConfig::disabled());
        // DynamoDB's client replaces the number of attempts unless it is known to be set by hand.
        config.insert_origin("retry_config", Origin::shared_config());
        Self(build(&config.build()))
    }
}

/// A reply is classified by its error code, since throttling, absence and conflicts all arrive as
/// 400, and otherwise [by its status](crate::Error::from_gateway). `x-amz-retry-after` is honoured.
impl<E> Classify for AwsError<E>
where
    E: ProvideErrorMetadata + StdError + Send + Sync + 'static,
{
    classify_by!(meaning);
}

fn meaning<E: ProvideErrorMetadata + StdError + 'static>(error: &AwsError<E>) -> Meaning {
    let error = &error.0;
    if let Some(reply) = error.raw_response() {
        let millis = reply.headers().get("x-amz-retry-after");
        let wait = millis.and_then(|millis| millis.trim().parse().ok());
        return meaning_of_reply(error, reply).or_retry_after(wait.map(Duration::from_millis));
    }
    match error {
        SdkError::ConstructionFailure(_) => Class::Fatal.into(),
        _ if causes(error).any(is_bad_configuration) => Class::Fatal.into(),
        // Credentials are fetched before anything is sent.
        _ => match find(error) {
            Some(CredentialsError::ProviderTimedOut(_) | CredentialsError::ProviderError(_)) => {
                Meaning::NO_ROUTE
            }
            Some(_) => Class::Unauthenticated.into(),
            None => meaning_of_no_reply(error),
        },
    }
}

/// No region or no credentials, say. These errors' types are private or unstable.
fn is_bad_configuration(error: &(dyn StdError + 'static)) -> bool {
    let text = error.to_string();
    text.starts_with("Invalid Configuration") || text.starts_with("failed to select an auth scheme")
}

fn meaning_of_reply<E: ProvideErrorMetadata>(
    error: &SdkError<E, HttpResponse>,
    reply: &HttpResponse,
) -> Meaning {
    let (status, headers) = (status_of(reply), headers_of(reply));
    // A gateway's body can parse as an AWS error, and S3's client makes one of a bare 404.
    let is_from_aws = error.code().is_some() && has_request_id(reply);
    let meaning = match error.code().and_then(|code| meaning_of_code(code, status)) {
        // EC2 and S3 throttle with a 503.
        Some(meaning) if meaning.throttled => meaning,
        Some(meaning)
            if meaning.class.is_not_found() && !is_from_aws && status.is_client_error() =>
        {
            Meaning::NO_ROUTE
        }
        Some(meaning) if status.is_client_error() => meaning,
        // The whole reply came, and is not what the operation returns.
        _ if status.is_success() && reply.body().bytes().is_some() => {
            Meaning::plain(Class::Ambiguous).maybe_misconfigured()
        }
        _ if status.is_success() => Class::Ambiguous.into(),
        _ if is_from_aws => meaning_of_status(status, &headers, Class::UnprovenNotFound.into()),
        _ => meaning_of_status(status, &headers, Meaning::NO_ROUTE),
    };
    // Services report a signature's wrong time in all these ways. A reply to `HEAD` has no code.
    let is_denied = match meaning.class {
        Class::Unauthenticated => true,
        Class::Fatal => {
            status == StatusCode::FORBIDDEN || error.code() == Some("AccessDeniedException")
        }
        _ => false,
    };
    match is_denied && is_clock_skewed(&headers) {
        true => Meaning {
            class: meaning.class,
            ..STALE_SIGNATURE
        },
        false => meaning.or_retry_after(requested_wait(&headers)),
    }
}

fn is_clock_skewed(headers: &HeaderMap) -> bool {
    server_time(headers).is_some_and(|theirs| {
        let skew = SystemTime::now().duration_since(theirs);
        skew.unwrap_or_else(|ahead| ahead.duration()) > SUSPECT_CLOCK_SKEW
    })
}

fn has_request_id(reply: &HttpResponse) -> bool {
    let headers = reply.headers();
    headers.contains_key("x-amzn-requestid") || headers.contains_key("x-amz-request-id")
}

fn status_of(reply: &HttpResponse) -> StatusCode {
    // Both types accept the same numbers.
    StatusCode::from_u16(reply.status().as_u16()).unwrap_or(StatusCode::BAD_GATEWAY)
}

fn headers_of(reply: &HttpResponse) -> HeaderMap {
    (reply.headers().iter_bytes())
        .filter_map(|(name, value)| {
            Some((HeaderName::try_from(name).ok()?, value.try_into().ok()?))
        })
        .collect()
}

/// A signature error quotes the request's headers, and the session token is among them.
fn without_session_token(message: &str) -> &str {
    let token = message.to_ascii_lowercase().find("x-amz-security-token");
    token.map_or(message, |start| &message[..start])
}

/// The SDK itself says only "service error".
impl<E: ProvideErrorMetadata> fmt::Display for AwsError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(reply) = self.0.raw_response() else {
            return self.0.fmt(f);
        };
        let (status, headers) = (status_of(reply), headers_of(reply));
        let Some(code) = self.0.code() else {
            return match status.is_success() {
                true => write!(f, "{status}, but unreadable"),
                false => f.write_str(&unrecognised(status, &headers)),
            };
        };
        f.write_str(code)?;
        if let Some(redirection) = redirection(status, &headers) {
            write!(f, ", {redirection}")?;
        }
        match self.0.message() {
            Some(message) => write!(f, ": {}", without_session_token(message).trim_end()),
            None => Ok(()),
        }
    }
}

impl<E: ProvideErrorMetadata + StdError + 'static> StdError for AwsError<E> {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        // An error reply's sources would repeat its message, token and all.
        let status = self.0.raw_response().map(status_of);
        let is_error_reply = self.0.code().is_some() || status.is_some_and(|s| !s.is_success());
        self.0.source().filter(|_| !is_error_reply)
    }
}
