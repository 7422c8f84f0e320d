//! The values that targets take, which decide what counts as on and off.

/// The values that some targets take, before any centring.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Levels {
    /// The lowest value.
    pub low: f64,
    /// The highest value.
    pub high: f64,
    /// Whether there are values between those two.
    pub graded: bool,
}

impl Default for Levels {
    /// The levels of an empty set of targets.
    fn default() -> Self {
        Self { low: f64::INFINITY, high: f64::NEG_INFINITY, graded: false }
    }
}

impl Levels {
    pub(super) fn one(value: f64) -> Self {
        Self { low: value, high: value, graded: false }
    }

    /// The levels of both together.
    pub(super) fn with(self, other: Self) -> Self {
        let (low, high) = (self.low.min(other.low), self.high.max(other.high));
        let is_between = |value: f64| low < value && value < high;
        let has_third = [self.low, self.high, other.low, other.high].into_iter().any(is_between);
        Self { low, high, graded: self.graded || other.graded || has_third }
    }

    /// Adds the levels of `later` targets only if there are fewer than two so far, since one level
    /// cannot separate on from off.
    pub fn then(self, later: Self) -> Self {
        if self.low < self.high { self } else { self.with(later) }
    }

    /// The value midway between the levels, if there are exactly two.
    pub fn midpoint(self) -> Option<f64> {
        (self.low < self.high && !self.graded).then(|| self.low.midpoint(self.high))
    }
}
