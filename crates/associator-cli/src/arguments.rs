//! The command line's grammar.

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use associator::{
    Error, Experiment, Isa, KernelKind, Options, Plan, REPLICA_LABEL, Result, ResultFile, Shard,
};
use associator_figures::Band;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantArray;

/// Simulates ensembles of pattern associators: one-layer networks that learn by the Hebb or delta rule.
#[derive(clap::Parser)]
#[command(
    name = "associator",
    version,
    args_override_self = true,
    after_help = "Start with: associator run central-tendency"
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run an experiment, write its result file and print a summary
    Run(RunArguments),
    /// Check an experiment, and print its sizes, kernel, memory, disk and estimated time
    Check(PlanArguments),
    /// List the built-in experiments, print one, or copy them out
    Examples {
        /// The experiment to print or copy
        name: Option<String>,
        /// Copy it, or all of them, into this folder with their pattern files
        #[arg(long, value_name = "DIR")]
        copy: Option<PathBuf>,
    },
    /// Say how alike a set's patterns are, and what each rule can learn of them
    Inspect(InspectArguments),
    /// Print a result's curves, per-pattern tables and weights
    Show(ShowArguments),
    /// Write a variable or a group of a result as long CSV, or its weights for pyndl
    Export(ExportArguments),
    /// Draw a figure of a result, or write a report with all its figures
    Plot(PlotArguments),
    /// Watch a net learn, a trial at a time, in the terminal
    View(ExperimentArguments),
    /// Join the shards of a run into its result
    Merge(MergeArguments),
    /// Turn a start-up file of the 1987 pa program into an experiment
    Import(ImportArguments),
}

#[derive(clap::Args)]
pub struct InspectArguments {
    /// A pattern file, or an experiment whose sets to inspect
    pub patterns: PathBuf,
    /// The number of input units, if no `|` shows it
    #[arg(long, value_name = "N")]
    pub inputs: Option<u64>,
    /// The number of output units, if the pairs have no names or span lines
    #[arg(long, value_name = "M")]
    pub outputs: Option<u64>,
}

#[derive(clap::Args)]
pub struct ShowArguments {
    /// A result file
    #[arg(value_name = "RESULT.h5")]
    pub result: PathBuf,
    /// Show only this group or variable, such as test/clean or train/ndp
    pub path: Option<String>,
    /// Choose a swept value, an epoch, a trial or a replica, such as noise=0.5 or epoch=10
    #[arg(long, value_name = "DIMENSION=VALUE")]
    pub at: Vec<String>,
    /// Show every row and column; tables by pattern or unit are still of one epoch
    #[arg(long)]
    pub all: bool,
}

#[derive(clap::Args)]
pub struct ExportArguments {
    /// A result file
    #[arg(value_name = "RESULT.h5")]
    pub result: PathBuf,
    /// A variable such as train/tss_mean, or a group such as train, test/clean or test
    pub path: String,
    /// The CSV file, or a .nc file of weights for pyndl [default: standard output]
    #[arg(short, long, value_name = "OUT.csv")]
    pub output: Option<PathBuf>,
    /// Keep only this value, such as noise=0.5, epoch=10 or replica=0; repeat it to keep several
    #[arg(long, value_name = "DIMENSION=VALUE")]
    pub at: Vec<String>,
    /// Give a group's table this further dimension, such as pattern, group or output
    #[arg(long, value_name = "DIMENSION")]
    pub by: Option<String>,
    /// Give a group's means and standard deviations in place of its single results
    #[arg(long)]
    pub summaries: bool,
    /// Replace an existing file
    #[arg(long)]
    pub force: bool,
}

#[derive(clap::Args)]
pub struct PlotArguments {
    /// A result file
    #[arg(value_name = "RESULT.h5")]
    pub result: PathBuf,
    /// Variables or groups, such as train/tss or test/clean [default: what best suits the result]
    #[arg(value_name = "PATH")]
    pub variables: Vec<String>,
    /// A .svg, .png or .pdf figure, or a .html report [default: the result's name with .svg, in this folder]
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// The dimension along the x axis
    #[arg(short, long, value_name = "DIMENSION")]
    pub x: Option<String>,
    /// Draw a line for each value of these dimensions; `variable` and `replica` count as two
    #[arg(long, value_name = "DIMENSION,...", value_delimiter = ',')]
    pub lines: Vec<String>,
    /// Draw a panel for each value of these
    #[arg(long, value_name = "DIMENSION,...", value_delimiter = ',')]
    pub panels: Vec<String>,
    /// Keep only this value, such as noise=0.5, epoch=10 or replica=0; repeat it to keep several
    #[arg(long, value_name = "DIMENSION=VALUE")]
    pub at: Vec<String>,
    /// The spread around each mean; auto is sd along epochs, but se for a share or along a sweep
    #[arg(long, default_value = "auto", value_parser = automatic_or::<Band>())]
    pub band: Choice<Band>,
    /// Which axes are logarithmic
    #[arg(long, default_value = "auto", value_parser = ["auto", "none", "x", "y", "xy"])]
    pub log: String,
    /// The title
    #[arg(long, value_name = "TEXT")]
    pub title: Option<String>,
    /// The title of the x axis
    #[arg(long, value_name = "TEXT")]
    pub xlabel: Option<String>,
    /// The title of the y axis
    #[arg(long, value_name = "TEXT")]
    pub ylabel: Option<String>,
    /// Replace an existing file
    #[arg(long)]
    pub force: bool,
}

