//! Select sets with channels in them. The conformance suite has the cases about streams.

use std::io::{ErrorKind, Read, Write};
use std::thread;
use std::time::Duration;

use ringmark_engine::stream::Selectable;
use ringmark_engine::sync::{Event, Semaphore, channel, oneshot};
use ringmark_engine::{SelectSet, TcpListener, spawn};

use crate::{BRIEF, in_a_fiber, start};

fn channels_and_streams_together() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut client = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let stream = listener.accept().unwrap();
    let ((sender, receiver), (go_on, steps)) = (channel(1), channel(1));
    let other = thread::spawn(move || {
        for number in steps.iter() {
            match number % 2 {
                0 => client.write_all(&[number]).unwrap(),
                _ => sender.send(number).unwrap(),
            }
        }
    });
    let mut set = SelectSet::<&dyn Selectable>::new();
    let [bytes, messages] = [set.insert(&stream), set.insert(&receiver)];
    assert_eq!(set.wait(Some(BRIEF)).unwrap(), None);
    for number in 0..20 {
        go_on.send(number).unwrap();
        let mut got = [0];
        match set.wait(None).unwrap() {
            key if key == Some(bytes) => (&stream).read_exact(&mut got).unwrap(),
            key if key == Some(messages) => got = [receiver.try_recv().unwrap()],
            key => panic!("{key:?}"),
        }
        assert_eq!(got, [number]);
    }
    drop(go_on);
    other.join().unwrap();
}

#[test]
fn a_fiber_selects_over_channels_and_streams() {
    in_a_fiber(channels_and_streams_together);
}

#[test]
fn a_plain_thread_selects_over_channels_and_streams() {
    channels_and_streams_together();
}

#[test]
fn a_plain_thread_selects_over_channels_alone() {
    let [(_idle, silent), (sender, receiver)] = [channel(1), channel(1)];
    let mut set = SelectSet::from_iter([silent, receiver]);
    assert_eq!(set.wait(Some(BRIEF)).unwrap(), None);
    thread::spawn(move || sender.send(7));
    assert_eq!(set.wait(None).unwrap(), Some(1));
    assert_eq!(set[1].recv(), Ok(7));
}

#[test]
fn each_kind_of_member_is_reported_while_it_is_ready() {
    in_a_fiber(|| {
        let ((sender, receiver), (reply, answer)) = (channel(1), oneshot());
        let (event, semaphore) = (Event::new(), Semaphore::new(0));
        sender.send(()).unwrap();
        let members: [&dyn Selectable; 4] = [&sender, &answer, &event, &semaphore];
        let mut set = SelectSet::from_iter(members);
        let mut expect_only = |key| {
            assert_eq!([(); 2].map(|()| set.wait(None).unwrap()), [Some(key); 2]);
            set.remove(key).unwrap();
            assert_eq!(set.wait(Some(Duration::ZERO)).unwrap(), None);
        };
        receiver.recv().unwrap();
        expect_only(0);
        spawn(move || reply.send(()));
        expect_only(1);
        event.set();
        expect_only(2);
        semaphore.add_permits(1);
        expect_only(3);
        assert_eq!(set.wait(None).unwrap_err().kind(), ErrorKind::Deadlock);
    });
}

#[test]
fn a_set_that_takes_nothing_keeps_no_receiver_waiting() {
    in_a_fiber(|| {
        let (sender, receiver) = channel(1);
        let mut set = SelectSet::from_iter([receiver.clone()]);
        assert_eq!(set.wait(Some(BRIEF)).unwrap(), None);
        let waiter = start(move || receiver.recv());
        sender.send(7).unwrap();
        assert_eq!(waiter.join().unwrap(), Ok(7));
        assert_eq!(set.wait(Some(BRIEF)).unwrap(), None);
    });
}

#[test]
fn a_member_that_is_replaced_in_place_is_watched() {
    in_a_fiber(|| {
        let [(_idle, silent), (sender, receiver)] = [channel(1), channel(1)];
        let mut set = SelectSet::from_iter([silent]);
        assert_eq!(set.wait(Some(BRIEF)).unwrap(), None);
        set[0] = receiver;
        spawn(move || sender.send(()));
        assert_eq!(set.wait(None).unwrap(), Some(0));
    });
}
