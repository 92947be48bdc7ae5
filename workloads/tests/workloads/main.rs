//! The crate as the harness uses it.

mod client;
mod protocols;
mod rounds;
mod service;
mod specs;
mod steady;
mod storage;
mod support;
