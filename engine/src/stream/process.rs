//! Waiting for children and signals.

use std::io;
use std::time::{Duration, Instant};

use super::Source;
use super::perform::{Action, Plan, Repeat, invalid_answer};
use crate::sys::process::{self, Reap};
use crate::{
    Capabilities, ChildExit, Descriptor, DescriptorKind, Interest, Operation, Output, Request,
    Signal, Status, fiber,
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
        return wait_any_child(super::deadline_after(timeout));
    };
    let source = Source::new(Descriptor::new(
        process::open_process(pid)?,
        DescriptorKind::Pipe,
    ));
    source.set_read_timeout(timeout);
    source.perform(&mut WaitingForChild(pid))
}

fn wait_any_child(deadline: Option<Instant>) -> io::Result<ChildExit> {
    loop {
        match fiber::perform(Request::new(Operation::WaitPid { child: None }).until(deadline))?
            .status
        {
            Status::Done(result) => drop(result?),
            _ if deadline.is_some_and(|deadline| deadline <= Instant::now()) => {
                return Err(io::ErrorKind::TimedOut.into());
            }
            _ => std::thread::sleep(ANY_CHILD_INTERVAL),
        }
        if let Some(exit) = try_wait_child(None)? {
            return Ok(exit);
        }
    }
}

/// Such waits are too rare for a registration to pay.
const UNREGISTERED: Plan = Plan {
    operation_first: None,
    registration: Repeat::Never,
};

struct WaitingForChild(u32);

impl Action for WaitingForChild {
    type Value = ChildExit;

    fn interest(&self) -> Interest {
        Interest::Read
    }

    fn plan(&mut self, _capabilities: Capabilities) -> Plan {
        UNREGISTERED
    }

    fn attempt(&mut self, _descriptor: &Descriptor, _may_block: bool) -> io::Result<ChildExit> {
        process::child_exit(Some(self.0), Reap::Now)
    }

    fn operation(&mut self, descriptor: Descriptor, _only_waits: bool) -> Operation {
        Operation::WaitPid {
            child: Some((self.0, descriptor)),
        }
    }

    fn complete(
        &mut self,
        _operation: &mut Operation,
        _output: Option<&mut Output>,
    ) -> Option<io::Result<ChildExit>> {
        None
    }
}

/// A set of signals to wait for.
#[derive(Debug)]
pub struct Signals(Source);

impl Signals {
    /// Blocks these signals on the calling thread, for good.
    ///
    /// The engine's own threads block all signals. The program's other threads must block these
    /// too, or one of them may take a signal first: call this before starting them.
    pub fn new(numbers: &[i32]) -> io::Result<Self> {
        Ok(Self(Source::new(Descriptor::new(
            process::open_signals(numbers)?,
            DescriptorKind::Pipe,
        ))))
    }

    /// Takes the next signal, or fails with [`io::ErrorKind::TimedOut`].
    pub fn wait(&self, timeout: Option<Duration>) -> io::Result<Signal> {
        self.0.set_read_timeout(timeout);
        self.0.perform(&mut WaitingForSignal)
    }

    /// The descriptor for an [`Operation::SigWait`].
    pub fn descriptor(&self) -> io::Result<Descriptor> {
        self.0.descriptor()
    }
}

struct WaitingForSignal;

impl Action for WaitingForSignal {
    type Value = Signal;

    fn interest(&self) -> Interest {
        Interest::Read
    }

    fn plan(&mut self, _capabilities: Capabilities) -> Plan {
        UNREGISTERED
    }

    fn attempt(&mut self, descriptor: &Descriptor, _may_block: bool) -> io::Result<Signal> {
        process::take_signal(descriptor.raw())
    }

    fn operation(&mut self, descriptor: Descriptor, _only_waits: bool) -> Operation {
        Operation::SigWait { descriptor }
    }

    fn complete(
        &mut self,
        _operation: &mut Operation,
        output: Option<&mut Output>,
    ) -> Option<io::Result<Signal>> {
        output.map(|output| match output {
            Output::Signal(signal) => Ok(*signal),
            _ => Err(invalid_answer()),
        })
    }
}
