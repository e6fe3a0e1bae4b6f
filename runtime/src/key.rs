//! The identity of one logical create.

use std::cell::Cell;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::str::FromStr;

/// The random key of one logical create, the same across its attempts and resumes.
///
/// Send it as the idempotency key, or put it in a label for `find` to search. It is written as a
/// version 4 UUID, which both accept nearly everywhere. It also names a record in a
/// [`Store`](crate::Store).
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
        // Each `RandomState` is a keyed hash with a distinct 128-bit key, seeded by the OS. That
        // gives random bits without a dependency or a system call per key.
        fn random_bits() -> u64 {
            RandomState::new().hash_one(())
        }
        thread_local!(static SEQUENCE: Cell<u64> = Cell::new(random_bits()));
        // One half makes a key unguessable. The other starts at random and takes odd steps, so
        // a thread never repeats it.
        let (high, low) = (
            random_bits(),
            SEQUENCE.with(|next| next.replace(next.get().wrapping_add(0x9e37_79b9_7f4a_7c15))),
        );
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
