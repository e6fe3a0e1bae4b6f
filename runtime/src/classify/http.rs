use std::fmt;
use std::time::{Duration, SystemTime};

use http::header::{DATE, HeaderName, LOCATION, RETRY_AFTER};
use http::{HeaderMap, StatusCode};

use super::{Class, Classify, Meaning};
use crate::error::SharedError;
use crate::{BoxError, Error};

impl Error {
    /// Classifies an error reply that came from the API itself, honouring `Retry-After`.
    ///
    /// | Status | Class |
    /// | --- | --- |
    /// | 429; 403 or 413 with `Retry-After`; 403 with a rate limit's headers at zero | transient, and [throttled](Self::throttled) |
    /// | 421, 425 | transient |
    /// | 407, 511 | transient, and [maybe misconfigured](Self::maybe_misconfigured) |
    /// | 404, 410 | not found |
    /// | 409 | conflict |
    /// | 401 | unauthenticated |
    /// | 412, 423 | fatal, after retries for 30 seconds |
    /// | 307, 308, 501, 505, other 4xx | fatal |
    /// | 408, 460, 499, other 5xx | ambiguous |
    /// | others | unclassified |
    ///
    /// A `cause` that is itself an [`Error`] keeps its class, whatever the status. A redirect's
    /// message gives its `Location`, without any credentials or query.
    ///
    /// Call it only once you have recognised the API's error body. Otherwise a proxy's 404 would
    /// make a live object count as gone: use [`from_gateway`](Self::from_gateway) for those.
    ///
    /// ```
    /// use crudline::{Class, Error};
    /// use http::{HeaderMap, StatusCode};
    ///
    /// let error = Error::from_api(StatusCode::NOT_FOUND, &HeaderMap::new(), "no such cluster");
    /// assert_eq!(error.class(), Class::NotFound);
    /// assert_eq!(error.to_string(), "404 Not Found: no such cluster");
    ///
    /// let error = Error::from_api(StatusCode::BAD_REQUEST, &HeaderMap::new(), Error::transient("busy"));
    /// assert_eq!(error.class(), Class::Transient);
    /// ```
    pub fn from_api(status: StatusCode, headers: &HeaderMap, cause: impl Into<BoxError>) -> Self {
        let (meaning, cause) = match cause.into().downcast::<Self>() {
            Ok(classified) => classified.into_parts(),
            Err(cause) => (meaning_of_api_reply(status, headers), cause.into()),
        };
        let meaning = meaning.or_retry_after(requested_wait(headers));
        let status = match redirection(status, headers) {
            Some(redirection) => format!("{status}, {redirection}"),
            None => status.to_string(),
        };
        Self::with_meaning(meaning, ApiReply { status, cause })
    }

    /// Classifies an error reply whose body is not the API's, honouring `Retry-After`.
    ///
    /// As [`from_api`](Self::from_api), but 404 and 410 show only that the request found no route.
    /// They are transient, and [maybe misconfigured](Self::maybe_misconfigured).
    ///
    /// ```
    /// use crudline::{Class, Error};
    /// use http::{HeaderMap, StatusCode};
    ///
    /// let error = Error::from_gateway(StatusCode::NOT_FOUND, &HeaderMap::new());
    /// assert_eq!(error.class(), Class::Transient);
    /// ```
    pub fn from_gateway(status: StatusCode, headers: &HeaderMap) -> Self {
        Self::with_meaning(
            meaning_of_gateway_reply(status, headers),
            unrecognised(status, headers),
        )
    }
}

/// Describes a reply whose body is not the API's.
pub(super) fn unrecognised(status: StatusCode, headers: &HeaderMap) -> String {
    match redirection(status, headers) {
        Some(redirection) => format!("{status}, {redirection} (a wrong URL, or a login page?)"),
        None => format!("{status}, without the API's error body (a gateway, or a wrong URL?)"),
    }
}

