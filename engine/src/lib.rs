//! Stackful fibers and blocking-style streams on a readiness queue or a completion ring.
