//! Turns a Ring's completions into futures.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use ringmark_engine::{
    Completion, Descriptor, DescriptorKind, Operation, OperationQueue, Output, Request, Ring,
    Status, Submitted,
};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::sync::oneshot;
use tokio::task::{LocalSet, spawn_local};

const CHUNK_BYTES: usize = 64 * 1024;

/// The Ring stays on its thread, so the tasks that share it are local ones.
struct Bridge {
    ring: RefCell<Ring>,
    waiters: RefCell<HashMap<u64, oneshot::Sender<Completion>>>,
    last_tag: Cell<u64>,
}

impl Bridge {
    /// Dropping the future is safe, since the operation owns its buffer.
    async fn perform(&self, operation: Operation) -> io::Result<Completion> {
        let tag = self.last_tag.get() + 1;
        self.last_tag.set(tag);
        let submitted = self
            .ring
            .borrow_mut()
            .submit(Request::new(operation).tagged(tag));
        if let Submitted::Completed(completion) = submitted {
            return Ok(completion);
        }
        let (sender, receiver) = oneshot::channel();
        self.waiters.borrow_mut().insert(tag, sender);
        receiver.await.map_err(io::Error::other)
    }

    /// Sleeps on the notification handle, and hands out what has completed. It ends only with an error.
    async fn drive(&self) -> io::Result<()> {
        let handle = self
            .ring
            .borrow_mut()
            .notification_handle()?
            .try_clone_to_owned()?;
        // SAFETY: the `AsyncFd` owns the descriptor, which therefore stays open and the same.
        let handle = unsafe { AsyncFd::register_with_interest(handle, Interest::READABLE) }?;
        let mut completions = Vec::new();
        loop {
            // Cleared before the wait, so that a completion which comes during it is a new edge.
            handle.readable().await?.clear_ready();
            let mut ring = self.ring.borrow_mut();
            ring.wait_completions(Some(Duration::ZERO), usize::MAX, &mut completions)?;
            for completion in completions.drain(..) {
                let waiter = self.waiters.borrow_mut().remove(&completion.tag);
                // If the future was dropped, what the operation took goes back to its descriptor.
                if let Some(Err(unwanted)) = waiter.map(|waiter| waiter.send(completion)) {
                    ring.restore(unwanted);
                }
            }
        }
    }

    async fn read_file(self: Rc<Self>, path: PathBuf) -> io::Result<Vec<u8>> {
        let file = Descriptor::adopt(std::fs::File::open(path)?, DescriptorKind::File)?;
        let (mut contents, mut buffer) = (Vec::new(), vec![0; CHUNK_BYTES].into());
        loop {
            let read = Operation::Read {
                descriptor: file.clone(),
                buffer,
                offset: None,
            };
            let Completion {
                operation, status, ..
            } = self.perform(read).await?;
            buffer = operation.into_buffer();
            match status {
                Status::Done(Ok(Output::Count(count @ 1..))) => contents.extend(&buffer[..count]),
                Status::Done(Err(error)) => return Err(error),
                _ => return Ok(contents),
            }
        }
    }
}

pub fn read_files(paths: &[PathBuf]) -> io::Result<Vec<Vec<u8>>> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()?;
    let bridge = Rc::new(Bridge {
        ring: Ring::new()?.into(),
        waiters: RefCell::default(),
        last_tag: Cell::new(0),
    });
    LocalSet::new().block_on(&runtime, async {
        let driver = Rc::clone(&bridge);
        spawn_local(async move {
            if let Err(error) = driver.drive().await {
                eprintln!("the Ring failed: {error}");
                // That ends every waiter's wait.
                driver.waiters.take();
            }
        });
        let start = |path: &PathBuf| spawn_local(Rc::clone(&bridge).read_file(path.clone()));
        let mut contents = Vec::new();
        for reader in paths.iter().map(start).collect::<Vec<_>>() {
            contents.push(reader.await??);
        }
        Ok(contents)
    })
}
