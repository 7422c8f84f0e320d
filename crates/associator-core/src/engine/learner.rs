//! One net whose weights outlive a simulation, so that each can go on where the last one ended.

use super::schedule::{BatchOptions, Results, Schedule};
use crate::control::{Cancelled, Progress, ThreadPool};
use crate::kernel::{HeldWeights, KernelKind};
use crate::model::{Damage, Network, Precision, Simulation};
use crate::random::Key;
use crate::records::{Layout, Outcome};
use crate::simd::{Cpu, Real};
use crate::trials::Batch;

/// Replica 0 of a series of simulations, which must all have its network, precision and seed.
pub struct Learner {
    cpu: Cpu,
    weights: HeldWeights,
}

impl Learner {
    /// A net with its starting weights.
    pub fn new(network: Network, precision: Precision, seed: u64) -> Self {
        let cpu = Cpu::best();
        Self { cpu, weights: HeldWeights::new(cpu, network, precision, seed) }
    }

    /// The weights, `[output][input]`, and any biases: each stored value times `weight_scale`.
    pub fn weights(&mut self, weight_scale: f64) -> (Vec<f64>, Vec<f64>) {
        self.weights.read(weight_scale)
    }

    /// Stores `rows`, which end in any bias. Weights are clipped to their range, and absent connections stay 0.
    pub fn set_weights(&mut self, rows: &[f64]) {
        self.weights.write(rows);
    }

    /// Removes the connections that `damage` removed in the phase numbered `phase`.
    pub fn repeat_lesions(&mut self, phase: usize, damage: Damage) {
        self.weights.repeat_lesions(Key::phase(phase), damage);
    }

    /// The kernel that [`Self::run`] will take.
    pub fn kernel_for(&self, simulation: &Simulation) -> KernelKind {
        self.weights.choose_kernel(simulation)
    }

    /// Runs a simulation of one phase. Returns the layout's points, and how the phase ended.
    pub fn run(
        &mut self,
        simulation: &Simulation,
        layout: &Layout,
        pool: &dyn ThreadPool,
        progress: &mut Progress,
    ) -> Result<(Vec<f64>, Outcome), Cancelled> {
        match simulation.precision {
            Precision::F32 => self.run_in::<f32>(simulation, layout, pool, progress),
            Precision::F64 => self.run_in::<f64>(simulation, layout, pool, progress),
        }
    }

    fn run_in<T: Real>(
        &mut self,
        simulation: &Simulation,
        layout: &Layout,
        pool: &dyn ThreadPool,
        progress: &mut Progress,
    ) -> Result<(Vec<f64>, Outcome), Cancelled> {
        let kind = self.weights.choose_kernel(simulation);
        let mut batch = Batch::<T>::of_first_replica(simulation, self.cpu, kind == KernelKind::Sparse, pool);
        let kernel = self.weights.kernel(kind, simulation, &layout.shape().measures, pool);
        let mut schedule = Schedule::new(simulation, layout, kernel, (self.cpu, pool), 1);
        let (mut points, mut outcome) = (vec![T::zero(); layout.points()], [Outcome::default()]);
        let mut results = Results { records: &mut points, outcomes: &mut outcome };
        schedule.run(
            &mut batch,
            &[[0, 0]],
            BatchOptions { weights: true, may_defer: false },
            &mut results,
            progress,
        )?;
        schedule.finish(&mut points);
        Ok((points.into_iter().map(T::wide).collect(), outcome[0]))
    }
}
