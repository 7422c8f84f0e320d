//! Where a result goes: written under a temporary name, and renamed only when it is whole.

use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{bad_input, refuse};
use crate::{Error, Result};

const FLUSH_BYTES: usize = 8 << 20;
const DRAFT_SUFFIX: &str = ".draft.tmp";

fn draft_prefix(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().chars().take(40).chain(['.']).collect()
}

pub(crate) fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The drafts of `path` that no run holds. A draft is locked before anything is written to it.
fn abandoned_drafts(path: &Path) -> impl Iterator<Item = PathBuf> {
    let prefix = draft_prefix(path);
    files_in(folder_of(path)).filter(move |file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with(&prefix)
            && name.ends_with(DRAFT_SUFFIX)
            && file.symlink_metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0)
            && std::fs::File::options().append(true).open(file).is_ok_and(|file| file.try_lock().is_ok())
    })
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The path of a result, and whether it may replace a file.
#[derive(Clone, Copy, Debug)]
pub struct Destination<'a> {
    path: &'a Path,
    replace: bool,
    resume: bool,
}

impl<'a> Destination<'a> {
    /// A path at which there is no file yet.
    pub fn new(path: &'a (impl AsRef<Path> + ?Sized)) -> Self {
        Self { path: path.as_ref(), replace: false, resume: false }
    }

    /// Lets the result replace an existing file, once it is complete.
    pub fn replacing(self, replace: bool) -> Self {
        Self { replace, ..self }
    }

    /// Lets a run go on from the work that an interrupted one left for this path. If the result is already
    /// complete, the run does nothing.
    pub fn resuming(self, resume: bool) -> Self {
        Self { resume, ..self }
    }

    /// Makes `contents` the file, which appears whole or not at all, unless it is one of `inputs`.
    pub fn write(self, inputs: &[PathBuf], contents: impl FnOnce() -> Result<Vec<u8>>) -> Result<()> {
        let draft = self.open(inputs)?;
        io::Write::write_all(&mut draft.file(), &contents()?).map_err(|error| draft.failure(error))?;
        draft.publish()
    }

    pub(crate) fn path(self) -> &'a Path {
        self.path
    }

    pub(crate) fn folder(self) -> &'a Path {
        folder_of(self.path)
    }

    pub(crate) fn parts_folder(self) -> PathBuf {
        self.path.with_added_extension("parts")
    }

    /// The size of the drafts and parts that earlier runs have left.
    pub(crate) fn leftover_bytes(self) -> u64 {
        let files = abandoned_drafts(self.path).chain(files_in(&self.parts_folder()));
        files.filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum()
    }

    pub(crate) fn replaces(self) -> bool {
        self.replace
    }

    pub(crate) fn resumes(self) -> bool {
        self.resume
    }

    /// Checks that a file can be written here without harming any of `inputs`.
    pub(crate) fn open(self, inputs: &[PathBuf]) -> Result<Draft> {
        let shown = self.path.display();
        // A link is followed, so that the file it points to is the one replaced.
        let path = self.path.canonicalize().unwrap_or_else(|_| self.path.into());
        let names_folder = self.path.as_os_str().to_string_lossy().ends_with(std::path::is_separator);
        if path.file_name().is_none() || names_folder || (path.exists() && !path.is_file()) {
            refuse!("the output `{shown}` is not a regular file's path; give a file name with -o");
        }
        if inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == path)) {
            refuse!("the output {shown} is also an input of this run; choose another with -o");
        }
        let existing = match path.symlink_metadata() {
            Ok(_) if !self.replace => {
                refuse!("{shown} already exists; replace it with --force, or choose another name with -o")
            }
            Err(error) if error.kind() == io::ErrorKind::InvalidFilename => {
                refuse!("cannot write {shown}: {error}")
            }
            metadata => metadata.ok().filter(|metadata| metadata.is_file()),
        };
        let folder = folder_of(&path);
        if !folder.is_dir() {
            refuse!("cannot write {shown}: the folder {} does not exist", folder.display());
        }

        // Made as any new file is, so that the umask and the folder's rules decide who may read it.
        let file = tempfile::Builder::new()
            .prefix(&draft_prefix(&path))
            .suffix(DRAFT_SUFFIX)
            .make_in(folder, |path| std::fs::File::create_new(path));
        let file = file.map_err(|error| {
            bad_input!("cannot write in the folder {}: {}", folder.display(), error.kind())
        })?;
        // The lock tells a draft in use from one that a killed run left. Without locks, none is ever removed.
        let _ = file.as_file().try_lock();
        if let Some(metadata) = &existing {
            // A private result stays private. Its owner must be able to write until it is finished.
            let mut permissions = metadata.permissions();
            #[cfg(unix)]
            std::os::unix::fs::PermissionsExt::set_mode(
                &mut permissions,
                std::os::unix::fs::MetadataExt::mode(metadata) | 0o600,
            );
            // Some file systems have no permissions to set.
            let _ = file.as_file().set_permissions(permissions);
        }
        Ok(Draft { file, path, replace: self.replace, unflushed: 0 })
    }
}

