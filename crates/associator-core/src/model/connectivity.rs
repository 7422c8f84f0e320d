//! Weights that are given: where each starts, and whether it learns.

use std::sync::Arc;

use crate::random::{Key, NoiseKind, Purpose, Stream};

/// What a connection can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
pub struct Connectivity {
    fan_in: usize,
    /// `[replica][output][input]`, for the first `given` outputs and inputs. Rows are `stride` apart.
    starts: Arc<Vec<f64>>,
    given: [usize; 2],
    stride: usize,
    /// The net's inputs. A weight beyond them is the bias, which is the last of its row.
    inputs: usize,
    spreads: Vec<f64>,
    links: Vec<Link>,
}

impl Connectivity {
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
        Self {
            fan_in,
            starts: starts.into(),
            given: [outputs, fan_in],
            stride: fan_in,
            inputs: fan_in,
            spreads,
            links,
        }
    }

    /// `starts` is for the first `given` outputs and inputs of a net with these `inputs`, and each of its rows ends in a bias.
    /// Other weights start at 0.
    pub fn partial((inputs, bias): (usize, bool), starts: Arc<Vec<f64>>, given: [usize; 2]) -> Self {
        let (spreads, links) = Default::default();
        Self {
            fan_in: inputs + usize::from(bias),
            starts,
            given,
            stride: given[1] + 1,
            inputs,
            spreads,
            links,
        }
    }

    /// Whether it says no more than that every weight starts at 0 and learns.
    pub fn is_plain(&self) -> bool {
        !self.is_masked() && self.starts_at_zero()
    }

    /// Whether every weight of every replica starts at 0.
    pub fn starts_at_zero(&self) -> bool {
        !self.is_random() && self.starts.iter().all(|&start| start == 0.0)
    }

    /// The first replica's starting weights and biases, and the most that a draw moves one. The other replicas'
    /// are left out, since how many of them there are must not change a replica's results.
    pub fn first_starts(&self) -> (&[f64], f64) {
        (&self.starts[..self.given[0] * self.stride], self.spreads.iter().copied().fold(0.0, f64::max))
    }

    /// Whether some connection does not learn.
    pub(crate) fn is_masked(&self) -> bool {
        !self.links.is_empty()
    }

    /// The size of the uniform draw that each weight of `network` starts from. `given` weights then take its place.
    pub(crate) fn starting_draw(network: &super::Network, given: Option<&Self>) -> f64 {
        given.map_or(network.init, |given| given.is_random().into())
    }

    /// Whether some weight starts from a random draw.
    pub fn is_random(&self) -> bool {
        !self.spreads.is_empty()
    }

    /// Whether replicas differ by their draws alone.
    pub(crate) fn is_shared(&self) -> bool {
        self.starts.len() == self.given[0] * self.stride
    }

    pub(crate) fn link(&self, output: usize, input: usize) -> Link {
        self.links.get(output * self.fan_in + input).copied().unwrap_or(Link::Learns)
    }

    pub(crate) fn spread(&self, output: usize, input: usize) -> f64 {
        self.spreads.get(output * self.fan_in + input).copied().unwrap_or(0.0)
    }

    /// A starting weight, given its `draw` from `[-1, 1]`. Replicas past the last given one start as it does.
    pub(crate) fn start(&self, replica: u64, output: usize, input: usize, draw: f64) -> f64 {
        if output >= self.given[0] || (self.given[1]..self.inputs).contains(&input) {
            return 0.0;
        }
        let size = self.given[0] * self.stride;
        let first = (replica as usize).saturating_mul(size).min(self.starts.len() - size);
        self.starts[first + output * self.stride + input.min(self.stride - 1)]
            + self.spread(output, input) * draw
    }

    /// One output unit's starting weights in `replica`, with its draws taken.
    pub(crate) fn starting_weights(
        &self,
        seed: u64,
        replica: u64,
        output: usize,
    ) -> impl Iterator<Item = f64> {
        let mut stream =
            Stream::new(Key::NETWORK.to(Purpose::StartingWeights), Key::replica(seed, replica), output);
        (0..self.fan_in)
            .map(move |input| self.start(replica, output, input, stream.noise(NoiseKind::Uniform)))
    }

    /// The bytes that it holds.
    pub fn memory(&self) -> usize {
        8 * (self.starts.len() + self.spreads.len()) + self.links.len()
    }
}
