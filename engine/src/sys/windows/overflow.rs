//! Catching the exception of a stack overflow, to say what happened before the process ends.

use std::io::{self, Write};
use std::sync::OnceLock;

use windows_sys::Win32::Foundation::EXCEPTION_STACK_OVERFLOW;
use windows_sys::Win32::System::Diagnostics::Debug::{
    AddVectoredExceptionHandler, EXCEPTION_CONTINUE_SEARCH, EXCEPTION_POINTERS,
};

/// Writes the message and says true, if the address is in a stack of ours.
type Explain = fn(usize, &mut dyn Write) -> bool;

static EXPLAIN: OnceLock<Explain> = OnceLock::new();

/// From now on, stack overflows go to `explain` first, and then on to the other handlers.
pub(crate) fn catch_overflows(explain: Explain) {
    if EXPLAIN.set(explain).is_ok() {
        // SAFETY: the handler is a plain function that lives as long as the process.
        unsafe { AddVectoredExceptionHandler(1, Some(on_exception)) };
    }
}

unsafe extern "system" fn on_exception(exception: *mut EXCEPTION_POINTERS) -> i32 {
    // SAFETY: the system passes valid records.
    let code = unsafe { (*(*exception).ExceptionRecord).ExceptionCode };
    if code == EXCEPTION_STACK_OVERFLOW
        && let Some(explain) = EXPLAIN.get()
    {
        // The handler runs on what is left of the stack that overflowed.
        explain(std::ptr::from_ref(&code).addr(), &mut io::stderr());
    }
    EXCEPTION_CONTINUE_SEARCH
}
