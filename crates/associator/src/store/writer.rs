//! Lays out a result file, and appends each condition's results to it.

use std::rc::Rc;

use associator_core::block::{Singles, Summary};
use associator_core::model::Precision;
use associator_core::records::Outcome;
use bytemuck::cast_slice;
use rust_hdf5::{H5Dataset, H5File, H5Group, H5Type, LibverBound, VarLenUnicode};

use super::array::ArrayWriter;
use super::compress::Compressor;
use super::destination::Draft;
use super::{AXES, FORMAT_VERSION};
use crate::Result;
use crate::formats::PatternFile;
use crate::plan::{Axis, Labels, Plan};
use crate::wording::list;

type H5Result<T> = rust_hdf5::Result<T>;

type OutcomeValue = fn(&Outcome) -> u64;

/// The variables of `/outcome`.
const OUTCOMES: [(&str, OutcomeValue); 3] = [
    ("epochs_run", |outcome| outcome.epochs_run),
    ("reached_ecrit", |outcome| outcome.reached_ecrit.into()),
    ("diverged", |outcome| outcome.diverged.into()),
];

/// An axis in the file.
struct Scale {
    name: String,
    length: u64,
    dataset: H5Dataset,
}

impl Scale {
    fn create(group: &H5Group, axis: &Axis) -> H5Result<Self> {
        let (name, length) = (axis.name.as_str(), axis.length());
        let dataset = match &axis.labels {
            Labels::Integers(values) => write_whole(group, name, &[length], values)?,
            Labels::Numbers(values) => write_whole(group, name, &[length], values)?,
            Labels::Text(values) => {
                group.write_vlen_strings(name, &values.iter().map(String::as_str).collect::<Vec<_>>())?
            }
            Labels::Range(range) => {
                const STRETCH: u64 = 1 << 14;
                let mut array = ArrayWriter::create::<i64>(group, name, &[length], None, STRETCH, None)?;
                for first in range.clone().step_by(STRETCH as usize) {
                    array
                        .append(cast_slice(&(first..range.end.min(first + STRETCH)).collect::<Vec<u64>>()))?;
                }
                Rc::into_inner(array.dataset).expect("no compressor holds it")
            }
        };
        dataset.set_scale(Some(name))?;
        Ok(Self { name: name.into(), length, dataset })
    }
}

fn write_whole<T: H5Type>(group: &H5Group, name: &str, shape: &[u64], values: &[T]) -> H5Result<H5Dataset> {
    let dataset = group.new_dataset::<T>().shape(shape).create(name)?;
    dataset.write_raw(values)?;
    Ok(dataset)
}

fn labelled<T: H5Type>(
    group: &H5Group,
    name: &str,
    scales: &[&Scale],
    fill: Option<T>,
    arrival: u64,
    compressor: Option<Rc<Compressor>>,
) -> H5Result<ArrayWriter> {
    let shape: Vec<u64> = scales.iter().map(|scale| scale.length).collect();
    let array = ArrayWriter::create(group, name, &shape, fill, arrival, compressor)?;
    scales
        .iter()
        .enumerate()
        .try_for_each(|(axis, scale)| array.dataset.attach_scale(axis, &scale.dataset))?;
    let names: Vec<&str> = scales.iter().map(|scale| scale.name.as_str()).collect();
    array.dataset.new_attr::<VarLenUnicode>().shape(()).create(AXES)?.write_string(&names.join("/"))?;
    Ok(array)
}

/// A variable's single results, its mean and standard deviation, and its theory.
struct Variable {
    singles: Option<ArrayWriter>,
    summaries: Option<[ArrayWriter; 2]>,
    theory: Option<ArrayWriter>,
}

/// What every variable's axes begin with.
struct Frame {
    sweep: Vec<Scale>,
    replica: Option<Scale>,
    unit_replicas: u64,
    compressor: Option<Rc<Compressor>>,
}

impl Frame {
    fn variable<T: H5Type>(
        &self,
        group: &H5Group,
        name: &str,
        inner: &[&Scale],
        fill: Option<T>,
        (summarised, predicted): (bool, bool),
    ) -> H5Result<Variable> {
        let size: u64 = inner.iter().map(|scale| scale.length).product();
        let scales =
            |replica| self.sweep.iter().chain(replica).chain(inner.iter().copied()).collect::<Vec<&Scale>>();
        let singles = self.replica.as_ref().map(|replica| {
            labelled(
                group,
                name,
                &scales(Some(replica)),
                fill,
                size * self.unit_replicas,
                self.compressor.clone(),
            )
        });
        let singles = singles.transpose()?;
        let summary = |suffix| {
            labelled(
                group,
                &format!("{name}_{suffix}"),
                &scales(None),
                Some(f64::NAN),
                size,
                self.compressor.clone(),
            )
        };
        Ok(Variable {
            singles,
            summaries: if summarised { Some([summary("mean")?, summary("sd")?]) } else { None },
            theory: predicted.then(|| summary("theory")).transpose()?,
        })
    }
}

