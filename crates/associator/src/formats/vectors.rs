//! Reads the vectors that outcomes stand for, from a table with a label in each row or from word2vec's text format.

use associator_core::patterns::Table;
use foldhash::{HashMap, HashSet};

use super::table::{Contents, Header, Numbers, Opened, Piece, Row, TableReader, counts_up};
use crate::Result;
use crate::error::refuse;
use crate::system::check_memory;
use crate::wording::{count, excerpt, list};

/// Finds the column of the labels, and the labels of the columns after it. It leaves `reader` at the first vector.
fn layout(reader: &mut TableReader, is_wanted: impl Fn(&str) -> bool) -> Result<(usize, Vec<String>)> {
    let sample = reader.sample();
    let mut skipped = Header::titles(&sample);
    // word2vec begins with the numbers of its rows and of their values.
    if let [sizes, next, ..] = sample[skipped..]
        && sizes.width() == 2
        && sizes.cell(0).parse::<u64>().is_ok()
        && sizes.cell(1).parse() == Ok(next.width() - 1)
    {
        skipped += 1;
    }
    let Some((&first, body)) = sample[skipped..].split_first() else { refuse!("there are no vectors in it") };
    let header = Header::given(first, body);
    let is_numbered = counts_up(first.cells().skip(1), 2) && (first.width() > 3 || !is_wanted(first.cell(0)));
    let has_header = !body.is_empty()
        && (header.cells[0].is_empty()
            || is_numbered
            || (1..first.width()).all(|column| !first.is_number(column)));
    let rows = if has_header { body } else { &sample[skipped..] };
    // pandas and R put the rows' numbers before a column of labels.
    let is_word = |row: &Row| !row.is_number(1);
    let labels = usize::from(
        has_header
            && header.cells[0].is_empty()
            && 2 * rows.iter().copied().filter(is_word).count() > rows.len(),
    );
    let width = rows[0].width().saturating_sub(labels + 1);
    if width == 0 {
        return Err(rows[0].fault(labels, "each row needs a label and then its numbers"));
    }
    let units: Vec<String> = match has_header {
        true => (labels + 1..header.cells.len())
            .filter(|&column| !header.cells[column].is_empty())
            .map(|column| header.label(column))
            .collect(),
        false => (0..width).map(|unit| unit.to_string()).collect(),
    };
    if units.len() != width || HashSet::from_iter(&units).len() < width {
        refuse!(
            "line {}: the header must have one label of its own for each of the {}",
            header.line,
            count(width as u64, "column")
        );
    }
    units.iter().try_for_each(|label| super::check_label(label))?;
    reader.skip(skipped + usize::from(has_header));
    Ok((labels, units))
}

/// Gives the checksum of the text, and a table without inputs that has a row for each of the `wanted` labels. Other rows
/// are passed over, so a file may be far larger than memory.
pub(super) fn read(text: Opened, wanted: &[String], threads: usize) -> Result<(u64, Table)> {
    let places: HashMap<&str, usize> = wanted.iter().map(String::as_str).zip(0..).collect();
    let mut reader = TableReader::new(text, Contents::Vectors)?;
    let (column, labels) = layout(&mut reader, |label| places.contains_key(label))?;
    let (width, separator) = (labels.len(), reader.separator());
    check_memory(8.0 * wanted.len() as f64 * width as f64, "use fewer outcomes, or shorter vectors")?;

    let parse = |piece: &Piece| {
        let (mut found, mut values, mut numbers) = (Vec::new(), Vec::new(), Numbers::new(separator));
        piece.for_each(|row| {
            let Some(&place) = places.get(&*row.label(column, Some(&[]))?) else { return Ok(()) };
            let own = row.width().saturating_sub(column + 1);
            if own != width {
                let message =
                    format!("the row has {}, but the first has {width}", count(own as u64, "number"));
                return Err(row.fault(column + 1 + own.min(width), message));
            }
            found.push(place);
            numbers.read_all(row, column + 1..column + 1 + width, &mut values)
        })?;
        Ok((found, values, numbers))
    };
    let (mut values, mut numbers) = (vec![0.0; wanted.len() * width], Numbers::new(separator));
    associator_core::simd::prefer_huge_pages(&mut values);
    let mut is_found = vec![false; wanted.len()];
    let checksum = reader.parse_in_parallel(threads, parse, |(found, rows, later)| {
        for (place, row) in found.into_iter().zip(rows.chunks_exact(width)) {
            let own = &mut values[place * width..][..width];
            if std::mem::replace(&mut is_found[place], true) && own != row {
                refuse!("it has two different rows for `{}`; keep one", excerpt(&wanted[place]));
            }
            own.copy_from_slice(row);
        }
        numbers.join(later);
        Ok(())
    })?;
    numbers.finish()?;
    let missing =
        Vec::from_iter(wanted.iter().zip(is_found).filter(|(_, is_found)| !is_found).map(|(label, _)| label));
    if !missing.is_empty() {
        refuse!(
            "it has no row for {}, such as {}; add the rows, spelled alike, or leave those events out",
            count(missing.len() as u64, "outcome"),
            list(missing.iter().take(3).map(|label| format!("`{}`", excerpt(label))))
        );
    }
    Ok((checksum, Table { outputs: width, values, labels, ..Table::default() }))
}
