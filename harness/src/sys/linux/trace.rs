//! Counts a worker's system calls with ptrace, so that calls which bypass the engine's own
//! counter are seen too. Tracing is slow: nothing traced is ever timed.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, mpsc};
use std::{io, thread};

use syscalls::Sysno;

use super::raw::{self, Event, Trace};

const AT_SYSTEM_CALL: i32 = libc::SIGTRAP | 0x80;

type Counts = Arc<Mutex<BTreeMap<u64, u64>>>;

/// Traces every thread of one of our children until that child ends.
pub struct Tracer(Counts);

impl Tracer {
    pub fn attach(process: u32) -> io::Result<Self> {
        let counts = Counts::default();
        let (attached, outcome) = mpsc::channel();
        let shared = Arc::clone(&counts);
        // The kernel takes requests only from the thread that attached.
        thread::spawn(move || {
            let seized = seize(process);
            let follow_up = seized.is_ok();
            if attached.send(seized).is_ok() && follow_up {
                follow(process.cast_signed(), &shared);
            }
        });
        outcome.recv().map_err(io::Error::other)??;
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

fn follow(leader: i32, counts: &Counts) {
    loop {
        let (thread, signal) = match raw::next_event(leader) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(_) => return,
            Ok((thread, Event::Ended)) if thread == leader => return,
            Ok((_, Event::Ended)) => continue,
            Ok((thread, Event::Stopped(AT_SYSTEM_CALL))) => {
                if let Some(call) = raw::entered_call(thread) {
                    *counts
                        .lock()
                        .expect("taking does not panic")
                        .entry(call)
                        .or_default() += 1;
                }
                (thread, 0)
            }
            // A stop of ptrace's own, not a signal that the thread should get.
            Ok((thread, Event::Stopped(status))) if status > 0xff => (thread, 0),
            Ok((thread, Event::Stopped(signal))) => (thread, signal),
        };
        // It fails when the thread was killed meanwhile, which the next event tells.
        let _ = raw::trace(thread, Trace::Resume(signal));
    }
}
