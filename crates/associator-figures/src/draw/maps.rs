//! Heat maps, and the bar that gives their colours.

use associator::wording::significant;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::canvas::{
    Area, DrawResult, FAINT_INK, INK, NORMAL, Page, SMALL, at, fitted, font, overflow, stroke, widest, width,
    write, write_title, write_upward,
};
use super::palette::diverging_colour;
use super::scale::Scale;
use crate::chart::{Chart, Map, Maps};

const LONGEST_LABEL: f64 = 110.0;
/// A small map's panel grows to give the titles of its sides this much room.
const TITLE_ROOM: f64 = 140.0;
/// The gap between the weights and the biases.
const GAP: f64 = 6.0;
const VALUE_SIZE: f64 = 10.0;

/// Where things are in each panel.
struct Grid {
    /// The row labels and the column labels. A label that is not shown is empty.
    labels: [Vec<String>; 2],
    are_upright: bool,
    cell: (f64, f64),
    corner: (f64, f64),
    size: (f64, f64),
    /// The longest line of a title that reads across, and of one that reads upward.
    rooms: [f64; 2],
    /// The magnitude that gets the strongest colour, or `None` if each panel has its own scale.
    largest: Option<f64>,
}

pub fn draw(chart: &Chart, maps: &Maps) -> String {
    let columns = Page::columns(maps.panels.len(), maps.columns);
    let [rows, across] = maps.labels.each_ref().map(|labels| labels.len() as f64);
    let room: f64 = [520.0, 320.0, 260.0, 220.0][columns - 1];
    let cell = (
        (room / across).min(48.0),
        (if rows <= 48.0 && columns == 1 { 16.0 } else { room / rows }).max(room * 0.8 / rows).min(34.0),
    );
    let labels = [(0, cell.1), (1, cell.0)].map(|(side, pitch)| {
        let (step, last) = ((13.0 / pitch).ceil() as usize, maps.labels[side].len() - 1);
        let is_shown = |place: usize| {
            if side == 1 && maps.has_biases {
                place == last || (place.is_multiple_of(step) && place + step <= last)
            } else {
                place.is_multiple_of(step)
            }
        };
        let label = |(place, label): (usize, &String)| {
            if is_shown(place) { fitted(label, SMALL, LONGEST_LABEL) } else { String::new() }
        };
        maps.labels[side].iter().enumerate().map(label).collect::<Vec<_>>()
    });
    let widths = labels.each_ref().map(|labels| widest(labels, SMALL, LONGEST_LABEL));
    let are_upright = widths[1] + 4.0 > cell.0;
    let sizes = || maps.panels.iter().map(largest_in);
    let largest = sizes().fold(0.0, f64::max);
    let size = (cell.0 * across + if maps.has_biases { GAP } else { 0.0 }, cell.1 * rows);
    let titles: Vec<String> = maps.panels.iter().map(|map| map.title.clone()).collect();
    let upward = size.1.max(widest(&maps.titles[..1], NORMAL, TITLE_ROOM));
    let left = 28.0 + widths[0] + overflow([&maps.titles[0]], upward);
    let whole = (left + size.0).max(widest(&titles, NORMAL, room + 60.0)).max(widest(
        &maps.titles[1..],
        NORMAL,
        TITLE_ROOM,
    ));
    let rooms = [whole, upward];
    let grid = Grid {
        corner: (left, if titles[0].is_empty() { 4.0 } else { 22.0 + overflow(&titles, whole) }),
        size,
        rooms,
        // Panels share a scale only if their magnitudes are similar, since small values would look blank.
        largest: sizes().all(|size| size == 0.0 || 10.0 * size >= largest).then_some(largest),
        labels,
        are_upright,
        cell,
    };
    let column_titles: Vec<String> = maps.panels.iter().map(|map| grid.column_title(maps, map)).collect();
    let below = if are_upright { widths[1] } else { 12.0 } + overflow(&column_titles, whole);
    let panel = (whole + 14.0, grid.corner.1 + upward.max(50.0) + 36.0 + below);
    let bar = (panel.1 - 70.0).clamp(110.0, 260.0);
    let page = Page { panels: maps.panels.len(), columns, panel, side: (92.0, bar + 36.0) };
    page.draw(
        chart,
        |index, area| grid.draw(maps, &maps.panels[index], area),
        |area| match grid.largest {
            Some(largest) => draw_bar(&maps.value_title, positive(largest), bar, area),
            None => draw_bar("of the largest", 1.0, bar, area),
        },
    )
}

fn largest_in(map: &Map) -> f64 {
    map.values.iter().fold(0.0, |largest, value| largest.max(value.abs()))
}

fn positive(size: f64) -> f64 {
    if size > 0.0 { size } else { 1.0 }
}

impl Grid {
    fn column_title(&self, maps: &Maps, map: &Map) -> String {
        if self.largest.is_none() && !map.has_diverged {
            format!("{}; largest size {}", maps.titles[1], significant(largest_in(map), 3))
        } else {
            maps.titles[1].clone()
        }
    }

