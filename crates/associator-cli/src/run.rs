//! `associator run` and `associator merge`

use std::fmt::Write;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use associator::wording::{bytes, count, duration, list, significant};
use associator::{Destination, Error, Result, ResultFile};
use indicatif::{ProgressBar, ProgressState, ProgressStyle};

use crate::arguments::{MergeArguments, RunArguments};
use crate::show::criteria::Criteria;
use crate::show::summary::summary;
use crate::terminal::{complain, print, warn};

/// The number of steps in the progress bar.
const STEPS: f64 = 1e12;

/// Runs `work` with a progress bar, until it ends or Ctrl-C is pressed. Given `replicas`, the bar shows their rate.
fn watched<T>(
    replicas: Option<f64>,
    work: impl FnOnce(&mut dyn FnMut(f64) -> bool) -> Result<T>,
) -> Result<T> {
    let (start, interrupted, mut bar) = (Instant::now(), crate::signals::catch()?, None);
    let outcome = work(&mut |done| {
        // No bar is shown for a very short run, or if standard error is not a terminal.
        if start.elapsed() > Duration::from_millis(200) {
            bar.get_or_insert_with(|| progress_bar(replicas)).set_position((done * STEPS) as u64);
        }
        !interrupted.load(Ordering::Relaxed)
    });
    bar.inspect(ProgressBar::finish_and_clear);
    outcome
}

fn wrote(output: &Path, start: Instant) -> String {
    let size = bytes(output.metadata().map_or(0, |metadata| metadata.len()) as f64);
    format!("wrote {} ({size}) in {}\n", output.display(), duration(start.elapsed().as_secs_f64()))
}

pub fn merge(arguments: &MergeArguments) -> Result<()> {
    let start = Instant::now();
    let destination = Destination::new(&arguments.output).replacing(arguments.force);
    warn(&watched(None, |observe| associator::merge(&arguments.shards, destination, observe))?.warnings);
    let (wrote, result) = (wrote(&arguments.output, start), ResultFile::open(&arguments.output)?);
    print(&format!("{}{wrote}", summary(&result, &Criteria::default())?))
}

pub fn run(arguments: &RunArguments) -> Result<()> {
    let (start, plan, shard) = (Instant::now(), arguments.plan.plan()?, arguments.shard);
    let output = arguments.output.clone().unwrap_or_else(|| plan.experiment().default_output(shard));
    let is_seed_random = arguments.plan.source.seed.as_deref() == Some("random");
    if is_seed_random && shard.is_some() {
        return Err(Error::Input(
            "--seed random would give each shard its own seed; give them all one number".into(),
        ));
    }
    let destination = Destination::new(&output).replacing(arguments.force).resuming(arguments.resume);
    warn(&plan.warnings());
    warn(plan.resuming_warning(shard, destination).as_slice());

    let sizes = plan.overview();
    let replicas = shard.is_none().then_some(sizes.replicas as f64 * sizes.conditions as f64);
    let report = watched(replicas, |observe| match shard {
        Some(shard) => plan.run_shard(shard, destination, observe),
        None => plan.run(destination, observe),
    });
    if matches!(report, Err(Error::Interrupted)) {
        let seed =
            if is_seed_random { format!(" --seed {}", plan.experiment().seed()) } else { String::new() };
        if plan.has_kept_work(shard, destination) {
            complain("note", &format!("to go on, run the same command with --resume{seed}"));
        } else {
            complain("note", "none of the work was kept, so another run starts from the beginning");
        }
    }
    let mut report = report?;
    // The summary has a column for capped replicas.
    let capped = plan.capped_warnings(&report.outcomes);
    report.warnings.retain(|warning| !capped.contains(warning));
    warn(&report.warnings);
    let ending = match report.resumed {
        0.0 => wrote(&output, start),
        1.0 if report.outcomes.is_empty() => format!("{} is complete\n", output.display()),
        share => format!("resumed with {:.0}% done, and {}", 100.0 * share, wrote(&output, start)),
    };
    if shard.is_some() {
        return print(&ending);
    }

    let result = ResultFile::open(&output)?;
    let conditions = if sizes.conditions > 1 {
        count(sizes.conditions as u64, "condition") + " x "
    } else {
        String::new()
    };
    print(&format!(
        "{conditions}{}, {}, seed {} ({} on {}, {}, {})\n\n{}{ending}",
        count(sizes.replicas, "replica"),
        count(sizes.epochs, "epoch"),
        result.attribute("seed")?,
        list(&sizes.kernels),
        sizes.isa,
        sizes.describe_precision(),
        count(sizes.threads as u64, "thread"),
        summary(&result, &Criteria::of(&plan, &report))?,
    ))
}

fn progress_bar(replicas: Option<f64>) -> ProgressBar {
    let rate = move |state: &ProgressState, text: &mut dyn Write| {
        if let Some(replicas) = replicas {
            let _ = write!(text, "{} replicas/s  ", significant(state.per_sec() / STEPS * replicas, 3));
        }
    };
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {rate}{eta} left")
        .expect("the template is valid");
    ProgressBar::new(STEPS as u64).with_style(style.with_key("rate", rate))
}
