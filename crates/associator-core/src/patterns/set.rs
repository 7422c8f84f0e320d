//! Describes a pattern set, and what is known of it before any draw.

use std::sync::Arc;

use super::Events;
use crate::random::{GAUSSIAN_BOUND, Key};

/// Named pairs of input and target patterns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    /// One name for each pair.
    pub names: Vec<String>,
    /// Input units.
    pub inputs: usize,
    /// Output units.
    pub outputs: usize,
    /// `[pair][unit]`, the inputs and then the targets.
    pub values: Vec<f64>,
    /// One for each unit, the inputs and then the outputs; or none.
    pub labels: Vec<String>,
    /// Each pair's trials in a training epoch; or none, which means one each.
    pub frequencies: Vec<u32>,
}

impl Table {
    /// Each pair's input and target.
    pub fn pairs(&self) -> impl Iterator<Item = (&[f64], &[f64])> + Clone {
        self.values.chunks_exact(self.inputs + self.outputs).map(|row| row.split_at(self.inputs))
    }
}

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
}

impl Code {
    const SIGNS: Self = Self { coding: Coding::Bipolar, density: 0.5 };

    pub(crate) fn mean_and_variance(self) -> (f64, f64) {
        (self.unit().mean, self.unit().variance)
    }

    fn unit(self) -> Unit {
        let two_valued = |low: f64| Unit {
            mean: low + self.density * (1.0 - low),
            variance: self.density * (1.0 - self.density) * (1.0 - low).powi(2),
            low,
            high: 1.0,
            mirror: low + 1.0,
            two_valued: true,
        };
        match self.coding {
            Coding::Bipolar => two_valued(-1.0),
            Coding::Binary => two_valued(0.0),
            Coding::Gaussian => Unit {
                mean: 0.0,
                variance: 1.0,
                low: -GAUSSIAN_BOUND,
                high: GAUSSIAN_BOUND,
                mirror: 0.0,
                two_valued: false,
            },
        }
    }
}

/// Which units have their mean subtracted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Center {
    /// No unit.
    None,
    /// The inputs.
    Input,
    /// Inputs and targets.
    Both,
}

/// Where a set's pairs come from.
#[derive(Clone, Debug)]
pub enum Source {
    /// Given pairs.
    Table {
        /// All that were given.
        table: Arc<Table>,
        /// The rows in the set, each with its number of trials in a training epoch.
        rows: Vec<(usize, u32)>,
    },
    /// Inputs and targets of 1 where an event lists them, and otherwise 0.
    Events {
        /// All of them.
        events: Arc<Events>,
        /// Of the cues and of the outcomes: one for each unit of the net.
        labels: Arc<[Vec<String>; 2]>,
    },
    /// Independent draws for every unit.
    Random {
        /// The number of pairs.
        count: usize,
        /// The number of input units, and their distribution.
        inputs: (usize, Code),
        /// The number of output units, and their targets' distribution.
        targets: (usize, Code),
    },
    /// Mutually orthogonal inputs of -1 and +1, with random targets.
    Orthogonal {
        /// The number of pairs, at most `inputs`.
        count: usize,
        /// The number of input units, a power of two.
        inputs: usize,
        /// The number of output units, and their targets' distribution.
        targets: (usize, Code),
    },
    /// Copies of another set's pairs with some input units flipped.
    Distortions {
        /// The prototypes.
        of: Arc<PatternSet>,
        /// Copies of each, which stand next to one another.
        copies: usize,
        /// Input units flipped in each copy.
        flips: usize,
    },
}

/// What is known of one unit's values over a set.
#[derive(Clone, Copy, Debug)]
pub(super) struct Unit {
    mean: f64,
    variance: f64,
    low: f64,
    high: f64,
    /// Flipping turns `value` into `mirror - value`.
    pub mirror: f64,
    /// Whether it takes no value between `low` and `high`.
    two_valued: bool,
}

