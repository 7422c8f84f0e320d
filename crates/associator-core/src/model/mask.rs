//! Which connections are absent or fixed, whether a network file or `self_connections` says so.

use std::collections::HashMap;

use super::{Connectivity, Link, Network};

/// The connections of a net in which some do not learn.
#[derive(Clone, Copy, Debug)]
pub struct Mask<'a> {
    network: Network,
    given: Option<&'a Connectivity>,
}

impl<'a> Mask<'a> {
    pub(super) fn new(network: &Network, given: Option<&'a Connectivity>) -> Option<Self> {
        let given = given.filter(|given| given.is_masked());
        (given.is_some() || !network.self_connections).then_some(Self { network: *network, given })
    }

    /// The network file's connections, if some of those do not learn.
    pub(crate) fn given(self) -> Option<&'a Connectivity> {
        self.given
    }

    /// What one connection can do. The input after the last is the bias unit.
    pub(crate) fn link(self, output: usize, input: usize) -> Link {
        if output == input && !self.network.self_connections {
            return Link::Absent;
        }
        self.given.map_or(Link::Learns, |given| given.link(output, input))
    }

    /// Whether any connection has a weight that never changes.
    pub fn has_fixed(self) -> bool {
        let is_fixed =
            |output| (0..self.network.fan_in()).any(|input| self.link(output, input) == Link::Fixed);
        self.given.is_some() && (0..self.network.outputs).any(is_fixed)
    }

    /// The output units in groups that have the same connections, each with its links.
    pub(crate) fn unit_groups(self) -> Vec<(Vec<Link>, Vec<usize>)> {
        let mut groups = HashMap::<Vec<Link>, Vec<usize>>::new();
        for output in 0..self.network.outputs {
            let links = (0..self.network.fan_in()).map(|input| self.link(output, input));
            groups.entry(links.collect()).or_default().push(output);
        }
        let mut groups = Vec::from_iter(groups);
        groups.sort_by_key(|(_, outputs)| outputs[0]);
        groups
    }
}
