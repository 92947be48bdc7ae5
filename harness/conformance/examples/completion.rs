//! A completion queue of one's own: it performs operations on sockets and pipes, and answers Done.
//!
//! A real one hands them to a kernel, which may still perform one after its cancel. This one makes
//! the calls itself, but keeps that difficulty: a cancelled operation stays, as an orphan, until
//! the next pass has tried it once more. It sleeps on a Poll queue.
//!
//! `cargo test -p ringmark-conformance --example completion` runs the suite on it.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use ringmark_engine::queue::*;
use ringmark_engine::{PollQueue, Scheduler, TcpListener, TcpStream, spawn};

struct Performer {
    waiter: PollQueue,
    /// Tokens are never reused, so a late cancel is harmless.
    last_token: u64,
    running: BTreeMap<u64, Request>,
    /// Each freezes its direction of the descriptor, so that no stream's own call overtakes it.
    orphans: Vec<(Request, Frozen)>,
    /// Oldest first.
    finished: Vec<(u64, Completion)>,
}

/// The readiness that the operation needs, if it is one that this queue performs.
fn need(operation: &Operation) -> Option<Operation> {
    let (descriptor, interest) = operation.readiness()?;
    let descriptor = descriptor.clone();
    let is_performed = !matches!(operation, Operation::Poll { .. });
    is_performed.then_some(Operation::Poll {
        descriptor,
        interest,
    })
}

fn try_to_perform(request: &mut Request) -> Option<Status> {
    need(&request.operation)?;
    if let Some(status) = request.operation.take_leftovers() {
        return Some(status);
    }
    let result = request.operation.try_now(request.attempt);
    request.attempt = Attempt::WouldBlock;
    let would_block = matches!(&result, Err(error) if error.kind() == io::ErrorKind::WouldBlock);
    (!would_block).then_some(Status::Done(result))
}

impl Performer {
    fn new() -> io::Result<Self> {
        Ok(Self {
            waiter: PollQueue::new()?,
            last_token: 0,
            running: BTreeMap::new(),
            orphans: Vec::new(),
            finished: Vec::new(),
        })
    }

    /// What an orphan takes goes among its descriptor's leftovers. Only then does that thaw.
    fn settle_orphans(&mut self) {
        for (mut orphan, _frozen) in self.orphans.drain(..) {
            if let Some(status) = try_to_perform(&mut orphan) {
                orphan.complete(status).salvage();
            }
        }
    }

    /// Tries every operation, and sleeps for at most `timeout` if that ends none.
    fn pass(&mut self, mut timeout: Option<Duration>) -> Result<(), QueueError> {
        let (mut ended, mut waits, mut woken) = (Vec::new(), Vec::new(), Vec::new());
        for (&token, request) in &mut self.running {
            if let Some(status) = try_to_perform(request) {
                ended.push((token, status));
                continue;
            }
            let wait = need(&request.operation).unwrap_or_else(|| request.operation.clone());
            match (self.waiter).submit(Request::new(wait).until(request.deadline).tagged(token)) {
                Submitted::Pending(wait) => waits.push(wait),
                Submitted::Completed(completion) => woken.push(completion),
            }
        }
        if !(ended.is_empty() && woken.is_empty()) {
            timeout = Some(Duration::ZERO);
        }
        let waited = (self.waiter).wait_completions(timeout, usize::MAX, &mut woken);
        (waits.into_iter()).try_for_each(|wait| self.waiter.cancel(wait))?;
        for Completion { tag, status, .. } in woken {
            // Readiness for a call only brings the next pass.
            if !matches!(status, Status::Done(Ok(_)))
                || need(&self.running[&tag].operation).is_none()
            {
                ended.push((tag, status));
            }
        }
        for (token, status) in ended {
            let request = self.running.remove(&token);
            (self.finished).extend(request.map(|request| (token, request.complete(status))));
        }
        waited
    }
}

impl OperationQueue for Performer {
    fn submit(&mut self, request: Request) -> Submitted {
        self.last_token += 1;
        self.running.insert(self.last_token, request);
        Submitted::Pending(Token(self.last_token))
    }

    fn cancel(&mut self, Token(token): Token) -> Result<(), QueueError> {
        if let Some(request) = self.running.remove(&token)
            && let Some((descriptor, interest)) = request.operation.direction()
        {
            let frozen = descriptor.freeze(interest);
            self.orphans.push((request, frozen));
        }
        let unseen = self.finished.extract_if(.., |(its, _)| *its == token);
        unseen.for_each(|(_, completion)| completion.salvage());
        Ok(())
    }

    fn wait_completions(
        &mut self,
        timeout: Option<Duration>,
        max: usize,
        completions: &mut Vec<Completion>,
    ) -> Result<(), QueueError> {
        if max == 0 {
            return Err(QueueError::ZeroMax);
        }
        let (started, had_orphans) = (Instant::now(), !self.orphans.is_empty());
        self.settle_orphans();
        while self.finished.is_empty() {
            let left = timeout.map(|timeout| timeout.saturating_sub(started.elapsed()));
            match self.pass(left) {
                Err(QueueError::Deadlock) if had_orphans => break,
                Ok(()) if left == Some(Duration::ZERO) => break,
                passed => passed?,
            }
        }
        let delivered = self.finished.drain(..max.min(self.finished.len()));
        completions.extend(delivered.map(|(_, completion)| completion));
        Ok(())
    }

    fn count_pending(&self) -> usize {
        self.running.len() + self.orphans.len() + self.finished.len()
    }

    fn supported_capabilities(&self) -> Capabilities {
        Capabilities::DIRECT_DATA
    }

    fn settle(&mut self, _: &Descriptor) -> Result<(), QueueError> {
        self.settle_orphans();
        Ok(())
    }
}

/// A stream outlives its queue, and loses nothing.
impl Drop for Performer {
    fn drop(&mut self) {
        (self.finished.drain(..).rev()).for_each(|(_, completion)| completion.salvage());
    }
}

fn main() -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let greeting = Scheduler::new(Performer::new()?).block_on(|| {
        let client = TcpStream::connect(listener.local_addr()?)?;
        spawn(move || listener.accept()?.write_all(b"hello through completions"));
        io::read_to_string(client)
    })??;
    writeln!(io::stdout(), "{greeting}")
}

#[cfg(unix)]
#[test]
fn keeps_the_contract() {
    use ringmark_conformance::{Subject, Suite};

    Suite::in_test(vec![Subject::custom("performer", Performer::new)]).assert_passes();
}
