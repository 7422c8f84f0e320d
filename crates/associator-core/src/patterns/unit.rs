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

/// The columns that are summarised side by side, as one vector of the portable instruction set.
const TOGETHER: usize = 2;

/// Running figures of neighbouring columns.
#[derive(Clone, Copy)]
struct ColumnFigures {
    sums: [f64; TOGETHER],
    squares: [f64; TOGETHER],
    lows: [f64; TOGETHER],
    highs: [f64; TOGETHER],
    /// How often a value was neither of two that had come before.
    third_values: [f64; TOGETHER],
}

impl ColumnFigures {
    const NONE: Self = Self {
        sums: [0.0; TOGETHER],
        squares: [0.0; TOGETHER],
        lows: [f64::INFINITY; TOGETHER],
        highs: [f64::NEG_INFINITY; TOGETHER],
        third_values: [0.0; TOGETHER],
    };

    #[inline(always)]
    fn add(&mut self, values: [f64; TOGETHER]) {
        for (place, value) in values.into_iter().enumerate() {
            let (low, high) = (self.lows[place], self.highs[place]);
            self.sums[place] += value;
            self.squares[place] += value * value;
            self.third_values[place] +=
                if (low < high) & (value != low) & (value != high) { 1.0 } else { 0.0 };
            self.lows[place] = if value < low { value } else { low };
            self.highs[place] = if value > high { value } else { high };
        }
    }
}

impl UnitSummary {
    /// Summarises each of the `width` columns of `rows`.
    pub fn of_columns(rows: impl Iterator<Item = impl AsRef<[f64]>>, width: usize) -> Vec<Self> {
        let (mut groups, mut count) = (vec![ColumnFigures::NONE; width.div_ceil(TOGETHER)], 0.0);
        for row in rows {
            let (whole, rest) = row.as_ref().as_chunks();
            groups.iter_mut().zip(whole).for_each(|(figures, &values)| figures.add(values));
            if let Some(&first) = rest.first() {
                groups[whole.len()]
                    .add(std::array::from_fn(|place| rest.get(place).copied().unwrap_or(first)));
            }
            count += 1.0;
        }
        let summary = |unit: usize| {
            let (figures, place) = (&groups[unit / TOGETHER], unit % TOGETHER);
            let (mean, graded) = (figures.sums[place] / count, figures.third_values[place] > 0.0);
            Self {
                mean,
                variance: figures.squares[place] / count - mean.powi(2),
                levels: Levels { low: figures.lows[place], high: figures.highs[place], graded },
                mirror: 0.0,
            }
        };
        (0..width).map(summary).collect()
    }

    /// The same for `rows` that list the units that are not 0.
    pub fn of_lists(
        rows: impl Iterator<Item = impl Iterator<Item = (usize, f64)>>,
        width: usize,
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
            mirror: 0.0,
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
