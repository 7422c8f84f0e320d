//! Describes a pattern set, and what is known of it before any draw.

use std::sync::{Arc, OnceLock};

use super::frequency::Showings;
use super::unit::UnitSummary;
use super::{Code, Coding, Events, LabelColumn, Levels, Source, Teacher};
use crate::random::Key;

/// A table is sparse if no more than this share of its inputs is other than 0.
const MOST_SPARSE_DENSITY: f64 = 0.15;

/// Which units have their mean subtracted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Center {
    /// No unit.
    #[default]
    None,
    /// The inputs.
    Input,
    /// Inputs and targets.
    Both,
}

/// How a set is made from its source.
#[derive(Clone, Copy, Debug, Default)]
pub struct SetOptions {
    /// Whether all replicas have one draw of a generated set. Given pairs are always shared.
    pub shared: bool,
    /// Whether a generated set is drawn anew for every epoch and every test. It cannot be shared as well.
    pub fresh: bool,
    /// Whether the targets are the inputs. The source must have as many of each, and a table must hold them so.
    pub autoassociate: bool,
    /// Which units have the set's own means subtracted.
    pub center: Center,
}

/// A named pattern set.
#[derive(Clone, Debug)]
pub struct PatternSet {
    pub(super) key: Key,
    pub(super) source: Source,
    pub(super) options: SetOptions,
    pub(super) inputs: usize,
    pub(super) count: usize,
    /// A summary of each unit before centring, the inputs and then the targets.
    pub(super) units: Vec<UnitSummary>,
    /// The amount that centring subtracts from each unit. It covers no units, the inputs, or all units.
    pub(super) offsets: Vec<f64>,
    pub(super) showings: Showings,
    pub(super) trials: usize,
    pub(super) target_levels: Levels,
    pub(super) values: ValueSummary,
    /// The mean number of inputs that are not 0 before centring, if the inputs are sparse.
    pub(super) active_inputs: Option<f64>,
    /// A sparse table as events, once they have been asked for.
    pub(super) lists: OnceLock<Arc<Events>>,
}

/// What is known of a set's values as the net is shown them, after centring.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ValueSummary {
    longest_input_square: f64,
    /// The largest magnitude of any input, and of any target.
    largest: [f64; 2],
    target_range: (f64, f64),
    relative_spread: f64,
    has_integers: bool,
    /// Whether all values are in a coding, indexed by `[inputs, targets]` and then by `[bipolar, binary]`.
    codings: [[bool; 2]; 2],
}

impl PatternSet {
    /// The `name` decides its draws.
    pub fn new(name: &str, source: Source, mut options: SetOptions) -> Self {
        let (inputs, count, mut units) = source.units();
        options.shared |= matches!(source, Source::Table { .. } | Source::Events { .. });
        if options.autoassociate {
            units.copy_within(..inputs, inputs);
        }
        let active_inputs = match &source {
            Source::Table { table, rows } => table.active_inputs(rows, MOST_SPARSE_DENSITY * inputs as f64),
            Source::Events { events, .. } => Some(events.cues.entries() as f64 / count as f64),
            Source::Random { inputs: (_, inputs), targets: (_, targets), .. } => {
                targets.ones().and(inputs.ones()).map(|ones| ones as f64)
            }
            _ => None,
        };
        let mut set = Self {
            active_inputs,
            lists: OnceLock::new(),
            key: Key::set(name),
            options,
            target_levels: units[inputs..].iter().fold(Levels::default(), |all, unit| all.with(unit.levels)),
            offsets: Vec::new(),
            values: ValueSummary::default(),
            inputs,
            count,
            showings: Showings::Once,
            trials: count,
            units,
            source,
        };
        set.list_trials();
        set.offsets = set.means(options.center);
        if let Source::Distortions { of, .. } = &set.source {
            set.offsets.extend(of.offsets.iter().skip(set.offsets.len()));
        }
        set.values = set.summarise();
        set
    }

