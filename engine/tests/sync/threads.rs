//! Fibers with plain threads, and with workers.

use std::sync::Arc;
use std::thread;

use ringmark_engine::sync::{Mutex, OneshotSender, WaitError, channel, oneshot};
use ringmark_engine::worker::{self, Shutdown, Workers};
use ringmark_engine::{park, timeout, yield_now};

use crate::{BRIEF, NEVER, in_a_fiber};

#[test]
fn a_fiber_and_a_thread_wake_each_other() {
    in_a_fiber(|| {
        let ((ask, questions), (reply, answers)) = (channel(1), channel(1));
        let echo = thread::spawn(move || questions.iter().try_for_each(|it| reply.send(it)));
        for number in 0..50 {
            ask.send(number).unwrap();
            assert_eq!(answers.recv(), Ok(number));
        }
        drop(ask);
        assert_eq!(answers.recv(), Err(WaitError::Closed));
        echo.join().unwrap().unwrap();
    });
}

#[test]
fn a_plain_thread_times_out() {
    let (_sender, receiver) = channel::<()>(1);
    assert_eq!(receiver.recv_timeout(BRIEF), Err(WaitError::TimedOut));
}

#[test]
fn the_fibers_of_two_workers_share_a_mutex() {
    let count = Arc::new(Mutex::new(0));
    let shared = Arc::clone(&count);
    let started = Workers::options().threads(2).process(move |_| {
        let count = Arc::clone(&shared);
        move |_| {
            let mut count = count.lock().unwrap();
            let before = *count;
            yield_now();
            *count = before + 1;
        }
    });
    let (workers, jobs) = started.unwrap();
    jobs.submit_all(0..1000).unwrap();
    assert_eq!(workers.shutdown(NEVER).unwrap(), Shutdown::default());
    assert_eq!(*count.lock().unwrap(), 1000);
}

#[test]
fn a_fiber_can_wait_for_the_shutdown() {
    assert!(worker::shutdown_event().is_none());
    let started = Workers::options().threads(2).process(|_| {
        |has_begun: OneshotSender<()>| {
            has_begun.send(()).unwrap();
            worker::shutdown_event().unwrap().wait().unwrap();
            assert!(worker::is_shutting_down());
        }
    });
    let ((workers, jobs), (has_begun, begun)) = (started.unwrap(), oneshot());
    jobs.submit(has_begun).unwrap();
    begun.recv().unwrap();
    let stopping = workers.shutdown_event();
    assert!(!stopping.is_set());
    assert_eq!(workers.shutdown(NEVER).unwrap(), Shutdown::default());
    assert!(stopping.is_set());
}

#[test]
fn a_request_has_its_slot_again_after_a_timeout_around_idle() {
    let started = Workers::options().threads(1).process(|_| {
        |in_flight: OneshotSender<usize>| {
            timeout(BRIEF, || worker::idle(park)).unwrap_err();
            // The counters are published once a pass.
            yield_now();
            let _ = in_flight.send(worker::counters().unwrap().in_flight);
        }
    });
    let ((_workers, jobs), (report, in_flight)) = (started.unwrap(), oneshot());
    jobs.submit(report).unwrap();
    assert_eq!(in_flight.recv(), Ok(1));
}
