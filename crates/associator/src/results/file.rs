//! A file that is being written.

use rust_hdf5::{H5File, H5Group, LibverBound, Result as H5Result};
use twox_hash::XxHash3_64;

use super::group::Group;
use crate::Result;
use crate::system::destination::Draft;

/// HDF5 checks its numeric attributes but not its text, so the experiment has a checksum of its own.
pub(crate) fn text_checksum(text: &str) -> u64 {
    XxHash3_64::oneshot(text.as_bytes()) >> 33
}

/// An HDF5 file that closes quietly if it is dropped early. The library's own drop would wait for
/// the disk, and print any error.
pub(crate) struct OpenFile(Option<H5File>);

impl OpenFile {
    /// Creates the file, and returns it with its root group.
    pub fn create(draft: &Draft) -> Result<(Self, Group)> {
        // Nothing else knows the temporary name, and cluster file systems often have no locks.
        let options = H5File::options().libver(LibverBound::V18).track_order(true).no_locking();
        let file = options.create(draft.temporary_path()).map_err(|error| draft.failure(error))?;
        let root = Group::File(file.root_group());
        Ok((Self(Some(file)), root))
    }

    pub fn root(&self) -> H5Group {
        self.0.as_ref().expect("the file is open").root_group()
    }

    pub fn close(&mut self) -> H5Result<()> {
        self.0.take().map_or(Ok(()), H5File::close_no_sync)
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        // Ignore this error: the one that caused the file to be abandoned is the one to report.
        let _ = self.close();
    }
}
