//! A select that persists between calls.
//!
//! Each member is either *armed*, and then posts its key to the set's board when it may have become
//! ready, or *doubtful*, and then is in line to be looked at. A wait looks only at the doubtful.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, io};

use super::action::Repeat;
use super::selectable::{Kind, Selectable};
use super::{Source, select};
use crate::fiber::{Core, Cost, Current, Errand, GaveUp, Purpose, wait_for_waker, with_current};
use crate::sync::{Alert, Board, Ticket, WaitError};
use crate::{Attempt, Interest, Operation, PollQueue, Request, Scheduler, sys};

/// Waits for any of its members: streams, channels, events and [the like](Selectable).
///
/// The members stay watched between waits, so a wait costs the same among thousands as among two.
/// The set may own them, or hold references; members of different types go in as `&dyn Selectable`.
///
/// ```
/// use ringmark_engine::stream::Selectable;
/// use ringmark_engine::{SelectSet, TcpListener, sync};
///
/// let listener = TcpListener::bind("127.0.0.1:0")?;
/// let (sender, orders) = sync::channel(8);
/// std::thread::spawn(move || sender.send("stop"));
///
/// let mut set = SelectSet::<&dyn Selectable>::new();
/// let [_client, order] = [set.insert(&listener), set.insert(&orders)];
/// assert_eq!(set.wait(None)?, Some(order));
/// assert_eq!(orders.try_recv(), Ok("stop"));
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct SelectSet<M: Selectable> {
    /// By key.
    slots: Vec<Slot<M>>,
    vacant: Vec<usize>,
    doubtful: VecDeque<usize>,
    board: Arc<Board>,
    /// The scheduler whose queue has the polls.
    home: Weak<Core>,
    /// Waits on streams for a caller that is no fiber.
    own_scheduler: Option<Rc<Scheduler>>,
}

struct Slot<M> {
    member: Option<M>,
    armed: Option<Armed>,
    is_doubtful: bool,
}

enum Armed {
    Poll(Errand),
    Watch(Ticket),
}

enum Look {
    Ready,
    Armed(Armed),
    /// The queue answered the poll at once, perhaps from an old edge.
    Unsure,
}

impl<M: Selectable> SelectSet<M> {
    /// An empty set.
    pub fn new() -> Self {
        Self {
            slots: Vec::new(),
            vacant: Vec::new(),
            doubtful: VecDeque::new(),
            board: Arc::default(),
            home: Weak::new(),
            own_scheduler: None,
        }
    }

    /// Adds a member, and returns its key. Keys count from zero, and a removed member's is used again.
    pub fn insert(&mut self, member: M) -> usize {
        let key = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(Slot {
                member: None,
                armed: None,
                is_doubtful: false,
            });
            self.slots.len() - 1
        });
        self.slots[key].member = Some(member);
        self.slots[key].doubt(key, &mut self.doubtful);
        key
    }

    /// Takes a member out.
    pub fn remove(&mut self, key: usize) -> Option<M> {
        let slot = self.slots.get_mut(key)?;
        let _ = slot.disarm();
        slot.member.take().inspect(|_| self.vacant.push(key))
    }

    /// The member with that key. Indexing gives it too, and panics if there is none.
    pub fn get(&self, key: usize) -> Option<&M> {
        self.slots.get(key)?.member.as_ref()
    }

    /// Like [`get`](Self::get). The next wait looks at the member afresh.
    pub fn get_mut(&mut self, key: usize) -> Option<&mut M> {
        let slot = self.slots.get_mut(key)?;
        let _ = slot.disarm();
        slot.doubt(key, &mut self.doubtful);
        slot.member.as_mut()
    }

    /// How many members it has.
    pub fn len(&self) -> usize {
        self.slots.len() - self.vacant.len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Waits until a member is ready, and returns its key, or `None` after `timeout`.
    ///
    /// It takes nothing, so a member is reported for as long as it is ready, in turn with the others
    /// that are. An error, a hang-up or a close counts as ready. Where another thread may take from
    /// a channel first, follow with a `try_` call.
    ///
    /// A timeout of zero asks the queue once. The Ring's thread backend may then report a stream
    /// only at a later wait.
    pub fn wait(&mut self, timeout: Option<Duration>) -> io::Result<Option<usize>> {
        let deadline = sys::deadline_after(timeout);
        if self.is_empty() && deadline.is_none() {
            return Err(select::nothing_to_wait_for());
        }
        with_current(|current| {
            if current.is_some() || !self.needs_a_scheduler() {
                return self.wait_until(current, deadline);
            }
            let scheduler = match self.own_scheduler.clone() {
                Some(scheduler) => scheduler,
                None => Rc::new(Scheduler::new(PollQueue::new()?)),
            };
            (self.own_scheduler.insert(scheduler).clone())
                .block_on(|| with_current(|current| self.wait_until(current, deadline)))?
        })
    }

    fn needs_a_scheduler(&self) -> bool {
        let is_source = |member: &M| matches!(member.watched().0, Kind::Source(..));
        !self.home.ptr_eq(&Weak::new())
            || (self.doubtful.iter()).any(|key| self.get(*key).is_some_and(is_source))
    }

    fn wait_until(
        &mut self,
        current: Option<&Current<'_>>,
        deadline: Option<Instant>,
    ) -> io::Result<Option<usize>> {
        current.inspect(|current| self.move_to(&current.core));
        let mut has_asked_the_queue = false;
        loop {
            current.inspect(|current| current.spend(Cost::Usual));
            if let Some(key) = self.find_ready(current)? {
                return Ok(Some(key));
            }
            if sys::has_passed(deadline) {
                if has_asked_the_queue {
                    return Ok(None);
                }
                current.inspect(|current| current.yield_now());
                has_asked_the_queue = true;
            } else if self.doubtful.is_empty()
                && wait_for_waker(deadline, || self.board.expect().then_some(()))
                    == Err(GaveUp::Unwinding)
            {
                return Err(WaitError::CannotWait.into());
            }
        }
    }

    fn move_to(&mut self, core: &Rc<Core>) {
        if self.home.as_ptr() != Rc::as_ptr(core) {
            self.home = Rc::downgrade(core);
            (0..self.slots.len()).for_each(|key| _ = self.get_mut(key));
        }
    }

    /// Looks at the doubtful, and arms those that are not ready, until one is.
    fn find_ready(&mut self, current: Option<&Current<'_>>) -> io::Result<Option<usize>> {
        (self.board).collect(|key| self.slots[key].doubt(key, &mut self.doubtful));
        for _ in 0..self.doubtful.len() {
            // It stays doubtful unless it is armed, so that an error cannot make the set forget it.
            let key = self.doubtful[0];
            self.doubtful.rotate_left(1);
            let slot = &mut self.slots[key];
            slot.disarm()?;
            let alert = self.board.alert(key);
            slot.armed = match slot.member.as_ref().map(|it| look(it, current, alert)) {
                Some(look) => match look? {
                    Look::Ready => return Ok(Some(key)),
                    Look::Armed(armed) => Some(armed),
                    Look::Unsure => continue,
                },
                None => None,
            };
            slot.is_doubtful = false;
            self.doubtful.pop_back();
        }
        Ok(None)
    }
}

