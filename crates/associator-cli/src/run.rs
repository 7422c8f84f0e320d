//! `associator run`

use std::fmt::Write;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use associator::wording::{bytes, count, duration, list, significant};
use associator::{Destination, Result, ResultFile};
use indicatif::{ProgressBar, ProgressState, ProgressStyle};

use crate::arguments::RunArguments;
use crate::show::summary;
use crate::terminal::{print, warn};

/// Steps of the progress bar.
const STEPS: f64 = 1e12;

pub fn run(arguments: &RunArguments) -> Result<()> {
    let start = Instant::now();
    let plan = arguments.plan.plan()?;
    let output = arguments.output.clone().unwrap_or_else(|| plan.experiment().default_output());
    let destination = Destination::new(&output).replacing(arguments.force);
    warn(&plan.warnings());

    let (sizes, interrupted) = (plan.overview(), crate::signals::catch()?);
    let mut bar = None;
    let report = plan.run(destination, |done| {
        // A run that ends in a blink shows no bar. Nor does one whose standard error is no terminal.
        if start.elapsed() > Duration::from_millis(200) {
            bar.get_or_insert_with(|| progress_bar(sizes.replicas as f64 * sizes.conditions as f64))
                .set_position((done * STEPS) as u64);
        }
        !interrupted.load(Ordering::Relaxed)
    });
    bar.inspect(ProgressBar::finish_and_clear);
    let (report, seconds) = (report?, start.elapsed().as_secs_f64());
    warn(&report.warnings);

    let result = ResultFile::open(&output)?;
    let conditions = if sizes.conditions > 1 {
        count(sizes.conditions as u64, "condition") + " x "
    } else {
        String::new()
    };
    print(&format!(
        "{conditions}{}, {}, seed {} ({} on {}, {})\n\n{}{}wrote {} ({}) in {}\n",
        count(sizes.replicas, "replica"),
        count(sizes.epochs, "epoch"),
        result.attribute("seed")?,
        list(&sizes.kernels),
        sizes.isa,
        count(sizes.threads as u64, "thread"),
        summary::curves(&result)?,
        summary::criteria(&plan, &report),
        output.display(),
        bytes(output.metadata().map_or(0, |metadata| metadata.len()) as f64),
        duration(seconds),
    ))
}

fn progress_bar(replicas: f64) -> ProgressBar {
    let rate = move |state: &ProgressState, text: &mut dyn Write| {
        let _ = text.write_str(&significant(state.per_sec() / STEPS * replicas, 3));
    };
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {rate} replicas/s  {eta} left")
        .expect("the template is valid");
    ProgressBar::new(STEPS as u64).with_style(style.with_key("rate", rate))
}
