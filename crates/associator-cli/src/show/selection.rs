//! Which conditions, epochs and replica of a result are shown.

use associator::wording::suggestion;
use associator::{Axis, Error, Result, ResultFile};

/// The number of epochs shown from a long curve, besides the first two.
const LANDMARKS: usize = 7;

pub struct Selection<'a> {
    pub result: &'a ResultFile,
    /// The sweep's axes, with switches as words.
    pub sweep: Vec<Axis>,
    /// For each condition of the whole sweep, whether any replica diverged.
    diverged: Vec<bool>,
    /// Each chosen condition's index along every sweep axis.
    pub conditions: Vec<Vec<u64>>,
    /// The name of the time axis (`epoch` or `event`), and the value chosen along it.
    pub time: &'static str,
    pub epoch: Option<i64>,
    pub trial: Option<i64>,
    pub replica: Option<u64>,
    /// Whether to show every row and column, however long the tables get.
    pub all: bool,
}

impl<'a> Selection<'a> {
    /// Each of `choices` is `DIMENSION=VALUE`.
    pub fn new(result: &'a ResultFile, choices: &[String], all: bool) -> Result<Self> {
        let (sweep, diverged) = result.conditions()?;
        let time = result.time_axis()?;
        let (mut epoch, mut trial, mut replica, mut fixed) = (None, None, None, vec![None; sweep.len()]);
        let trials = result.axis("trials", "trial", Some(&[0])).is_ok().then_some("trial");
        for (name, value) in &crate::arguments::choices(result, choices)? {
            let refusal = |message: String| Error::Input(format!("--at {name}={value}: {message}"));
            let whole = || {
                value
                    .trim()
                    .parse::<u64>()
                    .map_err(|_| refusal("the value must be a whole number, 0 or more".into()))
            };
            match (name.as_str(), sweep.iter().position(|axis| axis.name == *name)) {
                (name, _) if name == time => epoch = Some(whole()? as i64),
                (name, _) if Some(name) == trials => trial = Some(whole()? as i64),
                ("replica", _) => {
                    let kept = result
                        .variable("outcome/diverged")
                        .map_or(0, |variable| variable.axes[sweep.len()].length());
                    replica = Some(Some(whole()?).filter(|&replica| replica < kept).ok_or_else(|| {
                        refusal(format!("the result keeps {kept} replicas, numbered from 0"))
                    })?);
                }
                (_, Some(index)) => {
                    fixed[index] =
                        Some(sweep[index].find(value).map_err(|error| refusal(error.to_string()))?);
                }
                (name, None) => {
                    let names =
                        sweep.iter().map(|axis| axis.name.as_str()).chain([time, "replica"]).chain(trials);
                    return Err(refusal(format!("there is no such dimension; {}", suggestion(name, names))));
                }
            }
        }
        let grid =
            (0..sweep.iter().map(Axis::length).product()).map(|condition| Axis::indices(&sweep, condition));
        let conditions = grid
            .filter(|place| {
                place.iter().zip(&fixed).all(|(&index, fixed)| fixed.is_none_or(|fixed| fixed == index))
            })
            .collect();
        let switches = result.switches(&sweep)?;
        let sweep = sweep.into_iter().map(|axis| switches.spell(axis)).collect();
        Ok(Self { result, sweep, diverged, conditions, time, epoch, trial, replica, all })
    }

    pub fn labels(&self, condition: &[u64]) -> Vec<String> {
        self.sweep.iter().zip(condition).map(|(axis, &index)| axis.label(index)).collect()
    }

    pub fn axis_names(&self) -> Vec<String> {
        self.sweep.iter().map(|axis| axis.name.clone()).collect()
    }

    /// At most `most` of the conditions, evenly spread, unless all are wanted.
    pub fn some_conditions(&self, most: usize) -> Vec<&[u64]> {
        let count = self.conditions.len();
        let shown = if self.all { count } else { count.min(most) };
        (0..shown).map(|row| &self.conditions[row * (count - 1) / (shown - 1).max(1)][..]).collect()
    }

    /// A condition's place in the whole sweep.
    pub fn number(&self, condition: &[u64]) -> usize {
        self.sweep.iter().zip(condition).fold(0, |place, (axis, index)| place * axis.length() + index)
            as usize
    }

    /// Whether any replica of a condition diverged.
    pub fn has_diverged(&self, condition: &[u64]) -> bool {
        self.diverged[self.number(condition)]
    }

    /// Of `rows`, the one at the chosen epoch, or else the last.
    pub fn one_row(&self, rows: &[usize], epochs: &[i64]) -> Option<usize> {
        rows.iter().copied().rfind(|&row| self.epoch.is_none_or(|epoch| epochs[row] == epoch))
    }

    /// Chooses the `rows` to show in a curve: all if there are few, and otherwise the ends and round epochs between.
    pub fn curve_rows(&self, rows: &[usize], epochs: &[i64]) -> Vec<usize> {
        if self.epoch.is_some() {
            return self.one_row(rows, epochs).into_iter().collect();
        }
        self.landmarks(rows, epochs, LANDMARKS + 3)
    }

    /// All of `rows` if there are at most `few`, and otherwise the ends and round numbers between.
    pub fn landmarks(&self, rows: &[usize], epochs: &[i64], few: usize) -> Vec<usize> {
        if self.all || rows.len() <= few {
            return rows.to_vec();
        }
        let round = (0..18).flat_map(|power| [1, 2, 5].map(|digit| digit * 10i64.pow(power)));
        let nearest = round.filter_map(|round| rows.get(rows.partition_point(|&row| epochs[row] < round)));
        let mut chosen: Vec<usize> = rows[..1].iter().chain(nearest).chain(rows.last()).copied().collect();
        chosen.dedup();
        chosen.drain(2..chosen.len().saturating_sub(LANDMARKS).max(2));
        chosen
    }
}
