//! Lays out a result, and appends each condition's results to it.

use std::rc::Rc;

use associator_core::engine::Summary;
use associator_core::model::Precision;
use associator_core::model::Property;
use associator_core::records::Quantity;
use associator_core::records::{Outcome, OutcomeCounts};
use associator_core::theory::Validity;
use bytemuck::cast_slice;
use rust_hdf5::Result as H5Result;

use super::ensemble::Piece;
use super::part::Entry;
use super::provenance::Provenance;
use crate::results::compress::Compressor;
use crate::results::group::{Group, Scale, SharedTree, Sink};
use crate::results::sources;
use crate::results::tree::{Element, Node};
use crate::results::{OpenFile, RECORDED};
use crate::system::destination::Draft;
use crate::{Axis, Plan};
use crate::{Error, Result};

type GoOn<'a> = &'a mut dyn FnMut() -> bool;
type OutcomeValue = fn(&Outcome) -> u64;

/// The variables of `/outcome`.
const OUTCOMES: [(&str, OutcomeValue); 3] = [
    ("epochs_run", |outcome| outcome.epochs_run),
    ("reached_ecrit", |outcome| outcome.reached_ecrit.into()),
    ("diverged", |outcome| outcome.diverged.into()),
];

/// The most tests whose arrays use the root's axes. An axis lists every array that uses it in one attribute, which is
/// written anew for each, and at most 65,535 times. Beyond this each test has its own copies.
const TESTS_ON_ROOT_AXES: usize = 32;

/// A variable's single results, its mean and standard deviation, and its theory.
struct VariableWriter {
    singles: Option<Sink>,
    summaries: Option<[Sink; 2]>,
    theory: Option<Sink>,
}

/// What every variable's axes begin with.
struct Frame {
    sweep: Vec<Scale>,
    replica: Option<Scale>,
    item_replicas: u64,
    compressor: Option<Rc<Compressor>>,
}

impl Frame {
    /// Writes the axes into `group`.
    fn new(plan: &Plan, group: &Group, compressor: Option<Rc<Compressor>>) -> H5Result<Self> {
        let replica = (plan.kept > 0).then(|| Axis::numbered("replica", 0, plan.kept));
        Ok(Self {
            sweep: scales(group, &plan.schema.sweep)?,
            replica: replica.map(|axis| group.scale(&axis)).transpose()?,
            item_replicas: plan.item_replicas(0).min(plan.kept),
            compressor,
        })
    }

    fn variable<T: Element>(
        &self,
        group: &Group,
        name: &str,
        inner: &[&Scale],
        fill: Option<T>,
        (summarised, predicted): (bool, bool),
    ) -> H5Result<VariableWriter> {
        let size: u64 = inner.iter().map(|scale| scale.length).product();
        let scales =
            |replica| self.sweep.iter().chain(replica).chain(inner.iter().copied()).collect::<Vec<&Scale>>();
        let singles = self.replica.as_ref().map(|replica| {
            group.array(
                name,
                &scales(Some(replica)),
                fill,
                size * self.item_replicas,
                self.compressor.clone(),
            )
        });
        let singles = singles.transpose()?;
        let summary = |suffix| {
            group.array(
                &format!("{name}_{suffix}"),
                &scales(None),
                Some(f64::NAN),
                size,
                self.compressor.clone(),
            )
        };
        Ok(VariableWriter {
            singles,
            summaries: if summarised { Some([summary("mean")?, summary("sd")?]) } else { None },
            theory: predicted.then(|| summary("theory")).transpose()?,
        })
    }
}

/// Gives `take` what one task produced, and leaves the task's buffers for the next.
pub(crate) fn with_entries(piece: &mut Piece, take: impl FnOnce(Vec<Entry>) -> Result<()>) -> Result<()> {
    let Piece { singles, summaries, theories } = piece;
    let [epochs, reached, diverged] = OUTCOMES.map(|(_, value)| singles.outcomes.iter().map(value));
    let epochs: Vec<u64> = epochs.collect();
    let flags = [reached, diverged].map(|flags| flags.map(|flag| flag as u8).collect::<Vec<u8>>());
    let arrays =
        singles.arrays.iter().map(|values| values.bytes()).chain([cast_slice(&epochs), &flags[0], &flags[1]]);
    let mut entries = vec![Entry::Singles(arrays.collect())];
    entries.extend(theories.iter().map(|(condition, points)| Entry::Theory(*condition, points)));
    entries.extend(summaries.drain(..).map(|(item, summary)| Entry::Summary(item, summary)));
    take(entries)
}

/// How a finished run went. Its numbers are in the result file.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// `[condition][phase]`. Empty for a shard, and if the result was already complete.
    pub outcomes: Vec<Vec<OutcomeCounts>>,
    /// Replicas that diverged or used up their epochs, and damaged parts that were computed again.
    pub warnings: Vec<String>,
    /// The share of the work that an earlier run had done.
    pub resumed: f64,
}

