//! Variables as lines in panels.

use associator::wording::{grouped, list};
use associator::{Axis, Error, Result, quantile};

use super::selection::{Selection, VARIABLE, check_names};
use crate::chart::{Body, Chart, Curves, Line, Panel, Point};
use crate::choose::{LEAST_POINTS, sweep_axis};
use crate::contents::{Contents, TRIAL, Variable};
use crate::{Band, Request};

/// The most points on a line that can be told apart, and the most names along an axis that can be read.
const MOST_POINTS: u64 = 1500;
const MOST_CATEGORIES: u64 = 48;
/// All lines are drawn if there are at most the first number. Otherwise they are thinned to the second.
const MOST_LINES: [u64; 2] = [20, 9];
pub const MOST_PANELS: u64 = 16;
/// The marks of more phases than this would hide the lines.
const MOST_PHASES: usize = 50;
/// A predicted error is a difference of large sums, so below this fraction of them it is only rounding error.
const ROUNDING: f64 = 1e-12;
/// The most values of single replicas that are read for quantiles or a histogram.
pub const MOST_RANKED: u64 = 4_000_000;

/// The dimensions along x, of the lines, and of the panels.
struct Roles {
    x: String,
    lines: Vec<String>,
    panels: Vec<String>,
}

pub fn chart(contents: &Contents, variables: &[&Variable], request: &Request) -> Result<Chart> {
    let select = |&variable| Selection::new(contents, variable, request);
    let mut selections = variables.iter().map(select).collect::<Result<Vec<_>>>()?;
    check_names(request, &selections)?;
    let roles = Roles::settle(contents, &mut selections, request)?;
    let band = request.band.unwrap_or(if contents.is_time(&roles.x) && !variables[0].is_share() {
        Band::Sd
    } else {
        Band::Se
    });

    let named = |name: fn(&Variable) -> &str| {
        let mut names: Vec<&str> = variables.iter().map(|variable| name(variable)).collect();
        names.dedup();
        names
    };
    let (names, groups) = (named(Variable::name), named(Variable::group));
    let (mut phase_ends, mut notes) = (Vec::new(), Vec::new());
    match contents.phase_ends.len() + 1 {
        _ if roles.x != contents.time => {}
        ..=MOST_PHASES => phase_ends.clone_from(&contents.phase_ends),
        phases => notes.push(format!("The {} phases are too many to mark.", grouped(phases as u64))),
    }
    let curves = Curves {
        phase_ends,
        legend_title: list(roles.lines.iter().filter(|name| *name != VARIABLE)),
        columns: roles
            .panels
            .iter()
            .map(|name| selections[0].count(name) as usize)
            .rfind(|&count| count > 1)
            .filter(|_| roles.panels.len() > 1)
            .unwrap_or(0),
        x_title: roles.x.clone(),
        is_x_whole: true,
        ..Curves::default()
    };
    let mut builder = Builder {
        contents,
        request,
        roles: &roles,
        band,
        curves,
        notes,
        variables: variables.len() as u64,
        names_differ: names.len() > 1,
        groups_differ: groups.len() > 1,
    };
    selections.iter_mut().try_for_each(|selection| builder.add(selection))?;
    builder.order_legend();
    builder.choose_scales();

    let what = if groups.len() == 1 && !["network", "trials"].contains(&groups[0]) {
        format!("{} {}", groups[0], list(names))
    } else {
        list(names)
    };
    Ok(Chart {
        title: format!("{what} by {}", roles.x),
        notes: builder.notes,
        body: Body::Curves(builder.curves),
    })
}

