//! Part files: what a stretch of a run's replicas gave. Shards and the work kept for `--resume` are both parts.
//!
//! A part is an HDF5 file with a fingerprint, a span, and one stream of bytes. The stream holds [`Entry`]s, each a
//! count of fields, their lengths, the fields, and a checksum of all that.

use std::hash::Hasher;
use std::ops::Range;
use std::path::Path;

use associator_core::engine::Summary;
use associator_core::records::{Moments, Outcome, OutcomeCounts};
use bytemuck::{cast_slice, pod_collect_to_vec};
use rust_hdf5::{H5Dataset, Result as H5Result};
use twox_hash::XxHash3_64;

use super::provenance::Provenance;
use crate::error::refuse;
use crate::formats::Files;
use crate::plan::{Plan, WorkItem};
use crate::results::OpenFile;
use crate::results::group::Group;
use crate::results::{PART_STREAM, ResultFile, sources};
use crate::system::TRIFLING_BYTES;
use crate::system::destination::Draft;
use crate::{Experiment, Result};

const CHUNK_BYTES: usize = 64 << 10;

/// What a run produces, in the order of the result file.
pub(crate) enum Entry<'a> {
    /// More values for each variable that has single results.
    Singles(Vec<&'a [u8]>),
    /// A condition, and the expected value of each of its points.
    Theory(usize, &'a [f64]),
    Summary(WorkItem, Summary),
    /// More of the saved state of replicas that are not finished.
    State(&'a [u8]),
}

const SINGLES: u64 = 0;
const THEORY: u64 = 1;
const SUMMARY: u64 = 2;
const END: u64 = 3;
const STATE: u64 = 4;

pub(crate) struct PartWriter {
    stream: H5Dataset,
    /// The start of the next chunk, and its number.
    pending: Vec<u8>,
    chunks: u64,
    /// That of the latest condition, which grows until another begins.
    summary: Option<(WorkItem, Summary)>,
    file: OpenFile,
    draft: Draft,
}

impl PartWriter {
    /// A part that `stands_alone` also holds the files that the run read.
    pub fn create(plan: &Plan, provenance: &Provenance, draft: Draft, stands_alone: bool) -> Result<Self> {
        let (file, root) = provenance.create_file(plan, &draft)?;
        let stream = file
            .root()
            .new_dataset::<u8>()
            .shape([0])
            .chunk(&[CHUNK_BYTES as u64])
            .resizable()
            .create(PART_STREAM);
        let stream = stream.map_err(|error| draft.failure(error))?;
        if stands_alone {
            sources::write(&root, &plan.sources, true).map_err(|error| draft.failure(error))?;
        }
        Ok(Self { stream, pending: Vec::new(), chunks: 0, summary: None, file, draft })
    }

    pub fn take(&mut self, entry: &Entry) -> Result<()> {
        match entry {
            Entry::Singles(arrays) if arrays.iter().all(|array| array.is_empty()) => Ok(()),
            Entry::Singles(arrays) => self.write(&[SINGLES], arrays),
            Entry::State(bytes) => self.write(&[STATE], &[bytes]),
            Entry::Theory(condition, points) => {
                self.write(&[THEORY, *condition as u64], &[cast_slice(points)])
            }
            Entry::Summary(item, summary) => {
                match &mut self.summary {
                    Some((so_far, total)) if so_far.condition == item.condition => {
                        so_far.replicas.end = item.replicas.end;
                        total.merge(summary.clone());
                    }
                    _ => {
                        self.write_summary()?;
                        self.summary = Some((item.clone(), summary.clone()));
                    }
                }
                Ok(())
            }
        }
    }

    fn write_summary(&mut self) -> Result<()> {
        let Some((WorkItem { condition, replicas }, Summary { moments, outcomes })) = self.summary.take()
        else {
            return Ok(());
        };
        let words = |(outcome, replicas): (Outcome, u64)| {
            [outcome.epochs_run, outcome.reached_ecrit.into(), outcome.diverged.into(), replicas]
        };
        let phases: Vec<Vec<[u64; 4]>> =
            outcomes.iter().map(|counts| counts.iter().map(words).collect()).collect();
        let fields: Vec<&[u8]> = std::iter::once(cast_slice(moments.points()))
            .chain(phases.iter().map(|phase| cast_slice(phase)))
            .collect();
        self.write(&[SUMMARY, condition as u64, replicas.start, replicas.end], &fields)
    }

    fn write(&mut self, heading: &[u64], fields: &[&[u8]]) -> Result<()> {
        let fields = [&[cast_slice(heading)], fields].concat();
        let lengths: Vec<u64> = std::iter::once(fields.len())
            .chain(fields.iter().map(|field| field.len()))
            .map(|length| length as u64)
            .collect();
        let mut checksum = XxHash3_64::new();
        for bytes in std::iter::once(cast_slice(&lengths)).chain(fields) {
            checksum.write(bytes);
            self.append(bytes).map_err(|error| self.draft.failure(error))?;
        }
        self.append(&checksum.finish().to_ne_bytes()).map_err(|error| self.draft.failure(error))
    }

    fn append(&mut self, mut bytes: &[u8]) -> H5Result<()> {
        self.draft.note_written(bytes.len());
        while let Some((taken, rest)) = bytes.split_at_checked(CHUNK_BYTES - self.pending.len()) {
            if !self.pending.is_empty() {
                self.pending.extend(taken);
            }
            self.stream.write_chunk_at(
                &[self.chunks],
                if self.pending.is_empty() { taken } else { &self.pending },
            )?;
            self.pending.clear();
            (self.chunks, bytes) = (self.chunks + 1, rest);
        }
        self.pending.extend(bytes);
        Ok(())
    }

    /// Closes the file, which holds `span`, and gives it its name.
    pub fn finish(mut self, span: Range<u64>) -> Result<()> {
        self.write_summary()?;
        self.write(&[END], &[])?;
        let padding = vec![0; CHUNK_BYTES - self.pending.len()];
        let close = |writer: &mut Self| {
            writer.append(&padding)?;
            let root = Group::File(writer.file.root());
            root.set_number("start", span.start)?;
            root.set_number("end", span.end)?;
            writer.file.close()
        };
        close(&mut self).map_err(|error| self.draft.failure(error))?;
        self.draft.publish()
    }
}

/// An open part.
pub(crate) struct Part {
    pub file: ResultFile,
    /// The places of its replicas, as [`Plan::place`] counts them.
    pub span: Range<u64>,
    pub provenance: Provenance,
}

impl Part {
    pub fn open(path: &Path) -> Result<Self> {
        let file = ResultFile::open_any(path)?;
        if !file.is_part() {
            refuse!("{} is a whole result, not a shard; shards come from `run --shard I/N`", path.display());
        }
        Ok(Self {
            span: file.number("start")?..file.number("end")?,
            provenance: Provenance::read(&file)?,
            file,
        })
    }

    /// The experiment of a part that stands alone, with its copies of the files.
    pub fn experiment(&self, label: String) -> Result<Experiment> {
        let files = Files { stored: self.file.sources()?, ..Files::default() };
        Experiment::parse(&self.provenance.fingerprint.experiment, label, files)
    }

    /// Gives each entry to `take`, once its checksum has been checked.
    pub fn replay(&self, take: &mut dyn FnMut(Entry) -> Result<()>) -> Result<()> {
        let mut entries = self.entries()?;
        while entries.next(take)? {}
        Ok(())
    }

    /// Its entries, to be read one at a time.
    pub fn entries(&self) -> Result<Entries<'_>> {
        let dataset = self.file.checked(self.file.file.dataset(PART_STREAM))?;
        let unread = self.file.checked(dataset.total_elements())?;
        let stream = Stream {
            file: &self.file,
            dataset,
            unread,
            chunks: 0,
            chunk: Vec::new(),
            used: 0,
            checksum: XxHash3_64::new(),
        };
        Ok(Entries { stream, fields: Vec::new() })
    }
}

pub(crate) struct Entries<'a> {
    stream: Stream<'a>,
    fields: Vec<Vec<u8>>,
}

