//! The parts of a reply that say where it ends (RFC 9112, sections 6 and 7).

use std::fmt::Display;
use std::mem::MaybeUninit;

use httparse::{ParserConfig, Response, Status};

use super::super::excerpt;
use crate::Error;
use crate::error::Result;

const MOST_HEADERS: usize = 256;

/// A part's length and meaning, or `None` if more of it is to come.
type Parsed<T> = Result<Option<(usize, T)>>;

pub struct Head {
    pub status: u16,
    pub body: Body,
    pub closes: bool,
}

pub enum Body {
    Length(u64),
    Chunked,
    UntilClose,
}

/// The start of a part that one read did not bring whole.
#[derive(Default)]
pub struct Unfinished(Vec<u8>);

impl Unfinished {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes one part, or as much of it as there is. A whole one is deducted from `room`.
    pub fn take<T>(
        &mut self,
        bytes: &mut &[u8],
        room: &mut usize,
        parse: fn(&[u8]) -> Parsed<T>,
    ) -> Result<Option<T>> {
        let kept = self.0.len();
        let new = &bytes[..bytes.len().min(*room - kept)];
        if kept > 0 {
            self.0.extend_from_slice(new);
        }
        let so_far = if kept > 0 { &self.0 } else { new };
        if let Some((length, part)) = parse(so_far)? {
            (*bytes, *room) = (&bytes[length - kept..], *room - length);
            self.0.clear();
            return Ok(Some(part));
        }
        if so_far.len() == *room {
            return Err(malformed(
                "its headers or a chunk's size are too long, or endless",
                so_far,
            ));
        }
        if kept == 0 {
            self.0.extend_from_slice(new);
        }
        *bytes = &[];
        Ok(None)
    }
}

#[cold]
fn malformed(why: impl Display, bytes: &[u8]) -> Error {
    Error::WrongBytes(format!(
        "a reply is not valid HTTP/1.1 ({why}): {}",
        excerpt(bytes)
    ))
}

pub fn head(bytes: &[u8]) -> Parsed<Head> {
    let mut headers = [const { MaybeUninit::uninit() }; MOST_HEADERS];
    let mut response = Response::new(&mut []);
    let parsed = ParserConfig::default().parse_response_with_uninit_headers(
        &mut response,
        bytes,
        &mut headers,
    );
    let Status::Complete(length) = parsed.map_err(|error| malformed(error, bytes))? else {
        return Ok(None);
    };
    let (mut declared, mut chunked) = (None, None);
    let (mut says_close, mut says_keep) = (false, false);
    for header in &*response.headers {
        let is = |name: &str| header.name.eq_ignore_ascii_case(name);
        let mut words = header
            .value
            .split(|byte| *byte == b',')
            .map(<[u8]>::trim_ascii);
        if is("content-length") {
            let length = decimal(header.value.trim_ascii())
                .filter(|length| declared.is_none_or(|earlier| earlier == *length));
            declared =
                Some(length.ok_or_else(|| {
                    malformed("its Content-Length is not one number", header.value)
                })?);
        } else if is("transfer-encoding") {
            chunked = words
                .next_back()
                .map(|last| last.eq_ignore_ascii_case(b"chunked"));
        } else if is("connection") {
            for word in words {
                says_close |= word.eq_ignore_ascii_case(b"close");
                says_keep |= word.eq_ignore_ascii_case(b"keep-alive");
            }
        }
    }
    let body = match (declared, chunked) {
        (Some(_), Some(_)) => {
            return Err(malformed(
                "it has both Content-Length and Transfer-Encoding",
                bytes,
            ));
        }
        (Some(length), None) => Body::Length(length),
        (None, Some(true)) => Body::Chunked,
        (None, _) => Body::UntilClose,
    };
    let status = response.code.filter(|status| *status >= 100);
    let head = Head {
        status: status.ok_or_else(|| malformed("invalid response status", bytes))?,
        body,
        closes: says_close || (response.version == Some(0) && !says_keep),
    };
    Ok(Some((length, head)))
}

fn decimal(digits: &[u8]) -> Option<u64> {
    // Rust's parser would allow a sign.
    digits.first().filter(|first| first.is_ascii_digit())?;
    str::from_utf8(digits).ok()?.parse().ok()
}

pub fn chunk_size(bytes: &[u8]) -> Parsed<u64> {
    // httparse would take a line with no digit for a size of zero.
    let has_digit = bytes.first().is_some_and(u8::is_ascii_hexdigit);
    match httparse::parse_chunk_size(bytes) {
        Ok(Status::Complete(size)) if has_digit => Ok(Some(size)),
        Ok(Status::Partial) if has_digit => Ok(None),
        _ => Err(malformed("invalid chunk size", bytes)),
    }
}

pub fn chunk_end(bytes: &[u8]) -> Parsed<()> {
    match bytes {
        [b'\r', b'\n', ..] => Ok(Some((2, ()))),
        [b'\r'] => Ok(None),
        _ => Err(malformed("a chunk is longer than its size", bytes)),
    }
}

pub fn trailers(bytes: &[u8]) -> Parsed<()> {
    // There are seldom any, and room for them takes time to clear.
    if bytes.starts_with(b"\r\n") {
        return Ok(Some((2, ())));
    }
    match httparse::parse_headers(bytes, &mut [httparse::EMPTY_HEADER; MOST_HEADERS]) {
        Ok(Status::Complete((length, _))) => Ok(Some((length, ()))),
        Ok(Status::Partial) => Ok(None),
        Err(error) => Err(malformed(error, bytes)),
    }
}
