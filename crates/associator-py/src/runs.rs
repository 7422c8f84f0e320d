//! Whole experiments: run here, run on an executor, or merged.

use std::num::{NonZeroU32, NonZeroUsize};
use std::ops::Range;
use std::path::PathBuf;

use associator::{Cluster, Destination, Error, Experiment, Options};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMapping};

use crate::call::{exception, released, warn};
use crate::inward::{Converter, refusal};
use crate::outward::groups;

/// Threads, kernel and instruction set.
type Engine = (Option<i64>, String, String);
/// The path, and whether to replace and to resume.
type Output = (PathBuf, bool, bool);

fn at_least_one(key: &str, count: i64) -> PyResult<NonZeroU32> {
    let checked = u32::try_from(count).ok().and_then(NonZeroU32::new);
    checked.ok_or_else(|| {
        refusal(key, format_args!("must be a whole number from 1 to 4,294,967,295, not {count}"))
    })
}

fn options((threads, kernel, isa): &Engine) -> PyResult<Options> {
    let threads = threads.map(|threads| at_least_one("threads", threads)).transpose()?;
    Options::named(threads.and_then(|threads| NonZeroUsize::try_from(threads).ok()), kernel, isa)
        .map_err(exception)
}

fn destination((path, force, resume): &Output) -> Destination<'_> {
    Destination::new(path).replacing(*force).resuming(*resume)
}

/// An experiment that has passed every check.
#[pyclass(frozen, module = "_associator.native")]
pub struct Plan(associator::Plan);

#[pymethods]
impl Plan {
    #[new]
    fn new(
        source: &Bound<PyAny>,
        changes: Vec<(String, Bound<PyAny>)>,
        engine: Engine,
        is_remote: bool,
    ) -> PyResult<Self> {
        let (py, options, mut converter) = (source.py(), options(&engine)?, Converter::default());
        let mut experiment = match source.cast::<PyMapping>() {
            Ok(mapping) => Experiment::from_table(&converter.table("", mapping)?, "").map_err(exception)?,
            Err(_) => {
                let fix = "must be a path, the name of a built-in experiment, or a dictionary";
                let path: PathBuf = source.extract().map_err(|_| refusal("experiment", fix))?;
                released(py, None, |_| Experiment::load(path))?
            }
        };
        for (key, value) in changes {
            experiment.set_value(&key, converter.value(&key, &value)?).map_err(exception)?;
        }
        converter.arrays.into_iter().for_each(|(name, array)| experiment.give_array(name, array));
        converter.frames.into_iter().for_each(|(name, frame)| experiment.give_frame(name, frame));
        let build = if is_remote { associator::Plan::for_gathering } else { associator::Plan::new };
        let (warnings, plan) =
            released(py, None, |_| build(experiment, options).map(|plan| (plan.warnings(), plan)))?;
        warn(py, &warnings).map(|()| Self(plan))
    }

    fn run_in_memory<'py>(&self, py: Python<'py>, observer: Py<PyAny>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let (tree, report) =
            released(py, Some(&observer), |watch| self.0.run_in_memory(|done| watch.observe(done)))?;
        warn(py, &report.warnings)?;
        groups(py, tree)
    }

    fn run(&self, py: Python, output: Output, observer: Py<PyAny>) -> PyResult<()> {
        warn(py, self.0.resuming_warning(None, destination(&output)).as_slice())?;
        let report = released(py, Some(&observer), |watch| {
            self.0.run(destination(&output), |done| watch.observe(done))
        })?;
        warn(py, &report.warnings)
    }

    fn check_fits_in_memory(&self) -> PyResult<()> {
        self.0.check_fits_in_memory().map_err(exception)
    }

    fn shards_for(&self, workers: usize, may_grow: bool) -> u32 {
        if may_grow { self.0.shards_for_at_least(workers) } else { self.0.shards_for(workers) }.get()
    }

    fn run_on(
        &self,
        py: Python,
        cluster: Py<PyAny>,
        shards: i64,
        output: Output,
        observer: Py<PyAny>,
    ) -> PyResult<()> {
        let (mut cluster, shards) =
            (PythonCluster { object: cluster, raised: None }, at_least_one("shards", shards)?);
        let report = released(py, Some(&observer), |watch| {
            self.0.run_on(&mut cluster, shards, destination(&output), |done| watch.observe(done))
        });
        warn(py, &cluster.raised.map_or(report, Err)?.warnings)
    }
}

struct PythonCluster {
    object: Py<PyAny>,
    raised: Option<PyErr>,
}

impl PythonCluster {
    fn call<T>(&mut self, call: impl FnOnce(&Bound<PyAny>) -> PyResult<T>) -> associator::Result<T> {
        Python::attach(|py| call(self.object.bind(py))).map_err(|raised| {
            self.raised = Some(raised);
            Error::Interrupted
        })
    }
}

impl Cluster for PythonCluster {
    fn start(&mut self, job: Vec<u8>, shards: &[Range<u64>]) -> associator::Result<()> {
        let shards: Vec<_> = shards.iter().map(|shard| (shard.start, shard.end)).collect();
        self.call(|cluster| {
            cluster.call_method1("start", (PyBytes::new(cluster.py(), &job), shards)).map(drop)
        })
    }

    fn next_answer(&mut self) -> associator::Result<Option<(usize, Vec<u8>)>> {
        self.call(|cluster| cluster.call_method0("next_answer")?.extract())
    }
}

/// Computes one shard, on a worker.
#[pyfunction]
pub fn answer_job(
    py: Python,
    job: &[u8],
    shard: (u64, u64),
    engine: Engine,
    observer: Py<PyAny>,
) -> PyResult<Vec<u8>> {
    let options = options(&engine)?;
    released(py, Some(&observer), |watch| {
        associator::answer_job(job, shard.0..shard.1, options, || watch.observe(0.0))
    })
}

/// Joins the files that `run --shard` wrote.
#[pyfunction]
pub fn merge(py: Python, shards: Vec<PathBuf>, output: Output, observer: Py<PyAny>) -> PyResult<()> {
    let report = released(py, Some(&observer), |watch| {
        associator::merge(&shards, destination(&output), |done| watch.observe(done))
    })?;
    warn(py, &report.warnings)
}