/// Closes quietly if it is abandoned. The library would wait for the disk, and print its own complaint.
struct OpenFile(Option<H5File>);

impl OpenFile {
    fn close(&mut self) -> H5Result<()> {
        self.0.take().map_or(Ok(()), H5File::close_no_sync)
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        // The error that made it be abandoned is the one to report.
        let _ = self.close();
    }
}

/// A result file being written. Conditions and replicas must come in order.
pub(crate) struct ResultWriter<'a> {
    plan: &'a Plan,
    /// One for each array of the schema, then one for each of [`OUTCOMES`].
    variables: Vec<Variable>,
    row: Vec<f64>,
    compressor: Option<Rc<Compressor>>,
    file: OpenFile,
    draft: Draft,
}

impl<'a> ResultWriter<'a> {
    pub fn create(plan: &'a Plan, draft: Draft) -> Result<Self> {
        // Nothing else knows the temporary name, and cluster file systems often have no locks.
        let options = H5File::options().libver(LibverBound::V18).track_order(true).no_locking();
        let file = options.create(draft.temporary_path()).map_err(|error| draft.failure(error))?;
        let (root, file) = (file.root_group(), OpenFile(Some(file)));
        let compressor = plan
            .experiment
            .record
            .compress
            .then(|| Compressor::new(plan.budget.threads))
            .transpose()?
            .map(Rc::new);
        if compressor.is_none() {
            draft.reserve(plan.single_bytes() as u64);
        }
        let variables = lay_out(plan, &root, compressor.clone()).map_err(|error| draft.failure(error))?;
        Ok(Self { plan, variables, row: Vec::new(), compressor, file, draft })
    }

    pub fn append_singles(&mut self, singles: &Singles) -> Result<()> {
        let outcomes = OUTCOMES.map(|(_, value)| singles.outcomes.iter().map(value));
        let [epochs, reached, diverged] = outcomes;
        let epochs: Vec<u64> = epochs.collect();
        let flags = [reached, diverged].map(|flags| flags.map(|flag| flag as u8).collect::<Vec<u8>>());
        let arrays = singles.arrays.iter().map(|values| values.bytes()).chain([
            cast_slice(&epochs),
            &flags[0],
            &flags[1],
        ]);
        self.draft.note_written(singles.arrays.iter().map(|values| values.bytes().len()).sum());
        let writers = self.variables.iter_mut().filter_map(|variable| variable.singles.as_mut());
        writers
            .zip(arrays)
            .try_for_each(|(writer, bytes)| writer.append(bytes))
            .map_err(|error| self.draft.failure(error))
    }

    pub fn append_summary(
        &mut self,
        condition: usize,
        Summary { moments, outcomes }: &Summary,
    ) -> Result<()> {
        let placements = self.plan.placements(condition);
        for (index, variable) in self.variables.iter_mut().enumerate() {
            for (statistic, writer) in variable.summaries.iter_mut().flatten().enumerate() {
                self.row.clear();
                match (placements.get(index), statistic) {
                    (Some(placement), 0) => {
                        placement.append_summary(&mut self.row, |point| moments.mean(point))
                    }
                    (Some(placement), _) => {
                        placement.append_summary(&mut self.row, |point| moments.sd(point))
                    }
                    (None, _) => {
                        let (_, value) = OUTCOMES[index - placements.len()];
                        self.row.extend(
                            outcomes
                                .iter()
                                .map(|counts| <[f64; 2]>::from(counts.mean_and_sd(value))[statistic]),
                        );
                    }
                }
                writer.append(cast_slice(&self.row)).map_err(|error| self.draft.failure(error))?;
            }
        }
        Ok(())
    }

    pub fn append_theory(&mut self, condition: usize, points: &[f64]) -> Result<()> {
        for (variable, placement) in self.variables.iter_mut().zip(self.plan.placements(condition)) {
            let Some(writer) = &mut variable.theory else { continue };
            self.row.clear();
            placement.append_summary(&mut self.row, |point| points[point]);
            writer.append(cast_slice(&self.row)).map_err(|error| self.draft.failure(error))?;
        }
        Ok(())
    }