impl Entries<'_> {
    /// Gives the next entry to `take`, once its checksum has been checked. Returns `false` if there is none.
    pub fn next(&mut self, take: &mut dyn FnMut(Entry) -> Result<()>) -> Result<bool> {
        let Self { stream, fields } = self;
        stream.checksum = XxHash3_64::new();
        let count = stream.words(1)?[0];
        let lengths = stream.words(count)?;
        fields.resize_with(lengths.len(), Vec::new);
        fields.iter_mut().zip(lengths).try_for_each(|(field, length)| stream.read(length, field))?;
        if [stream.checksum.finish()] != stream.words(1)?[..] {
            return Err(stream.damaged());
        }
        let (heading, fields) = fields.split_first().ok_or_else(|| stream.damaged())?;
        match (&pod_collect_to_vec::<u8, u64>(heading)[..], fields) {
            ([SINGLES], _) => take(Entry::Singles(fields.iter().map(Vec::as_slice).collect()))?,
            (&[THEORY, condition], [points]) => {
                take(Entry::Theory(condition as usize, &pod_collect_to_vec(points)))?
            }
            (&[SUMMARY, condition, start, end], [points, phases @ ..]) => {
                let moments = Moments::from_points(end - start, pod_collect_to_vec(points));
                let summary =
                    Summary { moments, outcomes: phases.iter().map(|phase| outcome_counts(phase)).collect() };
                take(Entry::Summary(
                    WorkItem { condition: condition as usize, replicas: start..end },
                    summary,
                ))?;
            }
            ([STATE], [bytes]) => take(Entry::State(bytes))?,
            ([END], []) => return Ok(false),
            _ => return Err(stream.damaged()),
        }
        Ok(true)
    }
}

