//! Finds the pattern sets that `inspect` is asked about.

use std::path::Path;
use std::sync::Arc;

use associator_core::analysis::Problem;
use associator_core::model::{Analysis, Connectivity, Network};
use associator_core::patterns::PatternSet;
use associator_core::simd::Cpu;

use crate::error::refuse;
use crate::formats::{Files, has_extension};
use crate::plan::analyses_of;
use crate::system::check_memory;
use crate::{Experiment, Result, ResultFile, examples};

/// One pattern set, as replica 0 of its experiment has it.
#[derive(Clone, Debug)]
pub struct InspectedSet {
    /// Its name in the experiment, with the condition if there is a sweep; or its file's.
    pub name: String,
    /// Its sizes and its pairs' names.
    pub set: Arc<PatternSet>,
    /// Targets above this are on.
    pub cut: f64,
    /// The net and its network file's connections, if some connections do not learn.
    masked: Option<(Network, Option<Arc<Connectivity>>)>,
    /// The net, if its weights have bounds.
    bounded: Option<Network>,
    seed: u64,
}

impl InspectedSet {
    /// The set in a pattern file, or every set of an experiment in its first condition.
    ///
    /// `sizes` holds the numbers of inputs and outputs, where a pattern file needs them.
    pub fn load(source: &Path, sizes: [Option<u64>; 2]) -> Result<Vec<Self>> {
        let name = source.display().to_string();
        let is_toml = has_extension(source, &["toml"]);
        let is_experiment =
            is_toml || ResultFile::looks_like(source) || (!source.is_file() && source.extension().is_none());
        let mut experiment;
        if is_experiment {
            if sizes != [None; 2] {
                refuse!(
                    "{name} is an experiment, which gives its own sizes; --inputs and --outputs are for pattern files"
                );
            }
            experiment = Experiment::load(source)?;
        } else {
            let files =
                Files { built_in: !source.exists() && examples::file(&name).is_some(), ..Files::default() };
            experiment = Experiment::parse(
                &format!(
                    "precision = 'f64'\ntrain = {{}}\npatterns.set.file = {}",
                    toml::Value::from(&*name)
                ),
                name.clone(),
                files,
            )?;
            for (key, size) in ["patterns.set.inputs", "patterns.set.outputs"].into_iter().zip(sizes) {
                size.map_or(Ok(()), |size| experiment.set(key, &size.to_string()))?;
            }
        }
        let (simulation, analyses) = analyses_of(&experiment)
            .map_err(|error| if is_experiment { error.at(&name) } else { error.without("patterns.set: ") })?;
        let inspected = |((own_name, _), analysis): (&(String, _), Analysis)| {
            let whose = if analysis.set().longest_replica().is_some() { ", replica 0" } else { "" };
            let set = analysis.set().of_replica(0).into_owned();
            check_memory(
                64.0 * set.count() as f64 * (set.inputs() + set.outputs()) as f64,
                "inspect a smaller set",
            )?;
            let name = format!("{}{whose}", if is_experiment { own_name } else { &name });
            let name = match experiment.sweep.describe(0) {
                condition if condition.is_empty() => name,
                condition => format!("{name} (with {condition})"),
            };
            let is_masked = simulation.mask().is_some() && simulation.network.fits(&set);
            let masked = is_masked.then(|| (simulation.network, simulation.connectivity.clone()));
            Ok(Self {
                name,
                cut: analysis.cut(),
                set: set.into(),
                masked,
                bounded: simulation.network.weight_range.map(|_| simulation.network),
                seed: experiment.run.seed.0,
            })
        };
        experiment.model.sets.iter().zip(analyses).map(inspected).collect()
    }

    /// Its values and the net's connections, with or without a bias unit.
    pub fn problem(&self, bias: bool) -> Problem {
        let mask = self.masked.as_ref().and_then(|(network, given)| network.mask(given.as_deref()));
        let problem = Problem::new(Cpu::best(), &self.set, (self.seed, 0), bias, mask);
        self.bounded
            .into_iter()
            .fold(problem, |problem, network| problem.within_bounds(&Network { bias, ..network }))
    }

    /// The net's `weight_range`. Of the problem's answers only separability heeds it, and only if it is `[0, inf]`.
    pub fn weight_range(&self) -> Option<[f64; 2]> {
        self.bounded?.weight_range
    }

    /// Whether some of the net's connections are absent or fixed.
    pub fn is_masked(&self) -> bool {
        self.masked.is_some()
    }
}
