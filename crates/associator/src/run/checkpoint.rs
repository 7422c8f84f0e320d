//! The parts that a long run leaves in a folder beside its output, so that it can be resumed.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::part::{Entry, Part, PartWriter};
use super::provenance::Provenance;
use crate::Destination;
use crate::error::refuse;
use crate::system::destination::{Draft, files_in};
use crate::system::lock;
use crate::system::threads::POLL;
use crate::{Error, Plan, Result};

/// A run shorter than this keeps nothing. A longer one loses at most this and one [`PERIOD`] when it is killed.
const GRACE: Duration = Duration::from_millis(2500);
const PERIOD: Duration = Duration::from_millis(2500);
/// A run that expects to be resumed keeps its first work sooner, so that even short sittings add up.
const FIRST_PERIOD: Duration = Duration::from_millis(500);
const LOCK: &str = "lock";
/// In the name of a saved state, this follows the place.
const STATE_MARK: &str = "-state-";

/// A part on disk.
pub(crate) struct Kept {
    pub path: PathBuf,
    pub span: Range<u64>,
    pub provenance: Provenance,
    /// Whether it has been read through and found whole.
    is_checked: bool,
}

impl Kept {
    pub fn open(path: PathBuf) -> Result<Self> {
        let Part { span, provenance, .. } = Part::open(&path)?;
        Ok(Self { path, span, provenance, is_checked: false })
    }

    /// Whether it is the saved state of replicas that are not finished.
    pub fn is_state(&self) -> bool {
        self.span.is_empty()
    }

    /// Reads it through, unless that has been done, and fails if it is damaged or `go_on` does.
    pub fn check(&mut self, go_on: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        if !self.is_checked {
            Part::open(&self.path)?.replay(&mut |_| go_on())?;
            self.is_checked = true;
        }
        Ok(())
    }

    /// The parts that are there for `destination`, and why any others cannot be opened.
    pub fn all(destination: Destination) -> impl Iterator<Item = Result<Self>> + use<> {
        files_in(&destination.parts_folder()).filter(|path| is_finished_part(path)).map(Self::open)
    }
}

pub(crate) struct Checkpoint {
    folder: PathBuf,
    /// Held while the folder is this run's.
    lock: Option<File>,
    /// When to begin keeping parts; `None` for never.
    begin: Option<Instant>,
    /// How long a replica runs before it is first saved.
    delay: Duration,
    period: Duration,
    /// When the next part is due.
    due: Instant,
    /// The part being written, and the places that it holds so far.
    open: Option<(PartWriter, Range<u64>)>,
    /// The saved states of unfinished replicas, each with its place.
    states: BTreeSet<(u64, PathBuf)>,
}

fn is_part(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("from-"))
}

fn is_finished_part(path: &Path) -> bool {
    is_part(path) && path.extension().is_some_and(|extension| extension == "h5")
}

impl Checkpoint {
    /// Takes over any folder of parts that belongs to `destination`. Unless `keeps`, it adds none.
    pub fn new(destination: Destination, keeps: bool) -> Result<Self> {
        let now = Instant::now();
        let (begin, period) = if destination.resumes() { (now, FIRST_PERIOD) } else { (now + GRACE, PERIOD) };
        let mut checkpoint = Self {
            folder: destination.parts_folder(),
            lock: None,
            begin: keeps.then_some(begin),
            delay: period,
            period,
            due: begin + period,
            open: None,
            states: BTreeSet::new(),
        };
        if checkpoint.folder.is_dir() && !checkpoint.claim()? {
            refuse!(
                "another run is writing {}; wait for it, or choose another name with -o",
                destination.path().display()
            );
        }
        Ok(checkpoint)
    }

