//! Random numbers that must differ, and need not be secret.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;

/// The SplitMix64 generator, which gives every 64-bit value once before it repeats.
#[derive(Clone, Copy)]
pub(crate) struct SplitMix(pub(crate) u64);

impl SplitMix {
    /// Seeded by the OS, through the keys that std draws for hash maps.
    pub(crate) fn from_os() -> Self {
        Self(RandomState::new().hash_one(()))
    }

    #[inline]
    pub(crate) fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut bits = self.0;
        bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ bits >> 31
    }

    pub(crate) fn within(&mut self, range: Range<f64>) -> f64 {
        let unit = (self.next() >> 32) as f64 / (1_u64 << 32) as f64;
        range.start + unit * (range.end - range.start)
    }
}
