//! One replica's net in plain scalar code, which reads like the equations of the model.

use super::readout::Recall;
use crate::control::{Archive, Persist, persist};
use crate::model::{
    Activation, Connectivity, Cuts, Damage, Link, NoiseKind, Pass, Presentation, Readout, Rule, Simulation,
};
use crate::random::{Key, Purpose, Stream};
use crate::simd::Real;

#[derive(Clone, Default)]
pub(crate) struct Net<T> {
    /// `[output][input]`, with the bias as the weight of a last input that is always 1.
    /// They are in units of `Simulation::weight_scale`.
    pub weights: Vec<Vec<T>>,
    /// In the same order: whether a lesion has removed the connection.
    pub removed: Vec<Vec<bool>>,
}

/// The streams of one phase or one test.
#[derive(Clone)]
pub(crate) struct Streams {
    input_noise: Vec<Stream>,
    target_noise: Vec<Stream>,
    firing: Vec<Stream>,
    /// The place and the replica of the draws for sweeps, and the trials that have had any.
    pub(super) sweeps: (Key, Key, usize),
}

impl Streams {
    pub fn new(simulation: &Simulation, place: Key, replica: Key) -> Self {
        let network = &simulation.network;
        let streams =
            |purpose, units| (0..units).map(|unit| Stream::new(place.to(purpose), replica, unit)).collect();
        Self {
            input_noise: streams(Purpose::InputNoise, network.inputs),
            target_noise: streams(Purpose::TargetNoise, network.outputs),
            firing: streams(Purpose::Firing, network.outputs),
            sweeps: (place, replica, 0),
        }
    }
}

/// What one trial showed, and the network's answer.
pub(crate) struct Trial<T> {
    pub input: Vec<T>,
    pub target: Vec<T>,
    pub net: Vec<T>,
    pub output: Vec<T>,
    pub should_be_on: Vec<bool>,
    pub bit_errors: Vec<bool>,
    pub is_accurate: bool,
    /// Whether the outputs are all 0 but for rounding.
    pub is_silent: bool,
}

impl<T: Real> Net<T> {
    /// The starting weights of `replica`.
    pub fn start(simulation: &Simulation, replica: u64) -> Self {
        let (network, given) = (&simulation.network, simulation.connectivity.as_deref());
        let row = |output| {
            let mut stream = Stream::new(
                Key::NETWORK.to(Purpose::StartingWeights),
                Key::replica(simulation.seed, replica),
                output,
            );
            let weight = |input| {
                let draw =
                    T::of(Connectivity::starting_draw(network, given) * stream.noise(NoiseKind::Uniform));
                given.map_or(draw, |given| T::of(given.start(replica, output, input, draw.wide())))
            };
            (0..network.fan_in()).map(weight).collect()
        };
        let removed = vec![vec![false; network.fan_in()]; network.outputs];
        let mut net = Self { weights: (0..network.outputs).map(row).collect(), removed };
        net.constrain(simulation);
        net
    }

    fn link(&self, simulation: &Simulation, output: usize, input: usize) -> Link {
        match simulation.mask() {
            _ if self.removed[output][input] => Link::Absent,
            Some(mask) => mask.link(output, input),
            None => Link::Learns,
        }
    }

    /// Brings the weights into their range, and sets those of absent connections to 0.
    pub fn constrain(&mut self, simulation: &Simulation) {
        for output in 0..self.weights.len() {
            for input in 0..simulation.network.inputs {
                let is_absent = self.link(simulation, output, input) == Link::Absent;
                let w = &mut self.weights[output][input];
                *w = if is_absent { T::zero() } else { clip(simulation, input, *w) };
            }
        }
    }

    /// Gives each weight the value `weight(output, input)`.
    pub fn replace_weights(&mut self, weight: impl Fn(usize, usize) -> f64) {
        for (output, row) in self.weights.iter_mut().enumerate() {
            row.iter_mut().enumerate().for_each(|(input, w)| *w = T::of(weight(output, input)));
        }
    }

    /// Does the damage of a phase or a test.
    pub fn damage(&mut self, simulation: &Simulation, pass: Pass, replica: Key) {
        let (place, &Damage { lesion_weights, lesion_inputs, weight_noise }, _) = simulation.pass(pass);
        for (output, (row, removed)) in self.weights.iter_mut().zip(&mut self.removed).enumerate() {
            let mut noise = Stream::new(place.to(Purpose::WeightNoise), replica, output);
            let mut weights = Stream::new(place.to(Purpose::WeightLesions), replica, output);
            let mut inputs = Stream::new(place.to(Purpose::InputLesions), replica, 0);
            for (w, removed) in row[..simulation.network.inputs].iter_mut().zip(removed) {
                *w += T::of(weight_noise / simulation.weight_scale * noise.noise(NoiseKind::Uniform));
                *removed |= (weights.uniform() < lesion_weights) | (inputs.uniform() < lesion_inputs);
            }
        }
        self.constrain(simulation);
    }

