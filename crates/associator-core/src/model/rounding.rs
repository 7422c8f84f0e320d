//! How far rounding can have moved the weights, as far as a simulation's settings tell.
//!
//! Patterns of a few values give many net inputs of exactly 0, and rounding would break those ties unevenly.
//! Two things keep them. Where every change is a whole number of learning rates, weights count those, and
//! nothing is rounded. Elsewhere a net input within its likely rounding error of 0 counts as 0.

use super::{Activation, Damage, Phase, Precision, Presentation, Rule, Simulation};

/// The largest whole number that sums of weights may reach and stay exact in f32, with room to spare.
const LARGEST_EXACT: f64 = (1 << 22) as f64;

/// About how many roundings' worth of error a solver leaves in a weight.
const SOLVING_ROUNDINGS: f64 = 1024.0;

/// What is known of the weights at some point of training. It never depends on later training.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rounding {
    /// About the size of the larger weights.
    pub size: f64,
    /// A weight's likely error, as a multiple of the precision's roundoff. It is 0 while weights are exact.
    pub error: f64,
    /// A weight's likely error from an earlier life in f32, which a higher precision does not mend.
    pub inherited: f64,
    /// The smallest step that a weight has taken, among rules whose steps have a fixed size.
    pub step: f64,
    /// The share of that size to which decay may have shrunk the weights since their last steps.
    pub fading: f64,
    /// Whether continuous random draws have gone into the weights, after which ties do not happen.
    pub is_random: bool,
}

impl Default for Rounding {
    /// That of weights that are all 0.
    fn default() -> Self {
        Self::of_weights(0.0, false)
    }
}

/// How a phase makes weights grow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Growth {
    /// Nothing checks the steps: the Hebb rule, or targets that the units cannot reach.
    Unchecked,
    /// Steps of a fixed size, taken after errors only.
    ByErrors,
    /// Steps that shrink with the error.
    Converging,
}

impl Rounding {
    /// That of starting weights up to this `size`.
    pub fn of_weights(size: f64, is_random: bool) -> Self {
        Self { size, error: size, inherited: 0.0, step: f64::INFINITY, fading: 1.0, is_random }
    }

