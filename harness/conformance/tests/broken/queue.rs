//! A sound queue with one flaw planted in it.

use std::time::{Duration, Instant};
use std::{io, mem, thread};

use ringmark_engine::queue::{Bare, Woken};
use ringmark_engine::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    DropsACompletion,
    DeliversTwice,
    DeliversAfterCancel,
    WakesTwice,
    LosesAnEdge,
    LeaksAnAcceptedDescriptor,
    LosesACancelledConnection,
    LosesACancelledRead,
    ForgetsRestoredBytes,
    FiresTimersEarly,
    EndsWaitsEarly,
    RoundsTimersUp,
    IgnoresDeadlines,
    ReportsTimeoutAsEnd,
    IgnoresMax,
    DeliversNewestFirst,
    ForgetsTags,
    ReusesTokens,
    MiscountsPending,
    MissesDeadlocks,
    OverstatesSends,
    SwapsBuffers,
    LeaksBuffers,
    LeaksAThread,
    KeepsRegistrations,
    Spins,
    Hangs,
    Crashes,
    Panics,
}

pub struct Broken {
    inner: Box<dyn OperationQueue>,
    /// `None` is the control.
    flaw: Option<Flaw>,
    /// Made up, for the next wait.
    extra: Vec<Completion>,
    /// What was submitted, by token.
    submitted: Vec<(Token, Option<Descriptor>)>,
    /// For `ReusesTokens`: a token is a position here, and is handed out again once it is free.
    slots: Vec<Option<(Token, u64)>>,
}

impl Broken {
    /// Flaws in what is performed are planted in the thread backend, the others in the Poll queue.
    pub fn open(performs: bool, flaw: Option<Flaw>) -> io::Result<Self> {
        let inner: Box<dyn OperationQueue> = match performs {
            true => Box::new(Ring::options().backend(BackendKind::Threads).build()?),
            false => Box::new(PollQueue::new()?),
        };
        Ok(Self {
            inner,
            flaw,
            extra: Vec::new(),
            submitted: Vec::new(),
            slots: Vec::new(),
        })
    }

    fn spoil(&mut self, completion: &mut Completion) {
        let Completion {
            operation,
            tag,
            status,
        } = completion;
        match (self.flaw, &mut *status) {
            (Some(Flaw::DeliversTwice), _) => {
                self.extra.push(
                    Request::new(Operation::Timer)
                        .tagged(*tag)
                        .complete(Status::Ready),
                );
            }
            (Some(Flaw::LeaksAnAcceptedDescriptor), Status::Done(Ok(Output::Connection(_)))) => {
                mem::forget(std::net::UdpSocket::bind("127.0.0.1:0"));
            }
            (Some(Flaw::ReportsTimeoutAsEnd), Status::Timeout) => {
                *status = Status::Done(Ok(Output::Count(0)))
            }
            (Some(Flaw::ForgetsTags), _) => *tag = 0,
            (Some(Flaw::OverstatesSends), Status::Done(Ok(Output::Count(count)))) => {
                *count = operation.buffer_mut().map_or(0, |buffer| buffer.len());
            }
            (Some(Flaw::SwapsBuffers), _) => {
                operation
                    .buffer_mut()
                    .into_iter()
                    .for_each(|buffer| *buffer = buffer.to_vec().into());
            }
            (Some(Flaw::ReusesTokens), _) => {
                self.slots
                    .iter_mut()
                    .for_each(|slot| _ = slot.take_if(|(_, its)| its == tag));
            }
            _ => {}
        }
    }
}

impl OperationQueue for Broken {
    fn submit(&mut self, mut request: Request) -> Submitted {
        let (tag, millisecond) = (request.tag, Duration::from_millis(1));
        match (self.flaw, &mut request.operation) {
            (Some(Flaw::FiresTimersEarly), Operation::Timer) => {
                request.deadline = Some(Instant::now())
            }
            (Some(Flaw::RoundsTimersUp), Operation::Timer) => {
                request.deadline = request
                    .deadline
                    .map(|due| due.max(Instant::now() + millisecond));
            }
            (Some(Flaw::IgnoresDeadlines), Operation::Recv { .. }) => request.deadline = None,
            (Some(Flaw::LeaksBuffers), Operation::Recv { buffer, .. }) => {
                mem::forget(buffer.to_vec())
            }
            (Some(Flaw::LeaksAThread), _) => drop(thread::spawn(|| thread::sleep(Duration::MAX))),
            (Some(Flaw::Crashes), _) => std::process::exit(70),
            (Some(Flaw::Panics), _) => panic!("a planted panic"),
            (Some(Flaw::LosesAnEdge), poll @ Operation::Poll { .. }) => {
                // An extra wait uses up what the queue had remembered.
                let extra = Request::new(poll.clone()).after(request.attempt);
                if let Submitted::Pending(token) = self.inner.submit(extra) {
                    self.inner.cancel(token).unwrap();
                }
            }
            _ => {}
        }
        let descriptor = request.operation.descriptor().cloned();
        let submitted = self.inner.submit(request);
        let Submitted::Pending(token) = submitted else {
            return submitted;
        };
        match self.flaw {
            Some(Flaw::LosesACancelledRead | Flaw::LosesACancelledConnection) => {
                self.submitted.push((token, descriptor))
            }
            Some(Flaw::ReusesTokens) => {
                self.slots.push(None);
                let free = self.slots.iter().position(Option::is_none).unwrap();
                self.slots[free] = Some((token, tag));
                return Submitted::Pending(Token(free as u64));
            }
            _ => {}
        }
        submitted
    }

