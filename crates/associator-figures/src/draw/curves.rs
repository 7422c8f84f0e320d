//! Lines with their bands, theory and marks, and the legend.

use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::canvas::{
    Area, DrawResult, FAINT_INK, INK, NORMAL, Page, SMALL, at, fitted, font, overflow, stroke, units, widest,
    width, wrapped, write, write_title, write_upward,
};
use super::palette::line_colour;
use super::scale::Scale;
use crate::chart::{Chart, Curves, Line, Panel, Point};

const LINE_WIDTH: f64 = 1.6;
const ROW_HEIGHT: f64 = 17.0;
/// A line of at most this many points has a mark on each. A longer one has a few, to identify it without colour.
const MARKED: usize = 25;
const LONGEST_NAME: f64 = 110.0;
const LONGEST_KEY: f64 = 190.0;
const GREY: RGBColor = RGBColor(150, 150, 150);

type Plot<'a> = DrawingArea<SVGBackend<'a>, Cartesian2d<Scale, Scale>>;

/// An entry of the legend.
enum Key {
    Heading,
    Line(usize),
    Band,
    /// Whether it holds only as the net grows.
    Theory(bool),
    Diverged,
    PhaseEnd,
}

pub fn draw(chart: &Chart, curves: &Curves) -> String {
    let (keys, texts): (Vec<Key>, Vec<String>) = legend(curves).into_iter().unzip();
    let (count, text_width) = (curves.panels.len(), widest(&texts, SMALL, LONGEST_KEY));
    let columns = Page::columns(count, curves.columns);
    let (width, height) = [(560.0, 360.0), (370.0, 280.0), (300.0, 240.0), (260.0, 210.0)][columns - 1];
    let width = f64::max(width, 70.0 + 13.0 * curves.categories.len() as f64);
    let side =
        if keys.is_empty() { (0.0, 0.0) } else { (44.0 + text_width, 10.0 + ROW_HEIGHT * keys.len() as f64) };
    let names = Names::of(&curves.categories, width - 70.0);
    let titles = Titles::of(curves, (width, height));
    let panel = (width + titles.left, height + names.extra_height() + titles.top + titles.bottom);
    let page = Page { panels: count, columns, panel, side };
    page.draw(
        chart,
        |index, area| draw_panel(curves, &curves.panels[index], &names, &titles, page.panel, area),
        |area| {
            let mut rows = keys.iter().zip(&texts).enumerate();
            rows.try_for_each(|(row, (key, text))| {
                draw_key(curves, key, &fitted(text, SMALL, text_width), 12.0 + ROW_HEIGHT * row as f64, area)
            })
        },
    )
}

fn legend(curves: &Curves) -> Vec<(Key, String)> {
    let lines = || curves.panels.iter().flat_map(|panel| &panel.lines);
    let has = |test: fn(&Point) -> bool| lines().flat_map(|line| &line.points).any(test);
    let has_theory = has(|point| point.theory.is_finite());
    let mut entries = Vec::new();
    if curves.legend.iter().any(|text| !text.is_empty()) {
        let heading = wrapped(&curves.legend_title, SMALL, LONGEST_KEY);
        entries.extend(heading.into_iter().map(|line| (Key::Heading, line)));
        entries
            .extend(curves.legend.iter().enumerate().map(|(style, text)| (Key::Line(style), text.clone())));
    } else if curves.band.is_some() || has_theory {
        entries.push((Key::Line(0), if curves.band.is_some() { "mean" } else { "simulated" }.into()));
    }
    entries.extend(curves.band.clone().map(|text| (Key::Band, text)));
    for (is_limit, text) in [(false, "theory"), (true, "theory, large N")] {
        let mut points =
            lines().filter(|line| line.has_limit_theory == is_limit).flat_map(|line| &line.points);
        entries.extend(
            points.any(|point| point.theory.is_finite()).then(|| (Key::Theory(is_limit), text.into())),
        );
    }
    entries.extend(lines().any(|line| !line.diverged.is_empty()).then(|| (Key::Diverged, "diverged".into())));
    entries.extend((!curves.phase_ends.is_empty()).then(|| (Key::PhaseEnd, "new phase".into())));
    entries
}

