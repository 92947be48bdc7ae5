//! Keeps a selector's set in step with registrations and waiters.
//!
//! The Poll queue and the thread backend's poller both wait through it.

use std::io;
use std::sync::Arc;

use super::selector::{Selector, Watching};
use crate::queue::Trigger;
use crate::queue::waiters::Waiters;
use crate::sys::{Access, RawHandle};
use crate::{Attempt, DescriptorKind, Events, Interest};

/// A descriptor that stays open while it is registered or waited on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target {
    pub handle: RawHandle,
    pub kind: DescriptorKind,
    pub access: Access,
    pub short_reads_drain: bool,
}

impl From<&crate::Descriptor> for Target {
    #[inline]
    fn from(descriptor: &crate::Descriptor) -> Self {
        Self {
            handle: descriptor.raw(),
            kind: descriptor.kind(),
            access: descriptor.access(),
            short_reads_drain: descriptor.short_reads_drain(),
        }
    }
}

/// Where a short read proves nothing, an edge registration is watched by level instead: that
/// cannot lose a wake-up, and costs no call for as long as a reader waits whenever data comes.
#[derive(Clone, Copy, PartialEq)]
enum LevelTrial {
    NotYet,
    Running,
    /// Back on edges for good. Readers now try the call first.
    Over,
}

struct Watch<W> {
    handle: RawHandle,
    kind: DescriptorKind,
    /// The table index, and a count that tells this descriptor from the last one with its number.
    key: u64,
    registered: Events,
    /// What the selector has been asked for.
    armed: Events,
    trigger: Trigger,
    level_trial: LevelTrial,
    waiters: Waiters<W>,
}

impl<W> Watch<W> {
    fn arm(&mut self, selector: &dyn Selector, wanted: Events) -> io::Result<()> {
        self.arm_as(selector, wanted, self.trigger)
    }

    /// A failure changes nothing.
    fn arm_as(
        &mut self,
        selector: &dyn Selector,
        wanted: Events,
        trigger: Trigger,
    ) -> io::Result<()> {
        let (handle, key) = (self.handle, self.key);
        let watching = |wanted, trigger| Watching {
            key,
            wanted,
            trigger,
        };
        let before = watching(self.armed, self.trigger);
        let after = watching(wanted, trigger);
        match (self.armed.is_empty(), wanted.is_empty()) {
            (true, true) => {}
            (true, false) => selector.add(handle, after)?,
            (false, false) if trigger == self.trigger => selector.modify(handle, after)?,
            (false, false) => selector.change_trigger(handle, before, after)?,
            (false, true) => selector.delete(handle)?,
        }
        (self.armed, self.trigger) = (wanted, trigger);
        Ok(())
    }

    /// After a short read that may have left something behind, the reader waits by level or tries at once.
    #[cold]
    fn doubt_short_read(&mut self, selector: &dyn Selector) -> Option<Events> {
        let may_try = self.level_trial == LevelTrial::NotYet && self.armed == Events::READ;
        (!(may_try && self.retrigger(selector, Trigger::Level))).then_some(Events::READ)
    }

    /// Says whether the selector took the change.
    #[cold]
    fn retrigger(&mut self, selector: &dyn Selector, trigger: Trigger) -> bool {
        let changed = self.arm_as(selector, self.armed, trigger).is_ok();
        self.level_trial = if changed && trigger == Trigger::Level {
            LevelTrial::Running
        } else {
            LevelTrial::Over
        };
        changed
    }
}

pub(crate) struct Watcher<W> {
    selector: Arc<dyn Selector>,
    sees_read_hang_up: bool,
    watches: Vec<Option<Watch<W>>>,
    watches_made: u32,
}

impl<W: Copy + PartialEq> Watcher<W> {
    pub fn new(selector: Arc<dyn Selector>) -> Self {
        Self {
            sees_read_hang_up: selector.reports_read_hang_up(),
            selector,
            watches: Vec::new(),
            watches_made: 0,
        }
    }

    pub fn has_edges(&self, handle: RawHandle) -> bool {
        matches!(self.watches.get(handle.index()), Some(Some(it)) if it.trigger == Trigger::Edge)
    }

    fn watch(&mut self, handle: RawHandle, kind: DescriptorKind) -> (&mut Watch<W>, &dyn Selector) {
        let index = handle.index();
        if self.watches.len() <= index {
            self.watches.resize_with(index + 1, || None);
        }
        let watch = self.watches[index].get_or_insert_with(|| {
            self.watches_made = self.watches_made.wrapping_add(1);
            Watch {
                handle,
                kind,
                key: u64::from(self.watches_made) << 32 | index as u64,
                registered: Events::empty(),
                armed: Events::empty(),
                trigger: Trigger::Level,
                level_trial: LevelTrial::NotYet,
                waiters: Waiters::default(),
            }
        });
        (watch, &*self.selector)
    }

    pub fn register(
        &mut self,
        target: Target,
        interest: Interest,
        trigger: Trigger,
    ) -> io::Result<()> {
        let (watch, selector) = self.watch(target.handle, target.kind);
        if trigger == Trigger::Edge
            && selector.supports_edges()
            && let Err(error) = watch.arm_as(selector, watch.armed | interest.event(), trigger)
        {
            self.narrow(target.handle.index(), Events::empty());
            return Err(error);
        }
        watch.registered |= interest.event();
        Ok(())
    }

