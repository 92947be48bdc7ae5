//! Where the members of a select set report, from any thread, that they may be ready.

use std::sync::Arc;

use super::platform::{Mutex, Waker, lock};

#[derive(Default)]
pub struct Board(Mutex<Notices>);

#[derive(Default)]
struct Notices {
    keys: Vec<usize>,
    reader: Option<Waker>,
}

/// One member's way to its board.
pub struct Alert(Arc<Board>, usize);

impl Board {
    pub fn alert(self: &Arc<Self>, key: usize) -> Alert {
        Alert(Arc::clone(self), key)
    }

    /// Takes the keys that have been posted. `read` runs under the lock.
    pub fn collect(&self, read: impl FnMut(usize)) {
        let mut notices = lock(&self.0);
        notices.reader = None;
        notices.keys.drain(..).for_each(read);
    }

    /// Says whether a key has been posted. If not, the next one wakes the caller.
    pub fn expect(&self) -> bool {
        let mut notices = lock(&self.0);
        notices.reader = notices.keys.is_empty().then(Waker::current);
        notices.reader.is_none()
    }
}

impl Alert {
    /// Posts the key, and returns whom the caller must wake.
    #[must_use]
    pub fn raise(self) -> Option<Waker> {
        let mut notices = lock(&self.0.0);
        notices.keys.push(self.1);
        notices.reader.take()
    }
}
