//! Streams an array into a dataset, in row-major order and whole chunks.

use std::cell::RefCell;
use std::rc::Rc;

use rust_hdf5::{H5Dataset, H5Group, H5Type, Result};

use super::checksum::with_checksum;
use super::compress::{self, Compressor};

/// Readers fetch a chunk at a time, and their default cache holds 1 MiB.
const CHUNK_BYTES: u64 = 1 << 20;
/// For chunks smaller than this, the cost of bookkeeping becomes noticeable.
const SMALL_CHUNK_BYTES: u64 = 64 << 10;

thread_local! {
    /// The chunk being written. All arrays share this one buffer, so that it stays in the cache.
    static STORED: RefCell<Vec<u8>> = RefCell::default();
}

/// Writes one array. A chunk covers part of one axis and all of the later axes, so it is contiguous in row-major order.
pub(crate) struct ArrayWriter {
    pub dataset: Rc<H5Dataset>,
    compressor: Option<Rc<Compressor>>,
    /// A single value has no axes, and so no chunks.
    is_scalar: bool,
    value_bytes: usize,
    shape: Vec<u64>,
    /// The axis that chunks divide.
    split: usize,
    /// A chunk's extent along the `split` axis.
    extent: u64,
    /// The bytes in one step along the `split` axis.
    step_bytes: u64,
    /// The next chunk's place in the grid of chunks.
    chunk: Vec<u64>,
    /// The data received so far for the next chunk.
    pending: Vec<u8>,
}

impl ArrayWriter {
    /// `arrival` is the number of values that usually come at once. Chunks that match it need no copying.
    pub fn create<T: H5Type>(
        group: &H5Group,
        name: &str,
        shape: &[u64],
        fill: Option<T>,
        arrival: u64,
        compressor: Option<Rc<Compressor>>,
    ) -> Result<Self> {
        let (value_bytes, is_scalar) = (size_of::<T>() as u64, shape.is_empty());
        let shape = if is_scalar { &[1] } else { shape };
        let target = match arrival.saturating_mul(value_bytes) {
            bytes if bytes < SMALL_CHUNK_BYTES => 2 * SMALL_CHUNK_BYTES,
            bytes => bytes.min(CHUNK_BYTES),
        };
        let (mut split, mut step_bytes) = (shape.len() - 1, value_bytes);
        while split > 0 && step_bytes * shape[split] <= target {
            step_bytes *= shape[split];
            split -= 1;
        }
        let length = shape[split];
        let mut extent: u64 = 1 << (target / step_bytes).max(1).ilog2();
        // The last chunk along the axis is stored whole. If that would waste much, the axis is divided evenly.
        if length.next_multiple_of(extent) - length > length / 64 {
            extent = length.div_ceil(length.div_ceil(extent));
        }
        let chunk: Vec<u64> =
            std::iter::repeat_n(1, split).chain([extent]).chain(shape[split + 1..].iter().copied()).collect();
        let builder = match (group.new_dataset::<T>(), &compressor) {
            // A scalar is stored in the dataset's header, which has a checksum.
            (builder, _) if is_scalar => builder.scalar().compact(),
            (builder, compressor) => builder
                .shape(shape)
                .chunk(&chunk)
                .filter_pipeline(compress::filters(compressor.is_some(), size_of::<T>())),
        };
        let dataset = match fill {
            Some(fill) => builder.fill_value(fill),
            None => builder,
        };
        let (chunk, shape) = (vec![0; shape.len()], shape.to_vec());
        Ok(Self {
            dataset: dataset.create(name)?.into(),
            compressor,
            is_scalar,
            value_bytes: size_of::<T>(),
            shape,
            split,
            extent,
            step_bytes,
            chunk,
            pending: Vec::new(),
        })
    }

    pub fn append(&mut self, mut bytes: &[u8]) -> Result<()> {
        let full = (self.extent * self.step_bytes) as usize;
        while !bytes.is_empty() {
            let steps = self.extent.min(self.shape[self.split] - self.chunk[self.split] * self.extent);
            let missing = (steps * self.step_bytes) as usize - self.pending.len();
            let taken;
            (taken, bytes) = bytes.split_at(missing.min(bytes.len()));
            if taken.len() == full {
                self.write(taken)?;
            } else {
                self.pending.reserve_exact(full - self.pending.len());
                self.pending.extend(taken);
                if taken.len() < missing {
                    break;
                }
                self.pending.resize(full, 0);
                self.write(&self.pending)?;
                self.pending.clear();
            }
            self.advance();
        }
        Ok(())
    }

    fn write(&self, chunk: &[u8]) -> Result<()> {
        match &self.compressor {
            _ if self.is_scalar => self.dataset.write_raw_bytes(chunk),
            Some(compressor) => compressor.write(&self.dataset, &self.chunk, chunk, self.value_bytes),
            None => STORED.with_borrow_mut(|stored| {
                with_checksum(chunk, stored);
                self.dataset.write_chunk_raw_at(&self.chunk, stored, 0)
            }),
        }
    }

    fn advance(&mut self) {
        for axis in (0..=self.split).rev() {
            self.chunk[axis] += 1;
            if axis == 0
                || self.chunk[axis] * if axis == self.split { self.extent } else { 1 } < self.shape[axis]
            {
                return;
            }
            self.chunk[axis] = 0;
        }
    }

    /// Whether every value has been appended.
    pub fn is_complete(&self) -> bool {
        self.chunk[0] * if self.split == 0 { self.extent } else { 1 } >= self.shape[0]
    }
}
