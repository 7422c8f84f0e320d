//! Refuses exact answers, solved weights and teachers where the other settings leave them no meaning.

use associator_core::model::{Measure, Property, Simulation, Solver};

use crate::error::refuse;
use crate::{Experiment, Result};

pub(super) fn check(experiment: &Experiment, simulation: &Simulation) -> Result<()> {
    for (number, phase) in (1..).zip(&simulation.phases) {
        let has_lesions = simulation.phases[..number].iter().any(|earlier| earlier.damage.has_lesions());
        if let Some(solution) = phase.solution {
            check_solver(simulation, solution.solver, has_lesions, experiment.record.trials)
                .map_err(|error| error.in_table(format_args!("train.{number}")))?;
        }
    }
    check_exact_answers(experiment, simulation)?;
    check_teachers(experiment, simulation)
}

/// `has_lesions` says whether earlier training has removed connections, and `by_trial` whether each trial's outputs are kept.
pub(crate) fn check_solver(
    simulation: &Simulation,
    solver: Solver,
    has_lesions: bool,
    by_trial: bool,
) -> Result<()> {
    if by_trial {
        refuse!(
            "rule: \"{solver}\" learns all pairs at once, so it has no outputs by trial; test the net instead"
        );
    }
    let obstacle = match solver {
        _ if has_lesions => Some("earlier lesions"),
        Solver::LeastSquares => simulation.network.weight_range.map(|_| "`network.weight_range`"),
        Solver::MaxMargin => obstacle(simulation, Property::Margin),
    };
    obstacle.map_or(Ok(()), |obstacle| {
        refuse!("rule: \"{solver}\" cannot allow for {obstacle}; remove one of the two")
    })
}

/// A part of the net that a property takes no account of, if there is any.
fn obstacle(simulation: &Simulation, property: Property) -> Option<&'static str> {
    let network = &simulation.network;
    match property {
        Property::Rank | Property::StableLrate => None,
        Property::LeastSquaresTss if network.weight_range.is_some() => Some("`network.weight_range`"),
        _ if network.weight_range.is_some() && !network.is_non_negative() => {
            Some("`network.weight_range` other than [0, inf]")
        }
        _ if simulation.phases[0].presentation.threshold != 0.0 => Some("`network.threshold`"),
        Property::Margin if simulation.mask().is_some_and(|mask| mask.has_fixed()) => Some("fixed weights"),
        _ => None,
    }
}

fn check_exact_answers(experiment: &Experiment, simulation: &Simulation) -> Result<()> {
    for &property in experiment.analysis.iter().flat_map(|analysis| &analysis.compute) {
        if let Some(obstacle) = obstacle(simulation, property) {
            refuse!("analysis.compute: `{property}` cannot allow for {obstacle}; remove one of the two");
        }
    }
    if simulation.analysis.as_ref().is_some_and(|analysis| analysis.set().is_fresh()) {
        refuse!(
            "analysis.patterns: `fresh` pairs are never the same twice, so there is no one set to analyse"
        );
    }
    if experiment.record.measures.contains(&Measure::WeightDistance) {
        let is_fresh = simulation.tests.iter().any(|test| simulation.set(&test.presentation).is_fresh());
        if let Some(obstacle) =
            obstacle(simulation, Property::LeastSquaresTss).or(is_fresh.then_some("`fresh` pairs"))
        {
            refuse!("record.measures: `weight_distance` cannot allow for {obstacle}; remove one of the two");
        }
    }
    Ok(())
}

fn check_teachers(experiment: &Experiment, simulation: &Simulation) -> Result<()> {
    let mut sharing = simulation.sets.iter().filter_map(|set| set.teacher()).map(|(_, is_shared)| is_shared);
    let Some(first) = sharing.next() else {
        let wanted = experiment.record.measures.iter().find(|measure| measure.needs_teacher());
        return wanted
            .map_or(Ok(()), |measure| refuse!("record.measures: `{measure}` needs a set with a `teacher`"));
    };
    if sharing.any(|is_shared| is_shared != first) {
        refuse!(
            "a replica has one teacher for all its sets, so either all the sets that have a `teacher` are `shared`, or none"
        );
    }
    Ok(())
}
