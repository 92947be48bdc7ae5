//! The schedulers that are running on this thread.
//!
//! One may run inside another's fiber. They need not stop in order: a coroutine of the program's
//! own can switch away from any of them, and be resumed, dropped or forgotten at any time.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::rc::Rc;

use super::Core;
use super::cells::peek;

/// The next scheduler in the list.
pub(super) type Link = Cell<Option<Rc<Core>>>;

thread_local! {
    /// It has no destructor, and so can be used by those of other thread-locals.
    static NEWEST: ManuallyDrop<Link> = const { ManuallyDrop::new(Cell::new(None)) };
}

/// While this lives, the scheduler is in the list.
pub(super) struct Running<'a>(&'a Rc<Core>);

impl<'a> Running<'a> {
    pub fn enter(core: &'a Rc<Core>) -> Self {
        core.assert_not_running();
        core.running.set(true);
        core.entered_while_panicking.set(std::thread::panicking());
        NEWEST.with(|newest| (core.next_running).set(newest.replace(Some(Rc::clone(core)))));
        Self(core)
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let core = self.0;
        let unlink = |link: &Link| {
            (peek(link, |next| Rc::ptr_eq(next, core))?).then(|| link.set(core.next_running.take()))
        };
        NEWEST
            .with(|newest| unlink(newest))
            .or_else(|| find_map(|newer| unlink(&newer.next_running)));
        core.running.set(false);
        core.post_witness();
    }
}

/// The first answer that `ask` has for a running scheduler. It neither allocates nor locks.
pub(super) fn find_map<T>(mut ask: impl FnMut(&Core) -> Option<T>) -> Option<T> {
    let mut core = NEWEST.with(|newest| peek(newest, Rc::clone))?;
    loop {
        if let Some(answer) = ask(&core) {
            return Some(answer);
        }
        core = peek(&core.next_running, Rc::clone)?;
    }
}
