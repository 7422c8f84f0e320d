//! Holds a pattern set as numbers, for each replica of a batch.

use std::ops::Range;

use super::draw::{Rows, Version};
use super::teacher::draw_teacher;
use super::{Events, PatternSet, Shelf};
use crate::control::{ThreadPool, share};
use crate::random::Key;
use crate::simd::{Aligned, Cpu, Lanes, MAX_LANES, Real, Simd};

/// One replica's rows of at least this many values begin on a cache line.
const LEAST_ALIGNED: usize = 256;

/// The pairs of one set, as rows of inputs, a constant 1 if the net has biases, and targets.
pub(crate) struct PatternMatrix<T> {
    /// `[replica][pair][unit]`, with one replica for a shared set. Spare values follow, so that a full
    /// vector can be read from anywhere. It is empty if the pairs are kept as lists.
    pub values: Aligned<T>,
    /// The distance between replicas: 0 for a shared set.
    pub replica_stride: usize,
    /// The distance between pairs.
    pub width: usize,
    rows: Rows,
    /// One replica's sparse code, if it is kept as lists.
    lists: Option<Events>,
    /// `[replica][output][input]`, with one replica for a shared set. It is empty if the set has no teacher.
    teachers: Vec<T>,
    /// The epoch or test that fresh pairs were last drawn for.
    occasion: Option<Key>,
    /// The values of other batches, if each replica has pairs of its own.
    shelf: Shelf<Aligned<T>>,
}

impl<T: Real> PatternMatrix<T> {
    /// Allocates room for `replicas` replicas, or with `None` keeps one replica's pairs as lists. A shared set is
    /// drawn immediately.
    pub fn new(
        cpu: Cpu,
        set: &PatternSet,
        seed: u64,
        bias: bool,
        replicas: Option<usize>,
        pool: &dyn ThreadPool,
    ) -> Self {
        let fan_in = set.inputs() + usize::from(bias);
        let outputs = set.outputs();
        let is_aligned = replicas == Some(1) && fan_in + outputs >= LEAST_ALIGNED;
        let width = (fan_in + outputs).next_multiple_of(if is_aligned { MAX_LANES } else { 1 });
        let rows =
            Rows { cpu, inputs: set.inputs(), fan_in, outputs, width, first_replica: Key::replica(seed, 0) };
        let size = set.count() * width;
        let copies = replicas.map_or(0, |replicas| if set.is_shared() { 1 } else { replicas });
        let mut values =
            if copies > 0 { Aligned::zeroed(copies * size + MAX_LANES) } else { Aligned::default() };
        // This sets the bias units. For a large set, the first touch of its pages is the slow part.
        share(pool, values.chunks_mut(1 << 18), &mut vec![(); pool.size()], |values, ()| {
            values.fill(T::one())
        });
        let teachers = set.teacher().map_or(0, |_| copies * set.inputs() * set.outputs());
        let mut matrix = Self {
            replica_stride: if set.is_shared() { 0 } else { size },
            lists: (copies == 0 && set.sparse_code().is_some()).then(Events::default),
            teachers: vec![T::zero(); teachers],
            occasion: None,
            shelf: Shelf::new(),
            values,
            width,
            rows,
        };
        if set.is_shared() {
            matrix.take_up(set, &[rows.first_replica]);
        }
        matrix
    }

    /// Moves on to other `replicas`, which have these `numbers`, unless the set is shared. Fresh pairs wait for [`Self::refresh`].
    pub fn redraw(&mut self, set: &PatternSet, replicas: &[Key], numbers: &[u64]) {
        if set.longest_replica().is_some() {
            let bytes = size_of_val(&self.values[..]);
            if self.shelf.exchange(numbers, &mut self.values, bytes) {
                return;
            }
            let version = Version { replica: replicas[0], occasion: Key::NETWORK, teacher: &[] };
            for (&number, values) in numbers.iter().zip(self.values.chunks_exact_mut(self.replica_stride)) {
                self.rows.draw(&set.of_replica(number), &[], version, values);
            }
        } else if !set.is_shared() {
            self.take_up(set, replicas);
        }
    }

    fn take_up(&mut self, set: &PatternSet, replicas: &[Key]) {
        if let Some((_, is_shared)) = set.teacher() {
            let Rows { cpu, inputs, first_replica, .. } = self.rows;
            for (&replica, weights) in replicas.iter().zip(self.teachers.chunks_mut(inputs * set.outputs())) {
                draw_teacher(cpu, if is_shared { first_replica } else { replica }, inputs, weights);
            }
        }
        self.occasion = None;
        if !set.is_fresh() {
            self.draw(set, replicas, Key::NETWORK);
        }
    }

