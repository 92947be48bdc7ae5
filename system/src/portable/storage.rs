//! Storage on systems whose page cache we can neither inspect nor empty.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

/// It has a name, and is removed when dropped.
pub struct SharedFile(tempfile::NamedTempFile);

impl SharedFile {
    pub fn create_in(dir: &Path) -> io::Result<Self> {
        tempfile::NamedTempFile::with_prefix_in("ringmark-", dir).map(Self)
    }

    pub fn file(&self) -> &File {
        self.0.as_file()
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().to_owned()
    }
}

/// The type of the file system that holds `dir`, such as `apfs` or `NTFS`.
pub fn file_system(dir: &Path) -> Option<String> {
    // Wine answers NTFS, whatever it is.
    let dir = dir
        .canonicalize()
        .ok()
        .filter(|_| crate::wine().is_none())?;
    let disks = sysinfo::Disks::new_with_refreshed_list().ok()?;
    let holders = disks.iter().filter_map(|disk| {
        let point = disk.mount_point().canonicalize().ok()?;
        dir.starts_with(&point).then(|| (point, disk.file_system()))
    });
    Some(holders.max()?.1.to_string_lossy().into_owned())
}

pub fn resident_share(_file: &File) -> io::Result<f64> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn evict(_file: &File) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn no_readahead(_file: &File) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn unsynced_pages(_file: &File) -> io::Result<u64> {
    Err(io::ErrorKind::Unsupported.into())
}
