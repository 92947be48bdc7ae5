//! Formats that other programs read.

pub mod json;
