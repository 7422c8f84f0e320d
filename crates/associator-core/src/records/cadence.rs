//! Which epochs are recorded.

/// A rule for choosing epochs. The run's last epoch is always among them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Cadence {
    /// Only the last epoch.
    Last,
    /// Each phase's end.
    PhaseEnds,
    /// Epoch 0 and every k-th.
    Multiples(u64),
    /// Epoch 0, every k-th, and each phase's end.
    Every(u64),
    /// Epoch 0, the epochs `round(10^(k/10))`, and each phase's end.
    Log,
    /// These epochs, if the run reaches them, and each phase's end.
    Listed(Vec<u64>),
}

impl Cadence {
    /// The chosen epochs in order, given the epoch at which each phase ends.
    pub fn epochs(&self, phase_ends: &[u64]) -> Vec<u64> {
        let last = phase_ends.last().copied().unwrap_or(0);
        let mut epochs: Vec<u64> = match *self {
            Self::Listed(ref epochs) => epochs.iter().copied().filter(|&epoch| epoch <= last).collect(),
            Self::Last | Self::PhaseEnds => Vec::new(),
            Self::Multiples(step) | Self::Every(step) => {
                (0..=last / step).map(|count| count * step).collect()
            }
            Self::Log => {
                let steps = (0..).map(|k| 10f64.powf(f64::from(k) / 10.0).round() as u64);
                [0].into_iter().chain(steps.take_while(|&epoch| epoch <= last)).collect()
            }
        };
        match self {
            Self::Last | Self::Multiples(_) => epochs.push(last),
            Self::PhaseEnds | Self::Every(_) | Self::Log | Self::Listed(_) => epochs.extend(phase_ends),
        }
        epochs.sort();
        epochs.dedup();
        epochs
    }

    /// An upper bound on the length of [`Self::epochs`], found without listing a long run's epochs.
    pub fn most(&self, phase_ends: &[u64]) -> u64 {
        match self {
            Self::Multiples(step) | Self::Every(step) => {
                phase_ends.last().map_or(0, |last| last / step) + 1 + phase_ends.len() as u64
            }
            _ => self.epochs(phase_ends).len() as u64,
        }
    }
}
