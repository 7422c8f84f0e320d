//! The `.pat` format: on each line a name, the inputs, an optional `|`, and the targets.

use associator_core::patterns::Table;
use memchr::{memchr, memchr2};

use super::rows::{self, Parsing, Sizes, value};
use crate::error::{bad_input, refuse};
use crate::wording::{count, excerpt};
use crate::{Error, Result};

/// A line that is not blank, with its comment removed.
#[derive(Clone, Copy)]
struct Line<'a> {
    number: usize,
    text: &'a str,
}

fn lines(text: &str) -> impl Iterator<Item = Line<'_>> + Clone {
    let (mut rest, mut number) = (text, 0);
    let all = std::iter::from_fn(move || {
        let end = memchr2(b'\n', b'\r', rest.as_bytes()).or((!rest.is_empty()).then_some(rest.len()))?;
        let (line, after) = rest.split_at(end);
        (rest, number) = (after.strip_prefix("\r\n").or(after.get(1..)).unwrap_or_default(), number + 1);
        Some(Line { number, text: &line[..memchr(b'#', line.as_bytes()).unwrap_or(end)] })
    });
    all.filter(|line| !line.text.trim().is_empty())
}

impl<'a> Line<'a> {
    /// A `|` is a word, with or without blanks around it.
    fn words(self) -> impl Iterator<Item = &'a str> {
        let mut rest = self.text;
        std::iter::from_fn(
            #[inline(always)]
            move || {
                // Most words are plain ASCII after one blank, and need no decoding.
                let is_plain = |byte: &u8| (b'!'..b'|').contains(byte);
                let after_blank = rest.strip_prefix(' ').unwrap_or(rest);
                let length = after_blank.bytes().take_while(is_plain).count();
                let word;
                (word, rest) =
                    if length > 0 && after_blank.as_bytes().get(length).is_none_or(u8::is_ascii_whitespace) {
                        after_blank.split_at(length)
                    } else {
                        let rest = rest.trim_start();
                        let end = rest.find(|character: char| character == '|' || character.is_whitespace());
                        rest.split_at(end.map_or(rest.len(), |end| end.max(1)))
                    };
                Some(word).filter(|word| !word.is_empty())
            },
        )
    }

    fn first_word(self) -> &'a str {
        self.words().next().unwrap_or_default()
    }

    /// The number of words other than `|`.
    fn entries(self) -> usize {
        self.words().filter(|&word| word != "|").count()
    }

    fn before_bar(self) -> Option<usize> {
        self.words().position(|word| word == "|")
    }

    fn end(self) -> &'a str {
        &self.text[self.text.trim_end().len()..]
    }

    /// An error at `word`, which is a slice of this line.
    fn fault(self, word: &str, message: String) -> Error {
        let column = self.text[..word.as_ptr().addr() - self.text.as_ptr().addr()].chars().count() + 1;
        bad_input!("line {}, column {column}: {message}", self.number)
    }
}

/// How each row divides into a name, inputs and targets.
#[derive(Clone, Copy)]
struct Format {
    named: bool,
    inputs: usize,
    outputs: usize,
    /// Whether a pair may continue on the next line.
    spans: bool,
}

/// A sign or a dot is a value, and never a name.
fn is_sign(word: &str) -> bool {
    value(word).is_some() && !word.contains(|letter: char| letter.is_ascii_digit())
}

/// Whether a text that begins with `start` is in this format, and not a table with a header or with separators.
pub(super) fn is_format_of(start: &str) -> bool {
    let is_value = |word: &str| word == "|" || value(word).is_some();
    // A name may stand alone on its line, and so may a title.
    let first = lines(start).take(10).find(|line| line.entries() > 1 || line.text.contains([',', ';']));
    first.is_none_or(|line| {
        let words: Vec<&str> = line.words().collect();
        let ends_in_value = words.len() > 1 && is_value(words[1]) && is_value(words[words.len() - 1]);
        (ends_in_value || words.contains(&"|") && words.len() > 2 && is_value(words[1]))
            && !words[0].ends_with([',', ';'])
            && !words[0].starts_with('"')
    })
}

