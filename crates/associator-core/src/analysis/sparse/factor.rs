//! A Cholesky factor of sparse normal equations.
//!
//! Rare cues occur with few others, so they are eliminated first and their columns stay short. That leaves a *core* of
//! cues that are all connected, which is factorised as a dense matrix.

use std::ops::Range;

use faer::{Mat, MatMut};

use super::equations::{Equations, Inputs, add_scaled};
use crate::analysis::cholesky::Cholesky;
use crate::control::{Cancelled, Progress, ThreadPool};
use crate::patterns::Lists;
use crate::simd::{Cpu, dispatch, set_bits};

/// The most inputs for which a factor is tried, and the most in its core.
const MOST_INPUTS: usize = 40_000;
const LARGEST_CORE: usize = 18_000;
/// A column is quicker in the core once it has more than one in this many of the rows that are left.
const ROWS_PER_ENTRY: usize = 12;
const PANEL: usize = 192;

/// About the most bytes that a factor for this many `inputs` takes.
pub(super) fn memory(inputs: usize) -> f64 {
    let (graph, core) = (inputs as f64, inputs.min(LARGEST_CORE) as f64);
    if inputs > MOST_INPUTS { 0.0 } else { graph * graph / 2.0 + 4.0 * core * (core + PANEL as f64) }
}

/// An order of elimination, by least degree.
pub(super) struct Elimination {
    /// For each unit, its place in the order.
    pub places: Vec<u32>,
    /// For each place before the core, the later places at which its column has entries, in order.
    columns: Lists,
}

impl Elimination {
    /// Finds one, unless the factor would be too large.
    pub fn new(cpu: Cpu, inputs: &Inputs, progress: &mut Progress) -> Result<Option<Self>, Cancelled> {
        let (units, words) = (inputs.columns.count(), inputs.columns.count().div_ceil(64));
        if units > MOST_INPUTS {
            return Ok(None);
        }
        // Each unit has a bit for itself, and for every unit that is left and is connected with it.
        let (mut graph, mut degrees) = (vec![0u64; units * words], Vec::new());
        for (unit, bits) in graph.chunks_exact_mut(words).enumerate() {
            let others = inputs.columns.get(unit).iter().flat_map(|&row| inputs.rows.get(row as usize));
            others.chain([&(unit as u32)]).for_each(|&other| bits[other as usize / 64] |= 1 << (other % 64));
            degrees.push(bits.iter().map(|word| word.count_ones()).sum::<u32>());
            if unit % 256 == 0 {
                progress.check()?;
            }
        }
        let (mut order, mut neighbours) = (Vec::new(), Vec::new());
        dispatch!(cpu, _simd => {
            while order.len() < units {
                let least = degrees.iter().copied().fold(u32::MAX, u32::min);
                if (least as usize - 1) * ROWS_PER_ENTRY > units - order.len() {
                    break;
                }
                let unit = degrees.iter().position(|&degree| degree == least).unwrap_or(0);
                let mut own = graph[unit * words..][..words].to_vec();
                own[unit / 64] ^= 1 << (unit % 64);
                let others = Vec::from_iter((0..words).flat_map(|word| set_bits(own[word]).map(move |bit| 64 * word + bit)));
                for &other in &others {
                    let (bits, mut degree) = (&mut graph[other * words..][..words], 0);
                    bits[unit / 64] ^= 1 << (unit % 64);
                    for (word, own) in bits.iter_mut().zip(&own) {
                        *word |= own;
                        degree += u64::from(word.count_ones());
                    }
                    degrees[other] = degree as u32;
                }
                degrees[unit] = u32::MAX;
                order.push(unit);
                neighbours.push(others);
                if order.len() % 64 == 0 {
                    progress.check()?;
                }
            }
            Ok(())
        })?;
        if units - order.len() > LARGEST_CORE {
            return Ok(None);
        }
        order.extend((0..units).filter(|&unit| degrees[unit] != u32::MAX));
        let (mut places, mut columns) = (vec![0; units], Lists::default());
        (0..).zip(order).for_each(|(place, unit)| places[unit] = place);
        for others in neighbours {
            let mut others = Vec::from_iter(others.into_iter().map(|other| places[other]));
            others.sort_unstable();
            columns.close_with(&others);
        }
        Ok(Some(Self { places, columns }))
    }
}

