//! Numbers, lists and suggestions as people read them.

use std::fmt::Display;

/// `value` to `digits` significant digits, without trailing zeros.
pub fn significant(value: f64, digits: usize) -> String {
    let rounded = round_to_digits(value, digits);
    if rounded == 0.0 || !rounded.is_finite() || (1e-4..1e7).contains(&rounded.abs()) {
        (rounded + 0.0).to_string()
    } else {
        format!("{rounded:e}")
    }
}

pub(crate) fn round_to_digits(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// A size such as `1.87 GB`.
pub fn bytes(bytes: f64) -> String {
    let power = ((bytes.max(1.0).log10() / 3.0) as usize).min(5);
    format!(
        "{} {}",
        significant(bytes / 1e3f64.powi(power as i32), 3),
        ["B", "kB", "MB", "GB", "TB", "PB"][power]
    )
}

/// A time such as `12 ms` or `3.5 hours`.
pub fn duration(seconds: f64) -> String {
    let units = [
        (63_115_200.0, 31_557_600.0, "years"),
        (172_800.0, 86_400.0, "days"),
        (7200.0, 3600.0, "hours"),
        (120.0, 60.0, "minutes"),
        (1.0, 1.0, "s"),
    ];
    let (_, size, name) = units.into_iter().find(|&(from, ..)| seconds >= from).unwrap_or((0.0, 1e-3, "ms"));
    format!("{} {name}", significant(seconds / size, 2))
}

/// A whole number with its thousands set apart.
pub fn grouped(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", grouped(number / 1000), number % 1000)
    }
}

/// A number with its noun, such as `1 replica` or `10,000 replicas`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// The first items, with commas between them.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    const MOST: usize = 24;
    let mut shown: Vec<String> = items.into_iter().take(MOST + 1).map(|item| item.to_string()).collect();
    if shown.len() > MOST {
        shown[MOST] = "...".into();
    }
    shown.join(", ")
}

/// Users' text, cut to a length that fits in a message.
pub(crate) fn excerpt(text: &str) -> String {
    text.char_indices().nth(60).map_or_else(|| text.into(), |(end, _)| format!("{}...", &text[..end]))
}

/// Shortens `text` until it `fits`, by replacing its middle with an ellipsis.
pub fn shortened(text: &str, fits: impl Fn(&str) -> bool) -> String {
    if fits(text) {
        return text.into();
    }
    let characters: Vec<char> = text.chars().collect();
    let cut = |kept: usize| {
        String::from_iter(
            characters[..kept.div_ceil(2)]
                .iter()
                .chain(&['…'])
                .chain(&characters[characters.len() - kept / 2..]),
        )
    };
    (0..characters.len().min(300)).map(cut).take_while(|cut| fits(cut)).last().unwrap_or_default()
}

/// Suggests the candidate nearest to an unknown `word`, or lists the candidates if none is near.
pub fn suggestion<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str> + Clone) -> String {
    let word = excerpt(word).to_lowercase();
    let likeness = |candidate: &str| {
        let candidate = excerpt(candidate).to_lowercase();
        let edits = strsim::normalized_damerau_levenshtein(&word, &candidate);
        if word.len() > 2 && (candidate.contains(&word) || word.contains(&candidate)) {
            0.5 + edits / 2.0
        } else {
            edits
        }
    };
    let nearest = candidates
        .clone()
        .into_iter()
        .map(|candidate| (likeness(candidate), candidate))
        .min_by(|a, b| b.0.total_cmp(&a.0));
    match nearest {
        Some((likeness, candidate)) if likeness >= 0.5 => format!("did you mean `{candidate}`?"),
        Some(_) => format!("the choices are {}", list(candidates)),
        None => "none is defined".into(),
    }
}

/// Whether a character controls a terminal, or the order in which text is shown.
pub(crate) fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with its control characters spelled out, so that it cannot drive a terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unprintable(character) && character != '\n' {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}
