//! What results and parts have in common: how the file is opened, and the attributes that say what made it.

use rust_hdf5::{H5File, H5Group, LibverBound, Result as H5Result};
use twox_hash::XxHash3_64;

use super::destination::Draft;
use super::group::Group;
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

    /// Gives the root of a file its attributes.
    pub(super) fn write(&self, plan: &Plan, root: &Group) -> H5Result<()> {
        let Self { stamp, engines } = self;
        root.set_number("format_version", FORMAT_VERSION)?;
        root.set_text("experiment", &stamp.experiment)?;
        root.set_number("experiment_checksum", checksum(&stamp.experiment))?;
        // Text, because R rounds large integers.
        root.set_text("seed", &plan.experiment.run.seed.0.to_string())?;
        root.set_number("replicas", plan.replicas())?;
        root.set_text("sources", &stamp.checksums)?;
        root.set_text("version", &stamp.version)?;
        ENGINES
            .iter()
            .zip(engines)
            .try_for_each(|(name, engines)| root.set_text(name, &engines.join(", ")))?;
        root.set_text("created", &format!("{:.0}", jiff::Timestamp::now()))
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
    pub fn create(plan: &Plan, provenance: &Provenance, draft: &Draft) -> Result<(Self, Group)> {
        let create = || -> H5Result<_> {
            // Nothing else knows the temporary name, and cluster file systems often have no locks.
            let options = H5File::options().libver(LibverBound::V18).track_order(true).no_locking();
            let file = options.create(draft.temporary_path())?;
            let (root, file) = (Group::File(file.root_group()), Self(Some(file)));
            provenance.write(plan, &root).map(|()| (file, root))
        };
        create().map_err(|error| draft.failure(error))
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
        // The error that made it be abandoned is the one to report.
        let _ = self.close();
    }
}
