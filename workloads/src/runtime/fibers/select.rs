//! The engine's select set.

use std::io;

use ringmark_engine::SelectSet;
use ringmark_engine::stream::{Selectable, Watched};

use super::streams::FiberStream;
use crate::runtime::StreamSet;

impl Selectable for FiberStream {
    fn watched(&self) -> Watched<'_> {
        self.reader().watched()
    }
}

impl StreamSet<FiberStream> for SelectSet<FiberStream> {
    async fn next_ready(&mut self) -> io::Result<&mut FiberStream> {
        let key = self.wait(None)?.ok_or(io::ErrorKind::TimedOut)?;
        Ok(&mut self[key])
    }
}