    /// Draws a fresh set's pairs for the epoch or the test whose place is `occasion`. Other sets stay as they are.
    pub fn refresh(&mut self, set: &PatternSet, replicas: &[Key], occasion: Key) {
        if set.is_fresh() && self.occasion.replace(occasion) != Some(occasion) {
            self.draw(set, replicas, occasion);
        }
    }

    fn draw(&mut self, set: &PatternSet, replicas: &[Key], occasion: Key) {
        let mut teachers = self.teachers.chunks(set.inputs() * set.outputs());
        let mut version =
            |replica| Version { replica, occasion, teacher: teachers.next().unwrap_or_default() };
        if let Some(lists) = &mut self.lists {
            return self.rows.draw_lists(set, version(replicas[0]), lists);
        }
        for (&replica, values) in replicas.iter().zip(self.values.chunks_exact_mut(set.count() * self.width))
        {
            self.rows.draw(set, &set.offsets, version(replica), values);
        }
    }

    /// The pairs of `set` as lists, if they are kept so, or are given and can be listed.
    pub fn events<'a>(&'a self, set: &'a PatternSet) -> Option<&'a Events> {
        self.lists.as_ref().or_else(|| set.lists())
    }

    /// A replica's teacher, `[output][input]`. The set must have one.
    pub fn teacher(&self, replica: usize) -> &[T] {
        let size = self.rows.inputs * self.rows.outputs;
        &self.teachers[if self.replica_stride == 0 { 0 } else { replica * size }..][..size]
    }

    /// Like [`Self::pair`], however the pairs of `set` are kept. Lists are written out in `scratch`.
    pub fn whole_pair<'a>(
        &'a self,
        set: &PatternSet,
        replica: usize,
        pair: usize,
        scratch: &'a mut Vec<T>,
    ) -> (&'a [T], &'a [T]) {
        let Some(events) = self.only_lists(set) else {
            return self.pair(replica, pair);
        };
        scratch.clear();
        scratch.resize(self.rows.fan_in + self.rows.outputs, T::zero());
        let (input, target) = scratch.split_at_mut(self.rows.fan_in);
        input[self.rows.inputs..].fill(T::one());
        events.spread(pair, input, target);
        (input, target)
    }

    /// The pairs of `set` as lists, if they are kept in no other form.
    pub fn only_lists<'a>(&'a self, set: &'a PatternSet) -> Option<&'a Events> {
        self.values.is_empty().then(|| self.events(set))?
    }

    /// Fills `target` with a pair's, however the pairs of `set` are kept.
    #[inline(always)]
    pub fn read_target(&self, set: &PatternSet, replica: usize, pair: usize, target: &mut [f64]) {
        match self.only_lists(set) {
            Some(events) => {
                target.fill(0.0);
                events.add_target(pair, 0, target);
            }
            None => {
                target.iter_mut().zip(self.pair(replica, pair).1).for_each(|(to, from)| *to = from.wide())
            }
        }
    }

    /// The number of inputs, with any bias unit.
    pub fn fan_in(&self) -> usize {
        self.rows.fan_in
    }

    /// The pairs of several `matrices` of one replica, one after another.
    pub fn joined(matrices: &[Self]) -> Self {
        let pairs =
            Vec::from_iter(matrices.iter().map(|matrix| &matrix.values[..matrix.values.len() - MAX_LANES]))
                .concat();
        let mut values = Aligned::zeroed(pairs.len() + MAX_LANES);
        values[..pairs.len()].copy_from_slice(&pairs);
        Self {
            values,
            replica_stride: 0,
            lists: None,
            teachers: Vec::new(),
            shelf: Shelf::new(),
            ..matrices[0]
        }
    }

    /// The first replica's values, from a pair's targets to the end.
    #[inline(always)]
    pub fn targets_onward(&self, pair: usize) -> &[T] {
        &self.values[pair * self.width + self.rows.fan_in..]
    }

    /// One bit for each of at most 32 `units` of a two-valued pair, set where the unit is 1.
    #[inline(always)]
    pub fn bits<S: Simd>(&self, simd: S, replica: usize, pair: usize, units: Range<usize>) -> u32 {
        let values = &self.values[replica * self.replica_stride + pair * self.width + units.start..];
        Lanes::<S, T>::ones(simd, values, units.len())
    }

    /// A pair's input, with the bias unit, and its target.
    pub fn pair(&self, replica: usize, pair: usize) -> (&[T], &[T]) {
        self.values[replica * self.replica_stride + pair * self.width..]
            [..self.rows.fan_in + self.rows.outputs]
            .split_at(self.rows.fan_in)
    }
}
