//! Waiters of every kind are killed and timed out at random, and nothing may be lost or doubled.

use std::cell::RefCell;
use std::rc::Rc;
use std::thread;
use std::time::Duration;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use ringmark_engine::sync::{Receiver, Semaphore, WaitError, channel};
use ringmark_engine::{SelectSet, spawn, timeout, yield_now};

use crate::in_a_fiber;

const MESSAGES: u32 = 500;
const PERMITS: usize = 3;
const INSTANT: Duration = Duration::from_micros(20);

fn receive(receiver: &Receiver<u32>, style: u32) -> Result<u32, WaitError> {
    match style % 4 {
        0 => receiver.recv(),
        1 => receiver.recv_timeout(INSTANT),
        2 => timeout(INSTANT, || receiver.recv()).unwrap_or(Err(WaitError::TimedOut)),
        _ => {
            SelectSet::from_iter([receiver]).wait(None).unwrap();
            receiver.try_recv()
        }
    }
}

#[test]
fn every_message_and_permit_survives() {
    in_a_fiber(|| {
        let mut random = TestRng::deterministic_rng(RngAlgorithm::XorShift);
        let (sender, receiver) = channel(2);
        let producer = thread::spawn(move || (0..MESSAGES).try_for_each(|it| sender.send(it)));
        let shared = Rc::new((receiver, Semaphore::new(PERMITS), RefCell::new(Vec::new())));
        let (_, semaphore, received) = &*shared;
        let consumer = |style| {
            let shared = Rc::clone(&shared);
            spawn(move || {
                let (receiver, semaphore, received) = &*shared;
                loop {
                    let _permit = semaphore.acquire().unwrap();
                    match receive(receiver, style) {
                        Ok(message) => received.borrow_mut().push(message),
                        Err(WaitError::Closed) => return,
                        Err(_) => {}
                    }
                }
            })
        };
        let mut consumers: Vec<_> = (0..6).map(consumer).collect();
        while !producer.is_finished() {
            let victim = random.next_u32() as usize % consumers.len();
            std::mem::replace(&mut consumers[victim], consumer(random.next_u32())).kill();
            yield_now();
            thread::yield_now();
        }
        consumers.into_iter().for_each(|it| it.join().unwrap());
        assert_eq!(*received.borrow(), Vec::from_iter(0..MESSAGES));
        assert_eq!(semaphore.available_permits(), PERMITS);
    });
}