    /// Closes the file and gives it its name.
    pub fn finish(mut self) -> Result<()> {
        let mut writers = self.variables.iter().flat_map(|variable| {
            variable.singles.iter().chain(&variable.theory).chain(variable.summaries.iter().flatten())
        });
        assert!(writers.all(ArrayWriter::is_complete), "the ensemble delivers every replica");
        self.compressor
            .map_or(Ok(()), |compressor| compressor.finish())
            .map_err(|error| self.draft.failure(error))?;
        drop(self.variables);
        self.file.close().map_err(|error| self.draft.failure(error))?;
        self.draft.publish()
    }
}

fn lay_out(plan: &Plan, root: &H5Group, compressor: Option<Rc<Compressor>>) -> H5Result<Vec<Variable>> {
    let (schema, overview) = (&plan.schema, plan.overview());
    root.set_attr_numeric("format_version", &FORMAT_VERSION)?;
    root.set_attr_string("experiment", &plan.experiment.to_toml())?;
    // Text, because R rounds large integers.
    root.set_attr_string("seed", &plan.experiment.run.seed.0.to_string())?;
    root.set_attr_numeric("replicas", &(plan.replicas() as i64))?;
    root.set_attr_string("version", env!("CARGO_PKG_VERSION"))?;
    root.set_attr_string("kernel", &list(&overview.kernels))?;
    root.set_attr_string("isa", &overview.isa.to_string())?;
    root.set_attr_string("created", &format!("{:.0}", jiff::Timestamp::now()))?;

    let scales = |group: &H5Group, axes: &[Axis]| {
        axes.iter().map(|axis| Scale::create(group, axis)).collect::<H5Result<Vec<_>>>()
    };
    let frame = Frame {
        sweep: scales(root, &schema.sweep)?,
        replica: (plan.kept > 0)
            .then(|| Scale::create(root, &Axis::numbered("replica", 0, plan.kept)))
            .transpose()?,
        unit_replicas: plan.unit_replicas(0).min(plan.kept),
        compressor,
    };
    let mut variables = Vec::new();
    let mut tests = None;
    for (index, settings) in schema.groups.iter().enumerate() {
        let group = match settings.path.strip_prefix("test/") {
            Some(name) => child(root, "test", &mut tests)?.create_group(name)?,
            None => root.create_group(&settings.path)?,
        };
        let scales = scales(&group, &settings.axes)?;
        for array in schema.arrays.iter().filter(|array| array.group == index) {
            let inner: Vec<&Scale> = array
                .axes()
                .iter()
                .filter_map(|&name| scales.iter().find(|scale| scale.name == name))
                .collect();
            variables.push(match plan.experiment.run.precision {
                Precision::F32 => frame.variable(
                    &group,
                    &array.name(),
                    &inner,
                    Some(f32::NAN),
                    (array.summarised, array.predicted),
                )?,
                Precision::F64 => frame.variable(
                    &group,
                    &array.name(),
                    &inner,
                    Some(f64::NAN),
                    (array.summarised, array.predicted),
                )?,
            });
        }
    }

    let group = root.create_group("outcome")?;
    let phase =
        Scale::create(&group, &Axis::numbered("phase", 1, plan.experiment.model.phases.len() as u64))?;
    variables.push(frame.variable::<i64>(&group, OUTCOMES[0].0, &[&phase], None, (true, false))?);
    for (name, _) in &OUTCOMES[1..] {
        variables.push(frame.variable::<i8>(&group, name, &[&phase], None, (true, false))?);
    }

    let mut patterns = None;
    for (index, (set, file)) in plan.pattern_files.iter().enumerate() {
        let name = match plan.pattern_files[..index].iter().filter(|(other, _)| other == set).count() {
            0 => set.clone(),
            earlier => format!("{set}.{}", earlier + 1),
        };
        write_patterns(&child(root, "patterns", &mut patterns)?.create_group(&name)?, file)?;
    }
    Ok(variables)
}

/// The group `name`, made on first use.
fn child<'a>(root: &H5Group, name: &str, slot: &'a mut Option<H5Group>) -> H5Result<&'a H5Group> {
    Ok(match slot {
        Some(group) => group,
        None => slot.insert(root.create_group(name)?),
    })
}

fn write_patterns(group: &H5Group, PatternFile { name, table }: &PatternFile) -> H5Result<()> {
    group.set_attr_string("file", name)?;
    let pattern =
        Scale::create(group, &Axis { name: "pattern".into(), labels: Labels::Text(table.names.clone()) })?;
    for (name, axis, units) in
        [("input_values", "input", table.inputs), ("target_values", "output", table.outputs)]
    {
        let unit = Scale::create(group, &Axis::numbered(axis, 0, units as u64))?;
        let mut array = labelled::<f64>(group, name, &[&pattern, &unit], None, 0, None)?;
        table.pairs().try_for_each(|(input, target)| {
            array.append(cast_slice(if axis == "input" { input } else { target }))
        })?;
    }
    Ok(())
}
