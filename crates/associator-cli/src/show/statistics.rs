//! One variable's mean, spread, quantiles and theory, as the cells of a table.

use associator::wording::significant;
use associator::{Result, StoredVariable, quantile};

use super::selection::Selection;

const QUANTILES: [(&str, f64); 5] =
    [("5%", 0.05), ("25%", 0.25), ("median", 0.5), ("75%", 0.75), ("95%", 0.95)];
/// Quantiles are taken over at most this many of the kept replicas.
pub const MOST_RANKED: u64 = 100_000;

pub fn number(value: f64) -> String {
    significant(value, 5)
}

/// The statistics of a variable that has at most one axis, `epoch` or `phase`, after the sweep's axes and `replica`.
pub struct Statistics<'a> {
    selection: &'a Selection<'a>,
    pub group: String,
    pub mean: StoredVariable<'a>,
    pub sd: StoredVariable<'a>,
    singles: Option<StoredVariable<'a>>,
    pub theory: Option<StoredVariable<'a>>,
    replicas: u64,
}

impl<'a> Statistics<'a> {
    pub fn open(selection: &'a Selection, path: &str) -> Result<Self> {
        let result = selection.result;
        let (mean, sd) = (result.variable(&format!("{path}_mean"))?, result.variable(&format!("{path}_sd"))?);
        let singles = result.optional_variable(path)?;
        let theory = result.optional_variable(&format!("{path}_theory"))?;
        Ok(Self {
            selection,
            group: super::split(path).0.into(),
            mean,
            sd,
            singles,
            theory,
            replicas: result.replicas()?,
        })
    }

    /// Its epochs or phases; empty if it has neither.
    pub fn steps(&self) -> &[i64] {
        self.mean.axes.get(self.selection.sweep.len()).map_or(&[], |axis| axis.integers())
    }

    /// The number of replicas that quantiles are taken over, or `None` if no quantiles are shown.
    pub fn ranked(&self) -> Option<u64> {
        let kept = self.singles.as_ref()?.axes[self.selection.sweep.len()].length();
        (kept > 1 && self.selection.replica.is_none()).then_some(kept.min(MOST_RANKED))
    }

    fn has_spread(&self) -> bool {
        self.replicas > 1 && self.selection.replica.is_none()
    }

    pub fn titles(&self) -> Vec<String> {
        let spread = if self.has_spread() { &["mean", "sd", "se"][..] } else { &["value"] };
        let quantiles = QUANTILES.iter().filter(|_| self.ranked().is_some()).map(|(title, _)| title);
        spread
            .iter()
            .chain(quantiles)
            .chain(self.theory.as_ref().map(|_| &"theory"))
            .map(|&title| title.into())
            .collect()
    }

    /// The chosen replica's values, or else the means.
    pub fn values(&self, condition: &[u64]) -> Result<Vec<f64>> {
        match (&self.singles, self.selection.replica) {
            (Some(singles), Some(replica)) => singles.read_at(&[condition, &[replica]].concat()),
            _ => self.mean.read_at(condition),
        }
    }

    /// The cells under [`Self::titles`], for some of a condition's steps.
    pub fn cells(&self, condition: &[u64], rows: &[usize]) -> Result<Vec<Vec<String>>> {
        let (values, sd) = (self.values(condition)?, self.sd.read_at(condition)?);
        let theory = self.theory.as_ref().map(|theory| theory.read_at(condition)).transpose()?;
        let line = |(&row, mut sample): (&usize, Vec<f64>)| {
            let mut cells = vec![number(values[row])];
            if self.has_spread() {
                cells.extend([number(sd[row]), significant(sd[row] / (self.replicas as f64).sqrt(), 2)]);
            }
            cells.extend(
                QUANTILES
                    .iter()
                    .filter(|_| self.ranked().is_some())
                    .map(|&(_, share)| number(quantile(&mut sample, share))),
            );
            cells.extend(theory.as_ref().map(|theory| number(theory[row])));
            cells
        };
        Ok(rows.iter().zip(self.samples(condition, rows)?).map(line).collect())
    }

    fn samples(&self, condition: &[u64], rows: &[usize]) -> Result<Vec<Vec<f64>>> {
        let mut samples = vec![Vec::new(); rows.len()];
        let (Some(singles), Some(ranked)) = (&self.singles, self.ranked()) else { return Ok(samples) };
        let (steps, rank) = (self.steps().len().max(1), singles.axes.len());
        let block = ((1 << 20) / steps as u64).max(1);
        for first in (0..ranked).step_by(block as usize) {
            let starts = [condition, &[first, 0]].concat();
            let counts = [vec![1; condition.len()], vec![block.min(ranked - first), steps as u64]].concat();
            for replica in singles.read_slice(&starts[..rank], &counts[..rank])?.chunks_exact(steps) {
                samples.iter_mut().zip(rows).for_each(|(sample, &row)| sample.push(replica[row]));
            }
        }
        Ok(samples)
    }
}
