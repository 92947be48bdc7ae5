pub mod affinity;
mod cgroup;
mod draft;
pub mod facts;
pub mod keeper;
mod listeners;
mod loads;
mod memory;
#[allow(unsafe_code)]
mod raw;
#[allow(unsafe_code)]
mod storage;
pub mod trace;
pub mod tree;

pub(crate) use draft::draft;
pub use listeners::listener_on;
pub use storage::*;

pub fn shortcomings() -> Vec<super::Shortcoming> {
    Vec::new()
}

/// The contents of a small file of the kernel's, if it has that file.
fn read(path: impl AsRef<std::path::Path>) -> Option<String> {
    // The name of a process or a mount may be any bytes.
    let bytes = std::fs::read(path).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim().to_owned())
}

fn parse<T: procfs::FromBufRead>(path: impl AsRef<std::path::Path>) -> Option<T> {
    T::from_buf_read(read(path)?.as_bytes()).ok()
}
