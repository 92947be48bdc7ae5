//! Workers that are fed from a listener.
//!
//! Every worker accepts on the one socket. Between requests a connection waits on its worker and
//! holds no slot. If a request finds that worker full, the connection moves to the backlog, and
//! the first worker with a free slot takes it over.

use std::cell::Cell;
use std::io::{self, BufRead};
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use socket2::Socket;

use super::backlog::Backlog;
use super::counters::Gauges;
use super::slots::Seat;
use super::thread::{Service, Worker, pause};
use super::{Connection, Next, WorkerOptions, Workers};
use crate::queue::Released;
use crate::sync::lock;
use crate::{Fiber, TcpListener, sleep, try_spawn};

/// How long a worker with more than its share of connections leaves the next to the others.
const COURTESY_PAUSE: Duration = Duration::from_micros(200);

/// An accept that keeps failing must not spin.
const FAILURE_PAUSE: Duration = Duration::from_millis(10);

impl WorkerOptions {
    /// Starts the workers on `listener`.
    ///
    /// `make_handler` is called once on each worker, in a fiber, with the worker's number. What the
    /// handler captures is that worker's state: it need not be `Send`, and its requests share it.
    ///
    /// The handler is called for each request, on a new fiber, once its first bytes have come. If it
    /// fails or panics, that connection is closed. Connections have `TCP_NODELAY` set.
    pub fn serve<H>(
        self,
        listener: std::net::TcpListener,
        make_handler: impl Fn(usize) -> H + Send + Sync + 'static,
    ) -> io::Result<Workers>
    where
        H: Fn(&mut Connection) -> io::Result<Next> + 'static,
    {
        self.check()?;
        let listener = Socket::from(listener);
        // The copies share the mode. Adopted as blocking, each would set it for every accept, and restore it.
        listener.set_nonblocking(true)?;
        listener.set_tcp_nodelay(true)?;
        listener.listen(i32::MAX)?;
        // Only the workers hold the socket, so it closes as soon as they stop accepting.
        let copies = (0..self.threads).map(|_| listener.try_clone());
        let copies = Mutex::new(copies.collect::<io::Result<Vec<_>>>()?);
        let backlog = Arc::new(Backlog::new(usize::MAX));
        let shared = Arc::downgrade(&backlog);
        Workers::start(self, &backlog, move |number| {
            let copy = lock(&copies).pop().expect("each worker has a copy");
            let listener = TcpListener::from_std(copy.into())?;
            listener.set_shared(true);
            Ok(Server {
                listener: Cell::new(Some(listener)),
                backlog: shared.upgrade().expect("a worker holds its backlog"),
                handler: make_handler(number),
            })
        })
    }
}

struct Server<H> {
    listener: Cell<Option<TcpListener>>,
    backlog: Arc<Backlog<Released>>,
    handler: H,
}

impl<H: Fn(&mut Connection) -> io::Result<Next> + 'static> Service<Released> for Server<H> {
    fn run(self: &Rc<Self>, worker: &Rc<Worker>, released: Released) {
        match Connection::adopt(released, worker) {
            Ok(connection) => self.answer(worker, connection),
            Err(error) => worker.report_error(&error),
        }
    }

    fn open(self: &Rc<Self>, worker: &Rc<Worker>) -> io::Result<Option<Fiber>> {
        let (server, worker) = (Rc::clone(self), Rc::clone(worker));
        let Some(listener) = self.listener.take() else {
            return Ok(None);
        };
        let acceptor = try_spawn(move || server.accept_all(&worker, &listener))?;
        Ok(Some(acceptor.fiber()))
    }
}

