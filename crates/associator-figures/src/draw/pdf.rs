//! A figure as one page of PDF, with its font embedded.
//!
//! Figures have only paths and text in plain colours, so this is all of SVG that is translated.

use krilla::color::rgb;
use krilla::geom::{PathBuilder, Point, Transform};
use krilla::metadata::Metadata;
use krilla::num::NormalizedF32;
use krilla::page::PageSettings;
use krilla::paint::{Fill, LineJoin, Paint, Stroke};
use krilla::surface::Surface;
use krilla::text::{Font, GlyphId, KrillaGlyph};
use resvg::tiny_skia::PathSegment;
use resvg::usvg;

/// PDF's points per SVG pixel.
const POINTS: f32 = 0.75;
/// The width of the rim around a cell, in drawing units.
const RIM: f32 = 5.0;

/// `font` is the one that `tree` was laid out with. An error is the reason for the failure.
pub fn render(tree: &usvg::Tree, font: &'static [u8], title: &str) -> Result<Vec<u8>, String> {
    let font = Font::new(font.into(), 0).ok_or("its font cannot be read")?;
    let size = PageSettings::from_wh(POINTS * tree.size().width(), POINTS * tree.size().height());
    let mut document = krilla::Document::new();
    document.set_metadata(Metadata::new().title(title.into()));
    let mut page = document.start_page_with(size.ok_or("it is too large")?);
    let mut surface = page.surface();
    surface.push_transform(&Transform::from_scale(POINTS, POINTS));
    draw_group(tree.root(), &font, &mut surface);
    surface.pop();
    surface.finish();
    page.finish();
    document.finish().map_err(|error| format!("{error:?}"))
}

fn draw_group(group: &usvg::Group, font: &Font, surface: &mut Surface) {
    let is_translucent = group.opacity().get() < 1.0;
    surface.push_transform(&transform(group.transform()));
    if is_translucent {
        surface.push_opacity(opacity(group.opacity()));
    }
    for node in group.children() {
        match node {
            usvg::Node::Group(group) => draw_group(group, font, surface),
            usvg::Node::Path(path) => draw_path(path, surface),
            usvg::Node::Text(text) => draw_text(text, font, surface),
            usvg::Node::Image(_) => {}
        }
    }
    if is_translucent {
        surface.pop();
    }
    surface.pop();
}

fn draw_path(path: &usvg::Path, surface: &mut Surface) {
    let mut outline = PathBuilder::new();
    for segment in path.data().segments() {
        match segment {
            PathSegment::MoveTo(to) => outline.move_to(to.x, to.y),
            PathSegment::LineTo(to) => outline.line_to(to.x, to.y),
            PathSegment::QuadTo(by, to) => outline.quad_to(by.x, by.y, to.x, to.y),
            PathSegment::CubicTo(a, b, to) => outline.cubic_to(a.x, a.y, b.x, b.y, to.x, to.y),
            PathSegment::Close => outline.close(),
        }
    }
    // A path with neither a fill nor a stroke would be filled with black.
    let Some(outline) = outline.finish().filter(|_| path.fill().is_some() || path.stroke().is_some()) else {
        return;
    };
    surface.set_fill(path.fill().map(fill));
    // PDF cannot ask for crisp edges, so opaque cells overlap a little to hide the seams between them.
    let cell = path
        .fill()
        .filter(|fill| fill.opacity().get() == 1.0 && !path.rendering_mode().use_shape_antialiasing());
    let rim = cell.map(|fill| Stroke { paint: paint(fill.paint()), width: RIM, ..Stroke::default() });
    let stroke = path.stroke().map(|stroke| Stroke {
        paint: paint(stroke.paint()),
        width: stroke.width().get(),
        opacity: opacity(stroke.opacity()),
        line_join: LineJoin::Round,
        ..Stroke::default()
    });
    surface.set_stroke(stroke.or(rim));
    surface.draw_path(&outline);
}

fn draw_text(text: &usvg::Text, font: &Font, surface: &mut Surface) {
    surface.set_stroke(None);
    for span in text.layouted() {
        surface.set_fill(span.fill.as_ref().map(fill));
        let size = span.font_size.get();
        for glyph in &span.positioned_glyphs {
            // The glyph's transform also scales it to the font's size, which `krilla` does itself.
            let unscale = font.units_per_em() / size;
            surface.push_transform(&transform(glyph.transform().pre_scale(unscale, unscale)));
            let placed =
                KrillaGlyph::new(GlyphId::new(glyph.id.0), 0.0, 0.0, 0.0, 0.0, 0..glyph.text.len(), None);
            surface.draw_glyphs(Point::from_xy(0.0, 0.0), &[placed], font.clone(), &glyph.text, size, false);
            surface.pop();
        }
    }
}

fn transform(usvg::Transform { sx, kx, ky, sy, tx, ty }: usvg::Transform) -> Transform {
    Transform::from_row(sx, ky, kx, sy, tx, ty)
}

fn opacity(opacity: usvg::Opacity) -> NormalizedF32 {
    NormalizedF32::new(opacity.get()).unwrap_or(NormalizedF32::ONE)
}

fn fill(fill: &usvg::Fill) -> Fill {
    Fill { paint: paint(fill.paint()), opacity: opacity(fill.opacity()), ..Fill::default() }
}

fn paint(paint: &usvg::Paint) -> Paint {
    let colour = if let usvg::Paint::Color(colour) = paint { *colour } else { usvg::Color::black() };
    rgb::Color::new(colour.red, colour.green, colour.blue).into()
}
