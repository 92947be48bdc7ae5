//! The message for a fiber that has run into its stack's guard.

use std::io::Write;

use super::local::Label;
use super::runner::with_faulting_turn;

/// Writes the message, if `address` is in the running fiber's stack, where only the guard faults.
///
/// It runs in a fault handler, so it neither allocates nor locks.
pub(super) fn explain(address: usize, message: &mut dyn Write) -> bool {
    with_faulting_turn(address, |turn| {
        let Some(turn) = turn else {
            return false;
        };
        let name = (turn.task.belongings.get()).and_then(|own| own.name.try_borrow().ok());
        let fiber = Label {
            number: turn.task.index,
            name: name.as_ref().and_then(|name| name.as_deref()),
            thread: turn.core.thread.name(),
        };
        let _ = writeln!(
            message,
            "\nstack overflow in {fiber}: it needs more than {} KiB; raise `stack_size`, or recurse less",
            turn.core.stack_size / 1024,
        );
        true
    })
}
