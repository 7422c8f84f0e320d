//! The model in plain scalar code, one replica at a time: the oracle for every other kernel.

mod stepper;

pub use stepper::{Shown, Stepper, stepper};

use super::{Kernel, Training, Which};
use crate::control::{Cancelled, Progress};
use crate::model::Link;
use crate::model::Measure;
use crate::model::{Activation, Cuts, NoiseKind, Phase, Presentation, Rounding, Rule, Simulation, Test};
use crate::random::{Key, Purpose, Stream};
use crate::records::TestRow;
use crate::simd::{LaneSet, Real};
use crate::trials::Batch;
use crate::trials::TrialOrder;

pub(super) struct Reference<'a, T> {
    simulation: &'a Simulation,
    measures: &'a [Measure],
    /// `[output][input]`, with the bias as the weight of a last input that is always 1.
    weights: Vec<Vec<T>>,
    /// The copy that the last test used.
    tested: Vec<Vec<T>>,
    /// What a weight of 1 is worth.
    unit: f64,
    phase: usize,
    draws: Option<Draws>,
}

/// The streams of one phase or one test.
#[derive(Clone)]
struct Draws {
    input_noise: Vec<Stream>,
    target_noise: Vec<Stream>,
    firing: Vec<Stream>,
    order: TrialOrder,
}

/// What one trial showed, and the network's answer.
struct Trial<T> {
    input: Vec<T>,
    target: Vec<T>,
    net: Vec<T>,
    output: Vec<T>,
    bit_errors: Vec<bool>,
    is_accurate: bool,
    /// Whether the outputs are all 0 but for rounding.
    is_silent: bool,
}

impl<'a, T: Real> Reference<'a, T> {
    pub fn new(simulation: &'a Simulation, measures: &'a [Measure]) -> Self {
        Self {
            simulation,
            measures,
            weights: Vec::new(),
            tested: Vec::new(),
            unit: simulation.weight_scale,
            phase: 0,
            draws: None,
        }
    }

    fn draws(&self, place: Key, replica: Key) -> Draws {
        let network = &self.simulation.network;
        let streams =
            |purpose, units| (0..units).map(|unit| Stream::new(place.to(purpose), replica, unit)).collect();
        Draws {
            input_noise: streams(Purpose::InputNoise, network.inputs),
            target_noise: streams(Purpose::TargetNoise, network.outputs),
            firing: streams(Purpose::Firing, network.outputs),
            order: TrialOrder::new(place, replica),
        }
    }

    fn present(
        &self,
        weights: &[Vec<T>],
        presentation: &Presentation,
        cuts: &Cuts,
        (clean_input, clean_target): (&[T], &[T]),
        draws: &mut Draws,
    ) -> Trial<T> {
        let clean_target: &[T] =
            &Vec::from_iter(clean_target.iter().map(|&t| t * T::of(presentation.target)));
        let input = with_noise(
            clean_input,
            &mut draws.input_noise,
            presentation.noise.kind,
            presentation.noise.input,
        );
        let target = with_noise(
            clean_target,
            &mut draws.target_noise,
            presentation.noise.kind,
            presentation.noise.target,
        );
        let sums: Vec<T> =
            weights.iter().map(|row| row.iter().zip(&input).map(|(&w, &x)| w * x).sum()).collect();
        let net: Vec<T> = sums.iter().map(|&sum| sum * T::of(self.unit)).collect();
        let output: Vec<T> = net
            .iter()
            .zip(&mut draws.firing)
            .map(|(&net, firing)| activate(presentation, net, T::of(cuts.net_tolerance), firing))
            .collect();
        let judged =
            shifted(if presentation.activation.is_curved() { &sums } else { &output }, &cuts.output_shifts);
        let is_on = |out: T| out > T::of(cuts.output);
        let should_be_on: Vec<bool> =
            shifted(clean_target, cuts.target_shifts).iter().map(|&t| t > T::of(cuts.target)).collect();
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
        Trial { input, target, net, output, bit_errors, is_accurate, is_silent }
    }

