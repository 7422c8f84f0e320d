//! `associator export`

use std::sync::atomic::Ordering;

use associator::{Destination, Error, Result, ResultFile};

use crate::arguments::{ExportArguments, dimension_and_value};

pub fn export(ExportArguments { result, path, output, at, force }: &ExportArguments) -> Result<()> {
    let result = ResultFile::open(result)?;
    let variable = result.variable(path)?;
    let is_for_pyndl = output
        .as_ref()
        .and_then(|path| path.extension())
        .is_some_and(|extension| extension.eq_ignore_ascii_case("nc"));
    if !is_for_pyndl && !at.is_empty() {
        return Err(Error::Input("--at chooses the matrix of a .nc file; CSV has every value".into()));
    }
    let Some(output) = output else { return variable.export(std::io::stdout().lock(), || true) };
    let (destination, interrupted) = (Destination::new(output).replacing(*force), crate::signals::catch()?);
    let go_on = || !interrupted.load(Ordering::Relaxed);
    if is_for_pyndl {
        let at = at.iter().map(|choice| dimension_and_value(choice)).collect::<Result<Vec<_>>>()?;
        return variable.export_for_pyndl(&at, destination, go_on);
    }
    variable.export_to(destination, go_on)
}
