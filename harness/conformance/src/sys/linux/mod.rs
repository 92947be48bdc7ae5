//! Linux.

mod descriptors;
mod faults;
mod machine;
mod process;

pub use descriptors::*;
pub use faults::*;
pub use machine::*;
pub use process::*;
use procfs::process::Process;

pub const COARSE_TIMERS: Option<&str> = None;

/// A case that hangs must not outlive a suite that was killed.
pub fn prepare_case_process() {
    let _ = ringmark_system::child::die_with_parent();
}

/// The id of each thread.
pub fn threads() -> Option<Vec<i32>> {
    let tasks = Process::myself().ok()?.tasks().ok()?;
    Some(tasks.flatten().map(|task| task.tid).collect())
}

/// Leaves out io_uring's workers, which the kernel ends in its own time.
///
/// It marks them with a flag. Their names would not do: each starts out with its parent's.
pub fn own_threads() -> Option<usize> {
    const PF_IO_WORKER: u32 = 0x10;
    let tasks = Process::myself().ok()?.tasks().ok()?;
    let stats = tasks.flatten().flat_map(|task| task.stat());
    Some(stats.filter(|it| it.flags & PF_IO_WORKER == 0).count())
}

pub fn resident_bytes() -> Option<usize> {
    let pages = Process::myself().ok()?.statm().ok()?.resident;
    Some(pages as usize * ringmark_system::page_size())
}

pub fn is_under_valgrind() -> bool {
    std::env::var("LD_PRELOAD").is_ok_and(|libraries| libraries.contains("vgpreload"))
}

#[cfg(target_env = "gnu")]
pub fn heap_bytes() -> Option<usize> {
    // Memcheck's figure includes freed blocks that it holds back, and its own leak check is exact.
    if is_under_valgrind() {
        return None;
    }
    // SAFETY: it has no preconditions.
    let usage = unsafe { libc::mallinfo() };
    usize::try_from(usage.uordblks.checked_add(usage.hblkhd)?).ok()
}

#[cfg(not(target_env = "gnu"))]
pub fn heap_bytes() -> Option<usize> {
    None
}
