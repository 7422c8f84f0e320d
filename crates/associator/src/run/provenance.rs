//! The attributes that say what made a result or a part.

use rust_hdf5::Result as H5Result;

use crate::plan::{Fingerprint, Plan};
use crate::results::{FORMAT_VERSION, Group, OpenFile, text_checksum};
use crate::system::destination::Draft;
use crate::wording::list;
use crate::{Result, ResultFile};

/// What made a file.
#[derive(Clone, Debug)]
pub(crate) struct Provenance {
    pub fingerprint: Fingerprint,
    /// The kernels and the instruction sets.
    pub engines: [Vec<String>; 2],
}

const ENGINES: [&str; 2] = ["kernel", "isa"];

impl Provenance {
    pub fn of(plan: &Plan) -> Self {
        let overview = plan.overview();
        Self {
            fingerprint: plan.fingerprint(),
            engines: [
                overview.kernels.iter().map(ToString::to_string).collect(),
                vec![overview.isa.to_string()],
            ],
        }
    }

    pub fn read(file: &ResultFile) -> Result<Self> {
        let names = |name| file.attribute(name).map(|names| names.split(", ").map(String::from).collect());
        let fingerprint = Fingerprint {
            experiment: file.attribute("experiment")?,
            version: file.attribute("version")?,
            checksums: file.attribute("sources")?,
        };
        Ok(Self { fingerprint, engines: [names(ENGINES[0])?, names(ENGINES[1])?] })
    }

    /// Starts a file with these attributes. Returns it, and its root group.
    pub(super) fn create_file(&self, plan: &Plan, draft: &Draft) -> Result<(OpenFile, Group)> {
        let (file, root) = OpenFile::create(draft)?;
        self.write(plan, &root).map_err(|error| draft.failure(error))?;
        Ok((file, root))
    }

    /// Gives the root of a file its attributes.
    pub(super) fn write(&self, plan: &Plan, root: &Group) -> H5Result<()> {
        let Self { fingerprint, engines } = self;
        root.set_number("format_version", FORMAT_VERSION)?;
        root.set_text("experiment", &fingerprint.experiment)?;
        root.set_number("experiment_checksum", text_checksum(&fingerprint.experiment))?;
        // Text, because R rounds large integers.
        root.set_text("seed", &plan.experiment.run.seed.0.to_string())?;
        root.set_number("replicas", plan.replicas())?;
        root.set_text("precision", &list(plan.overview().precisions.iter().map(|(precision, _)| precision)))?;
        root.set_text("sources", &fingerprint.checksums)?;
        root.set_text("version", &fingerprint.version)?;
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
