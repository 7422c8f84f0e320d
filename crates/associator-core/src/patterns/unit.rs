//! What is known of one unit's values over a set, before any draw.

use super::Levels;
use crate::random::GAUSSIAN_BOUND;

/// The values that a generated unit takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Coding {
    /// -1 and +1.
    Bipolar,
    /// 0 and 1.
    Binary,
    /// Standard Gaussian.
    Gaussian,
}

/// The distribution of a generated unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Code {
    /// The values it takes.
    pub coding: Coding,
    /// The chance of the high value, if there are two.
    pub density: f64,
    /// The number of units that are high in every pattern, if it is exact.
    pub active: Option<usize>,
}

impl Code {
    /// Fair signs.
    pub const SIGNS: Self = Self::even(Coding::Bipolar);

    /// Independent units that are as likely to be high as low.
    pub const fn even(coding: Coding) -> Self {
        Self { coding, density: 0.5, active: None }
    }

    /// The number of ones in a pattern, if it is exact and all other units are 0.
    pub(crate) fn ones(self) -> Option<usize> {
        self.active.filter(|_| self.coding == Coding::Binary)
    }

    pub(crate) fn mean_and_variance(self) -> (f64, f64) {
        (self.unit().mean, self.unit().variance)
    }

    pub(super) fn unit(self) -> UnitSummary {
        let two_valued = |low: f64| UnitSummary {
            mean: low + self.density * (1.0 - low),
            variance: self.density * (1.0 - self.density) * (1.0 - low).powi(2),
            levels: Levels { low, high: 1.0, graded: false },
            mirror: low + 1.0,
        };
        match self.coding {
            Coding::Bipolar => two_valued(-1.0),
            Coding::Binary => two_valued(0.0),
            Coding::Gaussian => UnitSummary {
                mean: 0.0,
                variance: 1.0,
                levels: Levels { low: -GAUSSIAN_BOUND, high: GAUSSIAN_BOUND, graded: true },
                mirror: 0.0,
            },
        }
    }
}

/// One unit's values over a set, in which each pair counts once.
#[derive(Clone, Copy, Debug)]
pub(super) struct UnitSummary {
    pub mean: f64,
    pub variance: f64,
    pub levels: Levels,
    /// Flipping turns `value` into `mirror - value`.
    pub mirror: f64,
}

impl UnitSummary {
    /// Summarises each of the `width` columns of `rows`.
    pub fn of_columns(rows: impl Iterator<Item = impl AsRef<[f64]>>, width: usize, mirror: f64) -> Vec<Self> {
        // Each statistic has a list of its own, so that the loop over units is vectorised.
        let [mut sums, mut squares, mut lows, mut highs, mut third_values] =
            [0.0, 0.0, f64::INFINITY, f64::NEG_INFINITY, 0.0].map(|start| vec![start; width]);
        let mut count = 0.0;
        for row in rows {
            let figures =
                sums.iter_mut().zip(&mut squares).zip(&mut lows).zip(&mut highs).zip(&mut third_values);
            for (((((sum, square), low), high), thirds), &value) in figures.zip(row.as_ref()) {
                *sum += value;
                *square += value * value;
                *thirds += if (*low < *high) & (value != *low) & (value != *high) { 1.0 } else { 0.0 };
                *low = if value < *low { value } else { *low };
                *high = if value > *high { value } else { *high };
            }
            count += 1.0;
        }
        let summary = |unit: usize| Self {
            mean: sums[unit] / count,
            variance: squares[unit] / count - (sums[unit] / count).powi(2),
            levels: Levels { low: lows[unit], high: highs[unit], graded: third_values[unit] > 0.0 },
            mirror,
        };
        (0..width).map(summary).collect()
    }

    /// The same for `rows` that list the units that are not 0.
    pub fn of_lists(
        rows: impl Iterator<Item = impl Iterator<Item = (usize, f64)>>,
        width: usize,
        mirror: f64,
    ) -> Vec<Self> {
        let (mut units, mut count) = (vec![(0.0, 0.0, 0.0, Levels::default()); width], 0.0);
        for row in rows {
            for (unit, value) in row {
                let (listed, sum, square, levels) = units[unit];
                units[unit] =
                    (listed + 1.0, sum + value, square + value * value, levels.with(Levels::one(value)));
            }
            count += 1.0;
        }
        let summary = |(listed, sum, square, levels): (f64, f64, f64, Levels)| Self {
            mean: sum / count,
            variance: square / count - (sum / count).powi(2),
            levels: if listed < count { levels.with(Levels::one(0.0)) } else { levels },
            mirror,
        };
        units.into_iter().map(summary).collect()
    }

    pub fn is_in(&self, coding: Coding) -> bool {
        let off = if coding == Coding::Binary { 0.0 } else { -1.0 };
        let Levels { low, high, graded } = self.levels;
        !graded && [low, high].iter().all(|&value| value == off || value == 1.0)
    }

    /// The largest magnitude among its values.
    pub fn largest(&self) -> f64 {
        self.levels.high.max(-self.levels.low)
    }

    pub fn mean_square(&self) -> f64 {
        self.variance + self.mean * self.mean
    }

    /// The variance of its square. A unit with more than two values is taken to be Gaussian.
    pub fn square_variance(&self) -> f64 {
        let Levels { low, high, graded } = self.levels;
        self.variance
            * if graded { 2.0 * self.variance + 4.0 * self.mean.powi(2) } else { (low + high).powi(2) }
    }

    /// The unit with `offset` subtracted from every value.
    pub fn shifted(self, offset: f64) -> Self {
        let Self { mean, levels, mirror, variance } = self;
        let levels = Levels { low: levels.low - offset, high: levels.high - offset, ..levels };
        Self { mean: mean - offset, variance, levels, mirror: mirror - 2.0 * offset }
    }

    pub fn flipped_with(self, chance: f64) -> Self {
        let Self { mean, variance, levels, mirror } = self;
        let jump = mirror - 2.0 * mean;
        Self {
            mean: mean + chance * jump,
            variance: variance + chance * (1.0 - chance) * jump * jump,
            levels: levels.with(Levels { low: mirror - levels.high, high: mirror - levels.low, ..levels }),
            mirror,
        }
    }
}
