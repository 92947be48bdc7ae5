//! The one loop behind every call that may wait: attempt, submit, suspend.

use std::hint::cold_path;
use std::io;
use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Instant;

use super::{Source, deadline_after};
use crate::fiber::{Cost, Turn, with_turn};
use crate::{
    Attempt, Capabilities, Completion, Descriptor, Interest, Operation, Output, Request, Status,
    sys,
};

/// How a call goes about its work.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    /// Set if the operation goes first, with what is known of the descriptor.
    pub operation_first: Option<Attempt>,
    pub registration: Repeat,
}

/// Whether waits on the descriptor are registered.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Repeat {
    Never,
    Waits,
    Multishot,
}

impl Plan {
    pub const CALL_FIRST: Self = Self {
        operation_first: None,
        registration: Repeat::Waits,
    };
}

/// One call on a descriptor, in its two forms.
pub(super) trait Action {
    type Value;
    const COST: Cost = Cost::Call;
    const ON_FILE: bool = false;

    fn interest(&self) -> Interest;

    /// `capabilities` is empty outside a fiber.
    fn plan(&mut self, _capabilities: Capabilities) -> Plan {
        Plan::CALL_FIRST
    }

    /// Answers from the descriptor's leftovers.
    fn use_leftovers(&mut self, _descriptor: &Descriptor) -> Option<io::Result<Self::Value>> {
        None
    }

    /// Makes the system call. On a file it must block only if `may_block`, and say would-block otherwise.
    fn attempt(&mut self, descriptor: &Descriptor, may_block: bool) -> io::Result<Self::Value>;

    fn bytes_written(_value: &Self::Value) -> usize {
        0
    }

    /// Where the bytes that it moves are, or zero.
    fn memory_address(&self) -> usize {
        0
    }

    /// With `only_waits`, the operation needs no real buffer.
    fn operation(&mut self, descriptor: Descriptor, only_waits: bool) -> Operation;

    /// Takes what it needs from the operation, and from its output if it succeeded. `None` makes the loop attempt the call.
    fn complete(
        &mut self,
        operation: &mut Operation,
        output: Option<&mut Output>,
    ) -> Option<io::Result<Self::Value>>;
}

fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| deadline <= Instant::now())
}

#[cold]
pub(super) fn invalid_answer() -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        "the queue's answer does not fit the operation",
    )
}

/// Whether a call on a file is made on this thread.
#[inline(always)]
fn may_block<A: Action>(turn: &Turn<'_>) -> bool {
    A::ON_FILE && (!turn.settings.capabilities.contains(Capabilities::FILES) || turn.is_unwinding())
}

impl Source {
    /// Each return after a system call or a switch is mispredicted. So a call that succeeds at
    /// once has no frame of its own, and one that waits has a single frame.
    #[inline(always)]
    pub(super) fn perform<A: Action>(&self, action: &mut A) -> io::Result<A::Value> {
        with_turn(
            #[inline(always)]
            |turn| {
                let Some(turn) = turn else {
                    cold_path();
                    action.plan(Capabilities::empty());
                    let deadline = deadline_after(self.timeout(action.interest()));
                    return self.perform_blocking(action, deadline);
                };
                turn.spend(A::COST);
                let plan = action.plan(turn.settings.capabilities);
                // A fiber that is unwinding cannot wait, but its destructors' calls may well succeed.
                let known = plan.operation_first.filter(|_| !turn.is_unwinding());
                match self.try_without_waiting(action, turn, known) {
                    Break(result) => result,
                    Continue(attempt) => {
                        self.wait_and_retry(action, turn, plan.registration, attempt)
                    }
                }
            },
        )
    }

    /// Answers from the leftovers, or else by the system call unless its outcome is `known`.
    #[inline(always)]
    fn try_without_waiting<A: Action>(
        &self,
        action: &mut A,
        turn: &Turn<'_>,
        known: Option<Attempt>,
    ) -> ControlFlow<io::Result<A::Value>, Attempt> {
        let interest = action.interest();
        let descriptor = match self.open() {
            Ok(descriptor) => descriptor,
            Err(error) => return Break(Err(error)),
        };
        if descriptor.is_frozen(interest) && (!self.is_at_home(&turn.core) || turn.is_unwinding()) {
            cold_path();
            self.leave_home();
        }
        if interest == Interest::Read
            && descriptor.has_leftovers()
            && let Some(result) = action.use_leftovers(&descriptor)
        {
            return Break(result);
        }
        if known.is_some() || descriptor.is_frozen(interest) {
            return Continue(known.unwrap_or(Attempt::None));
        }
        let may_block = may_block::<A>(turn);
        loop {
            return match action.attempt(&descriptor, may_block) {
                Ok(value) => {
                    turn.charge(A::bytes_written(&value));
                    Break(Ok(value))
                }
                Err(error) => match error.kind() {
                    io::ErrorKind::Interrupted => continue,
                    io::ErrorKind::WouldBlock if !A::ON_FILE => Continue(Attempt::WouldBlock),
                    io::ErrorKind::WouldBlock if !may_block => Continue(Attempt::None),
                    _ => Break(Err(error)),
                },
            };
        }
    }

