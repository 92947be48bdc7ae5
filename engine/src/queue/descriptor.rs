//! The one type behind which the system's descriptors stay.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::{fmt, io};

use super::Interest;
use super::leftovers::Leftovers;
use crate::sys::{self, Access, Adoption, Handle, RawHandle, Restore};

/// What a descriptor refers to, which decides how it is waited on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DescriptorKind {
    /// A connected, or connecting, stream socket.
    Socket,
    /// A listening socket.
    Listener,
    /// A socket that keeps message boundaries.
    Datagram,
    /// A pipe, or anything else that can be polled and is used through `read` and `write`.
    Pipe,
    /// A regular file: always ready, and yet it can block.
    File,
}

/// A shared, open descriptor. It closes when its last stream, operation and registration are gone.
#[derive(Clone)]
pub struct Descriptor(Rc<Shared>);

struct Shared {
    /// `None` only while it is being released.
    handle: Option<Handle>,
    /// The handle that was adopted, if `handle` is its twin.
    original: Option<Handle>,
    raw: RawHandle,
    kind: DescriptorKind,
    access: Access,
    restore: Restore,
    short_reads_drain: Cell<bool>,
    /// Orphans and multishots that may yet read from it, and write to it.
    claims: [Cell<u32>; 2],
    has_leftovers: Cell<bool>,
    /// Boxed on first use, since most descriptors never have any.
    leftovers: RefCell<Option<Box<Leftovers>>>,
}

/// A descriptor that was given back, with what the engine had taken from it and not handed on.
#[derive(Debug)]
pub struct Released {
    /// The descriptor, with the flags that it was adopted with. A connection or a pipe that the engine made stays non-blocking.
    pub handle: Handle,
    /// Bytes that come before whatever a read of `handle` returns.
    pub unread: Vec<u8>,
    /// Connections that were accepted ahead.
    pub connections: Vec<Handle>,
}

impl Descriptor {
    /// Takes a descriptor over, and leaves its mode alone: other code may share the open file.
    ///
    /// So [`handle`](Self::handle) may block, unless it came non-blocking; make your own calls
    /// through [`Source::when_ready`](crate::stream::Source::when_ready). A blocking pipe or terminal is
    /// opened a second time where that is possible, which takes a descriptor.
    ///
    /// There are two exceptions, where the system offers no other way. A listener is non-blocking
    /// from the engine's first `accept` call until it is closed or released. On macOS and Windows
    /// any other socket is non-blocking until it is released.
    pub fn adopt(handle: impl Into<Handle>, kind: DescriptorKind) -> io::Result<Self> {
        let handle = handle.into();
        let adoption = sys::adopt(RawHandle::of(&handle), kind)?;
        Ok(Self::wrap(handle, kind, adoption))
    }

    /// For a blocking socket that nobody else holds.
    pub(crate) fn own(handle: impl Into<Handle>, kind: DescriptorKind) -> io::Result<Self> {
        let handle = handle.into();
        let adoption = Adoption::by_mode(RawHandle::of(&handle), kind)?;
        Ok(Self::wrap(handle, kind, adoption))
    }

    /// For a handle that is non-blocking already.
    pub(crate) fn new(handle: Handle, kind: DescriptorKind) -> Self {
        Self::wrap(handle, kind, Adoption::untouched(Access::Plain))
    }

    fn wrap(handle: Handle, kind: DescriptorKind, adoption: Adoption) -> Self {
        let (handle, original) = match adoption.twin {
            Some(twin) => (twin, Some(handle)),
            None => (handle, None),
        };
        Self(Rc::new(Shared {
            raw: RawHandle::of(&handle),
            handle: Some(handle),
            original,
            kind,
            access: adoption.access,
            restore: adoption.restore,
            short_reads_drain: Cell::new(false),
            claims: Default::default(),
            has_leftovers: Cell::new(false),
            leftovers: RefCell::default(),
        }))
    }

    /// Gives the descriptor back, or returns `self` while something else shares it.
    pub fn release(self) -> Result<Released, Self> {
        let mut shared = Rc::try_unwrap(self.0).map_err(Self)?;
        let leftovers = shared.leftovers.take().unwrap_or_default();
        Ok(Released {
            handle: shared
                .take_handle(Restore::OnRelease)
                .expect("a descriptor is released once"),
            unread: leftovers.bytes.into(),
            connections: leftovers.connections.into(),
        })
    }

    /// What it refers to.
    #[inline]
    pub fn kind(&self) -> DescriptorKind {
        self.0.kind
    }

    /// The system's handle: the one that was adopted, or the engine's own for the same pipe or terminal.
    pub fn handle(&self) -> &Handle {
        self.0.handle.as_ref().expect("a shared descriptor is open")
    }

