//! Bytes that differ for every connection and request, and cost one copy to make and one
//! comparison to verify: each message is a window on a shared block of noise.

use std::sync::Arc;

use crate::Error;
use crate::buffer::Buffer;
use crate::error::Result;

/// How many places a window can start at.
const STARTS: usize = 1 << 16;

/// The noise behind messages of one size.
#[derive(Clone)]
pub struct Pattern {
    noise: Arc<[u8]>,
    size: usize,
    seed: u64,
}

impl Pattern {
    pub fn new(size: usize, seed: u64) -> Self {
        let mut noise = vec![0; STARTS + size];
        fastrand::Rng::with_seed(seed).fill(&mut noise);
        Self {
            noise: noise.into(),
            size,
            seed,
        }
    }

    #[inline]
    pub fn window(&self, start: u16) -> &[u8] {
        &self.noise[start.into()..][..self.size]
    }

    /// The sequence of messages that belongs to one connection.
    pub fn messages(&self, connection: usize) -> Messages {
        let mut random = fastrand::Rng::with_seed(self.seed.wrapping_add(connection as u64));
        // An odd stride visits every start before it repeats one.
        Messages {
            pattern: self.clone(),
            start: random.u16(..),
            stride: random.u16(..) | 1,
        }
    }

    /// Expects what [`Self::messages`] gives for the same connection.
    pub fn verifier(&self, connection: usize) -> Verifier {
        Verifier {
            expected: self.messages(connection),
            connection,
            whole: 0,
            position: 0,
        }
    }
}

pub struct Messages {
    pattern: Pattern,
    start: u16,
    stride: u16,
}

impl Messages {
    #[inline]
    pub fn current(&self) -> &[u8] {
        self.pattern.window(self.start)
    }

    #[inline]
    pub fn advance(&mut self) {
        self.start = self.start.wrapping_add(self.stride);
    }

    /// Replaces the buffer's contents with the current message, and moves on to the next.
    #[inline]
    pub fn fill(&mut self, buffer: &mut Buffer) {
        buffer.set(self.current());
        self.advance();
    }
}

/// Checks one connection's bytes, however they are split.
pub struct Verifier {
    expected: Messages,
    connection: usize,
    whole: u64,
    position: usize,
}

impl Verifier {
    /// How many whole messages have been verified.
    #[inline]
    pub fn whole(&self) -> u64 {
        self.whole
    }

    /// Checks the result of one read, of a stream that has been sent `sent` messages so far.
    #[inline]
    pub fn check(&mut self, mut bytes: &[u8], sent: u64) -> Result<()> {
        if bytes.is_empty() {
            return Err(Error::Failed(format!(
                "connection {} was closed early",
                self.connection
            )));
        }
        while !bytes.is_empty() {
            if self.whole == sent {
                return Err(self.surplus(bytes));
            }
            let expected = &self.expected.current()[self.position..];
            let (piece, rest) = bytes.split_at(bytes.len().min(expected.len()));
            if piece != &expected[..piece.len()] {
                return Err(self.mismatch(piece, expected));
            }
            if piece.len() == expected.len() {
                self.expected.advance();
                self.whole += 1;
                self.position = 0;
            } else {
                self.position += piece.len();
            }
            bytes = rest;
        }
        Ok(())
    }

    #[cold]
    fn surplus(&self, bytes: &[u8]) -> Error {
        Error::WrongBytes(format!(
            "connection {} got {} more than it sent",
            self.connection,
            if bytes.len() == 1 {
                "1 byte".to_owned()
            } else {
                format!("{} bytes", bytes.len())
            },
        ))
    }

    #[cold]
    fn mismatch(&self, got: &[u8], expected: &[u8]) -> Error {
        let at = got
            .iter()
            .zip(expected)
            .take_while(|(got, expected)| got == expected)
            .count();
        Error::WrongBytes(format!(
            "byte {} of message {} on connection {} is {:#04x}, not {:#04x}",
            self.position + at,
            self.whole,
            self.connection,
            got[at],
            expected[at],
        ))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn stream(pattern: &Pattern, connection: usize, count: usize) -> Vec<u8> {
        let (mut messages, mut message) = (pattern.messages(connection), Buffer::new(pattern.size));
        let next = |_| {
            messages.fill(&mut message);
            message.to_vec()
        };
        (0..count).flat_map(next).collect()
    }

    #[test]
    fn any_split_verifies() {
        let pattern = Pattern::new(10, 7);
        let bytes = stream(&pattern, 3, 5);
        for split in 1..=bytes.len() {
            let mut verifier = pattern.verifier(3);
            bytes
                .chunks(split)
                .try_for_each(|piece| verifier.check(piece, 5))
                .unwrap();
            assert_eq!(verifier.whole(), 5);
        }
    }

    #[test]
    fn every_byte_is_checked() {
        let pattern = Pattern::new(10, 7);
        for at in 0..30 {
            let mut bytes = stream(&pattern, 0, 3);
            bytes[at] ^= 1;
            let error = pattern
                .verifier(0)
                .check(&bytes, 3)
                .unwrap_err()
                .to_string();
            assert!(
                error.contains(&format!("byte {} of message {}", at % 10, at / 10)),
                "{error}"
            );
        }
    }

    #[test]
    fn surplus_foreign_and_missing_replies_are_refused() {
        let pattern = Pattern::new(8, 7);
        let check = |bytes: &[u8]| pattern.verifier(0).check(bytes, 1);
        assert!(matches!(
            check(&stream(&pattern, 0, 2)),
            Err(Error::WrongBytes(_))
        ));
        assert!(matches!(
            check(&stream(&pattern, 1, 1)),
            Err(Error::WrongBytes(_))
        ));
        assert!(matches!(check(&[]), Err(Error::Failed(_))));
    }

    #[test]
    fn connections_and_requests_differ() {
        let pattern = Pattern::new(8, 0);
        let one_connection = stream(&pattern, 0, STARTS);
        assert_eq!(
            one_connection.chunks(8).collect::<HashSet<_>>().len(),
            STARTS
        );
        let openings: HashSet<_> = (0..1000)
            .map(|connection| stream(&pattern, connection, 2))
            .collect();
        assert_eq!(openings.len(), 1000);
    }
}
