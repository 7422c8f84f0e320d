//! Where a result goes: written under a temporary name, and renamed only when it is whole.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::error::{bad_input, refuse};
use crate::system::lock;
use crate::{Error, Result};

const FLUSH_BYTES: usize = 8 << 20;
const DRAFT_SUFFIX: &str = ".draft.tmp";
/// More symbolic links than a system follows in a row.
const MOST_LINKS: usize = 64;

fn draft_prefix(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().chars().take(40).chain(['.']).collect()
}

pub(crate) fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn lock_of(draft: &Path) -> PathBuf {
    draft.with_extension("lock")
}

/// The drafts of `path` that no run holds. A draft's lock is taken before the draft is made.
fn abandoned_drafts(path: &Path) -> impl Iterator<Item = PathBuf> {
    let prefix = draft_prefix(path);
    files_in(folder_of(path)).filter(move |file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with(&prefix)
            && name.ends_with(DRAFT_SUFFIX)
            && file.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
            && lock::is_free(&lock_of(file))
    })
}

/// Whether `path` leads to a file descriptor, as `/dev/stdout` does. The file behind one is not ours to replace.
fn names_a_stream(path: &Path) -> bool {
    let follow = |link: &PathBuf| Some(folder_of(link).join(link.read_link().ok()?));
    std::iter::successors(Some(path.into()), follow).take(MOST_LINKS).any(|step| {
        folder_of(&step).canonicalize().is_ok_and(|folder| {
            folder == Path::new("/dev/fd") || (folder.starts_with("/proc") && folder.ends_with("fd"))
        })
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

    /// Writes `contents` to the file, which appears whole or not at all. Refuses to overwrite any of `inputs`.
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

    /// The total size of the drafts and checkpoint files that earlier runs have left.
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

    /// Resolves the path to a regular file. A link is followed, so that the file it points to is the one replaced.
    pub(crate) fn regular_file(self) -> Result<PathBuf> {
        let path = self.path.canonicalize().unwrap_or_else(|_| self.path.into());
        let names_folder = self.path.as_os_str().to_string_lossy().ends_with(std::path::is_separator);
        let is_special = (path.exists() && !path.is_file()) || names_a_stream(self.path);
        if path.file_name().is_none() || names_folder || is_special {
            refuse!(
                "the output `{}` is not a regular file's path; give a file name with -o",
                self.path.display()
            );
        }
        Ok(path)
    }

    /// Creates a draft, after checking that a file can be written here without harming any of `inputs`.
    pub(crate) fn open(self, inputs: &[PathBuf]) -> Result<Draft> {
        let (shown, path) = (self.path.display(), self.regular_file()?);
        if inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == path)) {
            refuse!("the output {shown} is also an input of this run; choose another with -o");
        }
        let existing = match path.symlink_metadata() {
            Ok(_) if !self.replace => {
                refuse!("{shown} already exists; replace it with --force, or choose another name with -o")
            }
            Err(error) if error.kind() == ErrorKind::InvalidFilename => {
                refuse!("cannot write {shown}: {error}")
            }
            metadata => metadata.ok().filter(|metadata| metadata.is_file()),
        };
        let folder = folder_of(&path);
        if !folder.is_dir() {
            refuse!("cannot write {shown}: the folder {} does not exist", folder.display());
        }

        let create = |draft: &Path| {
            let lock = (lock::create(&lock_of(draft))?, TempPath::try_from_path(lock_of(draft))?);
            // Made as any new file is, so that the umask and the folder's rules decide who may read it.
            Ok((File::create_new(draft)?, lock))
        };
        let made = tempfile::Builder::new()
            .prefix(&draft_prefix(&path))
            .suffix(DRAFT_SUFFIX)
            .make_in(folder, create);
        let ((file, lock), temporary) = made
            .map_err(|error| bad_input!("cannot write in the folder {}: {}", folder.display(), error.kind()))?
            .into_parts();
        if let Some(metadata) = &existing {
            // A private result stays private. Its owner must be able to write until it is finished.
            let mut permissions = metadata.permissions();
            #[cfg(unix)]
            std::os::unix::fs::PermissionsExt::set_mode(
                &mut permissions,
                std::os::unix::fs::MetadataExt::mode(metadata) | 0o600,
            );
            // Some file systems have no permissions to set.
            let _ = file.set_permissions(permissions);
        }
        Ok(Draft { file, temporary, lock, path, replace: self.replace, unflushed: 0 })
    }
}

