//! Settles what each column of a table of pairs holds, from the set's settings and the first rows.

use super::header::{INDEX_HEADERS, holds_classes, holds_words, take_header};
use crate::Result;
use crate::error::refuse;
use crate::formats::columns::ColumnSettings;
use crate::formats::labels::folded;
use crate::formats::rows::Sizes;
use crate::formats::table::{Header, Row, TableReader, counts_up};
use crate::wording::{count, excerpt};

const NAME_COLUMNS: &str = "name the columns with `input_columns` and `target_columns`";

/// The columns that have each role.
pub(super) struct Roles {
    pub header: Header,
    pub separator: u8,
    /// The input columns and the target columns, each in the order of their units.
    pub units: [Vec<usize>; 2],
    /// The same columns, split into those that hold numbers and those that hold classes.
    pub numeric: Vec<usize>,
    pub categorical: Vec<usize>,
    pub labels: Vec<usize>,
    pub name: Option<usize>,
    pub frequency: Option<usize>,
    /// The `|` column, which marks the end of the inputs.
    pub bar: Option<usize>,
    /// The columns that must be empty.
    pub empty: Vec<usize>,
    /// The number of cells that a row must have.
    pub needed: usize,
}

impl Roles {
    /// Works out the roles, and leaves `reader` at the first pair.
    pub fn of(reader: &mut TableReader, sizes: Sizes, settings: &ColumnSettings) -> Result<Self> {
        let header = take_header(reader, settings)?;
        let without = |labels| Self::assign(reader, header.clone(), sizes, settings, labels);
        // A column that only `where` names may be a mere label, or a unit as well.
        let listed =
            settings.labels.iter().take_while(|(key, _)| matches!(*key, "labels" | "replica_column")).count();
        let as_labels = without(settings.labels.len());
        if listed == settings.labels.len() {
            return as_labels;
        }
        let Ok(as_units) = without(listed) else { return as_labels };
        let Ok(as_labels) = as_labels else { return Ok(as_units) };
        if as_units.units != as_labels.units {
            let (key, name) = &settings.labels[listed];
            refuse!(
                "{key}: the column `{}` could be a unit or only choose rows; list it in `labels` if it is no unit, or {NAME_COLUMNS}",
                excerpt(name)
            );
        }
        Ok(as_labels)
    }

