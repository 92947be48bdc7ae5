//! HTTP/1.1: one fixed request, and replies that are checked as they pass. No body is kept.

mod framing;
mod request;
mod search;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use framing::{Body, Head, Unfinished};
pub use request::Exchange;
use search::Search;

use super::{Conversation, Impression, Reply};
use crate::Error;
use crate::error::Result;

/// For a reply's heads, those of its 1xx included, and its trailers.
const LONGEST_HEADS: usize = 64 << 10;
const LONGEST_CHUNK_LINE: usize = 1 << 10;
const LONGEST_BODY: u64 = 256 << 20;

/// What comes next in a reply.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Head,
    /// That many more bytes, and then the end.
    Body(u64),
    BodyUntilClose,
    ChunkSize,
    Chunk(u64),
    ChunkEnd,
    Trailers,
    End,
}

pub struct Http {
    exchange: Arc<Exchange>,
    next: Part,
    unfinished: Unfinished,
    room_for_heads: usize,
    reply: Reply,
    search: Search,
    impression: Impression,
}

impl Http {
    pub fn new(exchange: Arc<Exchange>) -> Self {
        Self {
            exchange,
            next: Part::Head,
            unfinished: Unfinished::default(),
            room_for_heads: LONGEST_HEADS,
            reply: Reply::default(),
            search: Search::default(),
            impression: Impression::Foreign,
        }
    }

    /// Takes bytes of the next part, and says which is next then.
    fn advance(&mut self, bytes: &mut &[u8]) -> Result<Part> {
        let (unfinished, mut line) = (&mut self.unfinished, LONGEST_CHUNK_LINE);
        let next = match self.next {
            Part::Head => (unfinished.take(bytes, &mut self.room_for_heads, framing::head)?)
                .map(|head| self.after(head))
                .transpose()?,
            Part::Body(left) => Some(match left - self.body(bytes, left)? {
                0 => Part::End,
                left => Part::Body(left),
            }),
            Part::BodyUntilClose => self.body(bytes, u64::MAX).map(|_| None)?,
            Part::ChunkSize => match unfinished.take(bytes, &mut line, framing::chunk_size)? {
                None => None,
                Some(0) => Some(Part::Trailers),
                Some(size) => Some(Part::Chunk(self.allow(size)?)),
            },
            Part::Chunk(left) => Some(match left - self.body(bytes, left)? {
                0 => Part::ChunkEnd,
                left => Part::Chunk(left),
            }),
            Part::ChunkEnd => {
                (unfinished.take(bytes, &mut line, framing::chunk_end)?).map(|()| Part::ChunkSize)
            }
            Part::Trailers => {
                (unfinished.take(bytes, &mut self.room_for_heads, framing::trailers)?)
                    .map(|()| Part::End)
            }
            Part::End => unreachable!("a reply that has ended is handed over at once"),
        };
        Ok(next.unwrap_or(self.next))
    }

    fn after(&mut self, head: Head) -> Result<Part> {
        self.impression = Impression::Understands;
        // After a 101 the connection would speak something else.
        if head.status < 200 && head.status != 101 {
            return Ok(Part::Head);
        }
        self.exchange.check_status(head.status)?;
        self.reply.is_last = head.closes || !self.exchange.keep_alive;
        Ok(match head.body {
            _ if self.exchange.is_head || matches!(head.status, 204 | 304) => Part::End,
            Body::Length(0) => Part::End,
            Body::Length(length) => Part::Body(self.allow(length)?),
            Body::Chunked => Part::ChunkSize,
            Body::UntilClose => Part::BodyUntilClose,
        })
    }

    /// Passes a number of bytes on, if the body has room for that many more.
    fn allow(&self, more: u64) -> Result<u64> {
        if more > LONGEST_BODY - self.reply.body_bytes {
            return Err(Error::Failed(format!(
                "a reply's body is longer than the limit of {} MiB, or endless; ask for a smaller one",
                LONGEST_BODY >> 20
            )));
        }
        Ok(more)
    }

    /// Takes at most that many bytes of the body, and says how many.
    fn body(&mut self, bytes: &mut &[u8], most: u64) -> Result<u64> {
        let count = self.allow(most.min(bytes.len() as u64))?;
        let (piece, rest) = bytes.split_at(count as usize);
        if let Some(text) = &self.exchange.expected {
            self.search.look(text, piece);
        }
        (*bytes, self.reply.body_bytes) = (rest, self.reply.body_bytes + count);
        Ok(count)
    }

    fn finish(&mut self) -> Result<Reply> {
        if let Some(text) = &self.exchange.expected
            && !self.search.finish()
        {
            return Err(Error::WrongBytes(format!(
                "a reply's body of {} bytes does not hold {}, which `expect` asks for",
                self.reply.body_bytes,
                super::excerpt(text.needle())
            )));
        }
        (self.next, self.room_for_heads) = (Part::Head, LONGEST_HEADS);
        Ok(std::mem::take(&mut self.reply))
    }
}

impl Conversation for Http {
    fn write(&mut self, requests: usize, outbox: &mut Vec<u8>) {
        (0..requests).for_each(|_| outbox.extend_from_slice(&self.exchange.request));
    }

    fn read(&mut self, bytes: &mut &[u8]) -> Result<Option<Reply>> {
        while !bytes.is_empty() {
            self.next = self.advance(bytes)?;
            if self.next == Part::End {
                return self.finish().map(Some);
            }
        }
        Ok(None)
    }

    fn end(&mut self, in_order: bool) -> Result<Option<Reply>> {
        match self.next {
            Part::Head if self.unfinished.is_empty() && self.room_for_heads == LONGEST_HEADS => {
                Ok(None)
            }
            Part::BodyUntilClose if in_order => self.finish().map(Some),
            _ => Err(Error::Failed(format!(
                "the server closed a connection in the middle of a reply, after {} bytes of its body",
                self.reply.body_bytes
            ))),
        }
    }

    fn impression(&self) -> Impression {
        self.impression
    }
}
