//! What every stream, listener and socket is underneath.

use std::cell::{Cell, Ref, RefCell};
use std::rc::{Rc, Weak};
use std::time::{Duration, Instant};
use std::{fmt, io};

use super::action::Repeat;
use crate::fiber::{Core, Current, Fiber};
use crate::queue::Released;
use crate::sys::{self, Handle};
use crate::{Descriptor, DescriptorKind, Events, Interest};

/// A descriptor that fibers wait on. Every stream, listener and socket dereferences to one.
// What every call touches comes first, to share cache lines.
#[repr(C)]
pub struct Source {
    /// `None` once it is closed.
    descriptor: RefCell<Option<Descriptor>>,
    pub(super) kind: DescriptorKind,
    registered: Cell<Events>,
    /// The read registration allows a multishot.
    runs_ahead: Cell<bool>,
    /// Interests that a select waited for in vain, with no wait since: the queue will tell of any change.
    pub(super) quiet: Cell<Events>,
    /// How many waits have begun on it.
    pub(super) waits: Cell<u32>,
    /// Of `home`, the scheduler whose queue knows the descriptor.
    home_address: Cell<*const Core>,
    /// The fibers that a close must wake.
    suspended: Cell<Option<Fiber>>,
    /// For reads and accepts, and for writes.
    timeouts: [Cell<Option<Duration>>; 2],
    also_suspended: RefCell<Vec<Fiber>>,
    home: RefCell<Weak<Core>>,
}

#[cold]
pub(crate) fn closed() -> io::Error {
    io::Error::new(io::ErrorKind::NotConnected, "the stream has been closed")
}

impl Source {
    pub(super) fn new(descriptor: Descriptor) -> Self {
        Self {
            kind: descriptor.kind(),
            descriptor: RefCell::new(Some(descriptor)),
            home: RefCell::default(),
            home_address: Cell::new(std::ptr::null()),
            registered: Cell::default(),
            runs_ahead: Cell::new(false),
            quiet: Cell::default(),
            timeouts: Default::default(),
            suspended: Cell::default(),
            also_suspended: RefCell::default(),
            waits: Cell::new(0),
        }
    }

    /// Takes over anything that can be polled, to wait on it with [`select`](super::select).
    pub fn adopt(handle: impl Into<Handle>) -> io::Result<Self> {
        Descriptor::adopt(handle, DescriptorKind::Pipe).map(Self::new)
    }

    /// The descriptor, which stays open while the returned clone lives.
    #[inline]
    pub fn descriptor(&self) -> io::Result<Descriptor> {
        self.open().map(|descriptor| descriptor.clone())
    }

    /// Bounds each read or accept, which then fails with [`io::ErrorKind::TimedOut`]. Zero is allowed.
    pub fn set_read_timeout(&self, timeout: Option<Duration>) {
        self.timeouts[0].set(timeout);
    }

    /// Bounds each write or sync. A write that times out on a socket or pipe has sent nothing.
    pub fn set_write_timeout(&self, timeout: Option<Duration>) {
        self.timeouts[1].set(timeout);
    }

    /// Closes it now, as a drop would. Calls that are suspended on it, and later ones, fail.
    ///
    /// A socket's peer notices, and its port is free, without another pass of the scheduler.
    pub fn close(&self) {
        let (first, others) = (self.suspended.take(), self.also_suspended.take());
        first.iter().chain(&others).for_each(Fiber::interrupt);
        // Work on a file cannot be hurried; its orphan keeps the descriptor open.
        if self.kind != DescriptorKind::File {
            self.leave_home();
        }
        self.descriptor.take();
    }

    /// Whether [`close`](Self::close) has been called.
    pub fn is_closed(&self) -> bool {
        self.descriptor.borrow().is_none()
    }

    /// Gives the descriptor back, with the flags that it was adopted with.
    ///
    /// # Errors
    /// If it is closed, or a clone of its [`Descriptor`] is alive.
    pub fn release(self) -> io::Result<Released> {
        self.leave_home();
        let descriptor = self.descriptor.take().ok_or_else(closed)?;
        let busy = "a clone of the descriptor is alive";
        (descriptor.release()).map_err(|_| io::Error::new(io::ErrorKind::ResourceBusy, busy))
    }

