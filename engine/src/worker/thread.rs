//! One worker.
//!
//! Its dispatcher fiber waits for other threads. Items are fetched by takers: a taker is a new
//! fiber that takes one item from the backlog, spawns the next taker, and then runs the item. So
//! nothing is taken before it can run, and handlers that never suspend follow each other on one
//! stack. At all times a worker is full, has a taker waiting to run, or is in the backlog's line.

use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::backlog::{Backlog, Ticket};
use super::counters::Gauges;
use super::group::Group;
use super::slots::{Seat, Slots};
use crate::fiber::{self, wait_for_waker, with_current};
use crate::sync::Event;
use crate::{Fiber, JoinError, sys, try_spawn};

/// Nothing announces a stack that could not be had, or that other workers have emptied the backlog.
const RETRY: Duration = Duration::from_millis(10);

thread_local! {
    static WORKER: RefCell<Option<Rc<Worker>>> = const { RefCell::new(None) };
}

/// What a worker does with the items of its backlog.
pub(super) trait Service<J>: 'static {
    /// Runs one, on a fiber of its own. A slot is free, until the fiber suspends.
    fn run(self: &Rc<Self>, worker: &Rc<Worker>, item: J);

    /// Starts the fiber that brings work in, if there is one. A shutdown kills it.
    fn open(self: &Rc<Self>, _worker: &Rc<Worker>) -> io::Result<Option<Fiber>> {
        Ok(None)
    }
}

pub(super) struct Worker {
    pub group: Arc<Group>,
    pub number: usize,
    pub slots: Slots,
    dispatcher: RefCell<Option<Fiber>>,
    acceptor: RefCell<Option<Fiber>>,
    /// Requests that have ended since the acceptor last looked.
    pub turnover: Cell<usize>,
    pub acceptor_is_paused: Cell<bool>,
    /// Spawns a taker. `None` when the worker takes nothing more.
    spawn_taker: RefCell<Option<Box<dyn Fn() -> bool>>>,
    has_taker: Cell<bool>,
    lacks_stack: Cell<bool>,
}

pub(super) fn with_worker<T>(visit: impl FnOnce(Option<&Rc<Worker>>) -> T) -> T {
    let worker = WORKER.try_with(|worker| worker.borrow().clone());
    visit(worker.ok().flatten().as_ref())
}

/// On a worker: whether a shutdown has begun, so that a long request or a background fiber can end early.
pub fn is_shutting_down() -> bool {
    with_worker(|worker| worker.is_some_and(|worker| worker.group.stop().is_some()))
}

/// On a worker: the event that is set when a shutdown begins, to wait for or to select on.
pub fn shutdown_event() -> Option<Arc<Event>> {
    with_worker(|worker| worker.map(|worker| Arc::clone(&worker.group.stopping)))
}

/// Runs `wait` without counting the calling request against `max_in_flight`, then waits for a slot.
///
/// It is for the waits of a request that lasts: a WebSocket's next message, the pause between two
/// events. Anywhere but on a request's own fiber, it only calls `wait`.
pub fn idle<T>(wait: impl FnOnce() -> T) -> T {
    with_worker(|worker| {
        let Some((worker, fiber)) = (worker.zip(fiber::current()))
            .filter(|(worker, fiber)| worker.slots.seat(fiber) == Some(Seat::Holding))
        else {
            return wait();
        };
        worker.set_seat(&fiber, Some(Seat::Idle));
        let resume = Resume(worker, &fiber);
        let value = wait();
        drop(resume);
        while worker.slots.seat(&fiber) == Some(Seat::Resuming) && !std::thread::panicking() {
            pause();
        }
        value
    })
}

/// Takes a slot back, or the next that is free. It is a guard since a request outlives a timeout's unwinding.
struct Resume<'a>(&'a Worker, &'a Fiber);

impl Drop for Resume<'_> {
    fn drop(&mut self) {
        let seat = match self.0.slots.free() {
            0 => Seat::Resuming,
            _ => Seat::Holding,
        };
        self.0.set_seat(self.1, Some(seat));
    }
}

pub(super) fn pause() {
    with_current(|current| _ = current.inspect(|current| current.pause(None)));
}

/// The calling fiber's seat, which it leaves when this is dropped.
pub(super) struct Seated<'a>(&'a Worker, Fiber);

impl Drop for Seated<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.set_seat(&self.1, None);
    }
}

impl Worker {
    #[inline]
    pub fn gauges(&self) -> &Gauges {
        &self.group.gauges[self.number]
    }