    /// That of these given weights, each of which a draw may move by up to `spread`.
    pub fn of_given<'a>(weights: impl Iterator<Item = &'a f64> + Clone, spread: f64) -> Self {
        let size = weights.clone().fold(0.0, |largest, weight| weight.abs().max(largest));
        let were_single = { weights }.all(|&weight| weight == f64::from(weight as f32));
        let inherited = if were_single { 2.0 * Precision::F32.roundoff() * size } else { 0.0 };
        Self { inherited, ..Self::of_weights(size + spread, false) }
    }

    /// What is known after lasting `damage`.
    pub fn after_damage(self, damage: Damage) -> Self {
        if damage.weight_noise == 0.0 {
            return self;
        }
        let size = self.size + damage.weight_noise;
        Self { size, error: self.error + size, fading: 1.0, is_random: true, ..self }
    }

    /// What is known after some `epochs` of `phase`.
    pub fn after(self, simulation: &Simulation, phase: &Phase, epochs: u64) -> Self {
        if epochs == 0 {
            return self;
        }
        if phase.solution.is_some() {
            let [_, length] = simulation.input_sizes(&phase.presentation);
            let size = (simulation.signal_size(phase) / length).min(1e30).max(1.0 / length.max(1.0));
            let is_random = simulation.has_random_inputs(&phase.presentation);
            return Self { error: SOLVING_ROUNDINGS * size, ..Self::of_weights(size, is_random) };
        }
        let trials = epochs as f64 * simulation.set(&phase.presentation).trials() as f64;
        let fading = if simulation.may_stop_stepping(phase) {
            self.fading * phase.learning.retention().powf(trials)
        } else {
            1.0
        };
        Self { fading, ..self.after_steps(simulation, phase, epochs) }
    }

    fn after_steps(self, simulation: &Simulation, phase: &Phase, epochs: u64) -> Self {
        let presentation = &phase.presentation;
        let set = simulation.set(presentation);
        let learning = &phase.learning;
        // Decay wipes out old steps, and their rounding errors with them.
        let trials = (epochs as f64 * set.trials() as f64).min(1.0 / learning.decay);
        let [input, length] = simulation.input_sizes(presentation);
        let step = simulation.effective_lrate(phase) * simulation.signal_size(phase) * input;
        if trials == 0.0 || (step == 0.0 && learning.decay == 0.0) {
            return self;
        }
        let growth = simulation.growth(phase);
        let saturating_net = if presentation.activation.has_temp() { 8.0 * presentation.temp } else { 0.0 };
        let saturating_net = saturating_net + presentation.largest_offset();
        let gain = match growth {
            Growth::Unchecked => step * trials,
            // A perceptron's squared weights gain at most the squared step from each error.
            Growth::ByErrors => step * trials.sqrt() + saturating_net / length,
            Growth::Converging => simulation.signal_size(phase).max(saturating_net) / length,
        };
        let size = match growth {
            Growth::Converging => self.size.max(gain.min(self.size + step * trials)),
            _ => self.size + gain.min(step * trials),
        };

        let range = simulation.network.weight_range;
        // Biases have no bounds, and a range that leaves out 0 moves the weights into it.
        let size = range.map_or(size, |[low, high]| {
            let largest = if simulation.network.bias { f64::INFINITY } else { high.max(-low) };
            size.min(largest).max(low).max(-high)
        });

        let unit = simulation.weight_scale;
        let rates =
            [phase.learning.lrate, phase.learning.absent_lrate].into_iter().filter(|&lrate| lrate > 0.0);
        let grain =
            rates.clone().map(|lrate| unit * lowest_bit(lrate / unit) * lowest_bit(presentation.target));
        let bounds = range.into_iter().flatten().filter(|bound| bound.is_finite() && *bound != 0.0);
        let grain = grain.chain(bounds.map(|bound| lowest_bit(bound.abs()))).fold(self.step, f64::min);
        if self.error == 0.0
            && simulation.takes_integer_steps(phase)
            && size * length <= LARGEST_EXACT * grain
        {
            return Self { size, step: grain, ..self };
        }

        // Random steps take a weight from one bound to the other in about this many trials, which clears its error.
        let crossing = match range {
            Some([low, high]) if set.is_random() && !simulation.network.bias => {
                ((high - low) / step).powi(2).max(1.0)
            }
            _ => f64::INFINITY,
        };
        // Equal steps are rounded alike, so their errors add up. Others' errors partly cancel.
        let roundings = if growth == Growth::Unchecked { trials.min(crossing) / 4.0 } else { trials.sqrt() };
        let own_step =
            rates.map(|lrate| step * lrate / learning.highest_lrate()).fold(f64::INFINITY, f64::min);
        // Bounds erase what random draws have put into a weight, and so in time does decay.
        let stays_random = self.is_random && learning.decay == 0.0;
        Self {
            size,
            error: self.error + size * roundings,
            step: if growth == Growth::Converging { self.step } else { self.step.min(own_step) },
            is_random: range.is_none() && (stays_random || simulation.has_random_inputs(presentation)),
            ..self
        }
    }

    /// The likely error of a net input in `presentation`, as a multiple of the precision's roundoff.
    pub(super) fn net_error(self, simulation: &Simulation, presentation: &Presentation) -> f64 {
        let [input, length] = simulation.input_sizes(presentation);
        let summing = if input > 0.0 { 4.0 + length / input } else { 0.0 };
        4.0 * length * (self.error + self.size * summing)
    }

    /// No tolerance may come near a true difference between net inputs.
    pub(super) fn largest_tolerance(self, simulation: &Simulation, presentation: &Presentation) -> f64 {
        let [input, length] = simulation.input_sizes(presentation);
        (self.step * input / 256.0).min(1e-3 * self.size * length)
    }

    /// A net input in `presentation` that is no larger than this is a tie with 0.
    pub(super) fn tolerance(self, simulation: &Simulation, presentation: &Presentation) -> f64 {
        let is_random = self.is_random && simulation.network.weight_range.is_none();
        if is_random || simulation.has_random_inputs(presentation) {
            return 0.0;
        }
        let [_, length] = simulation.input_sizes(presentation);
        let error = simulation.precision.roundoff() * self.net_error(simulation, presentation)
            + 4.0 * length * self.inherited;
        self.fading * error.min(self.largest_tolerance(simulation, presentation))
    }
}

/// The largest power of two of which a positive `value` is a whole multiple.
fn lowest_bit(value: f64) -> f64 {
    let significand = value.to_bits() & ((1 << 52) - 1) | 1 << 52;
    value / (significand >> significand.trailing_zeros()) as f64
}

