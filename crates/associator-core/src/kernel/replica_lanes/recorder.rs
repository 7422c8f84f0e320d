//! One phase or test, and how the answers to its trials become measures.

use super::sweep::Stretch;
use super::weights::Answer;
use crate::kernel::measures::{self, Counts, Products, Scoring, Totals};
use crate::model::{Measure, Needs};
use crate::model::{Order, Presentation, Simulation, Test};
use crate::records::{Detail, Layout, TestRow};
use crate::simd::{LaneSet, Lanes, Real, Simd};
use crate::trials::replica_lanes::{TrialBuffer, Trials};

pub(super) struct PassState<S: Simd, T: Real> {
    pub presentation: Presentation,
    pub buffer: TrialBuffer<S, T>,
    pub scoring: Scoring<T>,
}

impl<S: Simd, T: Real> PassState<S, T> {
    pub fn of_test(simd: S, simulation: &Simulation, test: &Test) -> Self {
        let pairs = (0..simulation.set(&test.presentation).count() as u32).collect();
        Self::new(simd, simulation, &test.presentation, Order::Sequential, pairs, 1)
    }

    /// `pairs` lists a sequential epoch.
    pub fn new(
        simd: S,
        simulation: &Simulation,
        presentation: &Presentation,
        order: Order,
        pairs: Vec<u32>,
        epochs: u64,
    ) -> Self {
        let scoring = Scoring::new(simulation, presentation, pairs.len(), simulation.starting_rounding);
        Self {
            presentation: *presentation,
            buffer: TrialBuffer::new(simd, simulation, *presentation, order, pairs, epochs),
            scoring,
        }
    }
}

impl<T: Real> Scoring<T> {
    /// The request to answer some of a test's trials.
    #[inline(always)]
    pub(super) fn test<'a, S: Simd>(
        &self,
        trials: Trials<'a, S, T>,
        needs: Needs,
        layout: &Layout,
        test: usize,
    ) -> Stretch<'a, S, T> {
        Stretch {
            trials,
            response: Some(self.response),
            rule: None,
            keep_outputs: keeps_outputs(needs, layout, test),
        }
    }
}

#[inline(always)]
pub(super) fn keeps_outputs(needs: Needs, layout: &Layout, test: usize) -> bool {
    let shape = &layout.shape().tests[test];
    needs.outputs() || shape.detail > Detail::Set || shape.groups > 0
}

pub(super) struct Recorder<'a, S: Simd, T: Real> {
    simd: S,
    pub measures: &'a [Measure],
    pub needs: Needs,
    /// Each output unit's bit errors since the start of the epoch or test.
    unit_errors: Vec<Lanes<S, T>>,
    /// One trial's clean targets and outputs, as they were before centring.
    uncentred: [Vec<Lanes<S, T>>; 2],
    one_pattern: Counts,
}

impl<'a, S: Simd, T: Real> Recorder<'a, S, T> {
    pub fn new(simd: S, measures: &'a [Measure], units: usize) -> Self {
        Self {
            simd,
            measures,
            needs: Needs::of(measures),
            unit_errors: vec![Lanes::zero(simd); units],
            uncentred: Default::default(),
            one_pattern: Counts::new(1, units),
        }
    }

    /// Adds some trials to `totals`. A test also gives its row, and the number of its patterns before these.
    #[inline(always)]
    pub fn add(
        &mut self,
        totals: &mut Totals<S>,
        needs: Needs,
        scoring: &Scoring<T>,
        trials: &Trials<S, T>,
        answer: Answer<S, T>,
        mut test: Option<(&mut TestRow<T>, usize)>,
    ) {
        let (simd, lanes, units) = (self.simd, Lanes::<S, T>::LEN, self.unit_errors.len());
        totals.tss += answer.tss;
        for trial in 0..if answer.outputs.is_empty() { 0 } else { trials.count } {
            let (outputs, [targets, clean]) =
                (&answer.outputs[trial * units..][..units], trials.targets_of(trial, units));
            let (mut products, mut errors) = (Products([Lanes::zero(simd); 3]), Lanes::zero(simd));
            if needs.vectors {
                products = Products::of(simd, targets, outputs);
                totals.add_products(scoring, products);
            }
            let mut judged = [
                clean,
                if scoring.response.is_curved() { &answer.nets[trial * units..][..units] } else { outputs },
            ];
            if let Some(shifts) = &scoring.shifts {
                for ((values, shifts), uncentred) in judged.iter_mut().zip(shifts).zip(&mut self.uncentred) {
                    uncentred.resize(units, Lanes::zero(simd));
                    for unit in 0..units {
                        uncentred[unit] = values[unit] + Lanes::splat(simd, shifts[unit]);
                    }
                    *values = uncentred;
                }
            }
            if needs.bits {
                errors = measures::bit_errors(scoring, judged[0], judged[1], &mut self.unit_errors);
                totals.add_bit_errors(errors, LaneSet::MAX);
            }
            let mut largest_outputs = [Lanes::zero(simd); 2];
            if needs.largest_outputs {
                largest_outputs = measures::largest_outputs(scoring, judged[0], judged[1]);
                totals.add_largest_outputs(scoring, largest_outputs);
            }
            let Some((row, before)) = &mut test else { continue };
            if !row.patterns.is_empty() {
                let alone = Totals::of_pattern(
                    scoring,
                    measures::squared_error(simd, targets, outputs),
                    products,
                    errors,
                    largest_outputs,
                );
                for (slot, &measure) in
                    self.measures.iter().filter(|measure| measure.is_per_pattern()).enumerate()
                {
                    alone
                        .measure(measure, &self.one_pattern)
                        .store(&mut row.patterns[(slot * scoring.trials + *before + trial) * lanes..]);
                }
            }
            if !row.outputs.is_empty() {
                for (output, values) in outputs
                    .iter()
                    .zip(row.outputs[(*before + trial) * units * lanes..].chunks_exact_mut(lanes))
                {
                    output.recordable().store(values);
                }
            }
        }
    }

    /// Ends an epoch or a test, and writes `row`, which is `[measure][lane]` or empty.
    #[inline(always)]
    pub fn finish(&mut self, totals: &mut Totals<S>, needs: Needs, scoring: &Scoring<T>, row: &mut [T]) {
        if needs.bits {
            totals.correct_units = measures::take_correct_units(self.simd, &mut self.unit_errors).wide();
        }
        totals.record(self.measures, &scoring.counts, row);
    }
}
