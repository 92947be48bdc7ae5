//! The few system calls that have no safe wrapper in our dependencies.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::time::Duration;
use std::{io, mem};

use crate::{Collected, Usage};

/// The CPU time of all threads of a process, ended ones too.
pub fn cpu_time(process: u32) -> Option<Duration> {
    let (mut clock, mut time) = (0, libc::timespec::default());
    // SAFETY: both calls write only to the local that they are given.
    let read = unsafe {
        libc::clock_getcpuclockid(process.cast_signed(), &mut clock) == 0
            && libc::clock_gettime(clock, &mut time) == 0
    };
    read.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

/// Has the kernel kill the command's process when the thread that spawned it ends.
pub fn tie_to_parent(command: &mut Command) {
    // SAFETY: the hook makes one system call and neither allocates nor locks.
    unsafe { command.pre_exec(crate::child::die_with_parent) };
}

/// Collects any one child that has ended.
pub fn collect(options: i32) -> Collected {
    let (mut status, mut usage) = (0, libc::rusage::default());
    let time = |it: libc::timeval| Duration::new(it.tv_sec as u64, it.tv_usec as u32 * 1000);
    // SAFETY: the call writes only to those two.
    match unsafe { libc::wait4(-1, &mut status, options, &mut usage) } {
        0 => Collected::NoneEnded,
        -1 if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {
            Collected::NoneEnded
        }
        -1 => Collected::NoneLeft,
        id => {
            let usage = Usage {
                cpu: time(usage.ru_utime) + time(usage.ru_stime),
                largest: (usage.ru_maxrss as u64) << 10,
            };
            Collected::Ended(id.cast_unsigned(), ExitStatus::from_raw(status), usage)
        }
    }
}

/// A request that takes a number and touches none of our memory.
#[derive(Clone, Copy)]
pub enum Trace {
    /// Attach to the thread and to those that it starts.
    Seize,
    /// The same, and to the processes that they start.
    SeizeTree,
    Interrupt,
    Detach,
    /// Stay stopped until SIGCONT.
    Listen,
    /// Run to the next system call, after delivering this signal unless it is 0.
    Resume(i32),
}

pub fn trace(thread: i32, request: Trace) -> io::Result<()> {
    let options = libc::PTRACE_O_TRACESYSGOOD | libc::PTRACE_O_TRACECLONE;
    let processes = libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK | libc::PTRACE_O_TRACEEXEC;
    let (request, data) = match request {
        Trace::Seize => (libc::PTRACE_SEIZE, options),
        Trace::SeizeTree => (libc::PTRACE_SEIZE, options | processes),
        Trace::Interrupt => (libc::PTRACE_INTERRUPT, 0),
        Trace::Detach => (libc::PTRACE_DETACH, 0),
        Trace::Listen => (libc::PTRACE_LISTEN, 0),
        Trace::Resume(signal) => (libc::PTRACE_SYSCALL, signal),
    };
    // SAFETY: none of these requests treats its last two arguments as pointers.
    match unsafe { libc::ptrace(request, thread, 0usize, data as usize) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

#[repr(C)]
#[derive(Default)]
pub struct SystemCall {
    pub number: u64,
    pub arguments: [u64; 6],
}

/// The system call that a stopped thread is entering, if it is entering one.
pub fn entered_call(thread: i32) -> Option<SystemCall> {
    const GET_SYSCALL_INFO: u16 = 0x420e;
    const ENTRY: u8 = 1;
    /// The start of the kernel's `ptrace_syscall_info`.
    #[repr(C)]
    #[derive(Default)]
    struct Info {
        op: u8,
        _arch: u32,
        _instruction_and_stack: [u64; 2],
        call: SystemCall,
    }
    let mut info = Info::default();
    // SAFETY: the kernel writes at most the given size, and any bytes are a valid `Info`.
    let size = unsafe {
        libc::ptrace(
            GET_SYSCALL_INFO.into(),
            thread,
            size_of::<Info>(),
            &raw mut info,
        )
    };
    (size > 0 && info.op == ENTRY).then_some(info.call)
}

pub enum Event {
    /// The signal, with a ptrace event in the byte above it.
    Stopped(i32),
    Ended,
}

/// Waits for a thread that the calling thread traces. An ended `leader` is left for its parent to
/// collect, so that its id is not given to another process meanwhile.
pub fn next_event(leader: i32) -> io::Result<(i32, Event)> {
    let wait = |kind, id: i32, flags| {
        let flags = flags | libc::WEXITED | libc::WSTOPPED | libc::__WALL | libc::__WNOTHREAD;
        // SAFETY: zeroes are a valid `siginfo_t`, the call writes only to it, and on success it
        // holds the fields of SIGCHLD.
        unsafe {
            let mut info: libc::siginfo_t = mem::zeroed();
            match libc::waitid(kind, id.cast_unsigned(), &mut info, flags) {
                0 => Ok((info.si_pid(), info.si_code, info.si_status())),
                _ => Err(io::Error::last_os_error()),
            }
        }
    };
    let (thread, code, status) = wait(libc::P_ALL, 0, libc::WNOWAIT)?;
    if code == libc::CLD_TRAPPED {
        return Ok((thread, Event::Stopped(status)));
    }
    if thread != leader {
        wait(libc::P_PID, thread, 0)?;
    }
    Ok((thread, Event::Ended))
}