#[derive(clap::Args)]
pub struct MergeArguments {
    /// Every shard of the run, in any order
    #[arg(value_name = "PART.h5", required = true)]
    pub shards: Vec<PathBuf>,
    /// The result file
    #[arg(short, long, value_name = "OUT.h5")]
    pub output: PathBuf,
    /// Replace an existing result, once the new one is complete
    #[arg(long)]
    pub force: bool,
}

#[derive(clap::Args)]
pub struct ImportArguments {
    /// The start-up file
    #[arg(value_name = "FILE.STR")]
    pub script: PathBuf,
    /// The experiment file to write
    #[arg(short, long, value_name = "OUT.toml")]
    pub output: PathBuf,
    /// A pattern file, for a script that loads none
    #[arg(long, value_name = "FILE")]
    pub patterns: Option<PathBuf>,
    /// Replace an existing file
    #[arg(long)]
    pub force: bool,
}

#[derive(clap::Args)]
pub struct RunArguments {
    #[command(flatten)]
    pub plan: PlanArguments,
    /// The result file [default: the experiment's name with .h5, in this folder]
    #[arg(short, long, value_name = "OUT.h5")]
    pub output: Option<PathBuf>,
    /// Replace an existing result, once the new one is complete
    #[arg(long)]
    pub force: bool,
    /// Continue an interrupted run, or start it
    #[arg(long)]
    pub resume: bool,
    /// Run only shard I of N, counting from 0; `merge` joins them
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
}

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct ExperimentArguments {
    /// A TOML file, a result file to run again, or the name of a built-in experiment
    pub experiment: PathBuf,
    /// Override a setting, such as train.lrate=0.1, and cancel any sweep of it
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Override the seed; a random one is recorded in the result
    #[arg(long, value_name = "N|random")]
    pub seed: Option<String>,
}

#[derive(clap::Args)]
pub struct PlanArguments {
    #[command(flatten)]
    pub source: ExperimentArguments,
    /// Override the number of replicas
    #[arg(long, value_name = "N")]
    replicas: Option<String>,
    /// The most threads to simulate on [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// The kernel; all agree to rounding
    #[arg(long, default_value = "auto", value_parser = automatic_or::<KernelKind>())]
    kernel: Choice<KernelKind>,
    /// The instruction set
    #[arg(long, default_value = "auto", value_parser = automatic_or::<Isa>())]
    isa: Choice<Isa>,
}

/// The value of an option that may be `auto`, which is stored as `None`.
#[derive(Clone, Copy)]
pub struct Choice<T>(pub Option<T>);

fn automatic_or<T: VariantArray + Display + Copy + Send + Sync>() -> impl TypedValueParser<Value = Choice<T>>
{
    let words = std::iter::once("auto".to_owned()).chain(T::VARIANTS.iter().map(T::to_string));
    PossibleValuesParser::new(words)
        .map(|word| Choice(T::VARIANTS.iter().copied().find(|choice| choice.to_string() == word)))
}

fn set(experiment: &mut Experiment, flag: &str, key: &str, value: &str) -> Result<()> {
    experiment.set(key, value).map_err(|error| Error::Input(format!("{flag}: {error}")))
}

impl ExperimentArguments {
    pub fn load(&self) -> Result<Experiment> {
        let mut experiment = Experiment::load(&self.experiment)?;
        for setting in &self.set {
            let missing =
                || Error::Input(format!("--set {setting}: write KEY=VALUE, such as train.lrate=0.1"));
            let (key, value) = setting.split_once('=').ok_or_else(missing)?;
            set(&mut experiment, "--set", key, value)?;
        }
        if let Some(seed) = &self.seed {
            set(&mut experiment, "--seed", "seed", seed)?;
        }
        Ok(experiment)
    }
}

impl PlanArguments {
    pub fn plan(&self) -> Result<Plan> {
        let mut experiment = self.source.load()?;
        if let Some(replicas) = &self.replicas {
            set(&mut experiment, "--replicas", "replicas", replicas)?;
        }
        Plan::new(experiment, Options { threads: self.threads, kernel: self.kernel.0, isa: self.isa.0 })
    }
}

/// Splits each argument of `--at` into its dimension and its value. A replica's label becomes its number.
pub fn choices(result: &ResultFile, at: &[String]) -> Result<Vec<(String, String)>> {
    let choice = |choice: &String| {
        let refusal = |message: &str| Error::Input(format!("--at {choice}: {message}"));
        let (name, value) =
            choice.split_once('=').ok_or_else(|| refusal("write DIMENSION=VALUE, such as epoch=10"))?;
        if name.trim() != REPLICA_LABEL {
            return Ok((name.trim().into(), value.into()));
        }
        let labels = result.replica_labels()?.ok_or_else(|| refusal("the replicas have no labels"))?;
        let replica = labels.find(value).map_err(|error| refusal(&error.to_string()))?;
        Ok(("replica".into(), replica.to_string()))
    };
    at.iter().map(choice).collect()
}