/// The factor `L` of a matrix `L L'`, whose units are numbered in the order of their elimination.
pub(super) struct Factor {
    /// The columns before the core, below the diagonal, and their entries on it.
    columns: Lists,
    pivots: Vec<f64>,
    core: Cholesky,
}

impl Factor {
    /// Factorises `X' F X` plus `shifts` on its diagonal, unless rounding makes that singular.
    pub fn new(
        equations: &Equations,
        shifts: &[f64],
        elimination: &Elimination,
        pool: &dyn ThreadPool,
        progress: &mut Progress,
    ) -> Result<Option<Self>, Cancelled> {
        let (mut columns, units) = (elimination.columns.clone(), shifts.len());
        // For each row, the part of each column that begins there.
        let mut tails = vec![Vec::new(); units];
        for span in (0..columns.count()).map(|column| columns.span(column)) {
            span.clone().for_each(|place| tails[columns.units[place] as usize].push(place..span.end));
        }
        // Adds a column of the matrix, less what the columns before the core take from it, from the diagonal down.
        let reduce = |columns: &Lists, unit: usize, into: &mut [f64]| {
            equations.add_column(unit, into);
            into[0] += shifts[unit];
            for tail in &tails[unit] {
                let (rows, values) = (&columns.units[tail.clone()], &columns.values[tail.clone()]);
                rows.iter()
                    .zip(values)
                    .for_each(|(&row, value)| into[row as usize - unit] -= values[0] * value);
            }
        };
        let (mut pivots, mut column) = (Vec::new(), vec![0.0; units]);
        for unit in 0..columns.count() {
            reduce(&columns, unit, &mut column[unit..]);
            let pivot = column[unit].max(shifts[unit]).sqrt();
            for place in columns.span(unit) {
                columns.values.push(std::mem::take(&mut column[columns.units[place] as usize]) / pivot);
            }
            pivots.push(pivot);
            if unit % 64 == 0 {
                progress.check()?;
            }
        }
        let fill = |range: Range<usize>, panel: MatMut<f64>| {
            for (offset, column) in panel.col_iter_mut().enumerate() {
                let column =
                    column.try_as_col_major_mut().expect("a panel's columns are contiguous").as_slice_mut();
                reduce(&columns, pivots.len() + range.start + offset, &mut column[offset..]);
            }
        };
        let core = Cholesky::new([units - pivots.len(), PANEL], 0.0, &fill, pool, progress)?;
        Ok(core.map(|core| Self { columns, pivots, core }))
    }

    /// Multiplies `sides`, which is `[output][input]`, by the inverse of the matrix.
    pub fn solve_in_place(&self, cpu: Cpu, sides: &mut Mat<f64>) {
        let mut own = vec![0.0; sides.nrows()];
        dispatch!(cpu, simd => { for (unit, pivot) in self.pivots.iter().enumerate() {
                sides.col_as_slice_mut(unit).iter_mut().for_each(|value| *value *= pivot.recip());
                own.copy_from_slice(sides.col_as_slice(unit));
                for (row, value) in self.columns.row(unit) {
                    add_scaled(simd, sides.col_as_slice_mut(row), -value, &own);
                }
            }
        });
        self.core.solve_in_place(sides.get_mut(.., self.pivots.len()..).transpose_mut());
        dispatch!(cpu, simd => { for (unit, pivot) in self.pivots.iter().enumerate().rev() {
                own.copy_from_slice(sides.col_as_slice(unit));
                for (row, value) in self.columns.row(unit) {
                    add_scaled(simd, &mut own, -value, sides.col_as_slice(row));
                }
                sides.col_as_slice_mut(unit).iter_mut().zip(&own).for_each(|(value, own)| *value = own * pivot.recip());
            }
        });
    }
}
