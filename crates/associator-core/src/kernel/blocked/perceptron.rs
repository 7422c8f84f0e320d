//! Threshold, sign and stochastic units in pattern space, in whole numbers.
//!
//! Each unit keeps its net input for every pair, in steps of one error's change. A right answer costs one
//! comparison, and a wrong one adds or subtracts a row of the Gram matrix. Nothing is ever rounded.

use std::ops::AddAssign;

use bytemuck::Pod;

use super::gram::LINE;
use super::products::Rows;
use crate::control::{Archive, Persist, persist};
use crate::simd::{Aligned, Simd, set_bits, vectorized};

/// Units that go through the trials together: their net inputs share the level-1 cache and each fetched row.
const GROUP: usize = 16;

/// One bit for each unit of a tile.
pub(super) type Units = u64;

trait Integer: Pod + Default + Ord + AddAssign + From<i16> + Into<i64> {
    const MOST: i64;
}

impl Integer for i16 {
    const MOST: i64 = i16::MAX as i64;
}
impl Integer for i32 {
    const MOST: i64 = i32::MAX as i64;
}
impl Integer for i64 {
    const MOST: i64 = i64::MAX;
}

/// `[unit][pair]`, in the narrowest type that has held them so far.
enum Nets {
    Short(Aligned<i16>),
    Medium(Aligned<i32>),
    Long(Aligned<i64>),
}

macro_rules! with_nets {
    ($nets:expr, |$values:ident| $body:expr) => {
        match $nets {
            Nets::Short($values) => $body,
            Nets::Medium($values) => $body,
            Nets::Long($values) => $body,
        }
    };
}

pub(super) struct Perceptrons {
    nets: Nets,
    state: State,
}

struct State {
    units: usize,
    stride: usize,
    /// No entry of the Gram matrix is larger.
    fan_in: i64,
    /// `[pair]`: the units that should be on.
    targets: Vec<Units>,
    /// `[unit]`: changes that surely cannot overflow.
    headroom: [i64; Units::BITS as usize],
    /// Units whose headroom is used up.
    tight: Units,
    /// Units that may still err. The others are known to be right on every pair.
    unsettled: Units,
    /// Units that have erred in this epoch.
    erred: Units,
}

/// What to do with some trials.
pub(super) struct Run<'a> {
    pub pairs: &'a [u32],
    pub gram: Rows<'a, i16>,
    /// `[trial][unit]`: a unit is on if its net input is above this. If it is empty, all are 0.
    pub cutoffs: &'a [[i32; Units::BITS as usize]],
    pub learn: bool,
    /// `[trial]`: gets the units that were wrong.
    pub wrong: &'a mut [Units],
}

impl Perceptrons {
    pub fn new(units: usize, fan_in: usize, targets: Vec<Units>) -> Self {
        let stride = Aligned::<i16>::stride(targets.len());
        let state = State {
            units,
            stride,
            fan_in: fan_in as i64,
            targets,
            headroom: [0; _],
            tight: Units::MAX,
            unsettled: Units::MAX >> (64 - units),
            erred: 0,
        };
        Self { nets: Nets::Short(Aligned::zeroed(units * stride)), state }
    }

    pub fn net(&self, unit: usize, pair: usize) -> i64 {
        fn wide(value: impl Integer) -> i64 {
            value.into()
        }
        with_nets!(&self.nets, |nets| wide(nets[unit * self.state.stride + pair]))
    }

    pub fn targets(&self, pair: usize) -> Units {
        self.state.targets[pair]
    }

    /// Makes ready for a phase that may have other pairs.
    pub fn unsettle(&mut self) {
        self.state.unsettled = Units::MAX >> (64 - self.state.units);
    }

    /// If the epoch `is_conclusive`, a unit that made no error in it will make none in the rest of the phase.
    pub fn end_epoch(&mut self, is_conclusive: bool) {
        if is_conclusive {
            self.state.unsettled &= self.state.erred;
        }
        self.state.erred = 0;
    }

    pub fn run<S: Simd>(&mut self, simd: S, mut run: Run) {
        run.wrong.fill(0);
        let mut waiting = self.state.unsettled;
        while waiting != 0 {
            let rest = (0..GROUP).fold(waiting, |units, _| units & units.wrapping_sub(1));
            let mut trial = 0;
            while let Some(stuck) =
                with_nets!(&mut self.nets, |nets| self.state.run(simd, nets, waiting ^ rest, trial, &mut run))
            {
                self.nets = match &self.nets {
                    Nets::Short(nets) => Nets::Medium(widened(nets)),
                    Nets::Medium(nets) => Nets::Long(widened(nets)),
                    Nets::Long(_) => unreachable!("that would take 2^48 errors"),
                };
                trial = stuck;
            }
            waiting = rest;
        }
    }
}

