//! Noticing a fork, and keeping a Ring's own descriptors out of the child.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, Once};

use crate::sync::lock;
use crate::sys::RawHandle;

static FORKS_SINCE_START: AtomicU32 = AtomicU32::new(0);
static PRIVATE_HANDLES: Mutex<Vec<RawHandle>> = Mutex::new(Vec::new());

thread_local! {
    /// Held across `fork`, so that the child finds the list whole. It has no destructor, as one may fork.
    static HELD: ManuallyDrop<Cell<Option<MutexGuard<'static, Vec<RawHandle>>>>> =
        const { ManuallyDrop::new(Cell::new(None)) };
}

/// The process in which something was made.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Birthplace(u32);

impl Birthplace {
    pub fn here() -> Self {
        static INSTALL: Once = Once::new();
        INSTALL.call_once(|| {
            // SAFETY: the handlers are plain functions that live as long as the process.
            unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
        });
        Self(FORKS_SINCE_START.load(Relaxed))
    }

    #[inline]
    pub fn is_elsewhere(self) -> bool {
        self.0 != FORKS_SINCE_START.load(Relaxed)
    }
}

/// While this lives, a forked child closes the handle at once.
///
/// Drop it before the handle, and in a child forget the handle's owner.
#[derive(Debug)]
pub(crate) struct KeptFromChildren(RawHandle);

impl KeptFromChildren {
    pub fn new(handle: RawHandle) -> Self {
        lock(&PRIVATE_HANDLES).push(handle);
        Self(handle)
    }
}

impl Drop for KeptFromChildren {
    fn drop(&mut self) {
        lock(&PRIVATE_HANDLES).retain(|handle| *handle != self.0);
    }
}

extern "C" fn before() {
    HELD.with(|held| held.set(Some(lock(&PRIVATE_HANDLES))));
}

extern "C" fn in_parent() {
    HELD.with(|held| held.take());
}

extern "C" fn in_child() {
    FORKS_SINCE_START.fetch_add(1, Relaxed);
    let mut held = HELD.with(|held| held.take());
    for handle in held.iter_mut().flat_map(|handles| handles.drain(..)) {
        // SAFETY: the handle's owner is never used or dropped in a child.
        unsafe { libc::close(handle.number()) };
    }
}
