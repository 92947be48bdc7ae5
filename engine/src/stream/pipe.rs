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
    /// Takes over anything that can be polled and read: a pipe, a child's output, a terminal, an eventfd.
    pub fn from_std(handle: impl Into<Handle>) -> io::Result<Self> {
        Ok(Self::new(Descriptor::adopt(handle, DescriptorKind::Pipe)?))
    }
}

impl PipeWriter {
    /// Takes over anything that can be polled and written.
    pub fn from_std(handle: impl Into<Handle>) -> io::Result<Self> {
        Ok(Self::new(Descriptor::adopt(handle, DescriptorKind::Pipe)?))
    }
}