    /// Says whether the descriptor has no registration left.
    pub fn unregister(&mut self, handle: RawHandle, interest: Interest) -> bool {
        let Some(Some(watch)) = self.watches.get_mut(handle.index()) else {
            return true;
        };
        watch.registered.remove(interest.event());
        let was_last = watch.registered.is_empty();
        self.narrow(handle.index(), Events::empty());
        was_last
    }

    /// Starts a wait, or returns the readiness that answers it at once.
    #[inline(always)]
    pub fn park(
        &mut self,
        target: Target,
        interest: Interest,
        attempt: Attempt,
        waiter: W,
    ) -> io::Result<Option<Events>> {
        let watch = self.watches.get_mut(target.handle.index());
        let watch = watch.and_then(Option::as_mut);
        let Some(watch) = watch.filter(|watch| watch.armed.contains(interest.event())) else {
            std::hint::cold_path();
            return match self.arm_and_park((target.handle, target.kind), interest, waiter) {
                // What cannot be polled, such as a regular file, is always ready.
                Err(error) if error.kind() == io::ErrorKind::Unsupported => {
                    Ok(Some(interest.event()))
                }
                armed => armed.map(|()| None),
            };
        };
        if watch.trigger == Trigger::Edge {
            let is_drained = target.short_reads_drain && self.sees_read_hang_up;
            let answer = match attempt {
                Attempt::ShortRead if !is_drained => watch.doubt_short_read(&*self.selector),
                _ => (watch.waiters).answer_without_edge(target.handle, interest, attempt),
            };
            if answer.is_some() {
                return Ok(answer);
            }
        }
        watch.waiters.park(interest, waiter);
        Ok(None)
    }

    #[inline(never)]
    fn arm_and_park(
        &mut self,
        (handle, kind): (RawHandle, DescriptorKind),
        interest: Interest,
        waiter: W,
    ) -> io::Result<()> {
        let (watch, selector) = self.watch(handle, kind);
        let armed = watch.arm(selector, watch.armed | interest.event());
        match armed {
            Ok(()) => watch.waiters.park(interest, waiter),
            Err(_) => self.narrow(handle.index(), Events::empty()),
        }
        armed
    }

    /// Says whether it was still waiting.
    #[inline(always)]
    pub fn unpark(&mut self, handle: RawHandle, interest: Interest, waiter: W) -> bool {
        let Some(Some(watch)) = self.watches.get_mut(handle.index()) else {
            return false;
        };
        let was_waiting = watch.waiters.unpark(interest, waiter);
        if !watch.registered.contains(interest.event()) {
            self.narrow(handle.index(), Events::empty());
        }
        was_waiting
    }

    /// For waiters that have a registration.
    pub fn unpark_if(&mut self, index: usize, leaves: impl FnMut(Interest, W) -> bool) -> bool {
        let watch = self.watches.get_mut(index).and_then(Option::as_mut);
        watch.is_some_and(|watch| watch.waiters.unpark_if(leaves))
    }

    #[inline]
    pub fn is_registered(&self, handle: RawHandle, interest: Interest) -> bool {
        let watch = self.watches.get(handle.index());
        matches!(watch, Some(Some(watch)) if watch.registered.contains(interest.event()))
    }

    #[inline]
    pub fn distrust_short_reads(&mut self, handle: RawHandle) {
        if let Some(Some(watch)) = self.watches.get_mut(handle.index()) {
            watch.waiters.distrust_short_reads();
        }
    }

    /// Hands one of the selector's events to its waiters.
    #[inline(always)]
    pub fn dispatch(&mut self, key: u64, events: Events, wake: impl FnMut(W)) {
        let index = key as u32 as usize;
        let watch = self.watches.get_mut(index).and_then(Option::as_mut);
        let Some(watch) = watch.filter(|watch| watch.key == key) else {
            return;
        };
        let unused = watch.waiters.wake(events, wake);
        match watch.trigger {
            Trigger::Edge => watch.waiters.remember(events, unused, watch.kind),
            Trigger::Level
                if !unused.intersects(watch.armed) && watch.registered.contains(watch.armed) =>
            {
                return;
            }
            Trigger::Level if watch.level_trial == LevelTrial::Running => {
                watch.retrigger(&*self.selector, Trigger::Edge);
            }
            Trigger::Level => {}
        }
        if watch.trigger == Trigger::Level || watch.registered.is_empty() {
            self.narrow(index, unused);
        }
    }

    /// Stops asking for what nobody needs. `idle` is level readiness with no waiter, which would spin the loop.
    fn narrow(&mut self, index: usize, idle: Events) {
        let Some(Some(watch)) = self.watches.get_mut(index) else {
            return;
        };
        let needed = watch.waiters.wanted() | watch.registered;
        let wanted = match watch.trigger {
            // Spare edges are cheaper than the call that would stop them.
            Trigger::Edge if !needed.is_empty() => watch.armed,
            _ => watch.armed & (needed - idle),
        };
        if wanted != watch.armed {
            // It fails only for a descriptor that the system no longer watches.
            let _ = watch.arm(&*self.selector, wanted);
        }
        if needed.is_empty() {
            self.watches[index] = None;
        }
    }
}
