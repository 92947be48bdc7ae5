//! The crate as the harness uses it.

mod client;
mod rounds;
mod specs;
mod steady;
mod storage;
mod support;
