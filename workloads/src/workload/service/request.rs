//! A request's bytes: a header, then noise that follows from it. A write's request is also its
//! record in the log, so the server and the log's audit check it in the same way.

use crate::payload::Pattern;

/// The connection, whether it is a write, and the offset or the number. It is a write's reply too.
pub const HEADER: usize = 16;

const READ: u32 = u32::from_le_bytes(*b"read");
const WRITE: u32 = u32::from_le_bytes(*b"writ");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    pub connection: u32,
    pub ask: Ask,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ask {
    /// The block of the data file that starts there.
    Read { offset: u64 },
    /// Each connection numbers its writes from zero.
    Write { number: u64 },
}

impl Request {
    #[inline]
    fn fields(self) -> (u32, u64) {
        match self.ask {
            Ask::Read { offset } => (READ, offset),
            Ask::Write { number } => (WRITE, number),
        }
    }

    #[inline]
    pub fn header(self) -> [u8; HEADER] {
        let (kind, value) = self.fields();
        (u128::from(self.connection) | u128::from(kind) << 32 | u128::from(value) << 64)
            .to_le_bytes()
    }
}

/// Makes and checks the requests of one size.
#[derive(Clone)]
pub struct Requests(Pattern);

impl Requests {
    pub fn new(size: usize) -> Self {
        Self(Pattern::new(size - HEADER, 1))
    }

    #[inline]
    fn body(&self, request: Request) -> &[u8] {
        let mixed = request.fields().1 ^ u64::from(request.connection) << 32;
        (self.0).window((mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as u16)
    }

    #[inline]
    pub fn write(&self, request: Request, out: &mut Vec<u8>) {
        out.extend_from_slice(&request.header());
        out.extend_from_slice(self.body(request));
    }

    /// `None` unless the bytes are exactly one whole request.
    #[inline]
    pub fn parse(&self, bytes: &[u8]) -> Option<Request> {
        let (header, body) = bytes.split_first_chunk()?;
        let header = u128::from_le_bytes(*header);
        let (connection, value) = (header as u32, (header >> 64) as u64);
        let ask = match (header >> 32) as u32 {
            READ => Ask::Read { offset: value },
            WRITE => Ask::Write { number: value },
            _ => return None,
        };
        Some(Request { connection, ask }).filter(|&request| body == self.body(request))
    }
}
