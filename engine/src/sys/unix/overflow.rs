//! Catching the fault of a stack overflow, to say what happened before the process ends.

use std::cell::OnceCell;
use std::ffi::{c_int, c_void};
use std::io::{self, Write};
use std::sync::OnceLock;
use std::{mem, ptr};

/// Writes the message and says true, if the faulting address is a guard of ours.
pub(crate) type Explain = fn(usize, &mut dyn Write) -> bool;

/// macOS reports a guard page as `SIGBUS`.
const FAULTS: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];

/// Room for the largest register files, and for a handler that ours passes the fault to.
const SIGNAL_STACK_BYTES: usize = 128 * 1024;

struct Installed {
    explain: Explain,
    previous: [libc::sigaction; 2],
}

static INSTALLED: OnceLock<Installed> = OnceLock::new();

thread_local! {
    static SIGNAL_STACK: OnceCell<Option<SignalStack>> = const { OnceCell::new() };
}

/// From now on, faults on this thread go to `explain` first, and then to whoever had them before.
pub(crate) fn catch_overflows(explain: Explain) {
    // It fails on a thread that is ending, whose overflows then go unexplained.
    let _ = SIGNAL_STACK.try_with(|stack| _ = stack.get_or_init(SignalStack::if_missing));
    let mut is_first = false;
    INSTALLED.get_or_init(|| {
        is_first = true;
        Installed {
            explain,
            previous: FAULTS.map(|signal| exchange_action(signal, None)),
        }
    });
    if is_first {
        let mut action = default_action();
        action.sa_sigaction = on_fault as *const () as libc::sighandler_t;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        for signal in FAULTS {
            exchange_action(signal, Some(&action));
        }
    }
}

pub(crate) use has_signal_stack as has_sign_of_life;

pub(crate) fn has_signal_stack() -> bool {
    crate::sys::counted(SignalStack::exchange(None)).ss_flags & libc::SS_DISABLE == 0
}

fn default_action() -> libc::sigaction {
    // SAFETY: all zeroes is `SIG_DFL` with no flags and an empty mask.
    unsafe { mem::zeroed() }
}

fn exchange_action(signal: c_int, new: Option<&libc::sigaction>) -> libc::sigaction {
    let mut old = default_action();
    // SAFETY: both pointers are valid, and the only handler ever passed is `on_fault`.
    unsafe { libc::sigaction(signal, new.map_or(ptr::null(), ptr::from_ref), &mut old) };
    old
}

extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(installed) = INSTALLED.get() else {
        return;
    };
    // SAFETY: with `SA_SIGINFO` the system passes a valid record.
    let (address, was_sent) = unsafe { ((*info).si_addr().addr(), (*info).si_code <= 0) };
    if !was_sent && (installed.explain)(address, &mut RawStderr) {
        std::process::abort();
    }
    let previous = &installed.previous[usize::from(signal == FAULTS[1])];
    // SAFETY: a previous handler is called with the signature that its flags declare.
    unsafe {
        match previous.sa_sigaction {
            libc::SIG_IGN if was_sent => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                exchange_action(signal, Some(&default_action()));
                libc::raise(signal);
            }
            handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                type WithInfo = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
                mem::transmute::<libc::sighandler_t, WithInfo>(handler)(signal, info, context);
            }
            handler => mem::transmute::<libc::sighandler_t, extern "C" fn(c_int)>(handler)(signal),
        }
    }
}

/// Standard error without its lock, which the faulting fiber may hold.
struct RawStderr;

impl Write for RawStderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(rustix::io::write(io::stderr(), bytes)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Where the handler runs. Rust gives its threads one, unless the program's `main` is not Rust's.
struct SignalStack(Vec<u8>);

impl SignalStack {
    fn if_missing() -> Option<Self> {
        if has_signal_stack() {
            return None;
        }
        let mut stack = Self(Vec::with_capacity(SIGNAL_STACK_BYTES));
        Self::exchange(Some((stack.0.as_mut_ptr(), 0)));
        Some(stack)
    }

    fn exchange(new: Option<(*mut u8, c_int)>) -> libc::stack_t {
        let describe = |(start, ss_flags): (*mut u8, c_int)| libc::stack_t {
            ss_sp: start.cast(),
            ss_flags,
            ss_size: SIGNAL_STACK_BYTES,
        };
        let (new, mut old) = (new.map(describe), describe((ptr::null_mut(), 0)));
        // SAFETY: the memory that is installed is a `SignalStack`'s, which removes it before it is freed.
        unsafe { libc::sigaltstack(new.as_ref().map_or(ptr::null(), ptr::from_ref), &mut old) };
        old
    }
}

impl Drop for SignalStack {
    fn drop(&mut self) {
        if Self::exchange(None).ss_sp == self.0.as_mut_ptr().cast() {
            Self::exchange(Some((ptr::null_mut(), libc::SS_DISABLE)));
        }
    }
}
