pub mod affinity;
pub mod child;
mod clock;
pub mod folder;
mod streams;
pub mod tree;

use std::ffi::{CStr, c_char};
use std::io;

use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleW, GetProcAddress};
use windows_sys::{s, w};
pub use {clock::*, streams::*};

use super::Shortcoming;

pub fn shortcomings() -> Vec<Shortcoming> {
    let wine = wine().map(|_| Shortcoming {
        name: "Wine",
        effect: "this is Wine, which imitates Windows on another kernel: its figures say nothing about Windows",
    });
    let no_cpu_clock = exact_cpu_time().is_zero().then_some(Shortcoming {
        name: "no CPU clock",
        effect: "the system counts no cycles for a process, so CPU per operation is left out, and a subject that works during another's turn goes unnoticed",
    });
    let coarse_timers = Shortcoming {
        name: "coarse timers",
        effect: "on Windows a timed wait ends on a clock tick, by default every 15.6 ms, which is part of every stall and every timer's lateness",
    };
    [wine, no_cpu_clock, Some(coarse_timers)]
        .into_iter()
        .flatten()
        .collect()
}

/// Wine's version, if this is Wine.
pub(crate) fn wine() -> Option<String> {
    // SAFETY: every process has ntdll. Where it has this function, that returns a static C string.
    unsafe {
        let function = GetProcAddress(GetModuleHandleW(w!("ntdll.dll")), s!("wine_get_version"))?;
        let version = std::ptr::with_exposed_provenance::<c_char>(function() as usize);
        Some(CStr::from_ptr(version).to_string_lossy().into_owned())
    }
}

/// The result of a call that answers zero for a failure.
fn check(answer: i32) -> io::Result<()> {
    (answer != 0)
        .then_some(())
        .ok_or_else(io::Error::last_os_error)
}
