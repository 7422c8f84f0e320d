//! Checks on the labels and values that patterns and weights bring.

use std::collections::HashSet;

use associator_core::model::Precision;

use crate::Result;
use crate::error::refuse;

/// A label that both sides have, but on different units. Each has the inputs' labels and the outputs'.
pub(crate) fn moved_label<'a>(own: [&'a [String]; 2], others: [&[String]; 2]) -> Option<&'a String> {
    own.into_iter().zip(others).filter(|(own, others)| own != others).find_map(|(own, others)| {
        let known: HashSet<&String> = others.iter().collect();
        own.iter()
            .zip(others)
            .find(|(label, other)| label != other && known.contains(label))
            .map(|(label, _)| label)
    })
}

pub(crate) fn check_precision(value: f64, precision: Precision) -> Result<()> {
    if precision == Precision::F32 && value.abs() > f32::MAX.into() {
        refuse!("the value {value:e} is too large for f32; set `precision = \"f64\"`");
    }
    Ok(())
}
