pub mod affinity;
pub mod child;
pub mod facts;
pub mod file;
pub mod keeper;
pub mod limits;
#[allow(unsafe_code)]
mod raw;
pub mod trace;
pub mod tree;

use rustix::process::Pid;

fn pid(id: u32) -> Pid {
    Pid::from_raw(id.cast_signed()).expect("a process id is positive")
}

/// The contents of a small file of the kernel's, if it has that file.
fn read(path: impl AsRef<std::path::Path>) -> Option<String> {
    Some(std::fs::read_to_string(path).ok()?.trim().to_owned())
}
