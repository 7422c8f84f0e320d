//! The measures over the lane type: sums over a trial's units, and totals over an epoch's trials.

use crate::measure::{Measure, Needs};
use crate::simd::{Lanes, Real, Simd};

/// Sums over the output units of one trial.
#[derive(Clone, Copy)]
pub(super) struct Sums<S: Simd, T: Real> {
    pub pss: Lanes<S, T>,
    /// `t . out`, `out . out` and `t . t`, if [`Needs::vectors`].
    pub products: [Lanes<S, T>; 3],
    /// If [`Needs::bits`].
    pub bit_errors: Lanes<S, T>,
}

impl<S: Simd, T: Real> Sums<S, T> {
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        let zero = Lanes::zero(simd);
        Self { pss: zero, products: [zero; 3], bit_errors: zero }
    }

    /// Takes in some units, in place of what the sums held if they are the `first`. Returns their errors.
    #[inline(always)]
    pub fn add_units<const COUNT: usize>(
        &mut self,
        first: bool,
        needs: Needs,
        targets: &[Lanes<S, T>; COUNT],
        outputs: &[Lanes<S, T>; COUNT],
    ) -> [Lanes<S, T>; COUNT] {
        let mut errors = *targets;
        for unit in 0..COUNT {
            errors[unit] = targets[unit] - outputs[unit];
        }
        let pss = dot(&errors, &errors);
        self.pss = if first { pss } else { self.pss + pss };
        if needs.vectors {
            let products = [dot(targets, outputs), dot(outputs, outputs), dot(targets, targets)];
            for (sum, product) in self.products.iter_mut().zip(products) {
                *sum = if first { product } else { *sum + product };
            }
        }
        errors
    }
}

#[inline(always)]
fn dot<S: Simd, T: Real, const COUNT: usize>(
    a: &[Lanes<S, T>; COUNT],
    b: &[Lanes<S, T>; COUNT],
) -> Lanes<S, T> {
    let mut sum = a[0] * b[0];
    for unit in 1..COUNT {
        sum = a[unit].mul_add(b[unit], sum);
    }
    sum
}

/// 1 where the output and the clean target are on different sides of `cut`, else 0.
#[inline(always)]
pub(super) fn bit_error<S: Simd, T: Real>(
    output: Lanes<S, T>,
    target: Lanes<S, T>,
    cut: Lanes<S, T>,
) -> Lanes<S, T> {
    let (zero, one) = (Lanes::zero(cut.simd()), Lanes::of(cut.simd(), 1.0));
    let on = output.if_above(cut, one, zero);
    target.if_above(cut, one - on, on)
}

/// How many values the totals are spread over.
#[derive(Clone, Copy)]
pub(super) struct Counts {
    trials: f64,
    units: f64,
    per_trial: f64,
    per_value: f64,
    per_length: f64,
}

impl Counts {
    pub fn new(trials: usize, units: usize) -> Self {
        let (trials, units) = (trials as f64, units as f64);
        Self {
            trials,
            units,
            per_trial: 1.0 / trials,
            per_value: 1.0 / (trials * units),
            per_length: 1.0 / (trials * units.sqrt()),
        }
    }
}

/// Totals over trials, in f64 so that long epochs lose nothing.
#[derive(Clone, Copy)]
pub(super) struct Totals<S: Simd> {
    pub tss: Lanes<S, f64>,
    dot: Lanes<S, f64>,
    length: Lanes<S, f64>,
    cosine: Lanes<S, f64>,
    bit_errors: Lanes<S, f64>,
    correct: Lanes<S, f64>,
    /// Units with no bit error so far. The kernel counts them.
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
            correct: zero,
            correct_units: zero,
        }
    }

    #[inline(always)]
    pub fn add<T: Real>(&mut self, needs: Needs, trial: &Sums<S, T>) {
        let (zero, one) = (Lanes::zero(self.tss.simd()), Lanes::of(self.tss.simd(), 1.0));
        self.tss += trial.pss.wide();
        if needs.vectors {
            let [dot, output_square, target_square] = trial.products;
            let length = output_square.sqrt();
            let lengths = length * target_square.sqrt();
            self.dot += dot.wide();
            self.length += length.wide();
            // `lengths - lengths` is 0, or NaN after an overflow.
            self.cosine += (lengths.if_above(zero, dot / lengths, zero) + (lengths - lengths)).wide();
        }
        if needs.bits {
            self.bit_errors += trial.bit_errors.wide();
            self.correct += trial.bit_errors.if_above(zero, zero, one).wide();
        }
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
            Measure::UnitsCorrect => self.correct_units / Lanes::of(simd, counts.units),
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
