//! Limits, filters and pinning, which a case sets on its own process.

use std::fs;
use std::sync::atomic::{AtomicU32, Ordering};

use procfs::process::{FDInfo, FDTarget, Process, Syscall};
use ringmark_engine::Descriptor;
use rlimit::Resource;
use rustix::thread::{CapabilitySet, CpuSet, Pid, sched_getaffinity};
pub use seccompiler::SeccompAction as Filter;
use seccompiler::{BpfProgram, SeccompFilter};

use crate::support::{MOMENT, OnDrop, skip};

fn limit(resource: Resource, most: u64) {
    resource.set(most, resource.get_hard().unwrap()).unwrap();
}

/// Call it before the queue accepts anything: io_uring reads the limit when an accept is armed.
pub fn limit_descriptors(most: u64) {
    if super::is_under_valgrind() {
        crate::support::skip("valgrind imitates the descriptor limit by closing what was accepted");
    }
    limit(Resource::NOFILE, most);
}

pub fn take_every_descriptor() -> Vec<fs::File> {
    std::iter::from_fn(|| fs::File::open("/dev/null").ok()).collect()
}

pub fn close_standard_input() {
    // SAFETY: nothing in a case's process reads it.
    unsafe { libc::close(0) };
}

pub fn limit_file_size(most: u64) {
    // SAFETY: ignoring a signal runs no code of ours.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    limit(Resource::FSIZE, most);
}

/// Also gives up the capability with which root ignores the limit.
pub fn forbid_locked_memory() {
    limit(Resource::MEMLOCK, 0);
    let mut capabilities = rustix::thread::capabilities(None).unwrap();
    capabilities.effective.remove(CapabilitySet::IPC_LOCK);
    rustix::thread::set_capabilities(None, capabilities).unwrap();
}

/// Lifts the limit when it is dropped. Root, whom no limit binds, becomes another user for good.
pub fn forbid_new_threads() -> impl Sized {
    const NOBODY: u32 = 65_534;
    // SAFETY: neither call has preconditions.
    if unsafe { libc::getuid() == 0 && libc::setuid(NOBODY) != 0 } {
        skip("root cannot become another user here");
    }
    // A change of user undoes it.
    super::prepare_case_process();
    let before = Resource::NPROC.get_soft().unwrap();
    limit(Resource::NPROC, 1);
    if std::thread::Builder::new().spawn(|| ()).is_ok() {
        skip("the limit on processes does not bind this user");
    }
    OnDrop(move || limit(Resource::NPROC, before))
}

/// Sets `IORING_SQ_TASKRUN` on this process's one ring, with no work behind it.
pub fn raise_task_work_flag() {
    const SQ_TASKRUN: u32 = 1 << 2;
    /// Where `io_uring_params` has `sq_off.flags`, in words. Every ring has the same layout.
    const OFFSET_OF_FLAGS: usize = 14;
    let is_ring = |it: &FDInfo| it.target == FDTarget::AnonInode("[io_uring]".into());
    let mut descriptors = Process::myself().unwrap().fd().unwrap().flatten();
    let ring = descriptors.find(is_ring).expect("there is a ring").fd;
    let mut mapping = memmap2::MmapOptions::new();
    let shared = mapping
        .len(ringmark_system::page_size())
        .map_raw(ring)
        .unwrap();
    let mut parameters = [0u32; 30];
    // SAFETY: the parameters have the kernel's size, and the flags are an aligned word of the page that is mapped.
    unsafe {
        libc::close(libc::syscall(libc::SYS_io_uring_setup, 1, parameters.as_mut_ptr()) as i32);
        let flags = shared
            .as_mut_ptr()
            .add(parameters[OFFSET_OF_FLAGS] as usize);
        AtomicU32::from_ptr(flags.cast()).fetch_or(SQ_TASKRUN, Ordering::SeqCst);
    }
}

pub fn evict_from_cache(file: &Descriptor) {
    rustix::fs::fdatasync(file).unwrap();
    rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed).unwrap();
}

/// Returns the CPU, as [`cpus_of`] would.
pub fn pin_to_one_cpu() -> CpuSet {
    ringmark_system::affinity::pin(&[rustix::thread::sched_getcpu()]).unwrap();
    sched_getaffinity(None).unwrap()
}

pub fn cpus_of(thread: i32) -> CpuSet {
    sched_getaffinity(Pid::from_raw(thread)).unwrap()
}

/// Adds a seccomp filter to this thread, and to the threads and children that it starts.
pub fn filter_call(call: i64, action: Filter) {
    let install = || {
        let arch = std::env::consts::ARCH.try_into()?;
        let filter = SeccompFilter::new([(call, vec![])].into(), Filter::Allow, action, arch)?;
        seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
    };
    install().unwrap_or_else(|error| skip(format!("cannot install a seccomp filter: {error}")));
}

pub const ENTER_NO_IOWAIT: u64 = 1 << 7;

/// The flags of the `io_uring_enter` in which this thread sleeps during `wait`, if a look finds it there.
pub fn enter_flags_during(wait: impl FnOnce()) -> Option<u64> {
    let thread = rustix::thread::gettid().as_raw_pid();
    let observer = std::thread::spawn(move || {
        std::thread::sleep(MOMENT / 3);
        Process::myself()?.task_from_tid(thread)?.syscall()
    });
    wait();
    match observer.join().unwrap() {
        Ok(Syscall::Blocked {
            syscall_number: libc::SYS_io_uring_enter,
            argument_registers,
            ..
        }) => Some(argument_registers[3]),
        Ok(_) => None,
        Err(error) => skip(format!(
            "/proc does not show a thread's system call: {error}"
        )),
    }
}
