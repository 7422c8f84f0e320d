//! Weights that are given: where each starts, and whether it learns.

/// What a connection can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// It follows the learning rule.
    Learns,
    /// It keeps its starting weight.
    Fixed,
    /// There is none, so its weight is always 0.
    Absent,
}

/// Starting weights and connections, each `[output][input]` with any bias as the last input.
#[derive(Clone, Debug)]
pub struct Wiring {
    fan_in: usize,
    size: usize,
    starts: Vec<f64>,
    spreads: Vec<f64>,
    links: Vec<Link>,
}

impl Wiring {
    /// `starts` holds the weights of each replica, or one set for all. A weight starts uniformly within its
    /// spread of that value. `spreads` is empty if all are 0, and `links` if all learn.
    pub fn new(
        outputs: usize,
        fan_in: usize,
        starts: Vec<f64>,
        mut spreads: Vec<f64>,
        mut links: Vec<Link>,
    ) -> Self {
        if spreads.iter().all(|&spread| spread == 0.0) {
            spreads = Vec::new();
        }
        if links.iter().all(|&link| link == Link::Learns) {
            links = Vec::new();
        }
        Self { fan_in, size: outputs * fan_in, starts, spreads, links }
    }

    /// Whether it says no more than that every weight starts at 0 and learns.
    pub fn is_plain(&self) -> bool {
        !self.is_masked() && !self.is_random() && self.starts.iter().all(|&start| start == 0.0)
    }

    /// Whether some connection does not learn.
    pub(crate) fn is_masked(&self) -> bool {
        !self.links.is_empty()
    }

    pub(crate) fn is_random(&self) -> bool {
        !self.spreads.is_empty()
    }

    /// Whether replicas differ by their draws alone.
    pub(crate) fn is_shared(&self) -> bool {
        self.starts.len() == self.size
    }

    pub(crate) fn link(&self, output: usize, input: usize) -> Link {
        self.links.get(output * self.fan_in + input).copied().unwrap_or(Link::Learns)
    }

    pub(crate) fn spread(&self, output: usize, input: usize) -> f64 {
        self.spreads.get(output * self.fan_in + input).copied().unwrap_or(0.0)
    }

    /// A starting weight, given its `draw` from `[-1, 1]`. Replicas past the last given one start as it does.
    pub(crate) fn start(&self, replica: u64, output: usize, input: usize, draw: f64) -> f64 {
        let first = (replica as usize).saturating_mul(self.size).min(self.starts.len() - self.size);
        self.starts[first + output * self.fan_in + input] + self.spread(output, input) * draw
    }

    /// The bytes that it holds.
    pub fn memory(&self) -> usize {
        8 * (self.starts.len() + self.spreads.len()) + self.links.len()
    }
}
