//! The indices of one variable that a figure shows, and their values.

use std::collections::HashMap;

use associator::wording::{count, grouped, list, significant, suggestion};
use associator::{Axis, Epochs, Error, Labels, Result};

use crate::Request;
use crate::contents::{Contents, Variable};

/// The dimension that runs over a figure's variables.
pub const VARIABLE: &str = "variable";

#[derive(Clone)]
pub struct Dimension {
    pub name: String,
    /// The indices that are shown, rising; `None` for all of them.
    chosen: Option<Vec<u64>>,
    length: u64,
}

impl Dimension {
    pub fn count(&self) -> u64 {
        self.chosen.as_ref().map_or(self.length, |chosen| chosen.len() as u64)
    }

    pub fn indices(&self) -> Vec<u64> {
        self.chosen.clone().unwrap_or_else(|| (0..self.length).collect())
    }

    fn index(&self, place: u64) -> u64 {
        self.chosen.as_ref().map_or(place, |chosen| chosen[place as usize])
    }

    /// Keeps the first `most` of the indices.
    pub fn crop(&mut self, most: u64) -> Option<String> {
        let all = Some(self.count()).filter(|&all| all > most)?;
        self.chosen = Some((0..most).map(|place| self.index(place)).collect());
        Some(format!("The first {most} of {} values of {} are shown.", grouped(all), self.name))
    }

    /// Keeps the first `count` of all the indices, whichever were kept before.
    pub fn keep_first(&mut self, count: u64) {
        self.chosen = Some((0..count).collect());
    }

    /// Keeps `most` of the indices, including both ends, spaced evenly or geometrically.
    pub fn thin(&mut self, most: u64, is_geometric: bool) -> Option<String> {
        let all = Some(self.count()).filter(|&all| all > most)?;
        let place = |step: u64| {
            let share = step as f64 / (most - 1).max(1) as f64;
            (if is_geometric { (all as f64).powf(share) - 1.0 } else { share * (all - 1) as f64 }).round()
                as u64
        };
        let mut chosen: Vec<u64> = (0..most).map(|step| self.index(place(step))).collect();
        chosen.dedup();
        let note = format!(
            "{} of {} values of {} are shown.",
            grouped(chosen.len() as u64),
            grouped(all),
            self.name
        );
        self.chosen = Some(chosen);
        Some(note)
    }
}

pub struct Selection<'a> {
    pub contents: &'a Contents<'a>,
    pub variable: &'a Variable,
    /// The dimensions, in the file's order. They include `replica` if single replicas are shown rather than the mean.
    pub dimensions: Vec<Dimension>,
    /// The index of the time dimension, if each condition is shown at its own last epoch.
    last_epoch: Option<usize>,
    /// The recorded epochs, by condition number. They are read only for the conditions that need them.
    epochs: HashMap<usize, Epochs>,
}

impl<'a> Selection<'a> {
    pub fn new(contents: &'a Contents, variable: &'a Variable, request: &Request) -> Result<Self> {
        let mut placed = request.x.iter().chain(&request.lines).chain(&request.panels);
        let is_placed = placed.any(|name| name == "replica");
        let is_single =
            is_placed || !variable.has_mean || request.at.iter().any(|(name, _)| name == "replica");
        if is_single && variable.kept == 0 {
            return Err(Error::Input(format!("the result keeps no single replica of {}", variable.path)));
        }
        let sweep = contents.sweep.iter().map(|axis| (axis.name.clone(), axis.length()));
        let all = sweep
            .chain(is_single.then(|| ("replica".into(), variable.kept)))
            .chain(variable.inner.iter().cloned());
        let dimensions = all.map(|(name, length)| Dimension { name, chosen: None, length }).collect();
        let mut selection = Self { contents, variable, dimensions, last_epoch: None, epochs: HashMap::new() };
        for (name, value) in &request.at {
            let Some(place) = selection.place(name) else { continue };
            let axis = contents.result.axis(variable.group(), name, None)?;
            let index =
                axis.find(value).map_err(|error| Error::Input(format!("--at {name}={value}: {error}")))?;
            let chosen = selection.dimensions[place].chosen.get_or_insert_default();
            if let Err(place) = chosen.binary_search(&index) {
                chosen.insert(place, index);
            }
        }
        if let Some(place) = selection.place("replica").filter(|_| !is_placed) {
            selection.dimensions[place].chosen.get_or_insert(vec![0]);
        }
        Ok(selection)
    }

    pub fn place(&self, name: &str) -> Option<usize> {
        self.dimensions.iter().position(|dimension| dimension.name == name)
    }

    /// The number of values shown along a dimension, or 0 if there is no such dimension.
    pub fn count(&self, name: &str) -> u64 {
        self.place(name).map_or(0, |place| self.dimensions[place].count())
    }

    /// The dimensions that still have several values.
    pub fn varied(&self) -> impl Iterator<Item = &str> {
        let varied = self
            .dimensions
            .iter()
            .enumerate()
            .filter(|(place, dimension)| dimension.count() > 1 && self.last_epoch != Some(*place));
        varied.map(|(_, dimension)| dimension.name.as_str())
    }