    /// Never hold it across a suspension: a close must be able to take the descriptor.
    #[inline]
    pub(super) fn open(&self) -> io::Result<Ref<'_, Descriptor>> {
        Ref::filter_map(self.descriptor.borrow(), Option::as_ref).map_err(|_| closed())
    }

    #[inline]
    pub(super) fn deadline(&self, interest: Interest) -> Option<Instant> {
        sys::deadline_after(self.timeouts[usize::from(interest == Interest::Write)].get())
    }

    #[inline]
    pub(super) fn is_at_home(&self, core: &Rc<Core>) -> bool {
        self.home_address.get() == Rc::as_ptr(core)
    }

    #[inline]
    pub(super) fn move_to(&self, core: &Rc<Core>) {
        if !self.is_at_home(core) {
            self.change_home(core);
        }
    }

    #[cold]
    fn change_home(&self, core: &Rc<Core>) {
        self.leave_home();
        self.home.replace(Rc::downgrade(core));
        self.home_address.set(Rc::as_ptr(core));
    }

    /// Registers on the first wait in a direction, and again if that one did not allow a multishot.
    #[inline]
    pub(super) fn register(
        &self,
        core: &Core,
        it: &Descriptor,
        interest: Interest,
        repeat: Repeat,
    ) {
        let multishot = repeat == Repeat::Multishot;
        let is_new = !self.registered.get().contains(interest.event());
        if is_new || (multishot && !self.runs_ahead.get()) {
            self.add_registration(core, it, interest, multishot);
        }
    }

    #[cold]
    fn add_registration(&self, core: &Core, it: &Descriptor, interest: Interest, multishot: bool) {
        if self.kind == DescriptorKind::File {
            return;
        }
        let mut registered = self.registered.get();
        if registered.contains(interest.event()) {
            let _ = core.queue.borrow_mut().remove(it, interest);
        }
        registered.set(interest.event(), core.register(it, interest, multishot));
        self.registered.set(registered);
        self.runs_ahead.update(|runs_ahead| runs_ahead || multishot);
    }

    /// Ends the registrations, and waits until the queue has let go of the descriptor.
    pub(super) fn leave_home(&self) {
        let registered = self.registered.take();
        self.runs_ahead.set(false);
        self.quiet.take();
        let (Some(core), Ok(descriptor)) = (self.home.borrow().upgrade(), self.open()) else {
            return;
        };
        core.withdraw_errands(&descriptor);
        let mut queue = core.queue.borrow_mut();
        // After a failure the queue's own clone keeps the descriptor open, which is safe.
        let is_registered = |interest: &Interest| registered.contains(interest.event());
        for interest in Interest::ALL.into_iter().filter(is_registered) {
            let _ = queue.remove(&descriptor, interest);
        }
        let _ = queue.settle(&descriptor);
    }

    /// Until the guard is dropped, a close wakes the fiber.
    #[inline]
    pub(super) fn note_suspended<'a>(&'a self, current: &'a Current<'a>) -> SuspendedOn<'a> {
        self.quiet.take();
        self.waits.update(|waits| waits.wrapping_add(1));
        let later = self.suspended.replace(Some(current.fiber())).map(|first| {
            self.note_also_suspended(first);
            current
        });
        SuspendedOn(self, later)
    }

    #[cold]
    fn note_also_suspended(&self, first: Fiber) {
        let later = self.suspended.replace(Some(first));
        self.also_suspended.borrow_mut().extend(later);
    }

    #[cold]
    fn forget_also_suspended(&self, current: &Current<'_>) {
        let (mut others, fiber) = (self.also_suspended.borrow_mut(), current.fiber());
        if let Some(position) = others.iter().position(|other| *other == fiber) {
            others.swap_remove(position);
        }
    }
}

/// Holds the fiber if it was not the first to suspend.
pub(super) struct SuspendedOn<'a>(&'a Source, Option<&'a Current<'a>>);

impl SuspendedOn<'_> {
    /// Whether no other wait was under way when this one began.
    pub fn was_first(&self) -> bool {
        self.1.is_none()
    }
}

impl Drop for SuspendedOn<'_> {
    #[inline]
    fn drop(&mut self) {
        match self.1 {
            None => self.0.suspended.set(None),
            Some(current) => self.0.forget_also_suspended(current),
        }
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        self.close();
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.descriptor.borrow() {
            Some(descriptor) => descriptor.fmt(f),
            None => f.write_str("Closed"),
        }
    }
}
