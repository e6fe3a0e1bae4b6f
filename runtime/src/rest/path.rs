//! Paths in which a user's text stays one segment.

use std::fmt::{self, Display};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;

use crate::Error;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// Makes a [`Path`] as `format!` would, and escapes each argument.
///
/// ```
/// let rule = "release/*";
/// let path = crudline::rest::path!("repos/{}/rules/{}", 7, rule).query("force", true);
/// assert_eq!(path.to_string(), "repos/7/rules/release%2F%2A");
/// ```
///
/// A name inside the braces would not be escaped, so it doesn't compile:
///
/// ```compile_fail
/// let rule = "release/*";
/// let path = crudline::rest::path!("rules/{rule}");
/// ```
#[doc(hidden)]
#[macro_export]
macro_rules! __rest_path {
    ($template:literal $(, $segment:expr)* $(,)?) => {{
        // `concat!` stops the template from capturing variables. The statement drops the arguments,
        // which are not `Send`, before the caller awaits anything.
        let path = $crate::rest::Path::new(::core::format_args!(
            ::core::concat!($template) $(, $crate::rest::Segment(&$segment))*
        ));
        path
    }};
}

/// A path under a [`Client`](super::Client)'s base URL, and its query. [`path!`](super::path) makes one.
#[derive(Clone)]
pub struct Path {
    text: String,
    /// False if `text` ends where an argument would have named another route.
    is_whole: bool,
    query: Vec<(&'static str, String)>,
}

/// An argument of `path!`.
pub struct Segment<'a, T: ?Sized>(pub &'a T);

impl<T: Display + ?Sized> Display for Segment<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0.to_string() {
            // No escaping keeps these from naming the collection, or its parent.
            "" | "." | ".." => Err(fmt::Error),
            text => utf8_percent_encode(text, RESERVED).fmt(f),
        }
    }
}

impl Path {
    #[doc(hidden)]
    pub fn new(arguments: fmt::Arguments<'_>) -> Self {
        let mut text = String::new();
        Self {
            is_whole: fmt::write(&mut text, arguments).is_ok(),
            text,
            query: Vec::new(),
        }
    }

    /// Adds a parameter to the query, and escapes its value.
    #[must_use]
    pub fn query(mut self, name: &'static str, value: impl Display) -> Self {
        self.query.push((name, value.to_string()));
        self
    }

    /// `base` ends in a slash.
    pub(super) fn under(&self, base: &Url) -> Result<Url, Error> {
        if !self.is_whole {
            return Err(Error::fatal(format!(
                "the name after {:?} is empty, `.` or `..`, which can't be part of a URL",
                self.text
            )));
        }
        let (path, written) = self.text.split_once('?').unzip();
        let path = path.unwrap_or(&self.text).trim_start_matches('/');
        let mut url = base.clone();
        url.set_path(&format!("{}{path}", base.path()));
        url.set_query(written);
        for (name, value) in &self.query {
            url.query_pairs_mut().append_pair(name, value);
        }
        Ok(url)
    }
}

/// Leaves out the query, which may hold a secret.
impl Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.text.split('?').next().unwrap_or_default())
    }
}

impl fmt::Debug for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Path").field(&self.to_string()).finish()
    }
}
