//! What conditions must have in common to share the lanes of a batch.
//!
//! A setting is either part of the structure, or a number that each lane holds for itself. The settings are taken
//! apart without `..`, so a new field does not compile until it is classed here. For most numbers, whether they
//! are 0 is part of the structure, since it decides what code runs.

use std::sync::Arc;

use super::{Damage, Learning, Network, Noise, Phase, Presentation, Simulation, Test};

/// Equal for simulations of one experiment that differ only in numbers that lanes can hold.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Structure(Vec<u64>);

impl Structure {
    fn add_flags<const N: usize>(&mut self, flags: [bool; N]) {
        self.0.push(flags.into_iter().fold(0, |bits, flag| bits << 1 | u64::from(flag)));
    }

    fn add_address<T>(&mut self, shared: Option<&Arc<T>>) {
        self.0.push(shared.map_or(0, |shared| Arc::as_ptr(shared).addr() as u64));
    }

    fn add_pass(&mut self, simulation: &Simulation, damage: &Damage, presentation: &Presentation) {
        let Damage { lesion_weights, lesion_inputs, weight_noise } = *damage;
        let Presentation { set, training_set, noise, activation, temp, threshold, margin, target, readout } =
            *presentation;
        let Noise { kind, input: input_noise, target: target_noise } = noise;
        self.0.extend([set as u64, training_set as u64, activation as u64, kind as u64, target.to_bits()]);
        self.0.extend([readout.steps, readout.update as u64, readout.winners.into()]);
        let sizes =
            [lesion_weights, lesion_inputs, weight_noise, threshold, margin, input_noise, target_noise];
        self.add_flags(sizes.map(|size| size != 0.0));
        // What undoes the centring of curved units depends on these, and all lanes share it.
        if activation.is_curved() && !simulation.sets[training_set].target_means().is_empty() {
            self.0.extend([temp.to_bits(), simulation.weight_scale.to_bits()]);
        }
    }
}

impl Simulation {
    /// What a simulation must match to share a batch with this one.
    pub fn structure(&self) -> Structure {
        let Self {
            seed,
            precision,
            network,
            connectivity,
            sets,
            phases,
            tests,
            recentred_tests,
            groupings,
            // Each condition is analysed on its own. All have the same intervals, and the sets decide the traces.
            analysis: _,
            interval: _,
            traces: _,
            // Each lane has its own.
            weight_scale: _,
            starting_rounding: _,
            // The sets decide them.
            levels: _,
        } = self;
        let Network { inputs, outputs, bias, init, weight_range, self_connections } = *network;
        let mut structure = Structure(Vec::with_capacity(64));
        structure.0.extend([*seed, *precision as u64, inputs as u64, outputs as u64, sets.len() as u64]);
        structure.add_flags([bias, init > 0.0, weight_range.is_some(), self_connections]);
        structure.add_address(connectivity.as_ref());
        sets.iter().for_each(|set| structure.add_address(Some(set)));
        groupings.iter().for_each(|grouping| structure.add_address(grouping.as_ref()));
        for Phase { key: _, damage, presentation, solution, learning, epochs, order, ecrit } in phases {
            let Learning { rule, lrate, absent_lrate, lrate_halved_after, normalize, decay, salience } =
                learning;
            structure.add_pass(self, damage, presentation);
            structure.0.extend(solution.map_or([0; 2], |own| [1 + own.solver as u64, own.ridge.to_bits()]));
            structure.0.extend([*epochs, *order as u64, *rule as u64]);
            structure.add_flags([
                *ecrit > 0.0,
                absent_lrate != lrate,
                lrate_halved_after.is_some(),
                *normalize,
                *decay > 0.0,
                salience.is_some(),
            ]);
        }
        for Test { key: _, damage, presentation, candidates } in
            tests.iter().chain(recentred_tests.iter().flatten())
        {
            structure.0.push(candidates.map_or(0, |set| 1 + set as u64));
            structure.add_pass(self, damage, presentation);
        }
        structure
    }
}
