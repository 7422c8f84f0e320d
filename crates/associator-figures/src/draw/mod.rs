//! Charts as SVG, by way of `plotters`, and SVG as PNG or PDF.

mod canvas;
mod curves;
mod maps;
mod palette;
mod pdf;
mod scale;

use associator::{Error, Result};
use resvg::{tiny_skia, usvg};

use crate::chart::{Body, Chart};

/// PNG pixels per SVG pixel, which gives about 290 dots an inch.
const ZOOM: f32 = 3.0;

/// A finished figure.
#[derive(Clone, Debug)]
pub struct Figure {
    /// The title shown above the figure.
    pub title: String,
    /// The complete SVG document.
    pub svg: String,
}

impl Figure {
    pub(crate) fn draw(chart: &Chart) -> Self {
        let svg = match &chart.body {
            Body::Curves(body) => curves::draw(chart, body),
            Body::Maps(body) => maps::draw(chart, body),
        };
        Self { title: chart.title.clone(), svg }
    }

    /// Lays the figure out with the DejaVu Sans font that is built into the program.
    fn tree(&self) -> Result<usvg::Tree, usvg::Error> {
        let font = usvg::FontdbResolver::new(|| {
            let mut fonts = usvg::fontdb::Database::new();
            fonts.load_font_data(dejavu::sans::regular().into());
            fonts
        });
        let resolvers = usvg::Resolvers { font: &font, ..usvg::Resolvers::default() };
        usvg::Tree::from_str(&self.svg, &usvg::Options::default(), &resolvers)
    }

    /// Renders the figure as a PDF file, which embeds the letters that it uses.
    pub fn pdf(&self) -> Result<Vec<u8>> {
        let tree = self.tree().map_err(|error| error.to_string());
        tree.and_then(|tree| pdf::render(&tree, dejavu::sans::regular(), &self.title))
            .map_err(|reason| Error::Failure(format!("cannot make the PDF: {reason}")))
    }

    /// Renders the figure as a PNG file.
    pub fn png(&self) -> Result<Vec<u8>> {
        let failure = |error: &dyn std::fmt::Display| Error::Failure(format!("cannot make the PNG: {error}"));
        let tree = self.tree().map_err(|error| failure(&error))?;
        let pixels = tree
            .size()
            .to_int_size()
            .scale_by(ZOOM)
            .and_then(|size| tiny_skia::Pixmap::new(size.width(), size.height()));
        let mut pixels = pixels.ok_or_else(|| failure(&"it is too large"))?;
        resvg::render(&tree, tiny_skia::Transform::from_scale(ZOOM, ZOOM), &mut pixels.as_mut());
        pixels.encode_png().map_err(|error| failure(&error))
    }
}
