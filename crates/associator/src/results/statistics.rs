//! Statistics of single results.

/// The quantile of `sample` at `share`, interpolated as NumPy does. It reorders `sample`.
///
/// The result is NaN if any value is, because a quantile of only the remaining values would be biased.
pub fn quantile(sample: &mut [f64], share: f64) -> f64 {
    if sample.is_empty() || sample.iter().any(|value| value.is_nan()) {
        return f64::NAN;
    }
    let place = share * (sample.len() - 1) as f64;
    let (_, &mut below, rest) = sample.select_nth_unstable_by(place as usize, f64::total_cmp);
    below + place.fract() * (rest.iter().copied().reduce(f64::min).unwrap_or(below) - below)
}
