//! A readiness loop that hands its file work to a Ring, and hears back through the notification handle.
//!
//! `cargo run -p ringmark-engine --example embed_in_poll -- FILE` counts the file's lines while the
//! loop keeps a timer going. `MixedQueue` is this idea as a queue for the scheduler.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use ringmark_engine::{
    Buffer, Completion, Descriptor, DescriptorKind, Interest, Operation, OperationQueue, Output,
    PollQueue, Request, Ring, Status, Submitted,
};

const CHUNK_BYTES: usize = 64 * 1024;
const TICK: Duration = Duration::from_millis(1);

/// A completion that `submit` returns is not delivered again, so it joins those of the last wait.
fn submit(queue: &mut impl OperationQueue, request: Request, inbox: &mut Vec<Completion>) {
    if let Submitted::Completed(completion) = queue.submit(request) {
        inbox.push(completion);
    }
}

/// Returns the lines, and how often the timer fired meanwhile.
fn count_lines(path: &Path) -> io::Result<(usize, usize)> {
    let (mut outer, mut ring) = (PollQueue::new()?, Ring::new()?);
    let file = Descriptor::adopt(std::fs::File::open(path)?, DescriptorKind::File)?;
    let handle = ring.notification_handle()?.try_clone_to_owned()?;
    let handle = Descriptor::adopt(handle, DescriptorKind::Pipe)?;

    let tick = || Request::new(Operation::Timer).until(Instant::now() + TICK);
    let watch = || {
        Request::new(Operation::Poll {
            descriptor: handle.clone(),
            interest: Interest::Read,
        })
    };
    let read = |buffer: Buffer| {
        Request::new(Operation::Read {
            descriptor: file.clone(),
            buffer,
            offset: None,
        })
    };

    let (mut inbox, mut lines, mut ticks) = (Vec::new(), 0, 0);
    submit(&mut outer, tick(), &mut inbox);
    submit(&mut outer, watch(), &mut inbox);
    submit(&mut ring, read(vec![0; CHUNK_BYTES].into()), &mut inbox);
    loop {
        // The only place where the thread sleeps.
        if inbox.is_empty() {
            outer.wait_completions(None, usize::MAX, &mut inbox)?;
        }
        for Completion {
            operation, status, ..
        } in std::mem::take(&mut inbox)
        {
            match (operation, status) {
                (_, Status::Done(Err(error))) => return Err(error),
                (Operation::Timer, _) => {
                    ticks += 1;
                    submit(&mut outer, tick(), &mut inbox);
                }
                (Operation::Poll { .. }, _) => {
                    // Take everything: what a wait leaves behind is not announced again.
                    ring.wait_completions(Some(Duration::ZERO), usize::MAX, &mut inbox)?;
                    submit(&mut outer, watch(), &mut inbox);
                }
                (Operation::Read { buffer, .. }, Status::Done(Ok(Output::Count(count @ 1..)))) => {
                    lines += buffer[..count]
                        .iter()
                        .filter(|byte| **byte == b'\n')
                        .count();
                    submit(&mut ring, read(buffer), &mut inbox);
                }
                _ => return Ok((lines, ticks)),
            }
        }
    }
}

fn main() -> io::Result<()> {
    let path = std::env::args_os().nth(1);
    let path = path.ok_or_else(|| io::Error::other("name a file to read"))?;
    let (lines, ticks) = count_lines(path.as_ref())?;
    println!("{lines} lines; the timer fired {ticks} times meanwhile");
    Ok(())
}

#[test]
fn counts_the_lines_of_a_file_of_several_chunks() {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    std::fs::write(&path, "a line\n".repeat(50_000)).unwrap();
    assert_eq!(count_lines(&path).unwrap().0, 50_000);
}