impl Unit {
    fn is_in(&self, coding: Coding) -> bool {
        let off = if coding == Coding::Binary { 0.0 } else { -1.0 };
        self.two_valued && [self.low, self.high].iter().all(|&value| value == off || value == 1.0)
    }

    fn shifted(self, by: f64) -> Self {
        let Self { mean, low, high, mirror, .. } = self;
        Self { mean: mean - by, low: low - by, high: high - by, mirror: mirror - 2.0 * by, ..self }
    }

    fn flipped_with(self, chance: f64) -> Self {
        let Self { mean, variance, low, high, mirror, two_valued } = self;
        let jump = mirror - 2.0 * mean;
        Self {
            mean: mean + chance * jump,
            variance: variance + chance * (1.0 - chance) * jump * jump,
            low: low.min(mirror - high),
            high: high.max(mirror - low),
            two_valued: two_valued && (low == high || low + high == mirror),
            mirror,
        }
    }
}

/// A named pattern set.
#[derive(Clone, Debug)]
pub struct PatternSet {
    pub(super) key: Key,
    source: Source,
    shared: bool,
    inputs: usize,
    count: usize,
    /// Inputs and then targets, after centring.
    pub(super) units: Vec<Unit>,
    /// What centring subtracts from the first units.
    pub(super) offsets: Vec<f64>,
    /// The pair of each trial in a sequential epoch, unless each pair has one trial.
    trial_pairs: Option<Vec<u32>>,
    input_square: f64,
    largest_value: f64,
    target_range: (f64, f64),
    negative_targets: bool,
    /// Whether all inputs, and all targets, are bipolar, and binary.
    codings: [[bool; 2]; 2],
}

