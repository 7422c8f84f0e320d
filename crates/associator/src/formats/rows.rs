//! What the text formats share: the spelling of values, and reading on several threads.

use associator_core::patterns::Table;

use crate::Result;
use crate::error::refuse;

/// Less text than this is not worth a thread.
const PIECE_BYTES: usize = 1 << 20;

/// The numbers of units that the experiment states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Sizes {
    pub inputs: Option<usize>,
    pub outputs: Option<usize>,
    /// Whether the file may hold inputs alone, which are then their own targets.
    pub may_lack_targets: bool,
}

impl Sizes {
    pub fn fit(self, table: &Table) -> bool {
        self.inputs.is_none_or(|n| n == table.inputs) && self.outputs.is_none_or(|m| m == table.outputs)
    }
}

/// How a file of pairs is to be read.
#[derive(Clone, Copy)]
pub(super) struct Parsing {
    pub sizes: Sizes,
    /// The most threads to use, counting the caller's.
    pub threads: usize,
}

/// Parses a finite number, or `+`, `-` or `.`.
#[inline(always)]
pub(super) fn value(word: &str) -> Option<f64> {
    let (first, last) = word.bytes().next().zip(word.bytes().next_back())?;
    // This avoids a branch on the sign, which in most patterns cannot be predicted.
    let is_negative = (first == b'-') & (word.len() == 2);
    if last.is_ascii_digit() & ((word.len() == 1) | is_negative) {
        return Some(f64::from_bits(f64::from(last - b'0').to_bits() | u64::from(is_negative) << 63));
    }
    match word {
        "+" => Some(1.0),
        "-" => Some(-1.0),
        "." => Some(0.0),
        _ => match fast_float2::parse::<f64, _>(word) {
            Ok(number) => number.is_finite().then_some(number),
            Err(_) => typeset_value(word),
        },
    }
}

/// Parses a value written with a Unicode minus sign or an en dash.
#[cold]
fn typeset_value(word: &str) -> Option<f64> {
    const DASHES: [char; 2] = ['\u{2212}', '\u{2013}'];
    word.contains(DASHES).then(|| value(&word.replace(DASHES, "-")))?
}

/// Reads pieces of a long text in parallel. Returns `None` if one thread is enough, or if any piece does not consist of
/// complete, valid rows.
pub(super) fn read_in_pieces(
    text: &str,
    threads: usize,
    read: impl Fn(&str) -> Result<Table> + Sync,
) -> Option<Table> {
    let count = Some(threads.min(text.len() / PIECE_BYTES)).filter(|&count| count > 1)?;
    let cut = |piece: usize| {
        let start = text.floor_char_boundary(text.len().div_ceil(count) * piece);
        if piece == 0 { 0 } else { text[start..].find('\n').map_or(text.len(), |end| start + end + 1) }
    };
    std::thread::scope(|scope| {
        let (read, cut) = (&read, &cut);
        let start = |piece| {
            std::thread::Builder::new().spawn_scoped(scope, move || read(&text[cut(piece)..cut(piece + 1)]))
        };
        let others: Vec<_> = (1..count).map(start).collect();
        let mut table = read(&text[..cut(1)]).ok()?;
        for other in others {
            let rows = other.ok()?.join().ok()?.ok()?;
            table.names.extend(rows.names);
            table.values.extend(rows.values);
        }
        Some(table)
    })
}

/// Numbers each replica's pairs from 0, if they have no names.
pub(super) fn numbered(mut table: Table) -> Table {
    if table.names.is_empty() {
        let each =
            table.rows() / super::array::replica_axis(&table).map_or(1, |replicas| replicas.values.len());
        table.names = (0..table.rows()).map(|row| (row % each).to_string()).collect();
    }
    table
}

/// Whether a row of this name is likely to hold totals.
pub(super) fn means_total(name: &str) -> bool {
    ["total", "totals", "sum", "grand total"]
        .iter()
        .any(|word| name.trim_end_matches(':').eq_ignore_ascii_case(word))
}

/// Refuses a last row or column, as `kind` says, that is named like totals and is the sum of the others.
///
/// There are `count` rows or columns of `length` values each, and `value` takes its two indices in that order.
pub(super) fn refuse_totals(
    kind: &str,
    name: &str,
    [count, length]: [usize; 2],
    value: impl Fn(usize, usize) -> f64,
) -> Result<()> {
    let is_sum = |place: usize| {
        let total = value(count - 1, place);
        let sum: f64 = (0..count - 1).map(|other| value(other, place)).sum();
        (sum - total).abs() <= 0.01 * total.abs().max(1.0)
    };
    if means_total(name) && length > 0 && (0..length).all(is_sum) {
        refuse!("the last {kind}, `{name}`, is the sum of the others; remove it, or rename it if it belongs");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_is_read_on_no_more_threads_than_are_given() {
        let text = "1 0 | 1\n".repeat(PIECE_BYTES);
        let name_thread = |_: &str| {
            Ok(Table { names: vec![format!("{:?}", std::thread::current().id())], ..Table::default() })
        };
        let used = |threads| read_in_pieces(&text, threads, name_thread).map(|table| table.names.len());
        assert_eq!([1, 3].map(used), [None, Some(3)]);
    }
}
