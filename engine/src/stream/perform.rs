//! The one loop behind every call that may wait: attempt, submit, suspend.
//!
//! Each return after a system call or a switch is mispredicted. So a call that succeeds at once
//! has no frame of its own, and one that waits has a single frame.

use std::hint::cold_path;
use std::io::{self, ErrorKind};
use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Instant;

use super::Source;
use super::action::{Action, First, Repeat};
use crate::fiber::{Current, with_current};
use crate::queue::Bare;
use crate::{Attempt, Capabilities, Descriptor, Interest, Operation, Request, Status, sys};

impl Source {
    #[inline(always)]
    pub(super) fn perform<A: Action>(&self, action: &mut A) -> io::Result<A::Value> {
        with_current(
            #[inline(always)]
            |current| {
                let Some(current) = current else {
                    cold_path();
                    action.first(Capabilities::empty());
                    let deadline = self.deadline(action.interest());
                    return self.perform_blocking(action, deadline);
                };
                current.spend(A::COST);
                let follows_a_read = !A::ON_FILE && current.follows_a_read(action.interest());
                let first = match action.first(current.settings.capabilities) {
                    First::SystemCall if action.joins_batch(current, follows_a_read) => {
                        First::Operation(Attempt::None)
                    }
                    first => first,
                };
                let first = match first {
                    // A fiber that is unwinding cannot wait, but its destructors' calls may well succeed.
                    First::Operation(_) if current.is_unwinding() => First::SystemCall,
                    first => first,
                };
                match self.try_without_waiting(action, current, first) {
                    Break(result) => result,
                    Continue(attempt) if attempt != Attempt::None && action.waits_bare(current) => {
                        self.wait_bare_and_retry(action, current, attempt)
                    }
                    Continue(attempt) => self.wait_and_retry(action, current, attempt, None),
                }
            },
        )
    }

    /// Breaks with the result, from the leftovers or the system call, or continues with what the queue must know.
    #[inline(always)]
    fn try_without_waiting<A: Action>(
        &self,
        action: &mut A,
        current: &Current<'_>,
        first: First,
    ) -> ControlFlow<io::Result<A::Value>, Attempt> {
        let interest = action.interest();
        let descriptor = match self.open() {
            Ok(descriptor) => descriptor,
            Err(error) => return Break(Err(error)),
        };
        // It cannot wait behind an orphan of another queue, or while it unwinds.
        let is_frozen = || descriptor.is_frozen(interest);
        if is_frozen() && (!self.is_at_home(&current.core) || current.is_unwinding()) {
            cold_path();
            self.leave_home();
        }
        if interest == Interest::Read
            && descriptor.has_leftovers()
            && let Some(result) = action.use_leftovers(&descriptor)
        {
            return Break(result);
        }
        match first {
            First::Operation(attempt) => return Continue(attempt),
            First::SystemCall if is_frozen() => return Continue(Attempt::None),
            First::SystemCall => {}
        }
        let may_block = A::ON_FILE && !current.offloads_files();
        loop {
            return match action.attempt(&descriptor, may_block) {
                Ok(value) => {
                    current.charge(A::bytes_written(&value));
                    Break(Ok(value))
                }
                Err(error) => match error.kind() {
                    ErrorKind::Interrupted => continue,
                    ErrorKind::WouldBlock if !A::ON_FILE => Continue(Attempt::WouldBlock),
                    ErrorKind::WouldBlock if !may_block => Continue(Attempt::None),
                    _ => Break(Err(error)),
                },
            };
        }
    }

