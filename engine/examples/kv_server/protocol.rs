//! The Redis protocol: commands, as arrays or as typed lines, and replies.

use std::io::{self, BufRead, ErrorKind, Read, Write};

/// Of one command, as it is sent.
pub const MOST_BYTES: u64 = 1024 * 1024;
const MOST_WORDS: u64 = 1024;
const TOO_LONG: &str = "a command may have at most 1 MiB";
const TOO_MANY_WORDS: &str = "a command may have at most 1024 words";

/// A command's name and its arguments. A blank line has none.
pub type Words = Vec<Vec<u8>>;

/// Fails with `InvalidData` for what is no command, and with `UnexpectedEof` for a part of one.
pub fn read_words(input: &mut impl BufRead) -> io::Result<Words> {
    read_words_within(&mut input.take(MOST_BYTES))
}

pub fn read_words_within(input: &mut io::Take<impl BufRead>) -> io::Result<Words> {
    let line = read_line(input)?;
    if line.first() != Some(&b'*') {
        let words = line.split(u8::is_ascii_whitespace);
        let words: Words = (words.filter(|word| !word.is_empty()).map(Vec::from))
            .take(MOST_WORDS as usize + 1)
            .collect();
        return require(words.len() as u64 <= MOST_WORDS, TOO_MANY_WORDS).map(|()| words);
    }
    let count = number_after(b'*', &line)?;
    require(count <= MOST_WORDS, TOO_MANY_WORDS)?;
    (0..count).map(|_| read_word(input)).collect()
}

fn read_word(input: &mut io::Take<impl BufRead>) -> io::Result<Vec<u8>> {
    let length = number_after(b'$', &read_line(input)?)?;
    require(length.saturating_add(2) <= input.limit(), TOO_LONG)?;
    // It grows as the bytes come, so a length that is only claimed costs nothing.
    let (mut word, mut end) = (Vec::with_capacity(length.min(4096) as usize), [0; 2]);
    input.take(length).read_to_end(&mut word)?;
    input.read_exact(&mut end)?;
    require(&end == b"\r\n", "a word is longer than its length").map(|()| word)
}

fn read_line(input: &mut io::Take<impl BufRead>) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    input.read_until(b'\n', &mut line)?;
    if line.ends_with(b"\n") {
        return Ok(line);
    }
    require(input.limit() > 0, TOO_LONG)?;
    Err(ErrorKind::UnexpectedEof.into())
}

fn number_after(mark: u8, line: &[u8]) -> io::Result<u64> {
    let digits = line.trim_ascii_end().strip_prefix(&[mark]);
    let number = digits.and_then(|digits| str::from_utf8(digits).ok()?.parse().ok());
    number.ok_or_else(|| invalid(format!("expected {} and a length", char::from(mark))))
}

fn require(holds: bool, otherwise: &str) -> io::Result<()> {
    holds.then_some(()).ok_or_else(|| invalid(otherwise))
}

pub fn invalid(message: impl Into<String>) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, message.into())
}

pub enum Reply<'a> {
    Status(&'static str),
    /// It must be one line.
    Error(&'a str),
    Number(i64),
    Bytes(&'a [u8]),
    Nothing,
    /// A command has this form too.
    Array(&'a [&'a [u8]]),
}

impl Reply<'_> {
    pub fn encode(&self, out: &mut Vec<u8>) {
        let written = match self {
            Self::Status(status) => write!(out, "+{status}\r\n"),
            Self::Error(message) => write!(out, "-ERR {message}\r\n"),
            Self::Number(number) => write!(out, ":{number}\r\n"),
            Self::Bytes(bytes) => write!(out, "${}\r\n", bytes.len())
                .and(out.write_all(bytes))
                .and(out.write_all(b"\r\n")),
            Self::Nothing => out.write_all(b"$-1\r\n"),
            Self::Array(items) => write!(out, "*{}\r\n", items.len())
                .map(|()| (items.iter()).for_each(|item| Reply::Bytes(item).encode(out))),
        };
        written.expect("a vector takes every write");
    }
}
