//! One net's weights between simulations, laid out as the blocked kernel works on them.

use std::any::Any;

use super::Blocked;
use super::sparse::Sparse;
use super::storage::{self, Harm};
use super::tile::Tile;
use crate::control::{Serial, ThreadPool};
use crate::kernel::{Kernel, KernelKind, Which};
use crate::model::{Damage, Measure, Network, Precision, Simulation};
use crate::random::Key;
use crate::simd::{Cpu, Real, Simd, dispatch, prefer_huge_pages};

/// The tiles of a net, in any precision and instruction set.
trait Tiles: Any + Send + Sync {
    fn read(&mut self, network: &Network, weight_scale: f64) -> (Vec<f64>, Vec<f64>);
    fn write(&mut self, network: &Network, rows: &[f64]);
    fn harm(&mut self, harm: &Harm);
}

impl<S: Simd, T: Real> Tiles for Vec<Tile<S, T>> {
    fn read(&mut self, network: &Network, weight_scale: f64) -> (Vec<f64>, Vec<f64>) {
        let mut values = vec![T::zero(); network.size()];
        prefer_huge_pages(&mut values);
        let count = network.inputs * network.outputs;
        storage::read_out(&Serial, self, (0, network.inputs), Which::Own, values.split_at_mut(count));
        let mut weights: Vec<f64> =
            values.into_iter().map(|value| (value * T::of(weight_scale)).wide()).collect();
        let biases = weights.split_off(count);
        (weights, biases)
    }

    fn write(&mut self, network: &Network, rows: &[f64]) {
        for tile in self {
            tile.replace_weights(|output, input, _| rows[output * network.fan_in() + input]);
            tile.constrain(network);
        }
    }

    fn harm(&mut self, harm: &Harm) {
        harm.apply(&Serial, self);
    }
}

/// The weights of replica 0, in units of a weight scale that the owner keeps.
pub(crate) struct HeldWeights {
    cpu: Cpu,
    network: Network,
    replica: Key,
    tiles: Box<dyn Tiles>,
    /// Whether any connection may have been removed for good.
    has_lesions: bool,
}

impl HeldWeights {
    /// The starting weights.
    pub fn new(cpu: Cpu, network: Network, precision: Precision, seed: u64) -> Self {
        fn start<S: Simd, T: Real>(simd: S, network: &Network, replica: Key) -> Box<dyn Tiles> {
            let mut tiles = storage::tiles::<S, T>(simd, network.outputs, Tile::<S, T>::WIDEST);
            tiles.iter_mut().for_each(|tile| tile.start_weights(network, None, 0, replica));
            Box::new(tiles)
        }
        let replica = Key::replica(seed, 0);
        let tiles = match precision {
            Precision::F32 => dispatch!(cpu, simd => start::<_, f32>(simd, &network, replica)),
            Precision::F64 => dispatch!(cpu, simd => start::<_, f64>(simd, &network, replica)),
        };
        Self { cpu, network, replica, tiles, has_lesions: false }
    }

    /// The weights, `[output][input]`, and any biases, each times `weight_scale`.
    pub fn read(&mut self, weight_scale: f64) -> (Vec<f64>, Vec<f64>) {
        self.tiles.read(&self.network, weight_scale)
    }

    /// Takes `rows`, which end in any bias. Weights are clipped to their range, and absent connections stay 0.
    pub fn write(&mut self, rows: &[f64]) {
        self.tiles.write(&self.network, rows);
    }

    /// Removes the connections that `damage` removed in the phase whose draws have this `place`.
    pub fn repeat_lesions(&mut self, place: Key, damage: Damage) {
        let Self { ref network, replica, .. } = *self;
        let damage = Damage { weight_noise: 0.0, ..damage };
        self.has_lesions = true;
        self.tiles.harm(&Harm {
            network,
            mask: network.mask(None),
            damage,
            place,
            replica,
            worth: 1.0,
            is_lasting: true,
        });
    }

    /// Chooses the kernel for a simulation of one phase.
    pub fn choose_kernel(&self, simulation: &Simulation) -> KernelKind {
        let phase = &simulation.phases[0];

        let work = |kind: KernelKind| kind.trial_work(simulation, 0, &phase.presentation);
        let may_be_sparse =
            simulation.sets[0].can_be_listed() && KernelKind::Sparse.obstacle(simulation).is_none();
        match self.has_lesions || phase.damage.has_lesions() {
            true => KernelKind::General,
            false if may_be_sparse && work(KernelKind::Sparse) < work(KernelKind::Blocked) => {
                KernelKind::Sparse
            }
            false => KernelKind::Blocked,
        }
    }

    /// A kernel of this `kind` that starts from these weights, and changes them.
    pub fn kernel<'a, T: Real>(
        &'a mut self,
        kind: KernelKind,
        simulation: &'a Simulation,
        measures: &'a [Measure],
        pool: &'a dyn ThreadPool,
    ) -> Box<dyn Kernel<T> + 'a> {
        self.has_lesions |= kind == KernelKind::General;
        let tiles: &mut dyn Any = &mut *self.tiles;
        dispatch!(self.cpu, simd => {
                    let home = tiles.downcast_mut().expect("a net keeps its precision");
                    if kind == KernelKind::Sparse {
        return Box::new(Sparse::with_home(simd, simulation, measures, pool, Some(home))) as Box<dyn Kernel<T>>;
        }
        Box::new(Blocked::with_home(simd, simulation, measures, kind, pool, Some(home))) as Box<dyn Kernel<T>>
                })
    }
}
