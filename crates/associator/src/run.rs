//! Joins the ensemble to the result file.

use associator_core::block::Summary;
use associator_core::records::OutcomeCounts;

use crate::store::ResultWriter;
use crate::{Destination, Plan, Result, ensemble};

/// How a finished run went. Its numbers are in the result file.
#[derive(Clone, Debug)]
pub struct Report {
    /// `[condition][phase]`
    pub outcomes: Vec<Vec<OutcomeCounts>>,
    /// Replicas that diverged, or used up their epochs without meeting the criterion.
    pub warnings: Vec<String>,
}

impl Plan {
    /// Simulates every replica and throws the results away. This times a run without its file.
    pub fn run_dry(&self) -> Result<()> {
        ensemble::run(self, &mut |_| true, &mut |_| Ok(()))
    }

    /// Simulates every replica and writes the result file. The file appears whole or not at all.
    ///
    /// `observe` is called on this thread at least 20 times a second with the share of the work done.
    /// Answering `false` stops the run.
    pub fn run(&self, destination: Destination, mut observe: impl FnMut(f64) -> bool) -> Result<Report> {
        let draft = destination.open(&self.inputs)?;
        self.check_space(draft.folder())?;
        let mut writer = ResultWriter::create(self, draft)?;
        let (mut summary, mut outcomes) = (Summary::default(), Vec::new());
        ensemble::run(self, &mut observe, &mut |piece| {
            writer.append_singles(&piece.singles)?;
            piece
                .theories
                .iter()
                .try_for_each(|(condition, points)| writer.append_theory(*condition, points))?;
            for (unit, part) in piece.summaries.drain(..) {
                summary.merge(part);
                if unit.replicas.end == self.replicas() {
                    writer.append_summary(unit.condition, &summary)?;
                    outcomes.push(std::mem::take(&mut summary).outcomes);
                }
            }
            Ok(())
        })?;
        writer.finish()?;
        Ok(Report { warnings: self.outcome_warnings(&outcomes), outcomes })
    }
}
