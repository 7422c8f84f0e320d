//! Saves the state of a long computation as bytes, and loads it again.
//!
//! One method, [`Persist::persist`], lists a type's state for both directions, so the two cannot disagree.

use std::io::{self, Read, Write};

use bytemuck::Pod;

use crate::simd::{Lanes, Real, Simd};

/// Where a state is being saved to or loaded from.
pub(crate) enum Archive<'a> {
    Saving(&'a mut dyn Write),
    Loading(&'a mut dyn Read),
}

impl Archive<'_> {
    pub fn is_loading(&self) -> bool {
        matches!(self, Self::Loading(_))
    }

    /// Saves or loads plain values, whose number both directions know.
    pub fn values<P: Pod>(&mut self, values: &mut [P]) -> io::Result<()> {
        match self {
            Self::Saving(writer) => writer.write_all(bytemuck::cast_slice(values)),
            Self::Loading(reader) => reader.read_exact(bytemuck::cast_slice_mut(values)),
        }
    }

    /// Saves or loads a list of plain values, with its length.
    pub fn list<P: Pod>(&mut self, values: &mut Vec<P>) -> io::Result<()> {
        let mut length = values.len();
        length.persist(self)?;
        values.resize(length, P::zeroed());
        self.values(values)
    }
}

/// Something whose state can go into an [`Archive`].
pub(crate) trait Persist {
    /// Saves the state, or replaces it by a saved one. A value that is loaded into must have been built for the
    /// same simulation as the one that was saved.
    fn persist(&mut self, archive: &mut Archive) -> io::Result<()>;
}

/// Persists each of some places in turn.
macro_rules! persist {
    ($archive:expr, $($place:expr),+ $(,)?) => {{
        $($crate::control::Persist::persist(&mut $place, $archive)?;)+
        Ok::<(), std::io::Error>(())
    }};
}
pub(crate) use persist;

macro_rules! plain {
    ($($kind:ty),*) => {$(
        impl Persist for $kind {
            fn persist(&mut self, archive: &mut Archive) -> io::Result<()> {
                archive.values(std::slice::from_mut(self))
            }
        }
    )*};
}
plain!(u32, u64, usize, f64);

impl Persist for bool {
    fn persist(&mut self, archive: &mut Archive) -> io::Result<()> {
        let mut byte = [u8::from(*self)];
        archive.values(&mut byte).map(|()| *self = byte[0] != 0)
    }
}

/// The length is not saved.
impl<P: Persist> Persist for [P] {
    fn persist(&mut self, archive: &mut Archive) -> io::Result<()> {
        self.iter_mut().try_for_each(|item| item.persist(archive))
    }
}

impl<S: Simd, T: Real> Persist for Lanes<S, T> {
    fn persist(&mut self, archive: &mut Archive) -> io::Result<()> {
        self.registers_mut().try_for_each(|values| archive.values(values))
    }
}
