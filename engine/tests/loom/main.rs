//! The engine's own `sync` files on loom, which tries the ways in which threads can interleave and
//! the stale values that they can read. A lost wake-up shows as a deadlock.
#![cfg(target_os = "linux")]
#![allow(dead_code, reason = "no model needs every call")]

#[path = "../../src/sync/board.rs"]
mod board;
#[path = "../../src/sync/channel.rs"]
mod channel;
#[path = "../../src/sync/error.rs"]
mod error;
#[path = "../../src/sync/event.rs"]
mod event;
#[path = "../../src/sync/inbox.rs"]
mod inbox;
#[path = "../../src/sync/line.rs"]
mod line;
#[allow(unsafe_code)]
mod models;
#[path = "../../src/sync/mutex.rs"]
#[allow(unsafe_code)]
mod mutex;
#[path = "../../src/sync/oneshot.rs"]
mod oneshot;
mod platform;
#[path = "../../src/sync/semaphore.rs"]
mod semaphore;
#[path = "../../src/sync/waiting.rs"]
mod waiting;

use error::{Unsent, WaitError};
use semaphore::{Permit, Semaphore};
