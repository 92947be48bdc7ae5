//! Claiming a folder, and telling when a file last changed.

use std::fs::{File, Metadata, TryLockError};
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;
use std::time::SystemTime;

use windows_sys::Win32::Foundation::ERROR_SHARING_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::FILE_FLAG_DELETE_ON_CLOSE;

/// The claim ends with the file, and so with the process. A folder itself cannot be locked here.
pub fn claim(dir: &Path) -> Result<File, TryLockError> {
    File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .share_mode(0)
        .custom_flags(FILE_FLAG_DELETE_ON_CLOSE)
        .open(dir.join("ringmark.lock"))
        .map_err(|error| match error.raw_os_error() {
            Some(code) if code == ERROR_SHARING_VIOLATION as i32 => TryLockError::WouldBlock,
            _ => TryLockError::Error(error),
        })
}

pub fn changed_at(file: &Metadata) -> Option<SystemTime> {
    file.modified().ok()
}
