//! A table as a pattern set: one pair in each row.

mod header;
mod roles;

use associator_core::patterns::{LabelColumn, Table};

use roles::Roles;

use super::columns::{ColumnSettings, LabelGatherer};
use super::labels::{case_clash, from_cell};
use super::rows::{self, Parsing};
use super::table::{Contents, Numbers, Opened, Piece, Row, TableReader};
use crate::Result;
use crate::error::refuse;
use crate::limits::{TRIALS_IN_EPOCH, UNITS};
use crate::system::check_memory;
use crate::wording::{count, excerpt, grouped};

/// The contents of a range of rows.
struct Rows {
    names: Vec<String>,
    /// The values of the numeric columns, `[row][column]`.
    values: Vec<f64>,
    frequencies: Vec<f64>,
    /// One for each of [`Roles::categorical`], and then for each of [`Roles::labels`].
    words: Vec<LabelGatherer>,
    numbers: Numbers,
    count: usize,
}

impl Rows {
    fn new(roles: &Roles) -> Self {
        Self {
            names: Vec::new(),
            values: Vec::new(),
            frequencies: Vec::new(),
            words: (0..roles.categorical.len() + roles.labels.len())
                .map(|_| LabelGatherer::default())
                .collect(),
            numbers: Numbers::new(roles.separator),
            count: 0,
        }
    }

    fn read(piece: &Piece, roles: &Roles, settings: &ColumnSettings) -> Result<Self> {
        let mut rows = Self::new(roles);
        piece.for_each(|row| rows.take(row, roles, settings))?;
        Ok(rows)
    }

    #[inline]
    fn take(&mut self, row: Row, roles: &Roles, settings: &ColumnSettings) -> Result<()> {
        if row.len() < roles.needed {
            let whose = if roles.header.is_given { "the header" } else { "the first row" };
            let message = format!(
                "the row ends after {}, but {whose} has {}",
                count(row.len() as u64, "cell"),
                roles.needed
            );
            return Err(row.fault(row.len(), message));
        }
        self.values.reserve(roles.numeric.len());
        for &column in &roles.numeric {
            let Some(value) = self.numbers.read(row, column) else { return Err(not_a_value(row, column)) };
            self.values.push(value);
        }
        for column in roles.empty.iter().copied().chain(roles.header.cells.len()..row.len()) {
            let (cell, is_bar) = (row.cell(column), roles.bar == Some(column));
            if !(cell.is_empty() || (is_bar && cell == "|")) {
                let place = if is_bar {
                    "the `|` column, which holds no values"
                } else {
                    "a column that has no header; label the column, or remove it"
                };
                return Err(row.fault(column, format!("`{}` is in {place}", excerpt(cell))));
            }
        }
        if let Some(column) = roles.name {
            match row.cell(column) {
                "" => return Err(row.fault(column, "the cell is empty; give the pair a name")),
                name if name.contains('\0') => {
                    return Err(row.fault(column, format!("a pair cannot be called `{}`", excerpt(name))));
                }
                name => self.names.push(from_cell(name)),
            }
        }
        if let Some(column) = roles.frequency {
            let frequency = super::table::frequency(row.cell(column), roles.separator, TRIALS_IN_EPOCH);
            let hint = "; if the column does not count repeats, name it in `input_columns` or `labels`";
            self.frequencies.push(frequency.map_err(|problem| row.fault(column, problem + hint))?);
        }
        let is_header = |&column: &usize| row.cell(column) == roles.header.cells[column];
        if roles.numeric.is_empty() && roles.categorical.iter().all(is_header) {
            return Err(row.fault(0, "the header comes again; remove this row"));
        }
        let (classes, labels) = self.words.split_at_mut(roles.categorical.len());
        for (words, &column) in classes.iter_mut().zip(&roles.categorical) {
            match row.label(column, settings.missing.as_deref())?.trim() {
                "" => {
                    return Err(
                        row.fault(column, "the cell is empty or missing; fill it in, or remove the row")
                    );
                }
                class => words.push(class),
            }
        }
        labels.iter_mut().zip(&roles.labels).for_each(|(words, &column)| words.push(row.cell(column)));
        self.count += 1;
        Ok(())
    }

    fn join(&mut self, later: Self) {
        self.names.extend(later.names);
        self.values.extend(later.values);
        self.frequencies.extend(later.frequencies);
        self.words.iter_mut().zip(later.words).for_each(|(words, later)| words.join(&later.column));
        self.numbers.join(later.numbers);
        self.count += later.count;
    }
}

#[cold]
fn not_a_value(row: Row, column: usize) -> crate::Error {
    match row.cell(column) {
        "" => row.fault(column, "the cell is empty; fill it in"),
        cell => row.fault(
            column,
            format!(
                "`{}` is not a value; write a finite number such as 2.5, or list the column in `categorical` or `labels` if it holds words",
                excerpt(cell)
            ),
        ),
    }
}

