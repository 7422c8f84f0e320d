//! How the replicas of a run met `ecrit`, as columns of its summary.

use associator::wording::grouped;
use associator::{Plan, Report};

/// The most phases that get columns.
const PHASES: usize = 3;

/// The default has no columns, as suits a run with no criterion.
#[derive(Default)]
pub struct Criteria {
    /// The phases that have a criterion in any condition.
    phases: Vec<usize>,
    names_phases: bool,
    /// `[condition][place in phases]`
    endings: Vec<Vec<Option<Ending>>>,
}

/// How the replicas of one condition ended a phase that has a criterion.
struct Ending {
    capped: u64,
    /// The median epochs to the criterion. Replicas that never met it count as the slowest.
    median: Option<u64>,
}

impl Criteria {
    pub fn of(plan: &Plan, Report { outcomes, .. }: &Report) -> Self {
        let (conditions, all) = (0..outcomes.len(), outcomes.first().map_or(0, Vec::len));
        let ending = |condition: usize, phase: usize| {
            let capped = plan.capped(outcomes, condition, phase)?;
            Some(Ending { capped, median: outcomes[condition][phase].median_epochs_to_criterion() })
        };
        let phases: Vec<usize> =
            (0..all).filter(|&phase| conditions.clone().any(|own| ending(own, phase).is_some())).collect();
        let endings =
            conditions.map(|own| phases.iter().map(|&phase| ending(own, phase)).collect()).collect();
        Self { phases, names_phases: all > 1, endings }
    }

    pub fn is_empty(&self) -> bool {
        self.phases.is_empty()
    }

    pub fn titles(&self) -> Vec<String> {
        let titles = |&phase: &usize| {
            let prefix = if self.names_phases { format!("phase {} ", phase + 1) } else { String::new() };
            [prefix + "capped", "median epochs".into()]
        };
        self.phases.iter().take(PHASES).flat_map(titles).collect()
    }

    /// The cells under [`Self::titles`], for the condition of this number.
    pub fn cells(&self, condition: usize) -> Vec<String> {
        let cells = |ending: &Option<Ending>| match ending {
            Some(Ending { capped, median }) => {
                [capped.to_string(), median.map_or("beyond the cap".into(), |epochs| epochs.to_string())]
            }
            None => Default::default(),
        };
        self.endings.get(condition).into_iter().flatten().take(PHASES).flat_map(cells).collect()
    }

    /// Explains the columns if any replica was capped, and counts those outside the conditions that are `shown`.
    pub fn note(&self, shown: &[usize]) -> String {
        let capped = |endings: &[Option<Ending>]| endings.iter().flatten().map(|own| own.capped).sum::<u64>();
        let all: u64 = self.endings.iter().map(|endings| capped(endings)).sum();
        if all == 0 {
            return String::new();
        }
        let seen: u64 =
            shown.iter().map(|&own| capped(&self.endings[own][..self.phases.len().min(PHASES)])).sum();
        let unseen = match all - seen {
            0 => String::new(),
            more => format!(" So did {} more, in conditions or phases not shown.", grouped(more)),
        };
        format!("Capped replicas used up their epochs without meeting ecrit.{unseen}\n")
    }
}
