//! The sequential sign rule behind every verdict. docs/method.md explains it.

mod evidence;
mod paired;
mod rule;
#[cfg(test)]
mod simulation;

pub use evidence::{evidence, fewest_rounds};
pub use paired::{Interval, Paired, median};
pub use rule::{Finding, GateRule, Tolerance, compare};
