//! The workloads that ringmark measures, and an adapter for each runtime.
//!
//! A [`Subject`] runs a [`Workload`]. Its [`Needs::load`] says how:
//!
//! - [`Load::Inside`]: [`run`] sets it up, warms it up and runs a slice whenever a [`Driver`] asks.
//! - [`Load::Client`]: [`serve`] makes the subject a server, and a [`Client`] in another
//!   process drives it. Any other program that echoes bytes, or that speaks HTTP or the Redis
//!   protocol, can stand in for the subject.
//!
//! Either way a round is one call or one client, and ends in a [`Summary`]. Nothing here pins
//! threads, starts processes or draws conclusions.

pub mod any_path;
mod buffer;
mod client;
mod crew;
mod data_file;
mod direct;
mod endpoint;
mod error;
mod figures;
mod fixtures;
mod heartbeat;
mod ledger;
mod log_file;
mod payload;
mod planted;
mod round;
mod runtime;
mod slow;
mod spec;
mod tally;
mod turn;
mod window;
mod workload;

use ringmark_system as sys;

pub use client::{Client, Placement};
pub use error::Error;
pub use figures::{ClientFigures, Histogram, Slice, Summary, Warning};
pub use fixtures::{Fixtures, Setting};
pub use log_file::LogFile;
pub use planted::Plant;
#[cfg(all(feature = "peers", target_os = "linux"))]
pub use runtime::run_with_sqpoll;
pub use runtime::{probe, run, serve, system_calls};
pub use spec::{
    Accepts, Axis, Entry, Load, Needs, Parameter, Program, SliceShape, SpecError, Subject,
    SubjectKind, Swept, Workload, WorkloadKind,
};
pub use turn::{Driver, Ready, Server, Turn};