/// The lengths of a dash and of a gap. An exact theory is dashed, and a limit is dotted.
fn theory_dashes(is_limit: bool) -> [i32; 2] {
    if is_limit { [1.5, 2.0] } else { [5.0, 3.5] }.map(units)
}

fn colour(curves: &Curves, style: usize) -> RGBColor {
    line_colour(style, curves.legend.len(), curves.is_ordered)
}

fn draw_key(curves: &Curves, key: &Key, text: &str, y: f64, area: &Area) -> DrawResult {
    let (across, middle) = (vec![at(8.0, y), at(34.0, y)], at(21.0, y));
    match *key {
        Key::Heading => return write(area, text, font(SMALL, &FAINT_INK), HPos::Left, (8.0, y)),
        Key::Line(style) => {
            if curves.categories.is_empty() {
                area.draw(&PathElement::new(across, stroke(colour(curves, style), LINE_WIDTH)))?;
            }
            if (curves.legend.len() > 1 && !curves.is_histogram) || !curves.categories.is_empty() {
                draw_mark(area, middle, style, colour(curves, style))?;
            }
        }
        Key::Band if !curves.categories.is_empty() => {
            area.draw(&PathElement::new([at(21.0, y - 6.0), at(21.0, y + 6.0)], stroke(GREY, 1.2)))?
        }
        Key::Band => {
            let shade = if curves.legend.len() == 1 { colour(curves, 0) } else { FAINT_INK };
            area.draw(&Rectangle::new([at(8.0, y - 5.0), at(34.0, y + 5.0)], shade.mix(0.2).filled()))?
        }
        Key::Theory(is_limit) => {
            let [dash, gap] = theory_dashes(is_limit);
            area.draw(&DashedPathElement::new(across, dash, gap, stroke(INK, 1.0)))?
        }
        Key::Diverged => area.draw(&Cross::new(middle, units(4.0), stroke(INK, 1.8)))?,
        Key::PhaseEnd => area.draw(&DashedPathElement::new(
            [at(21.0, y - 7.0), at(21.0, y + 7.0)],
            units(1.5),
            units(2.0),
            stroke(FAINT_INK, 1.0),
        ))?,
    }
    write(area, text, font(SMALL, &INK), HPos::Left, (40.0, y))
}

/// Draws a mark in one of five shapes, which with eight colours tell 40 lines apart.
fn draw_mark(area: &Area, (x, y): (i32, i32), style: usize, colour: RGBColor) -> DrawResult {
    let corners: &[(f64, f64)] = match style % 5 {
        0 => return area.draw(&Circle::new((x, y), units(3.0), colour.filled())),
        1 => &[(-2.7, -2.7), (2.7, -2.7), (2.7, 2.7), (-2.7, 2.7)],
        2 => &[(0.0, -4.0), (3.6, 2.7), (-3.6, 2.7)],
        3 => &[(0.0, -3.9), (3.4, 0.0), (0.0, 3.9), (-3.4, 0.0)],
        _ => &[(0.0, 4.0), (3.6, -2.7), (-3.6, -2.7)],
    };
    area.draw(&Polygon::new(
        corners.iter().map(|&(across, down)| (x + units(across), y + units(down))).collect::<Vec<_>>(),
        colour,
    ))
}

/// The names along an x axis that is not a quantity.
struct Names {
    texts: Vec<String>,
    are_upright: bool,
}

impl Names {
    fn of(names: &[String], room: f64) -> Self {
        let are_upright = (widest(names, SMALL, f64::MAX) + 8.0) * names.len() as f64 > room;
        Self {
            texts: names
                .iter()
                .map(|name| fitted(name, SMALL, if are_upright { LONGEST_NAME } else { room }))
                .collect(),
            are_upright,
        }
    }

    fn extra_height(&self) -> f64 {
        if self.are_upright { widest(&self.texts, SMALL, LONGEST_NAME) - 8.0 } else { 0.0 }
    }
}

/// The room for the titles of each panel and of its axes, and the margins that their further lines add.
struct Titles {
    /// The longest line of a panel's title, of the x axis's and of the y axis's.
    rooms: [f64; 3],
    top: f64,
    bottom: f64,
    left: f64,
}

