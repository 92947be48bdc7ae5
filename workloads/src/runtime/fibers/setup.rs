//! From a subject's options to a scheduler.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;

use ringmark_engine::poll::SelectorKind;
use ringmark_engine::ring::{RingError, UringFeatures};
use ringmark_engine::stream::Resolver;
use ringmark_engine::{
    BackendKind, MixedQueue, OperationQueue, PollQueue, Ring, Scheduler, SchedulerBuilder,
};

use super::op_cost::Costly;
use crate::error::{Doing, Result};
use crate::runtime::{Shape, ready_on};
use crate::spec::subject::OP_COST;
use crate::workload::SlowResolver;
use crate::{Error, Ready, Subject, SubjectKind};

pub fn scheduler(subject: &Subject, shape: Shape) -> Result<(Scheduler, Ready)> {
    let (builder, ready) = on_its_queue(subject)?;
    // What is not given is left to the engine, so that its defaults are what is measured.
    let mut builder = builder
        .enable(subject.capabilities_switched(true))
        .disable(subject.capabilities_switched(false));
    if let Some(resolver) = shape.resolver {
        builder = builder.resolver(Arc::new(resolver));
    }
    match builder.build() {
        Ok(scheduler) => Ok((scheduler, ready)),
        Err(error) => Err(Error::Unavailable(format!("on {}, {error}", ready.backend))),
    }
}

fn on_its_queue(subject: &Subject) -> Result<(SchedulerBuilder, Ready)> {
    let on_ring =
        |backend| ring(subject, backend).map(|(ring, ready)| (builder(subject, ring), ready));
    match subject.kind() {
        SubjectKind::Poll => poll(subject).map(|(poll, ready)| (builder(subject, poll), ready)),
        SubjectKind::Uring => on_ring(Some(BackendKind::IoUring)),
        SubjectKind::Threads => on_ring(Some(BackendKind::Threads)),
        SubjectKind::Ring => on_ring(None),
        SubjectKind::Mixed => {
            let ((poll, outer), (ring, inner)) = (poll(subject)?, ring(subject, None)?);
            let queue = MixedQueue::new(poll, ring).doing("embedding the Ring")?;
            Ok((
                builder(subject, queue),
                Ready {
                    backend: format!("{}+{}", outer.backend, inner.backend),
                    ..inner
                },
            ))
        }
        SubjectKind::Iocp => on_ring(Some(BackendKind::Iocp)),
        _ => unreachable!("{subject} is not ours"),
    }
}

fn builder(subject: &Subject, queue: impl OperationQueue + 'static) -> SchedulerBuilder {
    match subject.values.optional(&OP_COST) {
        Some(cost) => Scheduler::builder(Costly::new(queue, cost)),
        None => Scheduler::builder(queue),
    }
}

fn poll(subject: &Subject) -> Result<(PollQueue, Ready)> {
    let selector = subject.selector();
    let native = selector == SelectorKind::Native;
    let queue = PollQueue::with_selector(selector).doing("creating the Poll queue")?;
    Ok((
        queue,
        ready_on(if native && cfg!(target_os = "linux") {
            "epoll"
        } else {
            "polling"
        }),
    ))
}

fn ring(subject: &Subject, backend: Option<BackendKind>) -> Result<(Ring, Ready)> {
    let mut options = Ring::options()
        .kernel(subject.kernel())
        .fixed_files(subject.fixed_files());
    if let Some(depth) = subject.depth() {
        options = options.depth(depth);
    }
    if let Some(backend) = backend {
        options = options.backend(backend);
    }
    let ring = match options.build() {
        Err(RingError::Refused(refusal)) => return Err(Error::Unavailable(refusal.to_string())),
        outcome => outcome.doing("creating the Ring")?,
    };
    if subject.fixed_files() && !ring.uring_features().contains(UringFeatures::FIXED_FILES) {
        let why = "fixed-files needs io_uring on Linux 6.13 or later; leave that option out";
        return Err(Error::Unavailable(why.into()));
    }
    let fallback = ring.fallback_reason().map(ToString::to_string);
    let ready = Ready {
        fallback,
        ..ready_on(&ring.backend().to_string())
    };
    Ok((ring, ready))
}

impl Resolver for SlowResolver {
    fn addresses(&self, host: &str) -> io::Result<Vec<IpAddr>> {
        Ok(vec![self.look_up(host)?])
    }

    fn name(&self, _: IpAddr) -> io::Result<String> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
