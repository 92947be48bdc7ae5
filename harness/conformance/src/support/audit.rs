//! The wrapper that holds every case's queue to the rules that are always in force.

use std::collections::BTreeMap;
use std::rc::{Rc, Weak};
use std::time::{Duration, Instant};

use ringmark_engine::queue::{Bare, Woken};
use ringmark_engine::{
    Attempt, Capabilities, Completion, Descriptor, DescriptorKind, Interest, Operation,
    OperationQueue, QueueError, Registration, Request, Status, Submitted, Token,
};

use super::{Kind, Log, check, fail, same};

/// Checks that each operation ends exactly once, never early, and comes back with its buffer.
///
/// When it is dropped, nothing may be left pending once the orphans have settled.
pub struct Audited<Q: OperationQueue = Box<dyn OperationQueue>> {
    pub inner: Q,
    /// By serial number, which stands in for the tag inside the queue.
    open: BTreeMap<u64, Open>,
    serials: BTreeMap<u64, u64>,
    submitted: u64,
    log: Weak<Log>,
    ends_unsettled: bool,
    /// Set if the case's sockets are registered, as a stream with these capabilities would.
    pub(super) registers_with: Option<Capabilities>,
}

struct Open {
    tag: u64,
    token: Option<Token>,
    kind: Kind,
    deadline: Option<Instant>,
    buffer: Option<(*const u8, usize)>,
}

fn buffer_of(operation: &mut Operation) -> Option<(*const u8, usize)> {
    let buffer = operation.buffer_mut().filter(|buffer| !buffer.is_empty());
    buffer.map(|buffer| (buffer.as_ptr(), buffer.len()))
}

impl<Q: OperationQueue> Audited<Q> {
    pub fn new(inner: Q) -> Self {
        Self {
            inner,
            open: BTreeMap::new(),
            serials: BTreeMap::new(),
            submitted: 0,
            log: Weak::new(),
            ends_unsettled: false,
            registers_with: None,
        }
    }

    /// Call it before the first submission.
    pub fn start_log(&mut self) -> Rc<Log> {
        let log = Rc::default();
        self.log = Rc::downgrade(&log);
        log
    }

    /// For cases about teardown: it will be dropped with whatever is in flight.
    pub fn unsettled(mut self) -> Self {
        self.ends_unsettled = true;
        self
    }

    fn note(&self, write: impl FnOnce(&Log)) {
        if let Some(log) = self.log.upgrade() {
            write(&log);
            log.pending.set(self.inner.count_pending());
        }
    }

    fn close(&mut self, serial: u64) -> Option<Open> {
        let open = self.open.remove(&serial)?;
        open.token.and_then(|token| self.serials.remove(&token.0));
        Some(open)
    }

    fn receive(&mut self, completion: &mut Completion, inline: bool) {
        let serial = completion.tag;
        let Some(open) = self.close(serial) else {
            fail(
                "one completion for each operation, with its tag, and none after a cancel",
                format_args!("{completion:?}"),
            );
        };
        completion.tag = open.tag;
        same(
            "the operation that came back",
            Kind::of(&completion.operation),
            open.kind,
        );
        let timed_out = matches!(completion.status, Status::Timeout);
        if timed_out
            || (open.kind == Kind::Timer && matches!(completion.status, Status::Done(Ok(_))))
        {
            let early = open
                .deadline
                .map(|due| due.saturating_duration_since(Instant::now()));
            check(
                early == Some(Duration::ZERO),
                "no Timer and no Timeout before its deadline",
                format_args!("{completion:?}, early by {early:?}"),
            );
        }
        let kind = completion.operation.descriptor().map(Descriptor::kind);
        if !(timed_out && kind == Some(DescriptorKind::File)) {
            same(
                "the buffer that came back",
                buffer_of(&mut completion.operation),
                open.buffer,
            );
        }
        self.note(|log| log.note_answer(serial, &completion.status, inline));
    }
}

impl<Q: OperationQueue> OperationQueue for Audited<Q> {
    fn submit(&mut self, mut request: Request) -> Submitted {
        let serial = self.submitted;
        self.submitted += 1;
        self.note(|log| log.note_submission(&request));
        let open = self.open.entry(serial).or_insert(Open {
            tag: request.tag,
            token: None,
            kind: Kind::of(&request.operation),
            deadline: request.deadline,
            buffer: buffer_of(&mut request.operation),
        });
        let mut submitted = self.inner.submit(request.tagged(serial));
        match &mut submitted {
            Submitted::Pending(token) => {
                open.token = Some(*token);
                let is_new = self.serials.insert(token.0, serial).is_none();
                check(is_new, "a token that no pending operation has", token);
                self.note(|_| {});
            }
            Submitted::Completed(completion) => self.receive(completion, true),
        }
        submitted
    }