    #[inline(never)]
    fn wait_and_retry<A: Action>(
        &self,
        action: &mut A,
        turn: &Turn<'_>,
        registration: Repeat,
        mut attempt: Attempt,
    ) -> io::Result<A::Value> {
        let (interest, core) = (action.interest(), &turn.core);
        let deadline = deadline_after(self.timeout(interest));
        loop {
            let descriptor = self.descriptor()?;
            self.move_to(core);
            if registration != Repeat::Never && !A::ON_FILE {
                self.register(
                    core,
                    &descriptor,
                    interest,
                    registration == Repeat::Multishot,
                );
            }
            turn.will_use([
                std::ptr::from_ref(self).addr(),
                descriptor.address(),
                action.memory_address(),
            ]);

            let suspended = self.note_suspended(turn);
            let wait = turn.prepare_wait()?;
            let request = Request {
                operation: action.operation(descriptor, turn.settings.only_waits && !A::ON_FILE),
                deadline,
                tag: wait.tag(),
                attempt,
            };
            let mut delivered = wait.perform(request)?;
            drop(suspended);
            let Completion {
                operation, status, ..
            } = &mut *delivered;
            let mut timed_out = false;
            match status {
                Status::Ready => _ = action.complete(operation, None),
                Status::Done(Ok(output)) => {
                    if let Some(result) = action.complete(operation, Some(output)) {
                        return result;
                    }
                }
                failure => {
                    cold_path();
                    action.complete(operation, None);
                    match std::mem::replace(failure, Status::Ready) {
                        Status::Done(Err(error)) => return Err(error),
                        // A short timeout must not hide data that no call has looked for.
                        Status::Timeout if attempt != Attempt::WouldBlock && !A::ON_FILE => {
                            timed_out = true
                        }
                        Status::Timeout => return Err(io::ErrorKind::TimedOut.into()),
                        _ => {
                            drop(delivered);
                            return self.perform_blocking(action, deadline);
                        }
                    }
                }
            }
            drop(delivered);
            attempt = match self.try_without_waiting(action, turn, None) {
                Break(result) => return result,
                Continue(_) if timed_out || has_passed(deadline) => {
                    return Err(io::ErrorKind::TimedOut.into());
                }
                Continue(attempt) => attempt,
            };
        }
    }

    #[inline(never)]
    fn perform_blocking<A: Action>(
        &self,
        action: &mut A,
        deadline: Option<Instant>,
    ) -> io::Result<A::Value> {
        let (descriptor, interest) = (self.open()?, action.interest());
        if descriptor.is_frozen(interest) {
            self.leave_home();
        }
        loop {
            match action
                .use_leftovers(&descriptor)
                .unwrap_or_else(|| action.attempt(&descriptor, true))
            {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    if has_passed(deadline) {
                        return Err(io::ErrorKind::TimedOut.into());
                    }
                    sys::poll(
                        &[(descriptor.raw(), interest)],
                        sys::time_left(deadline),
                        |_, _| {},
                    )?;
                }
                result => return result,
            }
        }
    }

    /// Makes a non-blocking call, waiting for readiness for as long as it says would-block.
    ///
    /// It serves calls that the engine has no operation for, such as `sendmsg`. `call` must not
    /// suspend or close. It does not see bytes that the stream's own reads have taken ahead.
    ///
    /// An adopted descriptor that blocks is non-blocking during `call`, and other holders see that.
    pub fn when_ready<T>(
        &self,
        interest: Interest,
        mut call: impl FnMut(&Descriptor) -> io::Result<T>,
    ) -> io::Result<T> {
        self.retry_when_ready(interest, |descriptor| {
            (descriptor.access()).without_blocking(descriptor.raw(), interest, || call(descriptor))
        })
    }

    /// For a call that does not wait, whatever the descriptor's mode.
    pub(super) fn retry_when_ready<T>(
        &self,
        interest: Interest,
        call: impl FnMut(&Descriptor) -> io::Result<T>,
    ) -> io::Result<T> {
        if self.open()?.is_frozen(interest) {
            self.leave_home();
        }
        self.perform(&mut WhenReady { interest, call })
    }
}

struct WhenReady<F> {
    interest: Interest,
    call: F,
}

impl<T, F: FnMut(&Descriptor) -> io::Result<T>> Action for WhenReady<F> {
    type Value = T;

    fn interest(&self) -> Interest {
        self.interest
    }

    fn attempt(&mut self, descriptor: &Descriptor, _may_block: bool) -> io::Result<T> {
        (self.call)(descriptor)
    }

    fn operation(&mut self, descriptor: Descriptor, _only_waits: bool) -> Operation {
        Operation::Poll {
            descriptor,
            interest: self.interest,
        }
    }

    fn complete(
        &mut self,
        _operation: &mut Operation,
        _output: Option<&mut Output>,
    ) -> Option<io::Result<T>> {
        None
    }
}
