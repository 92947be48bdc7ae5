//! Faults for io_uring, and the work that must survive them.

use ringmark_engine::testing::{EnterFault, Faults};

use crate::support::*;

/// The subject's Ring, left to choose its backend.
pub fn automatic(subject: &Subject) -> RingOptions {
    let mut spec = subject.ring().unwrap();
    spec.kind = spec::QueueKind::Ring;
    spec.ring_options()
}

#[track_caller]
pub fn works_on_threads(ring: Ring) {
    same("the backend", ring.backend(), BackendKind::Threads);
    let mut ring = Audited::new(ring);
    let (socket, peer) = ring.socket();
    ring.start(recv(&socket));
    peer.send("works");
    same_bytes(received(ring.next()), "works");
}

/// With this error number.
pub struct FailedSetup(pub i32);

impl Faults for FailedSetup {
    fn setup(&mut self) -> Option<io::Error> {
        Some(io::Error::from_raw_os_error(self.0))
    }
}

/// While it is switched on, every entry into the kernel fails for good.
pub struct Outage(Rc<Cell<bool>>);

impl Outage {
    pub fn switched_off() -> (Self, Rc<Cell<bool>>) {
        let switch = Rc::default();
        (Self(Rc::clone(&switch)), switch)
    }
}

impl Faults for Outage {
    fn enter(&mut self, _queued: u32) -> Option<EnterFault> {
        self.0
            .get()
            .then(|| EnterFault::Fail(io::Error::from_raw_os_error(libc::EBADF)))
    }
}

#[derive(Clone, Copy)]
pub enum Trouble {
    /// Entering the kernel fails with this error number.
    Enter(i32),
    ShortSubmission,
    WouldBlock,
}

/// Causes its trouble at half of its chances.
struct Flaky {
    trouble: Trouble,
    random: fastrand::Rng,
    injected: Rc<Cell<usize>>,
}

impl Flaky {
    fn strikes(&mut self) -> bool {
        let strikes = self.random.bool();
        self.injected.update(|count| count + usize::from(strikes));
        strikes
    }
}

impl Faults for Flaky {
    fn enter(&mut self, queued: u32) -> Option<EnterFault> {
        match self.trouble {
            Trouble::Enter(errno) => self
                .strikes()
                .then(|| EnterFault::Fail(io::Error::from_raw_os_error(errno))),
            Trouble::ShortSubmission => {
                (queued > 0 && self.strikes()).then_some(EnterFault::Short(queued / 2))
            }
            Trouble::WouldBlock => None,
        }
    }

    fn would_block(&mut self) -> bool {
        matches!(self.trouble, Trouble::WouldBlock) && self.strikes()
    }
}

/// Accepts, connects, echoes, times out, is killed and writes a file, on each path through the Ring.
pub fn survives(subject: &Subject, trouble: Trouble) {
    let supported = subject.queue().supported_capabilities();
    for path in [
        Capabilities::empty(),
        Capabilities::DIRECT_DATA,
        Capabilities::MULTISHOT_RECV,
    ] {
        let subject = subject
            .with(Capabilities::FILES | (path & supported))
            .without(FILE_SHORTCUTS);
        let injected = Rc::new(Cell::new(0));
        let faults = Flaky {
            trouble,
            random: fastrand::Rng::with_seed(6),
            injected: injected.clone(),
        };
        let ring = subject.tuned_queue(|options| options.depth(4).faults(faults));
        run_on(subject.builder_on(ring), || {
            let (listener, address) = listener();
            let clients =
                [(); 8].map(|()| spawn(move || converse(TcpStream::connect(address).unwrap())));
            for _ in &clients {
                let connection = listener.accept().unwrap();
                spawn(move || io::copy(&mut &connection, &mut &connection).unwrap());
            }
            join_all(clients);
        });
        check(injected.get() > 0, "faults are injected", 0);
    }
}

fn converse(stream: TcpStream) {
    let (stream, mut file) = (Rc::new(stream), file_holding(""));
    for message in pattern(4000).chunks(1000) {
        kill(spawn_on(&stream, |stream| read_some(stream)));
        stream.set_read_timeout(Some(Duration::from_micros(300)));
        fails_with(read_some(&*stream), ErrorKind::TimedOut);
        stream.set_read_timeout(None);
        (&*stream).write_all(message).unwrap();
        reads(&*stream, message);
        file.write_all(message).unwrap();
    }
    stream.shutdown(Shutdown::Write).unwrap();
    reads_to_end(&*stream, "");
    file.rewind().unwrap();
    reads_to_end(&file, pattern(4000));
}
