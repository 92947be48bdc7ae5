//! Local endpoints, and files that are read and written at an offset.

use std::fs::File;
use std::io;
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use windows_sys::Win32::Storage::FileSystem::FILE_FLAG_DELETE_ON_CLOSE;

/// Neither kind can be polled here.
pub const HAS_LOCAL_ENDPOINTS: bool = false;

/// `SOMAXCONN_HINT`: a negative number asks for that many. The largest positive one gives only some 200.
pub const LONGEST_BACKLOG: i32 = -65_535;

pub enum LocalEndpoint {}

impl LocalEndpoint {
    pub fn sockets() -> io::Result<[Self; 2]> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn pipes() -> io::Result<[Self; 2]> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// A file that goes with its last handle. It is shared, as IOCP must open it again to write it
/// overlapped, and it is not marked temporary, which would ask the cache to hold its writes back.
pub fn scratch_file(dir: &Path) -> io::Result<File> {
    let mut options = File::options();
    options
        .read(true)
        .write(true)
        .create_new(true)
        .custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    let named = tempfile::Builder::new()
        .prefix("ringmark-")
        .disable_cleanup(true)
        .make_in(dir, |path| options.open(path))?;
    Ok(named.into_file())
}

/// It moves the position, which no workload uses.
pub fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<usize> {
    file.seek_read(bytes, offset)
}

pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    let mut written = 0;
    while written < bytes.len() {
        match file.seek_write(&bytes[written..], offset + written as u64)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            count => written += count,
        }
    }
    Ok(())
}

pub fn page_size() -> usize {
    4096
}
