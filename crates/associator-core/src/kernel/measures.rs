//! The measures over the lane type: sums over a trial's units, and totals over an epoch's trials.

use super::scoring::{Counts, Scoring};
use crate::control::{Archive, Persist, persist};
use crate::model::Measure;
use crate::simd::{LaneSet, Lanes, Real, Simd};

/// `t . out`, `out . out` and `t . t` over some of one trial's units.
#[derive(Clone, Copy)]
pub(super) struct Products<S: Simd, T: Real>(pub [Lanes<S, T>; 3]);

impl<S: Simd, T: Real> Products<S, T> {
    #[inline(always)]
    pub fn of(simd: S, targets: &[Lanes<S, T>], outputs: &[Lanes<S, T>]) -> Self {
        let [mut dot, mut output_square, mut target_square] = [Lanes::zero(simd); 3];
        for (&target, &output) in targets.iter().zip(outputs) {
            dot = target.mul_add(output, dot);
            output_square = output.mul_add(output, output_square);
            target_square = target.mul_add(target, target_square);
        }
        Self([dot, output_square, target_square])
    }
}

#[inline(always)]
pub(super) fn squared_error<S: Simd, T: Real>(
    simd: S,
    targets: &[Lanes<S, T>],
    outputs: &[Lanes<S, T>],
) -> Lanes<S, T> {
    let mut sum = Lanes::zero(simd);
    for (&target, &output) in targets.iter().zip(outputs) {
        sum = (target - output).mul_add(target - output, sum);
    }
    sum
}

/// Counts the units whose output is on and whose clean target is off, or the reverse, and adds them to `by_unit`.
/// Both are as [`Cuts`](crate::model::Cuts) judges them.
#[inline(always)]
pub(super) fn bit_errors<S: Simd, T: Real>(
    scoring: &Scoring<S, T>,
    targets: &[Lanes<S, T>],
    outputs: &[Lanes<S, T>],
    by_unit: &mut [Lanes<S, T>],
) -> Lanes<S, T> {
    let simd = outputs[0].simd();
    let (zero, one) = (Lanes::zero(simd), Lanes::of(simd, 1.0));
    let (target_cut, output_cut) = (scoring.target_cut, scoring.output_cut);
    let mut errors = zero;
    for ((unit, &target), &output) in by_unit.iter_mut().zip(targets).zip(outputs) {
        let on = output.if_above(output_cut, one, zero);
        let error = target.if_above(target_cut, one - on, on);
        *unit += error;
        errors += error;
    }
    errors
}

/// Counts the units whose clean target is on and whose output is off, and all whose clean target is on.
#[inline(always)]
pub(super) fn misses<S: Simd, T: Real>(
    scoring: &Scoring<S, T>,
    targets: &[Lanes<S, T>],
    outputs: &[Lanes<S, T>],
) -> [Lanes<S, T>; 2] {
    let simd = outputs[0].simd();
    let (zero, one) = (Lanes::zero(simd), Lanes::of(simd, 1.0));
    let [mut misses, mut on_targets] = [zero; 2];
    for (&target, &output) in targets.iter().zip(outputs) {
        let on = target.if_above(scoring.target_cut, one, zero);
        misses += output.if_above(scoring.output_cut, zero, on);
        on_targets += on;
    }
    [misses, on_targets]
}

/// The highest output among the units whose clean target is on, and among the others. Either may be minus infinity.
#[inline(always)]
pub(super) fn largest_outputs<S: Simd, T: Real>(
    scoring: &Scoring<S, T>,
    targets: &[Lanes<S, T>],
    outputs: &[Lanes<S, T>],
) -> [Lanes<S, T>; 2] {
    let cut = scoring.target_cut;
    let [mut on, mut off] = [Lanes::of(cut.simd(), f64::NEG_INFINITY); 2];
    for (&target, &output) in targets.iter().zip(outputs) {
        on = target.if_above(cut, output.if_above(on, output, on), on);
        off = target.if_above(cut, off, output.if_above(off, output, off));
    }
    [on, off]
}

/// Counts the units with no error in `by_unit`, and clears it.
#[inline(always)]
pub(super) fn take_correct_units<S: Simd, T: Real>(simd: S, by_unit: &mut [Lanes<S, T>]) -> Lanes<S, T> {
    let (zero, mut correct) = (Lanes::zero(simd), Lanes::zero(simd));
    for unit in by_unit {
        correct += unit.if_above(zero, zero, Lanes::of(simd, 1.0));
        *unit = zero;
    }
    correct
}

/// Totals over trials, in f64 so that long epochs lose nothing.
#[derive(Clone, Copy)]
pub(super) struct Totals<S: Simd> {
    pub tss: Lanes<S, f64>,
    dot: Lanes<S, f64>,
    length: Lanes<S, f64>,
    cosine: Lanes<S, f64>,
    bit_errors: Lanes<S, f64>,
    misses: Lanes<S, f64>,
    on_targets: Lanes<S, f64>,
    correct: Lanes<S, f64>,
    accurate: Lanes<S, f64>,
    pub correct_units: Lanes<S, f64>,
}