    fn submit_bare(
        &mut self,
        it: &Descriptor,
        interest: Interest,
        after: ringmark_engine::Attempt,
        tag: u32,
    ) -> Bare {
        match self.flaw {
            None | Some(Flaw::WakesTwice) => self.inner.submit_bare(it, interest, after, tag),
            // The other flaws are in operations.
            Some(_) => Bare::Declined,
        }
    }

    fn take_woken(&mut self, woken: &mut Vec<Woken>) {
        self.inner.take_woken(woken);
        if self.flaw == Some(Flaw::WakesTwice) {
            woken.extend_from_within(..);
        }
    }

    fn cancel(&mut self, token: Token) -> Result<(), QueueError> {
        match self.flaw {
            Some(Flaw::DeliversAfterCancel) => return Ok(()),
            Some(Flaw::ReusesTokens) => {
                return self.slots[token.0 as usize]
                    .take()
                    .map_or(Ok(()), |(token, _)| self.inner.cancel(token));
            }
            _ => self.inner.cancel(token)?,
        }
        for (_, descriptor) in self.submitted.extract_if(.., |(its, _)| *its == token) {
            let Some(descriptor) = descriptor else {
                continue;
            };
            // Throws away what the cancelled operation has taken, or is about to.
            let again = match descriptor.kind() {
                DescriptorKind::Listener => Operation::Accept { descriptor },
                _ => Operation::Recv {
                    descriptor,
                    buffer: vec![0; 6].into(),
                    peek: false,
                },
            };
            if let Submitted::Pending(_) = self.inner.submit(Request::new(again)) {
                self.inner.wait_completions(None, 1, &mut Vec::new())?;
            }
        }
        Ok(())
    }

    fn add(&mut self, registration: &Registration) -> Result<(), QueueError> {
        self.inner.add(registration)
    }

    fn remove(&mut self, descriptor: &Descriptor, interest: Interest) -> Result<(), QueueError> {
        match self.flaw {
            Some(Flaw::KeepsRegistrations) => Ok(()),
            _ => self.inner.remove(descriptor, interest),
        }
    }

    fn wait_completions(
        &mut self,
        mut timeout: Option<Duration>,
        mut max: usize,
        completions: &mut Vec<Completion>,
    ) -> Result<(), QueueError> {
        if !self.extra.is_empty() {
            completions.append(&mut self.extra);
            return Ok(());
        }
        match self.flaw {
            Some(Flaw::EndsWaitsEarly) => timeout = Some(Duration::ZERO),
            Some(Flaw::IgnoresMax) => max = usize::MAX,
            Some(Flaw::Hangs) => thread::sleep(Duration::MAX),
            Some(Flaw::Spins) => {
                let (started, timeout) = (Instant::now(), timeout.replace(Duration::ZERO));
                let spin = || while timeout.is_some_and(|timeout| started.elapsed() < timeout) {};
                // On an overloaded machine, one thread would get too little of a CPU to show.
                thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(spin))));
            }
            _ => {}
        }
        let mut new = Vec::new();
        match self.inner.wait_completions(timeout, max, &mut new) {
            Err(QueueError::Deadlock) if self.flaw == Some(Flaw::MissesDeadlocks) => {}
            waited => waited?,
        }
        new.iter_mut().for_each(|completion| self.spoil(completion));
        match self.flaw {
            Some(Flaw::DropsACompletion) => drop(new.pop()),
            Some(Flaw::DeliversNewestFirst) => new.reverse(),
            _ => {}
        }
        completions.append(&mut new);
        Ok(())
    }

    fn count_pending(&self) -> usize {
        self.inner.count_pending() + usize::from(self.flaw == Some(Flaw::MiscountsPending))
    }

    fn default_capabilities(&self) -> Capabilities {
        self.inner.default_capabilities()
    }

    fn supported_capabilities(&self) -> Capabilities {
        self.inner.supported_capabilities()
    }

    fn only_waits(&self) -> bool {
        self.inner.only_waits()
    }

    fn settle(&mut self, descriptor: &Descriptor) -> Result<(), QueueError> {
        self.inner.settle(descriptor)
    }

    fn restore(&mut self, completion: Completion) {
        if self.flaw != Some(Flaw::ForgetsRestoredBytes) {
            self.inner.restore(completion);
        }
    }
}
