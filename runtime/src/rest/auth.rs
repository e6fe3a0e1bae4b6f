//! The credentials that go with each request.

use std::fmt;

use reqwest::RequestBuilder;
use reqwest::header::{HeaderName, HeaderValue};

use super::SetupError;

/// Credentials for [`Client::authenticate`](super::Client::authenticate). `Debug` doesn't show them.
#[derive(Clone)]
pub struct Auth(Scheme);

#[derive(Clone)]
enum Scheme {
    Header(HeaderName, HeaderValue),
    Basic { user: String, password: String },
}

impl Auth {
    /// `Authorization: Bearer <token>`. Space around the token, such as a file's last line break,
    /// is ignored.
    ///
    /// # Errors
    ///
    /// If the token has a control character.
    pub fn bearer(token: &str) -> Result<Self, SetupError> {
        Self::header("authorization", &format!("Bearer {}", token.trim()))
    }

    /// HTTP's basic authentication.
    pub fn basic(user: &str, password: &str) -> Self {
        let (user, password) = (user.to_owned(), password.to_owned());
        Self(Scheme::Basic { user, password })
    }

    /// Any other header, such as `X-Api-Key`. Space around the value is ignored.
    ///
    /// # Errors
    ///
    /// If a header can't have this name or value.
    pub fn header(name: &str, value: &str) -> Result<Self, SetupError> {
        let name = HeaderName::try_from(name).map_err(|_| SetupError::Credentials)?;
        let mut value = HeaderValue::try_from(value.trim()).map_err(|_| SetupError::Credentials)?;
        value.set_sensitive(true);
        Ok(Self(Scheme::Header(name, value)))
    }

    pub(super) fn add_to(&self, request: RequestBuilder) -> RequestBuilder {
        match &self.0 {
            Scheme::Header(name, value) => request.header(name, value),
            Scheme::Basic { user, password } => request.basic_auth(user, Some(password)),
        }
    }
}

impl fmt::Debug for Auth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Auth").finish_non_exhaustive()
    }
}
