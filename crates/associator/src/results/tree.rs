//! A result as plain values: its groups, each with its attributes, axes and variables.

use rust_hdf5::H5Dataset;

use super::gather::gather;
use crate::Axis;

/// One group of a result. A list of them has each parent before its children.
#[derive(Clone, Debug, Default)]
pub struct Node {
    /// The group's path, such as `test/clean`. It is empty for the root.
    pub path: String,
    /// The attributes, each with its name.
    pub attributes: Vec<(String, Attribute)>,
    /// The axes that this group defines. Its variables may also use the root's axes.
    pub axes: Vec<Axis>,
    /// The variables, in the file's order.
    pub variables: Vec<Variable>,
}

/// A fact about a group.
#[derive(Clone, Debug, PartialEq)]
pub enum Attribute {
    /// Text.
    Text(String),
    /// A whole number.
    Number(i64),
}

/// An array with named axes.
#[derive(Clone, Debug)]
pub struct Variable {
    /// The variable's name, such as `tss_mean`.
    pub name: String,
    /// The names of its axes, the slowest-varying first.
    pub axes: Vec<String>,
    /// Its values, in row-major order.
    pub values: Values,
}

/// A type of number that results hold.
pub(crate) trait Element: rust_hdf5::H5Type + bytemuck::Pod {
    fn with_room(values: usize) -> Values;
}

macro_rules! values {
    ($($variant:ident($kind:ty),)*) => {
        /// Numbers of any of the types that results hold.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Values {
            $(#[doc = concat!("`", stringify!($kind), "`")] $variant(Vec<$kind>),)*
        }

        impl Values {
            pub(crate) fn append(&mut self, bytes: &[u8]) {
                match self {
                    $(Self::$variant(values) => {
                        values.extend(bytes.as_chunks().0.iter().map(|&value| <$kind>::from_ne_bytes(value)))
                    })*
                }
            }

                        /// Reads `dataset`, which has this type, at every combination of the `chosen` indices.
            pub(crate) fn gather_like(&self, dataset: &H5Dataset, chosen: &[&[u64]]) -> rust_hdf5::Result<Self> {
                match self {
                    $(Self::$variant(_) => gather(dataset, chosen).map(Self::$variant),)*
                }
            }

            /// The same numbers in double precision.
            pub fn into_f64(self) -> Vec<f64> {
                match self {
                    $(Self::$variant(values) => values.into_iter().map(|value| value as f64).collect(),)*
                }
            }
        }

$(impl Element for $kind {
            fn with_room(values: usize) -> Values {
                Values::$variant(associator_core::simd::with_room(values))
            }
        })*
    };
}

values! { F32(f32), F64(f64), I64(i64), I8(i8), U32(u32), U8(u8), }