    fn draw(&self, maps: &Maps, map: &Map, area: &Area) -> DrawResult {
        let Self { cell, corner: (left, top), size, .. } = *self;
        let columns = self.labels[1].len();
        let largest = positive(self.largest.unwrap_or_else(|| largest_in(map)));
        let x = |column: usize| {
            left + cell.0 * column as f64 + if maps.has_biases && column + 1 == columns { GAP } else { 0.0 }
        };
        let y = |row: usize| top + cell.1 * row as f64;
        let decimals = (1.0 - largest.log10().floor()).clamp(0.0, 4.0) as usize
            + usize::from((1.0..10.0).contains(&largest));
        let text = |value: f64| match format!("{:.decimals$}", value.abs()) {
            _ if !(1e-3..1e5).contains(&largest) => significant(value, 2).replace('-', "−"),
            digits if value < 0.0 && digits.contains(|digit| ('1'..='9').contains(&digit)) => {
                format!("−{digits}")
            }
            digits => digits,
        };
        let has_values = cell.1 >= 14.0 && width(&text(-largest), VALUE_SIZE) + 3.0 <= cell.0;
        for (place, &value) in map.values.iter().enumerate() {
            let (x, y, share) = (x(place % columns), y(place / columns), value / largest);
            let colour = if value.is_nan() { RGBColor(200, 200, 200) } else { diverging_colour(share) };
            area.draw(&Rectangle::new([at(x, y), at(x + cell.0, y + cell.1)], colour.filled()))?;
            if has_values && !value.is_nan() {
                let ink = if share.abs() > 0.85 { &WHITE } else { &BLACK };
                write(
                    area,
                    &text(value),
                    font(VALUE_SIZE, ink),
                    HPos::Center,
                    (x + cell.0 / 2.0, y + cell.1 / 2.0),
                )?;
            }
        }
        let weights = columns - usize::from(maps.has_biases);
        for (first, count) in
            [(0, weights), (weights, columns - weights)].into_iter().filter(|&(_, count)| count > 0)
        {
            draw_frame(area, (x(first), top), (x(first) + cell.0 * count as f64, top + size.1))?;
        }
        let (middle, bottom) = (left + size.0 / 2.0, top + size.1);
        if map.has_diverged {
            write(area, "diverged", font(NORMAL, &INK), HPos::Center, (middle, top + size.1 / 2.0))?;
        }

        for (row, label) in self.labels[0].iter().enumerate() {
            write(area, label, font(SMALL, &INK), HPos::Right, (left - 5.0, y(row) + cell.1 / 2.0))?;
        }
        for (column, label) in self.labels[1].iter().enumerate() {
            if self.are_upright {
                write_upward(
                    area,
                    label,
                    font(SMALL, &INK),
                    HPos::Right,
                    (x(column) + cell.0 / 2.0, bottom + 5.0),
                )?;
            } else {
                write(
                    area,
                    label,
                    font(SMALL, &INK),
                    HPos::Center,
                    (x(column) + cell.0 / 2.0, bottom + 11.0),
                )?;
            }
        }
        let below = if self.are_upright { widest(&self.labels[1], SMALL, LONGEST_LABEL) } else { 12.0 };
        let [whole, upward] = self.rooms;
        write_title(area, &maps.titles[0], upward, true, (9.0, top + upward / 2.0))?;
        for (title, y) in [(&self.column_title(maps, map), bottom + below + 17.0), (&map.title, 9.0)] {
            let half = width(title, NORMAL).min(whole) / 2.0;
            write_title(area, title, whole, false, (middle.max(half).min(whole + 14.0 - half), y))?;
        }
        Ok(())
    }
}

fn draw_frame(area: &Area, (left, top): (f64, f64), (right, bottom): (f64, f64)) -> DrawResult {
    let corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)];
    area.draw(&PathElement::new(corners.map(|(x, y)| at(x, y)), stroke(FAINT_INK, 0.8)))
}

fn draw_bar(title: &str, largest: f64, height: f64, area: &Area) -> DrawResult {
    const STEPS: u32 = 51;
    let (left, right, top) = (8.0, 22.0, 24.0);
    let y = |share: f64| top + height * (1.0 - share) / 2.0;
    write(area, title, font(SMALL, &FAINT_INK), HPos::Left, (left, 9.0))?;
    for step in 0..STEPS {
        let [low, middle, high] =
            [0.0, 0.5, 1.0].map(|within| 2.0 * (f64::from(step) + within) / f64::from(STEPS) - 1.0);
        area.draw(&Rectangle::new(
            [at(left, y(high)), at(right, y(low))],
            diverging_colour(middle).filled(),
        ))?;
    }
    draw_frame(area, (left, top), (right, top + height))?;
    let ticks = Scale::covering([-largest, largest].into_iter(), false, false, 7).ticks;
    for (value, label) in ticks.iter().filter(|(value, _)| value.abs() <= 1.001 * largest) {
        area.draw(&PathElement::new(
            [at(right, y(value / largest)), at(right + 3.5, y(value / largest))],
            stroke(INK, 0.9),
        ))?;
        write(area, label, font(SMALL, &INK), HPos::Left, (right + 7.0, y(value / largest)))?;
    }
    Ok(())
}