    /// Unless epochs were chosen, keeps only the last.
    pub fn end_at_last_epoch(&mut self) {
        let Some(place) =
            self.place(self.contents.time).filter(|&place| self.dimensions[place].chosen.is_none())
        else {
            return;
        };
        let epochs = &mut self.dimensions[place];
        if self.contents.ends_differ {
            self.last_epoch = Some(place);
        } else {
            epochs.chosen = Some(vec![epochs.length - 1]);
        }
    }

    /// Thins `names` until they have at most `most` combinations.
    pub fn thin_together(&mut self, names: &[String], most: u64, notes: &mut Vec<String>) {
        let mut counts: Vec<u64> = names.iter().map(|name| self.count(name).min(most)).collect();
        while counts.iter().map(|&count| count.max(1) as f64).product::<f64>() > most.max(1) as f64 {
            counts.iter_mut().rev().max().into_iter().for_each(|largest| *largest -= 1);
        }
        for (name, count) in names.iter().zip(counts) {
            notes.extend(self.place(name).and_then(|place| self.dimensions[place].thin(count.max(1), false)));
        }
    }

    /// The coordinates that are shown, along each dimension.
    pub fn axes(&self) -> Result<Vec<Axis>> {
        self.dimensions.iter().map(|dimension| self.axis(dimension)).collect()
    }

    /// The coordinates that are shown along one dimension, as a reader would name them.
    pub fn axis(&self, dimension: &Dimension) -> Result<Axis> {
        let (name, indices) = (dimension.name.as_str(), dimension.indices());
        let mut axis = self.contents.result.axis(self.variable.group(), name, Some(&indices))?;
        match (name, &self.contents.replica_labels) {
            ("replica", Some(labels)) => {
                axis.labels = Labels::Text(indices.iter().map(|&index| labels.label(index)).collect());
            }
            ("pattern", _) => axis.labels = numbered(&axis, &indices).unwrap_or(axis.labels),
            _ => {}
        }
        Ok(told_apart(self.contents.switches.spell(axis)))
    }

    /// The coordinates at `places` along the dimensions `names`. `variable` stands for the dimension of that name.
    pub fn describe(
        &self,
        axes: &[Axis],
        names: &[String],
        places: &[u64],
        with_names: bool,
        variable: &str,
    ) -> String {
        list(names.iter().filter_map(|name| match self.place(name) {
            Some(axis) if with_names => Some(format!("{name} = {}", label(&axes[axis], places[axis]))),
            Some(axis) => Some(label(&axes[axis], places[axis])),
            None => (name == VARIABLE).then(|| variable.into()),
        }))
    }