    #[inline]
    pub fn sit(&self, seat: Seat) -> Seated<'_> {
        let fiber = fiber::current().expect("a worker runs everything on fibers");
        self.set_seat(&fiber, Some(seat));
        Seated(self, fiber)
    }

    /// Runs a handler in a slot, which must be free.
    #[inline]
    pub fn run_request<T>(&self, handler: impl FnOnce() -> T) -> T {
        struct CountPanic<'a>(&'a Worker, &'a Fiber);
        impl Drop for CountPanic<'_> {
            fn drop(&mut self) {
                if !self.1.is_killed() {
                    self.0.gauges().panicked.add_one();
                }
            }
        }

        let seated = self.sit(Seat::Holding);
        let if_it_unwinds = CountPanic(self, &seated.1);
        let value = handler();
        std::mem::forget(if_it_unwinds);
        self.gauges().completed.add_one();
        value
    }

    pub fn report_error(&self, error: &io::Error) {
        self.gauges().errors.add_one();
        (self.group.options.on_error)(error);
    }

    #[inline(always)]
    fn set_seat(&self, fiber: &Fiber, seat: Option<Seat>) {
        if !self.slots.set_seat(fiber, seat) {
            return;
        }
        if self.slots.free() == 1 {
            self.want_more();
        }
        self.turnover.update(|count| count.saturating_add(1));
        if self.acceptor_is_paused.take() {
            self.acceptor.borrow().iter().for_each(Fiber::end_pause);
        }
    }

    /// Sees to it that a taker will run.
    #[inline]
    fn want_more(&self) {
        if !self.has_taker.get()
            && let Some(spawn_taker) = &*self.spawn_taker.borrow()
        {
            let has_taker = spawn_taker();
            self.has_taker.set(has_taker);
            if !has_taker && !self.lacks_stack.replace(true) {
                self.dispatcher.borrow().iter().for_each(Fiber::end_pause);
            }
        }
    }

    /// Waits for calls from the backlog until the deadline of a shutdown.
    fn dispatch(&self, ticket: &Ticket) {
        let mut is_stopping = false;
        loop {
            let stop = self.group.stop();
            if stop.is_some() && !std::mem::replace(&mut is_stopping, true) {
                let waiting = self.slots.fibers_at(Seat::BetweenRequests);
                (self.acceptor.borrow().iter().chain(&waiting)).for_each(Fiber::kill);
            }
            let deadline = stop.flatten();
            if sys::has_passed(deadline) {
                return;
            }
            self.lacks_stack.set(false);
            if is_stopping || !ticket.is_in_line() {
                self.want_more();
            }
            let retry = (is_stopping || self.lacks_stack.get()).then(|| Instant::now() + RETRY);
            let mut has_waited = false;
            let _ = wait_for_waker(deadline.into_iter().chain(retry).min(), || {
                std::mem::replace(&mut has_waited, true).then_some(())
            });
        }
    }

    fn count_staff(&self) -> usize {
        let is_live = |fiber: &RefCell<Option<Fiber>>| {
            usize::from(fiber.borrow().as_ref().is_some_and(|it| !it.is_finished()))
        };
        is_live(&self.dispatcher) + is_live(&self.acceptor) + usize::from(self.has_taker.get())
    }

    fn publish(&self, live_fibers: usize) {
        let gauges = self.gauges();
        gauges.live_fibers.store(live_fibers, Relaxed);
        gauges.in_flight.store(self.slots.taken(), Relaxed);
        gauges.resuming.store(self.slots.count_resuming(), Relaxed);
    }
}

struct Intake<J, S> {
    worker: Rc<Worker>,
    backlog: Arc<Backlog<J>>,
    ticket: Arc<Ticket>,
    service: Rc<S>,
}

impl<J: 'static, S: Service<J>> Intake<J, S> {
    #[inline]
    fn take_one(&self) {
        let worker = &self.worker;
        worker.has_taker.set(false);
        if worker.slots.free() == 0 {
            self.backlog.call_another();
        } else if let Some(item) = self.backlog.take(&self.ticket) {
            // Also if this item fills the worker: it may fail before it takes its slot.
            worker.want_more();
            self.service.run(worker, item);
        }
    }
}

/// Takes the worker off its thread, and breaks the cycle through its intake.
struct Dismiss<'a>(&'a Worker);

impl Drop for Dismiss<'_> {
    fn drop(&mut self) {
        self.0.spawn_taker.take();
        self.0.publish(0);
        WORKER.take();
    }
}

/// The body of a worker's thread. Returns how many fibers it had to unwind.
pub(super) fn work<J: 'static, S: Service<J>>(
    group: &Arc<Group>,
    number: usize,
    backlog: Arc<Backlog<J>>,
    make_service: impl FnOnce() -> io::Result<S> + 'static,
) -> io::Result<usize> {
    let worker = Rc::new(Worker {
        group: Arc::clone(group),
        number,
        slots: Slots::new(group.options.max_in_flight),
        dispatcher: RefCell::default(),
        acceptor: RefCell::default(),
        turnover: Cell::new(0),
        acceptor_is_paused: Cell::new(false),
        spawn_taker: RefCell::default(),
        has_taker: Cell::new(false),
        lacks_stack: Cell::new(false),
    });
    WORKER.set(Some(Rc::clone(&worker)));
    let _dismiss = Dismiss(&worker);
    if let Some(pool) = &group.options.offload_pool {
        pool.choose_for_this_thread();
    }
    let scheduler = group.options.build_scheduler()?;
    let own = Rc::clone(&worker);
    let dispatcher = scheduler.try_spawn(move || {
        let (service, ticket) = (Rc::new(make_service()?), Ticket::new());
        own.acceptor.replace(service.open(&own)?);
        let intake = Rc::new(Intake {
            worker: Rc::clone(&own),
            backlog,
            ticket: Arc::clone(&ticket),
            service,
        });
        own.spawn_taker.replace(Some(Box::new(move || {
            let intake = Rc::clone(&intake);
            try_spawn(move || intake.take_one()).is_ok()
        })));
        own.group.note_started();
        own.dispatch(&ticket);
        io::Result::Ok(())
    })?;
    worker.dispatcher.replace(Some(dispatcher.fiber()));

    let count_others = || scheduler.live_fibers() - worker.count_staff();
    scheduler.run_until(&|| {
        let others = count_others();
        worker.publish(others);
        let is_drained = || others == 0 && group.level.queued() == 0;
        dispatcher.is_finished() || (group.stop().is_some() && is_drained())
    })?;
    let unwound = count_others();
    match dispatcher.is_finished().then(|| dispatcher.join()) {
        Some(Err(JoinError::Panicked(panic))) => std::panic::resume_unwind(panic.into_payload()),
        Some(Ok(Err(error))) => Err(error),
        _ => Ok(unwound),
    }
}
