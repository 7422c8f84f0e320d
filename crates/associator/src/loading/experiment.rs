//! Finds an experiment: in a TOML file, in a result file, or among the built-in ones.

use std::path::Path;

use crate::error::refuse;
use crate::formats::{Files, read_text};
use crate::limits::EXPERIMENT_FILE_BYTES;
use crate::wording::suggestion;
use crate::{Experiment, Result, ResultFile, examples};

impl Experiment {
    /// Reads a TOML file, or the experiment that a result file records, or takes the built-in of this name.
    pub fn load(source: impl AsRef<Path>) -> Result<Self> {
        let (path, label) = (source.as_ref(), source.as_ref().display().to_string());
        if !path.is_file() {
            if let Ok(example) = examples::find(&label) {
                return Self::parse(example.text, label, Files { built_in: true, ..Files::default() });
            }
            if !path.exists() {
                let hint = suggestion(&label, examples::all().map(|example| example.name));
                refuse!("{label}: there is no such file, and no built-in experiment of that name; {hint}");
            }
        }
        let files =
            Files { origin: Some(path.into()), ..Files::in_folder(path.parent().unwrap_or(path).into()) };
        if ResultFile::looks_like(path) {
            let result = ResultFile::open(path)?;
            return Self::parse(
                &result.attribute("experiment")?,
                label,
                Files { stored: result.sources()?, ..files },
            );
        }
        let text = read_text(path, EXPERIMENT_FILE_BYTES, |text| Ok(text.to_owned()))
            .map_err(|error| error.at(&label))?;
        Self::parse(&text, label, files)
    }

    /// The usual name of the result or of a shard: the experiment's, ending in `.h5`.
    pub fn default_output(&self, shard: Option<crate::Shard>) -> std::path::PathBuf {
        let mut name = Path::new(&self.label).file_stem().unwrap_or_default().to_owned();
        name.push(shard.map_or(".h5".into(), |shard| format!(".{shard}.h5")));
        name.into()
    }
}
