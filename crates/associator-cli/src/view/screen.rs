//! Divides the terminal, and draws the lines at its top and bottom.

use associator::Stride;
use associator::wording::significant;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Wrap};
use unicode_width::UnicodeWidthStr;

use super::app::App;
use super::common::{fitted, number, on_show};
use super::controls::{KEYS, SETTINGS};
use super::{network, panels};
use crate::terminal::plain;

const SMALLEST: (u16, u16) = (30, 8);
const HINT: &str = "c cycle  p pattern  e epoch  space run  t test  a all  r reset  ? keys  q quit";
/// The height of the panels: a line for each setting, one for learning, and a heading.
const PANELS_HEIGHT: u16 = SETTINGS.len() as u16 + 2;

pub fn draw(frame: &mut Frame, app: &mut App) {
    let area = frame.area();
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        let text = format!("The viewer needs {} x {}. q quits.", SMALLEST.0, SMALLEST.1);
        return frame.render_widget(Paragraph::new(text).wrap(Wrap { trim: true }), area);
    }
    if let Some(line) = &mut app.help {
        *line =
            (*line).min(((KEYS.len() as u16 + 1) * 60u16.div_ceil(area.width)).saturating_sub(area.height));
        let keys = KEYS
            .iter()
            .map(|(key, action)| Line::from(vec![format!("{key:>6}  ").bold(), action.to_string().into()]));
        let lines: Vec<Line> = [Line::from("Up and Down scroll; any other key goes back").reversed()]
            .into_iter()
            .chain(keys)
            .collect();
        return frame
            .render_widget(Paragraph::new(lines).wrap(Wrap { trim: false }).scroll((*line, 0)), area);
    }

    let top = heading(app, area.width.into());
    let note = plain(&app.message);
    let note_height = (note.width() as u16)
        .div_ceil(area.width.saturating_sub(8))
        .clamp((area.height > 10).into(), (area.height / 6).max(1));
    let room = area.height.saturating_sub(top.len() as u16 + note_height + 1);
    let wanted = (app.session.network().outputs + 2).min(u16::MAX.into()) as u16;
    let below = if room >= PANELS_HEIGHT + wanted.min(8) - 1 {
        room.saturating_sub(wanted).clamp(PANELS_HEIGHT, 2 * PANELS_HEIGHT)
    } else {
        0
    };
    let heights = [top.len() as u16, wanted.min(room - below), below].map(Constraint::Length);
    let [head, net, panel, _, message, last] = Layout::vertical(
        [&heights[..], &[Constraint::Fill(1), Constraint::Length(note_height), Constraint::Length(1)]]
            .concat(),
    )
    .areas(area);

    frame.render_widget(Paragraph::new(top), head);
    network::draw(frame, app, net);
    panels::draw(frame, app, panel);
    frame.render_widget(Paragraph::new(note).bold().wrap(Wrap { trim: true }), message);
    draw_last_line(frame, app, last);
}

/// The session's state and its measures, on as few lines as possible.
fn heading(app: &App, width: usize) -> Vec<Line<'static>> {
    let (session, trial) = (&app.session, on_show(app));
    let stage = match (&app.test, session.last_stride()) {
        _ if app.is_busy() => "running",
        (Some(test), _) if test.edited.is_some() => "test of an edited input",
        (Some(_), _) => "test",
        _ if trial.is_none() => "ready",
        _ if !session.learns => "learning is off",
        (None, Some(Stride::Cycle)) => "before the weight change",
        _ => "after the weight change",
    };
    let (phase, phases) = session.phase_number();
    let phase = if phases > 1 { format!("  phase {phase}/{phases}") } else { String::new() };
    let title = if width < 60 {
        String::new()
    } else {
        format!("{}  seed {}{phase}  ", plain(&app.name), session.seed())
    };
    let title = if title.width() + stage.len() > width { String::new() } else { title };
    let mut lines = vec![
        Line::from(format!("{title}{stage:>0$}", width.saturating_sub(title.width()))).reversed(),
        Line::default(),
    ];

    let measure = |index: usize| trial.map_or("-".into(), |(_, shown)| number(shown.measures[index], 6));
    let name = trial.map_or("-".into(), |(pair, _)| fitted(&session.set().name(pair), 10).trim().into());
    let tss = app.test.as_ref().map_or(session.tss(), |test| test.tss);
    let tss = if trial.is_some() { significant(tss, 5) } else { "-".into() };
    let values = [
        ("epoch", session.epoch().to_string()),
        ("pattern", name),
        ("pss", measure(0)),
        ("tss", tss),
        ("ndp", measure(1)),
        ("nvl", measure(2)),
        ("vcor", measure(3)),
    ];
    for (name, value) in values {
        let (name, value) = (Span::from(format!("{name} ")), Span::from(format!("{} ", value.trim())).bold());
        if lines[lines.len() - 1].width() + name.width() + value.width() > width + 1 {
            lines.push(Line::default());
        }
        lines.last_mut().into_iter().for_each(|line| line.extend([name.clone(), value.clone()]));
    }
    lines
}

fn draw_last_line(frame: &mut Frame, app: &App, area: Rect) {
    let Some(prompt) = &app.prompt else {
        let hint = if usize::from(area.width) < HINT.len() { "? keys  space run  q quit" } else { HINT };
        return frame.render_widget(Line::from(hint).dim(), area);
    };
    let label = format!("{}: ", fitted(&prompt.label, usize::from(area.width) * 2 / 3 - 2).trim_start());
    let [left, right] =
        Layout::horizontal([Constraint::Length(label.width() as u16), Constraint::Fill(1)]).areas(area);
    let scroll = prompt.input.visual_scroll(usize::from(right.width) - 1);
    let mut skipped = 0;
    let text: String = prompt
        .input
        .value()
        .chars()
        .skip_while(|&letter| {
            skipped += unicode_width::UnicodeWidthChar::width(letter).unwrap_or(0);
            skipped <= scroll
        })
        .collect();
    frame.render_widget(Line::from(label).bold(), left);
    frame.render_widget(Line::from(plain(&text)), right);
    frame
        .set_cursor_position((right.x + prompt.input.visual_cursor().saturating_sub(scroll) as u16, right.y));
}
