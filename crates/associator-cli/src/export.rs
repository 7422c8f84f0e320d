//! `associator export`

use std::sync::atomic::Ordering;

use associator::{Destination, Error, Result, ResultFile, TableRequest};

use crate::arguments::{ExportArguments, choices};
use crate::terminal::complain;

pub fn export(
    ExportArguments { result, path, output, at, by, summaries, force }: &ExportArguments,
) -> Result<()> {
    let result = ResultFile::open(result)?;
    let request = TableRequest { by: by.clone(), summaries: *summaries, at: choices(&result, at)? };
    let table = || {
        let table = result.tidy_table(path, &request)?;
        table.notes.iter().for_each(|note| complain("note", note));
        Ok::<_, Error>(table)
    };
    let Some(output) = output else { return table()?.export(std::io::stdout().lock(), || true) };
    let (destination, interrupted) = (Destination::new(output).replacing(*force), crate::signals::catch()?);
    let go_on = || !interrupted.load(Ordering::Relaxed);
    if !output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("nc")) {
        return table()?.export_to(destination, go_on);
    }
    if by.is_some() || *summaries {
        return Err(Error::Input(
            "--by and --summaries are for CSV; a .nc file has one matrix of weights".into(),
        ));
    }
    let at: Vec<_> = request.at.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
    result.variable(path)?.export_for_pyndl(&at, destination, go_on)
}
