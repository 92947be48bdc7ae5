//! The subjects behind the cargo feature `peers`: two more runtimes, and two hand-written loops.

#[allow(unsafe_code)]
mod buffer_ring;
#[allow(unsafe_code)]
mod compio;
mod monoio;
mod party;
mod raw_epoll;
#[allow(unsafe_code)]
mod raw_uring;
mod uring_tuning;

use std::io;

use self::uring_tuning::Tuning;
use super::{Duty, Job, Outcome, Shape};
use crate::error::Result;
use crate::spec::subject::{MULTISHOT_ACCEPT, MULTISHOT_RECV};
use crate::{Driver, Error, Setting, Subject, SubjectKind, Summary, Workload};

/// Copying out of a buffer ring costs less than the submission that it saves at 2 KiB, and more at 16 KiB.
const SMALL_READ: usize = 10 << 10;

pub fn launch(subject: &Subject, job: Job<'_>) -> Result<Outcome> {
    let pool = Pool::of(subject, job.shape);
    match subject.kind() {
        SubjectKind::Compio => compio::launch(pool, subject.values.get(&MULTISHOT_ACCEPT), job),
        SubjectKind::Monoio => monoio::launch(job),
        SubjectKind::RawEpoll => raw_epoll::launch(job),
        SubjectKind::RawUring => raw_uring::launch(Tuning::of(subject, pool), job),
        _ => unreachable!("{subject} is no peer"),
    }
}

/// As [`run`](crate::run) on `raw-uring`, with a kernel thread on `cpu` that polls for submissions.
///
/// It is no subject, since a subject has one CPU. The connections stay open until the process ends.
pub fn run_with_sqpoll(
    cpu: u32,
    workload: &Workload,
    setting: &Setting,
    driver: &mut dyn Driver,
) -> std::result::Result<Summary, Error> {
    let subject = "raw-uring".parse().expect("it is in the catalogue");
    workload.check_subject(&subject)?;
    let shape = workload.needs().shape;
    let tuning = Tuning {
        sqpoll: Some(cpu),
        ..Tuning::of(&subject, Pool::of(&subject, shape))
    };
    let job = Job {
        shape,
        slow: None,
        plant: None,
        duty: Duty::Round(&workload.plan, setting, driver),
    };
    raw_uring::launch(tuning, job).map(Outcome::into_summary)
}

/// The buffers of a multishot receive.
#[derive(Clone, Copy)]
struct Pool {
    /// A power of two.
    count: u16,
    size: usize,
}

impl Pool {
    fn of(subject: &Subject, shape: Shape) -> Option<Self> {
        let multishot = subject
            .values
            .optional(&MULTISHOT_RECV)
            .unwrap_or(shape.read_size <= SMALL_READ);
        multishot.then(|| Self::fitting(shape))
    }

    /// One buffer for each stream, up to 64 MiB.
    fn fitting(shape: Shape) -> Self {
        let size = shape.read_size.max(64);
        let affordable = 1 << ((64 << 20) / size).ilog2();
        Self {
            count: shape
                .streams
                .next_power_of_two()
                .min(affordable)
                .clamp(8, 1 << 15) as u16,
            size,
        }
    }
}

/// Enough submission entries for every stream to have two in one pass.
fn ring_entries(shape: Shape) -> u32 {
    (shape.streams * 2).next_power_of_two().clamp(1024, 4096) as u32
}

fn refused(name: &str, error: &io::Error) -> Error {
    Error::Unavailable(format!(
        "{name} cannot set io_uring up: {error}; `ringmark doctor` gives the cause"
    ))
}
