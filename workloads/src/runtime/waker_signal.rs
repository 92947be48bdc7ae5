//! The [`Signal`] of runtimes that poll futures.

use std::cell::Cell;
use std::future::poll_fn;
use std::task::{Poll, Waker};

use super::Signal;

#[derive(Default)]
pub struct WakerSignal {
    raised: Cell<bool>,
    waiter: Cell<Option<Waker>>,
}

impl Signal for WakerSignal {
    fn raise(&self) {
        self.raised.set(true);
        if let Some(waiter) = self.waiter.take() {
            waiter.wake();
        }
    }

    async fn wait(&self) {
        poll_fn(|context| {
            if self.raised.take() {
                return Poll::Ready(());
            }
            self.waiter.set(Some(context.waker().clone()));
            Poll::Pending
        })
        .await;
    }
}
