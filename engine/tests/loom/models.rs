use std::sync::Arc;
use std::time::Duration;

use loom::cell::UnsafeCell;
use loom::thread::spawn;

use crate::board::Board;
use crate::channel::channel;
use crate::event::Event;
use crate::mutex::Mutex;
use crate::oneshot::oneshot;
use crate::platform::wait_for_waker;
use crate::waiting::Watchable;
use crate::{Semaphore, WaitError};

/// See `wait_for_waker`.
const GIVE_UP: Duration = Duration::ZERO;

/// `LOOM_MAX_PREEMPTIONS` asks for a deeper search.
fn model(body: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(3);
    builder.check(body);
}

#[test]
fn a_full_channel_passes_every_message_in_order_and_then_closes() {
    model(|| {
        let (sender, receiver) = channel(1);
        spawn(move || (0..2).for_each(|number| sender.send(number).unwrap()));
        assert_eq!(Vec::from_iter(receiver.iter()), [0, 1]);
    });
}

#[test]
fn a_receiver_that_gives_up_passes_its_call_on() {
    model(|| {
        let (sender, receiver) = channel(1);
        let (sender, receiver) = (Arc::new(sender), Arc::new(receiver));
        let (own_sender, own_receiver) = (Arc::clone(&sender), Arc::clone(&receiver));
        let quitter = spawn(move || {
            if let Ok(message) = receiver.recv_timeout(GIVE_UP) {
                sender.send(message).unwrap();
            }
        });
        let patient = spawn(move || own_receiver.recv());
        own_sender.send(7).unwrap();
        assert_eq!(patient.join().unwrap(), Ok(7));
        quitter.join().unwrap();
    });
}

#[test]
fn a_blocked_sender_learns_that_the_receiver_is_gone() {
    model(|| {
        let (sender, receiver) = channel(1);
        sender.send(1).unwrap();
        spawn(move || drop(receiver));
        assert_eq!(sender.send(2).unwrap_err().reason, WaitError::Closed);
    });
}

#[test]
fn a_oneshot_is_answered_or_closed() {
    for answer in [Ok(7), Err(WaitError::Closed)] {
        model(move || {
            let (sender, receiver) = oneshot();
            spawn(move || answer.map(|answer| sender.send(answer)));
            assert_eq!(receiver.recv(), answer);
        });
    }
}

/// Loom fails the model if two accesses to the cell are not ordered.
fn add_one(mutex: &Mutex<UnsafeCell<u32>>) -> u32 {
    mutex.lock().unwrap().with_mut(|count| {
        // SAFETY: the lock is held.
        let count = unsafe { &mut *count };
        *count += 1;
        *count
    })
}

#[test]
fn a_mutex_orders_its_holders_with_and_without_the_line() {
    model(|| {
        let mutex = Arc::new(Mutex::new(UnsafeCell::new(0)));
        let shared = Arc::clone(&mutex);
        let other = spawn(move || [add_one(&shared), add_one(&shared)]);
        add_one(&mutex);
        other.join().unwrap();
        assert_eq!(add_one(&mutex), 4);
    });
}

#[test]
fn a_permit_outlives_a_waiter_that_gives_up() {
    model(|| {
        let semaphore = Arc::new(Semaphore::new(0));
        let [first, second] = [(); 2].map(|()| Arc::clone(&semaphore));
        let quitter = spawn(move || drop(first.acquire_timeout(GIVE_UP)));
        let patient = spawn(move || drop(second.acquire().unwrap()));
        semaphore.add_permits(1);
        quitter.join().and(patient.join()).unwrap();
        assert_eq!(semaphore.available_permits(), 1);
    });
}

#[test]
fn an_event_wakes_every_waiter() {
    model(|| {
        let event = Arc::new(Event::new());
        let waiters = [(); 2].map(|()| {
            let event = Arc::clone(&event);
            spawn(move || event.wait())
        });
        event.set();
        assert_eq!(waiters.map(|it| it.join().unwrap()), [Ok(()); 2]);
    });
}

#[test]
fn a_watcher_hears_of_a_message() {
    model(|| {
        let ((sender, receiver), board) = (channel(1), Arc::new(Board::default()));
        spawn(move || sender.send(7));
        if let Some(ticket) = receiver.watch(board.alert(3)) {
            wait_for_waker(None, || board.expect().then_some(())).unwrap();
            let mut keys = Vec::new();
            board.collect(|key| keys.push(key));
            assert_eq!(keys, [3]);
            receiver.unwatch(ticket);
        }
        assert_eq!(receiver.try_recv(), Ok(7));
    });
}
