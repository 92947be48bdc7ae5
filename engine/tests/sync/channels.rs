use std::cell::Cell;
use std::rc::Rc;

use ringmark_engine::sync::{Unsent, WaitError, channel, oneshot};
use ringmark_engine::{fiber, park, spawn, yield_now};

use crate::{BRIEF, OnDrop, in_a_fiber, start};

fn unsent<T>(message: T, reason: WaitError) -> Result<(), Unsent<T>> {
    Err(Unsent { message, reason })
}

#[test]
fn messages_come_in_order_and_outlive_their_sender() {
    in_a_fiber(|| {
        let (sender, receiver) = channel(3);
        spawn(move || (0..100).try_for_each(|number| sender.send(number)));
        assert_eq!(Vec::from_iter(receiver.iter()), Vec::from_iter(0..100));
        assert_eq!(receiver.try_recv(), Err(WaitError::Closed));
    });
}

#[test]
fn a_message_that_is_not_sent_comes_back() {
    in_a_fiber(|| {
        let (sender, receiver) = channel(1);
        assert_eq!(receiver.try_recv(), Err(WaitError::WouldBlock));
        assert_eq!(receiver.recv_timeout(BRIEF), Err(WaitError::TimedOut));
        sender.send(1).unwrap();
        assert_eq!(sender.try_send(2), unsent(2, WaitError::WouldBlock));
        assert_eq!(
            sender.send_timeout(3, BRIEF),
            unsent(3, WaitError::TimedOut)
        );
        let blocked = start(move || sender.send(4));
        drop(receiver);
        assert_eq!(blocked.join().unwrap(), unsent(4, WaitError::Closed));
    });
}

#[test]
#[should_panic = "capacity must be at least 1"]
fn a_channel_needs_room() {
    channel::<()>(0);
}

#[test]
fn a_killed_receiver_leaves_its_message_to_the_next() {
    in_a_fiber(|| {
        let (sender, receiver) = channel(1);
        let [first, second] = [receiver.clone(), receiver].map(|it| start(move || it.recv()));
        sender.send(7).unwrap();
        first.kill();
        assert_eq!(second.join().unwrap(), Ok(7));
    });
}

#[test]
fn a_killed_sender_leaves_its_room_to_the_next() {
    in_a_fiber(|| {
        let (sender, receiver) = channel(1);
        sender.send(0).unwrap();
        let [first, _] = [(sender.clone(), 1), (sender, 2)]
            .map(|(sender, number)| start(move || sender.send(number)));
        assert_eq!(receiver.recv(), Ok(0));
        first.kill();
        assert_eq!(Vec::from_iter(receiver.iter()), [2]);
    });
}

#[test]
fn a_receiver_is_overtaken_only_once() {
    in_a_fiber(|| {
        let (sender, receiver) = channel(8);
        let own = receiver.clone();
        let waiter = start(move || receiver.recv());
        sender.send(1).unwrap();
        assert_eq!(own.try_recv(), Ok(1));
        yield_now();
        (2..5).for_each(|number| sender.send(number).unwrap());
        let mut batch = Vec::new();
        assert_eq!(own.recv_many(&mut batch, 8), Ok(2));
        assert_eq!(own.try_recv(), Err(WaitError::WouldBlock));
        assert_eq!((batch, waiter.join().unwrap()), (vec![2, 3], Ok(4)));
    });
}

#[test]
fn a_batch_is_bounded_and_ends_with_the_channel() {
    let (sender, receiver) = channel(usize::MAX);
    (0..3).for_each(|number| sender.send(number).unwrap());
    drop(sender);
    let mut batch = Vec::new();
    let counts = [0, 2, 2, 2].map(|most| receiver.recv_many(&mut batch, most));
    assert_eq!(counts, [Ok(0), Ok(2), Ok(1), Err(WaitError::Closed)]);
    assert_eq!(batch, [0, 1, 2]);
}

#[test]
fn a_request_that_nobody_will_receive_ends_the_wait_for_its_answer() {
    in_a_fiber(|| {
        let ((sender, receiver), (reply, answer)) = (channel(1), oneshot::<()>());
        sender.send(reply).unwrap();
        spawn(move || drop(receiver));
        assert_eq!(answer.recv(), Err(WaitError::Closed));
    });
}

#[test]
fn a_oneshot_gives_its_message_once_even_after_a_timeout() {
    in_a_fiber(|| {
        let (sender, receiver) = oneshot();
        assert_eq!(receiver.try_recv(), Err(WaitError::WouldBlock));
        assert_eq!(receiver.recv_timeout(BRIEF), Err(WaitError::TimedOut));
        spawn(move || sender.send(7));
        assert_eq!(receiver.recv(), Ok(7));
        assert_eq!(receiver.recv(), Err(WaitError::Closed));
        let (sender, _) = oneshot();
        assert_eq!(sender.send(8), unsent(8, WaitError::Closed));
    });
}

#[test]
fn a_destructor_of_a_killed_fiber_can_send_but_not_wait() {
    in_a_fiber(|| {
        let (sender, receiver) = channel(1);
        let second = Rc::new(Cell::new(Ok(())));
        let seen = Rc::clone(&second);
        let fiber = start(move || {
            let _guard = OnDrop(|| second.set(sender.send(1).and(sender.send(2))));
            park();
        });
        fiber.kill();
        assert_eq!(Vec::from_iter(receiver.iter()), [1]);
        assert_eq!(seen.replace(Ok(())), unsent(2, WaitError::CannotWait));
    });
}

#[test]
fn an_unpark_neither_ends_a_wait_nor_is_used_up_by_it() {
    in_a_fiber(|| {
        let (sender, receiver) = channel(1);
        let me = fiber::current().unwrap();
        spawn(move || {
            me.unpark();
            yield_now();
            sender.send(7)
        });
        assert_eq!(receiver.recv(), Ok(7));
        park();
    });
}

#[test]
fn a_fiber_whose_calls_never_wait_still_yields() {
    in_a_fiber(|| {
        let (sender, receiver) = channel(1);
        let other = spawn(|| ());
        let has_run = |_| {
            sender.send(()).unwrap();
            receiver.recv().unwrap();
            other.is_finished()
        };
        assert!((0..1000).any(has_run));
    });
}
