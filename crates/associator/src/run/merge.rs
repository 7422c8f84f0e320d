//! Joins shards into one result.

use std::path::{Path, PathBuf};

use super::{Kept, Part, ResultWriter};
use crate::error::refuse;
use crate::{Destination, Error, Options, Plan, Report, Result};

/// Joins every shard of one run, given in any order, into the result that the whole run would have written.
///
/// `observe` is as for [`Plan::run`]. The shards are left as they are.
pub fn merge(
    shards: &[impl AsRef<Path>],
    destination: Destination,
    mut observe: impl FnMut(f64) -> bool,
) -> Result<Report> {
    let paths: Vec<PathBuf> = shards.iter().map(|path| path.as_ref().into()).collect();
    let mut parts: Vec<Kept> = paths.iter().cloned().map(Kept::open).collect::<Result<_>>()?;
    let Some(first) = parts.first() else { refuse!("there are no shards to merge") };
    let (mut provenance, label) = (first.provenance.clone(), first.path.display().to_string());
    for part in &parts {
        if let Some(difference) = part.provenance.fingerprint.difference(&provenance.fingerprint) {
            refuse!("{} is not of the same run as {label}: {difference}", part.path.display());
        }
        provenance.include(&part.provenance);
    }
    let plan = Plan::for_gathering(Part::open(&first.path)?.experiment(label.clone())?, Options::default())?;
    if let Some(difference) = provenance.fingerprint.difference(&plan.fingerprint()) {
        refuse!("{label} cannot be merged here: {difference}");
    }
    parts.retain(|part| !part.span.is_empty());
    parts.sort_by_key(|part| part.span.start);
    check_cover(&plan, &parts)?;

    let draft = destination.open(&paths)?;
    draft.remove_abandoned();
    plan.check_space(None, draft.folder())?;
    let mut writer = ResultWriter::create(&plan, &provenance, draft, &mut || observe(0.0))?;
    for Kept { path, span, .. } in &parts {
        let done = span.start as f64 / plan.span(None).end as f64;
        let part = Part::open(path)?;
        if part.span != *span || part.provenance.fingerprint != provenance.fingerprint {
            refuse!("{} changed while the shards were being merged", path.display());
        }
        part.replay(&mut |entry| if observe(done) { writer.take(entry) } else { Err(Error::Interrupted) })
            .map_err(|error| match error {
                Error::Input(message) => {
                    Error::Input(format!("{message}; run that shard again with --force"))
                }
                other => other,
            })?;
    }
    Ok(writer.finish()?.0)
}

/// Refuses unless `parts`, which are in order, hold each replica once.
fn check_cover(plan: &Plan, parts: &[Kept]) -> Result<()> {
    let (mut place, end) = (0, plan.span(None).end);
    for (index, part) in parts.iter().enumerate() {
        if part.span.start < place {
            refuse!(
                "{} and {} overlap: both hold {}; give each shard once, all from one N",
                parts[index - 1].path.display(),
                part.path.display(),
                plan.describe(part.span.start..place.min(part.span.end))
            );
        }
        if part.span.start > place {
            refuse!(
                "a shard is missing before {}: none holds {}",
                part.path.display(),
                plan.describe(place..part.span.start)
            );
        }
        place = part.span.end;
    }
    if place < end {
        refuse!("a shard is missing at the end: none holds {}", plan.describe(place..end));
    }
    Ok(())
}
