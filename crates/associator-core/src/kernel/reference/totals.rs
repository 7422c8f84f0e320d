//! The measures in plain scalar code.

use super::net::Trial;
use crate::control::{Archive, Persist, persist};
use crate::model::Measure;
use crate::simd::Real;

/// Sums over the trials of an epoch, a test or a single pattern.
#[derive(Default)]
pub(crate) struct Totals {
    trials: f64,
    pss: f64,
    ndp: f64,
    nvl: f64,
    vcor: f64,
    bit_errors: f64,
    misses: f64,
    on_targets: f64,
    correct: f64,
    accurate: f64,
    unit_erred: Vec<bool>,
}

impl Totals {
    pub fn add<T: Real>(
        &mut self,
        Trial { target, output, should_be_on, bit_errors, is_accurate, is_silent, .. }: &Trial<T>,
    ) {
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
        self.misses +=
            should_be_on.iter().zip(bit_errors).filter(|&(&on, &wrong)| on && wrong).count() as f64;
        self.on_targets += should_be_on.iter().filter(|&&on| on).count() as f64;
        self.correct += f64::from(wrong == 0);
        self.accurate += f64::from(*is_accurate);
        self.unit_erred.resize(output.len(), false);
        self.unit_erred.iter_mut().zip(bit_errors).for_each(|(erred, wrong)| *erred |= wrong);
    }

    pub fn measure(&self, measure: Measure) -> f64 {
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
            Measure::Misses => self.misses / self.on_targets.max(1.0),
            Measure::FalseAlarms => {
                (self.bit_errors - self.misses) / (units * self.trials - self.on_targets).max(1.0)
            }
            _ => unreachable!("the schedule measures the weights"),
        }
    }
}

impl Persist for Totals {
    fn persist(&mut self, archive: &mut Archive) -> std::io::Result<()> {
        let Self {
            trials,
            pss,
            ndp,
            nvl,
            vcor,
            bit_errors,
            misses,
            on_targets,
            correct,
            accurate,
            unit_erred,
        } = self;
        let mut units = unit_erred.len();
        units.persist(archive)?;
        unit_erred.resize(units, false);
        persist!(
            archive,
            *trials,
            *pss,
            *ndp,
            *nvl,
            *vcor,
            *bit_errors,
            *misses,
            *on_targets,
            *correct,
            *accurate,
            unit_erred[..]
        )
    }
}
