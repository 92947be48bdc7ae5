//! The one way to wait. Each type here is some state under a lock, with a [`Line`] for each kind
//! of unit that it hands out, and says only how many units there are.

use std::time::Duration;

use super::WaitError;
use super::board::Alert;
use super::line::{Line, Party, Ticket};
use super::platform::{Mutex, MutexGuard, deadline_after, lock, take_turn, wait_for_waker};

/// What a [`Monitor`] guards.
pub trait State {
    /// Each line, with how many units there are for it. Only a taker may lower that count.
    fn lines(&mut self) -> impl Iterator<Item = (&mut Line, usize)>;
}

/// A lock that calls, after each change, whoever can then go on. Nothing suspends under it.
pub struct Monitor<S>(Mutex<S>);

impl<S: State> Monitor<S> {
    pub fn new(state: S) -> Self {
        Self(Mutex::new(state))
    }

    #[inline(always)]
    pub fn change<R>(&self, change: impl FnOnce(&mut S) -> R) -> R {
        let mut state = lock(&self.0);
        let changed = change(&mut state);
        if has_call(&mut *state) {
            self.make_calls(state);
        }
        changed
    }

    /// Each wake is made with the lock released, since it may take a system call.
    #[inline(never)]
    fn make_calls<'a>(&'a self, mut state: MutexGuard<'a, S>) {
        loop {
            let party = (state.lines()).find_map(|(line, available)| line.call(available));
            let has_more = has_call(&mut *state);
            drop(state);
            match party {
                Some(Party::Waiter(waker)) => waker.wake(),
                Some(Party::Watcher(alert)) => alert.raise().iter().for_each(|it| it.wake()),
                None => {}
            }
            if !has_more {
                return;
            }
            state = lock(&self.0);
        }
    }
}

#[inline(always)]
fn has_call(state: &mut impl State) -> bool {
    (state.lines()).any(|(line, available)| line.has_call(available))
}

/// How long a call may wait.
#[derive(Clone, Copy)]
pub enum Patience {
    None,
    For(Duration),
    Endless,
}

/// One kind of unit.
pub trait Supply {
    type State;

    /// See [`Monitor::change`].
    fn change<R>(&self, change: impl FnOnce(&mut Self::State) -> R) -> R;

    /// The line for it, and how many units there are.
    fn line(state: &mut Self::State) -> (&mut Line, usize);

    /// Waits for a unit, and calls `take` once, under the lock, with how many it may take.
    #[inline(always)]
    fn take<R>(
        &self,
        patience: Patience,
        mut take: impl FnMut(&mut Self::State, usize) -> R,
    ) -> Result<R, WaitError> {
        let timeout = match patience {
            Patience::None => {
                return self.change(|state| match count_unreserved::<Self>(state) {
                    0 => Err(WaitError::WouldBlock),
                    units => Ok(take(state, units)),
                });
            }
            Patience::For(timeout) => Some(timeout),
            Patience::Endless => None,
        };
        take_turn();
        let mut waiter = Waiter(self, None);
        let waited = wait_for_waker(
            deadline_after(timeout),
            #[inline(always)]
            || {
                self.change(
                    #[inline(always)]
                    |state| {
                        let (line, available) = Self::line(state);
                        let is_admitted = line.admit(available, &mut waiter.1);
                        let units = line.unreserved(available);
                        is_admitted.then(|| take(state, units))
                    },
                )
            },
        );
        waited.map_err(WaitError::after)
    }
}

#[inline]
fn count_unreserved<S: Supply + ?Sized>(state: &mut S::State) -> usize {
    let (line, available) = S::line(state);
    line.unreserved(available)
}

/// Leaves the line after a timeout or a kill, which passes on any call that it has had.
struct Waiter<'a, S: Supply + ?Sized>(&'a S, Option<Ticket>);

impl<S: Supply + ?Sized> Drop for Waiter<'_, S> {
    #[inline]
    fn drop(&mut self) {
        if let Some(ticket) = self.1.take() {
            leave(self.0, ticket);
        }
    }
}

#[cold]
fn leave<S: Supply + ?Sized>(supply: &S, ticket: Ticket) {
    supply.change(|state| S::line(state).0.leave(ticket));
}

/// A supply of any type, as a select set sees it.
pub trait Watchable {
    /// `None` if a unit can be had now. Otherwise the alert is raised when one can.
    fn watch(&self, alert: Alert) -> Option<Ticket>;

    /// Every ticket comes back here, raised or not.
    fn unwatch(&self, ticket: Ticket);
}

impl<S: Supply> Watchable for S {
    fn watch(&self, alert: Alert) -> Option<Ticket> {
        self.change(|state| {
            (count_unreserved::<S>(state) == 0).then(|| S::line(state).0.watch(alert))
        })
    }

    fn unwatch(&self, ticket: Ticket) {
        leave(self, ticket);
    }
}
