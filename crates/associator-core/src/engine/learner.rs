//! One net whose weights outlive a simulation, so that each can go on where the last one ended.

use super::schedule::{BatchOptions, Schedule};
use crate::control::ThreadPool;
use crate::control::{Cancelled, Progress};
use crate::kernel::HeldWeights;
use crate::model::{Precision, Simulation};
use crate::records::{Layout, Outcome};
use crate::simd::{Cpu, Real};
use crate::trials::Batch;

/// Replica 0 of a series of simulations, which must agree in their network and precision.
pub struct Learner {
    cpu: Cpu,
    weights: HeldWeights,
}

impl Default for Learner {
    /// One that will take the starting weights of its first simulation.
    fn default() -> Self {
        Self { cpu: Cpu::best(), weights: HeldWeights::default() }
    }
}

impl Learner {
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
        let mut batch = Batch::<T>::new(simulation, self.cpu, 1, false, pool);
        batch.advance(simulation, [0].into_iter());
        let kernel = self.weights.kernel(simulation, layout, self.cpu, pool);
        let mut schedule = Schedule::new(simulation, layout, kernel, self.cpu, 1);
        let (mut points, mut outcome) = (vec![T::zero(); layout.points()], [Outcome::default()]);
        schedule.run(
            &batch,
            BatchOptions { weights: true, may_defer: false },
            &mut points,
            &mut outcome,
            progress,
        )?;
        schedule.finish(&mut points);
        Ok((points.into_iter().map(T::wide).collect(), outcome[0]))
    }
}
