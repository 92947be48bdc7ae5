//! Keeps a file's position in step with short writes.
//!
//! The kernel retries the rest of a short write. If that fails, as on a full disk, it reports the
//! bytes that were written and leaves the position where it was: the next write would overwrite them.

use std::collections::HashMap;
use std::io::SeekFrom;

use crate::ring::backend::{Answer, Key, Reply};
use crate::ring::call::{Action, Call};
use crate::sys::{self, RawHandle};
use crate::{DescriptorKind, Output};

/// The unanswered writes at a file's position.
#[derive(Default)]
pub(super) struct Positions(HashMap<Key, Write>);

struct Write {
    file: RawHandle,
    start: u64,
    len: usize,
}

impl Positions {
    #[inline]
    pub fn note(&mut self, key: Key, call: &Call) {
        let file = call.target.handle;
        if let Action::Write {
            memory,
            offset: None,
        } = call.action
            && call.target.kind == DescriptorKind::File
            && let Ok(start) = sys::seek(file, SeekFrom::Current(0))
        {
            self.0.insert(
                key,
                Write {
                    file,
                    start,
                    len: memory.len() as usize,
                },
            );
        }
    }

    #[inline]
    pub fn mend(&mut self, answers: &[Answer]) {
        if self.0.is_empty() {
            return;
        }
        for answer in answers {
            if let Some(Write { file, start, len }) = self.0.remove(&answer.key)
                && let Reply::Done(Ok(Output::Count(count))) = answer.reply
                && count < len
                && sys::seek(file, SeekFrom::Current(0)).is_ok_and(|now| now == start)
            {
                // It cannot fail: the write has just reached this far.
                let _ = sys::seek(file, SeekFrom::Current(count as i64));
            }
        }
    }
}
