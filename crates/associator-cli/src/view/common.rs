//! Helpers that the parts of the screen share.

use associator::Shown;
use associator::wording::shortened;
use unicode_width::UnicodeWidthStr;

use super::app::App;
use crate::terminal::plain;

/// Formats `value` in `width` columns, one of which is kept for a sign.
pub fn number(value: f64, width: usize) -> String {
    let fixed = (0..=width - 3).rev().map(|decimals| (format!("{:.decimals$}", value.abs()), decimals));
    let digits = fixed
        .map(|(digits, _)| digits)
        .find(|digits| digits.len() < width)
        .unwrap_or_else(|| format!("{:.0e}", value.abs()));
    let is_negative = value < 0.0 && digits.contains(|digit| !"0.".contains(digit));
    format!("{:>width$}", if is_negative { format!("-{digits}") } else { digits })
}

/// Fits user text in exactly `width` columns, flush right. Text that is too long loses its middle.
pub fn fitted(text: &str, width: usize) -> String {
    let text = shortened(&plain(text), |text| text.width() <= width);
    " ".repeat(width.saturating_sub(text.width())) + &text
}

/// The trial to show, with its pair: the current test, or else the latest training trial.
pub fn on_show(app: &App) -> Option<(usize, &Shown)> {
    app.test.as_ref().map(|test| (test.pair, &test.shown)).or(app.session.trial())
}
