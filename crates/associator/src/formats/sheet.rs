//! Pattern sets in `.csv` and `.tsv` files: a header, and one pair in each row.

use associator_core::patterns::Table;
use csv::StringRecord;

use super::cells::{Cells, counts_up};
use super::labels::from_cell;
use super::rows::{self, Parsing, Sizes};
use crate::Result;
use crate::error::refuse;
use crate::limits::TRIALS_IN_EPOCH;
use crate::wording::{count, excerpt};

/// A first column with one of these headers holds names, even if they are numbers.
const INDEX_HEADERS: [&str; 6] = ["#", "id", "index", "item", "pattern", "trial"];

/// What a column holds.
#[derive(Clone, Copy, PartialEq)]
enum Column {
    Name,
    Frequency,
    /// Marks the end of the inputs.
    Bar,
    Unit,
    Blank,
}

pub(super) fn parse(text: &str, Parsing { sizes, threads }: Parsing) -> Result<Table> {
    let (header, cells) = Cells::split(text)?;
    let columns = columns(&header, cells, sizes)?;
    let is_unit = |&(&column, _): &(&Column, &str)| column == Column::Unit;
    let labels: Vec<String> =
        columns.iter().zip(&header).filter(is_unit).map(|(_, label)| from_cell(label.trim())).collect();
    for label in &labels {
        super::check_label(label).map_err(|error| error.at(format_args!("line {}", cells.header_line)))?;
    }
    let barred = columns.iter().position(|&column| column == Column::Bar);
    let barred = barred.map(|bar| columns[..bar].iter().filter(|&&column| column == Column::Unit).count());
    let (line, units) = (cells.header_line, count(labels.len() as u64, "unit"));
    let Some(inputs) =
        barred.or(sizes.inputs).or(sizes.outputs.map(|outputs| labels.len().saturating_sub(outputs)))
    else {
        refuse!(
            "line {line}: the header has {units}, and nothing says where its inputs end; put a column headed `|` between the inputs and the targets, or add `inputs = N` to the set (for `inspect`, --inputs N)"
        );
    };
    let shape = Table { inputs, outputs: labels.len().saturating_sub(inputs), ..Table::default() };
    if shape.inputs == 0 || shape.outputs == 0 {
        refuse!(
            "line {line}: the header has {units}, of which {inputs} would be inputs; a pair needs inputs and targets"
        );
    }
    if !sizes.fit(&shape) {
        refuse!(
            "line {line}: the header has {} and {}, which the set's `inputs` or `outputs` contradicts",
            count(inputs as u64, "input"),
            count(shape.outputs as u64, "target")
        );
    }

    let read_rows = |text: &str| read(cells.part(text), &columns, shape.clone());
    let table =
        rows::read_in_pieces(cells.text, threads, read_rows).map_or_else(|| read_rows(cells.text), Ok)?;
    if table.values.is_empty() {
        refuse!("line {}, column 1: the set is empty; give at least one pair", line + 1);
    }
    cells.check_decimal_marks(|column| columns.get(column) == Some(&Column::Unit))?;
    if ends_in_totals(&table) {
        refuse!(
            "the last row, `{}`, is the sum of the others; remove it, or rename it if it is a pair",
            table.names[table.names.len() - 1]
        );
    }
    Ok(rows::numbered(Table { labels, ..table }))
}

fn ends_in_totals(table: &Table) -> bool {
    let width = table.inputs + table.outputs;
    let (others, last) = table.values.split_at(table.values.len() - width);
    let is_sum = |(unit, total): (usize, &f64)| {
        (others.iter().skip(unit).step_by(width).sum::<f64>() - total).abs() <= 0.01 * total.abs().max(1.0)
    };
    table.names.last().is_some_and(|name| ["total", "totals", "sum"].contains(&name.to_lowercase().as_str()))
        && last.iter().enumerate().all(is_sum)
}

