//! One variable of a result as long CSV: a column for each dimension, and then the value.

use std::fmt::Write as _;
use std::io::{self, Write};

use crate::formats::to_cell;
use crate::{Axis, Destination, Error, Labels, Result, StoredVariable};

/// The number of values read at once.
const BLOCK: u64 = 1 << 20;

impl StoredVariable<'_> {
    /// Writes the variable as CSV. A closed pipe, as `head` leaves, is not an error.
    ///
    /// `go_on` is asked now and then whether to continue.
    pub fn export(&self, output: impl Write, go_on: impl Fn() -> bool) -> Result<()> {
        match self
            .write_rows(&mut csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(output), go_on)?
        {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::Failure(format!("cannot write the CSV: {error}")))
            }
            _ => Ok(()),
        }
    }

    /// Writes the variable as a CSV file, which appears whole or not at all.
    pub fn export_to(&self, destination: Destination, go_on: impl Fn() -> bool) -> Result<()> {
        let draft = destination.open(&[self.file().path().into()])?;
        self.export(draft.file(), go_on)?;
        draft.publish()
    }

    fn write_rows(
        &self,
        writer: &mut csv::Writer<impl Write>,
        go_on: impl Fn() -> bool,
    ) -> Result<io::Result<()>> {
        let written = |result: csv::Result<()>| {
            result.map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(error) => error,
                other => io::Error::other(format!("{other:?}")),
            })
        };
        let header = self.axes.iter().map(|axis| to_cell(&axis.name)).chain([to_cell(self.name())]);
        if let Err(error) = written(writer.write_record(header)) {
            return Ok(Err(error));
        }
        let label = |axis: &Axis, index| {
            if matches!(axis.labels, Labels::Text(_)) {
                to_cell(&axis.label(index))
            } else {
                axis.label(index)
            }
        };
        // The labels of short axes are formatted once. Those of a long axis, such as `replica`, are
        // formatted as needed.
        let spelled: Vec<Vec<String>> = self
            .axes
            .iter()
            .map(|axis| (0..axis.length().min(1 << 16)).map(|index| label(axis, index)).collect())
            .collect();
        let (shape, single, mut number) = (self.shape(), self.is_single_precision(), String::new());
        let mut place = vec![0; shape.len()];
        let mut cells: Vec<String> = self.axes.iter().map(|axis| label(axis, 0)).collect();

        for (starts, counts) in self.blocks(BLOCK) {
            if !go_on() {
                return Err(Error::Interrupted);
            }
            for value in self.read_slice(&starts, &counts)? {
                number.clear();
                let plain = value == 0.0 || !(value.abs() < 1e-5 || value.abs() >= 1e16);
                match (single, plain) {
                    (true, true) => write!(number, "{}", value as f32),
                    (true, false) => write!(number, "{:e}", value as f32),
                    (false, true) => write!(number, "{value}"),
                    (false, false) => write!(number, "{value:e}"),
                }
                .expect("a string takes any text");
                if let Err(error) = written(writer.write_record(cells.iter().chain([&number]))) {
                    return Ok(Err(error));
                }
                for axis in (0..shape.len()).rev() {
                    place[axis] = (place[axis] + 1) % shape[axis];
                    match spelled[axis].get(place[axis] as usize) {
                        Some(text) => cells[axis].clone_from(text),
                        None => cells[axis] = label(&self.axes[axis], place[axis]),
                    }
                    if place[axis] > 0 {
                        break;
                    }
                }
            }
        }
        Ok(writer.flush())
    }
}