fn outcome_counts(bytes: &[u8]) -> OutcomeCounts {
    let mut counts = OutcomeCounts::default();
    for [epochs_run, reached, diverged, replicas] in pod_collect_to_vec::<u8, [u64; 4]>(bytes) {
        counts.add(Outcome { epochs_run, reached_ecrit: reached != 0, diverged: diverged != 0 }, replicas);
    }
    counts
}

/// Reads a part's bytes in order.
struct Stream<'a> {
    file: &'a ResultFile,
    dataset: H5Dataset,
    unread: u64,
    /// The number of chunks fetched, the last of them, and how much of it has been read.
    chunks: u64,
    chunk: Vec<u8>,
    used: usize,
    checksum: XxHash3_64,
}

impl Stream<'_> {
    fn damaged(&self) -> crate::Error {
        self.file.damaged("its data do not match their checksum")
    }

    fn read(&mut self, length: u64, into: &mut Vec<u8>) -> Result<()> {
        self.unread = self.unread.checked_sub(length).ok_or_else(|| self.damaged())?;
        if length as f64 > TRIFLING_BYTES {
            self.file.fits_in_memory(2.0 * length as f64)?;
        }
        into.clear();
        into.reserve_exact(length as usize);
        while into.len() < length as usize {
            if self.used == self.chunk.len() {
                (self.chunk, _) = self.file.checked(self.dataset.read_chunk_raw_at(&[self.chunks]))?;
                (self.chunks, self.used) = (self.chunks + 1, 0);
            }
            let taken = (length as usize - into.len()).min(self.chunk.len() - self.used);
            into.extend(&self.chunk[self.used..][..taken]);
            self.used += taken;
        }
        self.checksum.write(into);
        Ok(())
    }

    fn words(&mut self, count: u64) -> Result<Vec<u64>> {
        let mut bytes = Vec::new();
        self.read(count.saturating_mul(8), &mut bytes).map(|()| pod_collect_to_vec(&bytes))
    }
}
