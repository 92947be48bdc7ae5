//! Waiting for children and signals.

use std::io;
use std::time::{Duration, Instant};

use super::action::{Action, Ended, Repeat, invalid_answer};
use super::{Selectable, Source, Watched};
use crate::queue::{ChildExit, Signal};
use crate::sys::process::{self, Reap, SignalSet};
use crate::{
    Capabilities, Descriptor, DescriptorKind, Operation, Output, Request, Status, fiber, sys,
};

/// How often a wait for any child looks, where the queue cannot wait for it.
const ANY_CHILD_INTERVAL: Duration = Duration::from_millis(2);

/// Reaps that child, or with `None` any, if one has ended. It never waits.
pub fn try_wait_child(pid: Option<u32>) -> io::Result<Option<ChildExit>> {
    match process::child_exit(pid, Reap::Now) {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
        result => result.map(Some),
    }
}

/// Waits for that child, or with `None` any, to end, and reaps it.
///
/// Of several waiters one gets the status, and the others `ECHILD`. On the Poll queue a wait for
/// any child blocks the thread.
pub fn wait_child(pid: Option<u32>, timeout: Option<Duration>) -> io::Result<ChildExit> {
    if let Some(exit) = try_wait_child(pid)? {
        return Ok(exit);
    }
    let Some(pid) = pid else {
        return wait_any_child(sys::deadline_after(timeout));
    };
    let handle = process::open_process(pid)?;
    let source = Source::new(Descriptor::new(handle, DescriptorKind::Pipe));
    source.set_read_timeout(timeout);
    source.perform(&mut WaitingForChild(pid))
}

fn wait_any_child(deadline: Option<Instant>) -> io::Result<ChildExit> {
    loop {
        let request = Request::new(Operation::WaitPid { child: None }).until(deadline);
        match fiber::perform(request)?.status {
            Status::Done(result) => drop(result?),
            _ if sys::has_passed(deadline) => {
                return Err(io::ErrorKind::TimedOut.into());
            }
            _ => std::thread::sleep(ANY_CHILD_INTERVAL),
        }
        if let Some(exit) = try_wait_child(None)? {
            return Ok(exit);
        }
    }
}

struct WaitingForChild(u32);

impl Action for WaitingForChild {
    type Value = ChildExit;

    /// Such waits are too rare for a registration to pay.
    fn repeat(&self, _capabilities: Capabilities) -> Repeat {
        Repeat::Never
    }

    fn attempt(&mut self, _descriptor: &Descriptor, _may_block: bool) -> io::Result<ChildExit> {
        process::child_exit(Some(self.0), Reap::Now)
    }

    fn operation(&mut self, descriptor: Descriptor, _only_waits: bool) -> Operation {
        Operation::WaitPid {
            child: Some((self.0, descriptor)),
        }
    }
}

/// A set of signals to wait for.
#[derive(Debug)]
pub struct Signals {
    source: Source,
    set: SignalSet,
}

impl Signals {
    /// Catches these signals from now on, for good, whichever thread they are delivered to.
    ///
    /// Each goes to one wait, of any `Signals` that has its number. One that comes while there is
    /// no such `Signals` is kept for the next. Repeats of a pending signal are merged with it,
    /// except that up to 4,096 of a real-time signal wait in line while a `Signals` has its number.
    ///
    /// This replaces the signals' handlers, and unblocks them on the calling thread. Children are
    /// not affected: in them, after a plain `fork` too, the signals have their default actions.
    ///
    /// # Errors
    /// For `SIGKILL`, `SIGSTOP`, and the signals that report a fault, such as `SIGSEGV`.
    pub fn new(numbers: &[i32]) -> io::Result<Self> {
        let (set, handle) = SignalSet::open(numbers)?;
        let source = Source::new(Descriptor::new(handle, DescriptorKind::Pipe));
        Ok(Self { source, set })
    }

    /// Takes the next signal, or fails with [`io::ErrorKind::TimedOut`].
    pub fn wait(&self, timeout: Option<Duration>) -> io::Result<Signal> {
        self.set.check_process()?;
        self.source.set_read_timeout(timeout);
        self.source.perform(&mut WaitingForSignal)
    }

    /// The descriptor for an [`Operation::SigWait`]. It serves for as long as this lives.
    pub fn descriptor(&self) -> io::Result<Descriptor> {
        self.source.descriptor()
    }
}

impl Selectable for Signals {
    fn watched(&self) -> Watched<'_> {
        self.source.watched()
    }
}

struct WaitingForSignal;

impl Action for WaitingForSignal {
    type Value = Signal;

    /// Such waits are too rare for a registration to pay.
    fn repeat(&self, _capabilities: Capabilities) -> Repeat {
        Repeat::Never
    }

    fn attempt(&mut self, descriptor: &Descriptor, _may_block: bool) -> io::Result<Signal> {
        process::take_signal(descriptor.raw())
    }

    fn operation(&mut self, descriptor: Descriptor, _only_waits: bool) -> Operation {
        Operation::SigWait { descriptor }
    }

    fn complete(&mut self, _: &mut Operation, output: Option<&mut Output>) -> Ended<Signal> {
        output.map(|output| match output {
            Output::Signal(signal) => Ok(*signal),
            _ => Err(invalid_answer()),
        })
    }
}