    fn damaged(&self, Test { key, damage, .. }: &Test, replica: Key) -> Vec<Vec<T>> {
        let mut copy = self.weights.clone();
        for (output, row) in copy.iter_mut().enumerate() {
            let stream = |purpose, unit| Stream::new(key.to(purpose), replica, unit);
            let (mut noise, mut weights, mut inputs) = (
                stream(Purpose::WeightNoise, output),
                stream(Purpose::WeightLesions, output),
                stream(Purpose::InputLesions, 0),
            );
            for (input, w) in row[..self.simulation.network.inputs].iter_mut().enumerate() {
                *w += T::of(damage.weight_noise / self.unit * noise.noise(NoiseKind::Uniform));
                if (weights.uniform() < damage.lesion_weights)
                    | (inputs.uniform() < damage.lesion_inputs)
                    | (link(self.simulation, output, input) == Link::Absent)
                {
                    *w = T::zero();
                }
            }
        }
        copy
    }

    fn learn(&mut self, trial: &Trial<T>, phase: &Phase) {
        for (output, ((row, &t), &out)) in
            self.weights.iter_mut().zip(&trial.target).zip(&trial.output).enumerate()
        {
            let lrate = T::of(if t.is_zero() { phase.absent_lrate } else { phase.lrate } / self.unit);
            let d = match phase.rule {
                Rule::Delta => t - out,
                Rule::Hebb => t,
            };
            for (input, (w, &x)) in row.iter_mut().zip(&trial.input).enumerate() {
                if link(self.simulation, output, input) == Link::Learns {
                    *w += lrate * d * x;
                }
            }
        }
    }

    fn record(&self, totals: &Totals, row: &mut [T]) {
        for (value, &measure) in row.iter_mut().zip(self.measures) {
            *value = T::of(totals.measure(measure)).recordable();
        }
    }
}

