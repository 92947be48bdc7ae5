//! Driving a queue by hand.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use ringmark_engine::queue::Trigger;
use ringmark_engine::{
    Capabilities, Completion, Descriptor, Interest, OperationQueue, Registration, Request, Status,
    Submitted, Token,
};

use super::{
    Audited, MOMENT, Peer, after, any, check, descriptor_pair, eventually, fail, patience,
    received, recv,
};

impl<Q: OperationQueue> Audited<Q> {
    /// A connected socket. On a capability variant it is registered as a stream would have it.
    pub fn socket(&mut self) -> (Descriptor, Peer) {
        let (descriptor, peer) = descriptor_pair();
        if let Some(capabilities) = self.registers_with {
            let edges = capabilities.contains(Capabilities::EDGE_REGISTRATIONS);
            let trigger = if edges { Trigger::Edge } else { Trigger::Level };
            let multishot = capabilities.contains(Capabilities::MULTISHOT_RECV);
            self.register(&descriptor, Interest::Read, trigger, multishot);
        }
        (descriptor, peer)
    }

    /// Sockets with a pending read each, tagged with their positions.
    pub fn idle_reads(&mut self, count: usize, deadline: Option<Instant>) -> Vec<IdleRead> {
        let start = |tag| {
            let (socket, peer) = self.socket();
            let token = self.start(recv(&socket).tagged(tag).until(deadline));
            IdleRead {
                socket,
                peer,
                token,
            }
        };
        (0..count as u64).map(start).collect()
    }

    #[track_caller]
    pub fn register(
        &mut self,
        descriptor: &Descriptor,
        interest: Interest,
        trigger: Trigger,
        multishot: bool,
    ) {
        let descriptor = descriptor.clone();
        self.add(&Registration {
            descriptor,
            interest,
            trigger,
            multishot,
        })
        .unwrap();
    }

    /// Submits an operation that cannot complete yet.
    #[track_caller]
    pub fn start(&mut self, request: Request) -> Token {
        match self.submit(request) {
            Submitted::Pending(token) => token,
            Submitted::Completed(seen) => {
                fail("the operation is pending", format_args!("{seen:?}"))
            }
        }
    }

    /// Like [`start`](Self::start), with a pass that hands the operation to the backend.
    #[track_caller]
    pub fn launch(&mut self, request: Request) -> Token {
        let token = self.start(request);
        self.pass();
        token
    }

    #[track_caller]
    pub fn cancel_all(&mut self, tokens: impl IntoIterator<Item = Token>) {
        for token in tokens {
            self.cancel(token).unwrap();
        }
    }

    /// Submits an operation that must complete within `submit`.
    #[track_caller]
    pub fn inline(&mut self, request: Request) -> Completion {
        match self.submit(request) {
            Submitted::Completed(completion) => completion,
            Submitted::Pending(_) => fail("submit returns the completion", "it is pending"),
        }
    }

    /// Submits an operation and waits for it. Nothing else may be about to complete.
    #[track_caller]
    pub fn finish(&mut self, request: Request) -> Completion {
        match self.submit(request) {
            Submitted::Completed(completion) => completion,
            Submitted::Pending(_) => self.next(),
        }
    }

    #[track_caller]
    pub fn wait(&mut self, timeout: Option<Duration>, max: usize) -> Vec<Completion> {
        let mut completions = Vec::new();
        self.wait_completions(timeout, max, &mut completions)
            .unwrap();
        completions
    }

    #[track_caller]
    pub fn next(&mut self) -> Completion {
        self.take(1).remove(0)
    }

    #[track_caller]
    pub fn take(&mut self, count: usize) -> Vec<Completion> {
        let (give_up, mut taken) = (after(patience()), Vec::new());
        while taken.len() < count {
            let left = give_up.saturating_duration_since(Instant::now());
            taken.extend(self.wait(Some(left), count - taken.len()));
            if left.is_zero() && taken.len() < count {
                fail(
                    format_args!("completions: {count}"),
                    format_args!("{} after {:?}", taken.len(), patience()),
                );
            }
        }
        taken
    }

    /// One pass, which hands what is staged to the backend. Nothing may complete.
    #[track_caller]
    pub fn pass(&mut self) {
        self.stays_quiet_for(Duration::ZERO);
    }

    #[track_caller]
    pub fn stays_quiet(&mut self) {
        self.stays_quiet_for(MOMENT);
    }

    #[track_caller]
    pub fn stays_quiet_for(&mut self, duration: Duration) {
        let seen = self.wait(Some(duration), usize::MAX);
        check(seen.is_empty(), "no completion", seen);
    }

    /// Waits until nothing is pending. Nothing may be delivered meanwhile.
    #[track_caller]
    pub fn settle_all(&mut self) {
        eventually("the pending count returns to 0", || {
            if self.count_pending() > 0 {
                self.pass();
            }
            self.count_pending() == 0
        });
    }

    /// Lets `cause` finish a pending operation and the queue hear of it, without delivering it.
    ///
    /// An empty Any is older than what follows it, and so takes the only place in one wait.
    #[track_caller]
    pub fn finish_unseen(&mut self, cause: impl FnOnce(&mut Self)) {
        self.start(any([]).tagged(u64::MAX));
        cause(self);
        // A backend's thread needs a moment. If it is late, the operation is merely still in flight.
        std::thread::sleep(MOMENT / 4);
        let first = self.next();
        // A queue may order what ends in one pass as it likes.
        if first.tag != u64::MAX {
            self.restore(first);
            self.next();
        }
    }

    /// Accepts once, as a listener would, and returns the client's address.
    #[track_caller]
    pub fn accept(&mut self, listener: &Descriptor) -> SocketAddr {
        let leftover = listener.accept_leftover();
        super::peer_of(
            leftover.unwrap_or_else(|| super::accepted(self.finish(super::accept(listener)))),
        )
    }

    /// Returns the client whose connection the accept had produced.
    #[track_caller]
    pub fn cancel_a_finished_accept(&mut self, listener: &Descriptor, address: SocketAddr) -> Peer {
        let token = self.launch(super::accept(listener));
        let mut client = None;
        self.finish_unseen(|_| client = Some(Peer::connect(address)));
        self.cancel(token).unwrap();
        client.unwrap()
    }

    /// Reads once, as a stream would: leftovers first, then the queue, then the call if it says Ready.
    #[track_caller]
    pub fn read(&mut self, socket: &Descriptor) -> Vec<u8> {
        let mut into = [0; 4096];
        if let Some(count) = socket.read_leftovers(&mut into, false) {
            return into[..count.unwrap()].to_vec();
        }
        loop {
            let completion = self.finish(recv(socket));
            let is_stale = matches!(completion.status, Status::Ready) && super::would_block(socket);
            if !is_stale {
                return received(completion);
            }
        }
    }

    #[track_caller]
    pub fn expect_bytes(&mut self, socket: &Descriptor, expected: impl AsRef<[u8]>) {
        let mut seen = Vec::new();
        while seen.len() < expected.as_ref().len() {
            match self.read(socket) {
                end if end.is_empty() => break,
                bytes => seen.extend(bytes),
            }
        }
        super::same_bytes(seen, expected);
    }
}

pub struct IdleRead {
    pub socket: Descriptor,
    pub peer: Peer,
    pub token: Token,
}
