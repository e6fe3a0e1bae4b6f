use std::ops::Range;

/// A small generator (SplitMix64) that spreads waits out. It need not be unpredictable.
pub(super) struct Jitter(pub(super) u64);

impl Jitter {
    pub(super) fn within(&mut self, range: Range<f64>) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut bits = self.0;
        bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        let unit = (bits >> 32) as f64 / (1_u64 << 32) as f64;
        range.start + unit * (range.end - range.start)
    }
}