/// A result being written. Dropping it removes the temporary file.
///
/// Each file is declared before its path, so that it is closed before it is removed, as network shares require.
pub(crate) struct Draft {
    file: File,
    temporary: TempPath,
    lock: (File, TempPath),
    path: PathBuf,
    replace: bool,
    unflushed: usize,
}

impl Draft {
    pub fn folder(&self) -> &Path {
        folder_of(&self.temporary)
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub(crate) fn temporary_path(&self) -> &Path {
        &self.temporary
    }

    pub fn failure(&self, error: impl std::fmt::Display) -> Error {
        Error::Failure(format!("cannot write {}: {error}", self.path.display()))
    }

    /// Removes the drafts of this file that killed runs have left.
    pub fn remove_abandoned(&self) {
        // Errors are ignored, because a draft that cannot be removed only takes up space.
        for draft in abandoned_drafts(&self.path).filter(|draft| *draft != *self.temporary) {
            let _ = std::fs::remove_file(&draft).and_then(|()| std::fs::remove_file(lock_of(&draft)));
        }
    }

    /// Claims disk space that the file is sure to fill, which makes the writes cheaper. It is only a hint.
    pub(crate) fn reserve(&self, bytes: u64) {
        #[cfg(target_os = "linux")]
        let _ = rustix::fs::fallocate(&self.file, rustix::fs::FallocateFlags::KEEP_SIZE, 0, bytes);
        #[cfg(not(target_os = "linux"))]
        let _ = bytes;
    }

    /// Keeps the disk busy while the simulation runs, so that little is left to wait for at the end.
    pub(crate) fn note_written(&mut self, bytes: usize) {
        self.unflushed += bytes;
        if self.unflushed >= FLUSH_BYTES {
            self.unflushed = 0;
            // This hint starts the writing without waiting for it, and drops pages already written from the cache.
            #[cfg(target_os = "linux")]
            let _ = rustix::fs::fadvise(&self.file, 0, None, rustix::fs::Advice::DontNeed);
        }
    }

    /// Waits until the disk holds the finished file, and gives it its name.
    pub fn publish(self) -> Result<()> {
        match self.file.sync_all() {
            // Some file systems do not support syncing, which is not an error.
            Err(error) if !matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput) => {
                return Err(self.failure(error));
            }
            _ => {}
        }
        let Self { file, mut temporary, lock: _held, path, replace, .. } = self;
        // A network share may refuse to rename an open file.
        drop(file);
        temporary.disable_cleanup(true);
        let draft = temporary.to_path_buf();
        let renamed = if replace { std::fs::rename(&draft, &path) } else { rename_to_new(temporary, &path) };
        renamed.map_err(|error| {
            // Give the result another name, because a later run would delete a file that is named like a draft.
            let finished = draft.with_extension("").with_extension("finished.tmp");
            let kept = if std::fs::rename(&draft, &finished).is_ok() { &finished } else { &draft };
            let kept = kept.exists().then(|| format!("; the finished result is in {}", kept.display()));
            Error::Failure(format!(
                "cannot name the result {}: {error}{}",
                path.display(),
                kept.unwrap_or_default()
            ))
        })
    }
}

/// Renames a file, unless `path` is taken.
fn rename_to_new(file: TempPath, path: &Path) -> io::Result<()> {
    file.persist_noclobber(path).or_else(|failed| match path.symlink_metadata() {
        // The file system has no exclusive rename and no hard links, so the best we can do is to check first.
        Err(absent) if absent.kind() == ErrorKind::NotFound => std::fs::rename(&failed.path, path),
        Ok(_) => Err(ErrorKind::AlreadyExists.into()),
        Err(_) => Err(failed.error),
    })
}
