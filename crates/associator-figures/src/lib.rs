//! Figures and reports of results, with no system font or other program.
//!
//! A [`Request`] names variables and says what goes where; what it leaves open is chosen to suit the result.
//! `data` reads only the values that will be seen into a chart, and `draw` turns the chart into SVG.

mod chart;
mod choose;
mod contents;
mod data;
mod draw;
mod report;

use associator::{Result, ResultFile};

pub use draw::Figure;
pub use report::report;

use contents::Contents;

/// What a figure shows. The default is the figure that best suits the result.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Variables such as `train/tss`. A group such as `test/clean` stands for its first variable.
    pub variables: Vec<String>,
    /// The dimension along the x axis.
    pub x: Option<String>,
    /// The dimensions that get a line for each value. `variable` counts as one.
    pub lines: Vec<String>,
    /// The dimensions that get a panel for each value.
    pub panels: Vec<String>,
    /// Dimensions, each with one value to keep. A dimension may come more than once.
    pub at: Vec<(String, String)>,
    /// The spread around a mean. The default is the sd along epochs, but the standard error for a
    /// proportion or along a sweep.
    pub band: Option<Band>,
    /// Whether x and y are logarithmic. By default, the values along each axis decide.
    pub log: Option<[bool; 2]>,
    /// The title. By default it gives the file's name and what is shown.
    pub title: Option<String>,
    /// The title of the x axis, in place of its dimension's name.
    pub x_label: Option<String>,
    /// The title of the y axis, in place of the variable's name.
    pub y_label: Option<String>,
}

/// The spread drawn around a mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Band {
    /// One standard error of the mean, each way.
    Se,
    /// One standard deviation, each way.
    Sd,
    /// From the 5% to the 95% quantile of the kept replicas.
    Quantiles,
    /// No band.
    None,
}

/// Draws one figure of a result.
pub fn figure(result: &ResultFile, request: &Request) -> Result<Figure> {
    let contents = Contents::of(result)?;
    Ok(Figure::draw(&data::chart(&contents, &choose::complete(&contents, request)?)?))
}