    /// Assigns the roles, assuming that the first `labels` of the settings' label columns are not units.
    fn assign(
        reader: &TableReader,
        header: Header,
        sizes: Sizes,
        settings: &ColumnSettings,
        labels: usize,
    ) -> Result<Self> {
        let (body, line) = (reader.sample(), header.line);
        let find = |key, names: &[String]| {
            names.iter().map(|name| header.find(key, name)).collect::<Result<Vec<_>>>()
        };
        let named = [("input_columns", &settings.inputs), ("target_columns", &settings.targets)]
            .map(|(key, names)| names.as_deref().map(|names| find(key, names)).transpose());
        let [inputs, targets] = named;
        let named = [inputs?, targets?];
        let listed = find("categorical", &settings.categorical)?;
        let kept: Vec<usize> =
            settings.kept().map(|(key, name)| header.find(key, name)).collect::<Result<_>>()?;

        // The columns that no setting has claimed.
        let mut is_free = vec![true; header.cells.len()];
        let claimed = named.iter().flatten().flatten().chain(&kept[..labels]);
        claimed.for_each(|&column| is_free[column] = false);
        let mut take = |word: &str| {
            let found = Vec::from_iter(
                header
                    .columns_called(&[word])
                    .into_iter()
                    .filter(|&column| is_free[column] && !listed.contains(&column)),
            );
            if let [_, second, ..] = found[..] {
                refuse!(
                    "line {line}, column {}: there is a second `{}` column; keep one",
                    second + 1,
                    header.cells[second]
                );
            }
            found.iter().for_each(|&column| is_free[column] = false);
            Ok(found.first().copied())
        };
        let (name, frequency, bar) = (take("name")?, take("frequency")?, take("|")?);
        let (blank, mut free): (Vec<usize>, Vec<usize>) = (0..is_free.len())
            .filter(|&column| is_free[column])
            .partition(|&column| header.cells[column].is_empty());

        // pandas and R leave the header of their row names empty.
        let first_headed = header.cells.iter().position(|cell| !cell.is_empty()).unwrap_or(0);
        let is_index = |&column: &usize| {
            column < first_headed && body.first().is_some_and(|row| !row.cell(column).is_empty())
        };
        let (index, mut empty): (Vec<usize>, Vec<usize>) = blank.into_iter().partition(is_index);
        let is_all_named = named.iter().all(Option::is_some);
        let mut name = name;
        if name.is_none()
            && index.iter().all(|&column| body.iter().all(|row| row.cell(column).parse::<u64>().is_ok()))
        {
            let first =
                free.first().copied().filter(|&first| first == first_headed && !listed.contains(&first));
            if let Some(first) = first
                && names_pairs(
                    &header,
                    &body,
                    first,
                    (!is_all_named).then_some((sizes, free.len(), named.iter().any(Option::is_some))),
                    !index.is_empty(),
                )?
            {
                name = Some(free.remove(0));
            }
        }
        let name = name.or(index.last().copied());

        let units = match named {
            [Some(inputs), Some(targets)] => {
                empty.clear();
                [inputs, targets]
            }
            [None, Some(targets)] => {
                [free.iter().copied().filter(|&column| bar.is_none_or(|bar| column < bar)).collect(), targets]
            }
            [Some(inputs), None] if sizes.may_lack_targets => [inputs, Vec::new()],
            [None, None]
                if sizes.may_lack_targets
                    && bar.is_none()
                    && sizes.inputs.is_none_or(|inputs| inputs == free.len()) =>
            {
                [free, Vec::new()]
            }
            [Some(inputs), None] => {
                [inputs, free.iter().copied().filter(|&column| bar.is_none_or(|bar| column > bar)).collect()]
            }
            [None, None] => split(&free, bar, sizes, line)?,
        };
        if units[0].is_empty() || (units[1].is_empty() && !sizes.may_lack_targets) {
            refuse!(
                "line {line}: no column is left for the {}; {NAME_COLUMNS}",
                if units[0].is_empty() { "inputs" } else { "targets" }
            );
        }
        let is_counted = bar.is_none()
            && settings.inputs.is_none()
            && (sizes.inputs, sizes.outputs) != (Some(units[0].len()), Some(units[1].len()));
        // The frequency usually follows the name, but with `target_columns` any other column may be an input.
        let is_usual = |name: usize| settings.targets.is_none() || folded(&header.cells[name]) == "name";
        let follows_name = |column: usize| {
            name.is_some_and(|name| name + 1 == column && !header.cells[name].is_empty() && is_usual(name))
        };
        let last_input = units[0][units[0].len() - 1];
        let doubtful = units[0][0].saturating_sub(1)..=last_input + usize::from(sizes.inputs.is_none());
        if let Some(column) =
            frequency.filter(|&column| is_counted && doubtful.contains(&column) && !follows_name(column))
        {
            refuse!(
                "line {line}, column {}: `{}` stands among the inputs, so it could be one of them or count each pair's repeats; give the set both `inputs` and `outputs`, or {NAME_COLUMNS}",
                column + 1,
                header.cells[column]
            );
        }

        let (mut numeric, mut categorical) = (Vec::new(), Vec::new());
        for (side, columns) in units.iter().enumerate() {
            // A column of words holds classes only if it is clearly a unit: the settings name it, the table has a `|`,
            // or it is the only target.
            let is_meant = [&settings.inputs, &settings.targets][side].is_some()
                || bar.is_some()
                || (side == 1 && columns.len() == 1);
            for &column in columns {
                if !(listed.contains(&column) || holds_words(&body, column)) {
                    numeric.push(column);
                } else if listed.contains(&column)
                    || (is_meant && !body.iter().all(|row| looks_numeric(row.cell(column))))
                {
                    categorical.extend(Some(column).filter(|column| !categorical.contains(column)));
                } else {
                    let row = body.iter().find(|row| !row.cell(column).is_empty()).unwrap_or(&body[0]);
                    let message = format!(
                        "`{}` is not a value; if the column holds classes list it in `categorical`, and if it is no unit in `labels`",
                        excerpt(row.cell(column))
                    );
                    return Err(row.fault(column, message));
                }
            }
        }
        if let Some(&column) = listed.iter().find(|column| !categorical.contains(column)) {
            refuse!(
                "categorical: `{}` is neither an input nor a target; {NAME_COLUMNS}",
                excerpt(&header.label(column))
            );
        }
        let mut labels = kept;
        labels.sort_unstable();
        labels.dedup();
        empty.extend(bar);
        let needed = header.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        Ok(Self {
            separator: reader.separator(),
            header,
            units,
            numeric,
            categorical,
            labels,
            name,
            frequency,
            bar,
            empty,
            needed,
        })
    }
}

