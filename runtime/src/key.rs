//! The identity of one logical create.

use std::cell::Cell;
use std::fmt;
use std::str::FromStr;

use crate::random::SplitMix;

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
pub struct RequestKey([u64; 2]);

impl RequestKey {
    /// A new key.
    #[inline]
    pub fn random() -> Self {
        // Two sequences that start at random, so that keys of different threads or processes
        // collide only if both halves do.
        thread_local! {
            static HALVES: Cell<[SplitMix; 2]> = Cell::new([SplitMix::from_os(), SplitMix::from_os()]);
        }
        let (high, low) = HALVES.with(|halves| {
            let [mut high, mut low] = halves.get();
            let bits = (high.next(), low.next());
            halves.set([high, low]);
            bits
        });
        Self([high & !0xf000 | 0x4000, low << 2 >> 2 | 1 << 63])
    }

    /// Bits that differ between keys, for seeding jitter.
    pub(crate) fn entropy(self) -> u64 {
        self.0[0] ^ self.0[1]
    }
}

impl fmt::Display for RequestKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [high, low] = self.0;
        write!(
            f,
            "{:08x}-{:04x}-{:04x}-{:04x}-{:012x}",
            high >> 32,
            high >> 16 & 0xffff,
            high & 0xffff,
            low >> 48,
            low & 0xffff_ffff_ffff,
        )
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
        if !text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) {
            return Err(ParseKeyError);
        }
        let mut bits: u128 = 0;
        for digit in text.chars().filter(|&c| c != '-') {
            bits = bits << 4 | u128::from(digit.to_digit(16).ok_or(ParseKeyError)?);
        }
        Ok(Self([(bits >> 64) as u64, bits as u64]))
    }
}
