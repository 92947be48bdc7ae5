//! From a subject's options to a scheduler.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;

use ringmark_engine::Scheduler;
use ringmark_engine::poll::SelectorKind;
use ringmark_engine::ring::{RingError, UringFeatures};
use ringmark_engine::spec::{Capability, OpenQueue, QueueKind, QueueSpec};
use ringmark_engine::stream::Resolver;

use super::op_cost::Costly;
use crate::error::{Doing, Result};
use crate::runtime::{Shape, ready_on};
use crate::spec::subject::OP_COST;
use crate::workload::SlowResolver;
use crate::{Error, Ready, Subject};

pub fn scheduler(subject: &Subject, shape: Shape) -> Result<(Scheduler, Ready)> {
    let spec = subject.queue().expect("only our subjects run on fibers");
    let open = open(spec)?;
    let ready = Ready {
        fallback: open.fallback.clone(),
        ..ready_on(&interface(spec, &open))
    };
    let mut builder = spec.builder(match subject.values.optional(&OP_COST) {
        Some(cost) => Box::new(Costly::new(open.queue, cost)),
        None => open.queue,
    });
    if let Some(resolver) = shape.resolver {
        builder = builder.resolver(Arc::new(resolver));
    }
    match builder.build() {
        Ok(scheduler) => Ok((scheduler, ready)),
        Err(error) => Err(Error::Unavailable(format!("on {}, {error}", ready.backend))),
    }
}

fn open(spec: QueueSpec) -> Result<OpenQueue> {
    let open = spec.open();
    let cause = open.as_ref().err().and_then(io::Error::get_ref);
    if let Some(RingError::Refused(refusal)) = cause.and_then(|cause| cause.downcast_ref()) {
        return Err(Error::Unavailable(refusal.to_string()));
    }
    let open = open.doing("creating the queue")?;
    // The Ring would do without, and the figures would not be those that were asked for.
    if spec.uses(Capability::FixedFiles) && !open.features.contains(UringFeatures::FIXED_FILES) {
        let why = "fixed-files needs io_uring on Linux 6.13 or later; leave that option out";
        return Err(Error::Unavailable(why.into()));
    }
    Ok(open)
}

/// What really runs, such as `epoll+io_uring`.
fn interface(spec: QueueSpec, open: &OpenQueue) -> String {
    let selector = match spec.selector.unwrap_or_default() {
        SelectorKind::Native if cfg!(target_os = "linux") => "epoll",
        _ => "polling",
    };
    match open.backend {
        None => selector.into(),
        Some(backend) if spec.kind == QueueKind::Mixed => format!("{selector}+{backend}"),
        Some(backend) => backend.to_string(),
    }
}

impl Resolver for SlowResolver {
    fn addresses(&self, host: &str) -> io::Result<Vec<IpAddr>> {
        Ok(vec![self.look_up(host)?])
    }

    fn name(&self, _: IpAddr) -> io::Result<String> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
