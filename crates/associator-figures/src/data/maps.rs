//! A matrix, of weights or of outputs, as heat maps.

use associator::{Error, Result};

use super::selection::{Selection, check_names};
use crate::Request;
use crate::chart::{Body, Chart, Map, Maps};
use crate::contents::{Contents, Variable};

const MOST_PANELS: u64 = 9;
/// The most rows and columns of a map that is alone, and of one among others.
const MOST_CELLS: [u64; 2] = [100, 48];

pub fn chart(contents: &Contents, variable: &Variable, request: &Request) -> Result<Chart> {
    let mut selection = Selection::new(contents, variable, request)?;
    check_names(request, std::slice::from_ref(&selection))?;
    if let Some(name) = request.panels.iter().find(|name| is_side(name)) {
        return Err(Error::Input(format!(
            "--panels {name}: that is a side of the heat map; for curves, give --x too"
        )));
    }
    let (panels, mut notes) = narrow(&mut selection, request);
    selection.read_epochs()?;
    let axes = selection.axes()?;
    let sides = [axes.len() - 2, axes.len() - 1];
    let titles = sides.map(|side| axes[side].name.clone());
    notes.splice(..0, selection.notes(&axes, &[&panels[..], &titles].concat()));
    let mut labels =
        sides.map(|side| (0..axes[side].length()).map(|place| axes[side].label(place)).collect::<Vec<_>>());

    // The biases have all the weights' dimensions except the last, so they are narrowed in the same way.
    let biases = contents.variable("network/bias").ok().filter(|_| variable.path == "network/weights");
    let mut biases = biases.map(|biases| Selection::new(contents, biases, request)).transpose()?;
    if let Some(biases) = &mut biases {
        narrow(biases, request);
        biases.read_epochs()?;
        labels[1].push("bias".into());
    }
    let parts = [Some(&selection), biases.as_ref()].into_iter().flatten();
    let parts = parts.map(|part| Ok((part, part.read(part.centre())?))).collect::<Result<Vec<_>>>()?;

    let map = |mut places: Vec<u64>| {
        let title = selection.describe(&axes, &panels, &places, true, "");
        let mut values = Vec::new();
        for row in 0..axes[sides[0]].length() {
            for ((part, stored), columns) in parts.iter().zip([axes[sides[1]].length(), 1]) {
                values.extend((0..columns).map(|column| {
                    (places[sides[0]], places[sides[1]]) = (row, column);
                    stored[part.offset(&places)]
                }));
            }
        }
        Map {
            title,
            has_diverged: selection.has_diverged(&places) && values.iter().all(|value| value.is_nan()),
            values,
        }
    };
    let is_weights = variable.group() == "network";
    let maps = Maps {
        value_title: if is_weights { "weight" } else { "output" }.into(),
        has_biases: biases.is_some(),
        columns: panels.last().filter(|_| panels.len() > 1).map_or(0, |name| selection.count(name) as usize),
        panels: selection.combinations(&panels).into_iter().map(map).collect(),
        titles,
        labels,
    };
    let is_padded =
        maps.panels.iter().any(|map| !map.has_diverged && map.values.iter().any(|value| value.is_nan()));
    notes.extend(is_padded.then(|| "Grey cells lie beyond a smaller net or set.".into()));
    let title = if is_weights { "weights".into() } else { format!("{} outputs", variable.group()) };
    Ok(Chart { title, notes, body: Body::Maps(maps) })
}

fn is_side(name: &str) -> bool {
    ["pattern", "group", "output", "input"].contains(&name)
}

/// Narrows `selection` to what fits in a figure. Returns the dimensions of the panels, and notes on what was cut.
fn narrow(selection: &mut Selection, request: &Request) -> (Vec<String>, Vec<String>) {
    if !request.panels.iter().any(|name| name == selection.contents.time) {
        selection.end_at_last_epoch();
    }
    let panels: Vec<String> = selection.varied().filter(|name| !is_side(name)).map(String::from).collect();
    let mut notes = Vec::new();
    selection.thin_together(&panels, MOST_PANELS, &mut notes);
    for side in selection.dimensions.iter_mut().filter(|dimension| is_side(&dimension.name)) {
        // Conditions may differ in size, and the first units are those that all have.
        notes.extend(if panels.is_empty() {
            side.thin(MOST_CELLS[0], false)
        } else {
            side.crop(MOST_CELLS[1])
        });
    }
    (panels, notes)
}
