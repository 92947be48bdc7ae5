//! What cases are written with. A case's file imports all of it: `use crate::support::*`.
//!
//! A failed check, like any panic, reports and ends the case's process, so `unwrap` is a check too.

mod audit;
mod checks;
mod fibers;
pub mod leaks;
mod log;
mod operations;
mod queue;
mod resolver;
mod running;
mod sockets;

pub use std::cell::{Cell, RefCell};
pub use std::io::{self, BufRead, ErrorKind, Read, Seek, Write};
pub use std::net::{IpAddr, Ipv4Addr, Shutdown};
pub use std::rc::Rc;
pub use std::sync::Arc;
pub use std::thread;
pub use std::time::{Duration, Instant};

pub use audit::Audited;
pub use checks::*;
pub use fibers::*;
pub use log::{Answer, Kind, Log};
pub use operations::*;
pub use resolver::Gate;
pub use ringmark_engine::{fiber::SchedulerError, queue::*, ring::*, stream::*, *};
pub use running::*;
pub use sockets::*;

pub use crate::Subject;
pub(crate) use crate::assignment::patience;
pub(crate) use crate::case::{Declaration, Who};
pub(crate) use crate::sys;
