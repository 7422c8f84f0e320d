//! The list of patterns, the settings, and the curve of tss.

use associator::wording::significant;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::symbols::Marker;
use ratatui::text::Line;
use ratatui::widgets::{Axis, Block, Borders, Chart, Dataset, GraphType, Paragraph};

use super::app::{App, spelled};
use super::common::{fitted, number};
use super::controls::SETTINGS;
use crate::terminal::plain;

const SETTINGS_WIDTH: u16 = 25;
/// A pair of more units than this is listed by its name alone.
const SPELLED_UNITS: usize = 40;

pub fn draw(frame: &mut Frame, app: &App, area: Rect) {
    let (network, rest) = (app.session.network(), area.width.saturating_sub(SETTINGS_WIDTH + 2));
    let units = network.inputs + network.outputs;
    let is_spelled = units <= SPELLED_UNITS && rest >= 20 + units as u16 + 2 + 20;
    let patterns = if rest >= 20 { 18 + if is_spelled { units as u16 + 2 } else { 0 } } else { 0 };
    let curve = Some(rest - patterns).filter(|&width| width >= 14).unwrap_or(0);
    let areas: [Rect; 3] =
        Layout::horizontal([SETTINGS_WIDTH, patterns, curve].map(Constraint::Length)).spacing(1).areas(area);
    let titles = ["settings".into(), format!("set {}", plain(app.session.set_name())), "tss by epoch".into()];
    let [settings, patterns, curve] = [0, 1, 2].map(|index| {
        let block = Block::new().borders(Borders::TOP).title(format!("{} ", titles[index]));
        frame.render_widget(&block, areas[index]);
        block.inner(areas[index])
    });
    draw_settings(frame, app, settings);
    draw_patterns(frame, app, is_spelled, patterns);
    draw_curve(frame, app, curve);
}

fn draw_settings(frame: &mut Frame, app: &App, area: Rect) {
    let settings = SETTINGS
        .iter()
        .zip('1'..)
        .map(|(setting, key)| (key, setting.name, (setting.value)(app.session.phase())));
    let learning = ('l', "learning", if app.session.learns { "on" } else { "off" }.into());
    let lines = settings.chain([learning]).map(|(key, name, value)| {
        Line::from(vec![key.to_string().bold(), format!(" {name:<11}{value}").into()])
    });
    frame.render_widget(Paragraph::new(lines.collect::<Vec<_>>()), area);
}

fn draw_patterns(frame: &mut Frame, app: &App, is_spelled: bool, area: Rect) {
    let (set, rows) = (app.session.set(), usize::from(area.height).saturating_sub(1));
    let first = app.chosen.saturating_sub(rows / 2).min(set.count().saturating_sub(rows));
    let line = |pair: usize| {
        // A value other than 1, -1 or 0 is shown as `*`.
        let signs = |values: Vec<f64>| {
            values
                .into_iter()
                .map(|value| Some(spelled(value)).filter(|sign| "+-.".contains(sign)).unwrap_or("*".into()))
                .collect::<String>()
        };
        let values = if is_spelled {
            format!(" {}", app.session.pair(pair).map(signs).join(" "))
        } else {
            String::new()
        };
        let pss = app.pss.get(&pair).map_or(String::new(), |&pss| number(pss, 6));
        let line = Line::from(format!(
            "{}{:<9}{pss:>7}{values}",
            if pair == app.chosen { '>' } else { ' ' },
            fitted(&set.name(pair), 9)
        ));
        if pair == app.chosen { line.reversed() } else { line }
    };
    let header =
        Line::from(format!("{:>10}{:>7}", format!("{}/{}", app.chosen + 1, set.count()), "pss")).dim();
    let lines: Vec<Line> =
        [header].into_iter().chain((first..set.count().min(first + rows)).map(line)).collect();
    frame.render_widget(Paragraph::new(lines), area);
}

fn draw_curve(frame: &mut Frame, app: &App, area: Rect) {
    let points: Vec<(f64, f64)> =
        app.session.curve().iter().copied().filter(|(_, tss)| tss.is_finite()).collect();
    let (epochs, highest) = points
        .iter()
        .fold((2.0, 0.0), |(epochs, highest): (f64, f64), point| (epochs.max(point.0), highest.max(point.1)));
    let highest = if highest > 0.0 { highest } else { 1.0 };
    let style = if app.has_colour { Style::new().fg(Color::Indexed(166)) } else { Style::new() };
    let curve =
        Dataset::default().marker(Marker::Braille).graph_type(GraphType::Line).style(style).data(&points);
    let chart = Chart::new(vec![curve])
        .x_axis(Axis::default().bounds([1.0, epochs]).labels(["1".into(), epochs.to_string()]))
        .y_axis(Axis::default().bounds([0.0, highest]).labels(["0".into(), significant(highest, 3)]));
    frame.render_widget(chart, area);
}
