//! Local endpoints, and files that are read and written at an offset.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::Path;

pub use rustix::param::page_size;

/// Whether there is any [`LocalEndpoint`].
pub const HAS_LOCAL_ENDPOINTS: bool = true;
pub const LONGEST_BACKLOG: i32 = i32::MAX;

pub enum LocalEndpoint {
    Socket(UnixStream),
    Pipes(PipeReader, PipeWriter),
}

impl LocalEndpoint {
    pub fn sockets() -> io::Result<[Self; 2]> {
        let (near, far) = UnixStream::pair()?;
        Ok([Self::Socket(near), Self::Socket(far)])
    }

    pub fn pipes() -> io::Result<[Self; 2]> {
        let (far_reader, near_writer) = io::pipe()?;
        let (near_reader, far_writer) = io::pipe()?;
        Ok([
            Self::Pipes(near_reader, near_writer),
            Self::Pipes(far_reader, far_writer),
        ])
    }
}

/// A file without a name.
pub fn scratch_file(dir: &Path) -> io::Result<File> {
    tempfile::tempfile_in(dir)
}

pub fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(bytes, offset)
}

pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}
