//! What a formula is, and the questions that decide whether one applies.

use crate::control::{Cancelled, Progress};
use crate::model::{Presentation, Requirement, Simulation, Test};
use crate::patterns::{Code, Coding, PatternSet, Source};

/// How far a theory holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Validity {
    /// At every size.
    Exact,
    /// As the net grows.
    Limit,
}

/// Gives the value after an epoch. It is asked about rising epochs.
type Values<'a> = Box<dyn FnMut(u64, &mut Progress) -> Result<f64, Cancelled> + 'a>;

/// The expectation of one variable. Nothing is computed until a value is asked for.
pub(super) struct Formula<'a> {
    pub validity: Validity,
    pub value: Values<'a>,
}

impl<'a> Formula<'a> {
    pub fn new(validity: Validity, mut value: impl FnMut(u64) -> f64 + 'a) -> Self {
        Self { validity, value: Box::new(move |epoch, progress| progress.check().map(|()| value(epoch))) }
    }

    /// One that has one value before any training, and another from the first epoch on.
    pub fn once_trained(validity: Validity, untrained: f64, trained: impl Fn() -> f64 + 'a) -> Self {
        let mut known = None;
        Self::new(
            validity,
            move |epoch| if epoch == 0 { untrained } else { *known.get_or_insert_with(&trained) },
        )
    }

    pub fn map(self, change: impl Fn(f64) -> f64 + 'a) -> Self {
        let Self { validity, mut value } = self;
        Self { validity, value: Box::new(move |epoch, progress| value(epoch, progress).map(&change)) }
    }
}

/// Whether the training needs nothing but what is `allowed`.
pub(super) fn needs_only(simulation: &Simulation, allowed: &[Requirement]) -> bool {
    simulation.requirements().unmet(|requirement| allowed.contains(&requirement)).is_none()
}

/// The codes of the inputs and the targets, if each replica draws its own independent pairs once, with no teacher.
pub(super) fn own_codes(set: &PatternSet) -> Option<[Code; 2]> {
    let &Source::Random { inputs: (_, inputs), targets: (_, targets), teacher: None, .. } = set.source()
    else {
        return None;
    };
    (!set.is_shared() && !set.is_fresh()).then_some([inputs, targets])
}

/// The same, if the pairs are not centred either, and every unit is drawn on its own.
pub(super) fn own_independent_codes(set: &PatternSet) -> Option<[Code; 2]> {
    own_codes(set).filter(|codes| {
        !set.is_centred() && !set.is_autoassociative() && codes.iter().all(|code| code.active.is_none())
    })
}

/// Whether each replica draws its own pairs of fair signs.
pub(super) fn has_own_fair_pairs(set: &PatternSet) -> bool {
    own_independent_codes(set) == Some([Code::SIGNS; 2])
}

/// How far the theory of Gaussian inputs holds for this many `inputs` of a code. Many fair signs behave nearly alike.
pub(super) fn as_gaussian(code: Code, inputs: usize) -> Option<Validity> {
    match code.coding {
        Coding::Gaussian => Some(Validity::Exact),
        _ => (code == Code::SIGNS && inputs >= 32).then_some(Validity::Limit),
    }
}

/// Whether a test's net inputs are the weights' own sums, with no bias, threshold, input noise or damage.
pub(super) fn is_clean(simulation: &Simulation, test: &Test) -> bool {
    let Presentation { threshold, noise, .. } = test.presentation;
    !simulation.network.bias && threshold == 0.0 && noise.input == 0.0 && !test.damage.is_any()
}