    /// The usual wait: for readiness, after which the call is made here.
    #[inline(never)]
    fn wait_bare_and_retry<A: Action>(
        &self,
        action: &mut A,
        current: &Current<'_>,
        mut attempt: Attempt,
    ) -> io::Result<A::Value> {
        let interest = action.interest();
        let deadline = self.deadline(interest);
        loop {
            current.may_wait()?;
            let descriptor = self.open()?;
            if descriptor.is_frozen(interest) {
                break;
            }
            self.prepare_to_wait(action, current, &descriptor);
            let bare = current.submit_bare(&descriptor, interest, attempt);
            drop(descriptor);
            match bare {
                Bare::Pending(wait) => {
                    let _suspended = self.note_suspended(current);
                    current.suspend_bare(wait, deadline)?;
                }
                Bare::Ready => drop(self.note_suspended(current)),
                Bare::Declined => break,
            }
            attempt = match self.retry(action, current, deadline) {
                Break(result) => return result,
                Continue(attempt) => attempt,
            };
        }
        self.wait_and_retry(action, current, attempt, deadline)
    }

    #[inline(always)]
    fn prepare_to_wait<A: Action>(&self, action: &A, current: &Current<'_>, it: &Descriptor) {
        self.move_to(&current.core);
        let repeat = action.repeat(current.settings.capabilities);
        if repeat != Repeat::Never && !A::ON_FILE {
            self.register(&current.core, it, action.interest(), repeat);
        }
        let source = std::ptr::from_ref(self).addr();
        current.will_use([source, it.address(), action.memory_address()]);
    }

    /// After a wait that performed nothing.
    #[inline(always)]
    fn retry<A: Action>(
        &self,
        action: &mut A,
        current: &Current<'_>,
        deadline: Option<Instant>,
    ) -> ControlFlow<io::Result<A::Value>, Attempt> {
        match self.try_without_waiting(action, current, First::SystemCall) {
            Continue(_) if sys::has_passed(deadline) => Break(Err(ErrorKind::TimedOut.into())),
            tried => tried,
        }
    }

    /// Submits the action's operation. `deadline` is that of a call which has waited already.
    #[inline(never)]
    fn wait_and_retry<A: Action>(
        &self,
        action: &mut A,
        current: &Current<'_>,
        mut attempt: Attempt,
        deadline: Option<Instant>,
    ) -> io::Result<A::Value> {
        let (interest, settings) = (action.interest(), &current.settings);
        let mut deadline = deadline.or_else(|| self.deadline(interest));
        loop {
            let descriptor = self.descriptor()?;
            self.prepare_to_wait(action, current, &descriptor);
            let suspended = self.note_suspended(current);
            let wait = current.prepare_wait()?;
            let request = Request {
                operation: action.operation(descriptor, settings.only_waits && !A::ON_FILE),
                deadline,
                tag: wait.tag(),
                attempt,
            };
            let mut delivered = wait.perform(request)?;
            drop(suspended);

            let completion = &mut *delivered;
            match &mut completion.status {
                Status::Ready => _ = action.complete(&mut completion.operation, None),
                Status::Done(Ok(output)) => {
                    if let Some(result) = action.complete(&mut completion.operation, Some(output)) {
                        return result;
                    }
                }
                failure => {
                    cold_path();
                    action.complete(&mut completion.operation, None);
                    match std::mem::replace(failure, Status::Ready) {
                        Status::Done(Err(error)) => return Err(error),
                        // A short timeout must not hide data that no call has looked for, so one does.
                        Status::Timeout if attempt != Attempt::WouldBlock && !A::ON_FILE => {
                            deadline = Some(Instant::now())
                        }
                        Status::Timeout => return Err(ErrorKind::TimedOut.into()),
                        _unsupported => break,
                    }
                }
            }
            drop(delivered);
            attempt = match self.retry(action, current, deadline) {
                Break(result) => return result,
                Continue(attempt) => attempt,
            };
        }
        self.perform_blocking(action, deadline)
    }

    /// Outside a fiber, and for what the queue does not support, the thread waits.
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
            let leftovers = action.use_leftovers(&descriptor);
            match leftovers.unwrap_or_else(|| action.attempt(&descriptor, true)) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    if sys::has_passed(deadline) {
                        return Err(ErrorKind::TimedOut.into());
                    }
                    let watched = [(descriptor.raw(), interest)];
                    sys::poll(&watched, sys::time_left(deadline), |_, _| {})?;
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
}
