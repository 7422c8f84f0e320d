//! `associator plot`

use std::path::PathBuf;
use std::sync::atomic::Ordering;

use associator::{Destination, Error, Result, ResultFile};
use associator_figures::{Request, figure, report};

use crate::arguments::{PlotArguments, choices};
use crate::terminal::print;

pub fn plot(arguments: PlotArguments) -> Result<()> {
    let PlotArguments {
        result: path,
        variables,
        output,
        x,
        lines,
        panels,
        at,
        band,
        log,
        title,
        xlabel,
        ylabel,
        force,
    } = arguments;
    let log = (log != "auto").then(|| ['x', 'y'].map(|axis| log.contains(axis)));
    let output =
        output.unwrap_or_else(|| PathBuf::from(path.file_name().unwrap_or_default()).with_extension("svg"));

    let (result, interrupted) = (ResultFile::open(&path)?, crate::signals::catch()?);
    let at = choices(&result, &at)?;
    let request = Request {
        variables,
        x,
        lines,
        panels,
        at,
        band: band.0,
        log,
        title,
        x_label: xlabel,
        y_label: ylabel,
    };
    Destination::new(&output).replacing(force).write(&[path], || {
        let contents = match output.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("svg") => Ok(figure(&result, &request)?.svg.into()),
            Some("png") => figure(&result, &request)?.png(),
            Some("pdf") => figure(&result, &request)?.pdf(),
            Some("html" | "htm") => Ok(report(&result, &request)?.into()),
            _ => Err(Error::Input(format!(
                "{}: the name must end in .svg, .png, .pdf or .html",
                output.display()
            ))),
        };
        if interrupted.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { contents }
    })?;
    print(&format!("wrote {}\n", output.display()))
}