    /// The same pairs, centred on the means of `training` as `center` says, or by default exactly as that set is.
    pub fn centred_like(&self, training: &Self, center: Option<Center>) -> Self {
        let offsets = center.map_or_else(|| training.offsets.clone(), |center| training.means(center));
        let mut set = Self { offsets, ..self.clone() };
        set.values = set.summarise();
        set
    }

    /// The means over a training epoch of the units that `center` names.
    fn means(&self, center: Center) -> Vec<f64> {
        let units = match center {
            Center::None => return Vec::new(),
            Center::Input => &self.units[..self.inputs],
            Center::Both => &self.units,
        };
        let (Source::Table { table, rows }, Showings::Listed(_)) = (&self.source, &self.showings) else {
            return units.iter().map(|unit| unit.mean).collect();
        };
        let mut sums = vec![0.0; units.len()];
        for (side, first) in
            [0, self.inputs].into_iter().enumerate().filter(|&(_, first)| first < units.len())
        {
            for &(row, frequency) in rows {
                table.entries(side, row).for_each(|(unit, value)| sums[first + unit] += frequency * value);
            }
        }
        let total: f64 = rows.iter().map(|&(_, frequency)| frequency).sum();
        sums.into_iter().map(|sum| sum / total).collect()
    }

    /// What centring subtracts from a unit. The inputs are numbered first.
    pub(crate) fn offset(&self, unit: usize) -> f64 {
        self.offsets.get(unit).copied().unwrap_or(0.0)
    }

    fn centred_unit(&self, unit: usize) -> UnitSummary {
        self.units[unit].shifted(self.offset(unit))
    }

    fn summarise(&self) -> ValueSummary {
        let sides = [0..self.inputs, self.inputs..self.units.len()]
            .map(|units| units.map(|unit| self.centred_unit(unit)));
        let [inputs, targets] =
            sides.clone().map(|units| units.fold(Levels::default(), |all, unit| all.with(unit.levels)));
        let spreads = sides.clone().into_iter().flatten().filter(|unit| unit.levels.low < unit.levels.high);
        let largest_input = match &self.source {
            Source::Events { events, .. } => events.most_repeated_cue.max(1).into(),
            _ => inputs.high.max(-inputs.low),
        };
        let mut codings = sides.clone().map(|units| {
            [Coding::Bipolar, Coding::Binary].map(|coding| units.clone().all(|unit| unit.is_in(coding)))
        });
        if largest_input > 1.0 {
            // An event can list a cue twice, which the summary of its unit does not show.
            codings[0] = [false; 2];
        }
        ValueSummary {
            longest_input_square: self.longest_square(),
            largest: [largest_input, targets.high.max(-targets.low)],
            target_range: (targets.low, targets.high),
            relative_spread: spreads
                .map(|unit| (unit.levels.high - unit.levels.low) / unit.largest())
                .fold(1.0, f64::min),
            has_integers: self.offsets.iter().all(|&offset| is_integer(offset))
                && self.has_integers_before_centring(),
            codings,
        }
    }

    fn has_integers_before_centring(&self) -> bool {
        match &self.source {
            Source::Distortions { of, .. } => of.has_integers_before_centring(),
            Source::Table { table, rows } if self.units.iter().any(|unit| unit.levels.graded) => {
                rows.iter().all(|&(row, _)| {
                    (0..2).all(|side| table.entries(side, row).all(|(_, value)| is_integer(value)))
                })
            }
            Source::Events { events, .. } if let Some(vectors) = &events.vectors => {
                vectors.values.iter().all(|&value| is_integer(value))
            }
            _ => self.units.iter().all(|unit| is_integer(unit.levels.low) && is_integer(unit.levels.high)),
        }
    }

