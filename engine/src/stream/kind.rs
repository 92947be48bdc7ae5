//! What a [`Stream`](super::Stream) or a [`Listener`](super::Listener) is made over.

use crate::DescriptorKind;

/// A TCP connection.
#[derive(Debug)]
pub enum Tcp {}
/// A Unix stream socket.
#[derive(Debug)]
pub enum Unix {}
/// The reading end of a pipe.
#[derive(Debug)]
pub enum PipeRead {}
/// The writing end of a pipe.
#[derive(Debug)]
pub enum PipeWrite {}
/// A regular file.
#[derive(Debug)]
pub enum File {}

/// Any of the kinds here.
pub trait Kind {
    /// The kind of its descriptor.
    const DESCRIPTOR: DescriptorKind;
}
/// Kinds that can be read.
pub trait Readable: Kind {}
/// Kinds that can be written.
pub trait Writable: Kind {}
/// Kinds that are sockets.
pub trait Socket: Readable + Writable {
    /// Whether the peer can pass descriptors along with the bytes.
    const PASSES_DESCRIPTORS: bool;
}

impl Kind for Tcp {
    const DESCRIPTOR: DescriptorKind = DescriptorKind::Socket;
}
impl Kind for Unix {
    const DESCRIPTOR: DescriptorKind = DescriptorKind::Socket;
}
impl Kind for PipeRead {
    const DESCRIPTOR: DescriptorKind = DescriptorKind::Pipe;
}
impl Kind for PipeWrite {
    const DESCRIPTOR: DescriptorKind = DescriptorKind::Pipe;
}
impl Kind for File {
    const DESCRIPTOR: DescriptorKind = DescriptorKind::File;
}
impl Readable for Tcp {}
impl Readable for Unix {}
impl Readable for PipeRead {}
impl Readable for File {}
impl Writable for Tcp {}
impl Writable for Unix {}
impl Writable for PipeWrite {}
impl Writable for File {}
impl Socket for Tcp {
    const PASSES_DESCRIPTORS: bool = false;
}
impl Socket for Unix {
    const PASSES_DESCRIPTORS: bool = true;
}
