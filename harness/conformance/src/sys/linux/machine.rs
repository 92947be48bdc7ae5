//! Limits, filters and pinning, which a case sets on its own process.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

use ringmark_engine::Descriptor;
use rustix::process::{Resource, Rlimit, setrlimit};
use rustix::thread::{CapabilitySet, CpuSet};

use crate::support::{MOMENT, OnDrop, skip};

fn limit(resource: Resource, most: u64) {
    setrlimit(
        resource,
        Rlimit {
            current: Some(most),
            ..rustix::process::getrlimit(resource)
        },
    )
    .unwrap();
}

/// Call it before the queue accepts anything: io_uring reads the limit when an accept is armed.
pub fn limit_descriptors(most: u64) {
    if super::is_under_valgrind() {
        crate::support::skip("valgrind imitates the descriptor limit by closing what was accepted");
    }
    limit(Resource::Nofile, most);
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
    limit(Resource::Fsize, most);
}

/// Also gives up the capability with which root ignores the limit.
pub fn forbid_locked_memory() {
    limit(Resource::Memlock, 0);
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
    let before = rustix::process::getrlimit(Resource::Nproc);
    limit(Resource::Nproc, 1);
    if std::thread::Builder::new().spawn(|| ()).is_ok() {
        skip("the limit on processes does not bind this user");
    }
    OnDrop(move || setrlimit(Resource::Nproc, before).unwrap())
}

/// Sets `IORING_SQ_TASKRUN` on this process's one ring, with no work behind it.
pub fn raise_task_work_flag() {
    const SQ_TASKRUN: u32 = 1 << 2;
    /// Where `io_uring_params` has `sq_off.flags`, in words. Every ring has the same layout.
    const OFFSET_OF_FLAGS: usize = 14;
    let is_ring = |path: &PathBuf| {
        fs::read_link(path).is_ok_and(|to| to == Path::new("anon_inode:[io_uring]"))
    };
    let mut paths = fs::read_dir("/proc/self/fd")
        .unwrap()
        .flatten()
        .map(|entry| entry.path());
    let path = paths.find(is_ring).expect("there is a ring");
    let ring = path.file_name().unwrap().to_str().unwrap().parse().unwrap();
    let (mut parameters, page) = ([0u32; 30], rustix::param::page_size());
    // SAFETY: the parameters have the kernel's size, and the flags are an aligned word of the page that is mapped.
    unsafe {
        libc::close(libc::syscall(libc::SYS_io_uring_setup, 1, parameters.as_mut_ptr()) as i32);
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let shared = libc::mmap(
            std::ptr::null_mut(),
            page,
            access,
            libc::MAP_SHARED,
            ring,
            0,
        );
        assert_ne!(shared, libc::MAP_FAILED);
        let flags = shared.byte_add(parameters[OFFSET_OF_FLAGS] as usize);
        AtomicU32::from_ptr(flags.cast()).fetch_or(SQ_TASKRUN, Ordering::SeqCst);
        libc::munmap(shared, page);
    }
}

pub fn evict_from_cache(file: &Descriptor) {
    rustix::fs::fdatasync(file).unwrap();
    rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed).unwrap();
}

/// Returns the CPU, as [`cpus_of`] would.
pub fn pin_to_one_cpu() -> String {
    let (mut cpus, cpu) = (CpuSet::new(), rustix::thread::sched_getcpu());
    cpus.set(cpu);
    rustix::thread::sched_setaffinity(None, &cpus).unwrap();
    cpu.to_string()
}

pub fn cpus_of(thread: &Path) -> String {
    let status = fs::read_to_string(thread.join("status")).unwrap();
    let cpus = status
        .lines()
        .find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
    cpus.unwrap().trim().to_owned()
}

/// What a seccomp filter does with a call.
pub enum Filter {
    Fail(i32),
    Kill,
}

/// Adds a filter to this thread, and to the threads and children that it starts.
pub fn filter_call(call: libc::c_long, filter: Filter) {
    let instruction = |code: u32, jf, k| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    let action = match filter {
        Filter::Fail(errno) => libc::SECCOMP_RET_ERRNO | errno as u32,
        Filter::Kill => libc::SECCOMP_RET_KILL_PROCESS,
    };
    let mut instructions = [
        // The call's number is the first word of what a filter sees.
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, 1, call as u32),
        instruction(libc::BPF_RET | libc::BPF_K, 0, action),
        instruction(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let program = libc::sock_fprog {
        len: instructions.len() as u16,
        filter: instructions.as_mut_ptr(),
    };
    rustix::thread::set_no_new_privs(true).unwrap();
    // SAFETY: the kernel copies the program during the call.
    if unsafe {
        libc::prctl(
            libc::PR_SET_SECCOMP,
            libc::SECCOMP_MODE_FILTER as libc::c_ulong,
            &raw const program,
        )
    } != 0
    {
        skip(format_args!(
            "cannot install a seccomp filter: {}",
            std::io::Error::last_os_error()
        ));
    }
}

pub const ENTER_NO_IOWAIT: u64 = 1 << 7;

/// The flags of the `io_uring_enter` in which this thread sleeps during `wait`, if a look finds it there.
pub fn enter_flags_during(wait: impl FnOnce()) -> Option<u64> {
    let path = PathBuf::from(format!(
        "/proc/self/task/{}/syscall",
        rustix::thread::gettid().as_raw_pid()
    ));
    let observer = std::thread::spawn(move || {
        std::thread::sleep(MOMENT / 3);
        fs::read_to_string(path)
    });
    wait();
    let call = observer.join().unwrap().unwrap_or_else(|error| {
        skip(format_args!(
            "/proc does not show a thread's system call: {error}"
        ))
    });
    let mut words = call.split_whitespace();
    (words.next()? == libc::SYS_io_uring_enter.to_string()).then_some(())?;
    u64::from_str_radix(words.nth(3)?.strip_prefix("0x")?, 16).ok()
}
