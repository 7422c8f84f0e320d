//! The built-in experiments: the files of `configs/`, compiled in.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::error::{bad_input, refuse};
use crate::wording::suggestion;
use crate::{Error, Result};

macro_rules! configs {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../../configs/", $name)))),*]
    };
}

/// In the order of the handbook.
const FILES: &[(&str, &str)] = configs![
    "steak-and-rose.toml",
    "hebb-correlation.toml",
    "hebb-limits.toml",
    "division-of-labour.toml",
    "generalization.toml",
    "orthogonality.toml",
    "unlearnable.toml",
    "xor.toml",
    "central-tendency.toml",
    "prototypes.toml",
    "rule-of-78.toml",
    "overregularization.toml",
    "growing-vocabulary.toml",
    "jets-and-sharks.toml",
    "graceful-degradation.toml",
    "relearning.toml",
    "amnesia.toml",
    "palimpsest.toml",
    "blocking.toml",
    "conditioning.toml",
    "past-tense.toml",
    "case-roles.toml",
    "capacity-hebb.toml",
    "capacity-linear.toml",
    "capacity-perceptron.toml",
    "gardner.toml",
    "willshaw.toml",
    "hopfield.toml",
    "teacher-student.toml",
    "double-descent.toml",
    "blocking-compounds.tab",
    "blocking-light.tab",
    "case-roles.csv",
    "exception.pat",
    "independent.pat",
    "jets-and-sharks.pat",
    "orthogonal.pat",
    "past-tense.csv",
    "past-tense.LICENSE",
    "rule78.pat",
    "vocabulary.pat"
];

/// A built-in experiment.
#[derive(Clone, Copy, Debug)]
pub struct Example {
    /// What `associator run` calls it.
    pub name: &'static str,
    /// Its experiment file.
    pub text: &'static str,
}

/// Every built-in experiment.
pub fn all() -> impl Iterator<Item = Example> + Clone {
    FILES.iter().filter_map(|&(file, text)| Some(Example { name: file.strip_suffix(".toml")?, text }))
}

/// The built-in experiment of this name.
pub fn find(name: &str) -> Result<Example> {
    all().find(|example| example.name == name).ok_or_else(|| {
        bad_input!(
            "no built-in experiment is called `{name}`; {}",
            suggestion(name, all().map(|example| example.name))
        )
    })
}

/// The text of a built-in pattern file.
pub(crate) fn file(name: &str) -> Option<&'static str> {
    FILES.iter().find(|(file, _)| *file == name).map(|(_, text)| *text)
}

impl Example {
    /// What it shows: the file's first line.
    pub fn title(&self) -> &'static str {
        self.text.lines().next().unwrap_or_default().trim_start_matches("# ")
    }

    /// The experiment file and the pattern files that it names.
    fn files(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        FILES.iter().copied().filter(move |(file, _)| {
            file.strip_suffix(".toml") == Some(self.name) || self.text.contains(&format!("\"{file}\""))
        })
    }
}

/// Copies experiments and their pattern files into `folder`, and returns their paths.
///
/// Nothing is copied if a file of the same name there has other contents.
pub fn copy(examples: &[Example], folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files: Vec<_> = examples
        .iter()
        .flat_map(|example| example.files())
        .map(|(name, text)| (folder.join(name), text))
        .collect();
    files.sort();
    files.dedup();
    for (path, text) in &files {
        if path.exists() && std::fs::read(path).ok().as_deref() != Some(text.as_bytes()) {
            refuse!(
                "{} exists and differs from the built-in file; move it, or choose another folder",
                path.display()
            );
        }
    }
    std::fs::create_dir_all(folder)
        .map_err(|error| bad_input!("cannot make the folder {}: {error}", folder.display()))?;
    for (path, text) in files.iter().filter(|(path, _)| !path.exists()) {
        let cannot = |error| format!("cannot write {}: {error}", path.display());
        let mut file = std::fs::File::create_new(path).map_err(|error| Error::Input(cannot(error)))?;
        file.write_all(text.as_bytes()).map_err(|error| Error::Failure(cannot(error)))?;
    }
    Ok(files.into_iter().map(|(path, _)| path).collect())
}
