//! Where the signals of one number wait, between their handler and whoever takes them.
//!
//! While some set has the number, they wait in a pipe. Otherwise one is kept here.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32};

use rustix::pipe::{PipeFlags, pipe_with};

use crate::queue::Signal;
use crate::sync::lock;
use crate::sys::{count, counted};

/// The kernel merges the repeats of a signal below this number, and queues the others.
const FIRST_REAL_TIME: i32 = 32;
const NO_PIPE: i32 = -1;

/// A signal's number, code, sender's process and sender's user.
type Words = [u32; 4];

pub(super) struct SignalBox {
    /// The process that catches the signal. In a forked child the rest is stale.
    owner: AtomicU32,
    reader: AtomicI32,
    writer: AtomicI32,
    /// Calls under way that may have read one of the two. A handler cannot take a lock.
    visitors: AtomicU32,
    has_pending: AtomicBool,
    /// Its number is zero while there is none.
    kept: [AtomicU32; 4],
    pipe: Mutex<Option<Pipe>>,
}

struct Pipe {
    reader: OwnedFd,
    _writer: OwnedFd,
    sets: usize,
}

impl SignalBox {
    pub const fn new() -> Self {
        Self {
            owner: AtomicU32::new(0),
            reader: AtomicI32::new(NO_PIPE),
            writer: AtomicI32::new(NO_PIPE),
            visitors: AtomicU32::new(0),
            has_pending: AtomicBool::new(false),
            kept: [const { AtomicU32::new(0) }; 4],
            pipe: Mutex::new(None),
        }
    }

    pub fn is_of_this_process(&self) -> bool {
        self.owner.load(SeqCst) == std::process::id()
    }

    /// Counts one more set, if `watch` accepts the pipe's reading end.
    pub fn join(&self, watch: impl FnOnce(&OwnedFd) -> io::Result<()>) -> io::Result<()> {
        let mut pipe = lock(&self.pipe);
        if !self.is_of_this_process() {
            self.start_afresh();
            // The child may have closed these numbers and used them again.
            std::mem::forget(pipe.take());
        }
        if let Some(pipe) = &mut *pipe {
            return watch(&pipe.reader).map(|()| pipe.sets += 1);
        }
        let (reader, writer) = counted(pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK))?;
        watch(&reader)?;
        self.reader.store(reader.as_raw_fd(), SeqCst);
        self.writer.store(writer.as_raw_fd(), SeqCst);
        self.wait_for_visitors();
        let kept = self.kept.each_ref().map(|word| word.swap(0, SeqCst));
        if kept[0] != 0 {
            self.store(kept);
        }
        *pipe = Some(Pipe {
            reader,
            _writer: writer,
            sets: 1,
        });
        Ok(())
    }

    /// The last set to leave closes the pipe.
    pub fn leave(&self) {
        let mut pipe = lock(&self.pipe);
        pipe.iter_mut().for_each(|pipe| pipe.sets -= 1);
        if let Some(pipe) = pipe.take_if(|pipe| pipe.sets == 0) {
            self.hide_pipe();
            self.wait_for_visitors();
            if let Some(oldest) = read_words(&pipe.reader) {
                self.store(oldest);
            }
            count(2);
        }
    }

    /// It can be called from a handler.
    pub fn put(&self, signal: Signal) {
        let Signal {
            number,
            code,
            sender_pid,
            sender_uid,
        } = signal;
        if number >= FIRST_REAL_TIME || !self.has_pending.swap(true, SeqCst) {
            self.store([number as u32, code as u32, sender_pid, sender_uid]);
        }
    }

    pub fn take(&self) -> Option<Signal> {
        let [number, code, sender_pid, sender_uid] =
            self.visit(&self.reader, |reader| read_words(&reader?))?;
        self.has_pending.store(false, SeqCst);
        Some(Signal {
            number: number as i32,
            code: code as i32,
            sender_pid,
            sender_uid,
        })
    }

    fn store(&self, words: Words) {
        self.visit(&self.writer, |writer| match writer {
            // It fails only if the pipe is full of this very signal.
            Some(writer) => {
                _ = rustix::io::write(writer, words.map(u32::to_ne_bytes).as_flattened())
            }
            None => (self.kept.iter().zip(words)).for_each(|(kept, word)| kept.store(word, SeqCst)),
        });
    }

    fn visit<T>(&self, end: &AtomicI32, call: impl FnOnce(Option<BorrowedFd<'_>>) -> T) -> T {
        self.visitors.fetch_add(1, SeqCst);
        let end = end.load(SeqCst);
        // SAFETY: a pipe is closed only after it has been hidden and its visitors have left.
        let value = call((end != NO_PIPE).then(|| unsafe { BorrowedFd::borrow_raw(end) }));
        self.visitors.fetch_sub(1, SeqCst);
        value
    }

    fn wait_for_visitors(&self) {
        while self.visitors.load(SeqCst) > 0 {
            std::thread::yield_now();
        }
    }

    fn hide_pipe(&self) {
        self.reader.store(NO_PIPE, SeqCst);
        self.writer.store(NO_PIPE, SeqCst);
    }

    fn start_afresh(&self) {
        self.hide_pipe();
        self.visitors.store(0, SeqCst);
        self.has_pending.store(false, SeqCst);
        self.kept[0].store(0, SeqCst);
        self.owner.store(std::process::id(), SeqCst);
    }
}

fn read_words(reader: &impl std::os::fd::AsFd) -> Option<Words> {
    let mut bytes = [[0; 4]; 4];
    counted(rustix::io::read(reader, bytes.as_flattened_mut())).ok()?;
    Some(bytes.map(u32::from_ne_bytes))
}
