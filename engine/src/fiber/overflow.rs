//! The message for a fiber that has run into its stack's guard.

use std::io::Write;

use super::local::Label;
use super::runner::with_faulting_fiber;

/// Writes the message, if `address` is in the running fiber's stack, where only the guard faults.
///
/// It runs in a fault handler, so it neither allocates nor locks.
pub(super) fn explain(address: usize, message: &mut dyn Write) -> bool {
    with_faulting_fiber(address, |current| {
        let Some(current) = current else {
            return false;
        };
        let name = (current.task.belongings.get()).and_then(|own| own.name.try_borrow().ok());
        let fiber = Label {
            number: current.task.index,
            name: name.as_ref().and_then(|name| name.as_deref()),
            thread: current.core.thread.name(),
        };
        let _ = writeln!(
            message,
            "\nstack overflow in {fiber}: it needs more than {} KiB; raise `stack_size`, or recurse less",
            current.core.stack_size / 1024,
        );
        true
    })
}
