//! Which figures suit a result.

use associator::{Error, Result};

use crate::Request;
use crate::contents::{Contents, TRIAL, Variable};

/// Fewer points than this make no curve.
pub const LEAST_POINTS: u64 = 3;
/// The most variables in a figure that is chosen automatically.
const MOST_VARIABLES: usize = 6;
/// Each unit of a test gets a curve if there are no more patterns and units than this.
const FOLLOWED: [u64; 2] = [4, 12];

/// Completes a `request` that names no variables with those of the best figure.
pub fn complete(contents: &Contents, request: &Request) -> Result<Request> {
    if !request.variables.is_empty() {
        return Ok(request.clone());
    }
    let named = request
        .x
        .iter()
        .chain(&request.lines)
        .chain(&request.panels)
        .chain(request.at.iter().map(|(name, _)| name));
    let named: Vec<&String> = named.collect();
    // Choose the best figure that has every dimension that the request names.
    let suits = |figure: &Request| {
        let Ok(first) = contents.variable(&figure.variables[0]) else { return false };
        named.iter().all(|name| {
            first.length(name) > 0
                || ![contents.time, TRIAL, "pattern", "group", "connection", "output", "input"]
                    .contains(&name.as_str())
        })
    };
    let figures = figures(contents);
    let Some(best) = figures.iter().find(|figure| suits(figure)).or(figures.first()) else {
        let path = contents.result.path().display();
        return Err(Error::Input(format!(
            "{path} holds no curve, sweep, pattern or weights to plot; `associator show` prints it"
        )));
    };
    Ok(Request {
        variables: best.variables.clone(),
        x: request.x.clone().or(best.x.clone().filter(|x| !named.contains(&x))),
        ..request.clone()
    })
}

