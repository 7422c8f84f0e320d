//! How one value is spread over the replicas.

use associator::Result;
use associator::wording::{count, grouped, list};

use super::curves::{MOST_PANELS, MOST_RANKED, place_of};
use super::selection::{Selection, check_names};
use crate::Request;
use crate::chart::{Body, Chart, Curves, Line, Panel, Point};
use crate::contents::{Contents, Variable};

const MOST_BINS: f64 = 60.0;
const MOST_LINES: u64 = 8;

/// `None` unless `replica` is the only dimension of `variable` that has several values and no place.
pub fn chart(contents: &Contents, variable: &Variable, request: &Request) -> Result<Option<Chart>> {
    let placed = [&request.panels[..], &request.lines].concat();
    let names_replica =
        placed.iter().chain(request.at.iter().map(|(name, _)| name)).any(|name| name == "replica");
    // The weights of a net with one connection are still a map, unless a value is chosen.
    let is_map = variable.rank() == 2 && request.at.is_empty();
    if request.x.is_some() || names_replica || is_map || variable.kept < 2 {
        return Ok(None);
    }
    let request = &Request { x: Some("replica".into()), ..request.clone() };
    let mut selection = Selection::new(contents, variable, request)?;
    if selection.varied().any(|name| name != "replica" && !placed.iter().any(|own| own == name)) {
        return Ok(None);
    }
    check_names(request, std::slice::from_ref(&selection))?;

    let mut notes = Vec::new();
    selection.thin_together(&request.panels, MOST_PANELS, &mut notes);
    selection.thin_together(&request.lines, MOST_LINES, &mut notes);
    let (combinations, along) = (selection.combinations(&placed), contents.sweep.len());
    // The replicas' coordinates are not shown, so only the first is read.
    selection.dimensions[along].crop(1);
    let axes = selection.axes()?;
    let replicas = variable.kept.min(MOST_RANKED / combinations.len() as u64);
    selection.dimensions[along].keep_first(replicas);
    let values = selection.read("")?;

    let [log_x, log_y] = request.log.unwrap_or_default();
    let sample = |places: &Vec<u64>| -> Vec<f64> {
        let mut places = places.clone();
        let value = |replica| {
            places[along] = replica;
            let value = values[selection.offset(&places)];
            if log_x { value.log10() } else { value }
        };
        (0..replicas)
            .map(value)
            .filter(|value| value.is_finite())
            .map(|value| value.clamp(-1e300, 1e300))
            .collect()
    };
    let samples: Vec<Vec<f64>> = combinations.iter().map(sample).collect();
    let bins = Bins::covering(samples.concat(), replicas);

    let mut curves = Curves {
        x_title: variable.name().into(),
        is_x_whole: values.iter().all(|value| value.is_nan() || value.fract() == 0.0),
        legend_title: list(&request.lines),
        is_histogram: true,
        log_x,
        ..Curves::default()
    };
    for (places, sample) in combinations.iter().zip(&samples) {
        let style =
            place_of(&mut curves.legend, selection.describe(&axes, &request.lines, places, false, ""));
        let title = selection.describe(&axes, &request.panels, places, true, "");
        let mut points = bins.outline(sample, request.lines.is_empty());
        points.iter_mut().filter(|_| log_x).for_each(|point| point.x = 10f64.powf(point.x));
        curves
            .add(Line { style, points, ..Line::default() }, Panel { log_y, ..Panel::new(title, "replicas") });
    }

    let whose = if replicas < contents.replicas {
        format!("The first {} of {}.", grouped(replicas), count(contents.replicas, "replica"))
    } else {
        format!("{}.", count(replicas, "replica"))
    };
    let shown = [&placed[..], &["replica".into()]].concat();
    notes.splice(..0, std::iter::once(whose).chain(selection.notes(&axes, &shown)));
    let missing = samples.iter().map(|sample| replicas - sample.len() as u64).sum::<u64>();
    let reason = if log_x { "NaN or not above 0" } else { "NaN" };
    notes.extend((missing > 0).then(|| format!("Left out as {reason}: {}.", count(missing, "value"))));
    let title = format!("{} {} over replicas", variable.group(), variable.name());
    Ok(Some(Chart { title, notes, body: Body::Curves(curves) }))
}

/// Bins of one width.
struct Bins {
    start: f64,
    width: f64,
    count: usize,
}

impl Bins {
    /// Covers `values` with as many bins as suit a sample of `size`, by the Rice rule.
    fn covering(mut values: Vec<f64>, size: u64) -> Self {
        values.sort_unstable_by(f64::total_cmp);
        let (low, high) = (values.first().copied().unwrap_or(0.0), values.last().copied().unwrap_or(0.0));
        // Values that differ only by rounding are one value.
        let slack = 1e-6 * low.abs().max(high.abs());
        values.dedup_by(|later, first| *later - *first <= slack);
        let Some(gap) = values.windows(2).map(|pair| pair[1] - pair[0]).reduce(f64::min) else {
            let width = if low.fract() == 0.0 { (0.1 * low.abs()).max(1.0) } else { 0.1 * low.abs() };
            return Self { start: low - 2.5 * width, width, count: 5 };
        };
        let (range, wanted) = (high - low, (2.0 * (size as f64).cbrt()).ceil().min(MOST_BINS));
        // Counts and shares come in steps. Each bin must hold equally many of those, or the bars would alternate.
        let are_whole = values.iter().all(|value| value.fract() == 0.0);
        let step = if are_whole { 1.0 } else { range / (range / gap).round() };
        let is_on_step = |value: &f64| (((value - low) / step + 0.5).fract() - 0.5).abs() < 0.01;
        if !values.iter().all(is_on_step) {
            return Self { start: low, width: range / wanted, count: wanted as usize };
        }
        let width = step * (range / step / wanted).round().max(1.0);
        Self { start: low - step / 2.0, width, count: ((range + step / 2.0) / width).ceil() as usize }
    }

    /// The corners of the histogram of `sample`. With `has_sides`, the outline comes down to 0 between bars.
    fn outline(&self, sample: &[f64], has_sides: bool) -> Vec<Point> {
        let mut counts = vec![0.0; self.count];
        for value in sample {
            counts[(((value - self.start) / self.width) as usize).min(self.count - 1)] += 1.0;
        }
        let corner = |edge: usize, value: f64| Point {
            x: self.start + edge as f64 * self.width,
            value,
            band: [0.0, value],
            theory: f64::NAN,
        };
        let mut corners = vec![corner(0, 0.0)];
        for (bin, &count) in counts.iter().enumerate() {
            corners.extend([corner(bin, count), corner(bin + 1, count)]);
            corners.extend((has_sides || bin + 1 == self.count).then(|| corner(bin + 1, 0.0)));
        }
        corners
    }
}
