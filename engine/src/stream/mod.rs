//! Streams: blocking-style calls that suspend the fiber.
//!
//! A stream decides between a system call and an operation, by the scheduler's capabilities.
//! Outside a fiber it blocks the thread.

mod action;
mod buffered;
mod bytes;
mod file;
pub mod kind;
mod listener;
mod lookup;
mod memory;
mod perform;
#[cfg(unix)]
mod pipe;
#[cfg(target_os = "linux")]
mod process;
mod race;
mod select;
mod select_set;
mod selectable;
mod socket;
mod source;
mod tcp;
mod transfer;
mod udp;
#[cfg(unix)]
mod unix;

pub use buffered::BufStream;
pub use bytes::Stream;
pub use file::File;
pub use listener::Listener;
pub use lookup::{Resolver, SystemResolver, lookup_host, lookup_name};
#[cfg(unix)]
pub use pipe::{PipeReader, PipeWriter, pipe};
#[cfg(target_os = "linux")]
pub use process::{Signals, try_wait_child, wait_child};
pub use select::select;
pub use select_set::SelectSet;
pub use selectable::{Selectable, Watched};
pub use source::Source;
pub(crate) use source::closed;
pub use tcp::{TcpListener, TcpStream};
pub use udp::UdpSocket;
#[cfg(unix)]
pub use unix::{UnixListener, UnixStream};
