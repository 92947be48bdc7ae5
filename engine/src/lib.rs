//! Stackful fibers and blocking-style streams, on a readiness queue or a completion ring.
//!
//! There are three layers. A [stream](stream::Stream) offers blocking-style calls, and decides between a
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
//! # Ok::<(), Box<dyn std::error::Error + Send + Sync>>(())
//! ```
//!
//! The root has what most programs need: a queue, the scheduler, fibers and streams. [`sync`] has
//! channels and locks, [`worker`] is for a server on several threads, and [`queue`] for the author of a queue.
//!
//! # Thread-locals
//!
//! All the fibers of a thread share its thread-locals; a [`FiberLocal`] belongs to one fiber.
//!
//! **Never suspend while a scoped thread-local is set.** `scoped-tls`, and any library that keeps a
//! pointer to its stack in a thread-local for the length of a call, assumes that such calls end in
//! the reverse of the order in which they began. Among fibers they do not, and the pointer is left
//! dangling: undefined behaviour, which no stackful runtime can detect. Any call that can wait can
//! suspend, even when data is ready. Run such a library with [`worker::offload`], or keep the
//! engine's calls out of its scope.
//!
//! For the same reason, do not suspend inside [`std::thread::scope`] while its threads borrow a
//! thread-local. And drop a [`Scheduler`] before its thread ends: one that is kept in a thread-local
//! has to leak the fibers that are still suspended.

#![warn(missing_docs)]

#[cfg(not(panic = "unwind"))]
compile_error!("killing a fiber unwinds its stack: build with `panic = \"unwind\"`");

pub mod direct;
pub mod fiber;
mod mixed;
pub mod poll;
mod pool;
pub mod queue;
pub mod ring;
pub mod spec;
pub mod stream;
pub mod sync;
mod sys;
#[doc(hidden)]
pub mod testing;
pub mod worker;

#[doc(inline)]
pub use fiber::{
    Fiber, FiberLocal, JoinError, JoinHandle, Scheduler, SchedulerBuilder, Watchdog, park,
    park_until, sleep, sleep_until, spawn, timeout, try_spawn, yield_now,
};
pub use mixed::MixedQueue;
#[doc(inline)]
pub use poll::PollQueue;
// What it takes to submit an operation, or to implement a queue.
pub use queue::{
    Attempt, Completion, Descriptor, DescriptorKind, Events, Member, Operation, Output, QueueError,
    Registration, Request, Status, Submitted, Token,
};
#[doc(inline)]
pub use queue::{Buffer, Capabilities, Interest, OperationQueue};
#[doc(inline)]
pub use ring::{BackendKind, Ring, RingOptions};
pub use socket2;
#[doc(inline)]
pub use stream::{
    BufStream, File, Listener, SelectSet, TcpListener, TcpStream, UdpSocket, lookup_host,
    lookup_name, select,
};
#[cfg(unix)]
#[doc(inline)]
pub use stream::{PipeReader, PipeWriter, UnixListener, UnixStream, pipe};
#[cfg(target_os = "linux")]
#[doc(inline)]
pub use stream::{Signals, wait_child};
pub use sys::system_calls;