impl Titles {
    fn of(curves: &Curves, (width, height): (f64, f64)) -> Self {
        let rooms = [width - 8.0, width - 80.0, height - 60.0];
        Self {
            top: overflow(curves.panels.iter().map(|panel| &panel.title), rooms[0]),
            bottom: overflow([&curves.x_title], rooms[1]),
            left: overflow(curves.panels.iter().map(|panel| y_title(curves, panel)), rooms[2]),
            rooms,
        }
    }
}

fn y_title<'a>(curves: &'a Curves, panel: &'a Panel) -> &'a String {
    curves.y_label.as_ref().unwrap_or(&panel.y_title)
}

fn scales(curves: &Curves, panel: &Panel, (width, height): (f64, f64)) -> (Scale, Scale) {
    let lines = || curves.panels.iter().flat_map(|panel| &panel.lines);
    let xs = || {
        lines().flat_map(|line| line.points.iter().map(|point| point.x).chain(line.diverged.iter().copied()))
    };
    let x = if curves.categories.is_empty() {
        let fits = |scale: &Scale| {
            scale.ticks.iter().map(|(_, label)| self::width(label, SMALL) + 16.0).sum::<f64>() <= width - 70.0
        };
        let scale = |most| Scale::covering(xs(), curves.log_x, curves.is_x_whole, most);
        (4..=10).rev().map(scale).find(fits).unwrap_or_else(|| scale(3))
    } else {
        Scale::of_names(curves.categories.len())
    };

    let alike =
        || curves.panels.iter().filter(|other| other.y_title == panel.y_title).flat_map(|other| &other.lines);
    let all_explode = alike().all(|line| line.explodes);
    let steady = |line: &Line| {
        if line.explodes && !all_explode { line.points.len().min(1) } else { line.points.len() }
    };
    let points = || {
        alike()
            .flat_map(|line| &line.points[..steady(line)])
            .filter(|point| point.value.abs() < panel.reach && !x.place(point.x).is_nan())
    };
    // A band must not stretch the axis to impossible values, or far down a logarithmic axis.
    let lowest = points()
        .map(|point| point.value)
        .filter(|&value| !panel.log_y || value > 0.0)
        .fold(f64::INFINITY, f64::min);
    let floor = if panel.log_y {
        lowest / 2.0
    } else if lowest >= 0.0 {
        0.0
    } else {
        f64::NEG_INFINITY
    };
    let ys = points().flat_map(|point| {
        [point.value, point.theory, point.band[1], if point.band[0] < floor { floor } else { point.band[0] }]
    });
    let highest = points().map(|point| point.value).fold(0.0, f64::max);
    let origin = (0.0..0.7 * highest).contains(&lowest).then_some(0.0);
    let mut y = Scale::covering(ys.chain(origin), panel.log_y, curves.is_histogram, (height / 40.0) as usize);
    if curves.is_histogram && !panel.log_y {
        y.low = 0.0;
    }
    if alike().any(|line| !line.diverged.is_empty()) {
        // Leave room for the crosses that mark divergence.
        y.high += 0.08 * (y.high - y.low);
    }
    (x.clone(), y)
}