    /// Answers one pair.
    pub fn present(
        &self,
        simulation: &Simulation,
        presentation: &Presentation,
        cuts: &Cuts,
        (clean_input, clean_target): (&[T], &[T]),
        streams: &mut Streams,
    ) -> Trial<T> {
        let Presentation { noise, activation, threshold, margin, .. } = *presentation;
        let clean_target: &[T] =
            &Vec::from_iter(clean_target.iter().map(|&t| t * T::of(presentation.target)));
        let should_be_on: Vec<bool> =
            shifted(clean_target, cuts.target_shifts).iter().map(|&t| t > T::of(cuts.target)).collect();
        let input = with_noise(clean_input, &mut streams.input_noise, noise.kind, noise.input);
        let target = with_noise(clean_target, &mut streams.target_noise, noise.kind, noise.target);
        let sum = |(row, &on): (&Vec<T>, &bool)| {
            let offset = threshold + if on { margin } else { -margin };
            row.iter().zip(&input).map(|(&w, &x)| w * x).sum::<T>() - T::of(offset / simulation.weight_scale)
        };
        let mut sums: Vec<T> = self.weights.iter().zip(&should_be_on).map(sum).collect();
        let net: Vec<T> = sums.iter().map(|&sum| sum * T::of(simulation.weight_scale)).collect();
        let mut output: Vec<T> = net
            .iter()
            .zip(&mut streams.firing)
            .map(|(&net, firing)| activate(presentation, net, T::of(cuts.net_tolerance), firing))
            .collect();
        if presentation.readout != Readout::PLAIN {
            let winners = should_be_on.iter().filter(|&&on| on).count();
            let recall = Recall { net: self, simulation, presentation, cuts, winners };
            recall.answer(&input, &mut sums, &mut output, streams);
        }

        let judged = shifted(if activation.is_curved() { &sums } else { &output }, &cuts.output_shifts);
        let is_on = |out: T| out > T::of(cuts.output);
        let bit_errors = judged.iter().zip(&should_be_on).map(|(&out, &on)| is_on(out) != on).collect();
        let highest = |on: bool| {
            let units = judged.iter().zip(&should_be_on).filter(|&(_, &should)| should == on);
            units.map(|(&out, _)| out).reduce(T::max)
        };
        let is_accurate = match (highest(true), highest(false)) {
            (Some(on), Some(off)) => on > off + T::of(cuts.tolerance),
            (Some(on), None) => is_on(on),
            (None, off) => !off.is_some_and(is_on),
        };
        let is_silent = output.iter().map(|&out| out * out).sum::<T>().sqrt() < T::of(cuts.least_length);
        Trial { input, target, net, output, should_be_on, bit_errors, is_accurate, is_silent }
    }

    /// Learns the trial that has this `number` in `phase`, counting from 0.
    pub fn learn(&mut self, simulation: &Simulation, phase: usize, trial: &Trial<T>, number: u64) {
        let learning = &simulation.phases[phase].learning;
        let scale: f64 =
            if learning.normalize { trial.input.iter().map(|x| x.wide().powi(2)).sum() } else { 1.0 };
        let slowing = learning.lrate_halved_after.map_or(1.0, |h| 1.0 + number as f64 / h);
        for (output, (&t, &out)) in trial.target.iter().zip(&trial.output).enumerate() {
            let lrate = if trial.should_be_on[output] { learning.lrate } else { learning.absent_lrate };
            let rate =
                T::of(if scale > 0.0 { lrate / slowing / scale / simulation.weight_scale } else { 0.0 });
            let d = match learning.rule {
                Rule::Delta => t - out,
                Rule::Hebb => t,
            };
            for (input, &x) in trial.input.iter().enumerate() {
                if self.link(simulation, output, input) == Link::Learns {
                    let salience = T::of(learning.salience.as_ref().map_or(1.0, |salience| salience[input]));
                    let w = &mut self.weights[output][input];
                    *w = clip(simulation, input, T::of(1.0 - learning.decay) * *w + rate * salience * d * x);
                }
            }
        }
    }

    /// Whether every weight and bias is smaller than `limit` in size.
    pub fn has_weights_below(&self, limit: T) -> bool {
        self.weights.iter().flatten().all(|weight| weight.abs() < limit)
    }
}

/// A weight from `input`, within the net's range. Biases have no bounds.
fn clip<T: Real>(simulation: &Simulation, input: usize, weight: T) -> T {
    match simulation.network.weight_range {
        Some([low, high]) if input < simulation.network.inputs => {
            num_traits::clamp(weight, T::of(low), T::of(high))
        }
        _ => weight,
    }
}

fn shifted<T: Real>(values: &[T], shifts: &[f64]) -> Vec<T> {
    let mut values = values.to_vec();
    values.iter_mut().zip(shifts).for_each(|(value, &shift)| *value += T::of(shift));
    values
}

fn with_noise<T: Real>(clean: &[T], streams: &mut [Stream], kind: NoiseKind, size: f64) -> Vec<T> {
    let mut values = clean.to_vec();
    for (value, stream) in values.iter_mut().zip(streams) {
        *value += T::of(size * stream.noise(kind));
    }
    values
}

pub(super) fn activate<T: Real>(presentation: &Presentation, net: T, tie: T, firing: &mut Stream) -> T {
    let sigmoid = || T::one() / (T::one() + (-net / T::of(presentation.temp)).exp());
    let choose = |on: bool, off: f64| if on { T::one() } else { T::of(off) };
    match presentation.activation {
        Activation::Linear => net,
        Activation::Threshold => choose(net > tie, 0.0),
        Activation::Sign => choose(net > tie, -1.0),
        Activation::Sigmoid => sigmoid(),
        Activation::Stochastic => choose(T::of(firing.uniform()) < sigmoid(), 0.0),
        Activation::Tanh => (net / T::of(presentation.temp)).tanh(),
    }
}

impl<T: Real> Persist for Net<T> {
    fn persist(&mut self, archive: &mut Archive) -> std::io::Result<()> {
        self.weights.iter_mut().try_for_each(|row| archive.values(row))?;
        self.removed.iter_mut().try_for_each(|row| row.persist(archive))
    }
}

impl Persist for Streams {
    fn persist(&mut self, archive: &mut Archive) -> std::io::Result<()> {
        persist!(archive, self.input_noise[..], self.target_noise[..], self.firing[..])
    }
}