/// Whether a cell that does not parse as a value still looks like a number, such as `12%`, `$1,250.50` or `NaN`.
fn looks_numeric(cell: &str) -> bool {
    let is_mark =
        |letter: char| letter.is_ascii_digit() || letter.is_whitespace() || ".,'%$€£()".contains(letter);
    cell.trim_start_matches(['+', '-']).chars().all(is_mark) || cell.parse::<f64>().is_ok()
}

/// Whether the `first` column names the pairs.
///
/// `counted` holds the stated sizes, the number of columns that could be units, and whether the settings name one
/// side's columns. It is `None` if they name the columns of both sides.
fn names_pairs(
    header: &Header,
    body: &[Row],
    first: usize,
    counted: Option<(Sizes, usize, bool)>,
    has_index: bool,
) -> Result<bool> {
    let has_index_header = header.is_given && INDEX_HEADERS.contains(&folded(&header.cells[first]).as_str());
    let is_filled = body.iter().all(|row| !row.cell(first).is_empty());
    let is_counter = counts_up(body.iter().map(|row| row.cell(first)), 3);
    Ok(match counted {
        None => is_filled && (has_index_header || holds_words(body, first)),
        Some((Sizes { inputs: Some(inputs), outputs: Some(outputs), .. }, columns, false))
            if (0..=1).contains(&columns.wrapping_sub(inputs + outputs)) =>
        {
            columns > inputs + outputs
        }
        _ if has_index_header => true,
        // When R reads a table and writes it again, the old row names get the header `X`.
        _ if has_index && is_counter && header.cells[first] == "X" => true,
        _ if holds_classes(body, first) => refuse!(
            "line {}, column {}: the words of `{}` repeat, so it could name the pairs or be an input; head it `name`, or list it in `categorical` or `labels`",
            header.line,
            first + 1,
            excerpt(&header.cells[first])
        ),
        _ if !has_index && is_counter => refuse!(
            "line {}, column {}: `{}` could number the pairs or be an input; head it `name`, give the set both `inputs` and `outputs`, or {NAME_COLUMNS}",
            header.line,
            first + 1,
            excerpt(&header.cells[first])
        ),
        // A single word among values may be a typo, which is reported when the rows are read.
        _ => holds_words(body, first),
    })
}

/// Divides the `columns` into inputs and targets, at the `|` or by the stated sizes.
fn split(columns: &[usize], bar: Option<usize>, sizes: Sizes, line: usize) -> Result<[Vec<usize>; 2]> {
    let units = count(columns.len() as u64, "unit");
    let barred = bar.map(|bar| columns.partition_point(|&column| column < bar));
    let Some(inputs) =
        barred.or(sizes.inputs).or(sizes.outputs.map(|outputs| columns.len().saturating_sub(outputs)))
    else {
        refuse!(
            "line {line}: the table has {units}, and nothing says where its inputs end; {NAME_COLUMNS}, put a column headed `|` between them, or add `inputs = N` to the set (for `inspect`, --inputs N)"
        );
    };
    if inputs == 0 || inputs >= columns.len() {
        refuse!(
            "line {line}: the table has {units}, of which {inputs} would be inputs; a pair needs inputs and targets, so {NAME_COLUMNS}"
        );
    }
    Ok([columns[..inputs].into(), columns[inputs..].into()])
}
