//! What one visit to an object leaves for the next.

use std::time::Duration;

use super::output::Unsaved;
use super::summary::Summary;
use crate::driver::FullRecord;

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(crate) struct Memory {
    pub(super) uid: String,
    pub(super) left: Option<Fingerprint>,
    pub(super) failures: u32,
    pub(super) warnings: Vec<u64>,
    pub(super) unsaved: Unsaved,
    /// A record whose resource was deleted before it could be stored, with that resource's UID.
    pub(super) unstored: Option<Box<(String, FullRecord)>>,
}

/// All that a visit goes by. If none of it has changed, another is of no use until one is due.
#[derive(PartialEq)]
pub(super) struct Fingerprint {
    pub summary: Summary,
    pub inputs: u64,
    pub output: Option<u64>,
}

impl Memory {
    /// The object as the last visit left it.
    pub fn left(&self) -> Option<&Summary> {
        self.left.as_ref().map(|left| &left.summary)
    }

    pub(super) fn take_unstored(&mut self, uid: &str) -> Option<FullRecord> {
        let unstored = self.unstored.take_if(|unstored| unstored.0 == uid);
        unstored.map(|unstored| unstored.1)
    }

    /// Counts a failure, and returns the wait before the next try.
    pub(super) fn back_off(&mut self, resync: Duration) -> Duration {
        let wait = FIRST_RETRY.saturating_mul(2_u32.saturating_pow(self.failures));
        self.failures = self.failures.saturating_add(1);
        wait.min(LONGEST_RETRY).min(resync)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retries_slow_down_to_five_minutes() {
        let mut memory = Memory::default();
        let waits: Vec<_> = (0..100)
            .map(|_| memory.back_off(Duration::from_secs(600)).as_secs())
            .collect();
        assert_eq!((&waits[..4], waits[99]), (&[1, 2, 4, 8][..], 300));
    }
}