/// A result being written. Dropping it removes the temporary file.
pub(crate) struct Draft {
    file: NamedTempFile,
    path: PathBuf,
    replace: bool,
    unflushed: usize,
}

impl Draft {
    pub fn folder(&self) -> &Path {
        self.file.path().parent().unwrap_or(Path::new("."))
    }

    pub fn file(&self) -> &std::fs::File {
        self.file.as_file()
    }

    pub(crate) fn temporary_path(&self) -> &Path {
        self.file.path()
    }

    pub fn failure(&self, error: impl std::fmt::Display) -> Error {
        Error::Failure(format!("cannot write {}: {error}", self.path.display()))
    }

    /// Removes the drafts of this file that killed runs have left.
    pub fn remove_abandoned(&self) {
        // One that has to stay only takes up room.
        abandoned_drafts(&self.path).for_each(|draft| drop(std::fs::remove_file(draft)));
    }

    /// Claims disk space that the file is sure to fill, which makes the writes cheaper. It is only a hint.
    pub(crate) fn reserve(&self, bytes: u64) {
        #[cfg(target_os = "linux")]
        let _ = rustix::fs::fallocate(self.file.as_file(), rustix::fs::FallocateFlags::KEEP_SIZE, 0, bytes);
        #[cfg(not(target_os = "linux"))]
        let _ = bytes;
    }

    /// Keeps the disk busy while the simulation runs, so that little is left to wait for at the end.
    pub(crate) fn note_written(&mut self, bytes: usize) {
        self.unflushed += bytes;
        if self.unflushed >= FLUSH_BYTES {
            self.unflushed = 0;
            // This starts writing without waiting, and frees the cache of what is written. It is only advice.
            #[cfg(target_os = "linux")]
            let _ = rustix::fs::fadvise(self.file.as_file(), 0, None, rustix::fs::Advice::DontNeed);
        }
    }

    /// Waits until the disk holds the finished file, and gives it its name.
    pub fn publish(self) -> Result<()> {
        self.file.as_file().sync_all().map_err(|error| self.failure(error))?;
        let renamed = if self.replace {
            self.file.persist(&self.path)
        } else {
            self.file.persist_noclobber(&self.path)
        };
        let Err(failed) = renamed else { return Ok(()) };
        let kept = failed.file.keep().map_or_else(
            |_| String::new(),
            |(_, draft)| {
                // Under a draft's name, a later run would clear it away.
                let finished = draft.with_extension("").with_extension("finished.tmp");
                let path = if std::fs::rename(&draft, &finished).is_ok() { finished } else { draft };
                format!("; the finished result is in {}", path.display())
            },
        );
        Err(Error::Failure(format!("cannot name the result {}: {}{kept}", self.path.display(), failed.error)))
    }
}