fn draw_panel(
    curves: &Curves,
    panel: &Panel,
    names: &Names,
    titles: &Titles,
    (width, height): (f64, f64),
    area: &Area,
) -> DrawResult {
    let (x, y) = scales(
        curves,
        panel,
        (width - titles.left, height - names.extra_height() - titles.top - titles.bottom),
    );
    let y_labels: Vec<String> = y.ticks.iter().map(|(_, label)| label.clone()).collect();
    let has_title = !panel.title.is_empty() && panel.title != *y_title(curves, panel);
    let (left, right) = (titles.left + f64::max(58.0, 30.0 + widest(&y_labels, SMALL, 90.0)), 14.0);
    let (top, bottom) =
        (titles.top + if has_title { 22.0 } else { 8.0 }, 46.0 + names.extra_height() + titles.bottom);
    let mut plot = ChartBuilder::on(area)
        .margin_top(units(top))
        .margin_right(units(right))
        .x_label_area_size(units(bottom))
        .y_label_area_size(units(left))
        .build_cartesian_2d(x.clone(), y.clone())?;
    plot.configure_mesh()
        .bold_line_style(stroke(RGBColor(232, 232, 232), 0.8))
        .axis_style(stroke(INK, 0.9))
        .set_all_tick_mark_size(units(3.5))
        .label_style(font(SMALL, &INK))
        .draw()?;

    let (room, middle) = (width - left - right, (width + left - right) / 2.0);
    if has_title {
        let centre = middle.min(width - self::width(&panel.title, NORMAL).min(width - 8.0) / 2.0 - 4.0);
        write_title(area, &panel.title, titles.rooms[0], false, (centre, 9.0))?;
    }
    write_title(area, &curves.x_title, titles.rooms[1], false, (middle, height - 14.0 - titles.bottom))?;
    write_title(area, y_title(curves, panel), titles.rooms[2], true, (9.0, (top + height - bottom) / 2.0))?;
    for (place, name) in names.texts.iter().enumerate() {
        let across = left + room * x.share(place as f64);
        if names.are_upright {
            write_upward(area, name, font(SMALL, &INK), HPos::Right, (across, height - bottom + 7.0))?;
        } else {
            write(area, name, font(SMALL, &INK), HPos::Center, (across, height - bottom + 13.0))?;
        }
    }

    for end in curves.phase_ends.iter().map(|&end| x.place(end)).filter(|end| (x.low..x.high).contains(end)) {
        plot.plotting_area().draw(&DashedPathElement::new(
            [(end, y.low), (end, y.high)],
            units(1.5),
            units(2.0),
            stroke(FAINT_INK, 1.0),
        ))?;
    }
    let pen = Pen { curves, plot: plot.plotting_area(), area, x: &x, y: &y };
    for layer in [Pen::band, Pen::line, Pen::theory, Pen::divergence] {
        panel.lines.iter().try_for_each(|line| layer(&pen, line))?;
    }
    Ok(())
}

/// Draws the parts of lines in one panel.
struct Pen<'a, 'b> {
    curves: &'a Curves,
    plot: &'a Plot<'b>,
    area: &'a Area<'b>,
    x: &'a Scale,
    y: &'a Scale,
}

impl Pen<'_, '_> {
    /// The x coordinate of a point. On an axis of names, the lines are offset sideways so that none hides another.
    fn across(&self, line: &Line, x: f64) -> f64 {
        let lines = self.curves.legend.len() as f64;
        self.x.place(x)
            + if self.curves.categories.is_empty() {
                0.0
            } else {
                (line.style as f64 - (lines - 1.0) / 2.0) * 0.5 / lines
            }
    }

    fn places(&self, line: &Line, value: fn(&Point) -> f64) -> Vec<(f64, f64)> {
        let height =
            |value: f64| if value == 0.0 { self.y.place(0.0).max(self.y.low) } else { self.y.place(value) };
        let mut places: Vec<_> =
            line.points.iter().map(|point| (self.across(line, point.x), height(value(point)))).collect();
        // A diverging line ends where it first leaves the frame, since its later swings would hide the other lines.
        let exit =
            places.iter().position(|place| line.explodes && !place.0.is_nan() && !self.is_inside(place));
        places.truncate(exit.map_or(usize::MAX, |exit| exit + 1));
        places
    }

    fn is_inside(&self, &(x, y): &(f64, f64)) -> bool {
        !x.is_nan() && (self.y.low..=self.y.high).contains(&y)
    }

    /// The stretches of a line that lie within the frame.
    fn clipped(&self, places: &[(f64, f64)]) -> Vec<Vec<(f64, f64)>> {
        let mut stretches: Vec<Vec<(f64, f64)>> = Vec::new();
        for step in places.windows(2).filter(|step| step.iter().all(|(x, y)| !x.is_nan() && !y.is_nan())) {
            let [from, to] = [(step[0], step[1]), (step[1], step[0])].map(|((x, y), (other_x, other_y))| {
                let edge = y.clamp(self.y.low, self.y.high);
                if edge == y { (x, y) } else { (x + (other_x - x) * (edge - y) / (other_y - y), edge) }
            });
            if from.1 == to.1 && !self.is_inside(&step[0]) {
                continue;
            }
            match stretches.last_mut().filter(|stretch| stretch.last() == Some(&from)) {
                Some(stretch) => stretch.push(to),
                None => stretches.push(vec![from, to]),
            }
        }
        stretches
    }

