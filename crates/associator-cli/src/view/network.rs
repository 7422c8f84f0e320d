//! The weights, with the input below them and each output unit's values beside them.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;
use unicode_width::UnicodeWidthStr;

use super::app::App;
use super::common::{fitted, number, on_show};

/// The width of a value, with the blank before it.
const CELL: usize = 6;
/// From white to full strength, among the 256 colours that every terminal has.
const REDS: [u8; 7] = [231, 224, 217, 210, 203, 160, 124];
const BLUES: [u8; 7] = [231, 189, 153, 117, 75, 26, 25];
const BLACK: u8 = 16;

/// Colours a value red if positive and blue if negative, at full strength for a magnitude of `largest`.
fn cell(app: &App, value: f64, largest: f64) -> Span<'static> {
    // Where all values are small, a further decimal takes the place of the leading 0.
    let digits =
        if largest < 0.9995 { number(value, CELL).replacen("0.", ".", 1) } else { number(value, CELL - 1) };
    let (text, share) = (Span::from(format!("{digits:>CELL$}")), value / largest);
    if !app.has_colour || !share.is_finite() {
        return text;
    }
    let strength = (6.0 * share.abs().min(1.0)).round() as usize;
    let ink = if strength > 4 { REDS[0] } else { BLACK };
    text.bg(Color::Indexed(if share > 0.0 { REDS } else { BLUES }[strength])).fg(Color::Indexed(ink))
}

pub fn draw(frame: &mut Frame, app: &mut App, area: Rect) {
    let (network, width) = (app.session.network(), usize::from(area.width));
    let set_labels = app.session.set().labels();
    let longest = set_labels
        .map_or(0, |[_, outputs]| outputs.iter().take(1000).map(|label| label.width()).max().unwrap_or(0));
    let margin = longest.min(width / 8).max(network.outputs.to_string().len()).max(5);
    let beside: &[&str] =
        if width >= margin + 7 * CELL { &["net", "out", "targ", "error"] } else { &["out", "targ"] };
    let page = (
        usize::from(area.height).saturating_sub(2).max(1),
        (width.saturating_sub(margin + 1) / CELL).saturating_sub(beside.len()).max(1),
    );
    let corner = (
        app.corner.0.min(network.outputs.saturating_sub(page.0)),
        app.corner.1.min(network.fan_in().saturating_sub(page.1)),
    );
    (app.page, app.corner) = (page, corner);
    let (rows, columns) =
        (corner.0..network.outputs.min(corner.0 + page.0), corner.1..network.fan_in().min(corner.1 + page.1));

    let (app, session, trial) = (&*app, &app.session, on_show(app).map(|(_, shown)| shown));
    let label =
        |side: usize, unit: usize| match session.set().labels().and_then(|labels| labels[side].get(unit)) {
            _ if side == 0 && unit == network.inputs => "bias".into(),
            label => label.cloned().unwrap_or_else(|| unit.to_string()),
        };
    let in_view = rows.clone().flat_map(|row| columns.clone().map(move |column| session.weight(row, column)));
    let largest = in_view.fold(f64::MIN_POSITIVE, |largest, weight| largest.max(weight.abs()));

    let more = [
        (rows.start > 0, '↑'),
        (rows.end < network.outputs, '↓'),
        (columns.start > 0, '←'),
        (columns.end < network.fan_in(), '→'),
    ];
    let more: String = more.into_iter().filter_map(|(is_more, arrow)| is_more.then_some(arrow)).collect();
    let mut header = fitted(&more, margin);
    header.extend(columns.clone().map(|column| format!(" {}", fitted(&label(0, column), CELL - 1))));
    header.push(' ');
    header.extend(beside.iter().map(|title| format!("{title:>CELL$}")));
    let mut lines = vec![Line::from(header).bold()];
    for row in rows {
        let mut line = Line::from(fitted(&label(1, row), margin).bold());
        line.extend(columns.clone().map(|column| cell(app, session.weight(row, column), largest)));
        line.push_span(" ");
        if let Some(shown) = trial {
            let (output, target) = (shown.output[row], shown.target[row]);
            let values = if beside.len() == 4 {
                vec![shown.net[row], output, target, target - output]
            } else {
                vec![output, target]
            };
            line.extend(values.into_iter().map(|value| cell(app, value, 1.5)));
        }
        lines.push(line);
    }
    let mut input = Line::from(fitted("input", margin).bold());
    input.extend(trial.iter().flat_map(|shown| {
        columns.clone().map(|column| cell(app, shown.input.get(column).copied().unwrap_or(1.0), 1.5))
    }));
    lines.push(input);
    frame.render_widget(Paragraph::new(lines), area);
}
