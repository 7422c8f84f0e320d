//! An axis: its range, and ticks at round values.

use std::ops::Range;

use associator::wording::{grouped, significant};
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, ValueFormatter};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::Ranged;

/// An axis whose coordinates, called *places*, are the values or their logarithms.
#[derive(Clone)]
pub struct Scale {
    pub low: f64,
    pub high: f64,
    is_log: bool,
    pub ticks: Vec<(f64, String)>,
}

impl Scale {
    /// Makes a scale that covers `values`, with about `most` ticks.
    pub fn covering(values: impl Iterator<Item = f64>, is_log: bool, is_whole: bool, most: usize) -> Self {
        let mut scale = Self { low: f64::INFINITY, high: f64::NEG_INFINITY, is_log, ticks: Vec::new() };
        for value in values {
            let place = scale.place(value);
            (scale.low, scale.high) = (scale.low.min(place), scale.high.max(place));
        }
        let (low, high) = if scale.low <= scale.high { (scale.low, scale.high) } else { (0.0, 1.0) };
        // Values that differ only by rounding are one value.
        let is_flat = high - low <= 1e-6 * high.abs().max(low.abs());
        let padding = if is_flat {
            (0.5 * high.abs()).max(if is_whole || high == 0.0 { 1.0 } else { 0.0 })
        } else {
            0.04 * (high - low)
        };
        (scale.low, scale.high) = (low - padding, high + padding);
        scale.ticks = if is_log { scale.log_ticks(most) } else { Vec::new() };
        if scale.ticks.len() < 2 {
            let range =
                if is_log { 10f64.powf(scale.low)..10f64.powf(scale.high) } else { scale.low..scale.high };
            let round = RangedCoordf64::from(range)
                .key_points(most)
                .into_iter()
                .filter(|value| !is_whole || (value - value.round()).abs() < 1e-6)
                .map(|value| if is_whole { value.round() } else { value });
            let tiny = 1e-9 * (scale.high - scale.low);
            let values: Vec<f64> = round.map(|value| if value.abs() < tiny { 0.0 } else { value }).collect();
            let is_plain = values.iter().all(|value| *value == 0.0 || (1e-4..1e7).contains(&value.abs()));
            scale.ticks = values
                .into_iter()
                .map(|value| (scale.place(value), if is_plain { plain(value) } else { scientific(value) }))
                .collect();
        }
        scale
    }

    /// One place for each of `count` names, which the caller writes.
    pub fn of_names(count: usize) -> Self {
        let ticks = (0..count).map(|place| (place as f64, String::new())).collect();
        Self { low: -0.5, high: count as f64 - 0.5, is_log: false, ticks }
    }

    /// The place of `value`, or NaN if a logarithmic axis cannot show it.
    pub fn place(&self, value: f64) -> f64 {
        match self.is_log {
            true if value > 0.0 => value.log10(),
            true => f64::NAN,
            false => value.clamp(-1e300, 1e300),
        }
    }

    /// The fraction of the way from the low end to the high end at which `place` lies.
    pub fn share(&self, place: f64) -> f64 {
        (place - self.low) / (self.high - self.low)
    }

    fn log_ticks(&self, most: usize) -> Vec<(f64, String)> {
        let decades = self.high - self.low;
        let digits: &[f64] = if 3.0 * decades <= most as f64 { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let step = (decades / most as f64).ceil() as i32;
        let powers = (self.low.floor() as i32..=self.high.ceil() as i32).filter(|power| power % step == 0);
        let is_plain = self.low > -4.3 && self.high < 6.5;
        let tick = |power: i32, digit: f64| {
            let label = if is_plain { plain } else { scientific }(digit * 10f64.powi(power));
            (f64::from(power) + digit.log10(), label)
        };
        let ticks = powers.flat_map(|power| digits.iter().map(move |&digit| tick(power, digit)));
        ticks.filter(|(place, _)| (self.low..=self.high).contains(place)).collect()
    }
}

fn scientific(value: f64) -> String {
    let text = format!("{value:.8e}");
    let Some((factor, power)) = text.split_once('e').filter(|_| value != 0.0) else { return "0".into() };
    let raise = |digit: char| {
        digit.to_digit(10).and_then(|digit| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit as usize)).unwrap_or('⁻')
    };
    let factor = plain(factor.parse().unwrap_or(1.0));
    let raised = power.chars().map(raise).collect::<String>();
    if factor == "1" { format!("10{raised}") } else { format!("{factor}×10{raised}") }
}

fn plain(value: f64) -> String {
    let size = if value.fract() == 0.0 { grouped(value.abs() as u64) } else { significant(value.abs(), 9) };
    if value < 0.0 { format!("−{size}") } else { size }
}

impl Ranged for Scale {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, place: &f64, (start, end): (i32, i32)) -> i32 {
        start + (self.share(*place).clamp(0.0, 1.0) * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        self.ticks.iter().map(|&(place, _)| place).filter(|_| !hint.weight().allow_light_points()).collect()
    }

    fn range(&self) -> Range<f64> {
        self.low..self.high
    }
}

impl ValueFormatter<f64> for Scale {
    fn format_ext(&self, place: &f64) -> String {
        self.ticks.iter().find(|(tick, _)| tick == place).map(|(_, label)| label.clone()).unwrap_or_default()
    }
}
