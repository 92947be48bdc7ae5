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

use std::io;

use super::{Job, Outcome, Shape};
use crate::error::Result;
use crate::spec::subject::{MULTISHOT_ACCEPT, PEER_MULTISHOT_RECV};
use crate::{Error, Subject, SubjectKind};

/// Copying out of a buffer ring costs less than the submission that it saves at 2 KiB, and more at 16 KiB.
const SMALL_READ: usize = 10 << 10;

pub fn launch(subject: &Subject, job: Job<'_>) -> Result<Outcome> {
    let multishot = subject
        .values
        .optional(&PEER_MULTISHOT_RECV)
        .unwrap_or(job.shape.read_size <= SMALL_READ);
    let pool = multishot.then(|| Pool::fitting(job.shape));
    match subject.kind() {
        SubjectKind::Compio => compio::launch(pool, subject.values.get(&MULTISHOT_ACCEPT), job),
        SubjectKind::Monoio => monoio::launch(job),
        SubjectKind::RawEpoll => raw_epoll::launch(job),
        SubjectKind::RawUring => raw_uring::launch(pool, job),
        _ => unreachable!("{subject} is no peer"),
    }
}

/// The buffers of a multishot receive.
#[derive(Clone, Copy)]
struct Pool {
    /// A power of two.
    count: u16,
    size: usize,
}

impl Pool {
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
