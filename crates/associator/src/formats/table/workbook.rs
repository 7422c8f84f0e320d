//! The first sheet of an Excel workbook, as delimited text.

use std::io::{Cursor, Read, Write};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use super::frame::{OPENING, write_text};
use crate::error::{bad_input, refuse};
use crate::formats::foreign;
use crate::formats::text::check_unpacked;
use crate::{Error, Result};

/// Excel has no more rows and columns than these.
const EXTENT: (u32, u32) = (1 << 20, 1 << 14);

fn damaged(error: impl std::fmt::Display) -> Error {
    bad_input!("cannot be read as an .xlsx workbook: {error}; save the sheet as .xlsx or as CSV")
}

/// Checks the unpacked size by unpacking and discarding every part, since an archive's declared sizes may be false.
fn check_archive(file: &[u8], limit: u64) -> Result<()> {
    let mut archive = zip::ZipArchive::new(Cursor::new(file)).map_err(damaged)?;
    let declared = archive.decompressed_size().unwrap_or(0);
    check_unpacked(declared.try_into().unwrap_or(u64::MAX), file.len() as u64, limit)?;
    let mut total = 0;
    for index in 0..archive.len() {
        let mut part = archive.by_index(index).map_err(damaged)?;
        while let more @ 1.. =
            std::io::copy(&mut part.by_ref().take(1 << 20), &mut std::io::sink()).map_err(damaged)?
        {
            total += more;
            check_unpacked(total, file.len() as u64, limit)?;
        }
    }
    Ok(())
}

/// Converts the first visible sheet to text, in which each row keeps its number as its line number.
pub(super) fn first_sheet(file: &[u8], limit: u64) -> Result<Vec<u8>> {
    if !file.starts_with(b"PK") {
        foreign::check_bytes(file)?;
    }
    check_archive(file, limit)?;
    let mut workbook = Xlsx::new(Cursor::new(file)).map_err(damaged)?;
    let mut sheets = workbook.sheets_metadata().iter();
    let Some(sheet) =
        sheets.find(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible)
    else {
        refuse!("the workbook has no sheet of cells")
    };
    let name = sheet.name.clone();
    let mut cells = workbook.worksheet_cells_reader(&name).map_err(damaged)?;

    let mut text = OPENING.to_vec();
    // The position of the latest cell, and the first and last columns that the table uses.
    let (mut place, mut first_column, mut last_column) = (None, cells.dimensions().start.1, 0);
    let commas = |text: &mut Vec<u8>, count: u32| text.resize(text.len() + count as usize, b',');
    while let Some(cell) = cells.next_cell().map_err(damaged)? {
        let (row, column) = cell.get_position();
        if matches!(cell.get_value(), DataRef::Empty) {
            continue;
        }
        if row >= EXTENT.0 || column >= EXTENT.1 || place >= Some((row, column)) {
            return Err(damaged("its cells are out of order"));
        }
        first_column = first_column.min(column);
        let (last_row, mut filled) = place.unwrap_or((0, first_column));
        if row > last_row {
            // Rows are padded with commas, as a spreadsheet does, so that trailing empty cells are kept.
            commas(&mut text, if place.is_some() { last_column - filled } else { 0 });
            text.resize(text.len() + (row - last_row) as usize, b'\n');
            filled = first_column;
        }
        commas(&mut text, column - filled);
        write_cell(&mut text, cell.get_value()).map_err(damaged)?;
        (place, last_column) = (Some((row, column)), last_column.max(column));
        check_unpacked(text.len() as u64, file.len() as u64, limit)?;
    }
    commas(&mut text, place.map_or(0, |(_, filled)| last_column - filled));
    Ok(text)
}

fn write_cell(text: &mut Vec<u8>, cell: &DataRef) -> std::io::Result<()> {
    match cell {
        DataRef::Int(number) => write!(text, "{number}"),
        DataRef::Float(number) => write!(text, "{number}"),
        DataRef::Bool(truth) => write!(text, "{}", if *truth { "TRUE" } else { "FALSE" }),
        DataRef::String(words) | DataRef::DateTimeIso(words) | DataRef::DurationIso(words) => {
            write_text(text, words)
        }
        DataRef::SharedString(words) => write_text(text, words),
        DataRef::DateTime(time) if time.is_duration() => write!(text, "{} days", time.as_f64()),
        DataRef::DateTime(time) => match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, 0) => write!(text, "{year}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                write!(text, "{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
        },
        DataRef::Error(error) => write!(text, "{error}"),
        DataRef::Empty => Ok(()),
    }
}
