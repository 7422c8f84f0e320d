//! Compresses chunks on threads of their own, and writes them in the order that they came.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::mpsc::Receiver;

use rust_hdf5::format::FormatResult;
use rust_hdf5::format::messages::filter::{FILTER_FLETCHER32, Filter, FilterPipeline, apply_filters};
use rust_hdf5::{H5Dataset, Hdf5Error, Result};

use crate::system::threads::Pool;

const DEFLATE_LEVEL: u32 = 2;

/// The HDF5 filters: a byte shuffle and deflate if `compresses` is set, then a checksum. Every reader has them.
pub(crate) fn filters(compresses: bool, value_bytes: usize) -> FilterPipeline {
    let mut pipeline = FilterPipeline::none();
    if compresses {
        pipeline = FilterPipeline::shuffle_deflate(DEFLATE_LEVEL);
        pipeline.filters[0].cd_values = vec![value_bytes as u32];
    }
    pipeline.filters.push(Filter { id: FILTER_FLETCHER32, flags: 0, cd_values: Vec::new(), name: None });
    pipeline
}

struct Pending {
    dataset: Rc<H5Dataset>,
    place: Vec<u64>,
    compressed: Receiver<FormatResult<Vec<u8>>>,
}

pub(crate) struct Compressor {
    pool: Pool,
    most_pending: usize,
    pending: RefCell<VecDeque<Pending>>,
}

impl Compressor {
    pub fn new(threads: usize) -> crate::Result<Self> {
        Ok(Self { pool: Pool::new(threads)?, most_pending: 4 * threads, pending: RefCell::default() })
    }

    pub fn write(
        &self,
        dataset: &Rc<H5Dataset>,
        place: &[u64],
        chunk: &[u8],
        value_bytes: usize,
    ) -> Result<()> {
        let (chunk, filters) = (chunk.to_vec(), filters(true, value_bytes));
        let compressed = self.pool.submit(move || apply_filters(&filters, &chunk));
        self.pending.borrow_mut().push_back(Pending {
            dataset: dataset.clone(),
            place: place.to_vec(),
            compressed,
        });
        self.write_all_but(self.most_pending)
    }

    pub fn finish(&self) -> Result<()> {
        self.write_all_but(0)
    }

    fn write_all_but(&self, newest: usize) -> Result<()> {
        let mut pending = self.pending.borrow_mut();
        let oldest = pending.len().saturating_sub(newest);
        pending.drain(..oldest).try_for_each(|Pending { dataset, place, compressed }| {
            let bytes = compressed
                .recv()
                .map_err(|_| Hdf5Error::InvalidState("a compression thread failed".into()))??;
            dataset.write_chunk_raw_at(&place, &bytes, 0)
        })
    }
}
