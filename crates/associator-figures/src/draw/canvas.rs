//! The page: a title, a grid of panels with something beside it, and notes below. Lengths are in CSS pixels.

use associator::wording::{printable, shortened};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use unicode_width::UnicodeWidthChar;

use crate::chart::Chart;

pub type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub type DrawResult = Result<(), DrawingAreaErrorKind<std::io::Error>>;

pub const INK: RGBColor = RGBColor(34, 34, 34);
pub const FAINT_INK: RGBColor = RGBColor(85, 85, 85);
/// Font sizes: `SMALL` for tick labels and notes, and `NORMAL` for axis and panel titles.
pub const SMALL: f64 = 11.0;
pub const NORMAL: f64 = 12.0;
const LARGE: f64 = 14.0;
const MARGIN: f64 = 12.0;
/// The height of a line of `SMALL` or `NORMAL` text, and of the page's title.
pub const LINE_HEIGHT: f64 = 15.0;
const TITLE_HEIGHT: f64 = 18.0;
/// A narrow page grows to this width before its title is wrapped.
const TITLE_ROOM: f64 = 480.0;
/// Drawing units per pixel. `plotters` uses integer coordinates, so the units must be small.
const UNITS: f64 = 10.0;

pub fn units(pixels: f64) -> i32 {
    (pixels * UNITS).round() as i32
}

pub fn at(x: f64, y: f64) -> (i32, i32) {
    (units(x), units(y))
}

pub fn stroke(colour: impl Color, width: f64) -> ShapeStyle {
    colour.stroke_width(units(width) as u32)
}

pub fn font(size: f64, colour: &RGBColor) -> TextStyle<'static> {
    // The back end divides every size by 1.24.
    ("DejaVu Sans, Verdana, sans-serif", 1.24 * size * UNITS).into_font().color(colour)
}

/// Estimates the width of `text`, erring on the wide side.
pub fn width(text: &str, size: f64) -> f64 {
    let share = |character| match character {
        'm' | 'w' | 'M' | 'W' | '@' | '%' => 1.0,
        'i' | 'j' | 'l' | 't' | 'f' | 'r' | '.' | ',' | ':' | '/' | ' ' | '-' => 0.38,
        'A'..='Z' | '=' | '±' | '−' | '+' | '<' | '>' | '&' => 0.8,
        _ => 0.64,
    };
    size * text.chars().map(|character| share(character) * character.width().unwrap_or(1) as f64).sum::<f64>()
}

/// Makes user text safe to show, and removes characters that XML forbids.
fn cleaned(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], " ")
}

/// Fits user text on one line of width `room` by cutting out its middle.
pub fn fitted(text: &str, size: f64, room: f64) -> String {
    shortened(&cleaned(text).replace('\n', " "), |text| width(text, size) <= room)
}

/// Breaks user text into lines of width `room`: between words, or within a word that is too long for a line.
pub fn wrapped(text: &str, size: f64, room: f64) -> Vec<String> {
    let mut lines = Vec::new();
    for paragraph in cleaned(text).lines() {
        let mut line = String::new();
        for word in paragraph.split_whitespace() {
            if width(&format!("{line} {word}"), size) > room && !line.is_empty() {
                lines.push(std::mem::take(&mut line));
            } else if !line.is_empty() {
                line.push(' ');
            }
            for character in word.chars() {
                if width(&format!("{line}{character}"), size) > room && !line.is_empty() {
                    lines.push(std::mem::take(&mut line));
                }
                line.push(character);
            }
        }
        lines.push(line);
    }
    lines
}

/// The height that the longest of `titles` needs beyond one line, when they are wrapped to `room`.
pub fn overflow<'a>(titles: impl IntoIterator<Item = &'a String>, room: f64) -> f64 {
    let lines = titles.into_iter().map(|title| wrapped(title, NORMAL, room).len()).fold(1, usize::max);
    (lines - 1) as f64 * LINE_HEIGHT
}

/// Writes the title of a panel or an axis, wrapped to `room`. Its first line is centred on `(x, y)`.
pub fn write_title(area: &Area, title: &str, room: f64, is_upward: bool, (x, y): (f64, f64)) -> DrawResult {
    wrapped(title, NORMAL, room).iter().enumerate().try_for_each(|(row, line)| {
        let offset = row as f64 * LINE_HEIGHT;
        if is_upward {
            write_upward(area, line, font(NORMAL, &INK), HPos::Center, (x + offset, y))
        } else {
            write(area, line, font(NORMAL, &INK), HPos::Center, (x, y + offset))
        }
    })
}

