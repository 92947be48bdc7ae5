//! The crate as the harness uses it.

mod client;
mod rounds;
mod specs;
mod storage;
mod support;
