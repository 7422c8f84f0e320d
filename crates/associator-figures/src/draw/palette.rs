//! Colours that readers with any common colour blindness can tell apart.

use plotters::style::RGBColor;

/// Okabe and Ito's palette, with grey in place of the yellow, which is hard to see on paper.
const DISTINCT: [u32; 8] = [0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x000000, 0x888888];
/// Viridis, short of its yellow end.
const ORDERED: [u32; 6] = [0x440154, 0x443a83, 0x31688e, 0x21908d, 0x35b779, 0x8fd744];
/// Brewer's blue to red.
const DIVERGING: [u32; 7] = [0x2166ac, 0x67a9cf, 0xd1e5f0, 0xffffff, 0xfddbc7, 0xef8a62, 0xb2182b];

fn along(ramp: &[u32], share: f64) -> RGBColor {
    let place = share.clamp(0.0, 1.0) * (ramp.len() - 1) as f64;
    let channel = |stop: f64, shift: u32| f64::from(ramp[stop as usize] >> shift & 255);
    let [red, green, blue] = [16, 8, 0].map(|shift| {
        (channel(place.floor(), shift) * (1.0 - place.fract()) + channel(place.ceil(), shift) * place.fract())
            .round() as u8
    });
    RGBColor(red, green, blue)
}

/// Red for a share of 1, white for 0 and blue for -1.
pub fn diverging_colour(share: f64) -> RGBColor {
    along(&DIVERGING, 0.5 + share / 2.0)
}

/// The colour of one of `count` lines. More than four lines of an ordered quantity get a gradient.
pub fn line_colour(line: usize, count: usize, is_ordered: bool) -> RGBColor {
    if is_ordered && count > 4 {
        return along(&ORDERED, line as f64 / (count - 1) as f64);
    }
    along(&[DISTINCT[line % DISTINCT.len()]], 0.0)
}
