//! The check that the values of patterns and weights fit a precision.

use associator_core::model::Precision;

use crate::Result;
use crate::error::refuse;

pub(crate) fn check_precision(value: f64, precision: Precision) -> Result<()> {
    if precision == Precision::F32 && value.abs() > f32::MAX.into() {
        refuse!("the value {value:e} is too large for f32; set `precision = \"f64\"`");
    }
    Ok(())
}
