//! What the schedule may ask of a kernel.

use super::Stopping;
use crate::control::{Archive, Cancelled, Progress};
use crate::model::Rounding;
use crate::records::TestRow;
use crate::simd::LaneSet;
use crate::trials::Batch;

/// The most tests that a kernel runs within its training loop.
pub(crate) const MOST_FUSED_TESTS: usize = 3;

/// A number of output units that is a whole number of any kernel's tiles.
pub(crate) const BAND: usize = 64;

/// A request to train.
pub(crate) struct Training<'a, T> {
    pub epochs: u64,
    /// The rounding to allow for in all of them, for each of the batch's conditions.
    pub rounding: &'a [Rounding],
    /// `[epoch][measure][lane]`, or empty if no measure is wanted.
    pub measures: &'a mut [T],
    /// `[trial][output][lane]` for the whole phase, or empty if the outputs are not wanted.
    pub outputs: &'a mut [T],
    /// Says which lanes learn, and hears of every epoch's end.
    pub stopping: &'a mut Stopping,
    /// Tests to run after every one of these epochs. Their rows are numbered by epoch.
    pub fused_tests: &'a [usize],
    /// The batch's records, from the first test's section on.
    pub test_records: &'a mut [T],
}

/// Weights that can be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Which {
    /// The net's own.
    Own,
    /// The damaged copy that the last test used.
    Damaged,
    /// The final weights, which the kernel may then free.
    Last,
}

pub(crate) trait Kernel<T>: Send {
    /// Gives a new batch its starting weights.
    fn start(&mut self, batch: &Batch<T>);

    /// Does the lasting damage of a phase.
    fn damage(&mut self, phase: usize, batch: &Batch<T>);

    /// Takes up a phase's settings, and starts its draws.
    fn begin_phase(&mut self, phase: usize, batch: &Batch<T>);

    /// Whether [`Self::train`] can run this test itself, which is quicker than a call after each epoch.
    fn can_fuse(&self, _test: usize) -> bool {
        false
    }

    /// Continues the phase. If it has a criterion, no trial may run before [`Stopping`] has heard of the epochs
    /// before it. When [a save is due](Progress::is_save_due) it returns early, even within an epoch.
    fn train(
        &mut self,
        training: Training<T>,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled>;

    /// Runs a test after `epoch`, and fills its `row`.
    fn test(
        &mut self,
        test: usize,
        epoch: u64,
        rounding: &[Rounding],
        row: TestRow<T>,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled>;

    /// Makes the weights ready to be read, if the kernel keeps them in another form.
    fn settle_weights(&mut self, _batch: &Batch<T>, _progress: &mut Progress) -> Result<(), Cancelled> {
        Ok(())
    }

    /// Fills the weights, `[output][input][lane]`, and the biases, `[output][lane]` or empty, in units of each
    /// lane's `Simulation::weight_scale`. They begin with the output numbered `first`. A kernel with one lane may be
    /// asked for a [`BAND`] of outputs at a time, and any other only for all.
    fn read_weights(&mut self, which: Which, first: usize, into: (&mut [T], &mut [T]));

    /// Gives every weight and bias the value `weight(lane, output, input)`, in the same units.
    fn write_weights(&mut self, weight: &(dyn Fn(usize, usize, usize) -> f64 + Sync));

    /// Fills `lanes` with one weight, in the same units.
    fn read_weight(&mut self, output: usize, input: usize, lanes: &mut [T]);

    /// The lanes in which every weight and bias is smaller than `limit` in size.
    fn lanes_with_weights_below(
        &mut self,
        limit: T,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<LaneSet, Cancelled>;

    /// Saves or loads all that training has changed. Before a load, the batch is started and its phase begun.
    fn persist(&mut self, archive: &mut Archive) -> std::io::Result<()>;
}
