//! Gives a file to the library as a user would. It must be read or refused, and soon.

use std::path::Path;
use std::sync::LazyLock;

use associator::{Error, Experiment, Options, Plan, Result};

/// It has the files that a start-up file may name.
static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.pat"), "a 1 0 1").unwrap();
    std::fs::write(folder.path().join("a.net"), include_str!("../seeds/net/1")).unwrap();
    folder
});

/// Panics at any failure but a refusal.
pub fn accept(outcome: Result<()>) {
    assert!(matches!(outcome, Ok(()) | Err(Error::Input(_))), "{outcome:?}");
}

/// Calls `read` with a folder in which the file `name` has these `contents`.
pub fn in_folder(name: &str, contents: &[u8], read: impl FnOnce(&Path) -> Result<()>) {
    std::fs::write(FOLDER.path().join(name), contents).unwrap();
    accept(read(FOLDER.path()));
}

/// Plans an `experiment` that names the file.
pub fn plan(name: &str, contents: &[u8], experiment: &str) {
    in_folder(name, contents, |folder| {
        let experiment = Experiment::from_toml(experiment, folder).expect("the settings are valid");
        Plan::new(experiment, Options::default()).map(drop)
    });
}