    fn longest_square(&self) -> f64 {
        let keeps_lengths = |of: &Self| {
            of.units[..self.inputs].iter().all(|unit| unit.mirror == 0.0)
                && self.offsets.iter().chain(&of.offsets).all(|&offset| offset == 0.0)
        };
        match &self.source {
            Source::Table { table, rows } => {
                let square = |row: usize| -> f64 {
                    if self.offsets.is_empty() {
                        return match &table.lists[0] {
                            Some(lists) => lists.row(row).map(|(_, value)| value * value).sum(),
                            None => squared_length(table.dense(0, row)),
                        };
                    }
                    table
                        .whole(0, row)
                        .iter()
                        .zip(&self.offsets)
                        .map(|(value, offset)| (value - offset).powi(2))
                        .sum()
                };
                rows.iter().map(|&(row, _)| square(row)).fold(0.0, f64::max)
            }
            Source::Events { events, .. } => events.longest_square,
            Source::Distortions { of, .. } if keeps_lengths(of) => of.longest_input_square(),
            Source::Random { inputs: (units, Code { coding: Coding::Gaussian, .. }), .. } => {
                let offset = self.offsets.iter().take(*units).map(|offset| offset * offset).sum::<f64>();
                let square = *units as f64 + 8.0 * (*units as f64).sqrt() + 28.0;
                square + offset + 2.0 * (square * offset).sqrt()
            }
            &Source::Random { inputs: (units, Code { active: Some(active), .. }), .. } => {
                let offsets = self.offsets.iter().take(units);
                let (least, most) = offsets.fold((f64::INFINITY, 0.0), |(least, most), &offset| {
                    (offset.min(least), offset.max(most))
                });
                let (low, high) = (self.units[0].levels.low - most, 1.0 - least.min(most));
                active as f64 * high * high + (units - active) as f64 * low * low
            }
            _ => (0..self.inputs).map(|unit| self.centred_unit(unit).largest().powi(2)).sum(),
        }
    }

    /// Where the pairs come from.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// Its events, if it was given as events.
    pub fn events(&self) -> Option<&Events> {
        if let Source::Events { events, .. } = &self.source { Some(events) } else { None }
    }

    /// Whether every replica has the same pairs.
    pub fn is_shared(&self) -> bool {
        self.options.shared
    }

    /// The set that it distorts, if any.
    fn prototypes(&self) -> Option<&Self> {
        if let Source::Distortions { of, .. } = &self.source { Some(of) } else { None }
    }

    /// Whether its pairs, or their prototypes, are drawn anew for every epoch and every test.
    pub fn is_fresh(&self) -> bool {
        self.options.fresh || self.prototypes().is_some_and(Self::is_fresh)
    }

    /// Whether its targets are its inputs, or their prototypes.
    pub fn is_autoassociative(&self) -> bool {
        self.options.autoassociate || self.prototypes().is_some_and(Self::is_autoassociative)
    }

    /// Whether its targets are its own inputs, and not their prototypes.
    pub(crate) fn copies_inputs(&self) -> bool {
        self.options.autoassociate
    }

    /// The teacher that gives its targets, and whether all replicas have the same one.
    pub fn teacher(&self) -> Option<(Teacher, bool)> {
        match &self.source {
            Source::Random { teacher, .. } => teacher.map(|teacher| (teacher, self.is_shared())),
            _ => self.prototypes()?.teacher(),
        }
    }

    /// The numbers of ones among the inputs and among the targets, if it is a sparse code: every pair has exactly
    /// these, and all its other units are 0.
    pub(crate) fn sparse_code(&self) -> Option<[usize; 2]> {
        let Source::Random { inputs: (_, inputs), targets: (_, targets), .. } = self.source else {
            return None;
        };
        (!self.is_centred()).then_some([inputs.ones()?, targets.ones()?])
    }

    /// The mean number of inputs that are not 0, if its pairs can be kept as lists of those.
    pub(crate) fn active_inputs(&self) -> Option<f64> {
        self.active_inputs.filter(|_| !self.is_centred())
    }

    /// Whether it is events, a sparse code or a sparse table, and is not centred.
    pub fn can_be_listed(&self) -> bool {
        self.active_inputs().is_some()
    }

    /// Its pairs as lists, if they are given and can be listed.
    pub(crate) fn lists(&self) -> Option<&Events> {
        match &self.source {
            Source::Table { table, rows } if self.can_be_listed() => {
                Some(self.lists.get_or_init(|| table.events(rows, self.lists_targets()).into()))
            }
            _ => self.events().filter(|_| self.can_be_listed()),
        }
    }