impl PatternSet {
    /// A generated set is drawn anew for each replica unless it is `shared`.
    pub fn new(name: &str, source: Source, shared: bool, center: Center) -> Self {
        let (inputs, count, mut units) = source.units();
        let centred = match center {
            Center::None => 0,
            Center::Input => inputs,
            Center::Both => units.len(),
        };
        let offsets: Vec<f64> = units[..centred].iter().map(|unit| unit.mean).collect();
        for unit in &mut units[..centred] {
            *unit = unit.shifted(unit.mean);
        }

        let range = |units: &[Unit]| {
            units.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), unit| {
                (low.min(unit.low), high.max(unit.high))
            })
        };
        let (whole, target_range) = (range(&units), range(&units[inputs..]));
        let mut set = Self {
            key: Key::set(name),
            shared,
            inputs,
            count,
            trial_pairs: None,
            input_square: units[..inputs].iter().map(|unit| unit.variance + unit.mean * unit.mean).sum(),
            largest_value: whole.1.max(-whole.0),
            target_range,
            negative_targets: target_range.0 < 0.0,
            codings: [&units[..inputs], &units[inputs..]].map(|units| {
                [Coding::Bipolar, Coding::Binary].map(|coding| units.iter().all(|unit| unit.is_in(coding)))
            }),
            units,
            offsets,
            source,
        };
        match &set.source {
            Source::Table { table, rows } => {
                let square = |row: usize| -> f64 {
                    let input = &table.values[row * set.units.len()..][..inputs];
                    if set.offsets.is_empty() {
                        let input = faer::ColRef::from_slice(input);
                        return input.transpose() * input;
                    }
                    input.iter().zip(&set.offsets).map(|(value, offset)| (value - offset).powi(2)).sum()
                };
                set.input_square = rows.iter().map(|&(row, _)| square(row)).fold(0.0, f64::max);
                set.shared = true;
                set.negative_targets |=
                    table.pairs().any(|(_, target)| target.iter().any(|&value| value < 0.0));
                set.trial_pairs = repeated(rows.iter().map(|&(_, trials)| trials));
            }
            Source::Events { events, .. } => {
                (set.shared, set.input_square) = (true, events.longest_square);
                set.largest_value = events.longest_square.sqrt().max(1.0);
                set.trial_pairs = repeated(events.repeats.iter().copied());
            }
            Source::Distortions { of, .. } => set.negative_targets |= of.negative_targets,
            Source::Random { .. } | Source::Orthogonal { .. } => {}
        }
        set
    }

    /// Where the pairs come from.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// Its events, if it is sparse.
    pub fn events(&self) -> Option<&Events> {
        if let Source::Events { events, .. } = &self.source { Some(events) } else { None }
    }

    /// Whether every replica has the same pairs.
    pub fn is_shared(&self) -> bool {
        self.shared
    }

    pub(crate) fn is_centred(&self) -> bool {
        !self.offsets.is_empty()
    }

    /// Input units.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// Output units.
    pub fn outputs(&self) -> usize {
        self.units.len() - self.inputs
    }

    /// The number of pairs, which is the number of trials in a test.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The number of trials in a training epoch.
    pub fn trials(&self) -> usize {
        self.trial_pairs.as_ref().map_or(self.count, Vec::len)
    }

    /// The pair of each trial in a sequential training epoch.
    pub fn trial_pairs(&self) -> impl Iterator<Item = u32> {
        (0..self.trials()).map(|trial| self.trial_pairs.as_ref().map_or(trial as u32, |pairs| pairs[trial]))
    }

    /// The name of a pair. Generated pairs are numbered from 0, and so are the copies of a prototype.
    pub fn name(&self, pair: usize) -> String {
        match &self.source {
            Source::Table { table, rows } => table.names[rows[pair].0].clone(),
            Source::Distortions { of, copies: 1, .. } => of.name(pair),
            Source::Distortions { of, copies, .. } => format!("{}.{}", of.name(pair / copies), pair % copies),
            Source::Events { .. } | Source::Random { .. } | Source::Orthogonal { .. } => pair.to_string(),
        }
    }

    /// The labels of the input units and of the output units, if they have any.
    pub fn labels(&self) -> Option<[&[String]; 2]> {
        match &self.source {
            Source::Table { table, .. } => table.labels.split_at_checked(table.inputs).map(Into::into),
            Source::Events { labels, .. } => Some([&labels[0], &labels[1]]),
            Source::Distortions { of, .. } => of.labels(),
            Source::Random { .. } | Source::Orthogonal { .. } => None,
        }
    }

    /// The largest `x . x` among given inputs; the expected one among generated inputs.
    pub fn input_square(&self) -> f64 {
        self.input_square
    }

    /// Whether every target is one of the two values of `coding`.
    pub(crate) fn has_targets_in(&self, coding: Coding) -> bool {
        self.codings[1][usize::from(coding == Coding::Binary)]
    }

    /// A coding that all its inputs are in, and one that all its targets are in.
    pub(crate) fn two_valued_codings(&self) -> [Option<Coding>; 2] {
        self.codings
            .map(|[bipolar, binary]| bipolar.then_some(Coding::Bipolar).or(binary.then_some(Coding::Binary)))
    }

    /// The most trials that one pair has in an epoch.
    pub(crate) fn most_frequent(&self) -> u32 {
        if let Source::Table { rows, .. } = &self.source {
            rows.iter().map(|&(_, trials)| trials).max().unwrap_or(1)
        } else {
            1
        }
    }

    /// A bound on `x . x`. Gaussian inputs pass it less than once in a million.
    pub fn longest_input_square(&self) -> f64 {
        match &self.source {
            Source::Table { .. } | Source::Events { .. } => self.input_square,
            Source::Distortions { of, .. } if of.input_mirrors_are_zero() && self.offsets.is_empty() => {
                of.longest_input_square()
            }
            Source::Random { inputs: (units, Code { coding: Coding::Gaussian, .. }), .. } => {
                *units as f64 + 8.0 * (*units as f64).sqrt() + 28.0
            }
            _ => self.units[..self.inputs].iter().map(|unit| unit.high.max(-unit.low).powi(2)).sum(),
        }
    }

    fn input_mirrors_are_zero(&self) -> bool {
        self.units[..self.inputs].iter().all(|unit| unit.mirror == 0.0)
    }

    /// About the bytes that this description takes.
    pub fn memory(&self) -> usize {
        let rows = if let Source::Table { rows, .. } = &self.source { size_of_val(&rows[..]) } else { 0 };
        size_of_val(&self.units[..])
            + size_of_val(&self.offsets[..])
            + rows
            + self.trial_pairs.as_ref().map_or(0, |pairs| 4 * pairs.len())
    }

    /// No input or target is larger in size.
    pub fn largest_value(&self) -> f64 {
        self.largest_value
    }

    /// The lowest and highest target that can occur.
    pub fn target_range(&self) -> (f64, f64) {
        self.target_range
    }

    /// Whether a target can be negative, in rows left out of the set too.
    pub fn has_negative_targets(&self) -> bool {
        self.negative_targets
    }
}

