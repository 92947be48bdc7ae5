//! Claiming a folder, and telling when a file last changed.

use std::fs::{File, Metadata, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// The claim ends with the file, and so with the process. It leaves nothing in the folder.
pub fn claim(dir: &Path) -> Result<File, TryLockError> {
    let folder = File::open(dir).map_err(TryLockError::Error)?;
    folder.try_lock().map(|()| folder)
}

/// Not the time of modification, which `cp -p`, `tar` and reproducible builds set at will.
pub fn changed_at(file: &Metadata) -> Option<SystemTime> {
    let since = Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec() as u32);
    Some(SystemTime::UNIX_EPOCH + since)
}
