//! A select set for tokio, which has none: each stream has a waker of its own, as in
//! `FuturesUnordered`, so that only those that were woken are polled.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use super::TokioStream;
use crate::runtime::StreamSet;

pub struct WokenStreams {
    streams: Vec<(TokioStream, Waker)>,
    woken: Arc<Mutex<Woken>>,
}

struct Woken {
    indexes: VecDeque<usize>,
    task: Option<Waker>,
}

struct Member(usize, Arc<Mutex<Woken>>);

impl Wake for Member {
    fn wake(self: Arc<Self>) {
        let mut woken = self.1.lock().expect("nothing panics under it");
        woken.indexes.push_back(self.0);
        woken.task.take().into_iter().for_each(Waker::wake);
    }
}

impl WokenStreams {
    pub fn new(streams: Vec<TokioStream>) -> Self {
        let woken = Arc::new(Mutex::new(Woken {
            indexes: (0..streams.len()).collect(),
            task: None,
        }));
        let wakers = (0..).map(|index| Arc::new(Member(index, Arc::clone(&woken))).into());
        let streams = streams.into_iter().zip(wakers).collect();
        Self { streams, woken }
    }

    fn poll_ready(&self, context: &mut Context<'_>) -> Poll<io::Result<usize>> {
        let woken = || self.woken.lock().expect("nothing panics under it");
        loop {
            let Some(index) = ({ woken().indexes.pop_front() }) else {
                woken().task = Some(context.waker().clone());
                return Poll::Pending;
            };
            let (stream, waker) = &self.streams[index];
            if (stream.poll_readable(&mut Context::from_waker(waker))?).is_ready() {
                woken().indexes.push_back(index);
                return Poll::Ready(Ok(index));
            }
        }
    }
}

impl StreamSet<TokioStream> for WokenStreams {
    async fn next_ready(&mut self) -> io::Result<&mut TokioStream> {
        let index = poll_fn(|context| self.poll_ready(context)).await?;
        Ok(&mut self.streams[index].0)
    }
}