/// Every figure worth drawing, the best first.
pub fn figures(contents: &Contents) -> Vec<Request> {
    let those = |test: &dyn Fn(&Variable) -> bool| {
        contents.variables.iter().filter(|variable| test(variable)).collect::<Vec<_>>()
    };
    let request = |variables: &[&Variable], x: Option<&str>| Request {
        variables: variables.iter().take(MOST_VARIABLES).map(|variable| variable.path.clone()).collect(),
        x: x.map(String::from),
        ..Request::default()
    };
    let is_curve = |variable: &Variable| variable.length(contents.time) >= LEAST_POINTS;
    let measures = those(&|variable| variable.rank() == 0 && variable.length(contents.time) > 0);
    let mut names: Vec<&str> = Vec::new();
    for variable in &measures {
        if !names.contains(&variable.name()) {
            names.push(variable.name());
        }
    }

    let mut learning = Vec::new();
    for name in &names {
        let curves: Vec<_> = measures
            .iter()
            .copied()
            .filter(|variable| variable.name() == *name && is_curve(variable))
            .collect();
        // Several tests get a figure of their own, so that they can be compared on a scale apart from training's.
        let (training, tests): (Vec<_>, Vec<_>) =
            curves.iter().partition(|variable| variable.group() == "train");
        let parts = if tests.len() > 1 { vec![tests, training] } else { vec![curves] };
        learning.extend(parts.iter().map(|part| request(part, Some(contents.time))));
    }

    let mut swept = Vec::new();
    let along = sweep_axis(contents);
    let is_capacity = matches!(along, Some("load" | "count"));
    if along.is_some() {
        let has_tests = measures.iter().any(|variable| variable.group() != "train");
        let mut ends: Vec<_> =
            measures.iter().copied().filter(|variable| (variable.group() != "train") == has_tests).collect();
        let mut properties = those(&|variable| {
            variable.group() == "analysis" && !["undecided", "censored"].contains(&variable.name())
        });
        if is_capacity && !properties.is_empty() {
            let best = properties.iter().position(|variable| variable.has_theory).unwrap_or(0);
            let leading =
                [properties.remove(best)].into_iter().chain((!ends.is_empty()).then(|| ends.remove(0)));
            swept.push(request(&leading.collect::<Vec<_>>(), along));
        }
        if ends.iter().all(|variable| variable.group() == ends[0].group()) {
            swept.push(request(&ends, along));
        } else {
            let of =
                |name| ends.iter().copied().filter(|variable| variable.name() == name).collect::<Vec<_>>();
            swept.extend(names.iter().map(|&name| request(&of(name), along)));
        }
        swept.push(request(&properties, along));
    }

    let (mut followed, mut details) = (Vec::new(), Vec::new());
    for variable in those(&|variable| variable.name() == "activation" && variable.rank() == 2) {
        if is_curve(variable)
            && variable.length("pattern") <= FOLLOWED[0]
            && variable.length("output") <= FOLLOWED[1]
        {
            followed.push(request(&[variable], Some(contents.time)));
        }
        details.push(request(&[variable], None));
    }
    followed.push(request(&those(&|variable| variable.group() == "traces"), Some(contents.time)));
    let mut patterns = those(&|variable| variable.name().starts_with("pattern_"));
    patterns.dedup_by(|later, first| later.group() == first.group());
    for variable in patterns.into_iter().filter(|variable| variable.length("pattern") > 1) {
        let is_followed = is_curve(variable) && variable.length("pattern") <= 20;
        details.push(request(&[variable], Some(if is_followed { contents.time } else { "pattern" })));
    }
    // Whoever measures a test by group wants to see the groups.
    let mut groups = those(&|variable| variable.name().starts_with("group_"));
    groups.dedup_by(|later, first| later.group() == first.group());
    let by_group = groups.into_iter().map(|variable| {
        let is_followed = is_curve(variable) && variable.length("group") <= 20;
        request(&[variable], Some(if is_followed { contents.time } else { "group" }))
    });
    followed.splice(..0, by_group);
    let weights = vec![request(&those(&|variable| variable.path == "network/weights"), None)];

    let tests = |name: &&str| {
        those(&|variable| {
            variable.name() == *name && variable.group().starts_with("test/") && !is_curve(variable)
        })
    };
    let compared = names
        .iter()
        .map(tests)
        .filter(|tests| along.is_none() && tests.len() > 1)
        .map(|tests| request(&tests, Some("variable")))
        .collect();

    // Without a sweep, a value that is measured once has only its spread over replicas to show.
    let mut spread = those(&|variable| {
        let is_once = variable.inner.iter().all(|&(_, length)| length == 1);
        let is_result = variable.group() == "analysis" || variable.group().starts_with("test/");
        along.is_none() && variable.kept > 1 && variable.rank() == 0 && is_once && is_result
    });
    spread.dedup_by(|later, first| later.group() == first.group());
    let histograms = spread.into_iter().map(|variable| request(&[variable], None)).collect();

    let has_many_conditions = contents.sweep.iter().any(|axis| axis.length() > 8);
    // Whoever records trials wants to see them, if the conditions are few enough.
    let trials = vec![request(&those(&|variable| variable.path == "trials/activation"), Some(TRIAL))];
    let (first, second) = if is_capacity || has_many_conditions || contents.sweeps_epochs {
        ([swept, trials].concat(), learning)
    } else {
        ([trials, learning].concat(), swept)
    };
    let (early, late) =
        if contents.sweep.is_empty() { (followed, Vec::new()) } else { (Vec::new(), followed) };
    let mut figures = [early, first, second, compared, weights, late, details, histograms].concat();
    figures.retain(|figure| !figure.variables.is_empty());
    figures
}

/// The swept dimension that best serves as an x axis: a load, or else the longest quantity.
pub fn sweep_axis<'a>(contents: &'a Contents) -> Option<&'a str> {
    let varied = contents.sweep.iter().filter(|axis| axis.length() > 1);
    let best = varied.max_by_key(|axis| {
        (matches!(axis.name.as_str(), "load" | "count"), axis.number(0).is_some(), axis.length())
    });
    best.map(|axis| axis.name.as_str())
}
