//! The normal equations of sparse inputs, which are never written out.

use std::collections::HashMap;
use std::ops::Range;

use faer::Mat;
use fearless_simd::prelude::*;

use crate::model::Network;
use crate::patterns::{Events, Lists};
use crate::simd::{Cpu, Simd, dispatch, prefetch_item};

/// The different inputs of a set. Merging those that repeat saves work, and keeps sums short.
pub(super) struct Inputs {
    /// Each different input, with any bias unit.
    pub rows: Lists,
    /// For each unit, the rows that have it.
    pub columns: Lists,
    /// For each row, the events that have it as their input, with their frequencies as the values.
    events: Lists,
}

impl Inputs {
    pub fn new(events: &Events, network: &Network, frequency: impl Fn(usize) -> f64) -> Self {
        let (cues, mut numbers, mut members) =
            (&events.cues, HashMap::<_, _, foldhash::fast::FixedState>::default(), Vec::new());
        for event in (0..cues.count()).filter(|&event| frequency(event) > 0.0) {
            let values: &[u64] = bytemuck::cast_slice(cues.values.get(cues.span(event)).unwrap_or_default());
            let row = *numbers.entry((cues.get(event), values)).or_insert(members.len());
            members.resize_with(members.len().max(row + 1), Vec::new);
            members[row].push((event, frequency(event)));
        }
        let bias = network.bias.then_some((network.inputs, 1.0));
        let rows = Lists::of_rows(members.iter().map(|members| cues.row(members[0].0).chain(bias)));
        Self { columns: rows.transposed(network.fan_in()), events: Lists::of_rows(members), rows }
    }

    /// Gives each unit its entry in `numbers` as its number.
    pub fn renumber(&mut self, numbers: &[u32]) {
        self.rows.renumber(numbers);
        self.columns = self.rows.transposed(numbers.len());
    }

    /// The total frequency of each row.
    pub fn frequencies(&self) -> Vec<f64> {
        (0..self.rows.count()).map(|row| self.events.row(row).map(|(_, frequency)| frequency).sum()).collect()
    }

    /// `X' F T` for some `outputs`, as `[output][input]`, and the largest size of each one's targets.
    pub fn correlations(&self, cpu: Cpu, events: &Events, outputs: Range<usize>) -> (Mat<f64>, Vec<f64>) {
        let mut sums = Mat::zeros(outputs.len(), self.columns.count());
        let [mut total, mut target, mut largest] = [(); 3].map(|()| vec![0f64; outputs.len()]);
        dispatch!(cpu, simd => {
            for row in 0..self.rows.count() {
                total.fill(0.0);
                for (event, frequency) in self.events.row(row) {
                    target.fill(0.0);
                    events.add_target(event, outputs.start, &mut target);
                    add_scaled(simd, &mut total, frequency, &target);
                    for (largest, target) in largest.iter_mut().zip(&target) {
                        *largest = if target.abs() > *largest { target.abs() } else { *largest };
                    }
                }
                for (unit, value) in self.rows.row(row) {
                    add_scaled(simd, sums.col_as_slice_mut(unit), value, &total);
                }
            }
        });
        (sums, largest)
    }
}

/// The matrix `X' F X + ridge I`.
pub(super) struct Equations<'a> {
    pub inputs: &'a Inputs,
    /// `F`: one for each row of the inputs.
    pub frequencies: Vec<f64>,
    pub ridge: f64,
}

impl Equations<'_> {
    /// The diagonal of `X' F X`. A cue that is listed twice makes it a little low, which does no harm.
    pub fn diagonal(&self) -> Vec<f64> {
        let columns = &self.inputs.columns;
        let entry = |unit| columns.row(unit).map(|(row, value)| self.frequencies[row] * value * value).sum();
        (0..columns.count()).map(entry).collect()
    }

    /// Adds a `unit`'s column of `X' F X`, from the diagonal down, to `column`, which begins at the diagonal.
    pub fn add_column(&self, unit: usize, column: &mut [f64]) {
        for (row, own) in self.inputs.columns.row(unit) {
            for (other, value) in self.inputs.rows.row(row).filter(|&(other, _)| other >= unit) {
                column[other - unit] += self.frequencies[row] * own * value;
            }
        }
    }

    /// Sets `products` to the matrix times `weights`. Both are `[output][input]`.
    pub fn multiply(&self, cpu: Cpu, weights: &Mat<f64>, products: &mut Mat<f64>) {
        let mut nets = vec![0.0; weights.nrows()];
        dispatch!(cpu, simd => {
            for unit in 0..weights.ncols() {
                for (product, weight) in products.col_as_slice_mut(unit).iter_mut().zip(weights.col_as_slice(unit)) {
                    *product = self.ridge * weight;
                }
            }
            for (row, &frequency) in self.frequencies.iter().enumerate() {
                nets.fill(0.0);
                for (unit, value) in self.inputs.rows.row(row) {
                    // The products of the same unit are needed next.
                    let own = products.col_as_slice(unit);
                    (0..own.len()).step_by(8).for_each(|place| prefetch_item(own, place));
                    add_scaled(simd, &mut nets, value, weights.col_as_slice(unit));
                }
                for (unit, value) in self.inputs.rows.row(row) {
                    add_scaled(simd, products.col_as_slice_mut(unit), frequency * value, &nets);
                }
            }
        });
    }
}

/// `sums += factor * values`
#[inline(always)]
pub(super) fn add_scaled<S: Simd>(simd: S, sums: &mut [f64], factor: f64, values: &[f64]) {
    let (mut sums, values) = (sums.chunks_exact_mut(S::f64s::LEN), values.chunks_exact(S::f64s::LEN));
    let (factors, last_values) = (S::f64s::splat(simd, factor), values.remainder());
    for (sums, values) in sums.by_ref().zip(values) {
        S::f64s::from_slice(simd, values).mul_add(factors, S::f64s::from_slice(simd, sums)).store_slice(sums);
    }
    sums.into_remainder().iter_mut().zip(last_values).for_each(|(sum, value)| *sum += factor * value);
}
