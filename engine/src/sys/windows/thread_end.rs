//! Seeing that a thread ends, before `std` runs the destructors of its thread-locals.
//!
//! No thread-local of `std` can tell. With MinGW they end in an order that the whole process
//! shares, and one that has ended is made anew when it is used.

use std::ffi::c_void;
use std::ptr;
use std::sync::OnceLock;

use windows_sys::Win32::System::Threading::{TlsAlloc, TlsGetValue, TlsSetValue};

const DLL_PROCESS_DETACH: u32 = 0;
const DLL_THREAD_DETACH: u32 = 3;

/// The slot that is set in a thread that ends.
static SLOT: OnceLock<u32> = OnceLock::new();

/// The loader calls these in the order of their sections' names, and `std`'s is in `.CRT$XLB`.
#[used]
#[unsafe(link_section = ".CRT$XLAB")]
static CALLBACK: extern "system" fn(*mut c_void, u32, *mut c_void) = on_loader_event;

extern "system" fn on_loader_event(_module: *mut c_void, reason: u32, _reserved: *mut c_void) {
    if let (DLL_PROCESS_DETACH | DLL_THREAD_DETACH, Some(&slot)) = (reason, SLOT.get()) {
        // SAFETY: the slot is ours, and nothing follows the pointer.
        unsafe { TlsSetValue(slot, ptr::dangling()) };
    }
}

/// True until this thread begins to end.
pub(crate) fn has_sign_of_life() -> bool {
    let slot = *SLOT.get_or_init(|| {
        // SAFETY: the static is valid to read. The read makes the linker keep it.
        unsafe {
            ptr::read_volatile(&raw const CALLBACK);
            TlsAlloc()
        }
    });
    // SAFETY: any index may be asked for.
    unsafe { TlsGetValue(slot) }.is_null()
}
