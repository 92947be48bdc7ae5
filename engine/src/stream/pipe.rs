//! Pipes.

use std::io;

use super::{Stream, kind};
use crate::sys::{self, Handle};
use crate::{Descriptor, DescriptorKind};

/// The reading end of a pipe.
pub type PipeReader = Stream<kind::PipeRead>;

/// The writing end of a pipe.
///
/// A write to a pipe with no reader raises `SIGPIPE`, which Rust programs ignore unless they
/// choose otherwise. Sockets never raise it.
pub type PipeWriter = Stream<kind::PipeWrite>;

/// Makes a pipe. To have one in packet mode, make it yourself and adopt its ends.
pub fn pipe() -> io::Result<(PipeReader, PipeWriter)> {
    let (reader, writer) = sys::pipe()?;
    let reader = Descriptor::new(reader, DescriptorKind::Pipe);
    reader.trust_short_reads();
    Ok((
        Stream::new(reader),
        Stream::new(Descriptor::new(writer, DescriptorKind::Pipe)),
    ))
}

impl PipeReader {
    /// Takes over anything that can be read: a pipe, a child's output, a terminal, an eventfd, standard input.
    ///
    /// Other holders of the same open file see no change; see [`Descriptor::adopt`]. A regular file
    /// is read on the calling thread, where a [`File`](super::File) would be read by the Ring.
    pub fn from_std(handle: impl Into<Handle>) -> io::Result<Self> {
        Ok(Self::new(Descriptor::adopt(handle, DescriptorKind::Pipe)?))
    }
}

impl PipeWriter {
    /// Takes over anything that can be written, as [`PipeReader::from_std`] does.
    pub fn from_std(handle: impl Into<Handle>) -> io::Result<Self> {
        Ok(Self::new(Descriptor::adopt(handle, DescriptorKind::Pipe)?))
    }
}
