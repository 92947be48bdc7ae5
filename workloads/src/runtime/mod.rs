//! The entry points of a subject's process, and an adapter for each runtime.

#[cfg(test)]
mod faults;
mod fibers;
mod interface;
mod job;
#[cfg(all(feature = "peers", target_os = "linux"))]
mod peers;
#[cfg(not(all(feature = "peers", target_os = "linux")))]
#[path = "peers/absent.rs"]
mod peers;
mod tokio;
mod waker_signal;

pub(crate) use interface::{EachTime, File, Runtime, Shape, Signal, Stream, StreamSet};
pub(crate) use job::in_one_poll;
use job::{Duty, Job, Outcome};
#[cfg(all(feature = "peers", target_os = "linux"))]
pub use peers::run_with_sqpoll;
pub(crate) use ringmark_engine::queue::SyncScope;
use waker_signal::WakerSignal;

use crate::spec::subject::{PLANT, SLOW};
use crate::{Driver, Error, Load, Plant, Ready, Setting, Subject, SubjectKind, Summary, Workload};

fn launch(subject: &Subject, shape: Shape, duty: Duty<'_>) -> Result<Outcome, Error> {
    let job = Job {
        shape,
        slow: subject.values.optional(&SLOW),
        plant: subject.values.optional(&PLANT).and_then(Plant::named),
        duty,
    };
    match subject.kind() {
        SubjectKind::Tokio => tokio::launch(job),
        SubjectKind::Compio
        | SubjectKind::Monoio
        | SubjectKind::RawEpoll
        | SubjectKind::RawUring => peers::launch(subject, job),
        SubjectKind::Exec | SubjectKind::Cmd => Err(Error::Unsupported(format!(
            "{subject} is a program of its own"
        ))),
        SubjectKind::Ours(_) => fibers::launch(subject, job),
    }
}

fn ready_on(backend: &str) -> Ready {
    Ready {
        backend: backend.to_owned(),
        fallback: None,
        port: None,
    }
}

/// Starts the subject's runtime and stops it again, to learn whether this machine has it.
pub fn probe(subject: &Subject) -> Result<Ready, Error> {
    match launch(subject, Shape::default(), Duty::Probe)? {
        Outcome::Probed(ready) => Ok(ready),
        Outcome::Ran(_) => unreachable!("a probe runs no round"),
    }
}

/// Runs one round of a [`Load::Inside`] workload on this thread.
///
/// Pin the thread first: the threads that the subject starts inherit its CPUs.
pub fn run(
    subject: &Subject,
    workload: &Workload,
    setting: &Setting,
    driver: &mut dyn Driver,
) -> Result<Summary, Error> {
    if workload.needs().load == Load::Client {
        return Err(Error::Unsupported(format!("{workload} needs a client")));
    }
    let summary = perform(subject, workload, setting, driver)?;
    // A planted slowdown adds time in which nothing waits.
    let slowed = subject.values.optional::<f64>(&SLOW).is_some();
    Ok(Summary {
        in_flight: workload.needs().in_flight.filter(|_| !slowed),
        ..summary
    })
}

/// Makes this thread the server of a [`Load::Client`] workload, and tells the driver its port. It
/// returns only if it fails.
pub fn serve(
    subject: &Subject,
    workload: &Workload,
    setting: &Setting,
    driver: &mut dyn Driver,
) -> Error {
    perform(subject, workload, setting, driver).expect_err("a server ends only by failing")
}

fn perform(
    subject: &Subject,
    workload: &Workload,
    setting: &Setting,
    driver: &mut dyn Driver,
) -> Result<Summary, Error> {
    workload.check_subject(subject)?;
    let duty = Duty::Round(&workload.plan, setting, driver);
    Ok(launch(subject, workload.needs().shape, duty)?.into_summary())
}

/// The system calls that the subject has made in this process so far, if it counts them. Any
/// thread may ask, which is how those of a server are read.
pub fn system_calls(subject: &Subject) -> Option<u64> {
    subject.kind().is_ours().then(ringmark_engine::system_calls)
}