impl Simulation {
    /// The rounding that is allowed for during the epoch numbered `epoch`, from 1, of a phase that began with
    /// `start`, and in the tests after it. It also gives the last epoch for which that holds.
    pub(crate) fn rounding_in(&self, phase: &Phase, start: Rounding, epoch: u64) -> (Rounding, u64) {
        let mut last = epoch.next_power_of_two();
        if phase.learning.decay > 0.0 && self.may_stop_stepping(phase) {
            // The allowance must follow fading weights closely.
            let loss = phase.learning.decay * self.set(&phase.presentation).trials() as f64;
            last = last.min(epoch.next_multiple_of((1.0 / loss).clamp(1.0, 1e15) as u64));
        }
        let rounding = start.after(self, phase, last);
        (rounding, if rounding.is_random { u64::MAX } else { last })
    }

    /// What a kernel's weight of 1 should be worth if weights start at 0: the first learning rate, if the steps of
    /// its phase can be whole numbers of it. It is `None` if no phase learns.
    pub fn counting_scale(&self) -> Option<f64> {
        let phase =
            self.phases.iter().find(|phase| phase.epochs > 0 && phase.learning.highest_lrate() > 0.0)?;
        // Within these bounds nothing can overflow, in either unit. A power of two is exact as it is.
        let is_needed = (1e-12..=1e3).contains(&phase.learning.lrate)
            && lowest_bit(phase.learning.lrate) != phase.learning.lrate;
        // A bound that was counted in rates would not be read back exactly.
        let is_unbounded = self.network.weight_range.is_none();
        Some(if is_needed && is_unbounded && self.takes_integer_steps(phase) {
            phase.learning.lrate
        } else {
            1.0
        })
    }

    /// Whether a phase can go on without steps, however small the weights become. Decay then shrinks them without end.
    fn may_stop_stepping(&self, phase: &Phase) -> bool {
        let presentation = &phase.presentation;
        let is_free_of_scale =
            presentation.activation != Activation::Stochastic && presentation.largest_offset() == 0.0;
        phase.learning.highest_lrate() == 0.0 || (self.growth(phase) == Growth::ByErrors && is_free_of_scale)
    }

    /// Whether each step is the learning rate times a whole number, or times the target of events.
    fn takes_integer_steps(&self, phase: &Phase) -> bool {
        let presentation = &phase.presentation;
        let has_integer_outputs = matches!(presentation.activation, Activation::Threshold | Activation::Sign);
        let has_integer_signals = match phase.learning.rule {
            Rule::Hebb => true,
            rule => rule == Rule::Delta && has_integer_outputs,
        };
        has_integer_signals
            && !phase.learning.has_uneven_steps()
            && presentation.noise.bound() == 0.0
            && self.set(presentation).has_integers()
    }

    pub(super) fn growth(&self, phase: &Phase) -> Growth {
        let presentation = &phase.presentation;
        let (low, high) = self.set(presentation).target_range();
        let (lowest, highest) = presentation.activation.range();
        if !phase.learning.rule.corrects_errors()
            || low * presentation.target < lowest
            || high * presentation.target > highest
        {
            Growth::Unchecked
        } else if presentation.activation.is_continuous() {
            Growth::Converging
        } else {
            Growth::ByErrors
        }
    }

    pub(super) fn has_random_inputs(&self, presentation: &Presentation) -> bool {
        presentation.noise.input > 0.0 || self.set(presentation).has_gaussian_inputs()
    }

    /// About the size of the largest input, and the length of the longest input pattern, with noise and any bias.
    pub(super) fn input_sizes(&self, presentation: &Presentation) -> [f64; 2] {
        let (set, bias) = (self.set(presentation), f64::from(self.network.bias));
        let noise = self.network.inputs as f64 * presentation.noise.kind.variance(presentation.noise.input);
        [
            (set.largest_input() + presentation.noise.input).max(bias),
            (set.longest_input_square() + noise + bias).sqrt(),
        ]
    }

    /// About the highest rate at which a weight learns, allowing for salience and normalisation.
    pub(crate) fn effective_lrate(&self, phase: &Phase) -> f64 {
        let [_, length] = self.input_sizes(&phase.presentation);
        let scale = if phase.learning.normalize && length > 0.0 { length * length } else { 1.0 };
        phase.learning.highest_lrate() * phase.learning.highest_salience() / scale
    }

    /// About the size of the signal `d` of the learning rule.
    pub(super) fn signal_size(&self, phase: &Phase) -> f64 {
        let presentation = &phase.presentation;
        let target =
            self.set(presentation).largest_target() * presentation.target + presentation.noise.target;
        if !phase.learning.rule.uses_outputs() {
            target
        } else if presentation.activation == Activation::Linear {
            target + presentation.largest_offset()
        } else {
            target.max(1.0)
        }
    }
}