/// Each pair's number as often as it has trials, unless each has one.
fn repeated(trials: impl Iterator<Item = u32> + Clone) -> Option<Vec<u32>> {
    let pairs =
        (0..).zip(trials.clone()).flat_map(|(pair, trials)| std::iter::repeat_n(pair, trials as usize));
    trials.clone().any(|trials| trials != 1).then(|| pairs.collect())
}

impl Source {
    /// The number of inputs, the number of pairs, and every unit before centring.
    fn units(&self) -> (usize, usize, Vec<Unit>) {
        let generated = |count, (inputs, input): (usize, Code), (outputs, target): (usize, Code)| {
            (inputs, count, [vec![input.unit(); inputs], vec![target.unit(); outputs]].concat())
        };
        match *self {
            Self::Random { count, inputs, targets } => generated(count, inputs, targets),
            Self::Events { ref events, ref labels } => {
                let [cues, outcomes] =
                    [0, 1].map(|side| (labels[side].len(), Code { coding: Coding::Binary, density: 0.5 }));
                generated(events.cues.count(), cues, outcomes)
            }
            Self::Orthogonal { count, inputs, targets } => generated(count, (inputs, Code::SIGNS), targets),
            Self::Distortions { ref of, copies, flips } => {
                let mut units = of.units.clone();
                for unit in &mut units[..of.inputs] {
                    *unit = unit.flipped_with(flips as f64 / of.inputs as f64);
                }
                (of.inputs, of.count * copies, units)
            }
            Self::Table { ref table, ref rows } => {
                let (width, count) = (table.inputs + table.outputs, rows.len() as f64);
                let binary =
                    table.pairs().all(|(input, _)| input.iter().all(|&value| value == 0.0 || value == 1.0));
                // One list for each figure, so that the loop over units is vectorised.
                let [mut sums, mut squares, mut lows, mut highs, mut third_values] =
                    [0.0, 0.0, f64::INFINITY, f64::NEG_INFINITY, 0.0].map(|start| vec![start; width]);
                for &(row, _) in rows {
                    let figures = sums
                        .iter_mut()
                        .zip(&mut squares)
                        .zip(&mut lows)
                        .zip(&mut highs)
                        .zip(&mut third_values);
                    for (((((sum, square), low), high), thirds), &value) in
                        figures.zip(&table.values[row * width..])
                    {
                        *sum += value;
                        *square += value * value;
                        *thirds +=
                            if (*low < *high) & (value != *low) & (value != *high) { 1.0 } else { 0.0 };
                        *low = if value < *low { value } else { *low };
                        *high = if value > *high { value } else { *high };
                    }
                }
                let unit = |unit: usize| Unit {
                    mean: sums[unit] / count,
                    variance: squares[unit] / count - (sums[unit] / count).powi(2),
                    low: lows[unit],
                    high: highs[unit],
                    mirror: binary.into(),
                    two_valued: third_values[unit] == 0.0,
                };
                let units = (0..width).map(unit).collect();
                (table.inputs, rows.len(), units)
            }
        }
    }
}
