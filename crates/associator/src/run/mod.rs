//! Joins the ensemble, the parts kept by an earlier run, and the file being written.

mod checkpoint;
mod cluster;
mod ensemble;
mod merge;
mod part;
mod provenance;
mod states;
mod writer;

use std::ops::Range;
use std::sync::Mutex;

use crate::error::refuse;
use crate::wording::bytes;
use crate::{Destination, Error, Node, Plan, Result, ResultFile, Shard, system};
use checkpoint::{Checkpoint, Kept};
pub use cluster::{Cluster, answer_job};
pub use merge::merge;
use part::{Entry, Part, PartWriter};
use provenance::Provenance;
use states::States;
pub use writer::Report;
use writer::{ResultWriter, with_entries};

impl Plan {
    /// Simulates every replica and throws the results away. This times a run without its file.
    pub fn run_dry(&self) -> Result<()> {
        ensemble::run(self, self.span(None), None, &mut |_| Ok(()), &mut |_| Ok(()))
    }

    /// Simulates every replica and writes the result file. The file appears whole or not at all.
    ///
    /// `observe` is called on this thread at least 20 times a second with the share of the work done.
    /// Answering `false` stops the run. [`Self::has_kept_work`] then tells whether it can be
    /// [resumed](Destination::resuming).
    pub fn run(&self, destination: Destination, mut observe: impl FnMut(f64) -> bool) -> Result<Report> {
        self.run_span(None, destination, None, &mut observe)
    }

    /// Like [`Self::run`], but the result is given back, and no file is written.
    pub fn run_in_memory(&self, mut observe: impl FnMut(f64) -> bool) -> Result<(Vec<Node>, Report)> {
        self.check_fits_in_memory()?;
        let mut writer = ResultWriter::in_memory(self)?;
        self.stream(self.span(None), &mut observe, &mut |entry| writer.take(entry))?;
        writer.finish().map(|(report, tree)| (tree, report))
    }

    /// Gives `take` every entry of `span`, and keeps nothing for a later run.
    pub(crate) fn stream(
        &self,
        span: Range<u64>,
        observe: &mut dyn FnMut(f64) -> bool,
        take: Take,
    ) -> Result<()> {
        ensemble::run(
            self,
            span,
            None,
            &mut |share| if observe(share) { Ok(()) } else { Err(Error::Interrupted) },
            &mut |piece| with_entries(piece, |entries| entries.into_iter().try_for_each(&mut *take)),
        )
    }

    /// Like [`Self::run`], for one shard of the replicas. [`merge`](crate::merge) joins the shards' files.
    pub fn run_shard(
        &self,
        shard: Shard,
        destination: Destination,
        mut observe: impl FnMut(f64) -> bool,
    ) -> Result<Report> {
        self.run_span(Some(shard), destination, None, &mut observe)
    }

    /// Whether a run that was stopped has left any work for [resuming](Destination::resuming) to go on from.
    pub fn has_kept_work(&self, shard: Option<Shard>, destination: Destination) -> bool {
        let (span, own) = (self.span(shard), Provenance::of(self));
        Kept::all(destination).flatten().any(|part| difference(&part, &own, &span).is_none())
    }

    /// A warning, if the disk has room for the result but not for the parts that would let the run be resumed.
    pub fn resuming_warning(&self, shard: Option<Shard>, destination: Destination) -> Option<String> {
        let needed = self.span_disk_bytes(self.span(shard));
        let free = system::free_disk(destination.folder());
        // What a killed run left is removed or used.
        let free =
            free.filter(|&free| free < 2.1 * needed).map(|free| free + destination.leftover_bytes() as f64);
        free.filter(|&free| (needed..2.1 * needed).contains(&free)).map(|free| {
            format!(
                "the run cannot be resumed if it is stopped: that needs {} of disk, and {} is free",
                bytes(2.1 * needed),
                bytes(free)
            )
        })
    }

