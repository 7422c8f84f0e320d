//! Locks that tell a run under way from one that was killed.
//!
//! A lock is an empty file of its own. On Windows and on SMB shares a lock keeps every other handle from reading
//! or writing, so a file with contents is never locked. Its holder closes it before removing it, since an open
//! file cannot be removed there, and on NFS and FUSE it lingers under another name.

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::path::Path;

/// Windows cannot lock a file that is open only to append, nor NFS one that is open only to read.
fn lockable() -> OpenOptions {
    let mut options = File::options();
    options.read(true).write(true);
    options
}

/// Creates a new lock file, and holds the lock until the file is closed.
pub(crate) fn create(path: &Path) -> io::Result<File> {
    let file = lockable().create_new(true).open(path)?;
    // On a file system without locks this fails, and the lock then never counts as free.
    let _ = file.try_lock();
    Ok(file)
}

/// Takes a lock until the file is closed, or returns `None` if it is already held. On a file system without locks,
/// every caller succeeds.
pub(crate) fn take(path: &Path) -> io::Result<Option<File>> {
    let file = lockable().create(true).open(path)?;
    Ok(Some(file).filter(|file| !matches!(file.try_lock(), Err(TryLockError::WouldBlock))))
}

/// Whether it is certain that nobody holds the lock at `path`.
pub(crate) fn is_free(path: &Path) -> bool {
    match lockable().open(path) {
        Ok(file) => file.try_lock().is_ok(),
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    }
}