impl<H: Fn(&mut Connection) -> io::Result<Next> + 'static> Server<H> {
    fn accept_all(self: &Rc<Self>, worker: &Rc<Worker>, listener: &TcpListener) {
        let (options, gauges) = (&worker.group.options, &worker.group.gauges);
        let speaks_first = options.server_speaks_first;
        loop {
            wait_for_room(worker);
            if has_more_than_its_share(worker.gauges(), gauges, options.max_in_flight) {
                sleep(COURTESY_PAUSE);
            }
            match listener.accept() {
                Ok(stream) => self.follow(worker, Connection::new(stream, worker), !speaks_first),
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    worker.report_error(&error);
                    sleep(FAILURE_PAUSE);
                }
            }
        }
    }

    /// Starts the fiber of the connection's next request.
    fn follow(
        self: &Rc<Self>,
        worker: &Rc<Worker>,
        mut connection: Box<Connection>,
        needs_bytes: bool,
    ) {
        let (server, own) = (Rc::clone(self), Rc::clone(worker));
        let spawned = try_spawn(move || {
            if !needs_bytes || wait_for_request(&own, &mut connection) {
                server.admit(&own, connection);
            }
        });
        if let Err(error) = spawned {
            worker.report_error(&error);
        }
    }

    fn admit(self: &Rc<Self>, worker: &Rc<Worker>, connection: Box<Connection>) {
        if has_room(worker) {
            return self.answer(worker, connection);
        }
        match connection.release() {
            Ok(released) => self.backlog.hand_over(released),
            Err(error) => worker.report_error(&error),
        }
    }

    fn answer(self: &Rc<Self>, worker: &Rc<Worker>, mut connection: Box<Connection>) {
        let timeout = worker.group.options.io_timeout;
        connection.stream().set_read_timeout(timeout);
        connection.stream().set_write_timeout(timeout);
        match worker.run_request(|| (self.handler)(&mut connection)) {
            Ok(Next::KeepAlive) if !connection.stream().is_closed() => {
                self.follow(worker, connection, true);
            }
            Ok(_) => {}
            Err(error) => worker.report_error(&error),
        }
    }
}

/// False once the connection has ended, failed or been silent too long, and during a shutdown.
fn wait_for_request(worker: &Worker, connection: &mut Connection) -> bool {
    let _seated = worker.sit(Seat::BetweenRequests);
    let keep_alive = worker.group.options.keep_alive;
    connection.stream().set_read_timeout(keep_alive);
    worker.group.stop().is_none() && connection.fill_buf().is_ok_and(|bytes| !bytes.is_empty())
}

/// Whether a slot is free that no queued request has an older claim on.
fn has_room(worker: &Worker) -> bool {
    worker.slots.free() > worker.group.level.queued()
}

/// A full worker leaves new clients in the system's backlog, for another worker or for later.
///
/// It still takes one for each request that ends, or those it has could keep it full for ever.
fn wait_for_room(worker: &Worker) {
    while worker.slots.free() == 0 {
        let earned = worker
            .turnover
            .get()
            .min(worker.group.options.max_in_flight);
        if let Some(left) = earned.checked_sub(1) {
            return worker.turnover.set(left);
        }
        worker.acceptor_is_paused.set(true);
        pause();
    }
    worker.turnover.set(0);
}

/// Requests that never suspend never fill a worker, so connections are spread as they come.
fn has_more_than_its_share(own: &Gauges, all: &[Gauges], max_in_flight: usize) -> bool {
    let own = own.connections.load(Relaxed);
    all.iter().any(|other| {
        let theirs = other.connections.load(Relaxed);
        own > theirs + theirs / 8 + 4 && other.in_flight.load(Relaxed) < max_in_flight
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_gives_way_only_to_one_that_is_clearly_behind_and_not_full() {
        for (own, theirs, their_requests, gives_way) in [
            (50, 0, 0, true),
            (50, 0, 256, false),
            (1000, 950, 0, false),
            (1, 0, 0, false),
        ] {
            let all = [Gauges::default(), Gauges::default()];
            all[0].connections.store(own, Relaxed);
            all[1].connections.store(theirs, Relaxed);
            all[1].in_flight.store(their_requests, Relaxed);
            assert_eq!(has_more_than_its_share(&all[0], &all, 256), gives_way);
        }
    }
}