fn widened<I: Integer, Wide: Integer + From<I>>(nets: &[I]) -> Aligned<Wide> {
    let mut wide = Aligned::zeroed(nets.len());
    wide.iter_mut().zip(nets).for_each(|(wide, &net)| *wide = Wide::from(net));
    wide
}

impl State {
    /// Takes `group` through the trials from `first` on. Returns the trial at which `I` became too narrow.
    #[inline(never)]
    fn run<S: Simd, I: Integer>(
        &mut self,
        simd: S,
        nets: &mut [I],
        group: Units,
        first: usize,
        run: &mut Run,
    ) -> Option<usize> {
        let (stride, lines) = (self.stride, self.targets.len().div_ceil(LINE));
        let mut members = [(0, 0); GROUP];
        members.iter_mut().zip(set_bits(group)).for_each(|(member, unit)| *member = (unit * stride, unit));
        let (members, nets) = (&members[..group.count_ones() as usize], &mut nets[..self.units * stride]);
        vectorized!(simd, {
            for (trial, (&pair, all_wrong)) in
                run.pairs.iter().zip(run.wrong.iter_mut()).enumerate().skip(first)
            {
                let (pair, mut on) = (pair as usize, 0);
                if let Some(cutoffs) = run.cutoffs.get(trial) {
                    // Stochastic units never settle, so the members are consecutive.
                    let (start, first) = members[0];
                    let (own, cutoffs) = (&nets[start + pair..], &cutoffs[first..][..members.len()]);
                    for (member, &cutoff) in cutoffs.iter().enumerate().rev() {
                        on = 2 * on + Units::from(own[member * stride].into() > i64::from(cutoff));
                    }
                    on <<= first;
                } else {
                    for &(start, unit) in members {
                        on |= Units::from(nets[start + pair] > I::default()) << unit;
                    }
                }
                let wrong = (on ^ self.targets[pair]) & group;
                if wrong == 0 {
                    continue;
                }
                *all_wrong |= wrong;
                self.erred |= wrong;
                if !run.learn {
                    continue;
                }
                // Every unit's room is checked before any changes, so that the trial can be taken again.
                if self.tight & wrong != 0 && !self.find_room(nets, wrong) {
                    return Some(trial);
                }
                let row = &run.gram.row(pair).as_chunks::<LINE>().0[..lines];
                for unit in set_bits(wrong) {
                    let (nets, upward) =
                        (&mut nets[unit * stride..].as_chunks_mut::<LINE>().0[..lines], on >> unit & 1 == 0);
                    // `(x ^ flip) - flip` negates without a branch, which could not be predicted.
                    let flip = -i16::from(!upward);
                    for (nets, row) in nets.iter_mut().zip(row) {
                        let row = *row;
                        for place in 0..LINE {
                            nets[place] += I::from((row[place] ^ flip).wrapping_sub(flip));
                        }
                    }
                    self.headroom[unit] -= 1;
                    self.tight |= Units::from(self.headroom[unit] == 0) << unit;
                }
            }
            None
        })
    }

    /// Measures the headroom of those of `units` that have none left. Returns whether all have some.
    #[inline(always)]
    fn find_room<I: Integer>(&mut self, nets: &[I], units: Units) -> bool {
        for unit in set_bits(self.tight & units) {
            let (mut lowest, mut highest) = (I::default(), I::default());
            for &net in &nets[unit * self.stride..][..self.stride] {
                (lowest, highest) = (lowest.min(net), highest.max(net));
            }
            self.headroom[unit] = (I::MOST - highest.into().max(-lowest.into())) / self.fan_in;
            self.tight &= !(Units::from(self.headroom[unit] > 0) << unit);
        }
        self.tight & units == 0
    }
}

impl Persist for Perceptrons {
    fn persist(&mut self, archive: &mut Archive) -> std::io::Result<()> {
        let mut bytes = with_nets!(&self.nets, |nets| size_of_val(&nets[0]));
        bytes.persist(archive)?;
        if archive.is_loading() {
            let length = self.state.units * self.state.stride;
            self.nets = match bytes {
                2 => Nets::Short(Aligned::zeroed(length)),
                4 => Nets::Medium(Aligned::zeroed(length)),
                _ => Nets::Long(Aligned::zeroed(length)),
            };
        }
        with_nets!(&mut self.nets, |nets| archive.values(nets))?;
        archive.values(&mut self.state.headroom)?;
        persist!(archive, self.state.tight, self.state.unsettled, self.state.erred)
    }
}
