//! What results and parts have in common: how the file is opened, and the attributes that say what made it.

use rust_hdf5::{H5File, H5Group, LibverBound, Result as H5Result};
use twox_hash::XxHash3_64;

use super::destination::Draft;
use super::{FORMAT_VERSION, ResultFile};
use crate::Result;
use crate::plan::{Plan, Stamp};

/// What made a file.
#[derive(Clone, Debug)]
pub(crate) struct Provenance {
    pub stamp: Stamp,
    /// The kernels and the instruction sets.
    pub engines: [Vec<String>; 2],
}

const ENGINES: [&str; 2] = ["kernel", "isa"];

impl Provenance {
    pub fn of(plan: &Plan) -> Self {
        let overview = plan.overview();
        Self {
            stamp: plan.stamp(),
            engines: [
                overview.kernels.iter().map(ToString::to_string).collect(),
                vec![overview.isa.to_string()],
            ],
        }
    }

    pub fn read(file: &ResultFile) -> Result<Self> {
        let names = |name| file.attribute(name).map(|names| names.split(", ").map(String::from).collect());
        let stamp = Stamp {
            experiment: file.attribute("experiment")?,
            version: file.attribute("version")?,
            checksums: file.attribute("sources")?,
        };
        Ok(Self { stamp, engines: [names(ENGINES[0])?, names(ENGINES[1])?] })
    }

    /// Adds the engines of a part that the file takes in.
    pub fn include(&mut self, other: &Self) {
        for (own, others) in self.engines.iter_mut().zip(&other.engines) {
            let new: Vec<String> = others.iter().filter(|name| !own.contains(name)).cloned().collect();
            own.extend(new);
        }
    }
}

/// HDF5 checks its numeric attributes but not its text, so the experiment has a checksum of its own.
pub(super) fn checksum(text: &str) -> u64 {
    XxHash3_64::oneshot(text.as_bytes()) >> 33
}

/// Closes quietly if it is abandoned. The library would wait for the disk, and print its own complaint.
pub(super) struct OpenFile(Option<H5File>);

impl OpenFile {
    /// The file, and its root group.
    pub fn create(
        plan: &Plan,
        Provenance { stamp, engines }: &Provenance,
        draft: &Draft,
    ) -> Result<(Self, H5Group)> {
        let create = || -> H5Result<_> {
            // Nothing else knows the temporary name, and cluster file systems often have no locks.
            let options = H5File::options().libver(LibverBound::V18).track_order(true).no_locking();
            let file = options.create(draft.temporary_path())?;
            let (root, file) = (file.root_group(), Self(Some(file)));
            root.set_attr_numeric("format_version", &FORMAT_VERSION)?;
            root.set_attr_string("experiment", &stamp.experiment)?;
            file.set_number("experiment_checksum", checksum(&stamp.experiment))?;
            // Text, because R rounds large integers.
            root.set_attr_string("seed", &plan.experiment.run.seed.0.to_string())?;
            file.set_number("replicas", plan.replicas())?;
            root.set_attr_string("sources", &stamp.checksums)?;
            root.set_attr_string("version", &stamp.version)?;
            ENGINES
                .iter()
                .zip(engines)
                .try_for_each(|(name, engines)| root.set_attr_string(name, &engines.join(", ")))?;
            root.set_attr_string("created", &format!("{:.0}", jiff::Timestamp::now()))?;
            Ok((file, root))
        };
        create().map_err(|error| draft.failure(error))
    }

    pub fn set_number(&self, name: &str, value: u64) -> H5Result<()> {
        self.0.iter().try_for_each(|file| file.root_group().set_attr_numeric(name, &(value as i64)))
    }

    pub fn close(&mut self) -> H5Result<()> {
        self.0.take().map_or(Ok(()), H5File::close_no_sync)
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        // The error that made it be abandoned is the one to report.
        let _ = self.close();
    }
}