pub(super) fn read(
    text: Opened,
    Parsing { sizes, threads }: Parsing,
    settings: &ColumnSettings,
) -> Result<Table> {
    let mut reader = TableReader::new(text, Contents::Values)?;
    let roles = Roles::of(&mut reader, sizes, settings)?;
    let mut rows = Rows::new(&roles);
    let take = |later| {
        rows.join(later);
        check_memory(8.0 * rows.values.len() as f64 + 160.0 * rows.count as f64, "use fewer pairs")
    };
    reader.parse_in_parallel(threads, |piece| Rows::read(piece, &roles, settings), take)?;
    let Rows { names, values, frequencies, words, numbers, count: pairs } = rows;
    let line = roles.header.line;
    if pairs == 0 {
        refuse!("line {}, column 1: the set is empty; give at least one pair", line + 1);
    }
    numbers.finish()?;

    let headers = roles.categorical.iter().chain(&roles.labels).map(|&column| roles.header.label(column));
    let mut classes: Vec<LabelColumn> =
        words.into_iter().zip(headers).map(|(words, header)| words.finish(header)).collect::<Result<_>>()?;
    let last_words = classes.iter().map(|words| &words.values[words.codes[pairs - 1] as usize]);
    let width = roles.numeric.len();
    for name in names.last().into_iter().chain(last_words) {
        rows::refuse_totals("row", name, [pairs, width], |pair, column| values[pair * width + column])?;
    }
    let label_columns = classes.split_off(roles.categorical.len());
    let classes_of = |column: usize| {
        roles.categorical.iter().position(|&other| other == column).map(|place| &classes[place])
    };
    let labels = roles.units.each_ref().map(|columns| {
        let of_column = |&column: &usize| match classes_of(column) {
            Some(classes) => {
                classes.values.iter().map(|value| format!("{}={value}", classes.header)).collect()
            }
            None => vec![roles.header.label(column)],
        };
        Vec::from_iter(columns.iter().flat_map(of_column))
    });
    check_units(&labels, settings).map_err(|error| error.at(format_args!("line {line}")))?;
    let [inputs, outputs] = labels.each_ref().map(Vec::len);
    let fits = |stated: Option<usize>, side: usize| {
        stated.is_none_or(|size| size == labels[side].len() || size == roles.units[side].len())
    };
    if !(fits(sizes.inputs, 0) && fits(sizes.outputs, 1)) {
        refuse!(
            "line {line}: the header has {} and {}, which the set's `inputs` or `outputs` contradicts",
            count(inputs as u64, "input"),
            count(outputs as u64, "target")
        );
    }

    let values = if classes.is_empty() {
        values
    } else {
        check_memory(
            16.0 * pairs as f64 * (inputs + outputs) as f64,
            "a categorical column has a unit for each of its values, so leave out any that names the rows",
        )?;
        let columns: Vec<_> = roles.units.iter().flatten().map(|&column| classes_of(column)).collect();
        with_class_units(&values, &columns, pairs)
    };
    let has_labels = roles.header.is_given || !classes.is_empty();
    let table = Table {
        lists: [None, None],
        names,
        inputs,
        outputs,
        values,
        frequencies,
        label_columns,
        labels: if has_labels { labels.concat() } else { Vec::new() },
        categorical: classes.into_iter().map(|classes| classes.header).collect(),
    };
    Ok(rows::numbered(table))
}

fn check_units(labels: &[Vec<String>; 2], settings: &ColumnSettings) -> Result<()> {
    for side in labels {
        if side.len() as u64 > UNITS {
            refuse!("a layer has at most {} units", grouped(UNITS));
        }
        side.iter().try_for_each(|label| super::check_label(label))?;
        if let Some([first, second]) = case_clash(side).filter(|_| !settings.match_case) {
            refuse!(
                "`{}` and `{}` differ only in case; spell them alike if they are one, or give the set `match_case = true`",
                excerpt(first),
                excerpt(second)
            );
        }
    }
    Ok(())
}

/// Builds the rows with one unit for each class. `columns` lists every input and target column in order, with its
/// classes if it is categorical.
fn with_class_units(numbers: &[f64], columns: &[Option<&LabelColumn>], pairs: usize) -> Vec<f64> {
    let (mut values, mut numbers) = (Vec::new(), numbers.iter());
    for pair in 0..pairs {
        for column in columns {
            match column {
                Some(classes) => values.extend(
                    (0..classes.values.len() as u32).map(|class| f64::from(class == classes.codes[pair])),
                ),
                None => values.extend(numbers.next()),
            }
        }
    }
    values
}
