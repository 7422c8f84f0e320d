//! What one replica is asked to learn: its copy of a set, and the connections that it has to learn it with.

use std::borrow::Cow;

use faer::Mat;

use crate::control::Serial;
use crate::model::{Link, Mask, Network};
use crate::patterns::{PatternMatrix, PatternSet};
use crate::random::Key;
use crate::simd::{Cpu, Real};

/// One replica's copy of a set.
#[derive(Clone, Debug)]
pub struct Pairs {
    /// `[input][pair]`, with a last input of 1 if the net has biases.
    pub(super) inputs: Mat<f64>,
    /// `[output][pair]`
    pub(super) targets: Mat<f64>,
}

impl Pairs {
    /// The pairs that `replica` is shown.
    pub fn draw(cpu: Cpu, set: &PatternSet, seed: u64, replica: u64, bias: bool) -> Self {
        let set = &*set.of_replica(replica);
        let mut drawn = PatternMatrix::<f64>::new(cpu, set, seed, bias, Some(1), &Serial);
        let replicas = [Key::replica(seed, replica)];
        drawn.redraw(set, &replicas, &[replica]);
        drawn.refresh(set, &replicas, Key::phase(0).and(0));
        Self::of(&drawn, set, 0)
    }

    /// The pairs that `matrix` holds for the replica in one `lane`.
    pub(super) fn of<T: Real>(matrix: &PatternMatrix<T>, set: &PatternSet, lane: usize) -> Self {
        let [mut inputs, mut targets] =
            [matrix.fan_in(), set.outputs()].map(|units| Mat::zeros(units, set.count()));
        let mut scratch = Vec::new();
        for pair in 0..set.count() {
            let (input, target) = matrix.whole_pair(set, lane, pair, &mut scratch);
            for (side, values) in [(&mut inputs, input), (&mut targets, target)] {
                side.col_as_slice_mut(pair)
                    .iter_mut()
                    .zip(values)
                    .for_each(|(own, value)| *own = value.wide());
            }
        }
        Self { inputs, targets }
    }

    /// Scales each pair so that its squared error counts once for each of its trials in an epoch of `set`.
    pub(super) fn weigh_by_frequency(&mut self, set: &PatternSet) {
        for (pair, trials) in
            (0..self.count()).map(|pair| (pair, set.frequency(pair))).filter(|&(_, trials)| trials != 1.0)
        {
            let values =
                self.inputs.col_as_slice_mut(pair).iter_mut().chain(self.targets.col_as_slice_mut(pair));
            values.for_each(|value| *value *= trials.sqrt());
        }
    }

    /// The same with a further pair for each input, whose squared error is `ridge` times the square of its weight.
    pub(super) fn with_ridge(&self, ridge: f64) -> Self {
        let (Self { mut inputs, mut targets }, (units, count)) = (self.clone(), self.inputs.shape());
        inputs.resize_with(
            units,
            count + units,
            |input, pair| if pair == count + input { ridge.sqrt() } else { 0.0 },
        );
        targets.resize_with(targets.nrows(), count + units, |_, _| 0.0);
        Self { inputs, targets }
    }

    /// The lowest and highest value of each input.
    pub(super) fn ranges(&self) -> Vec<[f64; 2]> {
        let mut ranges = vec![[f64::INFINITY, f64::NEG_INFINITY]; self.inputs.nrows()];
        for pair in 0..self.count() {
            for ([low, high], &value) in ranges.iter_mut().zip(self.inputs.col_as_slice(pair)) {
                (*low, *high) = (low.min(value), high.max(value));
            }
        }
        ranges
    }

    /// The number of pairs.
    pub fn count(&self) -> usize {
        self.inputs.ncols()
    }

    /// A pair's input and target.
    pub fn pair(&self, pair: usize) -> (&[f64], &[f64]) {
        (self.inputs.col_as_slice(pair), self.targets.col_as_slice(pair))
    }

    /// The same inputs, each with one target of 0.
    pub(crate) fn without_targets(&self) -> Self {
        Self { inputs: self.inputs.clone(), targets: Mat::zeros(1, self.count()) }
    }
}

/// A replica's pairs, and its connections.
#[derive(Clone, Debug)]
pub struct Problem {
    /// The pairs.
    pub pairs: Pairs,
    /// Inputs, and the output units that learn from just those.
    learners: Vec<[Vec<usize>; 2]>,
    /// `[output][input]`, with 0 where a connection is not fixed. It is `None` if all would be 0.
    pub(super) fixed_weights: Option<Mat<f64>>,
    /// `[output][pair]`: the net inputs that those give.
    pub(super) fixed_nets: Option<Mat<f64>>,
    /// What centring has subtracted from each target, if anything.
    target_means: Vec<f64>,
    /// Whether every connection learns but those from each input to the output of its own number, which are absent.
    pub(super) lacks_only_diagonal: bool,
    /// The number of leading inputs whose weights must be 0 or more.
    pub(super) non_negative: usize,
}

