use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use ringmark_engine::sync::{Event, Mutex, Semaphore, WaitError};
use ringmark_engine::{park, spawn, yield_now};

use crate::{BRIEF, in_a_fiber, start};

#[test]
fn a_mutex_is_held_across_suspensions_and_taken_in_order() {
    in_a_fiber(|| {
        let mutex = Rc::new(Mutex::new(Vec::new()));
        let held = mutex.lock().unwrap();
        let fibers = [1, 2, 3].map(|number| {
            let mutex = Rc::clone(&mutex);
            start(move || {
                let mut log = mutex.lock().unwrap();
                log.push(number);
                yield_now();
                log.push(number);
            })
        });
        assert_eq!(mutex.try_lock().err(), Some(WaitError::WouldBlock));
        assert_eq!(mutex.lock_timeout(BRIEF).err(), Some(WaitError::TimedOut));
        drop(held);
        fibers.into_iter().for_each(|fiber| fiber.join().unwrap());
        assert_eq!(*mutex.lock().unwrap(), [1, 1, 2, 2, 3, 3]);
    });
}

#[test]
fn a_holder_that_always_locks_again_starves_nobody() {
    in_a_fiber(|| {
        let mutex = Rc::new(Mutex::new(0));
        let own = Rc::clone(&mutex);
        start(move || {
            for _ in 0..100 {
                let mut count = own.lock().unwrap();
                *count += 1;
                yield_now();
            }
        });
        assert!(*mutex.lock().unwrap() <= 3);
    });
}

#[test]
fn killing_the_holder_and_the_first_waiter_leaves_the_lock_to_the_second() {
    in_a_fiber(|| {
        let mutex = Rc::new(Mutex::new(()));
        let [holder, first] = [(); 2].map(|()| {
            let mutex = Rc::clone(&mutex);
            start(move || mutex.lock().map(|_held| park()))
        });
        let second = start(move || mutex.lock().is_ok());
        holder.kill();
        first.kill();
        assert!(second.join().unwrap());
    });
}

#[test]
fn a_semaphore_admits_as_many_as_it_has_permits() {
    in_a_fiber(|| {
        let semaphore = Arc::new(Semaphore::new(3));
        let seen = Rc::new(RefCell::new((0, 0)));
        let visit = |_| {
            let (permit, seen) = (semaphore.acquire_owned().unwrap(), Rc::clone(&seen));
            spawn(move || {
                seen.replace_with(|&mut (inside, most)| (inside + 1, most.max(inside + 1)));
                yield_now();
                seen.borrow_mut().0 -= 1;
                drop(permit);
            })
        };
        let visitors: Vec<_> = (0..20).map(visit).collect();
        visitors.into_iter().for_each(|it| it.join().unwrap());
        assert_eq!((*seen.borrow(), semaphore.available_permits()), ((0, 3), 3));
    });
}

#[test]
fn added_permits_wake_that_many() {
    in_a_fiber(|| {
        let semaphore = Rc::new(Semaphore::new(0));
        let waiters = [(); 3].map(|()| {
            let semaphore = Rc::clone(&semaphore);
            start(move || semaphore.acquire().unwrap().forget())
        });
        semaphore.add_permits(2);
        yield_now();
        assert_eq!(waiters.map(|it| it.is_finished()), [true, true, false]);
        let late = semaphore.acquire_timeout(BRIEF);
        assert_eq!(late.err(), Some(WaitError::TimedOut));
    });
}

#[test]
fn the_count_of_permits_saturates() {
    let semaphore = Semaphore::new(usize::MAX);
    let permit = semaphore.try_acquire().unwrap();
    semaphore.add_permits(usize::MAX);
    drop(permit);
    assert_eq!(semaphore.available_permits(), usize::MAX - 1);
}

#[test]
fn an_event_ends_every_wait_and_stays_set() {
    in_a_fiber(|| {
        let event = Rc::new(Event::new());
        let [first, killed, last] = [(); 3].map(|()| {
            let event = Rc::clone(&event);
            start(move || event.wait())
        });
        killed.kill();
        assert_eq!(event.wait_timeout(BRIEF), Err(WaitError::TimedOut));
        assert!(!event.is_set());
        event.set();
        assert_eq!([first, last].map(|it| it.join().unwrap()), [Ok(()); 2]);
        assert_eq!((event.wait(), event.is_set()), (Ok(()), true));
    });
}
