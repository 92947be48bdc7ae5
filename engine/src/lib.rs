//! Stackful fibers and blocking-style streams, on a readiness queue or a completion ring.
//!
//! There are three layers. A [stream](Stream) offers blocking-style calls, and decides between a
//! system call and an [`Operation`]. The [`Scheduler`] submits the operation and suspends the
//! fiber. An [`OperationQueue`] waits for it ([`PollQueue`]) or performs it ([`Ring`]).
//!
//! ```
//! use std::io::{Read, Write};
//!
//! use ringmark_engine::{Ring, Scheduler, TcpListener, TcpStream, spawn};
//!
//! // io_uring, or threads where that is refused. `PollQueue::new()?` would do as well.
//! let scheduler = Scheduler::new(Ring::new()?);
//! let reply = scheduler.block_on(|| {
//!     let listener = TcpListener::bind("127.0.0.1:0")?;
//!     let address = listener.local_addr()?;
//!     spawn(move || listener.accept()?.write_all(b"hello"));
//!
//!     let mut reply = String::new();
//!     TcpStream::connect(address)?.read_to_string(&mut reply)?;
//!     std::io::Result::Ok(reply)
//! })??;
//! assert_eq!(reply, "hello");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

#[cfg(not(panic = "unwind"))]
compile_error!("killing a fiber unwinds its stack: build with `panic = \"unwind\"`");

pub mod fiber;
mod mixed;
mod poll;
mod queue;
mod ring;
mod stream;
mod sync;
mod sys;
pub mod worker;

pub use fiber::{
    Fiber, FiberLocal, JoinError, JoinHandle, Scheduler, SchedulerBuilder, SchedulerError, Stall,
    Watchdog, park, park_until, sleep, sleep_until, spawn, try_spawn, yield_now,
};
pub use mixed::MixedQueue;
pub use poll::{PollQueue, SelectorKind};
pub use queue::{
    Attempt, Buffer, Capabilities, ChildExit, Completion, Descriptor, DescriptorKind, Events,
    Interest, Lookup, Member, Operation, OperationQueue, Output, QueueError, Registration,
    Released, Request, Signal, Status, Submitted, SyncScope, Token, Trigger,
};
pub use ring::{
    BackendKind, EnterFault, FORBID_IO_URING_VARIABLE, Faults, KernelLevel, Refusal, Ring,
    RingError, RingOptions, UringFeatures,
};
pub use socket2;
pub use stream::*;
pub use sys::{BorrowedHandle, Handle, system_calls};
