//! What every Unix does alike.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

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

/// The CPU time of all this process's threads.
pub fn cpu_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime)
        .try_into()
        .unwrap_or_default()
}

/// The bytes that can still be written under `dir`, if the file system says.
pub fn free_space(dir: &Path) -> Option<u64> {
    let figures = rustix::fs::statvfs(dir)
        .ok()
        .filter(|figures| figures.f_blocks > 0)?;
    Some(figures.f_bavail.saturating_mul(figures.f_frsize))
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

pub fn page_size() -> usize {
    rustix::param::page_size()
}