impl Roles {
    /// Assigns each dimension that the request leaves open to the x axis, the lines or the panels.
    fn settle(contents: &Contents, selections: &mut [Selection], request: &Request) -> Result<Self> {
        let first = &selections[0];
        let is_grouped = |name: &str| request.lines.iter().chain(&request.panels).any(|other| other == name);
        let is_free = |name: &&str| first.count(name) > 1 && !is_grouped(name);
        let x = (request.x.as_deref())
            .or(Some(contents.time).filter(|name| is_free(name) && first.count(name) >= LEAST_POINTS))
            .or(Some(TRIAL).filter(is_free))
            .or(sweep_axis(contents).filter(is_free))
            .or(first.varied().filter(|&name| name != contents.time).find(is_free))
            .or(Some(VARIABLE).filter(|name| selections.len() > 1 && !is_grouped(name)))
            .or([contents.time, TRIAL]
                .into_iter()
                .find(|name| first.place(name).is_some() && !is_grouped(name)));
        let Some(x) = x.map(String::from) else {
            return Err(Error::Input(format!(
                "{} has no dimension left for the x axis; `associator show` prints it",
                first.variable.path
            )));
        };
        if let Some(other) =
            selections.iter().find(|selection| x != VARIABLE && selection.place(&x).is_none())
        {
            return Err(Error::Input(format!(
                "{} has no dimension `{x}` for the x axis; choose another with --x",
                other.variable.path
            )));
        }
        if x != contents.time && !is_grouped(contents.time) {
            selections.iter_mut().for_each(Selection::end_at_last_epoch);
        }

        let (mut lines, mut panels) = (request.lines.clone(), request.panels.clone());
        let mut free: Vec<String> = Vec::new();
        for name in
            selections.iter().flat_map(Selection::varied).filter(|&name| name != x && !is_grouped(name))
        {
            if !free.iter().any(|known| known == name) {
                free.push(name.into());
            }
        }
        if lines.is_empty() && !free.is_empty() {
            // Capacity curves are compared across sizes, and a pattern's units with one another.
            let merit = |&place: &usize| {
                (matches!(free[place].as_str(), "inputs" | "output"), selections[0].count(&free[place]))
            };
            lines.push(free.remove((0..free.len()).max_by_key(merit).unwrap_or(0)));
        }
        if selections.len() > 1 && !is_grouped(VARIABLE) && x != VARIABLE {
            let is_one_measure =
                selections.iter().all(|selection| selection.variable.name() == selections[0].variable.name());
            if lines.is_empty() && is_one_measure { &mut lines } else { &mut panels }
                .insert(0, VARIABLE.into());
        }
        panels.extend(free);
        Ok(Self { x, lines, panels })
    }
}

struct Builder<'a> {
    contents: &'a Contents<'a>,
    request: &'a Request,
    roles: &'a Roles,
    band: Band,
    curves: Curves,
    notes: Vec<String>,
    variables: u64,
    names_differ: bool,
    groups_differ: bool,
}

