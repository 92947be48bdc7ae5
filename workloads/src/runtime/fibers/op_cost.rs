//! `op-cost`: a queue that charges for every submission, as a provider written in a script does.

use std::time::Duration;

use ringmark_engine::queue::{Bare, Woken};
use ringmark_engine::{
    Attempt, Capabilities, Completion, Descriptor, Interest, OperationQueue, QueueError,
    Registration, Request, Submitted, Token,
};

use crate::slow::Spender;

pub struct Costly<Q> {
    queue: Q,
    cost: Duration,
    spender: Spender,
}

impl<Q> Costly<Q> {
    pub fn new(queue: Q, cost: Duration) -> Self {
        Self {
            queue,
            cost,
            spender: Spender::default(),
        }
    }
}

impl<Q: OperationQueue> OperationQueue for Costly<Q> {
    fn submit(&mut self, request: Request) -> Submitted {
        self.spender.spend(self.cost);
        self.queue.submit(request)
    }

    fn submit_bare(
        &mut self,
        it: &Descriptor,
        interest: Interest,
        after: Attempt,
        tag: u32,
    ) -> Bare {
        self.spender.spend(self.cost);
        self.queue.submit_bare(it, interest, after, tag)
    }

    fn take_woken(&mut self, woken: &mut Vec<Woken>) {
        self.queue.take_woken(woken);
    }

    fn cancel(&mut self, token: Token) -> Result<(), QueueError> {
        self.queue.cancel(token)
    }

    fn add(&mut self, registration: &Registration) -> Result<(), QueueError> {
        self.queue.add(registration)
    }

    fn remove(&mut self, descriptor: &Descriptor, interest: Interest) -> Result<(), QueueError> {
        self.queue.remove(descriptor, interest)
    }

    fn wait_completions(
        &mut self,
        timeout: Option<Duration>,
        max: usize,
        completions: &mut Vec<Completion>,
    ) -> Result<(), QueueError> {
        self.queue.wait_completions(timeout, max, completions)
    }

    fn count_pending(&self) -> usize {
        self.queue.count_pending()
    }

    fn default_capabilities(&self) -> Capabilities {
        self.queue.default_capabilities()
    }

    fn supported_capabilities(&self) -> Capabilities {
        self.queue.supported_capabilities()
    }

    fn automatic_capabilities(&self) -> Capabilities {
        self.queue.automatic_capabilities()
    }

    fn only_waits(&self) -> bool {
        self.queue.only_waits()
    }

    fn settle(&mut self, descriptor: &Descriptor) -> Result<(), QueueError> {
        self.queue.settle(descriptor)
    }

    fn restore(&mut self, completion: Completion) {
        self.queue.restore(completion);
    }
}