/// Output units that learn from the same inputs.
pub(super) struct UnitGroup<'a> {
    pub inputs: &'a [usize],
    pub outputs: &'a [usize],
    /// Those inputs, and what the fixed connections leave of those outputs' targets.
    pub pairs: Cow<'a, Pairs>,
}

impl Problem {
    /// That of `replica`. Without a `mask` every connection learns, and so does a bias that the mask lacks.
    pub fn new(
        cpu: Cpu,
        set: &PatternSet,
        (seed, replica): (u64, u64),
        bias: bool,
        mask: Option<Mask>,
    ) -> Self {
        Self::of(Pairs::draw(cpu, set, seed, replica, bias), set, (seed, replica), mask)
    }

    /// The same problem, with no negative weights if `network` allows none. Least squares does not heed it.
    pub fn within_bounds(self, network: &Network) -> Self {
        let inputs = self.pairs.inputs.nrows() - usize::from(network.bias);
        Self { non_negative: if network.is_non_negative() { inputs } else { 0 }, ..self }
    }

    /// That of a replica whose `pairs` have been drawn.
    pub(super) fn of(
        pairs: Pairs,
        set: &PatternSet,
        (seed, replica): (u64, u64),
        mask: Option<Mask>,
    ) -> Self {
        let (fan_in, outputs) = (pairs.inputs.nrows(), set.outputs());
        let mut learners = vec![[(0..fan_in).collect(), (0..outputs).collect()]];
        let mut fixed_weights = None;
        if let Some(mask) = mask {
            learners.clear();
            let mut fixed = Mat::<f64>::zeros(outputs, fan_in);
            for (links, units) in mask.unit_groups() {
                for (&output, given) in units.iter().zip(mask.given().iter().cycle()) {
                    let starts = given.starting_weights(seed, replica, output).zip(&links).take(fan_in);
                    for (input, (weight, _)) in
                        starts.enumerate().filter(|(_, (_, link))| **link == Link::Fixed)
                    {
                        fixed[(output, input)] = weight;
                    }
                }
                let learns = |&input: &usize| links.get(input).is_none_or(|&link| link == Link::Learns);
                learners.push([(0..fan_in).filter(learns).collect(), units]);
            }
            fixed_weights = Some(fixed).filter(|fixed| fixed.norm_max() > 0.0);
        }
        let fixed_nets = fixed_weights.as_ref().map(|weights| weights * &pairs.inputs);
        Self {
            pairs,
            learners,
            fixed_weights,
            fixed_nets,
            target_means: set.target_means().to_vec(),
            lacks_only_diagonal: mask.is_some_and(|mask| mask.given().is_none()),
            non_negative: 0,
        }
    }

    /// Whether every replica has the same problem.
    pub(crate) fn is_shared(set: &PatternSet, mask: Option<Mask>) -> bool {
        set.is_shared()
            && mask.and_then(Mask::given).is_none_or(|given| given.is_shared() && !given.is_random())
    }

    pub(super) fn groups(&self) -> impl Iterator<Item = UnitGroup<'_>> {
        let count = self.pairs.count();
        self.learners.iter().map(move |[inputs, outputs]| {
            let is_whole = self.learners.len() == 1 && inputs.len() == self.pairs.inputs.nrows();
            let part = || Pairs {
                inputs: Mat::from_fn(inputs.len(), count, |row, pair| self.pairs.inputs[(inputs[row], pair)]),
                targets: Mat::from_fn(outputs.len(), count, |row, pair| {
                    self.pairs.targets[(outputs[row], pair)] - self.fixed_net(outputs[row], pair)
                }),
            };
            UnitGroup {
                inputs,
                outputs,
                pairs: if is_whole { Cow::Borrowed(&self.pairs) } else { Cow::Owned(part()) },
            }
        })
    }

    pub(super) fn fixed_net(&self, output: usize, pair: usize) -> f64 {
        self.fixed_nets.as_ref().map_or(0.0, |nets| nets[(output, pair)])
    }

    /// Whether a target was above `cut` before centring.
    pub(super) fn is_on(&self, output: usize, pair: usize, cut: f64) -> bool {
        self.pairs.targets[(output, pair)] > cut - self.target_means.get(output).copied().unwrap_or(0.0)
    }

    /// `2 / max(x . x)`, over the inputs that each unit learns from.
    pub fn stable_lrate(&self) -> f64 {
        let longest = |group: UnitGroup| {
            group.pairs.inputs.col_iter().map(|input| input.squared_norm_l2()).fold(0.0, f64::max)
        };
        2.0 / self.groups().map(longest).fold(0.0, f64::max)
    }
}