pub(super) fn parse(text: &str, Parsing { sizes, threads }: Parsing) -> Result<Table> {
    let Some(first) = lines(text).next() else {
        refuse!("line 1, column 1: the set is empty; give at least one pair")
    };
    if first.text.contains(['[', ']'])
        && lines(text)
            .take(3)
            .flat_map(Line::words)
            .any(|word| word.ends_with(']') && value(word.trim_matches(['[', ']'])).is_some())
    {
        let message = "this looks like PDPtool's bracketed syntax, which is not read; write each pair as a name, its inputs, `|` and its targets";
        return Err(first.fault(first.first_word(), message.into()));
    }
    let first_column = || lines(text).map(|line| (line, line.first_word())).filter(|&(_, word)| word != "|");
    // In a column of zeros and ones, `1x` or `2,5` is more likely a typo than evidence that the column holds names.
    let is_slip = |word: &str| {
        word.starts_with(|first: char| "0123456789+-.".contains(first)) || word.parse::<f64>().is_ok()
    };
    let slip = first_column().find(|&(_, word)| value(word).is_none()).filter(|_| {
        first_column().all(|(_, word)| value(word).map_or(is_slip(word), |value| value.abs() <= 1.0))
            && first_column().any(|(_, word)| value(word).is_some())
    });
    let has_name = slip.is_none() && first_column().any(|(_, word)| value(word).is_none());
    if let Sizes { inputs: Some(inputs), outputs: Some(outputs), .. } = sizes {
        let named = Format { named: true, inputs, outputs, spans: true };
        if is_sign(first.first_word()) {
            return read(text, threads, Format { named: false, spans: false, ..named });
        }
        if has_name || first.entries() != inputs + outputs {
            return read(text, threads, named);
        }
        // A first line of this length is an unnamed pair, or a named one short of its last value.
        return read(text, threads, Format { named: false, spans: false, ..named }).or_else(|error| {
            read(text, threads, named).ok().filter(|table| table.names.len() > 1).ok_or(error)
        });
    }

    let barred = lines(text)
        .filter(|line| memchr(b'|', line.text.as_bytes()).is_some())
        .find_map(|line| Some((line, line.before_bar()?)));
    let no_split = || {
        let values = count((first.entries() - usize::from(has_name)) as u64, "value");
        let fix = "put a `|` between the inputs and the targets, or add `inputs = N` to the set (for `inspect`, --inputs N)";
        first.fault(
            first.first_word(),
            format!("the row has {values}, and nothing says where its inputs end; {fix}"),
        )
    };
    let named = match (has_name, barred, sizes.inputs) {
        (_, None, None) if !sizes.may_lack_targets => return Err(no_split()),
        (true, ..) => true,
        _ if first_column().any(|(_, word)| is_sign(word)) => false,
        (false, Some((_, before)), Some(inputs)) => before == inputs + 1,
        (false, Some((_, 0 | 1)), None) => false,
        (false, None, Some(inputs)) if sizes.may_lack_targets && first.entries() <= inputs + 1 => {
            first.entries() > inputs
        }
        (false, ..) => {
            let fix = match sizes.inputs {
                Some(_) => "add `outputs = M` to the set, or a `|` after the inputs",
                None => "add `inputs = N` to the set",
            };
            let message = format!(
                "the first column could be names or input values; {fix}, or name the pairs with words"
            );
            return Err(match slip {
                Some((line, word)) => {
                    line.fault(word, format!("`{}` is not a value, so {message}", excerpt(word)))
                }
                None => first.fault(first.first_word(), message),
            });
        }
    };
    let names = usize::from(named);
    let inputs = sizes
        .inputs
        .or(barred.map(|(_, before)| before.saturating_sub(names)))
        .unwrap_or(first.entries() - names);
    let outputs = sizes.outputs.unwrap_or(first.entries().saturating_sub(names + inputs));
    if inputs == 0 {
        let (line, _) = barred.unwrap_or((first, 0));
        let message =
            "there is no input before the `|`; values are numbers, `+`, `-` or `.`, with blanks between them";
        return Err(line.fault(line.first_word(), message.into()));
    }
    // Missing targets are reported only if every word is a value, since an invalid word is the more helpful error.
    let table = read(text, threads, Format { named, inputs, outputs, spans: false });
    let values_only = first.words().skip(names).all(|word| word == "|" || value(word).is_some());
    if outputs == 0
        && !sizes.may_lack_targets
        && values_only
        && first.before_bar().is_none_or(|before| before == names + inputs)
    {
        return Err(first
            .fault(first.end(), format!("the row has no targets after {}", count(inputs as u64, "input"))));
    }
    table
}

