//! Systems whose page cache we can neither inspect nor empty.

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

pub fn file_system(_dir: &Path) -> Option<String> {
    None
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
