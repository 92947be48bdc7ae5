//! Compares a readiness queue with a completion ring on this machine.

fn main() {}