    /// `fetch` may first fill the checkpoint with parts that were computed elsewhere.
    pub(crate) fn run_span(
        &self,
        shard: Option<Shard>,
        destination: Destination,
        fetch: Option<Fetch>,
        observe: &mut dyn FnMut(f64) -> bool,
    ) -> Result<Report> {
        let (span, own) = (self.span(shard), Provenance::of(self));
        destination.regular_file()?;
        if destination.resumes() && is_complete(destination, &own, shard.map(|_| span.clone()))? {
            // Parts of this run are left over from its last moment. Those of another are refused.
            let checkpoint = Checkpoint::new(destination, false)?;
            kept_parts(&checkpoint, destination, &own, &span)?;
            checkpoint.discard();
            return Ok(Report { resumed: 1.0, ..Report::default() });
        }
        let draft = destination.open(&self.inputs)?;
        let mut checkpoint =
            Checkpoint::new(destination, self.resuming_warning(shard, destination).is_none())?;
        let (mut kept, warnings) = kept_parts(&checkpoint, destination, &own, &span)?;
        if destination.resumes() || destination.replaces() {
            draft.remove_abandoned();
        }
        self.check_space(shard, draft.folder())?;
        checkpoint.keep_only(&kept);
        // A saved state is looked for when its replicas begin.
        kept.retain(|part| !part.is_state());
        let mut provenance = own.clone();
        if let Some(fetch) = fetch {
            fetch(&mut checkpoint, &mut kept, &own, observe)?;
            provenance.engines = Default::default();
        }
        kept.iter().for_each(|part| provenance.include(&part.provenance));

        let work = self.span_work(span.clone()).max(1.0);
        let mut run = Run {
            plan: self,
            own,
            checkpoint: checkpoint.into(),
            observe,
            work,
            done: 0.0,
            report: Report { warnings, ..Report::default() },
        };
        if shard.is_some() {
            let mut writer = PartWriter::create(self, &provenance, draft, true)?;
            run.fill(span.clone(), kept, &mut |entry| writer.take(&entry))?;
            writer.finish(span)?;
        } else {
            let mut writer = ResultWriter::create(self, &provenance, draft, &mut || run.go_on().is_ok())?;
            run.fill(span, kept, &mut |entry| writer.take(entry))?;
            let (Report { outcomes, warnings, .. }, _) = writer.finish()?;
            run.report.outcomes = outcomes;
            run.report.warnings.extend(warnings);
        }
        run.checkpoint.into_inner().expect("no thread has panicked").discard();
        Ok(run.report)
    }
}

/// Whether the file is what this run would write. `shard` is the span of a shard.
fn is_complete(destination: Destination, own: &Provenance, shard: Option<Range<u64>>) -> Result<bool> {
    let path = destination.path();
    if !path.is_file() {
        return Ok(false);
    }
    let difference = match shard {
        None => ResultFile::open(path).and_then(|file| {
            match Provenance::read(&file)?.fingerprint.difference(&own.fingerprint) {
                None => file.verify().map(|()| None),
                difference => Ok(difference),
            }
        }),
        Some(span) => Part::open(path).and_then(|part| {
            part.replay(&mut |_| Ok(()))?;
            Ok(part
                .provenance
                .fingerprint
                .difference(&own.fingerprint)
                .or((part.span != span).then(|| "it is another shard".into())))
        }),
    };
    match difference {
        Ok(None) => Ok(true),
        _ if destination.replaces() => Ok(false),
        Ok(Some(difference)) => refuse!(
            "{} is the result of another run: {difference}; add --force to replace it, or choose another name with -o",
            path.display()
        ),
        Err(error) => refuse!("{error}; replace it with --force, or choose another name with -o"),
    }
}

/// Why `part` is no work of the run that has this provenance and span.
fn difference(part: &Kept, own: &Provenance, span: &Range<u64>) -> Option<String> {
    let is_within = span.start <= part.span.start && part.span.end <= span.end;
    part.provenance
        .fingerprint
        .difference(&own.fingerprint)
        .or((!is_within).then(|| "it is of another shard".into()))
}

