use std::cell::Cell;
use std::io::{self, ErrorKind, Read, Write};
use std::panic::catch_unwind;
use std::time::{Duration, Instant};

use ringmark_engine::sync::{Mutex, channel};
use ringmark_engine::*;

use crate::{BRIEF, NEVER, OnDrop, common, in_a_fiber, start};

#[track_caller]
fn assert_times_out<T>(body: impl FnOnce() -> T) {
    let began = Instant::now();
    let failure = timeout(BRIEF, body).err().map(|error| error.kind());
    assert_eq!(failure, Some(ErrorKind::TimedOut));
    assert!(began.elapsed() >= BRIEF);
}

#[test]
fn it_ends_every_kind_of_wait_and_the_fiber_goes_on() {
    in_a_fiber(|| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let ((_sender, receiver), mutex) = (channel::<()>(1), Mutex::new(()));
        assert_times_out(|| sleep(NEVER));
        assert_times_out(park);
        assert_times_out(|| spawn(park).join());
        assert_times_out(|| listener.accept());
        assert_times_out(|| select(&[(&listener, Interest::Read)], None));
        assert_times_out(|| SelectSet::from_iter([&listener]).wait(None));
        assert_times_out(|| receiver.recv());
        assert_times_out(|| (mutex.lock(), mutex.lock()));
        assert_times_out(|| std::iter::repeat_with(yield_now).for_each(drop));
        assert!(mutex.try_lock().is_ok());
    });
}

#[test]
fn a_fiber_can_time_out_more_often_than_it_may_catch_a_kill() {
    in_a_fiber(|| assert!((0..150).all(|_| timeout(Duration::ZERO, park).is_err())));
}

#[test]
fn code_that_ends_in_time_leaves_no_timer() {
    common::on_every_queue(|scheduler| {
        for limit in [NEVER, Duration::MAX] {
            let ended = scheduler.block_on(|| timeout(limit, yield_now));
            assert!(ended.unwrap().is_ok());
            assert_eq!(scheduler.count_pending(), 0);
        }
    });
}

#[test]
fn what_comes_together_with_the_deadline_goes_to_the_next_caller() {
    in_a_fiber(|| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut client = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let mut stream = listener.accept().unwrap();
        let (sender, receiver) = channel(1);
        // Each blocks the thread, so that one pass finds both the answer and the deadline.
        spawn(move || {
            client.write_all(b"x").unwrap();
            std::thread::sleep(2 * BRIEF);
        });
        let read = timeout(BRIEF, || stream.read(&mut [0]).unwrap()).unwrap_or(0);
        assert_eq!(read + io::read_to_string(stream).unwrap().len(), 1);
        spawn(move || {
            std::thread::sleep(2 * BRIEF);
            yield_now();
            sender.send(7)
        });
        assert_times_out(|| receiver.recv());
        assert_eq!(receiver.recv(), Ok(7));
    });
}

#[test]
fn nested_timeouts_unwind_as_far_as_the_outermost_that_is_over() {
    in_a_fiber(|| {
        assert!(timeout(NEVER, || timeout(BRIEF, park)).unwrap().is_err());
        assert_times_out(|| timeout(NEVER, park));
        for inner in [BRIEF / 2, BRIEF] {
            spawn(|| std::thread::sleep(2 * BRIEF));
            assert_times_out(|| timeout(inner, park));
        }
    });
}

#[test]
fn a_kill_passes_through_a_timeout_even_one_that_is_over() {
    in_a_fiber(|| {
        let waiting = start(|| timeout(NEVER, park));
        waiting.kill();
        let overdue = spawn(|| {
            let me = fiber::current().unwrap();
            timeout(BRIEF, || {
                let _guard = OnDrop(|| me.kill());
                park();
            })
        });
        for fiber in [waiting, overdue] {
            assert!(matches!(fiber.join(), Err(JoinError::Killed)));
        }
    });
}

#[test]
fn a_panic_passes_through_and_a_caught_unwinding_ends_with_the_timeout() {
    in_a_fiber(|| {
        let panic = catch_unwind(|| timeout(NEVER, || std::panic::resume_unwind(Box::new(7))));
        assert_eq!(panic.err().unwrap().downcast_ref(), Some(&7));
        assert!(timeout(BRIEF, || catch_unwind(park).is_err()).unwrap());
        sleep(BRIEF);
    });
}

#[test]
fn it_works_outside_a_fiber() {
    let has_unwound = Cell::new(false);
    assert_times_out(|| {
        let _guard = OnDrop(|| has_unwound.set(true));
        sleep(NEVER);
    });
    assert!(has_unwound.get());
    assert_eq!(timeout(NEVER, || 7).unwrap(), 7);
}
