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
    #[inline(always)]
    fn raise(&self) {
        self.raised.set(true);
        if let Some(waiter) = self.waiter.take() {
            waiter.wake();
        }
    }

    #[inline(always)]
    fn wait(&self) -> impl Future<Output = ()> {
        poll_fn(
            #[inline(always)]
            |context| {
                if self.raised.take() {
                    return Poll::Ready(());
                }
                self.waiter.set(Some(context.waker().clone()));
                Poll::Pending
            },
        )
    }
}
