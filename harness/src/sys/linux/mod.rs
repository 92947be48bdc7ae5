pub mod affinity;
pub mod child;
pub mod facts;
pub mod file;
pub mod keeper;
#[allow(unsafe_code)]
mod raw;
pub mod trace;
pub mod tree;

use super::unix::pid;

pub fn shortcomings() -> Vec<super::Shortcoming> {
    Vec::new()
}

/// The contents of a small file of the kernel's, if it has that file.
fn read(path: impl AsRef<std::path::Path>) -> Option<String> {
    Some(std::fs::read_to_string(path).ok()?.trim().to_owned())
}
