//! Reads what a request will show, and nothing more, into a chart.

mod curves;
mod maps;
mod selection;

use associator::Result;

use crate::Request;
use crate::chart::Chart;
use crate::contents::Contents;

/// `request` names at least one variable.
pub fn chart(contents: &Contents, request: &Request) -> Result<Chart> {
    let variables =
        request.variables.iter().map(|path| contents.variable(path)).collect::<Result<Vec<_>>>()?;
    let mut chart = match variables[..] {
        [matrix] if matrix.rank() == 2 && request.x.is_none() && request.lines.is_empty() => {
            maps::chart(contents, matrix, request)?
        }
        _ => curves::chart(contents, &variables, request)?,
    };
    chart.title = request.title.clone().unwrap_or_else(|| format!("{}: {}", contents.name, chart.title));
    let mut said = std::collections::HashSet::new();
    chart.notes.retain(|note| said.insert(note.clone()));
    Ok(chart)
}
