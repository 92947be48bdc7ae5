//! Signal masks, and threads that never take the program's signals.

use std::thread::{self, JoinHandle};
use std::{io, mem, ptr};

/// The signals that report a thread's own faults. They can be neither blocked nor put off.
pub(crate) const FAULT_SIGNALS: [i32; 4] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];

/// The signals that a thread blocks.
#[derive(Clone, Copy)]
pub(crate) struct SignalMask(libc::sigset_t);

impl SignalMask {
    pub fn current() -> Self {
        Self::exchange(None)
    }

    fn all_but_faults() -> Self {
        // SAFETY: `sigfillset` initialises the set.
        unsafe {
            let mut set = mem::zeroed();
            libc::sigfillset(&mut set);
            for fault in FAULT_SIGNALS {
                libc::sigdelset(&mut set, fault);
            }
            Self(set)
        }
    }

    /// Runs `work` with this as the thread's mask. If that panics, the mask stays.
    pub fn during<T>(self, work: impl FnOnce() -> T) -> T {
        let before = Self::exchange(Some(&self.0));
        let value = work();
        Self::exchange(Some(&before.0));
        value
    }

    fn exchange(new: Option<&libc::sigset_t>) -> Self {
        let new = new.map_or(ptr::null(), ptr::from_ref);
        // SAFETY: all zeroes is a valid set, and both pointers are valid or null.
        unsafe {
            let mut old = mem::zeroed();
            libc::pthread_sigmask(libc::SIG_SETMASK, new, &mut old);
            Self(old)
        }
    }
}

/// Starts a thread with every signal blocked, apart from those that report its own faults.
pub(crate) fn spawn_quiet_thread(
    name: &str,
    body: impl FnOnce() + Send + 'static,
) -> io::Result<JoinHandle<()>> {
    // The thread inherits the mask, so there is no moment at which it could take a signal.
    SignalMask::all_but_faults().during(|| thread::Builder::new().name(name.into()).spawn(body))
}
