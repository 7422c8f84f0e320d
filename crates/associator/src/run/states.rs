//! Saves replicas that take long while they run, so that a run that is stopped can go on from their middle.
//!
//! A state is a [part](super::part) that holds no finished replica, in the checkpoint's folder. Its bytes suit only the
//! kernel and the instruction set that wrote them.

use std::hash::Hasher;
use std::io::{self, BufWriter, Read, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use associator_core::control::StateStore;
use twox_hash::XxHash3_64;

use super::checkpoint::Checkpoint;
use super::part::{Entries, Entry, Part, PartWriter};
use super::provenance::Provenance;
use crate::{Error, Plan, Result};

/// The time between saves starts at the checkpoint's first delay, and doubles up to this.
const USUAL_PERIOD: Duration = Duration::from_secs(10);
/// It is at least this many times as long as a save takes, but never longer than a minute.
const WORK_PER_SAVE: u32 = 40;
const LONGEST_PERIOD: Duration = Duration::from_secs(60);
/// Before the first save, the disk is taken to write this many bytes a second.
const GUESSED_SPEED: f64 = 1e9;
const ENTRY_BYTES: usize = 1 << 20;

/// The saved states of one run.
pub(super) struct States<'a> {
    plan: &'a Plan,
    provenance: &'a Provenance,
    checkpoint: &'a Mutex<Checkpoint>,
    /// The work that loaded states had behind them, and what went wrong with any others.
    outcome: Mutex<(f64, Vec<String>)>,
}

impl<'a> States<'a> {
    pub fn new(plan: &'a Plan, provenance: &'a Provenance, checkpoint: &'a Mutex<Checkpoint>) -> Self {
        Self { plan, provenance, checkpoint, outcome: Mutex::default() }
    }

    /// A store for one thread, whose trials are each this much work.
    pub fn store<'s>(&'s self, work_per_trial: f64, cancelled: &'s AtomicBool) -> Store<'s> {
        Store {
            states: self,
            cancelled,
            work_per_trial,
            name: String::new(),
            place: 0,
            period: Duration::ZERO,
            due: None,
        }
    }

    /// The work that was taken over from an earlier run, and the warnings.
    pub fn finish(self) -> (f64, Vec<String>) {
        self.outcome.into_inner().expect("no thread has panicked")
    }

    fn warn(&self, warning: String) {
        let (_, warnings) = &mut *self.outcome.lock().expect("no thread has panicked");
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
}

/// Keeps the state of the batch that one thread is on.
pub(super) struct Store<'a> {
    states: &'a States<'a>,
    cancelled: &'a AtomicBool,
    work_per_trial: f64,
    /// What tells the batch from others, and the place of its first replica.
    name: String,
    place: u64,
    period: Duration,
    /// When it is next to be saved, if ever.
    due: Option<Instant>,
}

impl Store<'_> {
    fn load(&self, path: PathBuf, load: &mut dyn FnMut(&mut dyn Read) -> io::Result<()>) -> Result<()> {
        let part = Part::open(&path)?;
        let mut reader =
            StateReader { entries: part.entries()?, bytes: io::Cursor::default(), cancelled: self.cancelled };
        load(&mut reader).map_err(|error| Error::Failure(error.to_string()))
    }

    fn write(&self, save: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let States { plan, provenance, checkpoint, .. } = self.states;
        let Some(draft) = Checkpoint::lock(checkpoint).state_draft(self.place, &self.name)? else {
            return Ok(());
        };
        let mut part = PartWriter::create(plan, provenance, draft, false)?;
        let mut writer =
            BufWriter::with_capacity(ENTRY_BYTES, StateWriter { part: &mut part, cancelled: self.cancelled });
        save(&mut writer).and_then(|()| writer.flush()).map_err(|error| Error::Failure(error.to_string()))?;
        drop(writer);
        part.finish(self.place..self.place)
    }

    fn schedule(&mut self, period: Duration, save_time: Duration) {
        self.period = period;
        self.due = Some(Instant::now() + period.max(WORK_PER_SAVE * save_time).min(LONGEST_PERIOD));
    }
}

impl StateStore for Store<'_> {
    fn begin(
        &mut self,
        replicas: &[[u64; 2]],
        load: &mut dyn FnMut(&mut dyn Read) -> io::Result<()>,
    ) -> Option<bool> {
        let (plan, [condition, replica]) = (self.states.plan, replicas[0]);
        let (settings, mut hasher) = (&plan.conditions[condition as usize], XxHash3_64::new());
        hasher.write(bytemuck::cast_slice(replicas));
        self.name = format!("{}-{}-{:016x}", settings.kernel, plan.cpu.isa(), hasher.finish());
        self.place = plan.place(condition as usize, replica);

        let (path, delay) = Checkpoint::lock(self.states.checkpoint).state(self.place, &self.name);
        let loaded = path.map(|path| self.load(path, load));
        if let Some(Err(fault)) = &loaded {
            self.states.warn(format!("{fault}; its replicas were computed again"));
        }
        self.due = None;
        if let Some(delay) = delay {
            let bytes =
                settings.simulation.network.size() * settings.simulation.precision.bytes() * replicas.len();
            self.schedule(delay, Duration::from_secs_f64(bytes as f64 / GUESSED_SPEED));
        }
        loaded.map(|loaded| loaded.is_ok())
    }

    fn is_due(&self) -> bool {
        self.due.is_some_and(|due| Instant::now() >= due)
    }

    fn save(&mut self, save: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>) {
        let start = Instant::now();
        // The run itself can go on, so a failure is only reported.
        if let Err(fault) = self.write(save) {
            self.states.warn(format!("a replica could not be saved as it ran: {fault}"));
        }
        self.schedule(USUAL_PERIOD.min(2 * self.period), start.elapsed());
    }

    fn note_resumed(&mut self, trials: u64) {
        self.states.outcome.lock().expect("no thread has panicked").0 += trials as f64 * self.work_per_trial;
    }
}

fn go_on(cancelled: &AtomicBool) -> io::Result<()> {
    if cancelled.load(Relaxed) { Err(io::Error::other(Error::Interrupted)) } else { Ok(()) }
}

struct StateWriter<'a> {
    part: &'a mut PartWriter,
    cancelled: &'a AtomicBool,
}

impl Write for StateWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        go_on(self.cancelled)?;
        let bytes = &bytes[..bytes.len().min(ENTRY_BYTES)];
        self.part.take(&Entry::State(bytes)).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct StateReader<'a> {
    entries: Entries<'a>,
    bytes: io::Cursor<Vec<u8>>,
    cancelled: &'a AtomicBool,
}

impl Read for StateReader<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.bytes.position() == self.bytes.get_ref().len() as u64 {
            go_on(self.cancelled)?;
            let mut keep = |entry: Entry| {
                if let Entry::State(bytes) = entry {
                    self.bytes = io::Cursor::new(bytes.to_vec());
                }
                Ok(())
            };
            self.entries.next(&mut keep).map_err(io::Error::other)?;
        }
        self.bytes.read(into)
    }
}