/// Says where a redirect leads. A login page's or a signed URL's parameters hold secrets, so they
/// are left out, and so is any user and password.
pub(super) fn redirection(status: StatusCode, headers: &HeaderMap) -> Option<String> {
    let location = headers.get(LOCATION).filter(|_| status.is_redirection())?;
    let location = String::from_utf8_lossy(location.as_bytes());
    let mut target = location.split(['?', '#']).next()?.to_owned();
    if let Some(host) = target.find("//").map(|slashes| slashes + 2)
        && let Some(at) = target[host..].split('/').next()?.rfind('@')
    {
        target.replace_range(host..=host + at, "");
    }
    let target = target.split(';').next()?;
    Some(format!("a redirect to {target:?}"))
}

#[derive(Debug)]
struct ApiReply {
    status: String,
    cause: SharedError,
}

impl fmt::Display for ApiReply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.status, self.cause)
    }
}

impl std::error::Error for ApiReply {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&*self.cause)
    }
}

/// These arise while a request is being built, so nothing was sent.
impl Classify for http::Error {
    fn class(&self) -> Class {
        Class::Fatal
    }
}

pub(super) fn meaning_of_api_reply(status: StatusCode, headers: &HeaderMap) -> Meaning {
    meaning_of_reply(status, headers, Class::NotFound.into())
}

pub(super) fn meaning_of_gateway_reply(status: StatusCode, headers: &HeaderMap) -> Meaning {
    meaning_of_reply(status, headers, Meaning::NO_ROUTE)
}

/// `missing` is what a 404 or 410 means, which depends on who sent it.
pub(super) fn meaning_of_reply(
    status: StatusCode,
    headers: &HeaderMap,
    missing: Meaning,
) -> Meaning {
    let meaning = match status.as_u16() {
        429 => Meaning::THROTTLED,
        403 | 413 if headers.contains_key(RETRY_AFTER) => Meaning::THROTTLED,
        403 if has_spent_its_quota(headers) => Meaning::THROTTLED,
        // The wrong connection, or too early in this one.
        421 | 425 => Class::Transient.into(),
        // A proxy or a captive portal wants a login.
        407 | 511 => Meaning::NO_ROUTE,
        404 | 410 => missing,
        409 => Class::Conflict.into(),
        401 => Class::Unauthenticated.into(),
        412 | 423 => Meaning::WRONG_STATE,
        // Unlike other redirects, 307 and 308 never follow a request that was carried out.
        307 | 308 | 501 | 505 => Class::Fatal.into(),
        // 460 and 499: a proxy stopped waiting because its client had, with the request passed on.
        408 | 460 | 499.. => Class::Ambiguous.into(),
        400.. => Class::Fatal.into(),
        _ => Class::Unclassified.into(),
    };
    meaning.or_retry_after(requested_wait(headers))
}

/// Whether a rate limit has nothing left: `X-RateLimit-Remaining: 0` in any of its spellings, or
/// the IETF draft's `RateLimit: "default";r=0`.
///
/// The time of the limit's reset is not a wait. Some APIs give the time until the whole quota is
/// back, an hour away, although the next call is allowed in a second.
fn has_spent_its_quota(headers: &HeaderMap) -> bool {
    headers.iter().any(|(name, value)| {
        let value = value.to_str().unwrap_or_default();
        let mut items = value.split([',', ';']).map(str::trim);
        match name.as_str().replace('-', "") {
            name if name == "ratelimit" => items.any(|item| matches!(item, "r=0" | "remaining=0")),
            name => name.contains("ratelimitremaining") && items.any(|item| item == "0"),
        }
    })
}

fn text_of(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

pub(super) fn server_time(headers: &HeaderMap) -> Option<SystemTime> {
    httpdate::parse_http_date(text_of(headers, DATE)?).ok()
}

pub(super) fn requested_wait(headers: &HeaderMap) -> Option<Duration> {
    let value = text_of(headers, RETRY_AFTER)?;
    // Some servers send fractions of a second.
    if value.starts_with(|c: char| c.is_ascii_digit()) {
        return Some(Duration::try_from_secs_f64(value.parse().ok()?).unwrap_or(Duration::MAX));
    }
    // The server's own clock, where it gives it, cancels out any skew.
    let now = server_time(headers).unwrap_or_else(SystemTime::now);
    httpdate::parse_http_date(value)
        .ok()?
        .duration_since(now)
        .ok()
}
