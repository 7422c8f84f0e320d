//! Reads what a request will show, and nothing more, into a chart.

mod curves;
mod histogram;
mod maps;
mod selection;

use associator::Result;

use crate::Request;
use crate::chart::{Body, Chart};
use crate::contents::Contents;

/// `request` names at least one variable.
pub fn chart(contents: &Contents, request: &Request) -> Result<Chart> {
    let variables =
        request.variables.iter().map(|path| contents.variable(path)).collect::<Result<Vec<_>>>()?;
    let histogram = match variables[..] {
        [only] => histogram::chart(contents, only, request)?,
        _ => None,
    };
    let mut chart = match (histogram, &variables[..]) {
        (Some(histogram), _) => histogram,
        (_, [matrix]) if matrix.rank() == 2 && request.x.is_none() && request.lines.is_empty() => {
            maps::chart(contents, matrix, request)?
        }
        _ => curves::chart(contents, &variables, request)?,
    };
    chart.title = request.title.clone().unwrap_or_else(|| format!("{}: {}", contents.name, chart.title));
    let x_title = match &mut chart.body {
        Body::Curves(curves) => {
            curves.y_label.clone_from(&request.y_label);
            &mut curves.x_title
        }
        Body::Maps(maps) => {
            let [rows, columns] = &mut maps.titles;
            request.y_label.iter().for_each(|label| rows.clone_from(label));
            columns
        }
    };
    request.x_label.iter().for_each(|label| x_title.clone_from(label));
    let mut said = std::collections::HashSet::new();
    chart.notes.retain(|note| said.insert(note.clone()));
    Ok(chart)
}