/// A result being written. Conditions and replicas must come in order.
pub(crate) struct ResultWriter<'a> {
    plan: &'a Plan,
    /// One for each array of the schema, then one for each of [`OUTCOMES`].
    variables: Vec<VariableWriter>,
    /// Of the condition under way.
    summary: Summary,
    /// `[condition][phase]`
    outcomes: Vec<Vec<OutcomeCounts>>,
    /// The mean of each property in each condition so far.
    properties: Vec<(Property, f64)>,
    row: Vec<f64>,
    compressor: Option<Rc<Compressor>>,
    root: Group,
    home: Home,
}

enum Home {
    File(OpenFile, Draft),
    Memory(SharedTree),
}

impl Home {
    fn failure(&self, error: rust_hdf5::Hdf5Error) -> Error {
        match self {
            Self::File(_, draft) => draft.failure(error),
            Self::Memory(_) => Error::Failure(error.to_string()),
        }
    }
}

impl<'a> ResultWriter<'a> {
    /// `go_on` is asked between groups whether to continue.
    pub fn create(plan: &'a Plan, provenance: &Provenance, draft: Draft, go_on: GoOn) -> Result<Self> {
        let (file, root) = provenance.create_file(plan, &draft)?;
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
        Self::new(plan, root, compressor, Home::File(file, draft), go_on)
    }

    pub fn in_memory(plan: &'a Plan) -> Result<Self> {
        let tree = SharedTree::new(vec![Node::default()].into());
        let (root, home) = (Group::Memory(tree.clone(), 0), Home::Memory(tree));
        Provenance::of(plan).write(plan, &root).map_err(|error| home.failure(error))?;
        Self::new(plan, root, None, home, &mut || true)
    }

    fn new(
        plan: &'a Plan,
        root: Group,
        compressor: Option<Rc<Compressor>>,
        home: Home,
        go_on: GoOn,
    ) -> Result<Self> {
        let variables =
            lay_out(plan, &root, compressor.clone(), go_on).map_err(|error| home.failure(error))?;
        let variables = variables.ok_or(Error::Interrupted)?;
        let (summary, outcomes, properties, row) = Default::default();
        Ok(Self { plan, variables, summary, outcomes, properties, row, compressor, root, home })
    }

    pub fn take(&mut self, entry: Entry) -> Result<()> {
        match entry {
            Entry::Singles(arrays) => self.append_singles(arrays),
            Entry::State(_) => Ok(()),
            Entry::Theory(condition, points) => self.append_theory(condition, points),
            Entry::Summary(item, summary) => {
                self.summary.merge(summary);
                if item.replicas.end == self.plan.replicas() {
                    let summary = std::mem::take(&mut self.summary);
                    self.append_summary(item.condition, &summary)?;
                    self.outcomes.push(summary.outcomes);
                }
                Ok(())
            }
        }
    }

    fn append_singles(&mut self, arrays: Vec<&[u8]>) -> Result<()> {
        if let Home::File(_, draft) = &mut self.home {
            draft.note_written(arrays.iter().map(|bytes| bytes.len()).sum());
        }
        let writers = self.variables.iter_mut().filter_map(|variable| variable.singles.as_mut());
        writers
            .zip(arrays)
            .try_for_each(|(writer, bytes)| writer.append(bytes))
            .map_err(|error| self.home.failure(error))
    }

