//! A system on which tokio has no Unix sockets and no anonymous pipes.

use std::io;
use std::task::{Context, Poll};
use std::time::Duration;

use crate::sys::LocalEndpoint;

pub enum Local {}

impl Local {
    pub fn adopt(endpoint: LocalEndpoint) -> io::Result<Self> {
        match endpoint {}
    }

    pub fn poll_read_ready(&self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        match *self {}
    }

    pub async fn read(&mut self, _: Option<Duration>, _: &mut [u8]) -> io::Result<usize> {
        match *self {}
    }

    pub async fn write_all(&mut self, _: Option<Duration>, _: &[u8]) -> io::Result<()> {
        match *self {}
    }
}