    /// The suffix of the stored variable that has the values themselves.
    pub fn centre(&self) -> &'static str {
        if self.place("replica").is_some() { "" } else { "_mean" }
    }

    /// The values of the variable with this suffix, in row-major order.
    pub fn read(&self, suffix: &str) -> Result<Vec<f64>> {
        self.gather(suffix, self.dimensions.iter().map(Dimension::indices).collect())
    }

    /// The values of the first `replicas` replicas, with that axis after the sweep's.
    pub fn read_replicas(&self, replicas: u64) -> Result<Vec<f64>> {
        let mut chosen: Vec<_> = self.dimensions.iter().map(Dimension::indices).collect();
        chosen.insert(self.contents.sweep.len(), (0..replicas).collect());
        self.gather("", chosen)
    }

    fn gather(&self, suffix: &str, chosen: Vec<Vec<u64>>) -> Result<Vec<f64>> {
        Ok(self.contents.result.gather(&format!("{}{suffix}", self.variable.path), &chosen)?.into_f64())
    }

    /// The number of values shown for one condition.
    pub fn inner_size(&self) -> usize {
        self.dimensions[self.contents.sweep.len()..]
            .iter()
            .map(|dimension| dimension.count() as usize)
            .product()
    }

    /// Reads which epochs the shown conditions recorded. Call it after all thinning is done.
    pub fn read_epochs(&mut self) -> Result<()> {
        let sweep: Vec<String> = self.contents.sweep.iter().map(|axis| axis.name.clone()).collect();
        for places in self.combinations(&sweep) {
            let number = self.condition(&places);
            if self.last_epoch.is_some() || self.contents.diverged[number] {
                let condition = Axis::indices(&self.contents.sweep, number as u64);
                self.epochs.insert(number, self.contents.result.epochs(self.variable.group(), &condition)?);
            }
        }
        Ok(())
    }

    fn condition(&self, places: &[u64]) -> usize {
        let sweep = self.dimensions[..self.contents.sweep.len()].iter().zip(places);
        sweep.fold(0, |condition, (dimension, &place)| condition * dimension.length + dimension.index(place))
            as usize
    }

    /// The place to read along `axis`: `places[axis]`, or the condition's last epoch if that is what is shown.
    fn shown_place(&self, axis: usize, places: &[u64]) -> u64 {
        if self.last_epoch == Some(axis) {
            self.epochs[&self.condition(places)].last().unwrap_or(0) as u64
        } else {
            places[axis]
        }
    }

    /// The offset, in the values that were read, of the value shown at `places`.
    pub fn offset(&self, places: &[u64]) -> usize {
        let dimensions = self.dimensions.iter().enumerate();
        dimensions
            .fold(0, |offset, (axis, dimension)| offset * dimension.count() + self.shown_place(axis, places))
            as usize
    }

    /// Whether a NaN at `places` is from replicas that diverged, and is not an epoch that the condition lacks.
    pub fn has_diverged(&self, places: &[u64]) -> bool {
        let condition = self.condition(places);
        self.contents.diverged[condition]
            && self.place(self.contents.time).is_none_or(|axis| {
                self.epochs[&condition]
                    .has(self.dimensions[axis].index(self.shown_place(axis, places)) as usize)
            })
    }

    /// Every combination of places along `names`, the last fastest, with 0 along the other dimensions.
    pub fn combinations(&self, names: &[String]) -> Vec<Vec<u64>> {
        let mut all = vec![vec![0; self.dimensions.len()]];
        for axis in names.iter().filter_map(|name| self.place(name)) {
            let with = |places: &Vec<u64>, place| [&places[..axis], &[place], &places[axis + 1..]].concat();
            all = all
                .iter()
                .flat_map(|places| (0..self.dimensions[axis].count()).map(|place| with(places, place)))
                .collect();
        }
        all
    }

    /// Notes that say whether the values are means, and at which value each dimension outside `shown` is fixed.
    pub fn notes(&self, axes: &[Axis], shown: &[String]) -> Vec<String> {
        let is_mean = self.place("replica").is_none() && self.contents.replicas > 1;
        let fixed = axes.iter().enumerate().filter(|(_, axis)| !shown.contains(&axis.name));
        let fixed = fixed.filter(|(_, axis)| axis.name != "replica" || self.contents.replicas > 1);
        let fixed = list(fixed.map(|(place, axis)| match self.last_epoch == Some(place) {
            true => "each condition's last epoch".into(),
            false => format!("{} = {}", axis.name, label(axis, 0)),
        }));
        let mean = is_mean.then(|| format!("Means of {}.", count(self.contents.replicas, "replica")));
        mean.into_iter().chain((!fixed.is_empty()).then(|| format!("At {fixed}."))).collect()
    }
}

/// The labels of `axis` as numbers, if they only count its `indices`, from 0 or from 1.
fn numbered(axis: &Axis, indices: &[u64]) -> Option<Labels> {
    let counts_from = |first: &u64| {
        (0..).zip(indices).all(|(place, index)| axis.label(place) == (index + first).to_string())
    };
    let first = [0, 1].into_iter().find(counts_from)?;
    Some(Labels::Integers(indices.iter().map(|index| (index + first) as i64).collect()))
}

/// Makes repeated labels distinct by numbering the later ones, since pairs may share a name.
fn told_apart(mut axis: Axis) -> Axis {
    let mut seen = HashMap::<String, usize>::new();
    if let Labels::Text(names) = &mut axis.labels {
        for name in names {
            if let count @ 2.. = *seen.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
                *name += &format!(" ({count})");
            }
        }
    }
    axis
}

/// A coordinate, to as few digits as tell it from its neighbours.
fn label(axis: &Axis, place: u64) -> String {
    let Some(number) = axis.number(place).filter(|number| number.fract() != 0.0) else {
        return axis.label(place);
    };
    let neighbours =
        || [place.checked_sub(1), Some(place + 1).filter(|&next| next < axis.length())].into_iter().flatten();
    let is_enough = |&digits: &usize| {
        neighbours()
            .filter_map(|other| axis.number(other))
            .all(|other| significant(other, digits) != significant(number, digits))
    };
    significant(number, (4..15).find(is_enough).unwrap_or(15))
}

/// Refuses a request that names a dimension which none of `selections` has, or places one twice.
pub fn check_names(request: &Request, selections: &[Selection]) -> Result<()> {
    let own = selections
        .iter()
        .flat_map(|selection| &selection.dimensions)
        .map(|dimension| dimension.name.as_str());
    let mut known: Vec<&str> = own.chain(["replica"]).collect();
    known.sort_unstable();
    known.dedup();
    let placed: Vec<&String> = request.x.iter().chain(&request.lines).chain(&request.panels).collect();
    let grouped = placed.iter().copied().filter(|&name| name != VARIABLE);
    if let Some(name) =
        grouped.chain(request.at.iter().map(|(name, _)| name)).find(|name| !known.contains(&name.as_str()))
    {
        let path = &selections[0].variable.path;
        return Err(Error::Input(format!("{path} has no dimension `{name}`; {}", suggestion(name, known))));
    }
    match (1..placed.len()).find(|&index| placed[..index].contains(&placed[index])) {
        Some(index) => Err(Error::Input(format!(
            "`{}` is given two places; choose one of --x, --lines and --panels",
            placed[index]
        ))),
        None => Ok(()),
    }
}
