//! A fiber's side of a bare wait. Its deadline, if it has one, is a timer beside it.

use std::io;
use std::time::Instant;

use super::task::State;
use super::{Core, Current};
use crate::queue::Bare;
use crate::{Attempt, Descriptor, Interest, Operation, Request, Submitted, Token};

impl Current<'_> {
    /// Ask [`may_wait`](Self::may_wait) first, and suspend next if it is pending.
    #[inline(always)]
    pub fn submit_bare(&self, it: &Descriptor, interest: Interest, attempt: Attempt) -> Bare {
        (self.core.queue.borrow_mut()).submit_bare(it, interest, attempt, self.task.index)
    }

    /// Suspends until the wait is woken or the deadline has come. A close of the stream is an error.
    #[inline(always)]
    pub fn suspend_bare(&self, wait: Token, deadline: Option<Instant>) -> io::Result<()> {
        if let Some(deadline) = deadline {
            return self.suspend_bare_until(wait, deadline);
        }
        self.suspend(State::Waiting(wait));
        match self.task.state.replace(State::Runnable) {
            State::Woken => Ok(()),
            _ => Err(crate::stream::closed()),
        }
    }

    #[inline(always)]
    fn suspend_bare_until(&self, wait: Token, deadline: Instant) -> io::Result<()> {
        let timer = Request {
            deadline: Some(deadline),
            tag: self.task.tag(),
            ..Request::new(Operation::Timer)
        };
        let mut open = Open {
            core: &self.core,
            tokens: [Some(wait), None],
        };
        match self.core.submit(timer) {
            Submitted::Pending(timer) => open.tokens[1] = Some(timer),
            Submitted::Completed(_) => return Ok(()),
        }
        self.suspend(State::Waiting(wait));
        match self.task.state.replace(State::Runnable) {
            State::Woken => open.tokens[0] = None,
            State::Answered(position) => {
                drop(self.core.deliveries.at(position));
                open.tokens[1] = None;
            }
            _ => return Err(crate::stream::closed()),
        }
        Ok(())
    }
}

/// Cancels whichever of the wait and its timer has not ended, however the fiber goes on.
struct Open<'a> {
    core: &'a Core,
    tokens: [Option<Token>; 2],
}

impl Drop for Open<'_> {
    #[inline]
    fn drop(&mut self) {
        (self.tokens.iter().flatten()).for_each(|&token| self.core.cancel(token));
    }
}
