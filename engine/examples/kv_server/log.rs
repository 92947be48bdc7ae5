//! The log: a line that names the format, and then one record for each group of writes.
//!
//! A record is its body's length, its body's checksum, a checksum of those two and of its own
//! offset, and the body. The next is written only once it is synced, so a crash can tear only the
//! last, which no client has been told of. Damage anywhere else is refused, since cutting the log
//! there would lose acknowledged writes.

use std::fs::{self, TryLockError};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use crate::protocol::invalid;

const FORMAT: &[u8] = b"kv_server log 1\n";
const HEADER_BYTES: usize = 12;

type Header = [u8; HEADER_BYTES];

pub struct Log {
    /// The engine's, so that a sync suspends only its fiber.
    file: ringmark_engine::File,
    length: u64,
    record: Vec<u8>,
}

impl Log {
    /// Creates the log, or gives each of its records to `replay`.
    pub fn open(path: &Path, replay: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<Self> {
        let mut options = fs::File::options();
        let mut file = (options.read(true).write(true).create(true).truncate(false)).open(path)?;
        if !file.metadata()?.is_file() {
            return Err(invalid("it is not a regular file; give another --log"));
        }
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => invalid("another server has it; give another --log"),
            TryLockError::Error(error) => error,
        })?;
        begin(&file)?;
        let length = recover(&file, replay)?;
        // The last run may have ended before it synced what has now been replayed, or the file's name.
        file.sync_all()?;
        if cfg!(unix) {
            fs::File::open(path.canonicalize()?.with_file_name(""))?.sync_all()?;
        }
        file.seek(SeekFrom::Start(length))?;
        Ok(Self {
            file: ringmark_engine::File::from_std(file)?,
            length,
            record: Vec::new(),
        })
    }

    /// Returns once what `fill` appends is durable.
    pub fn append(&mut self, fill: impl FnOnce(&mut Vec<u8>)) -> io::Result<()> {
        self.record.resize(HEADER_BYTES, 0);
        fill(&mut self.record);
        let (header, body) = self.record.split_at_mut(HEADER_BYTES);
        let length = u32::try_from(body.len()).map_err(io::Error::other)?;
        header.copy_from_slice(&make_header(self.length, length, crc32fast::hash(body)));
        let written;
        (written, self.record) = self.file.write_all_owned(std::mem::take(&mut self.record));
        self.length += self.record.len() as u64;
        (written.and_then(|()| self.file.sync_data()))
            .map_err(|error| io::Error::new(error.kind(), format!("cannot write the log: {error}")))
    }
}

/// Reads the first line, or writes what it lacks.
fn begin(mut file: &fs::File) -> io::Result<()> {
    let mut start = Vec::new();
    file.take(FORMAT.len() as u64).read_to_end(&mut start)?;
    let missing = FORMAT.strip_prefix(&*start);
    file.write_all(missing.ok_or_else(|| invalid("it is some other file; give another --log"))?)
}

/// Replays the whole records, cuts off a torn one, and returns the length that is left.
fn recover(file: &fs::File, mut replay: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<u64> {
    let (mut input, size) = (BufReader::new(file), file.metadata()?.len());
    let (mut offset, mut body) = (FORMAT.len() as u64, Vec::new());
    while read_record(&mut input, offset, size, &mut body)? {
        replay(&body)?;
        offset += (HEADER_BYTES + body.len()) as u64;
    }
    if offset < size {
        if has_record_after(input, offset)? {
            return Err(invalid(format!(
                "it is damaged at byte {offset}; restore a copy, or cut it there and lose what follows"
            )));
        }
        eprintln!("dropping a torn record of {} bytes", size - offset);
        file.set_len(offset)?;
    }
    Ok(offset)
}

/// Says whether a whole record is at `offset`, which is where `input` stands.
fn read_record(
    input: &mut impl Read,
    offset: u64,
    size: u64,
    body: &mut Vec<u8>,
) -> io::Result<bool> {
    let mut header = Header::default();
    if size - offset < HEADER_BYTES as u64 {
        return Ok(false);
    }
    input.read_exact(&mut header)?;
    let Some((length, checksum)) = check_header(header, offset, size) else {
        return Ok(false);
    };
    body.resize(length as usize, 0);
    input.read_exact(body)?;
    Ok(crc32fast::hash(body) == checksum)
}

fn has_record_after(mut input: BufReader<&fs::File>, offset: u64) -> io::Result<bool> {
    input.seek(SeekFrom::Start(offset))?;
    let mut window = Header::default();
    for (byte, end) in input.bytes().zip(offset + 1..) {
        window.rotate_left(1);
        window[HEADER_BYTES - 1] = byte?;
        let start = end - HEADER_BYTES as u64;
        if start > offset && check_header(window, start, u64::MAX).is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

fn make_header(offset: u64, length: u32, checksum: u32) -> Header {
    let mut seal = crc32fast::Hasher::new();
    seal.update(&offset.to_le_bytes());
    seal.update([length, checksum].map(u32::to_le_bytes).as_flattened());
    let words = [length, checksum, seal.finalize()].map(u32::to_le_bytes);
    std::array::from_fn(|at| words[at / 4][at % 4])
}

/// The body's length and checksum, if this is a header for that offset whose body ends within `size`.
fn check_header(header: Header, offset: u64, size: u64) -> Option<(u32, u32)> {
    let words = header.as_chunks().0;
    let [length, checksum] = [words[0], words[1]].map(u32::from_le_bytes);
    let fits = offset + HEADER_BYTES as u64 + u64::from(length) <= size;
    (fits && header == make_header(offset, length, checksum)).then_some((length, checksum))
}
