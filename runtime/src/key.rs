//! The identity of one logical create.

use std::fmt;
use std::str::FromStr;

use uuid::Uuid;
use uuid::fmt::Hyphenated;

/// The random key of one logical create, the same across its attempts and resumes.
///
/// Send it as the idempotency key, or put it in a label for `find` to search. It is written as a
/// version 4 UUID, which both accept nearly everywhere. It also names a record in a
/// [`Store`](crate::Store). Keys are unique, but no secret: logs and labels show them.
///
/// ```
/// use crudline::RequestKey;
///
/// let key = RequestKey::random();
/// assert_eq!(key.to_string().len(), 36);
/// assert_eq!(key.to_string().parse(), Ok(key));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestKey(Uuid);

impl RequestKey {
    /// A new key, from the operating system's random numbers.
    pub fn random() -> Self {
        Self(Uuid::new_v4())
    }

    /// Bits that differ between keys, for seeding jitter.
    pub(crate) fn entropy(self) -> u64 {
        self.0.as_u64_pair().1
    }
}

impl fmt::Display for RequestKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for RequestKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RequestKey({self})")
    }
}

/// The text given for a [`RequestKey`] is not a hyphenated UUID.
///
/// ```
/// assert!("cluster-7".parse::<crudline::RequestKey>().is_err());
/// ```
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("a request key is a UUID: hexadecimal digits in groups of 8, 4, 4, 4 and 12")]
#[non_exhaustive]
pub struct ParseKeyError;

impl FromStr for RequestKey {
    type Err = ParseKeyError;

    fn from_str(text: &str) -> Result<Self, ParseKeyError> {
        let uuid: Hyphenated = text.parse().map_err(|_| ParseKeyError)?;
        Ok(Self(uuid.into_uuid()))
    }
}
