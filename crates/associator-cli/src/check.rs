//! `associator check`

use associator::Result;
use associator::wording::{bytes, count, duration, grouped, list, significant};

use crate::arguments::PlanArguments;
use crate::terminal::{print, table, warn};

pub fn check(arguments: &PlanArguments) -> Result<()> {
    let plan = arguments.plan()?;
    plan.check_space(None, ".".as_ref())?;
    warn(&plan.warnings());
    let sizes = plan.overview();
    let (fewest, most) = sizes.trials_per_epoch;
    let from = if fewest == most { String::new() } else { format!("{} to ", grouped(fewest as u64)) };
    let rows = [
        (
            "network",
            list(
                sizes.networks.iter().map(|(inputs, outputs)| format!("{inputs} inputs x {outputs} outputs")),
            ),
        ),
        ("training", format!("{} of {from}{}", count(sizes.epochs, "epoch"), count(most as u64, "trial"))),
        (
            "ensemble",
            format!("{} x {}", count(sizes.conditions as u64, "condition"), count(sizes.replicas, "replica")),
        ),
        ("trials", significant(sizes.trials, 4)),
        (
            "kernel",
            format!("{} on {}, {}", list(&sizes.kernels), sizes.isa, count(sizes.threads as u64, "thread")),
        ),
        ("precision", sizes.describe_precision()),
        ("memory", bytes(sizes.memory)),
        ("disk", bytes(sizes.disk)),
        (
            "time",
            format!("about {}, estimated from a sample, plus writing", duration(plan.estimate_seconds())),
        ),
    ];
    print(&table(&rows.map(|(name, value)| vec![name.into(), value]), 2))
}
