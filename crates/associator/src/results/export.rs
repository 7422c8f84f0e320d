//! A table of a result as CSV: a column for each dimension, and then one for each variable.

use std::fmt::Write as _;
use std::io::{self, Write};

use super::reader::blocks;
use super::table::{Part, Table};
use super::{Epochs, REPLICA_LABEL};
use crate::formats::to_cell;
use crate::{Axis, Destination, Error, Labels, Result};

/// The number of values read at once.
const BLOCK: u64 = 1 << 20;
/// This many labels of an axis are formatted once. The rest of a long axis, such as `replica`, are formatted as needed.
const SPELLED: u64 = 1 << 16;

/// Why writing ended early.
enum Stop {
    Output(io::Error),
    Other(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<csv::Error> for Stop {
    fn from(error: csv::Error) -> Self {
        Self::Output(match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })
    }
}

impl Table<'_> {
    /// Writes the table as CSV. A closed pipe, as `head` leaves, is not an error.
    ///
    /// `go_on` is asked now and then whether to continue.
    pub fn export(&self, output: impl Write, go_on: impl Fn() -> bool) -> Result<()> {
        let mut writer = csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(output);
        let mut write = || {
            writer.write_record(self.header().iter().map(|title| to_cell(title)))?;
            self.parts.iter().try_for_each(|part| self.write_part(part, &mut writer, &go_on))?;
            writer.flush().map_err(Stop::Output)
        };
        match write() {
            Err(Stop::Other(error)) => Err(error),
            Err(Stop::Output(error)) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::Failure(format!("cannot write the CSV: {error}")))
            }
            _ => Ok(()),
        }
    }

    /// Writes the table as a CSV file, which appears whole or not at all.
    pub fn export_to(&self, destination: Destination, go_on: impl Fn() -> bool) -> Result<()> {
        let draft = destination.open(&[self.result.path().into()])?;
        self.export(draft.file(), go_on)?;
        draft.publish()
    }

    fn header(&self) -> Vec<String> {
        let mut titles = Vec::from_iter(self.member_title.clone());
        for name in &self.dimensions {
            titles.push(name.clone());
            titles.extend((name == "replica" && self.replica_labels.is_some()).then(|| REPLICA_LABEL.into()));
        }
        for name in &self.columns {
            // A swept setting may have a variable's name, as `margin` does.
            titles.push(if titles.contains(name) { format!("{name}_value") } else { name.clone() });
        }
        titles
    }

    fn write_part(
        &self,
        part: &Part,
        writer: &mut csv::Writer<impl Write>,
        go_on: impl Fn() -> bool,
    ) -> Result<(), Stop> {
        let spelled: Vec<Vec<String>> = (part.axes.iter())
            .map(|axis| (0..axis.length().min(SPELLED)).map(|index| cell(axis, index)).collect())
            .collect();
        let member = self.member_title.as_ref().map(|_| to_cell(part.member()));
        let labelled =
            self.replica_labels.as_ref().zip(part.axes.iter().position(|axis| axis.name == "replica"));
        let (mut padding, mut number) = (Padding::of(self, part)?, String::new());
        let (origin, extent) = part.bounds();
        let mut values = vec![f64::NAN; part.columns.len()];

        for (starts, counts) in blocks(extent, BLOCK / self.columns.len() as u64) {
            if !go_on() {
                return Err(Error::Interrupted.into());
            }
            let starts: Vec<u64> = starts.iter().zip(&origin).map(|(start, origin)| start + origin).collect();
            let slices =
                part.columns.iter().map(|column| column.as_ref().map(|own| own.read(&starts, &counts)));
            let slices = slices.map(Option::transpose).collect::<Result<Vec<_>>>()?;
            let mut place = starts.clone();
            for row in 0..counts.iter().product::<u64>() {
                if row > 0 {
                    advance(&mut place, &starts, &counts);
                }
                if !part.is_chosen(&place) {
                    continue;
                }
                for (value, slice) in values.iter_mut().zip(&slices) {
                    *value = slice.as_ref().map_or(f64::NAN, |slice| slice.at(&place));
                }
                if padding.as_mut().map_or(Ok(false), |padding| padding.covers(&place, &values))? {
                    continue;
                }

                member.iter().try_for_each(|member| writer.write_field(member))?;
                for (axis, &index) in place.iter().enumerate() {
                    match spelled[axis].get(index as usize) {
                        Some(text) => writer.write_field(text)?,
                        None => writer.write_field(cell(&part.axes[axis], index))?,
                    }
                    if let Some((labels, _)) = labelled.filter(|&(_, replica)| replica == axis) {
                        writer.write_field(cell(labels, index))?;
                    }
                }
                for (column, &value) in part.columns.iter().zip(&values) {
                    number.clear();
                    if let Some(column) = column {
                        write_number(&mut number, value, column.is_single_precision);
                    }
                    writer.write_field(&number)?;
                }
                writer.write_record(None::<&[u8]>)?;
            }
        }
        Ok(())
    }
}

