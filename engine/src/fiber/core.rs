//! The scheduler's state, and how a fiber is spawned, woken, killed and ended. `pass.rs` has the loop.
//!
//! No cell here is borrowed while a fiber runs.

use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;
use std::sync::{self, Arc};
use std::thread::Thread;

use super::JoinHandle;
use super::abandon::ThreadEnd;
use super::cells::peek;
use super::current::CallSettings;
use super::deliveries::Deliveries;
use super::errands::Errands;
use super::remote::Remote;
use super::run_queue::RunQueue;
use super::running::Link;
use super::stacks::Stacks;
use super::task::{State, Task};
use super::watchdog::Pulse;
use crate::queue::{Registration, Trigger};
use crate::stream::Resolver;
use crate::{Capabilities, Descriptor, Interest, OperationQueue, Request, Submitted, Token};

pub(crate) struct Core {
    pub queue: RefCell<Box<dyn OperationQueue>>,
    pub settings: CallSettings,
    pub resolver: Arc<dyn Resolver>,
    pub(super) stack_size: usize,
    pub(super) thread: Thread,
    pub(super) watchdog: Option<Pulse>,

    pub(super) stacks: RefCell<Stacks>,
    pub(super) fibers: Fibers,
    pub(super) deliveries: Deliveries,
    pub(super) remote: Remote,
    pub(super) errands: Errands,
    pub(super) running: Cell<bool>,
    pub(super) next_running: Link,
    pub(super) thread_end: ThreadEnd,
    pub(super) entered_while_panicking: Cell<bool>,
    /// Alive until the kill that was last raised has been caught and dropped.
    pub(super) last_kill: RefCell<sync::Weak<()>>,
    /// The scheduler has been dropped.
    pub(super) closing: Cell<bool>,
}

#[derive(Default)]
pub(super) struct Fibers {
    /// Every record, in use or not, by its index.
    pub all: RefCell<Vec<Rc<Task>>>,
    unused: RefCell<Vec<Rc<Task>>>,
    pub live: Cell<usize>,
    pub ready: RunQueue,
    /// Ready once the queue has been polled.
    pub yielded: RunQueue,
    /// How many more turns this pass gives.
    pub turns_left: Cell<usize>,
    pub on_turn: Cell<Option<Rc<Task>>>,
    /// How many fibers have been woken since `ready` was last empty.
    pub woken: Cell<usize>,
    /// How many were ready as this pass began.
    pub crowd: Cell<usize>,
}

impl Core {
    #[inline]
    pub(super) fn spawn<T: 'static>(
        self: &Rc<Self>,
        body: impl FnOnce() -> T + 'static,
    ) -> io::Result<JoinHandle<T>> {
        let unused = self.fibers.unused.borrow_mut().pop();
        let task = unused.map_or_else(|| self.new_task(), Ok)?;
        task.begin_life(body);
        task.killed.set(self.closing.get());
        self.fibers.live.update(|live| live + 1);
        self.fibers.ready.push(Rc::clone(&task));
        Ok(JoinHandle::new(task))
    }

    #[cold]
    fn new_task(self: &Rc<Self>) -> io::Result<Rc<Task>> {
        let mut all = self.fibers.all.borrow_mut();
        // A stack for every record: no more fibers than that are ever alive.
        self.stacks.borrow_mut().reserve_one()?;
        let task = Rc::new(Task {
            core: Rc::downgrade(self),
            index: all.len() as u32,
            ..Task::default()
        });
        all.push(Rc::clone(&task));
        Ok(task)
    }

    /// The fiber that is on turn has returned. Its record is recycled once its handle is gone too.
    #[inline]
    pub(super) fn finish(&self, task: Rc<Task>) {
        self.fibers.on_turn.set(None);
        self.end(&task, State::Finished);
        if !task.has_handle.get() {
            self.recycle(task);
        }
    }

    #[inline]
    pub(super) fn end(&self, task: &Task, state: State) {
        task.state.set(state);
        self.fibers.live.update(|live| live - 1);
        if let Some(joiner) = task.joiner.take()
            && joiner.state.get() == State::Joining
        {
            self.wake(joiner);
        }
    }

    #[inline]
    pub(super) fn recycle(&self, task: Rc<Task>) {
        self.fibers.unused.borrow_mut().push(task);
    }

    #[inline]
    pub(super) fn wake(&self, task: Rc<Task>) {
        task.state.set(State::Runnable);
        self.fibers.woken.update(|woken| woken + 1);
        self.fibers.ready.push(task);
    }

    /// Ends whatever the fiber is suspended in, with no completion.
    #[inline]
    pub(super) fn interrupt(&self, task: &Rc<Task>) {
        match task.state.get() {
            State::Parked | State::Joining => {}
            State::Waiting(token) | State::ParkedUntil(token) => self.cancel(token),
            State::New | State::Runnable | State::Answered(_) | State::Woken => return,
            State::Finished | State::Abandoned => return,
        }
        self.wake(Rc::clone(task));
    }

    /// It unwinds when it next runs. A completion that it has not seen goes back to the queue.
    pub(super) fn kill(&self, task: &Rc<Task>) {
        task.killed.set(true);
        task.unwinds_to.set(0);
        if let State::Answered(position) = task.state.get() {
            task.state.set(State::Runnable);
            let completion = self.deliveries.at(position).take();
            self.queue.borrow_mut().restore(completion);
        }
        self.interrupt(task);
    }

    #[inline]
    pub(super) fn fiber_on_turn(&self) -> Option<Rc<Task>> {
        peek(&self.fibers.on_turn, Rc::clone)
    }

    pub(super) fn all_fibers(&self) -> Vec<Rc<Task>> {
        self.fibers.all.borrow().clone()
    }

    pub(super) fn assert_not_running(&self) {
        let message = "a scheduler cannot be run from one of its own fibers";
        assert!(!self.running.get(), "{message}");
    }

    #[inline]
    pub(super) fn submit(&self, request: Request) -> Submitted {
        self.queue.borrow_mut().submit(request)
    }

    #[inline(never)]
    pub(super) fn cancel(&self, token: Token) {
        // It fails only in a forked child, where the operation does not exist.
        let _ = self.queue.borrow_mut().cancel(token);
    }

    /// Says whether the queue took it. A registration only saves work: if a failure lasts, the wait reports it.
    pub fn register(&self, descriptor: &Descriptor, interest: Interest, multishot: bool) -> bool {
        let edges = (self.settings.capabilities).contains(Capabilities::EDGE_REGISTRATIONS);
        let registration = Registration {
            descriptor: descriptor.clone(),
            interest,
            trigger: if edges { Trigger::Edge } else { Trigger::Level },
            multishot,
        };
        self.queue.borrow_mut().add(&registration).is_ok()
    }
}

/// The fiber whose operations have that tag, unless its record has been recycled.
#[inline]
pub(super) fn owner(all: &[Rc<Task>], tag: u64) -> Option<&Rc<Task>> {
    all.get(tag as u32 as usize)
        .filter(|task| task.tag() == tag)
}