    fn append_summary(&mut self, condition: usize, Summary { moments, outcomes }: &Summary) -> Result<()> {
        let placements = self.plan.placements(condition);
        for (index, variable) in self.variables.iter_mut().enumerate() {
            for (statistic, writer) in variable.summaries.iter_mut().flatten().enumerate() {
                self.row.clear();
                match (placements.get(index), statistic) {
                    (Some(placement), 0) => {
                        placement.append_summary(&mut self.row, |point| moments.mean(point));
                        if let Quantity::Property(property) = self.plan.schema.arrays[index].quantity {
                            self.properties.push((property, self.row[0]));
                        }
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
                writer.append(cast_slice(&self.row)).map_err(|error| self.home.failure(error))?;
            }
        }
        Ok(())
    }

    fn append_theory(&mut self, condition: usize, points: &[f64]) -> Result<()> {
        for (variable, placement) in self.variables.iter_mut().zip(self.plan.placements(condition)) {
            let Some(writer) = &mut variable.theory else { continue };
            self.row.clear();
            placement.append_summary(&mut self.row, |point| points[point]);
            writer.append(cast_slice(&self.row)).map_err(|error| self.home.failure(error))?;
        }
        Ok(())
    }

    /// Closes a file and gives it its name. Returns how the run went, and a result in memory.
    pub fn finish(self) -> Result<(Report, Vec<Node>)> {
        let mut writers = self.variables.iter().flat_map(|variable| {
            variable.singles.iter().chain(&variable.theory).chain(variable.summaries.iter().flatten())
        });
        assert!(writers.all(|sink| !sink.is_unfinished()), "the ensemble delivers every replica");
        self.compressor
            .map_or(Ok(()), |compressor| compressor.finish())
            .map_err(|error| self.home.failure(error))?;
        let report = Report {
            warnings: [
                self.plan.outcome_warnings(&self.outcomes),
                self.plan.analysis_warnings(&self.properties),
            ]
            .concat(),
            outcomes: self.outcomes,
            resumed: 0.0,
        };
        let warnings = [self.plan.doubts(), &report.warnings].concat();
        if !warnings.is_empty() {
            self.root.set_text("warnings", &warnings.join("\n")).map_err(|error| self.home.failure(error))?;
        }
        drop((self.variables, self.root));
        match self.home {
            Home::File(mut file, draft) => {
                file.close().map_err(|error| draft.failure(error))?;
                draft.publish().map(|()| (report, Vec::new()))
            }
            Home::Memory(tree) => Ok((report, tree.take())),
        }
    }
}

fn scales(group: &Group, axes: &[Axis]) -> H5Result<Vec<Scale>> {
    axes.iter().map(|axis| group.scale(axis)).collect()
}

/// `None` if it was told not to go on.
fn lay_out(
    plan: &Plan,
    root: &Group,
    compressor: Option<Rc<Compressor>>,
    go_on: GoOn,
) -> H5Result<Option<Vec<VariableWriter>>> {
    let (schema, frame) = (&plan.schema, Frame::new(plan, root, compressor)?);
    if let Some((replica, labels)) = frame.replica.as_ref().zip(plan.experiment.replica_labels.as_ref()) {
        root.text_coordinate("replica_label", replica, &labels[..plan.kept as usize])?;
    }
    let mut variables = Vec::new();
    let mut tests = None;
    for arrays in schema.arrays.chunk_by(|a, b| a.group == b.group) {
        if !go_on() {
            return Ok(None);
        }
        let settings = &schema.groups[arrays[0].group];
        let test = settings.path.strip_prefix("test/");
        let group = match test {
            Some(name) => child(root, "test", &mut tests)?.child(name)?,
            None => root.child(&settings.path)?,
        };
        let frame = if test.is_some() && plan.experiment.model.tests.len() > TESTS_ON_ROOT_AXES {
            &Frame::new(plan, &group, frame.compressor.clone())?
        } else {
            &frame
        };
        let scales = scales(&group, &settings.axes)?;
        if let Some(epoch) = scales.first().filter(|_| settings.has_epochs() && !frame.sweep.is_empty()) {
            let axes: Vec<&Scale> = frame.sweep.iter().chain([epoch]).collect();
            let mut flags = group.array::<i8>(RECORDED, &axes, None, 0, None)?;
            (0..plan.conditions.len()).try_for_each(|condition| {
                flags.append(cast_slice(&settings.recorded(plan.layout(condition))))
            })?;
        }
        for array in arrays {
            let inner: Vec<&Scale> = array
                .axes()
                .iter()
                .filter_map(|&name| {
                    if name == "epoch" {
                        scales.first()
                    } else {
                        scales.iter().find(|scale| scale.name == name)
                    }
                })
                .collect();
            variables.push(match plan.precision {
                Precision::F32 => frame.variable(
                    &group,
                    &array.name(),
                    &inner,
                    Some(f32::NAN),
                    (array.summarised, array.theory.is_some()),
                )?,
                Precision::F64 => frame.variable(
                    &group,
                    &array.name(),
                    &inner,
                    Some(f64::NAN),
                    (array.summarised, array.theory.is_some()),
                )?,
            });
        }
    }

    let group = root.child("outcome")?;
    let phase = group.scale(&Axis::numbered("phase", 1, plan.experiment.model.phases.len() as u64))?;
    variables.push(frame.variable::<i64>(&group, OUTCOMES[0].0, &[&phase], None, (true, false))?);
    for (name, _) in &OUTCOMES[1..] {
        variables.push(frame.variable::<i8>(&group, name, &[&phase], None, (true, false))?);
    }

    if plan.conditions.iter().any(|condition| condition.simulation.precision != plan.precision) {
        let bits = plan.conditions.iter().map(|condition| 8 * condition.simulation.precision.bytes() as i8);
        group.whole("precision", &Vec::from_iter(&frame.sweep), &Vec::from_iter(bits))?;
    }

    for (name, validity) in [("exact_theories", Validity::Exact), ("limit_theories", Validity::Limit)] {
        let arrays = plan.schema.arrays.iter().filter(|array| array.theory == Some(validity));
        let paths = Vec::from_iter(
            arrays.map(|array| format!("{}/{}", plan.schema.groups[array.group].path, array.name())),
        );
        if !paths.is_empty() {
            root.set_text(name, &paths.join("\n"))?;
        }
    }
    sources::write(root, &plan.sources, false)?;
    Ok(Some(variables))
}

/// The group `name`, made on first use.
fn child<'a>(root: &Group, name: &str, slot: &'a mut Option<Group>) -> H5Result<&'a Group> {
    Ok(match slot {
        Some(group) => group,
        None => slot.insert(root.child(name)?),
    })
}
