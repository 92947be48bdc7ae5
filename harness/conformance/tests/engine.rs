//! The whole suite, on the engine's own queues.

use ringmark_conformance::{Subject, Suite};

#[test]
fn the_engine_keeps_the_contract() {
    Suite::in_test(Subject::defaults()).assert_passes();
}