    /// Converts a place on the axes to the panel's drawing units.
    fn on_area(&self, place: (f64, f64)) -> (i32, i32) {
        let ((x, y), (left, top)) = (self.plot.map_coordinate(&place), self.area.get_base_pixel());
        (x - left, y - top)
    }

    fn band(&self, line: &Line) -> DrawResult {
        let (colour, plot) = (colour(self.curves, line.style), self.plot);
        let edges = line.points.iter().filter(|_| !line.explodes).map(|point| {
            (
                self.across(line, point.x),
                self.y.place(point.band[0]).max(self.y.low),
                self.y.place(point.band[1]),
            )
        });
        for stretch in edges
            .collect::<Vec<_>>()
            .split(|&(x, low, high)| x.is_nan() || high.is_nan() || low > self.y.high)
        {
            if stretch.len() == 1 || !self.curves.categories.is_empty() {
                stretch.iter().try_for_each(|&(x, low, high)| {
                    plot.draw(&PathElement::new([(x, low), (x, high)], stroke(colour.mix(0.6), 1.2)))
                })?;
            } else if !stretch.is_empty() {
                let outline = stretch
                    .iter()
                    .map(|&(x, low, _)| (x, low))
                    .chain(stretch.iter().rev().map(|&(x, _, high)| (x, high)));
                plot.draw(&Polygon::new(
                    outline.collect::<Vec<_>>(),
                    colour.mix(if self.curves.legend.len() > 4 { 0.1 } else { 0.2 }),
                ))?;
            }
        }
        Ok(())
    }

    fn line(&self, line: &Line) -> DrawResult {
        let (colour, places) = (colour(self.curves, line.style), self.places(line, |point| point.value));
        if self.curves.categories.is_empty() {
            for stretch in self.clipped(&places) {
                self.plot.draw(&PathElement::new(stretch, stroke(colour, LINE_WIDTH)))?;
            }
        }
        if self.curves.is_histogram {
            return Ok(());
        }
        let are_short =
            self.curves.panels.iter().flat_map(|panel| &panel.lines).all(|line| line.points.len() <= MARKED);
        let (lines, marks_all) = (self.curves.legend.len(), are_short || !self.curves.categories.is_empty());
        // The marks are staggered, so that lines which coincide can each be found.
        let turn = |x: f64| (6.0 * self.x.share(x) + line.style as f64 / lines as f64).floor();
        for (index, place) in places.iter().enumerate().filter(|(_, place)| self.is_inside(place)) {
            let neighbours = [index.checked_sub(1), Some(index + 1)]
                .map(|other| places.get(other?).filter(|(x, y)| !(x + y).is_nan()));
            if marks_all
                || neighbours == [None; 2]
                || (lines > 1 && neighbours[0].is_some_and(|before| turn(before.0) != turn(place.0)))
            {
                draw_mark(self.area, self.on_area(*place), line.style, colour)?;
            }
        }
        Ok(())
    }

    fn theory(&self, line: &Line) -> DrawResult {
        let places = self.places(line, |point| point.theory);
        let is_alone = places.len() == 1 || !self.curves.categories.is_empty();
        let reach = 0.012 * (self.x.high - self.x.low);
        let dashes = places
            .iter()
            .filter(|place| self.is_inside(place))
            .map(|&(x, y)| vec![(x - 2.0 * reach, y), (x + 2.0 * reach, y)]);
        let stretches = if is_alone { dashes.collect() } else { self.clipped(&places) };
        let [dash, gap] = theory_dashes(line.has_limit_theory);
        let dashed = |stretch| DashedPathElement::new(stretch, dash, gap, stroke(INK, 1.0));
        stretches.into_iter().try_for_each(|stretch| self.plot.draw(&dashed(stretch)))
    }

    /// Marks divergence with crosses along the top of the frame. The crosses of different lines are stacked.
    fn divergence(&self, line: &Line) -> DrawResult {
        let drop = if line.explodes { 0 } else { units(3.0) * (line.style % 6) as i32 };
        for x in line.diverged.iter().map(|&x| self.across(line, x)).filter(|x| !x.is_nan()) {
            let (x, y) = self.on_area((x, self.y.high));
            self.area.draw(&Cross::new(
                (x, y + drop),
                units(4.0),
                stroke(colour(self.curves, line.style), 1.8),
            ))?;
        }
        Ok(())
    }
}