    /// The checkpoint of a run, whose threads all use it.
    pub fn lock(shared: &Mutex<Self>) -> MutexGuard<'_, Self> {
        shared.lock().expect("no thread has panicked")
    }

    fn failure(&self, error: std::io::Error) -> Error {
        Error::Failure(format!("cannot keep the run's work in {}: {error}", self.folder.display()))
    }

    /// Makes the folder this run's, unless it is another's.
    fn claim(&mut self) -> Result<bool> {
        let mut folder = std::fs::DirBuilder::new();
        // The result may be private, and nobody else has a use for its parts.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        let made = folder
            .create(&self.folder)
            .or_else(|error| if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) });
        // On a file system without locks, the fingerprints still keep experiments apart.
        self.lock =
            made.and_then(|()| lock::take(&self.folder.join(LOCK))).map_err(|error| self.failure(error))?;
        Ok(self.lock.is_some())
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> + use<> {
        self.lock.as_ref().map(|_| files_in(&self.folder)).into_iter().flatten().filter(|path| is_part(path))
    }

    /// The finished parts in order, and why any others cannot be opened.
    pub fn parts(&self) -> (Vec<Kept>, Vec<Error>) {
        let (mut parts, mut faults) = (Vec::<Kept>::new(), Vec::new());
        for path in self.files().filter(|path| is_finished_part(path)) {
            match Kept::open(path) {
                Ok(part) => parts.push(part),
                Err(error) => faults.push(error),
            }
        }
        parts.sort_by_key(|part| (part.span.start, std::cmp::Reverse(part.span.end)));
        (parts, faults)
    }

    /// Removes every file of the folder that is a part or the draft of one, but for `wanted`.
    pub fn keep_only(&mut self, wanted: &[Kept]) {
        self.states = wanted
            .iter()
            .filter(|part| part.is_state())
            .map(|part| (part.span.start, part.path.clone()))
            .collect();
        let wanted: std::collections::HashSet<&PathBuf> = wanted.iter().map(|part| &part.path).collect();
        // One that stays is passed over or replaced.
        self.files().filter(|path| !wanted.contains(path)).for_each(|path| drop(std::fs::remove_file(path)));
    }

    /// The part that begins at the place `start`, and its path once it is whole.
    fn draft(&self, start: u64) -> Result<(Draft, PathBuf)> {
        let path = self.folder.join(format!("from-{start}.h5"));
        Ok((Self::draft_of(&path)?, path))
    }

    fn draft_of(path: &Path) -> Result<Draft> {
        Destination::new(path).replacing(true).open(&[]).map_err(|error| Error::Failure(error.to_string()))
    }

    fn state_path(&self, place: u64, name: &str) -> PathBuf {
        self.folder.join(format!("from-{place}{STATE_MARK}{name}.h5"))
    }

    /// Any saved state of the batch that begins at `place` and has this `name`, and how long to wait before saving it.
    pub fn state(&self, place: u64, name: &str) -> (Option<PathBuf>, Option<Duration>) {
        let path = Some(self.state_path(place, name)).filter(|path| self.lock.is_some() && path.is_file());
        (path, self.begin.map(|_| self.delay))
    }

    /// A file for the next state of that batch, unless nothing is being kept.
    pub fn state_draft(&mut self, place: u64, name: &str) -> Result<Option<Draft>> {
        if !self.may_keep()? {
            return Ok(None);
        }
        let path = self.state_path(place, name);
        self.states.insert((place, path.clone()));
        Self::draft_of(&path).map(Some)
    }

    /// Whether work is to be kept by now, and the folder is this run's.
    fn may_keep(&mut self) -> Result<bool> {
        if self.begin.is_none_or(|begin| Instant::now() < begin) {
            return Ok(false);
        }
        if self.lock.is_none() && !self.claim()? {
            // Another run has aimed at the same output since this one began, and its parts are left alone.
            self.begin = None;
        }
        Ok(self.begin.is_some())
    }

    /// Keeps the part that another machine computed from the place `start` on.
    pub fn receive(&mut self, start: u64, contents: &[u8]) -> Result<Kept> {
        if self.lock.is_none() && !self.claim()? {
            return Err(Error::Failure(format!("another run has begun to use {}", self.folder.display())));
        }
        let (draft, path) = self.draft(start)?;
        draft.file().write_all(contents).map_err(|error| draft.failure(error))?;
        draft.publish()?;
        Kept::open(path)
    }

    /// Keeps the entries of one task, which hold the places `span`.
    pub fn take(
        &mut self,
        plan: &Plan,
        provenance: &Provenance,
        span: Range<u64>,
        entries: &[Entry],
    ) -> Result<()> {
        if !self.may_keep()? {
            return Ok(());
        }
        // A part that could not be written whole is dropped.
        let (mut part, held) = match self.open.take() {
            Some(open) => open,
            None => (PartWriter::create(plan, provenance, self.draft(span.start)?.0, false)?, span.clone()),
        };
        entries.iter().try_for_each(|entry| part.take(entry))?;
        self.open = Some((part, held.start..span.end));
        self.seal_if_due()
    }

    pub fn seal_if_due(&mut self) -> Result<()> {
        if Instant::now() < self.due { Ok(()) } else { self.seal() }
    }

    /// Finishes the part being written.
    pub fn seal(&mut self) -> Result<()> {
        let Some((part, span)) = self.open.take() else { return Ok(()) };
        self.period = PERIOD.min(2 * self.period);
        self.due = Instant::now() + self.period;
        part.finish(span.clone())?;
        // The states of replicas that the part holds are of no more use. One that stays is removed with the folder.
        self.states
            .extract_if(.., |(place, _)| span.contains(place))
            .for_each(|(_, path)| drop(std::fs::remove_file(path)));
        Ok(())
    }

    /// Removes the folder, once the result is safe. Files of anyone else's stay.
    pub fn discard(mut self) {
        self.open = None;
        self.keep_only(&[]);
    }
}

impl Drop for Checkpoint {
    fn drop(&mut self) {
        self.open = None;
        if self.lock.is_some() && self.files().next().is_none() {
            self.lock = None;
            // An empty folder does no harm if it has to stay.
            let _ = std::fs::remove_file(self.folder.join(LOCK)).and_then(|()| remove_emptied(&self.folder));
        }
    }
}

/// FUSE hears of a closed file a moment later, and until then keeps it under a hidden name.
fn remove_emptied(folder: &Path) -> std::io::Result<()> {
    for _ in 0..5 {
        match std::fs::remove_dir(folder) {
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => std::thread::sleep(POLL),
            removed => return removed,
        }
    }
    std::fs::remove_dir(folder)
}
