//! Which results get a theory beside them, and why the others do not.

use std::collections::{BTreeMap, BTreeSet};

use associator_core::theory::{self, NoClosedForm, Validity};

use super::Plan;
use crate::wording::{duration, list};

impl Plan {
    /// Each array that a condition records, and whether that condition has a theory of it.
    fn coverage(&self) -> BTreeSet<(usize, Result<Validity, NoClosedForm>)> {
        let arrays: Vec<Vec<usize>> = self
            .layouts
            .iter()
            .map(|(layout, _)| {
                layout.variables().iter().map(|variable| self.schema.array_of(variable)).collect()
            })
            .collect();
        let mut coverage = BTreeSet::new();
        for (index, condition) in self.conditions.iter().enumerate() {
            for (variable, &array) in self.layout(index).variables().iter().zip(&arrays[condition.layout]) {
                coverage.insert((array, theory::covers(&condition.simulation, variable)));
            }
        }
        coverage
    }

    pub(super) fn find_theories(&mut self) {
        for (array, validity) in self.coverage() {
            let theory = &mut self.schema.arrays[array].theory;
            *theory = validity.ok().max(*theory);
        }
    }

    /// The rough seconds that all theories take. Each condition's takes one thread.
    pub(super) fn theory_seconds(&self) -> f64 {
        let conditions = self.conditions.iter().enumerate().filter(|_| self.experiment.record.theory);
        let work: f64 = conditions
            .map(|(index, condition)| theory::work(&condition.simulation, self.layout(index)))
            .sum();
        1e-9 * work / self.budget.threads.min(self.conditions.len()) as f64
    }

    pub(super) fn slow_theory(&self) -> Option<String> {
        let seconds = self.theory_seconds();
        (seconds > 5.0 && seconds > 2e-9 * self.work).then(|| {
            format!("the theory will take about {}, far longer than the replicas; `record.theory = false` leaves it out", duration(seconds))
        })
    }

    /// Measures that seldom or never have a theory are mentioned only if nothing else has one.
    pub(super) fn missing_theories(&self) -> Vec<String> {
        let mut gaps = BTreeMap::<_, Vec<String>>::new();
        let some_theory = self.schema.arrays.iter().any(|array| array.theory.is_some());
        for (array, gap) in if self.experiment.record.theory { self.coverage() } else { BTreeSet::new() } {
            if let Some(gap) = gap.err().filter(|&gap| {
                !matches!(gap, NoClosedForm::Measure | NoClosedForm::NotHebbianRecall) || !some_theory
            }) {
                let array = &self.schema.arrays[array];
                gaps.entry((gap, array.theory.is_some())).or_default().push(format!(
                    "{}/{}",
                    self.schema.groups[array.group].path,
                    array.name()
                ));
            }
        }
        let message = |((gap, in_others), paths)| {
            format!(
                "no theory for {}{}: {gap}",
                list(paths),
                if in_others { " in some conditions" } else { "" }
            )
        };
        gaps.into_iter().map(message).collect()
    }
}
