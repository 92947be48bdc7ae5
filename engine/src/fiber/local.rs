//! What belongs to one fiber: its name and its local state.

use std::any::Any;
use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;
use std::sync::atomic::AtomicU8;

use super::task::Task;
use super::with_current;

/// Values by the address of their [`FiberLocal`], oldest first.
type Values = RefCell<Vec<(usize, Rc<dyn Any>)>>;

thread_local! {
    static OUTSIDE_FIBERS: Values = const { RefCell::new(Vec::new()) };
}

/// A value of which every fiber has its own. Outside a fiber, the thread has one.
///
/// It is made on first use and dropped, on the fiber, when that ends. A new fiber inherits nothing.
///
/// ```
/// use std::cell::Cell;
///
/// use ringmark_engine::{FiberLocal, PollQueue, Scheduler, spawn};
///
/// static USER: FiberLocal<Cell<u32>> = FiberLocal::new(Cell::default);
///
/// Scheduler::new(PollQueue::new()?).block_on(|| {
///     USER.with(|user| user.set(7));
///     assert_eq!(spawn(|| USER.with(Cell::get)).join().unwrap(), 0);
///     assert_eq!(USER.with(Cell::get), 7);
/// })?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct FiberLocal<T> {
    make: fn() -> T,
    /// Keeps it out of a `const`, which has no one address.
    _identity: AtomicU8,
}

impl<T: 'static> FiberLocal<T> {
    /// For a `static`. `make` gives each fiber's first value.
    pub const fn new(make: fn() -> T) -> Self {
        Self {
            make,
            _identity: AtomicU8::new(0),
        }
    }

    /// Calls `visit` with the caller's value. It may suspend.
    pub fn with<R>(&'static self, visit: impl FnOnce(&T) -> R) -> R {
        let value = with_current(|current| match current {
            Some(current) => self.find_or_make(&current.task.belongings().values),
            None => (OUTSIDE_FIBERS.try_with(|values| self.find_or_make(values)))
                // The thread is ending, and its own values are gone.
                .unwrap_or_else(|_| Rc::new((self.make)())),
        });
        visit(value.downcast_ref().expect("an address has one type"))
    }

    fn find_or_make(&'static self, values: &Values) -> Rc<dyn Any> {
        let key = std::ptr::from_ref(self).addr();
        if let Some((_, value)) = values.borrow().iter().find(|(other, _)| *other == key) {
            return Rc::clone(value);
        }
        let value: Rc<dyn Any> = Rc::new((self.make)());
        values.borrow_mut().push((key, Rc::clone(&value)));
        value
    }
}

impl<T> fmt::Debug for FiberLocal<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FiberLocal").finish_non_exhaustive()
    }
}

/// Names the calling fiber, for the stack-overflow message and the watchdog. Outside one it does nothing.
pub fn set_name(name: impl Into<Cow<'static, str>>) {
    let name = name.into();
    with_current(|current| {
        if let Some(current) = current {
            if let Some(watchdog) = &current.core.watchdog {
                watchdog.note_name(current.task.index, Some(name.clone()));
            }
            current.task.belongings().name.replace(Some(name));
        }
    });
}

/// The calling fiber's name, if it has one.
pub fn name() -> Option<Cow<'static, str>> {
    with_current(|current| current?.task.belongings.get()?.name.borrow().clone())
}

#[derive(Default)]
pub(super) struct Belongings {
    pub name: RefCell<Option<Cow<'static, str>>>,
    values: Values,
}

impl Task {
    fn belongings(&self) -> &Belongings {
        self.has_belongings.set(true);
        self.belongings.get_or_init(Box::default)
    }

    /// Newest first, and also what a destructor makes meanwhile.
    #[cold]
    fn drop_belongings(&self) {
        let belongings = self.belongings();
        let newest = || belongings.values.borrow_mut().pop();
        while let Some(value) = newest() {
            let if_it_panics = DropBelongings(self);
            drop(value);
            std::mem::forget(if_it_panics);
        }
        if belongings.name.take().is_some()
            && let Some(core) = self.core.upgrade()
            && let Some(watchdog) = &core.watchdog
        {
            watchdog.note_name(self.index, None);
        }
        self.has_belongings.set(false);
    }
}

/// Leaves the record clean for the next fiber, however this one ends.
pub(super) struct DropBelongings<'a>(pub &'a Task);

impl Drop for DropBelongings<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.0.has_belongings.get() {
            self.0.drop_belongings();
        }
    }
}

/// A fiber, as messages name it.
pub(super) struct Label<'a> {
    pub number: u32,
    pub name: Option<&'a str>,
    pub thread: Option<&'a str>,
}

impl fmt::Display for Label<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name {
            // It may hold text from a client, so it is escaped.
            Some(name) => write!(f, "fiber {name:?}")?,
            None => write!(f, "unnamed fiber {}", self.number)?,
        }
        match self.thread {
            Some(thread) => write!(f, " on thread {thread:?}"),
            None => Ok(()),
        }
    }
}
