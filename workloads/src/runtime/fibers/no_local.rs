//! A system on which the engine has no Unix sockets and no pipes.

use std::io;

use ringmark_engine::stream::Source;

use super::streams::Calls;
use crate::buffer::Buffer;
use crate::sys::LocalEndpoint;

pub enum Local {}

impl Local {
    pub fn adopt(endpoint: LocalEndpoint) -> io::Result<Self> {
        match endpoint {}
    }

    pub fn unix_sockets() -> io::Result<[Self; 2]> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn pipes() -> io::Result<[Self; 2]> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn sources(&self) -> (&Source, &Source) {
        match *self {}
    }

    pub fn read(&self, _: Calls, _: &mut Buffer) -> io::Result<usize> {
        match *self {}
    }

    pub fn write_all(&self, _: Calls, _: &mut Buffer) -> io::Result<()> {
        match *self {}
    }
}
