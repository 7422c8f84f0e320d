//! Turns the answers to a batch's trials into measures.

use super::weights::Answer;
use crate::control::{Archive, Persist};
use crate::kernel::measures::{self, Products, Totals};
use crate::kernel::scoring::{Counts, Scoring};
use crate::model::{Measure, Needs};
use crate::records::{Detail, Layout, TestRow};
use crate::simd::{LaneSet, Lanes, Real, Simd};
use crate::trials::replica_lanes::Trials;

#[inline(always)]
pub(super) fn keeps_outputs(needs: Needs, layout: &Layout, test: usize) -> bool {
    let shape = &layout.shape().tests[test];
    needs.outputs() || shape.detail > Detail::Set || shape.groups > 0 || layout.shape().nearest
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
        scoring: &Scoring<S, T>,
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
            let [mut misses, mut largest_outputs] = [[Lanes::zero(simd); 2]; 2];
            if needs.misses {
                misses = measures::misses(scoring, judged[0], judged[1]);
                totals.add_misses(misses);
            }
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
                    misses,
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
    pub fn finish(&mut self, totals: &mut Totals<S>, needs: Needs, scoring: &Scoring<S, T>, row: &mut [T]) {
        if needs.bits {
            totals.correct_units = measures::take_correct_units(self.simd, &mut self.unit_errors).wide();
        }
        totals.record(self.measures, &scoring.counts, row);
    }
}

impl<S: Simd, T: Real> Persist for Recorder<'_, S, T> {
    fn persist(&mut self, archive: &mut Archive) -> std::io::Result<()> {
        self.unit_errors.persist(archive)
    }
}