    fn submit_bare(
        &mut self,
        it: &Descriptor,
        interest: Interest,
        after: Attempt,
        tag: u32,
    ) -> Bare {
        let (bare, serial) = (
            self.inner.submit_bare(it, interest, after, tag),
            self.submitted,
        );
        if bare == Bare::Declined {
            return bare;
        }
        self.submitted += 1;
        self.note(|log| log.note_bare(interest));
        if let Bare::Pending(token) = bare {
            let is_new = self.serials.insert(token.0, serial).is_none();
            check(is_new, "a token that no pending operation has", token);
            let open = Open {
                tag: tag.into(),
                token: Some(token),
                kind: Kind::Bare,
                deadline: None,
                buffer: None,
            };
            self.open.insert(serial, open);
        } else {
            self.note(|log| log.note_answer(serial, &Status::Ready, true));
        }
        bare
    }

    fn take_woken(&mut self, woken: &mut Vec<Woken>) {
        let before = woken.len();
        self.inner.take_woken(woken);
        for it in &woken[before..] {
            let serial = self.serials.get(&it.token.0).copied();
            let open = serial.and_then(|serial| self.close(serial));
            check(
                open.is_some_and(|open| open.kind == Kind::Bare && open.tag == u64::from(it.tag)),
                "one wake-up for each bare wait, with its tag, and none after a cancel",
                it,
            );
            serial
                .inspect(|&serial| self.note(|log| log.note_answer(serial, &Status::Ready, false)));
        }
    }

    fn cancel(&mut self, token: Token) -> Result<(), QueueError> {
        self.inner.cancel(token)?;
        if let Some(&serial) = self.serials.get(&token.0) {
            self.close(serial);
        }
        self.note(|_| {});
        Ok(())
    }

    fn add(&mut self, registration: &Registration) -> Result<(), QueueError> {
        self.note(|log| log.note_registration(registration));
        self.inner.add(registration)
    }

    fn remove(&mut self, descriptor: &Descriptor, interest: Interest) -> Result<(), QueueError> {
        self.note(|log| log.removed.borrow_mut().push(interest));
        self.inner.remove(descriptor, interest)
    }

    fn wait_completions(
        &mut self,
        timeout: Option<Duration>,
        max: usize,
        completions: &mut Vec<Completion>,
    ) -> Result<(), QueueError> {
        let before = completions.len();
        let waited = self.inner.wait_completions(timeout, max, completions);
        let new = &mut completions[before..];
        check(
            new.len() <= max,
            "no more completions than the wait's max",
            new.len(),
        );
        new.iter_mut()
            .for_each(|completion| self.receive(completion, false));
        let (pending, open) = (self.inner.count_pending(), self.open.len());
        check(
            pending >= open,
            "every operation is counted as pending until it is delivered",
            format_args!("{pending} counted, {open} undelivered"),
        );
        self.note(|_| {});
        waited
    }

    fn count_pending(&self) -> usize {
        self.inner.count_pending()
    }

    fn default_capabilities(&self) -> Capabilities {
        self.inner.default_capabilities()
    }

    fn supported_capabilities(&self) -> Capabilities {
        self.inner.supported_capabilities()
    }

    fn automatic_capabilities(&self) -> Capabilities {
        self.inner.automatic_capabilities()
    }

    fn only_waits(&self) -> bool {
        self.inner.only_waits()
    }

    fn settle(&mut self, descriptor: &Descriptor) -> Result<(), QueueError> {
        let settled = self.inner.settle(descriptor);
        self.note(|_| {});
        settled
    }

    fn restore(&mut self, completion: Completion) {
        self.inner.restore(completion);
    }
}

impl<Q: OperationQueue> Drop for Audited<Q> {
    fn drop(&mut self) {
        if !self.ends_unsettled {
            let left: Vec<_> = self.open.values().map(|open| open.kind).collect();
            same("operations that never ended", left, []);
            self.settle_all();
        }
    }
}
