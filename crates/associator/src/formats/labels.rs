//! Labels in the cells of a sheet, spelled so that a spreadsheet takes them as text and they read back the same.
//!
//! A label that would be misread gets an apostrophe before it, and only then do backslashes begin escapes.
//! An apostrophe before anything harmless, as in `'s`, is part of the label.

use std::collections::HashMap;

use crate::wording::is_unprintable;

/// The form that labels share if they differ only in case or in outer blanks.
pub(crate) fn folded(label: &str) -> String {
    label.trim().to_lowercase()
}

/// Finds two labels that differ only in case or in outer blanks.
pub(crate) fn case_clash(labels: &[String]) -> Option<[&String; 2]> {
    let mut seen = HashMap::with_capacity_and_hasher(labels.len(), foldhash::fast::RandomState::default());
    labels
        .iter()
        .map(|label| [*seen.entry(folded(label)).or_insert(label), label])
        .find(|[first, own]| first != own)
}

/// Whether this heading stands for the biases in a sheet of weights.
pub(super) fn means_bias(heading: &str) -> bool {
    ["bias", "intercept", "(intercept)"].iter().any(|name| heading.eq_ignore_ascii_case(name))
}

fn is_formula(text: &str) -> bool {
    text.starts_with(['=', '+', '-', '@'])
}

/// Whether a spreadsheet or the reader of weights gives this text a meaning of its own.
fn is_reserved(text: &str) -> bool {
    is_formula(text) || means_bias(text) || text == "Unnamed: 0"
}

/// Whether the apostrophe that begins a cell was put there to guard a label.
fn is_guarded(cell: &str) -> bool {
    cell.starts_with('\'') && (cell.contains('\\') || is_reserved(cell.trim_start_matches('\'')))
}

fn spell(label: &str, is_misread: bool, escapes_semicolons: bool) -> String {
    let (mut cell, mut needs_guard) = (String::from('\''), is_misread || is_guarded(label));
    for (place, character) in label.char_indices() {
        // Readers trim cells, so blanks at either end must be escaped.
        let is_trimmed =
            character.is_whitespace() && (place == 0 || place + character.len_utf8() == label.len());
        if is_unprintable(character) || is_trimmed || (escapes_semicolons && character == ';') {
            cell.extend(character.escape_unicode());
            needs_guard = true;
        } else if character == '\\' {
            cell.push_str(r"\\");
        } else {
            cell.push(character);
        }
    }
    if needs_guard { cell } else { label.into() }
}

/// A label as a cell of a long table, where a name such as `-1` may stay a number.
pub(crate) fn to_cell(label: &str) -> String {
    spell(label, is_formula(label) && !label.parse().is_ok_and(f64::is_finite), false)
}

/// A label as the heading of a row or column of weights. Semicolons in it could pass for the separator.
pub(super) fn to_heading(label: &str) -> String {
    spell(label, is_reserved(label), true)
}

/// Recovers the label from a trimmed cell, undoing any guard and escapes.
pub(super) fn from_cell(cell: &str) -> String {
    if !is_guarded(cell) {
        return cell.into();
    }
    let (mut label, mut rest) = (String::new(), &cell[1..]);
    while let Some((before, after)) = rest.split_once('\\') {
        let coded = after.strip_prefix("u{").and_then(|code| {
            let end = code.bytes().take(7).position(|byte| byte == b'}')?;
            let character = char::from_u32(u32::from_str_radix(&code[..end], 16).ok()?)?;
            // No label holds a NUL, which a result could not store.
            (character != '\0').then_some((character, &code[end + 1..]))
        });
        let character;
        (character, rest) = coded.unwrap_or(('\\', after.strip_prefix('\\').unwrap_or(after)));
        label.push_str(before);
        label.push(character);
    }
    label + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_label_of_awkward_pieces_reads_back_and_is_no_formula() {
        let pieces = ["", "'", "-", "=", "1", "a", " ", "\t", "\n", "\\", ";", "u{9}", "bias", "\u{202e}"];
        let longer = |labels: Vec<String>, _| {
            labels.iter().flat_map(|label| pieces.map(|piece| format!("{label}{piece}"))).collect()
        };
        for label in (0..4).fold(vec![String::new()], longer) {
            for cell in [to_cell(&label), to_heading(&label)] {
                assert_eq!(from_cell(cell.trim()), label, "{cell}");
                assert!(!is_formula(&cell) || cell.parse::<f64>().is_ok(), "{cell}");
                assert!(!cell.contains(is_unprintable), "{cell}");
            }
        }
    }

    #[test]
    fn the_labels_of_other_programs_are_left_alone() {
        for label in ["'s", "'", "''", "'tis", r"C:\temp", r"\u{9}", "-ed"] {
            assert_eq!(from_cell(label), label);
        }
    }
}