/// Parses a row that the user typed, and returns the values before and after any `|`.
pub(crate) fn typed_row(text: &str) -> Result<[Vec<f64>; 2]> {
    let (mut sides, mut side) = <([Vec<f64>; 2], usize)>::default();
    for word in (Line { number: 1, text }).words() {
        match value(word) {
            Some(value) => sides[side].push(value),
            None if word == "|" && side == 0 => side = 1,
            None => refuse!("{}", no_value(word)),
        }
    }
    Ok(sides)
}

fn no_value(word: &str) -> String {
    format!("`{}` is not a value; write a finite number such as 2.5, or `+`, `-` or `.`", excerpt(word))
}

fn read(text: &str, threads: usize, format: Format) -> Result<Table> {
    let in_pieces =
        rows::read_in_pieces(text, threads, |text| read_rows(text, Format { spans: false, ..format }));
    in_pieces.map_or_else(|| read_rows(text, format), Ok).map(rows::numbered)
}

fn read_rows(text: &str, Format { named, inputs, outputs, spans }: Format) -> Result<Table> {
    let mut table = Table { inputs, outputs, ..Table::default() };
    let width = inputs + outputs;
    let targets =
        if outputs > 0 { format!(" and {}", count(outputs as u64, "target")) } else { String::new() };
    let expected = format!("each pair has {}{targets}", count(inputs as u64, "input"));
    let mut lines = lines(text).peekable();
    while let Some(mut line) = lines.next() {
        let mut start = table.values.len();
        let name = line.first_word();
        if named && is_sign(name) {
            return Err(line.fault(
                name,
                format!("`{name}` is a value, and the other pairs have names; give this one a name too"),
            ));
        }
        if name.contains('\0') || name == "|" {
            return Err(line.fault(name, format!("a pair cannot begin with `{}`", excerpt(name))));
        }
        table.names.extend(named.then(|| name.into()));
        let mut skipped = usize::from(named);
        loop {
            for word in line.words().skip(std::mem::take(&mut skipped)) {
                let held = table.values.len() - start;
                let problem = match value(word) {
                    Some(value) if held < width => {
                        table.values.push(value);
                        continue;
                    }
                    Some(_) => {
                        format!("the row goes on after {}, but {expected}", count(width as u64, "value"))
                    }
                    None if word == "|" && held == inputs => continue,
                    // The 1987 program takes its files as a stream, so a line may hold several pairs.
                    None if spans
                        && held == width
                        && word.starts_with(char::is_alphabetic)
                        && !word.contains('\0') =>
                    {
                        start = table.values.len();
                        table.names.push(word.into());
                        continue;
                    }
                    None if word == "|" => {
                        format!("the `|` comes after {}, but {expected}", count(held as u64, "value"))
                    }
                    None => no_value(word),
                };
                return Err(line.fault(word, problem));
            }
            let held = table.values.len() - start;
            if held == width {
                break;
            }
            let goes_on = |next: &Line| {
                spans
                    && held
                        + next
                            .words()
                            .filter(|&word| word != "|")
                            .take_while(|word| value(word).is_some())
                            .count()
                        <= width
                    && (next.first_word() == "|" || value(next.first_word()).is_some())
            };
            let short = || {
                line.fault(
                    line.end(),
                    format!("the row ends after {}, but {expected}", count(held as u64, "value")),
                )
            };
            line = lines.next_if(goes_on).ok_or_else(short)?;
        }
    }
    Ok(table)
}
