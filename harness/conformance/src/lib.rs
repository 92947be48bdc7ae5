//! The conformance suite for operation queues of ringmark's engine.