fn link(simulation: &Simulation, output: usize, input: usize) -> Link {
    simulation.mask().map_or(Link::Learns, |connectivity| connectivity.link(output, input))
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

fn activate<T: Real>(presentation: &Presentation, net: T, tie: T, firing: &mut Stream) -> T {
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

/// Sums over the trials of an epoch, a test or a single pattern.
#[derive(Default)]
struct Totals {
    trials: f64,
    pss: f64,
    ndp: f64,
    nvl: f64,
    vcor: f64,
    bit_errors: f64,
    correct: f64,
    accurate: f64,
    unit_erred: Vec<bool>,
}

impl Totals {
    fn add<T: Real>(&mut self, Trial { target, output, bit_errors, is_accurate, is_silent, .. }: &Trial<T>) {
        let dot = |a: &[T], b: &[T]| a.iter().zip(b).map(|(&a, &b)| a * b).sum::<T>().wide();
        let error: Vec<T> = target.iter().zip(output).map(|(&t, &out)| t - out).collect();
        let lengths = dot(target, target).sqrt() * dot(output, output).sqrt();
        let (units, wrong) = (output.len() as f64, bit_errors.iter().filter(|&&wrong| wrong).count());

        self.trials += 1.0;
        self.pss += dot(&error, &error);
        self.ndp += dot(target, output) / units;
        self.nvl += (dot(output, output) / units).sqrt();
        self.vcor +=
            if lengths == 0.0 || *is_silent { 0.0 } else { dot(target, output) / lengths.recordable() };
        self.bit_errors += wrong as f64;
        self.correct += f64::from(wrong == 0);
        self.accurate += f64::from(*is_accurate);
        self.unit_erred.resize(output.len(), false);
        self.unit_erred.iter_mut().zip(bit_errors).for_each(|(erred, wrong)| *erred |= wrong);
    }

    fn measure(&self, measure: Measure) -> f64 {
        let units = self.unit_erred.len() as f64;
        match measure {
            Measure::Tss => self.pss,
            Measure::Mse => self.pss / units / self.trials,
            Measure::Ndp => self.ndp / self.trials,
            Measure::Nvl => self.nvl / self.trials,
            Measure::Vcor => self.vcor / self.trials,
            Measure::BitError => self.bit_errors / (units * self.trials),
            Measure::PatternsCorrect => self.correct / self.trials,
            Measure::Accuracy => self.accurate / self.trials,
            Measure::UnitsCorrect => self.unit_erred.iter().filter(|&&erred| !erred).count() as f64 / units,
            Measure::WeightDistance => unreachable!("the schedule measures the weights"),
        }
    }
}

impl<T: Real> Kernel<T> for Reference<'_, T> {
    fn start(&mut self, batch: &Batch<T>) {
        let network = &self.simulation.network;
        let row = |output| {
            let mut stream = Stream::new(Key::NETWORK.to(Purpose::StartingWeights), batch.keys[0], output);
            let weight = |input| {
                let draw = T::of(self.simulation.starting_draw() * stream.noise(NoiseKind::Uniform));
                self.simulation.connectivity.as_ref().map_or(draw, |connectivity| {
                    T::of(connectivity.start(batch.replicas[0], output, input, draw.wide()))
                })
            };
            (0..network.fan_in()).map(weight).collect()
        };
        self.weights = (0..network.outputs).map(row).collect();
        self.phase = 0;
    }

    fn begin_phase(&mut self, phase: usize, batch: &Batch<T>) {
        self.phase = phase;
        self.draws = Some(self.draws(self.simulation.phases[phase].key, batch.keys[0]));
    }

    fn train(
        &mut self,
        training: Training<T>,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let phase = &self.simulation.phases[self.phase];
        let mut draws = self.draws.take().expect("a phase has begun");
        let cuts = self.simulation.cuts(&phase.presentation, training.rounding);
        let mut rows = training.measures.chunks_exact_mut(self.measures.len().max(1));
        for _ in 0..training.epochs {
            let mut totals = Totals::default();
            for pair in draws.order.next(self.simulation, phase).to_vec() {
                let pair = batch.sets[phase.presentation.set].pair(0, pair as usize);
                let trial = self.present(&self.weights, &phase.presentation, &cuts, pair, &mut draws);
                totals.add(&trial);
                if training.stopping.learning != 0 {
                    self.learn(&trial, phase);
                }
                progress.advance(1)?;
            }
            self.record(&totals, rows.next().unwrap_or_default());
            let tss = totals.measure(Measure::Tss);
            let finite = T::of(tss).is_finite() || phase.rule == Rule::Hebb;
            if training.stopping.end_epoch((tss < phase.ecrit).into(), finite.into()) {
                break;
            }
        }
        self.draws = Some(draws);
        Ok(())
    }

    fn test(
        &mut self,
        test: usize,
        epoch: u64,
        rounding: Rounding,
        row: TestRow<T>,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let test = self.simulation.test_in(test, self.phase);
        let (pairs, outputs) =
            (self.simulation.set(&test.presentation).count(), self.simulation.network.outputs);
        self.tested = self.damaged(test, batch.keys[0]);
        let mut draws = self.draws(test.key.and(epoch), batch.keys[0]);
        let mut totals = Totals::default();
        let cuts = self.simulation.cuts(&test.presentation, rounding);
        let events = self.simulation.set(&test.presentation).events();
        for pair in 0..pairs {
            let clean = batch.sets[test.presentation.set].pair(0, pair);
            let mut trial = self.present(&self.tested, &test.presentation, &cuts, clean, &mut draws);
            trial.is_accurate &=
                events.is_none_or(|events| events.unanswerable.binary_search(&(pair as u32)).is_err());
            totals.add(&trial);
            let mut alone = Totals::default();
            alone.add(&trial);
            let per_pattern = self.measures.iter().filter(|measure| measure.is_per_pattern());
            for (values, &measure) in row.patterns.chunks_exact_mut(pairs).zip(per_pattern) {
                values[pair] = T::of(alone.measure(measure)).recordable();
            }
            for (value, out) in row.outputs.iter_mut().skip(pair * outputs).zip(&trial.output) {
                *value = out.recordable();
            }
            progress.advance(1)?;
        }
        self.record(&totals, row.measures);
        Ok(())
    }

    fn read_weights(&mut self, which: Which, (weights, biases): (&mut [T], &mut [T])) {
        let damaged = which == Which::Damaged;
        let (inputs, rows) =
            (self.simulation.network.inputs, if damaged { &self.tested } else { &self.weights });
        let sources =
            rows.iter().flat_map(|row| &row[..inputs]).chain(rows.iter().flat_map(|row| &row[inputs..]));
        weights
            .iter_mut()
            .chain(biases)
            .zip(sources)
            .for_each(|(value, weight)| *value = weight.recordable());
    }

    fn weight(&self, output: usize, input: usize) -> T {
        self.weights[output][input]
    }

    fn lanes_with_weights_below(
        &mut self,
        limit: T,
        _: &Batch<T>,
        _: &mut Progress,
    ) -> Result<LaneSet, Cancelled> {
        Ok(self.weights.iter().flatten().all(|weight| weight.abs() < limit).into())
    }
}
