//! The one loop behind every call that may wait: attempt, submit, suspend.

use std::io;
use std::time::{Duration, Instant};

use super::Source;
use crate::fiber::{Cost, Turn, with_turn};
use crate::{
    Attempt, Capabilities, Descriptor, DescriptorKind, Interest, Operation, Output, Request,
    Status, sys,
};

/// How a call goes about its work.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub interest: Interest,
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
    #[inline]
    pub fn call_first(interest: Interest) -> Self {
        Self {
            interest,
            operation_first: None,
            registration: Repeat::Waits,
        }
    }
}

/// One call on a descriptor, in its two forms.
pub(super) trait Action {
    type Value;
    const COST: Cost = Cost::Call;

    /// `capabilities` is empty outside a fiber.
    fn plan(&mut self, capabilities: Capabilities) -> Plan;

    /// Answers from the descriptor's leftovers.
    fn use_leftovers(&mut self, _descriptor: &Descriptor) -> Option<io::Result<Self::Value>> {
        None
    }

    /// Makes the system call. On a file it must block only if `may_block`, and say would-block otherwise.
    fn attempt(&mut self, descriptor: &Descriptor, may_block: bool) -> io::Result<Self::Value>;

    /// Where the bytes that it moves are, or zero.
    fn memory_address(&self) -> usize {
        0
    }

    /// With `only_waits`, the operation needs no real buffer.
    fn operation(&mut self, descriptor: Descriptor, only_waits: bool) -> Operation;

    /// Takes the operation back, with its output if it succeeded. `None` makes the loop attempt the call.
    fn complete(
        &mut self,
        operation: Operation,
        output: Option<Output>,
    ) -> Option<io::Result<Self::Value>>;
}

/// Computed once for a call, and only if the call has to wait.
struct Deadline {
    timeout: Option<Duration>,
    due: Option<Instant>,
}

impl Deadline {
    #[inline]
    fn get(&mut self) -> Option<Instant> {
        if let Some(timeout) = self.timeout.take() {
            self.due = Instant::now().checked_add(timeout);
        }
        self.due
    }

    #[inline]
    fn has_passed(&self) -> bool {
        self.due.is_some_and(|due| due <= Instant::now())
    }
}

#[cold]
pub(super) fn invalid_answer() -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        "the queue's answer does not fit the operation",
    )
}

impl Source {
    #[inline]
    pub(super) fn perform<A: Action>(&self, action: &mut A) -> io::Result<A::Value> {
        // One frame for the whole call, since each return after a system call or a switch is mispredicted.
        with_turn(
            #[inline(always)]
            |turn| match turn {
                Some(turn) => self.perform_in_fiber(action, turn),
                None => {
                    let interest = action.plan(Capabilities::empty()).interest;
                    self.perform_blocking(
                        action,
                        interest,
                        Deadline {
                            timeout: self.timeout(interest),
                            due: None,
                        },
                    )
                }
            },
        )
    }

    #[inline(always)]
    fn perform_in_fiber<A: Action>(&self, action: &mut A, turn: &Turn<'_>) -> io::Result<A::Value> {
        turn.spend(A::COST);
        let core = turn.core;
        let Plan {
            interest,
            operation_first,
            registration,
        } = action.plan(core.capabilities);
        let is_file = self.kind == DescriptorKind::File;
        // A fiber that is unwinding cannot wait, but its destructors' calls may well succeed.
        let mut known = operation_first.filter(|_| !turn.is_unwinding());
        let may_block =
            is_file && (!core.capabilities.contains(Capabilities::FILES) || turn.is_unwinding());
        let mut deadline = Deadline {
            timeout: self.timeout(interest),
            due: None,
        };
        let mut has_attempted = false;
        loop {
            let descriptor = self.open()?;
            if descriptor.is_frozen(interest) && (!self.is_at_home(core) || turn.is_unwinding()) {
                self.leave_home();
            }
            if descriptor.has_leftovers()
                && let Some(result) = action.use_leftovers(&descriptor)
            {
                return result;
            }
            let attempt = match known.take() {
                Some(attempt) => attempt,
                None if descriptor.is_frozen(interest) => Attempt::None,
                None => match action.attempt(&descriptor, may_block) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock && !may_block => {
                        has_attempted = true;
                        if is_file {
                            Attempt::None
                        } else {
                            Attempt::WouldBlock
                        }
                    }
                    result => return result,
                },
            };
            if deadline.has_passed() {
                return Err(io::ErrorKind::TimedOut.into());
            }
            self.move_to(core);
            if registration != Repeat::Never {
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
            let operation = action.operation(descriptor.clone(), core.only_waits && !is_file);
            drop(descriptor);

            let suspended = self.note_suspended(turn);
            let completion =
                turn.perform(Request::new(operation).until(deadline.get()).after(attempt))?;
            drop(suspended);
            match completion.status {
                Status::Done(Ok(output)) => {
                    if let Some(result) = action.complete(completion.operation, Some(output)) {
                        return result;
                    }
                }
                status => {
                    action.complete(completion.operation, None);
                    match status {
                        Status::Done(Err(error)) => return Err(error),
                        Status::Unsupported => {
                            return self.perform_blocking(action, interest, deadline);
                        }
                        // A short timeout must not hide data that was there all along.
                        Status::Timeout if has_attempted || is_file => {
                            return Err(io::ErrorKind::TimedOut.into());
                        }
                        Status::Timeout => deadline.due = Some(Instant::now()),
                        _ => {}
                    }
                }
            }
        }
    }

    #[inline(never)]
    fn perform_blocking<A: Action>(
        &self,
        action: &mut A,
        interest: Interest,
        mut deadline: Deadline,
    ) -> io::Result<A::Value> {
        let descriptor = self.open()?;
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
                    if deadline.has_passed() {
                        return Err(io::ErrorKind::TimedOut.into());
                    }
                    sys::poll(
                        &[(descriptor.raw(), interest)],
                        sys::time_left(deadline.get()),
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
    pub fn when_ready<T>(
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

    fn plan(&mut self, _capabilities: Capabilities) -> Plan {
        Plan::call_first(self.interest)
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
        _operation: Operation,
        _output: Option<Output>,
    ) -> Option<io::Result<T>> {
        None
    }
}
