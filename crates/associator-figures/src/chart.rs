//! What a figure shows, as plain numbers and words.

pub struct Chart {
    pub title: String,
    /// Sentences that say what the values are, and what is left out.
    pub notes: Vec<String>,
    pub body: Body,
}

pub enum Body {
    Curves(Curves),
    Maps(Maps),
}

#[derive(Default)]
pub struct Curves {
    pub x_title: String,
    /// A title for every panel's y axis, in place of its own.
    pub y_label: Option<String>,
    /// Whether the lines are the outlines of bars, which their bands fill.
    pub is_histogram: bool,
    /// The names at x = 0, 1, 2 and so on, if x is not a quantity.
    pub categories: Vec<String>,
    pub is_x_whole: bool,
    pub log_x: bool,
    /// The x at which a phase gives way to the next.
    pub phase_ends: Vec<f64>,
    pub legend_title: String,
    pub legend: Vec<String>,
    /// Whether the lines are values of one quantity, in order.
    pub is_ordered: bool,
    /// What the band is, if there is one.
    pub band: Option<String>,
    pub panels: Vec<Panel>,
    /// The number of panels in a row that their dimensions suggest, or 0.
    pub columns: usize,
}

impl Curves {
    /// Adds `line` to the panel that has the title of `panel`, or else to `panel` as a new one.
    pub fn add(&mut self, line: Line, panel: Panel) {
        match self.panels.iter_mut().find(|known| known.title == panel.title) {
            Some(known) => known.lines.push(line),
            None => self.panels.push(Panel { lines: vec![line], ..panel }),
        }
    }
}

/// One set of axes. Panels with the same `y_title` share a y scale.
pub struct Panel {
    pub title: String,
    pub y_title: String,
    pub log_y: bool,
    /// Values of larger magnitude than this are ignored when choosing the y scale.
    pub reach: f64,
    pub lines: Vec<Line>,
}

impl Panel {
    pub fn new(title: String, y_title: &str) -> Self {
        Self { title, y_title: y_title.into(), log_y: false, reach: f64::INFINITY, lines: Vec::new() }
    }
}

#[derive(Default)]
pub struct Line {
    /// Its place in the legend.
    pub style: usize,
    /// The points, in order of x. The line breaks where the value is NaN.
    pub points: Vec<Point>,
    /// Each x at which it has no value because replicas diverged; along epochs, only the first.
    pub diverged: Vec<f64>,
    /// Whether the line was on its way to diverging, and so is ignored when choosing the y scale.
    pub explodes: bool,
    /// Whether the line shows a measure of error, such as `tss`.
    pub is_error: bool,
    /// Whether its theory holds only as the net grows.
    pub has_limit_theory: bool,
}

#[derive(Clone, Copy)]
pub struct Point {
    pub x: f64,
    pub value: f64,
    /// The lower and upper edges of the band, or NaN if there is none.
    pub band: [f64; 2],
    pub theory: f64,
}

pub struct Maps {
    /// The titles of the rows and of the columns.
    pub titles: [String; 2],
    pub labels: [Vec<String>; 2],
    pub value_title: String,
    /// Whether the last column is the biases.
    pub has_biases: bool,
    pub panels: Vec<Map>,
    pub columns: usize,
}

pub struct Map {
    pub title: String,
    /// `[row][column]`
    pub values: Vec<f64>,
    pub has_diverged: bool,
}