fn columns(header: &StringRecord, cells: Cells, sizes: Sizes) -> Result<Vec<Column>> {
    let line = cells.header_line;
    let mut columns = Vec::with_capacity(header.len());
    for (index, label) in header.iter().enumerate() {
        let column = match label.trim().to_lowercase().as_str() {
            "name" => Column::Name,
            "frequency" => Column::Frequency,
            "|" => Column::Bar,
            "" => Column::Blank,
            _ => Column::Unit,
        };
        if !matches!(column, Column::Unit | Column::Blank) && columns.contains(&column) {
            refuse!(
                "line {line}, column {}: there is a second `{}` column; keep one",
                index + 1,
                label.trim()
            );
        }
        columns.push(column);
    }
    let units = columns.iter().filter(|&&column| column == Column::Unit).count();
    let first = columns.iter().position(|&column| column != Column::Blank).unwrap_or(0);
    let entries =
        |column: usize| cells.rows().map(move |row| row.get(column).unwrap_or("").trim().to_owned());

    // pandas and R leave the header of their row names empty.
    let has_index = first > 0 && entries(first - 1).next().is_some_and(|name| !name.is_empty());
    let is_surely_header =
        has_index || columns.contains(&Column::Name) || columns.contains(&Column::Frequency);
    let labels = columns.iter().zip(header).filter(|&(&column, _)| column == Column::Unit);
    if !is_surely_header && 2 * labels.filter(|(_, label)| cells.value(label).is_some()).count() > units {
        refuse!(
            "line {line} looks like a pair, not a header; begin with a row that labels every column, such as name,a,b,|,target"
        );
    }
    if columns.contains(&Column::Name) {
        return Ok(columns);
    }
    if has_index {
        columns[first - 1] = Column::Name;
    } else if columns[first] == Column::Unit {
        let is_named = match sizes {
            Sizes { inputs: Some(inputs), outputs: Some(outputs) } => units == inputs + outputs + 1,
            _ if INDEX_HEADERS.contains(&header[first].to_lowercase().as_str()) => true,
            _ if counts_up(entries(first).map(|entry| cells.value(&entry).unwrap_or(f64::NAN)), 3) => {
                refuse!(
                    "line {line}, column {}: `{}` could number the pairs or be an input; head it `name`, or give the set both `inputs` and `outputs`",
                    first + 1,
                    excerpt(&header[first])
                )
            }
            // One word among values may be a slip, which reading then reports.
            _ => entries(first).all(|entry| cells.value(&entry).is_none()),
        };
        columns[first] = if is_named { Column::Name } else { Column::Unit };
    }
    Ok(columns)
}

fn read(cells: Cells, columns: &[Column], mut table: Table) -> Result<Table> {
    let needed = columns.iter().rposition(|&column| column != Column::Blank).map_or(0, |last| last + 1);
    cells.try_for_each(|row| {
        if row.len() < needed {
            let message = format!(
                "the row ends after {}, but the header has {needed}",
                count(row.len() as u64, "cell")
            );
            return Err(cells.fault(row, row.len(), message));
        }
        for (index, cell) in row.iter().enumerate() {
            let column = columns.get(index).copied().unwrap_or(Column::Blank);
            if column == Column::Unit
                && let Some(value) = cells.value(cell)
            {
                table.values.push(value);
            } else {
                take_other(column, cell.trim(), cells, &mut table)
                    .map_err(|problem| cells.fault(row, index, problem))?;
            }
        }
        Ok(())
    })?;
    Ok(table)
}

/// Takes a cell that is not a unit's value, or says what is wrong with it.
fn take_other(column: Column, cell: &str, cells: Cells, table: &mut Table) -> Result<(), String> {
    let shown = || excerpt(cell);
    match column {
        Column::Bar | Column::Blank if cell.is_empty() || (cell == "|" && column == Column::Bar) => {}
        Column::Bar => return Err(format!("`{}` is in the `|` column, which holds no values", shown())),
        Column::Blank => {
            return Err(format!(
                "`{}` is in a column that has no header; label the column, or remove it",
                shown()
            ));
        }
        _ if cell.is_empty() => return Err("the cell is empty; fill it in".into()),
        Column::Name if cell.contains('\0') => return Err(format!("a pair cannot be called `{}`", shown())),
        Column::Name => table.names.push(from_cell(cell)),
        Column::Frequency => {
            // Where commas separate, no point sets off thousands.
            let spelled = if cells.separator == b',' { cell.trim_end_matches(".000") } else { cell };
            table.frequencies.push(rows::frequency(spelled.as_bytes(), cells.value(cell), TRIALS_IN_EPOCH)?);
        }
        Column::Unit => {
            return Err(format!(
                "`{}` is not a value; write a finite number such as 2.5, or head the column `name` if it holds names",
                shown()
            ));
        }
    }
    Ok(())
}
