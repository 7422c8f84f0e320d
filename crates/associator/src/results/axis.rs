//! The named dimensions of a result.

use crate::Result;
use crate::error::bad_input;
use crate::wording::{list, significant};

/// The coordinates along an axis.
#[derive(Clone, Debug, PartialEq)]
pub enum Labels {
    /// Consecutive whole numbers.
    Range(std::ops::Range<u64>),
    /// Whole numbers. A switch is 0 or 1.
    Integers(Vec<i64>),
    /// Real numbers.
    Numbers(Vec<f64>),
    /// Names or words.
    Text(Vec<String>),
}

/// A named dimension of a result.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    /// The axis's name, such as `replica`, `epoch` or a swept setting.
    pub name: String,
    /// Its coordinates.
    pub labels: Labels,
}

impl Axis {
    pub(crate) fn new(name: &str, labels: Labels) -> Self {
        Self { name: name.into(), labels }
    }

    pub(crate) fn numbered(name: &str, first: u64, count: u64) -> Self {
        Self::new(name, Labels::Range(first..first + count))
    }

    /// The number of coordinates.
    pub fn length(&self) -> u64 {
        match &self.labels {
            Labels::Range(range) => range.end - range.start,
            Labels::Integers(values) => values.len() as u64,
            Labels::Numbers(values) => values.len() as u64,
            Labels::Text(values) => values.len() as u64,
        }
    }

    /// The coordinates of an axis such as `epoch`; empty unless they are listed whole numbers.
    pub fn integers(&self) -> &[i64] {
        if let Labels::Integers(values) = &self.labels { values } else { &[] }
    }

    /// The index along each of `axes` of the value at `place` in row-major order.
    pub fn indices(axes: &[Self], place: u64) -> Vec<u64> {
        let mut stride: u64 = axes.iter().map(Self::length).product();
        let index = |axis: &Self| {
            stride /= axis.length();
            place / stride % axis.length()
        };
        axes.iter().map(index).collect()
    }

    /// One coordinate, unless it is text.
    pub fn number(&self, index: u64) -> Option<f64> {
        match &self.labels {
            Labels::Range(range) => Some((range.start + index) as f64),
            Labels::Integers(values) => Some(values[index as usize] as f64),
            Labels::Numbers(values) => Some(values[index as usize]),
            Labels::Text(_) => None,
        }
    }

    /// Finds the index of a coordinate that the user typed. A fractional value need only match to six digits.
    pub fn find(&self, typed: &str) -> Result<u64> {
        let (typed, indices) = (typed.trim(), || 0..self.length());
        let number = typed.parse::<f64>().ok().or(typed.parse::<bool>().ok().map(f64::from));
        let within = |slack: f64| {
            indices().find(|&index| {
                self.number(index).zip(number).is_some_and(|(own, typed)| {
                    own == typed || (own.is_finite() && (own - typed).abs() <= slack * own.abs())
                })
            })
        };
        let found = match &self.labels {
            Labels::Text(labels) => {
                let place = labels.iter().position(|label| label == typed);
                let typed = numbers(typed);
                place
                    .or(labels.iter().position(|label| typed.is_some() && numbers(label) == typed))
                    .map(|place| place as u64)
            }
            Labels::Numbers(_) => within(0.0).or_else(|| within(1e-5)),
            Labels::Range(_) | Labels::Integers(_) => within(0.0),
        };
        found.ok_or_else(|| bad_input!("the values are {}", list(indices().map(|index| self.label(index)))))
    }

    /// One coordinate as text.
    pub fn label(&self, index: u64) -> String {
        match &self.labels {
            Labels::Range(range) => (range.start + index).to_string(),
            Labels::Integers(values) => values[index as usize].to_string(),
            Labels::Numbers(values) => significant(values[index as usize], 15),
            Labels::Text(values) => values[index as usize].clone(),
        }
    }
}

/// The numbers of a label such as `0.5` or `[0, inf]`, however they are spelled.
fn numbers(label: &str) -> Option<Vec<f64>> {
    label.trim_matches(['[', ']']).split(',').map(|number| number.trim().parse().ok()).collect()
}
