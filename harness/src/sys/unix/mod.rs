pub mod child;
pub mod folder;
pub mod limits;

use rustix::process::Pid;

pub fn pid(id: u32) -> Pid {
    Pid::from_raw(id.cast_signed()).expect("a process id is positive")
}
