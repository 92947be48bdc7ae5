//! Pinning. Threads and child processes inherit the CPUs of the thread that starts them.

use std::io;

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

pub const PINS: bool = true;

pub fn allowed() -> io::Result<Vec<usize>> {
    let set = sched_getaffinity(None)?;
    Ok((0..CpuSet::MAX_CPU)
        .filter(|&cpu| set.is_set(cpu))
        .collect())
}

/// Confines the calling thread to these CPUs.
pub fn pin(cpus: &[usize]) -> io::Result<()> {
    Ok(sched_setaffinity(None, &set_of(cpus))?)
}

/// The hardware threads of the core that holds `cpu`, as a CPU list.
pub fn siblings(cpu: usize) -> Option<String> {
    super::read(format!(
        "/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list"
    ))
}

/// Pins another thread, unless it keeps to some of these CPUs already. Tells whether it then does.
pub(super) fn confine(thread: u32, cpus: &[usize]) -> bool {
    let thread = Some(crate::unix::pid(thread));
    let within = |mask: CpuSet| {
        cpus.iter().filter(|&&cpu| mask.is_set(cpu)).count() == mask.count() as usize
    };
    // A thread that has just ended is nowhere else.
    let confined = || sched_getaffinity(thread).map_or(true, within);
    confined() || (sched_setaffinity(thread, &set_of(cpus)).is_ok() && confined())
}

fn set_of(cpus: &[usize]) -> CpuSet {
    let mut set = CpuSet::new();
    cpus.iter().for_each(|&cpu| set.set(cpu));
    set
}
