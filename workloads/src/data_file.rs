//! The file that the read workloads share. Every page follows from its position, so any read can
//! be verified.

use std::fs::File;
use std::io::{self, Write};

use crate::buffer::Buffer;
use crate::direct::Route;
use crate::error::{Doing, Result};
use crate::payload::Pattern;
use crate::runtime::{self, Runtime};
use crate::{Error, Setting};

const PAGE: usize = 4096;

/// Which file a workload reads. The cold one is apart, as it is emptied from the cache all the time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DataFile {
    pub length: u64,
    pub cold: bool,
}

#[derive(Clone)]
pub struct Contents(Pattern);

impl Contents {
    pub fn new() -> Self {
        Self(Pattern::new(PAGE, 0))
    }

    /// The bytes from `offset` to the end of its page.
    #[inline]
    fn at(&self, offset: u64) -> &[u8] {
        let page = offset / PAGE as u64;
        let start = page.wrapping_mul(40_503).wrapping_add(page >> 16) as u16;
        &self.0.window(start)[offset as usize % PAGE..]
    }

    /// Synced, so that no write-back disturbs a round and the pages can be evicted.
    pub fn write(&self, file: &File, length: u64) -> io::Result<()> {
        let mut writer = io::BufWriter::with_capacity(1 << 20, file);
        for offset in (0..length).step_by(PAGE) {
            writer.write_all(&self.at(offset)[..(length - offset).min(PAGE as u64) as usize])?;
        }
        writer.flush()?;
        file.sync_all()
    }

    #[inline]
    pub fn matches(&self, mut offset: u64, mut bytes: &[u8]) -> bool {
        while !bytes.is_empty() {
            let expected = self.at(offset);
            let (piece, rest) = bytes.split_at(bytes.len().min(expected.len()));
            if piece != &expected[..piece.len()] {
                return false;
            }
            offset += piece.len() as u64;
            bytes = rest;
        }
        true
    }
}

pub fn open(setting: &Setting) -> Result<File> {
    let missing = || Error::Failed("the setting was not prepared for this workload".to_owned());
    File::open(setting.data_file.as_ref().ok_or_else(missing)?).doing("opening the data file")
}

/// Replaces the buffer's contents with as many bytes from `offset` as it has room for.
#[inline]
pub async fn fill(file: &impl runtime::File, buffer: &mut Buffer, offset: u64) -> Result<()> {
    buffer.clear();
    while !buffer.space().is_empty() {
        let position = offset + buffer.len() as u64;
        let read = file.read_at(buffer, position).await;
        if read.doing("reading the data file")? == 0 {
            return Err(Error::WrongBytes(format!(
                "the data file ended at offset {position}"
            )));
        }
    }
    Ok(())
}

/// One task's handle on the file.
pub struct Reader<F> {
    file: F,
    contents: Contents,
    buffer: Buffer,
}

impl<F: runtime::File> Reader<F> {
    pub fn new(
        runtime: &impl Runtime<File = F>,
        file: &File,
        contents: &Contents,
        size: usize,
    ) -> Result<Self> {
        let file = file
            .try_clone()
            .and_then(|file| runtime.file(file))
            .doing("opening the data file")?;
        Ok(Self {
            file,
            contents: contents.clone(),
            buffer: Buffer::new(size),
        })
    }

    /// Gives it memory that suits the file's route.
    pub fn on_route(mut self, route: Route) -> Self {
        let buffer = route.buffer(self.buffer.space().len());
        Self { buffer, ..self }
    }

    /// Reads and verifies one block.
    #[inline]
    pub async fn read(&mut self, offset: u64) -> Result<()> {
        fill(&self.file, &mut self.buffer, offset).await?;
        if !self.contents.matches(offset, &self.buffer) {
            return Err(Error::WrongBytes(format!(
                "the block at offset {offset} is not what was written"
            )));
        }
        Ok(())
    }
}