impl Builder<'_> {
    /// Thins `selection` to what fits in a figure. Returns the index of the x dimension, if the selection has it.
    fn thin(&mut self, selection: &mut Selection) -> Result<Option<usize>> {
        let Roles { x, lines, panels } = self.roles;
        let share =
            |names: &[String]| if names.iter().any(|name| name == VARIABLE) { self.variables } else { 1 };
        let all_lines: f64 = lines.iter().map(|name| selection.count(name).max(1) as f64).product();
        let most = MOST_LINES[usize::from(all_lines * share(lines) as f64 > MOST_LINES[0] as f64)];
        selection.thin_together(lines, (most / share(lines)).max(1), &mut self.notes);
        selection.thin_together(panels, (MOST_PANELS / share(panels)).max(1), &mut self.notes);
        let Some(along) = selection.place(x) else { return Ok(None) };
        let mut sample = selection.dimensions[along].clone();
        sample.thin(MOST_CATEGORIES, false);
        let is_named = !is_quantity(&selection.axis(&sample)?);
        let is_geometric = self.request.log.is_some_and(|[x, _]| x);
        self.notes.extend(
            selection.dimensions[along]
                .thin(if is_named { MOST_CATEGORIES } else { MOST_POINTS }, is_geometric),
        );
        Ok(Some(along))
    }

    fn add(&mut self, selection: &mut Selection) -> Result<()> {
        let (along, roles) = (self.thin(selection)?, self.roles);
        selection.read_epochs()?;
        let axes = selection.axes()?;
        let values = selection.read(selection.centre())?;
        let variable = selection.variable;
        let is_mean = !selection.centre().is_empty();
        let theory = (variable.has_theory && is_mean).then(|| selection.read("_theory")).transpose()?;
        let has_limit_theory = self.contents.result.has_limit_theory(&variable.path);
        let bands = if is_mean { self.bands(selection, &values)? } else { Vec::new() };
        self.notes.extend(
            selection.notes(&axes, &[std::slice::from_ref(&roles.x), &roles.lines, &roles.panels].concat()),
        );
        if let [name] = &roles.lines[..] {
            self.curves.is_ordered = selection.place(name).is_some_and(|place| is_quantity(&axes[place]));
        }

        let variable_label = match (self.groups_differ, self.names_differ) {
            (true, true) => variable.path.as_str(),
            (true, false) => variable.group(),
            (false, _) => variable.name(),
        };
        let xs: Vec<f64> = match along {
            Some(along) => (0..axes[along].length()).map(|place| self.x(&axes[along], place)).collect(),
            None => vec![place_of(&mut self.curves.categories, variable_label.into()) as f64],
        };
        let describe = |names: &[String], places: &[u64], with_names: bool| {
            selection.describe(&axes, names, places, with_names, variable_label)
        };
        let shares_panels = roles.lines.iter().chain([&roles.x]).any(|name| name == VARIABLE);
        for mut places in selection.combinations(&[&roles.panels[..], &roles.lines].concat()) {
            let has_diverged =
                |places: &[u64]| selection.has_diverged(places) && variable.group() != "analysis";
            let style = place_of(&mut self.curves.legend, describe(&roles.lines, &places, false));
            let mut line =
                Line { style, is_error: is_error(variable.name()), has_limit_theory, ..Line::default() };
            for (place, &x) in (0..).zip(&xs) {
                along.into_iter().for_each(|along| places[along] = place);
                let offset = selection.offset(&places);
                let theory = theory.as_ref().map_or(f64::NAN, |theory| theory[offset]);
                line.points.push(Point {
                    x,
                    value: values[offset],
                    band: bands.get(offset).copied().unwrap_or([f64::NAN; 2]),
                    theory,
                });
                line.diverged.extend((values[offset].is_nan() && has_diverged(&places)).then_some(x));
            }
            if self.contents.is_time(&roles.x) {
                line.diverged.truncate(1);
                line.explodes = !line.diverged.is_empty();
                line.points.retain(|point| !point.value.is_nan());
            }
            line.points.sort_by(|a, b| a.x.total_cmp(&b.x));

            let title = describe(&roles.panels, &places, true);
            let y_title = if shares_panels && self.names_differ { "value" } else { variable.name() };
            self.curves.add(line, Panel::new(title, y_title));
        }
        Ok(())
    }

    fn x(&mut self, axis: &Axis, place: u64) -> f64 {
        match axis.number(place).filter(|_| is_quantity(axis)) {
            Some(x) => {
                self.curves.is_x_whole &= x.fract() == 0.0;
                x
            }
            None => place_of(&mut self.curves.categories, axis.label(place)) as f64,
        }
    }

    /// The band around each of `means`, or none.
    fn bands(&mut self, selection: &Selection, means: &[f64]) -> Result<Vec<[f64; 2]>> {
        let replicas = self.contents.replicas;
        let (scale, title) = match self.band {
            _ if replicas == 1 => return Ok(Vec::new()),
            Band::None => return Ok(Vec::new()),
            Band::Sd => (1.0, "± 1 sd"),
            Band::Se => (1.0 / (replicas as f64).sqrt(), "± 1 standard error"),
            Band::Quantiles => return self.quantiles(selection, means.len()),
        };
        self.curves.band = Some(title.into());
        let (lowest, highest) = if selection.variable.is_share() { (0.0, 1.0) } else { (f64::MIN, f64::MAX) };
        Ok(means
            .iter()
            .zip(selection.read("_sd")?)
            .map(|(mean, sd)| [mean - scale * sd, mean + scale * sd].map(|edge| edge.clamp(lowest, highest)))
            .collect())
    }

    fn quantiles(&mut self, selection: &Selection, points: usize) -> Result<Vec<[f64; 2]>> {
        let (variable, inner) = (selection.variable, selection.inner_size());
        if variable.kept < 2 {
            return Err(Error::Input(format!(
                "--band quantiles: the result keeps {} of {}'s replicas; use sd or se",
                variable.kept, variable.path
            )));
        }
        let stored: u64 = variable.inner.iter().map(|(_, length)| length).product();
        let ranked = variable.kept.min((MOST_RANKED / (points as u64).max(stored / 8)).max(20)) as usize;
        if (ranked as u64) < self.contents.replicas {
            self.notes.push(format!("Quantiles are of the first {} replicas.", grouped(ranked as u64)));
        }
        self.curves.band = Some("5% to 95%".into());
        let singles = selection.read_replicas(ranked as u64)?;
        let band = |point: usize| {
            let mut sample: Vec<f64> = singles[point / inner * ranked * inner + point % inner..]
                .iter()
                .step_by(inner)
                .take(ranked)
                .copied()
                .collect();
            [0.05, 0.95].map(|share| quantile(&mut sample, share))
        };
        Ok((0..points).map(band).collect())
    }

    /// Sorts a legend of numbers, since each variable may have added its own values in turn.
    fn order_legend(&mut self) {
        let Curves { legend, panels, is_ordered: true, .. } = &mut self.curves else { return };
        let given = legend.clone();
        legend.sort_by(|a, b| a.parse().unwrap_or(0f64).total_cmp(&b.parse().unwrap_or(0.0)));
        panels
            .iter_mut()
            .flat_map(|panel| &mut panel.lines)
            .for_each(|line| line.style = place_of(legend, given[line.style].clone()));
    }

    /// Makes an axis logarithmic if the request says so, or if its values span orders of magnitude.
    fn choose_scales(&mut self) {
        let curves = &mut self.curves;
        let lines = || curves.panels.iter().flat_map(|panel| &panel.lines);
        let longest = lines().max_by_key(|line| line.points.len()).map_or(&[][..], |line| &line.points);
        let xs: Vec<f64> = longest
            .iter()
            .map(|point| point.x)
            .filter(|&x| x > 0.0 || self.roles.x != self.contents.time)
            .collect();
        let is_geometric = xs.len() >= 4
            && xs[0] > 0.0
            && xs[xs.len() - 1] >= 30.0 * xs[0]
            && xs[xs.len() / 2] < 0.2 * xs[xs.len() - 1];
        let log_x = curves.categories.is_empty() && self.request.log.map_or(is_geometric, |[x, _]| x);

        let y_scale = |title: &str| {
            let lines =
                || curves.panels.iter().filter(|panel| panel.y_title == title).flat_map(|panel| &panel.lines);
            let all_explode = lines().all(|line| line.explodes);
            let values = lines()
                .filter(|line| all_explode || !line.explodes)
                .flat_map(|line| &line.points)
                .map(|point| point.value.abs());
            let mut sizes: Vec<f64> = values.filter(|&size| size > 0.0).collect();
            let [low, middle, high] = [0.0, 0.5, 1.0].map(|share| quantile(&mut sizes, share));
            let is_wide = high > low * if self.roles.x == self.contents.time { 1e2 } else { 1e5 };
            let log_y = self.request.log.map_or(is_error(title) && is_wide, |[_, y]| y);
            // Conditions that are blowing up, but are still finite, would flatten the others.
            let reach = 100.0 * middle.max(1.0);
            (log_y, if !log_y && high > 1e4 * reach { reach } else { f64::INFINITY })
        };
        let y_scales: Vec<_> = curves.panels.iter().map(|panel| y_scale(&panel.y_title)).collect();
        curves.log_x = log_x;
        for (panel, (log_y, reach)) in curves.panels.iter_mut().zip(y_scales) {
            (panel.log_y, panel.reach) = (log_y, reach);
            for line in panel.lines.iter_mut().filter(|line| line.is_error) {
                let first = line.points.first().filter(|_| self.roles.x == self.contents.time);
                let floor = ROUNDING * first.map_or(1.0, |first| first.theory.max(1.0));
                // A tiny prediction is kept if the simulation agrees with it, as happens when the patterns are tiny.
                let is_noise = |point: &&mut Point| {
                    point.theory < floor && !(point.value / 2.0..=point.value * 2.0).contains(&point.theory)
                };
                for point in line.points.iter_mut().filter(is_noise) {
                    point.theory = if log_y { f64::NAN } else { 0.0 };
                    self.notes
                        .extend(log_y.then(|| "Theory is left out where it is 0 but for rounding.".into()));
                }
            }
            let points =
                panel.lines.iter_mut().filter(|line| !line.explodes).flat_map(|line| &mut line.points);
            for point in points.filter(|point| log_y && point.band[0] <= 0.0 && point.value > 0.0) {
                point.band[0] = point.value;
                self.notes.push("Where a band would reach 0, only its upper half is drawn.".into());
            }
            let has = |test: fn(&Point) -> bool| panel.lines.iter().flat_map(|line| &line.points).any(test);
            let notes = [
                (reach.is_finite(), "Huge values lie beyond the frame.".into()),
                (
                    log_x && has(|point| point.x <= 0.0),
                    format!("The logarithmic axis leaves out {} 0.", self.roles.x),
                ),
                (
                    log_y && has(|point| point.value == 0.0),
                    "Zeros lie on the foot of the logarithmic axis.".into(),
                ),
                (
                    log_y && has(|point| point.value < 0.0),
                    "The logarithmic axis leaves out negative values.".into(),
                ),
            ];
            self.notes.extend(notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)));
        }
    }
}

fn is_error(name: &str) -> bool {
    [
        "tss",
        "mse",
        "pattern_pss",
        "pattern_mse",
        "group_tss",
        "group_mse",
        "weight_distance",
        "teacher_distance",
    ]
    .contains(&name)
}

/// Whether an axis is a numeric quantity. Units and phases are numbered, but their numbers measure nothing.
fn is_quantity(axis: &Axis) -> bool {
    axis.number(0).is_some() && !["input", "output", "phase"].contains(&axis.name.as_str())
}

/// Returns the index of `name` in `names`, adding it if it is new.
pub fn place_of(names: &mut Vec<String>, name: String) -> usize {
    names.iter().position(|known| *known == name).unwrap_or_else(|| {
        names.push(name);
        names.len() - 1
    })
}
