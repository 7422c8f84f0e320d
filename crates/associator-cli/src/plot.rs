//! `associator plot`

use std::path::PathBuf;
use std::sync::atomic::Ordering;

use associator::{Destination, Error, Result, ResultFile};
use associator_figures::{Request, figure, report};

use crate::arguments::{PlotArguments, dimension_and_value};
use crate::terminal::print;

pub fn plot(arguments: PlotArguments) -> Result<()> {
    let PlotArguments { result: path, variables, output, x, lines, panels, at, band, log, title, force } =
        arguments;
    let at =
        at.iter().map(|choice| dimension_and_value(choice).map(|(name, value)| (name.into(), value.into())));
    let log = (log != "auto").then(|| ['x', 'y'].map(|axis| log.contains(axis)));
    let request =
        Request { variables, x, lines, panels, at: at.collect::<Result<_>>()?, band: band.0, log, title };
    let output =
        output.unwrap_or_else(|| PathBuf::from(path.file_name().unwrap_or_default()).with_extension("svg"));

    let (result, interrupted) = (ResultFile::open(&path)?, crate::signals::catch()?);
    Destination::new(&output).replacing(force).write(&[path], || {
        let contents = match output.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("svg") => Ok(figure(&result, &request)?.svg.into()),
            Some("png") => figure(&result, &request)?.png(),
            Some("html" | "htm") => Ok(report(&result, &request)?.into()),
            _ => Err(Error::Input(format!("{}: the name must end in .svg, .png or .html", output.display()))),
        };
        if interrupted.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { contents }
    })?;
    print(&format!("wrote {}\n", output.display()))
}