    #[inline]
    pub(crate) fn raw(&self) -> RawHandle {
        self.0.raw
    }

    pub(crate) fn access(&self) -> Access {
        self.0.access
    }

    /// Promises that a read comes back short only at the end of the data, a hang-up, an error or urgent data.
    ///
    /// That fails for a pipe in packet mode, a terminal, and a Unix socket whose peer passes descriptors.
    pub(crate) fn trust_short_reads(&self) {
        self.0.short_reads_drain.set(true);
    }

    #[inline]
    pub(crate) fn short_reads_drain(&self) -> bool {
        self.0.short_reads_drain.get()
    }

    /// Where its state is in memory.
    #[inline]
    pub(crate) fn address(&self) -> usize {
        Rc::as_ptr(&self.0).addr()
    }

    /// Whether an orphan or a multishot may still use this direction.
    ///
    /// A system call made now could overtake it, so the next read or write goes through the queue.
    #[inline]
    pub fn is_frozen(&self, interest: Interest) -> bool {
        self.0.claims[usize::from(interest == Interest::Write)].get() > 0
    }

    /// Freezes a direction until the guard is dropped. A queue holds one for each orphan.
    pub fn freeze(&self, interest: Interest) -> Frozen {
        (self.claims(interest).iter()).for_each(|claims| claims.update(|count| count + 1));
        Frozen(self.clone(), interest)
    }

    fn claims(&self, interest: Interest) -> &[Cell<u32>] {
        match interest {
            // A file's reads and writes share a position.
            _ if self.kind() == DescriptorKind::File => &self.0.claims,
            Interest::Write => &self.0.claims[1..],
            _ => &self.0.claims[..1],
        }
    }

    /// Whether the next read or accept is answered without asking the system.
    #[inline]
    pub fn has_leftovers(&self) -> bool {
        self.0.has_leftovers.get()
    }

    /// Serves a read from what an orphan or a multishot left, if anything.
    #[inline(never)]
    pub fn read_leftovers(&self, into: &mut [u8], peek: bool) -> Option<io::Result<usize>> {
        self.use_leftovers(|leftovers| leftovers.read(into, peek))
    }

    /// Serves an accept from what an orphan or a multishot left, if anything.
    #[inline]
    pub fn accept_leftover(&self) -> Option<Handle> {
        self.use_leftovers(|leftovers| leftovers.connections.pop_front())
    }

    #[inline]
    fn use_leftovers<T>(&self, take: impl FnOnce(&mut Leftovers) -> Option<T>) -> Option<T> {
        self.has_leftovers().then(|| self.with_leftovers(take))?
    }

    pub(crate) fn with_leftovers<T>(&self, change: impl FnOnce(&mut Leftovers) -> T) -> T {
        let mut boxed = self.0.leftovers.borrow_mut();
        let leftovers = boxed.get_or_insert_default();
        let changed = change(leftovers);
        self.0.has_leftovers.set(!leftovers.is_empty());
        changed
    }

    /// Puts bytes back in front of the stream.
    pub(crate) fn unread(&self, bytes: &[u8]) {
        let as_datagram = self.kind() == DescriptorKind::Datagram;
        self.with_leftovers(|leftovers| leftovers.unread(bytes, as_datagram));
    }

    pub(crate) fn unaccept(&self, connection: Handle) {
        self.with_leftovers(|leftovers| leftovers.connections.push_front(connection));
    }

    pub(crate) fn keep_error(&self, error: io::Error) {
        self.with_leftovers(|leftovers| leftovers.error = Some(error));
    }
}

/// Keeps a direction of a descriptor [frozen](Descriptor::is_frozen).
#[derive(Debug)]
#[must_use = "dropping it thaws the descriptor"]
pub struct Frozen(Descriptor, Interest);

impl Drop for Frozen {
    fn drop(&mut self) {
        (self.0.claims(self.1).iter()).for_each(|claims| claims.update(|count| count - 1));
    }
}

impl Shared {
    fn take_handle(&mut self, occasion: Restore) -> Option<Handle> {
        let handle = self.handle.take()?;
        if self.restore >= occasion {
            let _ = sys::set_nonblocking(self.raw, false);
        }
        let original = self.original.take().inspect(|_| sys::count(1));
        Some(original.unwrap_or(handle))
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if self.take_handle(Restore::OnClose).is_some() {
            sys::count(1);
        }
    }
}

impl PartialEq for Descriptor {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Descriptor {}

impl fmt::Debug for Descriptor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}({})", self.kind(), self.raw().index())
    }
}