/// Moves `place` to the next row of a block.
fn advance(place: &mut [u64], starts: &[u64], counts: &[u64]) {
    for ((index, &start), count) in place.iter_mut().zip(starts).zip(counts).rev() {
        *index += 1;
        if *index < start + count {
            return;
        }
        *index = start;
    }
}

fn cell(axis: &Axis, index: u64) -> String {
    if matches!(axis.labels, Labels::Text(_)) { to_cell(&axis.label(index)) } else { axis.label(index) }
}

/// Writes the shortest text that reads back as `value`.
fn write_number(text: &mut String, value: f64, is_single_precision: bool) {
    let plain = value == 0.0 || !(value.abs() < 1e-5 || value.abs() >= 1e16);
    match (is_single_precision, plain) {
        (true, true) => write!(text, "{}", value as f32),
        (true, false) => write!(text, "{:e}", value as f32),
        (false, true) => write!(text, "{value}"),
        (false, false) => write!(text, "{value:e}"),
    }
    .expect("a string takes any text");
}

/// Finds the rows that only fill a condition out to the size of the largest.
struct Padding<'a> {
    table: &'a Table<'a>,
    part: &'a Part<'a>,
    /// The number of axes that belong to the sweep, and for each condition whether any replica diverged.
    swept: usize,
    diverged: Vec<bool>,
    /// The place of the axis of epochs.
    time: Option<usize>,
    /// Whether an axis other than that of epochs may be padded, which only NaN shows.
    is_ragged: bool,
    /// The latest condition's number, and its epochs.
    epochs: Option<(u64, Epochs)>,
}

impl<'a> Padding<'a> {
    /// `None` if every row is written.
    fn of(table: &'a Table, part: &'a Part) -> Result<Option<Self>> {
        if table.keeps_padding {
            return Ok(None);
        }
        let (sweep, diverged) = table.result.conditions()?;
        let is_time = |name: &str| matches!(name, "epoch" | "event");
        let may_be_padded = |axis: &Axis| match axis.name.as_str() {
            "trial" => true,
            "replica" | "phase" => false,
            name => !is_time(name) && !sweep.is_empty(),
        };
        Ok(part.axes.starts_with(&sweep).then(|| Self {
            time: part.axes.iter().position(|axis| is_time(&axis.name)),
            is_ragged: part.axes[sweep.len()..].iter().any(may_be_padded),
            swept: sweep.len(),
            epochs: None,
            table,
            part,
            diverged,
        }))
    }

    fn covers(&mut self, place: &[u64], values: &[f64]) -> Result<bool> {
        let condition = &place[..self.swept];
        let number = self
            .part
            .axes
            .iter()
            .zip(condition)
            .fold(0, |number, (axis, index)| number * axis.length() + index);
        if let Some(time) = self.time {
            if self.epochs.as_ref().is_none_or(|(latest, _)| *latest != number) {
                self.epochs = Some((number, self.table.result.epochs(&self.part.group, condition)?));
            }
            if self.epochs.as_ref().is_some_and(|(_, epochs)| !epochs.has(place[time] as usize)) {
                return Ok(true);
            }
        }
        // A repeated value belongs to other rows too, so it does not show that this one exists.
        let mut own = (self.part.columns.iter().zip(values))
            .filter(|(column, _)| column.as_ref().is_some_and(|column| column.axes.len() == place.len()));
        Ok(self.is_ragged && !self.diverged[number as usize] && own.all(|(_, value)| value.is_nan()))
    }
}
