//! Moves points into the arrays of a result, whose axes may be longer than this condition's.

use std::ops::Range;

use super::{Layout, RecordedArray};
use crate::simd::{Aligned, Cpu, Lanes, MAX_LANES, Real, Simd, dispatch};

const STAGING_BYTES: usize = 128 << 10;

/// Evenly spaced points that become neighbouring values.
#[derive(Clone, Copy, Debug)]
struct Segment {
    point: usize,
    step: usize,
    place: usize,
    length: usize,
}

/// Where the points of one variable go in an array `[epoch][row][column]`. The rest of it is NaN.
#[derive(Clone, Debug)]
pub struct Placement {
    segments: Vec<Segment>,
    size: usize,
    padded: bool,
}

impl Placement {
    /// `epochs` and `extent` describe the array, and cover `variable`. With no variable it is all NaN.
    pub fn new(
        layout: &Layout,
        variable: Option<&RecordedArray>,
        epochs: &[u64],
        extent: [usize; 2],
    ) -> Self {
        let mut segments: Vec<Segment> = Vec::new();
        if let Some(&RecordedArray { group, extent: [rows, columns], column, .. }) = variable {
            let section = layout.section(group);
            let (pieces, length) = if columns == extent[1] { (1, rows * columns) } else { (rows, columns) };
            let step = if pieces * length == 1 { section.width } else { 1 };
            let mut slot = 0;
            for (row, epoch) in layout.marks(group).enumerate() {
                slot += epochs[slot..].iter().take_while(|&&other| other < epoch).count();
                for piece in 0..pieces {
                    let point = section.first + row * section.width + column + piece * length;
                    let place = (slot * extent[0] + piece) * extent[1];
                    match segments.last_mut() {
                        Some(last)
                            if (last.point + last.length * step, last.place + last.length)
                                == (point, place) =>
                        {
                            last.length += length;
                        }
                        _ => segments.push(Segment { point, step, place, length }),
                    }
                }
            }
        }
        let size = epochs.len() * extent[0] * extent[1];
        let padded = segments.iter().map(|segment| segment.length).sum::<usize>() < size;
        Self { segments, size, padded }
    }

    /// The range of points that already form the whole array in order, if there is such a range.
    pub(crate) fn as_stretch(&self) -> Option<Range<usize>> {
        let [Segment { point, step: 1, length, .. }] = self.segments[..] else { return None };
        (!self.padded).then_some(point..point + length)
    }

    /// Appends the array whose value at each point is `value(point)`.
    pub fn append_summary(&self, array: &mut Vec<f64>, value: impl Fn(usize) -> f64) {
        let start = array.len();
        array.resize(start + self.size, f64::NAN);
        self.place(&mut array[start..], value);
    }

    fn place<T>(&self, array: &mut [T], value: impl Fn(usize) -> T) {
        for &Segment { point, step, place, length } in &self.segments {
            for (index, slot) in array[place..][..length].iter_mut().enumerate() {
                *slot = value(point + index * step);
            }
        }
    }

    /// Appends one array for each of the first `replicas` lanes of `batch`, which is `[point][lane]`.
    pub(crate) fn append_batch<T: Real>(
        &self,
        cpu: Cpu,
        batch: &[T],
        lanes: usize,
        replicas: usize,
        staging: &mut Values,
        values: &mut Values,
    ) {
        let arrays = values.grow::<T>(replicas * self.size);
        // Scattered stores miss the cache in memory that the writer last used, so stage them and make one long copy.
        if lanes > 1 && size_of_val(arrays) <= STAGING_BYTES {
            staging.reset(size_of_val(arrays));
            let staging = staging.grow(arrays.len());
            self.fill(cpu, batch, lanes, replicas, staging);
            arrays.copy_from_slice(staging);
        } else {
            self.fill(cpu, batch, lanes, replicas, arrays);
        }
    }

    fn fill<T: Real>(&self, cpu: Cpu, batch: &[T], lanes: usize, replicas: usize, arrays: &mut [T]) {
        if self.padded {
            arrays.fill(T::nan());
        }
        if lanes == 1 {
            self.place(arrays, |point| batch[point]);
        } else {
            dispatch!(cpu, simd => self.transpose(simd, batch, arrays, replicas));
        }
    }

    #[inline(always)]
    fn transpose<S: Simd, T: Real>(&self, simd: S, batch: &[T], arrays: &mut [T], replicas: usize) {
        let lanes = Lanes::<S, T>::LEN;
        for &Segment { point, step, place, length } in &self.segments {
            if length < lanes || replicas < lanes {
                for (lane, array) in arrays.chunks_exact_mut(self.size).enumerate() {
                    for (index, slot) in array[place..][..length].iter_mut().enumerate() {
                        *slot = batch[(point + index * step) * lanes + lane];
                    }
                }
                continue;
            }
            // The last square overlaps the one before it.
            for first in (0..length).step_by(lanes).map(|first| first.min(length - lanes)) {
                let mut square = [Lanes::zero(simd); MAX_LANES];
                let points = &batch[(point + first * step) * lanes..];
                for index in 0..lanes {
                    square[index] = Lanes::load(simd, &points[index * step * lanes..]);
                }
                let (square, arrays) = (Lanes::transposed(square), &mut arrays[place + first..]);
                for lane in 0..lanes {
                    square[lane].store(&mut arrays[lane * self.size..]);
                }
            }
        }
    }
}

/// A reusable buffer of `f32` or `f64` values.
#[derive(Debug, Default)]
pub struct Values {
    /// The storage. It never shrinks, so reusing it needs no clearing.
    memory: Aligned<u8>,
    /// The bytes in use.
    used: Range<usize>,
    /// The number of bytes that the last reset asked for.
    room: usize,
}

impl Values {
    /// The values, in the machine's byte order.
    pub fn bytes(&self) -> &[u8] {
        &self.memory[self.used.clone()]
    }

    /// Drops the values, and makes room for this many bytes.
    pub(crate) fn reset(&mut self, bytes: usize) {
        (self.used, self.room) = (0..0, bytes);
        if self.memory.len() < bytes.max(1) {
            self.memory = Aligned::default();
            self.memory = Aligned::zeroed(bytes.max(1));
        }
    }

    /// Appends `count` values within the reserved room, and returns them. Their contents are arbitrary.
    pub(crate) fn grow<T: Real>(&mut self, count: usize) -> &mut [T] {
        let start = self.used.end;
        self.used.end += count * size_of::<T>();
        bytemuck::cast_slice_mut(&mut self.memory[start..self.used.end])
    }

    /// The number of bytes reserved.
    pub(crate) fn room(&self) -> usize {
        self.room
    }

    /// Swaps buffers with `other`, and keeps only the range `bytes` of its contents.
    pub(crate) fn adopt(&mut self, other: &mut Self, bytes: Range<usize>) {
        std::mem::swap(self, other);
        self.used = bytes;
    }
}
