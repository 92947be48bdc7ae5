//! Channels, locks and events for fibers: on one thread, across threads, and with plain threads.
//!
//! A call that has to wait suspends a fiber, and blocks any other caller's thread.
//!
//! ```
//! use ringmark_engine::{PollQueue, Scheduler, sync};
//!
//! let (sender, receiver) = sync::channel(8);
//! std::thread::spawn(move || (1..=100).try_for_each(|number| sender.send(number)));
//!
//! let sum: u32 = Scheduler::new(PollQueue::new()?).block_on(|| receiver.iter().sum())?;
//! assert_eq!(sum, 5050);
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! - **Nothing is lost.** A waiter takes its message or permit only as its call returns. If it is
//!   killed or [times out](crate::timeout) before that, the next in line is woken in its place.
//! - **Nobody starves.** Waiters are woken in the order of their arrival. A caller that is running
//!   may get ahead of one that has been woken, which saves a switch, but then what comes next is
//!   kept for that waiter.
//! - **Waking is cheap.** Between the fibers of one scheduler it takes no system call, and no
//!   allocation once warm. Another thread pays one call if that scheduler is asleep, and none if it
//!   is busy.
//!
//! Any thread might yet end such a wait, so the scheduler never reports one as a deadlock.
//! A [`SelectSet`](crate::SelectSet) waits for several of these, and for streams, at once.

mod board;
mod channel;
mod error;
mod event;
mod inbox;
mod line;
#[allow(unsafe_code)]
mod mutex;
mod oneshot;
mod semaphore;
mod threads;
mod waiting;

pub(crate) use board::{Alert, Board};
pub use channel::{Receiver, Sender, channel};
pub use error::{Unsent, WaitError};
pub use event::Event;
pub(crate) use inbox::Inbox;
pub(crate) use line::Ticket;
pub use mutex::{Mutex, MutexGuard};
pub use oneshot::{OneshotReceiver, OneshotSender, oneshot};
pub use semaphore::{Permit, Semaphore};
pub(crate) use threads::{Bell, lock};
pub(crate) use waiting::Watchable;

/// All that the files here share between threads. `tests/loom` compiles them with loom's in its place.
mod platform {
    pub use std::sync::atomic::{AtomicU8, AtomicUsize};
    pub use std::sync::{Mutex, MutexGuard};

    pub(crate) use super::threads::lock_by_turns as lock;
    pub(crate) use crate::fiber::{GaveUp, Waker, take_turn, wait_for_waker};
    pub(crate) use crate::sys::deadline_after;
}
