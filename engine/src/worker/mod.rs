//! Worker threads that multiplex requests on fibers, and a pool for the work that blocks.
//!
//! Each worker has its own scheduler and queue, and runs every request on a fiber of its own.
//! [`WorkerOptions::serve`] feeds the workers from a listener and [`WorkerOptions::process`] from a
//! job queue. A request that needs to block calls [`offload`], and awaits the [`Promise`].

mod backlog;
mod connection;
mod counters;
mod group;
mod jobs;
mod offload;
mod options;
mod serve;
mod slots;
mod thread;

pub use connection::{Connection, Next};
pub use counters::{Counters, counters};
pub use group::{Shutdown, Workers};
pub use jobs::{JobQueue, Refused, SubmitError};
pub use offload::{
    AnyError, AwaitError, OffloadCounters, OffloadError, OffloadOptions, OffloadPool, Promise,
    await_all, await_any, await_race, is_cancelled, offload, offload_fallible,
};
pub use options::WorkerOptions;
pub use thread::{idle, is_shutting_down, shutdown_event};

/// `server.md` links to the page in `docs/`, so that a packaged crate has a copy.
#[cfg(doctest)]
#[doc = include_str!("../../server.md")]
struct Guide;