impl<S: Simd> Totals<S> {
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        let zero = Lanes::zero(simd);
        Self {
            tss: zero,
            dot: zero,
            length: zero,
            cosine: zero,
            bit_errors: zero,
            misses: zero,
            on_targets: zero,
            correct: zero,
            accurate: zero,
            correct_units: zero,
        }
    }

    /// The totals of a single trial in each lane.
    #[inline(always)]
    pub fn of_pattern<T: Real>(
        scoring: &Scoring<S, T>,
        pss: Lanes<S, T>,
        products: Products<S, T>,
        bit_errors: Lanes<S, T>,
        misses: [Lanes<S, T>; 2],
        largest_outputs: [Lanes<S, T>; 2],
    ) -> Self {
        let mut totals = Self { tss: pss.wide(), ..Self::zero(pss.simd()) };
        totals.add_products(scoring, products);
        totals.add_bit_errors(bit_errors, LaneSet::MAX);
        totals.add_misses(misses);
        totals.add_largest_outputs(scoring, largest_outputs);
        totals
    }

    /// The totals of all lanes together, in each.
    #[inline(always)]
    pub fn over_all_lanes(mut self) -> Self {
        let Self {
            tss,
            dot,
            length,
            cosine,
            bit_errors,
            misses,
            on_targets,
            correct,
            accurate,
            correct_units,
        } = &mut self;
        for total in
            [tss, dot, length, cosine, bit_errors, misses, on_targets, correct, accurate, correct_units]
        {
            *total = Lanes::splat(total.simd(), total.sum());
        }
        self
    }

    /// Takes in one trial's products over all units.
    #[inline(always)]
    pub fn add_products<T: Real>(
        &mut self,
        scoring: &Scoring<S, T>,
        Products([dot, output_square, target_square]): Products<S, T>,
    ) {
        let length = output_square.sqrt();
        let lengths = (length * target_square.sqrt()).recordable();
        self.dot += dot.wide();
        self.length += length.wide();
        // Where `lengths` is not positive it is the answer: 0, or NaN after an overflow.
        let zero = Lanes::zero(dot.simd());
        let cosine = lengths.if_above(zero, dot / lengths, lengths);
        self.cosine += scoring.least_length.if_above(length, zero, cosine).wide();
    }

    /// Takes in the number of one trial's bit errors, in each lane that holds a trial.
    #[inline(always)]
    pub fn add_bit_errors<T: Real>(&mut self, errors: Lanes<S, T>, trials: LaneSet) {
        let (zero, one) = (Lanes::zero(errors.simd()), Lanes::of(errors.simd(), 1.0));
        self.bit_errors += errors.wide();
        self.correct += errors.if_above(zero, zero, one.in_lanes(trials, zero)).wide();
    }

    /// Takes in one trial's [`misses`].
    #[inline(always)]
    pub fn add_misses<T: Real>(&mut self, [misses, on_targets]: [Lanes<S, T>; 2]) {
        self.misses += misses.wide();
        self.on_targets += on_targets.wide();
    }

    /// Takes in one trial's [`largest_outputs`]. A lane that has neither holds no trial.
    #[inline(always)]
    pub fn add_largest_outputs<T: Real>(&mut self, scoring: &Scoring<S, T>, [on, off]: [Lanes<S, T>; 2]) {
        let simd = on.simd();
        let (zero, one, none) = (Lanes::zero(simd), Lanes::of(simd, 1.0), Lanes::of(simd, f64::NEG_INFINITY));
        let cut = scoring.output_cut;
        let tolerance = scoring.tolerance;
        let beats_rival = on.if_above(off.if_above(none, off + tolerance, cut), one, zero);
        let all_are_off = off.if_above(cut, zero, off.if_above(none, one, zero));
        self.accurate += on.if_above(none, beats_rival, all_are_off).wide();
    }

    #[inline(always)]
    pub fn measure<T: Real>(&self, measure: Measure, counts: &Counts) -> Lanes<S, T> {
        let simd = self.tss.simd();
        // Shares are true quotients, so that all right is exactly 1.
        let value = match measure {
            Measure::Tss => self.tss,
            Measure::Mse => self.tss * Lanes::of(simd, counts.per_value),
            Measure::Ndp => self.dot * Lanes::of(simd, counts.per_value),
            Measure::Nvl => self.length * Lanes::of(simd, counts.per_length),
            Measure::Vcor => self.cosine * Lanes::of(simd, counts.per_trial),
            Measure::BitError => self.bit_errors / Lanes::of(simd, counts.trials * counts.units),
            Measure::PatternsCorrect => self.correct / Lanes::of(simd, counts.trials),
            Measure::Accuracy => self.accurate / Lanes::of(simd, counts.trials),
            Measure::UnitsCorrect => self.correct_units / Lanes::of(simd, counts.units),
            Measure::Misses => share(self.misses, self.on_targets),
            Measure::FalseAlarms => share(
                self.bit_errors - self.misses,
                Lanes::of(simd, counts.trials * counts.units) - self.on_targets,
            ),
            _ => unreachable!("the schedule measures the weights"),
        };
        Lanes::from_wide(value).recordable()
    }

    /// Writes `row`, which is `[measure][lane]`.
    #[inline(always)]
    pub fn record<T: Real>(&self, measures: &[Measure], counts: &Counts, row: &mut [T]) {
        for (&measure, values) in measures.iter().zip(row.chunks_exact_mut(Lanes::<S, T>::LEN)) {
            self.measure(measure, counts).store(values);
        }
    }
}

/// `part / whole`, or 0 where the whole is 0.
#[inline(always)]
fn share<S: Simd>(part: Lanes<S, f64>, whole: Lanes<S, f64>) -> Lanes<S, f64> {
    let zero = Lanes::zero(part.simd());
    whole.if_above(zero, part / whole, zero)
}

impl<S: Simd> Persist for Totals<S> {
    fn persist(&mut self, archive: &mut Archive) -> std::io::Result<()> {
        let Self {
            tss,
            dot,
            length,
            cosine,
            bit_errors,
            misses,
            on_targets,
            correct,
            accurate,
            correct_units,
        } = self;
        persist!(
            archive,
            *tss,
            *dot,
            *length,
            *cosine,
            *bit_errors,
            *misses,
            *on_targets,
            *correct,
            *accurate,
            *correct_units
        )
    }
}