pub fn widest(texts: &[String], size: f64, most: f64) -> f64 {
    texts.iter().map(|text| width(&printable(text), size)).fold(0.0, f64::max).min(most)
}

/// Writes `text` with its middle at the height `y`, and its start, middle or end at `x`.
pub fn write(area: &Area, text: &str, style: TextStyle, anchor: HPos, (x, y): (f64, f64)) -> DrawResult {
    if text.is_empty() {
        return Ok(());
    }
    area.draw_text(text, &style.pos(Pos::new(anchor, VPos::Center)), at(x, y))
}

/// Like [`write()`], but the text reads upward.
pub fn write_upward(
    area: &Area,
    text: &str,
    style: TextStyle,
    anchor: HPos,
    place: (f64, f64),
) -> DrawResult {
    write(area, text, style.transform(FontTransform::Rotate270), anchor, place)
}

pub struct Page {
    pub panels: usize,
    pub columns: usize,
    /// The width and height of each panel, and of what stands beside them.
    pub panel: (f64, f64),
    pub side: (f64, f64),
}

impl Page {
    /// The number of panels in a row, which is `suggested` if that fits.
    pub fn columns(panels: usize, suggested: usize) -> usize {
        match (panels, suggested) {
            (_, 2..=4) => suggested,
            (1..=3, _) => panels,
            (4, _) => 2,
            (5..=9, _) => 3,
            _ => 4,
        }
    }

    pub fn draw(
        &self,
        chart: &Chart,
        panel: impl Fn(usize, &Area) -> DrawResult,
        side: impl Fn(&Area) -> DrawResult,
    ) -> String {
        let grid =
            (self.columns as f64 * self.panel.0, self.panels.div_ceil(self.columns) as f64 * self.panel.1);
        let room = (grid.0 + self.side.0).max(width(&chart.title, LARGE).min(TITLE_ROOM)).ceil();
        let (title, notes) =
            (wrapped(&chart.title, LARGE, room), wrapped(&chart.notes.join(" "), SMALL, room));
        let top = 2.0 * MARGIN + LARGE + title.len().saturating_sub(1) as f64 * TITLE_HEIGHT;
        let bottom = top + grid.1.max(self.side.1);
        let size = (room + 2.0 * MARGIN, (bottom + notes.len() as f64 * LINE_HEIGHT + MARGIN).ceil());
        let (whole, mut svg) = ((units(size.0) as u32, units(size.1) as u32), String::new());
        let draw = |page: Area| -> DrawResult {
            page.fill(&WHITE)?;
            for (line, text) in title.iter().enumerate() {
                let place = (MARGIN, MARGIN + LARGE / 2.0 + line as f64 * TITLE_HEIGHT);
                write(&page, text, font(LARGE, &INK), HPos::Left, place)?;
            }
            let part = |x, y, (width, height)| {
                page.clone().shrink(at(MARGIN + x, top + y), (units(width) as u32, units(height) as u32))
            };
            for index in 0..self.panels {
                let (column, row) = ((index % self.columns) as f64, (index / self.columns) as f64);
                panel(index, &part(column * self.panel.0, row * self.panel.1, self.panel))?;
            }
            side(&part(grid.0, 0.0, (self.side.0, bottom - top)))?;
            for (line, note) in notes.iter().enumerate() {
                let place = (MARGIN, bottom + (line as f64 + 0.7) * LINE_HEIGHT);
                write(&page, note, font(SMALL, &FAINT_INK), HPos::Left, place)?;
            }
            page.present()
        };
        draw(SVGBackend::with_string(&mut svg, whole).into_drawing_area())
            .expect("a string takes any drawing");
        let sized = |width, height| format!("<svg width=\"{width}\" height=\"{height}\"");
        svg.replacen(
            &sized(f64::from(whole.0), f64::from(whole.1)),
            &(sized(size.0, size.1) + " stroke-linejoin=\"round\""),
            1,
        )
        // Cells that touch would otherwise show seams.
        .replace("<rect ", "<rect shape-rendering=\"crispEdges\" ")
    }
}
