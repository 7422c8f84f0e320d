//! Runs whose shards are computed on other machines, with no file system in common.
//!
//! A *job* is a part file with no replicas, which holds the experiment and its files. Each machine answers
//! with a part, and the parts join the run as those of an interrupted one would.

use std::num::NonZeroU32;
use std::ops::Range;
use std::path::Path;

use super::{Checkpoint, Kept, Part, PartWriter, Provenance};
use crate::error::refuse;
use crate::{Destination, Error, Options, Plan, Report, Result, Shard};

/// Shards for each worker, so that one slow or lost shard holds up little.
const SHARDS_EACH: f64 = 4.0;
/// A shard's work in rough nanoseconds: the least that repays sending it, and the most worth losing.
const SHARD_WORK: Range<f64> = 2e8..6e10;
/// For workers that are yet to join, a run is cut into shards of this work, and at most this many.
const SPARE_SHARD_WORK: f64 = 2e9;
const SPARE_SHARDS: f64 = 1024.0;
/// The most bytes in an answer, which is held in memory on its way.
const SHARD_BYTES: f64 = 128e6;

/// Machines that can each call [`answer_job`].
pub trait Cluster {
    /// Sets them to work on `shards`, each a range of the run's replicas counted through its conditions.
    fn start(&mut self, job: Vec<u8>, shards: &[Range<u64>]) -> Result<()>;

    /// Waits a moment for another answer. Returns it with its shard's place in the list.
    fn next_answer(&mut self) -> Result<Option<(usize, Vec<u8>)>>;
}

impl Plan {
    /// A good number of shards for this many workers.
    pub fn shards_for(&self, workers: usize) -> NonZeroU32 {
        let each = (self.work / SHARD_WORK.start / workers.max(1) as f64).clamp(1.0, SHARDS_EACH).floor();
        let wanted = (self.work / SHARD_WORK.end).max(self.single_bytes() / SHARD_BYTES).min(1e5).ceil();
        let count = (wanted as usize).max(each as usize * workers).next_multiple_of(workers.max(1));
        NonZeroU32::new(count as u32).unwrap_or(NonZeroU32::MIN)
    }

    /// The same for a cluster that more workers may join, and that may have none yet.
    pub fn shards_for_at_least(&self, workers: usize) -> NonZeroU32 {
        let each = if workers == 0 { SHARD_WORK.start } else { SPARE_SHARD_WORK };
        let spare = NonZeroU32::new((self.work / each).min(SPARE_SHARDS) as u32);
        self.shards_for(workers).max(spare.unwrap_or(NonZeroU32::MIN))
    }

    /// Like [`Self::run`], with `cluster` computing the replicas in this many `shards`.
    ///
    /// Each shard is kept as it arrives, so a run that is stopped can be [resumed](Destination::resuming).
    pub fn run_on(
        &self,
        cluster: &mut dyn Cluster,
        shards: NonZeroU32,
        destination: Destination,
        mut observe: impl FnMut(f64) -> bool,
    ) -> Result<Report> {
        let mut fetch = |checkpoint: &mut Checkpoint,
                         kept: &mut Vec<Kept>,
                         own: &Provenance,
                         observe: &mut dyn FnMut(f64) -> bool| {
            // A damaged part is sent out again, since this machine may be too small for it.
            let mut go_on = || if observe(0.0) { Ok(()) } else { Err(Error::Interrupted) };
            for mut part in std::mem::take(kept) {
                match part.check(&mut go_on) {
                    Ok(()) => kept.push(part),
                    Err(Error::Interrupted) => return Err(Error::Interrupted),
                    Err(_) => {}
                }
            }
            let missing = self.missing(shards, kept)?;
            cluster
                .start(in_a_file(|path| self.write_part(path, own, 0..0, true, &mut |_| true))?, &missing)?;
            let mut left: f64 = missing.iter().map(|span| self.span_work(span.clone())).sum();
            for _ in &missing {
                let (index, answer) = loop {
                    if !observe(1.0 - left / self.work) {
                        return Err(Error::Interrupted);
                    }
                    if let Some(answer) = cluster.next_answer()? {
                        break answer;
                    }
                };
                let part = checkpoint.receive(missing[index].start, &answer)?;
                if part.span != missing[index] || part.provenance.fingerprint != own.fingerprint {
                    return Err(Error::Failure(
                        "a worker answered with another shard than it was given".into(),
                    ));
                }
                left -= self.span_work(part.span.clone());
                kept.push(part);
            }
            kept.sort_by_key(|part| part.span.start);
            Ok(())
        };
        // Joining the parts counts from 0 again.
        let mut most = 0f64;
        self.run_span(None, destination, Some(&mut fetch), &mut |done| {
            most = most.max(done);
            observe(most)
        })
    }

    /// What each shard has that none of `kept`, which are in order, holds.
    fn missing(&self, shards: NonZeroU32, kept: &[Kept]) -> Result<Vec<Range<u64>>> {
        let (mut missing, count) = (Vec::new(), u64::from(shards.get()).min(self.span(None).end) as u32);
        for index in 0..count {
            let Range { mut start, end } = self.span(Some(Shard::new(index, count)?));
            for held in kept.iter().map(|part| &part.span).filter(|held| held.start < end) {
                missing.push(start..held.start);
                start = start.max(held.end);
            }
            missing.push(start..end);
        }
        missing.retain(|span| !span.is_empty());
        Ok(missing)
    }

    fn write_part(
        &self,
        path: &Path,
        provenance: &Provenance,
        span: Range<u64>,
        stands_alone: bool,
        observe: &mut dyn FnMut(f64) -> bool,
    ) -> Result<()> {
        let draft = Destination::new(path).open(&[])?;
        let mut writer = PartWriter::create(self, provenance, draft, stands_alone)?;
        if !span.is_empty() {
            self.stream(span.clone(), observe, &mut |entry| writer.take(&entry))?;
        }
        writer.finish(span)
    }
}

/// Computes one shard of the run in `job`. `go_on` is asked at least 20 times a second.
pub fn answer_job(
    job: &[u8],
    shard: Range<u64>,
    options: Options,
    mut go_on: impl FnMut() -> bool,
) -> Result<Vec<u8>> {
    in_a_file(|path| {
        let copy = path.with_extension("parcel");
        std::fs::write(&copy, job).map_err(scratch_failure)?;
        let job = Part::open(&copy)?;
        if job.provenance.fingerprint.version != env!("CARGO_PKG_VERSION") {
            refuse!(
                "a worker has version {} of associator, and the run {}; install the same everywhere",
                env!("CARGO_PKG_VERSION"),
                job.provenance.fingerprint.version
            );
        }
        let plan = Plan::new(job.experiment("on a worker".into())?, options)?;
        plan.write_part(path, &Provenance::of(&plan), shard, false, &mut |_| go_on())
    })
}

fn scratch_failure(error: std::io::Error) -> Error {
    Error::Failure(format!("cannot use the temporary folder {}: {error}", std::env::temp_dir().display()))
}

/// The contents of the temporary file that `write` makes.
fn in_a_file(write: impl FnOnce(&Path) -> Result<()>) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir().map_err(scratch_failure)?;
    let path = folder.path().join("part.h5");
    write(&path)?;
    std::fs::read(&path).map_err(scratch_failure)
}