    /// Whether the targets are 0 and 1, with few enough ones to be worth listing.
    fn lists_targets(&self) -> bool {
        let ones: f64 = self.units[self.inputs..].iter().map(|unit| unit.mean).sum();
        self.has_targets_in(Coding::Binary) && ones <= (MOST_SPARSE_DENSITY * self.outputs() as f64).max(1.0)
    }

    /// The events whose outcomes have no unit. They never count as accurate.
    pub(crate) fn unanswerable(&self) -> &[u32] {
        self.events().map_or(&[], |events| &events.unanswerable)
    }

    /// The largest ratio between the sizes of two inputs that are ever other than 0.
    pub(crate) fn input_size_ratio(&self) -> f64 {
        let sizes = self.units[..self.inputs].iter().map(UnitSummary::largest).filter(|&size| size > 0.0);
        sizes.clone().fold(1.0, f64::max) / sizes.fold(1.0, f64::min)
    }

    /// Whether its pairs are drawn independently of one another.
    pub(crate) fn is_random(&self) -> bool {
        matches!(self.source, Source::Random { .. } | Source::Orthogonal { .. })
    }

    /// Whether its inputs are drawn from a continuous distribution.
    pub(crate) fn has_gaussian_inputs(&self) -> bool {
        match &self.source {
            Source::Random { inputs: (_, code), .. } => code.coding == Coding::Gaussian,
            Source::Distortions { of, .. } => of.has_gaussian_inputs(),
            _ => false,
        }
    }

    /// Whether centring subtracts anything from its inputs.
    pub fn is_centred(&self) -> bool {
        !self.offsets.is_empty()
    }

    /// What centring subtracts from each target; empty if the targets are not centred.
    pub fn target_means(&self) -> &[f64] {
        self.offsets.get(self.inputs..).unwrap_or_default()
    }

    /// The number of input units.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// The number of output units.
    pub fn outputs(&self) -> usize {
        self.units.len() - self.inputs
    }

    /// The number of pairs, which is the number of trials in a test.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The name of a pair. Generated pairs are numbered from 0, and so are the copies of a prototype.
    pub fn name(&self, pair: usize) -> String {
        match &self.source {
            Source::Table { table, rows } => table.names[rows[pair].0].clone(),
            Source::Distortions { of, copies: 1, .. } => of.name(pair),
            Source::Distortions { of, copies, .. } => format!("{}.{}", of.name(pair / copies), pair % copies),
            Source::Events { .. }
            | Source::Random { .. }
            | Source::Orthogonal { .. }
            | Source::ByReplica(_) => pair.to_string(),
        }
    }

    /// The labels of the input units and of the output units, if they have any.
    pub fn labels(&self) -> Option<[&[String]; 2]> {
        match &self.source {
            Source::Table { table, .. } => table.labels.split_at_checked(table.inputs).map(Into::into),
            Source::Events { labels, .. } => Some([&labels[0], &labels[1]]),
            Source::Distortions { of, .. } => of.labels(),
            Source::ByReplica(division) => division.pooled.labels(),
            Source::Random { .. } | Source::Orthogonal { .. } => None,
        }
    }

    /// The columns of text of its table or events.
    pub fn label_columns(&self) -> &[LabelColumn] {
        match &self.source {
            Source::Table { table, .. } => &table.label_columns,
            Source::Events { events, .. } => &events.label_columns,
            Source::Distortions { of, .. } => of.label_columns(),
            Source::Random { .. } | Source::Orthogonal { .. } | Source::ByReplica(_) => &[],
        }
    }

    /// A pair's row in the label columns. A distortion has its prototype's row.
    pub fn row(&self, pair: usize) -> usize {
        match &self.source {
            Source::Table { rows, .. } => rows[pair].0,
            Source::Distortions { of, copies, .. } => of.row(pair / copies),
            _ => pair,
        }
    }