/// The parts to go on from, and warnings about those that are damaged.
fn kept_parts(
    checkpoint: &Checkpoint,
    destination: Destination,
    own: &Provenance,
    span: &Range<u64>,
) -> Result<(Vec<Kept>, Vec<String>)> {
    let ((parts, faults), folder) = (checkpoint.parts(), checkpoint.folder().display());
    match parts.iter().find_map(|part| difference(part, own, span)) {
        None if destination.resumes() => Ok((parts, faults.iter().map(recomputed).collect())),
        _ if destination.replaces() || parts.is_empty() => Ok(Default::default()),
        None => refuse!(
            "{folder} holds the work of an interrupted run; continue it with --resume, or start again with --force"
        ),
        Some(difference) => refuse!(
            "{folder} holds the work of another run: {difference}; resume it with its own settings and files, or discard it with --force"
        ),
    }
}

fn recomputed(fault: &Error) -> String {
    format!("{fault}; its replicas were computed again")
}

/// A run under way.
struct Run<'a> {
    plan: &'a Plan,
    own: Provenance,
    checkpoint: Mutex<Checkpoint>,
    observe: &'a mut dyn FnMut(f64) -> bool,
    /// All of its work, and that before the stretch in hand.
    work: f64,
    done: f64,
    report: Report,
}

type Fetch<'a> = &'a mut dyn FnMut(
    &mut Checkpoint,
    &mut Vec<Kept>,
    &Provenance,
    &mut dyn FnMut(f64) -> bool,
) -> Result<()>;
type Take<'a> = &'a mut dyn FnMut(Entry) -> Result<()>;

impl Run<'_> {
    /// Gives `take` every entry of `span`, from the parts where they have it.
    fn fill(&mut self, span: Range<u64>, parts: Vec<Kept>, take: Take) -> Result<()> {
        let mut place = span.start;
        for mut kept in parts {
            // Nothing can be taken back from the writer, so a part is checked whole before it is used.
            match kept.check(&mut || self.go_on()).and_then(|()| Part::open(&kept.path)) {
                Ok(part) if place <= part.span.start => {
                    self.simulate(place..part.span.start, take)?;
                    Checkpoint::lock(&self.checkpoint).seal()?;
                    part.replay(&mut |entry| self.go_on().and_then(|()| take(entry)))?;
                    let work = self.plan.span_work(part.span.clone());
                    (place, self.done) = (part.span.end, self.done + work);
                    self.report.resumed += work / self.work;
                }
                Ok(_) => {}
                Err(Error::Interrupted) => return Err(Error::Interrupted),
                Err(fault) => self.report.warnings.push(recomputed(&fault)),
            }
        }
        self.simulate(place..span.end, take)
    }

    fn go_on(&mut self) -> Result<()> {
        if (self.observe)(self.done / self.work) { Ok(()) } else { Err(Error::Interrupted) }
    }

    fn simulate(&mut self, span: Range<u64>, take: Take) -> Result<()> {
        if span.is_empty() {
            return Ok(());
        }
        let Self { plan, own, checkpoint, observe, work, done, report } = self;
        let states = States::new(plan, own, checkpoint);
        let outcome = ensemble::run(
            plan,
            span.clone(),
            Some(&states),
            &mut |share| {
                Checkpoint::lock(checkpoint).seal_if_due()?;
                if observe((*done + share * plan.work) / *work) { Ok(()) } else { Err(Error::Interrupted) }
            },
            &mut |piece| {
                let span = piece.span(plan);
                with_entries(piece, |entries| {
                    Checkpoint::lock(checkpoint).take(plan, own, span, &entries)?;
                    entries.into_iter().try_for_each(&mut *take)
                })
            },
        );
        let (resumed, warnings) = states.finish();
        report.resumed += resumed / *work;
        report.warnings.extend(warnings);
        *done += plan.span_work(span);
        if matches!(outcome, Err(Error::Interrupted)) {
            Checkpoint::lock(checkpoint).seal()?;
        }
        outcome
    }
}
