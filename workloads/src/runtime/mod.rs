//! The entry points of a subject's process, and an adapter for each runtime.

mod interface;
mod tokio;
mod waker_signal;

use std::convert::Infallible;

pub(crate) use interface::{File, Runtime, Signal, Stream};
use waker_signal::WakerSignal;

use crate::error::Result;
use crate::round::Round;
use crate::spec::subject::SLOW;
use crate::workload::{Plan, Serve};
use crate::{Driver, Error, Ready, Setting, Subject, SubjectKind, Summary, Workload};

/// Something to do on whichever runtime a subject names.
trait Job {
    type Output;

    async fn run<R: Runtime>(self, runtime: R, ready: Ready) -> Result<Self::Output>;
}

fn launch<J: Job>(subject: &Subject, job: J) -> Result<J::Output> {
    match subject.kind() {
        SubjectKind::Tokio => tokio::launch(job),
        SubjectKind::Exec => Err(Error::Unsupported(format!(
            "{subject} is a program of its own"
        ))),
        _ => Err(Error::Unavailable(format!(
            "this build has no adapter for {}",
            subject.name()
        ))),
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
pub fn probe(subject: &Subject) -> std::result::Result<Ready, Error> {
    struct Probe;

    impl Job for Probe {
        type Output = Ready;

        async fn run<R: Runtime>(self, _: R, ready: Ready) -> Result<Ready> {
            Ok(ready)
        }
    }

    launch(subject, Probe)
}

/// Runs one round of a [`Load::Inside`](crate::Load::Inside) workload on this thread.
///
/// Pin the thread first: the threads that the subject starts inherit its CPUs.
pub fn run(
    subject: &Subject,
    workload: &Workload,
    setting: &Setting,
    driver: &mut dyn Driver,
) -> std::result::Result<Summary, Error> {
    struct OneRound<'a>(&'a Plan, &'a Setting, &'a mut dyn Driver, Option<f64>);

    impl Job for OneRound<'_> {
        type Output = Summary;

        async fn run<R: Runtime>(self, runtime: R, ready: Ready) -> Result<Summary> {
            let Self(plan, setting, driver, slow) = self;
            plan.run(
                &runtime,
                Round {
                    setting,
                    driver,
                    ready,
                    slow,
                },
            )
            .await
        }
    }

    workload.check_subject(subject)?;
    launch(
        subject,
        OneRound(
            &workload.plan,
            setting,
            driver,
            subject.values.optional(&SLOW),
        ),
    )
}

/// Makes this thread the echo server of a [`Load::Client`](crate::Load::Client) workload, and
/// tells `listening` its port. It returns only if it fails.
pub fn echo(subject: &Subject, workload: &Workload, listening: impl FnOnce(Ready)) -> Error {
    struct Echo<F>(Serve, Option<f64>, F);

    impl<F: FnOnce(Ready)> Job for Echo<F> {
        type Output = Infallible;

        async fn run<R: Runtime>(self, runtime: R, ready: Ready) -> Result<Infallible> {
            let Self(serve, slow, listening) = self;
            serve
                .echo(&runtime, slow, |port| {
                    listening(Ready {
                        port: Some(port),
                        ..ready
                    })
                })
                .await
        }
    }

    let Err(error) = workload.check_subject(subject).and_then(|()| {
        let job = Echo(
            workload.plan.served()?,
            subject.values.optional(&SLOW),
            listening,
        );
        launch(subject, job)
    });
    error
}

/// The system calls that the subject has made in this process so far, if it counts them. Any
/// thread may ask, which is how those of an [`echo`] server are read.
pub fn system_calls(_subject: &Subject) -> Option<u64> {
    None
}