fn look(member: &impl Selectable, current: Option<&Current<'_>>, alert: Alert) -> io::Result<Look> {
    match member.watched().0 {
        Kind::Supply(supply) => {
            Ok((supply.watch(alert)).map_or(Look::Ready, |it| Look::Armed(Armed::Watch(it))))
        }
        Kind::Source(source, interest) if select::is_ready(source, interest)? => Ok(Look::Ready),
        Kind::Source(source, interest) => {
            let current = current.expect("a set with a stream waits in a fiber");
            let poll = start_poll(source, interest, &current.core, alert)?;
            Ok(poll.map_or(Look::Unsure, |poll| Look::Armed(Armed::Poll(poll))))
        }
    }
}

fn start_poll(
    source: &Source,
    interest: Interest,
    core: &Rc<Core>,
    alert: Alert,
) -> io::Result<Option<Errand>> {
    let descriptor = source.descriptor()?;
    source.move_to(core);
    source.register(core, &descriptor, interest, Repeat::Waits);
    select::note_other_wait(source);
    let poll = Request::new(Operation::Poll {
        descriptor,
        interest,
    });
    core.start_errand(poll.after(Attempt::WouldBlock), Purpose::Raise(alert))
}

impl<M: Selectable> Slot<M> {
    fn doubt(&mut self, key: usize, doubtful: &mut VecDeque<usize>) {
        if !std::mem::replace(&mut self.is_doubtful, true) {
            doubtful.push_back(key);
        }
    }

    /// The error is that of its poll.
    fn disarm(&mut self) -> io::Result<()> {
        match (
            self.armed.take(),
            self.member.as_ref().map(|it| it.watched().0),
        ) {
            (Some(Armed::Poll(errand)), _) => return errand.end(),
            (Some(Armed::Watch(ticket)), Some(Kind::Supply(supply))) => supply.unwatch(ticket),
            _ => {}
        }
        Ok(())
    }
}

impl<M: Selectable> Drop for SelectSet<M> {
    fn drop(&mut self) {
        self.slots.iter_mut().for_each(|slot| _ = slot.disarm());
    }
}

impl<M: Selectable> Default for SelectSet<M> {
    fn default() -> Self {
        Self::new()
    }
}

/// Each member's key is its position.
impl<M: Selectable> FromIterator<M> for SelectSet<M> {
    fn from_iter<I: IntoIterator<Item = M>>(members: I) -> Self {
        let mut set = Self::new();
        (members.into_iter()).for_each(|member| _ = set.insert(member));
        set
    }
}

impl<M: Selectable> Index<usize> for SelectSet<M> {
    type Output = M;

    fn index(&self, key: usize) -> &M {
        self.get(key).expect("no member has that key")
    }
}

impl<M: Selectable> IndexMut<usize> for SelectSet<M> {
    fn index_mut(&mut self, key: usize) -> &mut M {
        self.get_mut(key).expect("no member has that key")
    }
}

impl<M: Selectable> fmt::Debug for SelectSet<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SelectSet")
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}
