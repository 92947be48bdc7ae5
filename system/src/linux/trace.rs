//! Counts a worker's system calls with ptrace, so that calls which bypass the engine's own
//! counter are seen too, and watches a program's files the same way. Tracing is slow: nothing traced is ever timed.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, mpsc};
use std::{io, thread};

use syscalls::Sysno;

pub use super::loads::watch_files;
use super::raw::{self, Event, SystemCall, Trace};

const AT_SYSTEM_CALL: i32 = libc::SIGTRAP | 0x80;
const AFTER_EXEC: i32 = libc::SIGTRAP | libc::PTRACE_EVENT_EXEC << 8;
const AFTER_FORK: i32 = libc::SIGTRAP | libc::PTRACE_EVENT_FORK << 8;
const SUSPENDED: i32 = libc::SIGSTOP | libc::PTRACE_EVENT_STOP << 8;

/// Why a traced thread has stopped.
pub(super) enum Stop {
    Entering(SystemCall),
    NewProgram,
}

type Counts = Arc<Mutex<BTreeMap<u64, u64>>>;

/// Traces every thread of one of our children until that child ends.
pub struct Tracer(Counts);

impl Tracer {
    pub fn attach(process: u32) -> io::Result<Self> {
        let counts = Counts::default();
        let shared = Arc::clone(&counts);
        attach(process, seize, move |_, stop| {
            if let Stop::Entering(call) = stop {
                let mut counts = shared.lock().expect("taking does not panic");
                *counts.entry(call.number).or_default() += 1;
            }
        })?;
        Ok(Self(counts))
    }

    /// The calls since the last time, by name.
    pub fn take(&self) -> BTreeMap<String, u64> {
        let counts = std::mem::take(&mut *self.0.lock().expect("counting does not panic"));
        let name = |number: u64| match Sysno::new(number as usize) {
            Some(call) => call.name().to_owned(),
            None => format!("call {number}"),
        };
        counts
            .into_iter()
            .map(|(number, count)| (name(number), count))
            .collect()
    }
}

/// Tells `seen` of each stop and its thread, until all that `seize` took hold of has ended.
pub(super) fn attach(
    process: u32,
    seize: fn(u32) -> io::Result<()>,
    seen: impl FnMut(i32, Stop) + Send + 'static,
) -> io::Result<()> {
    let (attached, outcome) = mpsc::channel();
    // The kernel takes requests only from the thread that attached.
    thread::Builder::new().spawn(move || {
        let seized = seize(process);
        let follow_up = seized.is_ok();
        if attached.send(seized).is_ok() && follow_up {
            follow(process.cast_signed(), seen);
        }
    })?;
    outcome.recv().map_err(io::Error::other)?
}

fn seize(process: u32) -> io::Result<()> {
    let stop = |thread: u32| {
        raw::trace(thread.cast_signed(), Trace::Seize)?;
        raw::trace(thread.cast_signed(), Trace::Interrupt)
    };
    stop(process)?;
    for thread in super::tree::threads(process) {
        // This fails for threads that make no calls of ours: the kernel's own, and ended ones.
        let _ = stop(thread);
    }
    Ok(())
}

fn follow(leader: i32, mut seen: impl FnMut(i32, Stop)) {
    loop {
        let (thread, status) = match raw::next_event(leader) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(_) => return,
            Ok((thread, Event::Ended)) if thread == leader => return,
            Ok((_, Event::Ended)) => continue,
            Ok((thread, Event::Stopped(status))) => (thread, status),
        };
        let next = match status {
            AT_SYSTEM_CALL => {
                if let Some(call) = raw::entered_call(thread) {
                    seen(thread, Stop::Entering(call));
                }
                Trace::Resume(0)
            }
            AFTER_EXEC => {
                seen(thread, Stop::NewProgram);
                Trace::Resume(0)
            }
            // A keeper has started its program. Our wait for its end would take its stops for that.
            AFTER_FORK if thread == leader => Trace::Detach,
            SUSPENDED => Trace::Listen,
            // A stop of ptrace's own, not a signal that the thread should get.
            0x100.. => Trace::Resume(0),
            signal => Trace::Resume(signal),
        };
        // It fails when the thread was killed meanwhile, which the next event tells.
        let _ = raw::trace(thread, next);
    }
}
