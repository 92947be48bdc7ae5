//! Keeps a file's position in step with what was read and written.
//!
//! The kernel leaves the position where it was after direct I/O, and after a short write whose
//! rest has failed, as on a full disk. The next read would repeat the bytes, and the next write overwrite them.

use std::collections::HashMap;
use std::io::SeekFrom;

use crate::Output;
use crate::ring::backend::{Answer, Key, Reply};
use crate::ring::syscall::{Opcode, Syscall};
use crate::sys::{self, RawHandle};

/// The unanswered reads and writes at a file's position.
#[derive(Default)]
pub(super) struct Positions(HashMap<Key, Start>);

struct Start {
    file: RawHandle,
    position: u64,
}

impl Positions {
    #[inline]
    pub fn note(&mut self, key: Key, call: &Syscall) {
        let file = call.target.handle;
        if call.is_on_file()
            && let Opcode::Read(_, None) | Opcode::Write(_, None) = call.opcode
            && let Ok(position) = sys::seek(file, SeekFrom::Current(0))
        {
            self.0.insert(key, Start { file, position });
        }
    }

    #[inline]
    pub fn mend(&mut self, answers: &[Answer]) {
        if self.0.is_empty() {
            return;
        }
        for answer in answers {
            if let Some(Start { file, position }) = self.0.remove(&answer.key)
                && let Reply::Done(Ok(Output::Count(count @ 1..))) = answer.reply
                && sys::seek(file, SeekFrom::Current(0)).is_ok_and(|now| now == position)
            {
                // It cannot fail: the call has just reached this far.
                let _ = sys::seek(file, SeekFrom::Current(count as i64));
            }
        }
    }
}