    /// The headers of the columns that have a unit for each of their values.
    pub fn categorical_columns(&self) -> &[String] {
        match &self.source {
            Source::Table { table, .. } => &table.categorical,
            Source::Distortions { of, .. } => of.categorical_columns(),
            Source::ByReplica(division) => division.pooled.categorical_columns(),
            _ => &[],
        }
    }

    /// Whether every target is one of the two values of `coding`.
    pub(crate) fn has_targets_in(&self, coding: Coding) -> bool {
        self.values.codings[1][usize::from(coding == Coding::Binary)]
    }

    /// A coding that all its inputs are in, and one that all its targets are in.
    pub(crate) fn two_valued_codings(&self) -> [Option<Coding>; 2] {
        self.values
            .codings
            .map(|[bipolar, binary]| bipolar.then_some(Coding::Bipolar).or(binary.then_some(Coding::Binary)))
    }

    /// The largest `x . x` among given inputs, or a bound on it for generated ones. Gaussian inputs exceed the bound
    /// less than once in a million.
    pub fn longest_input_square(&self) -> f64 {
        self.values.longest_input_square
    }

    /// The mean and the variance of the square of one input unit.
    pub(crate) fn square_moments(&self, input: usize) -> (f64, f64) {
        let unit = self.centred_unit(input);
        (unit.mean_square(), unit.square_variance())
    }

    /// Roughly the number of bytes that this description takes.
    pub fn memory(&self) -> usize {
        let rows = if let Source::Table { rows, .. } = &self.source { size_of_val(&rows[..]) } else { 0 };
        let lists = match (&self.source, self.active_inputs) {
            (Source::Table { table, .. }, Some(active)) => {
                let is_written_out = table.lists[1].is_some() && !self.lists_targets();
                self.count * (12 * active as usize + 32)
                    + usize::from(is_written_out) * 8 * table.rows() * table.outputs
            }
            _ => 0,
        };
        lists
            + size_of_val(&self.units[..])
            + size_of_val(&self.offsets[..])
            + rows
            + 4 * if let Showings::Listed(pairs) = &self.showings {
                pairs.len()
            } else {
                self.draw_bounds().len()
            }
    }

    /// The largest magnitude of any input or target.
    pub fn largest_value(&self) -> f64 {
        self.largest_input().max(self.largest_target())
    }

    pub(crate) fn largest_input(&self) -> f64 {
        self.values.largest[0]
    }

    pub(crate) fn largest_target(&self) -> f64 {
        self.values.largest[1]
    }

    /// The smallest range of any unit over the set, relative to its largest magnitude. Constant units do not count.
    pub(crate) fn relative_spread(&self) -> f64 {
        self.values.relative_spread
    }

    /// Whether every input and target is a whole number.
    pub(crate) fn has_integers(&self) -> bool {
        self.values.has_integers
    }

    /// The lowest and highest target that can occur.
    pub fn target_range(&self) -> (f64, f64) {
        self.values.target_range
    }

    /// The values of its targets before centring.
    pub fn target_levels(&self) -> Levels {
        self.target_levels
    }

    /// Like [`Self::target_levels`], but if the chosen pairs have a single level, the table's other rows count too.
    pub fn source_levels(&self) -> Levels {
        match &self.source {
            Source::Table { table, .. } if self.target_levels.low == self.target_levels.high => {
                let units = table.summaries(0..table.rows());
                units[self.inputs..].iter().fold(self.target_levels, |all, unit| all.with(unit.levels))
            }
            Source::Distortions { of, .. } => of.source_levels(),
            Source::ByReplica(division) => division.pooled.source_levels(),
            _ => self.target_levels,
        }
    }
}

/// Four sums take turns, so that none waits for itself.
#[inline]
fn squared_length(values: &[f64]) -> f64 {
    let ((fours, rest), mut sums) = (values.as_chunks::<4>(), [0.0; 4]);
    for values in fours {
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value * value);
    }
    sums.iter().sum::<f64>() + rest.iter().map(|value| value * value).sum::<f64>()
}

fn is_integer(value: f64) -> bool {
    value == value as i32 as f64
}
