//! Reads and writes a matrix of weights as a table, which may have row and column labels.

use super::Array;
use super::labels::{from_cell, means_bias, to_heading};
use super::rows::refuse_totals;
use super::table::{Contents, Header, Numbers, Opened, Row, TableReader, counts_up};
use super::weights::{Layer, SavedWeights};
use crate::Result;
use crate::error::refuse;
use crate::wording::{count, excerpt};

/// Reads the matrix. `shape` is the net's numbers of outputs and inputs, if they are known.
pub(super) fn read(text: Opened, threads: usize, shape: Option<[usize; 2]>) -> Result<Array> {
    let mut reader = TableReader::new(text, Contents::Values)?;
    let sample = reader.sample();
    let titles = Header::titles(&sample);
    let Some((&first, body)) = sample[titles..].split_first() else { refuse!("there are no weights in it") };
    let header = Header::given(first, body);
    let are_words = |row: Row, from: usize| (from..row.width()).all(|column| !row.is_number(column));
    let has_corner = header.cells[0].is_empty() || Layer::named(&header.cells[0]).is_some();
    let has_header = !body.is_empty() && (has_corner || are_words(first, usize::from(first.width() > 1)));
    let rows = if has_header { body } else { &sample[titles..] };
    let has_names = (has_header && has_corner) || rows.iter().all(|row| !row.is_number(0));
    let first_weight = usize::from(has_names);
    let width = rows[0].width().saturating_sub(first_weight);
    if width == 0 {
        return Err(rows[0].fault(0, format!("`{}` is not a finite number", excerpt(rows[0].cell(0)))));
    }
    if !has_header
        && !has_names
        && shape == Some([rows.len(), width - 1])
        && counts_up(rows.iter().map(|row| row.cell(0)), 2)
    {
        refuse!(
            "the first column could be the rows' numbers, or the last one biases; remove the numbers, or add a header that ends in `bias`"
        );
    }
    let headings = header.cells.iter().skip(first_weight).take(if has_header { width } else { 0 });
    let headings: Vec<String> = headings.cloned().collect();
    if has_header && (headings.len() < width || headings.contains(&String::new())) {
        refuse!(
            "line {}: the header does not label each of the {}",
            header.line,
            count(width as u64, "column")
        );
    }
    let rows_are = Layer::named(&header.cells[0]).filter(|_| has_header && has_names);
    reader.skip(titles + usize::from(has_header));

    let separator = reader.separator();
    let parse = |piece: &super::table::Piece| {
        let (mut names, mut values, mut numbers) = (Vec::new(), Vec::new(), Numbers::new(separator));
        piece.for_each(|row| {
            let own = row.width().saturating_sub(first_weight);
            if own != width {
                let message =
                    format!("the row has {}, but the first has {width}", count(own as u64, "weight"));
                return Err(row.fault(first_weight + own.min(width), message));
            }
            if has_names && row.cell(0).is_empty() {
                return Err(row.fault(0, "the row has no label, but others have"));
            }
            names.extend(has_names.then(|| row.cell(0).to_owned()));
            numbers.read_all(row, first_weight..first_weight + width, &mut values)
        })?;
        Ok((names, values, numbers))
    };
    let (mut names, mut values, mut numbers) = (Vec::new(), Vec::new(), Numbers::new(separator));
    reader.parse_in_parallel(threads, parse, |later| {
        names.extend(later.0);
        values.extend(later.1);
        numbers.join(later.2);
        Ok(())
    })?;
    numbers.finish()?;
    let (height, weight) = (values.len() / width, |row: usize, column: usize| values[row * width + column]);
    if let Some(name) = names.last() {
        refuse_totals("row", name, [height, width], weight)?;
    }
    if let Some(name) = headings.last() {
        refuse_totals("column", name, [width, height], |column, row| weight(row, column))?;
    }

    // A unit called `bias` differs from the biases only by the apostrophe that guards it.
    let spelled = [names, headings];
    let labels = spelled.each_ref().map(|cells| cells.iter().map(|cell| from_cell(cell)).collect::<Vec<_>>());
    let guarded = spelled.iter().map(|cells| {
        (0..cells.len())
            .filter(|&place| means_bias(&from_cell(&cells[place])) && !means_bias(&cells[place]))
            .collect()
    });
    let guarded: Vec<Vec<usize>> = guarded.collect();
    let [rows, columns] = labels;
    let array = Array::new(&[height, width], values)?.labelled(rows, columns)?;
    Ok(Array { rows_are, not_biases: [guarded[0].clone(), guarded[1].clone()], ..array })
}

impl SavedWeights {
    /// The first net's weights as a sheet that reads back the same, with or without the biases.
    pub fn to_csv(&self, has_biases: bool) -> Result<Vec<u8>> {
        let label = |side: usize, unit: usize| {
            self.labels[side]
                .get(unit)
                .map_or_else(|| format!("{} {unit}", ["in", "out"][side]), |label| to_heading(label))
        };
        let columns = self.inputs + usize::from(has_biases);
        // The corner cell names the layer of the rows, in case the inputs and outputs have the same labels.
        let header = ["output".into()]
            .into_iter()
            .chain((0..self.inputs).map(|unit| label(0, unit)))
            .chain(has_biases.then(|| "bias".into()));
        let rows = self.values.chunks(self.inputs + 1).take(self.outputs).enumerate();
        let rows = rows.map(|(unit, row)| {
            [label(1, unit)].into_iter().chain(row[..columns].iter().map(f64::to_string)).collect()
        });
        let mut writer = csv::Writer::from_writer(Vec::new());
        let written =
            [header.collect::<Vec<_>>()].into_iter().chain(rows).try_for_each(|row| writer.write_record(row));
        written
            .ok()
            .and_then(|()| writer.into_inner().ok())
            .ok_or_else(|| crate::Error::Failure("cannot make the CSV".into()))
    }
}
