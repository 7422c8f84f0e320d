//! Names random streams, and derives their starting states.

/// What a stream's draws are for.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    /// One stream for each input unit, one draw a trial.
    InputNoise,
    /// One stream for each output unit, one draw a trial.
    TargetNoise,
    /// Whether a stochastic unit fires: one stream for each output unit, one draw a trial.
    Firing,
    /// One stream, one draw a trial.
    Order,
    /// One stream for each output unit: a draw for each input, then one for the bias.
    StartingWeights,
    /// A generated set's inputs: one stream for each unit and one draw a pair, but for Gaussians, which share 16 streams.
    Inputs,
    /// A generated set's targets, likewise.
    Targets,
    /// A test's or a phase's noise on weights: one stream for each output unit, one draw an input.
    WeightNoise,
    /// Which weights it removes, likewise.
    WeightLesions,
    /// Which input units it removes: one stream, one draw an input.
    InputLesions,
    /// The teacher's weights, likewise.
    Teacher,
}

/// The draws of one sweep of recall come from this many streams, which the units take in turn.
pub(crate) const SWEEP_STREAMS: usize = 16;

/// A 128-bit hash of the words that name a stream, or some of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(u64, u64);

/// The finaliser of SplitMix64.
#[inline(always)]
const fn mix(word: u64) -> u64 {
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}

impl Key {
    const ROOT: Self = Self(0x243f_6a88_85a3_08d3, 0x1319_8a2e_0370_7344);
    const SEEDS: Self = Self::ROOT.and(0);
    const PHASES: Self = Self::ROOT.and(1);
    const TESTS: Self = Self::ROOT.and(2);
    const SETS: Self = Self::ROOT.and(3);
    /// The place of draws that belong to the network itself.
    pub const NETWORK: Self = Self::ROOT.and(4);

    /// A key for a part of what `self` names.
    #[inline(always)]
    pub const fn and(self, word: u64) -> Self {
        Self(mix(self.0 ^ word), mix(self.1.wrapping_add(word)))
    }

    fn named(self, name: &str) -> Self {
        name.bytes().fold(self.and(name.len() as u64), |key, byte| key.and(byte.into()))
    }

    /// One replica of one seed.
    #[inline(always)]
    pub const fn replica(seed: u64, replica: u64) -> Self {
        Self::SEEDS.and(seed).and(replica)
    }

    /// The place of a training phase's draws.
    pub const fn phase(index: usize) -> Self {
        Self::PHASES.and(index as u64)
    }

    /// The place of a test's draws. Add the epoch with [`Self::and`] for those drawn afresh each time.
    pub fn test(name: &str) -> Self {
        Self::TESTS.named(name)
    }

    /// The place of a generated pattern set's draws.
    pub fn set(name: &str) -> Self {
        Self::SETS.named(name)
    }

    /// The streams of this place that serve `purpose`.
    #[inline(always)]
    pub const fn to(self, purpose: Purpose) -> Self {
        self.and(purpose as u64)
    }

    /// A key for what `self` names at another `place`.
    pub(crate) const fn at(self, place: Self) -> Self {
        self.and(place.0).and(place.1)
    }

    /// The streams that serve `purpose` in one `sweep` of the recall of a `pair`, in the test at this place.
    pub(crate) const fn sweep(self, purpose: Purpose, pair: usize, sweep: u64) -> Self {
        self.to(purpose).and(pair as u64).and(sweep)
    }

    /// The starting state of one unit's stream among those that `self` names.
    #[inline(always)]
    pub(super) fn state(self, replica: Self, unit: usize) -> [u64; 2] {
        let unit = unit as u64;
        [
            mix(replica.0.wrapping_add(self.0.wrapping_add(unit.wrapping_mul(0x9e37_79b9_7f4a_7c15)))),
            mix(replica.1.wrapping_add(self.1.wrapping_add(unit.wrapping_mul(0xd1b5_4a32_d192_ed03)))),
        ]
    }
}
