//! Registrations, edges and hang-ups.

use crate::support::*;

/// A wait for bytes, after a call that would have blocked.
fn wait_to_read(socket: &Descriptor) -> Request {
    poll(socket, Interest::Read).after(Attempt::WouldBlock)
}

/// An edge registration whose standing watch has been armed by one wait.
fn watched(queue: &mut Audited, socket: &Descriptor) {
    queue.register(socket, Interest::Read, Trigger::Edge, false);
    let token = queue.launch(wait_to_read(socket));
    queue.cancel(token).unwrap();
}

/// Waits as a stream does. One stale wake-up is allowed.
#[track_caller]
fn really_waits(queue: &mut Audited, socket: &Descriptor) {
    for _ in 0..2 {
        let is_pending = matches!(queue.submit(wait_to_read(socket)), Submitted::Pending(_));
        if is_pending && queue.wait(Some(ms(2)), 1).is_empty() {
            return;
        }
    }
    fail("at most one stale wake-up", "two in a row");
}

fn take_bytes(socket: &Descriptor) -> Vec<u8> {
    read_some(&*sys::socket(socket)).unwrap()
}

cases!(
    /// Repeated waits on one stream in one direction share one registration.
    #[case(Every)]
    fn one_for_repeated_waits(subject: &Subject) {
        subject.run_logged(|log| {
            let (stream, peer) = shared_stream();
            for _ in 0..2 {
                let reader = spawn_on(&stream, |stream| reads(stream, "x"));
                peer.send("x");
                reader.join().unwrap();
            }
            expect!(log.added.borrow()[..], [(Interest::Read, ..)]);
            same("removes", log.removed.take(), []);
        });
    }

    /// Closing a stream that waited in both directions removes both, even while its fiber unwinds.
    #[case(Every)]
    fn close_removes_both(subject: &Subject) {
        for is_killed in [false, true] {
            subject.run_logged(|log| {
                let (stream, peer) = stream();
                let owner = spawn(move || {
                    stream.set_read_timeout(Some(ms(1)));
                    stream.set_write_timeout(Some(ms(1)));
                    fails_with(read_some(&stream), ErrorKind::TimedOut);
                    while (&stream).write(&[0; 64 * 1024]).is_ok() {}
                    if is_killed {
                        fiber::current().unwrap().kill();
                        yield_now();
                    }
                });
                same("killed", owner.join().is_err(), is_killed);
                same(
                    "removes",
                    log.removed.take(),
                    [Interest::Read, Interest::Write],
                );
                peer.rest();
            });
        }
    }

    /// A new socket with a closed one's number registers afresh, with no old readiness or hang-up.
    #[case(Every)]
    fn reused_number_starts_afresh(subject: &Subject) {
        subject.run_logged(|log| {
            for round in 1..=3 {
                let (stream, peer) = shared_stream();
                let before = log.kinds().len();
                let reader = spawn_on(&stream, |stream| reads_to_end(stream, "x"));
                sleep(ms(2));
                expect!(
                    log.kinds()[before..],
                    [Kind::Recv | Kind::Bare, Kind::Timer]
                );
                same("registrations", log.added.borrow().len(), round);
                peer.send("x");
                drop(peer);
                reader.join().unwrap();
            }
        });
    }

    /// An edge that came with nobody waiting answers at most one wait; the next one really waits.
    #[case(Every, EDGE_REGISTRATIONS)]
    fn unused_edge_is_stale_once(subject: &Subject) {
        let mut queue = subject.queue();
        let socket = std::net::UdpSocket::bind(ANY_PORT).unwrap();
        socket.connect(socket.local_addr().unwrap()).unwrap();
        let socket = adopt(socket.into(), DescriptorKind::Datagram);
        watched(&mut queue, &socket);
        sys::socket(&socket).send(b"one").unwrap();
        queue.stays_quiet();
        same_bytes(take_bytes(&socket), "one");
        really_waits(&mut queue, &socket);
        sys::socket(&socket).send(b"two").unwrap();
        queue.next();
    }

    /// An edge that comes between a would-block and its wait is not lost.
    #[case(Every, EDGE_REGISTRATIONS)]
    fn edge_before_the_wait_is_kept(subject: &Subject) {
        let mut queue = subject.queue();
        let (socket, peer) = descriptor_pair();
        watched(&mut queue, &socket);
        peer.send("x");
        queue.stays_quiet();
        expect!(
            queue.finish(wait_to_read(&socket)).status,
            Status::Done(Ok(_))
        );
    }

    /// After 8 of 20 bytes are read, a select or a plain Poll says readable, although no new edge came.
    #[case(Every)]
    fn partial_read_stays_readable(subject: &Subject) {
        subject.without(Capabilities::MULTISHOT_RECV).run(|| {
            let (stream, peer) = shared_stream();
            let reader = spawn_on(&stream, |stream| reads(stream, [1; 8]));
            peer.send([1; 20]);
            reader.join().unwrap();
            same("ready", readable([&stream], None), [0]);
            let polled = fiber::perform(poll(&stream.descriptor().unwrap(), Interest::Read));
            expect!(polled.unwrap().status, Status::Done(Ok(Output::Events(_))));
        });
    }

    /// Repeated waits on an edge registration are each answered, the last by the peer's close.
    #[case(Every, EDGE_REGISTRATIONS)]
    fn every_edge_is_answered(subject: &Subject) {
        let mut queue = subject.queue();
        let (socket, peer) = descriptor_pair();
        watched(&mut queue, &socket);
        for round in 0..5 {
            really_waits(&mut queue, &socket);
            peer.send([round]);
            queue.next();
            same_bytes(take_bytes(&socket), [round]);
        }
        really_waits(&mut queue, &socket);
        drop(peer);
        expect!(queue.next().status, Status::Done(Ok(Output::Events(events))) if events.satisfy(Interest::Read));
        same_bytes(take_bytes(&socket), "");
    }

    /// A standing watch with no waiter is not pending, so an endless wait is a deadlock.
    #[case(Every, EDGE_REGISTRATIONS)]
    fn standing_watch_is_not_pending(subject: &Subject) {
        let mut queue = subject.queue();
        let (socket, _peer) = descriptor_pair();
        watched(&mut queue, &socket);
        same("pending", queue.count_pending(), 0);
        expect!(
            queue.wait_completions(None, 1, &mut Vec::new()),
            Err(QueueError::Deadlock)
        );
    }

    /// With both directions registered, a socket's being writable does not wake a wait to read.
    #[case(Every)]
    fn writable_does_not_wake_a_reader(subject: &Subject) {
        let mut queue = subject.queue();
        let (socket, peer) = descriptor_pair();
        queue.register(&socket, Interest::Read, Trigger::Edge, false);
        queue.register(&socket, Interest::Write, Trigger::Edge, false);
        queue.start(wait_to_read(&socket).tagged(1));
        same(
            "the tag",
            queue.finish(poll(&socket, Interest::Write).tagged(2)).tag,
            2,
        );
        queue.stays_quiet();
        peer.send("x");
        same("the tag", queue.next().tag, 1);
    }

    /// Once a hang-up has been seen, every later wait is answered, although no new edge comes.
    #[case(Every, EDGE_REGISTRATIONS)]
    fn hang_up_is_remembered(subject: &Subject) {
        let mut queue = subject.queue();
        let (socket, peer) = descriptor_pair();
        watched(&mut queue, &socket);
        queue.start(wait_to_read(&socket));
        drop(peer);
        queue.next();
        for _ in 0..3 {
            expect!(
                queue.finish(wait_to_read(&socket)).status,
                Status::Done(Ok(_))
            );
        }
    }

    /// A hang-up or an error ends both a wait to read and a wait to write on one socket.
    #[case(Every)]
    fn hang_up_ends_both_directions(subject: &Subject) {
        let mut queue = subject.queue();
        let (socket, peer) = queue.socket();
        fill(&socket);
        queue.start(poll(&socket, Interest::Read));
        queue.launch(poll(&socket, Interest::Write));
        drop(peer);
        queue
            .take(2)
            .iter()
            .for_each(|wait| expect!(wait.status, Status::Done(Ok(_))));
    }

    /// A registered socket that hangs up with nobody waiting does not make the loop spin.
    #[case(Every)]
    fn idle_hang_up_does_not_spin(subject: &Subject) {
        let mut queue = subject.queue();
        let _sockets = [Trigger::Level, Trigger::Edge].map(|trigger| {
            let (socket, peer) = descriptor_pair();
            queue.register(&socket, Interest::Read, trigger, false);
            let token = queue.launch(wait_to_read(&socket));
            queue.cancel(token).unwrap();
            drop(peer);
            socket
        });
        stays_idle(|| queue.stays_quiet_for(ms(100)));
    }

    /// A peer that has stopped sending does not make a wait for room spin.
    #[case(Every)]
    fn half_close_does_not_spin_a_writer(subject: &Subject) {
        let mut queue = subject.queue();
        let (socket, peer) = descriptor_pair();
        fill(&socket);
        peer.0.shutdown(Shutdown::Write).unwrap();
        queue.start(poll(&socket, Interest::Write));
        stays_idle(|| queue.stays_quiet_for(ms(60)));
        peer.available();
        queue.next();
    }

    /// The peer's close ends a pending read with 0 bytes, and end-of-file stays.
    #[case(Every)]
    fn peer_close_is_end_of_file(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = stream();
            let reader = spawn_parked(move || [(); 3].map(|()| read_some(&stream).unwrap().len()));
            drop(peer);
            same("the counts", reader.join().unwrap(), [0; 3]);
        });
    }

    /// Of two Polls on an idle socket, the one to write completes now and the one to read only after data.
    #[case(Every)]
    fn polls_keep_their_directions(subject: &Subject) {
        let mut queue = subject.queue();
        let (socket, peer) = queue.socket();
        queue.start(poll(&socket, Interest::Read));
        expect!(queue.finish(poll(&socket, Interest::Write)).status, Status::Done(Ok(Output::Events(events))) if events.contains(Events::WRITE));
        queue.stays_quiet();
        peer.send("x");
        expect!(queue.next().status, Status::Done(Ok(Output::Events(events))) if events.contains(Events::READ));
    }

    /// Multishot polls that a full completion queue has ended cost at most a stale wake-up, and work again.
    #[case(AnyRing, EDGE_REGISTRATIONS)]
    fn overflow_ends_no_watch(subject: &Subject) {
        let mut ring = subject.tuned_queue(|options| options.depth(1));
        let sockets = [(); 40].map(|()| descriptor_pair());
        sockets
            .iter()
            .for_each(|(socket, _)| watched(&mut ring, socket));
        sockets.iter().for_each(|(_, peer)| peer.send("flood"));
        ring.stays_quiet();
        for (socket, peer) in &sockets {
            same_bytes(take_bytes(socket), "flood");
            really_waits(&mut ring, socket);
            peer.send("x");
            ring.next();
        }
    }

    /// If the bytes are gone by the time its wake-up comes, a reader waits again and the others go on.
    #[case(Every)]
    fn stale_wake_up_waits_again(subject: &Subject) {
        subject.run(|| {
            let socket = Rc::new(UdpSocket::bind(ANY_PORT).unwrap());
            socket.connect(socket.local_addr().unwrap()).unwrap();
            let reader = spawn_on(&socket, |socket| socket.recv(&mut [0; 16]).unwrap());
            socket.send(b"stolen").unwrap();
            thread::sleep(ms(2));
            let descriptor = socket.descriptor().unwrap();
            eventually("the datagram arrives", || {
                read_some(&*sys::socket(&descriptor)).is_ok()
            });
            sleep(ms(2));
            same("the reader has finished", reader.is_finished(), false);
            socket.send(b"its").unwrap();
            same("the count", reader.join().unwrap(), 3);
        });
    }

    /// An operation that is pending when its registration is removed goes on without it.
    #[case(Every)]
    fn remove_leaves_operations_pending(subject: &Subject) {
        let mut queue = subject.queue();
        let (socket, peer) = descriptor_pair();
        queue.register(&socket, Interest::Read, Trigger::Edge, false);
        queue.launch(wait_to_read(&socket));
        queue.remove(&socket, Interest::Read).unwrap();
        queue.stays_quiet();
        peer.send("x");
        queue.next();
    }

    /// The hang-up of a refused connection does not answer the next attempt, which reuses its number.
    #[case(Every)]
    fn refusal_does_not_answer_the_next_attempt(subject: &Subject) {
        let (_reserved, refusing) = closed_port();
        let (listener, address) = listener();
        subject.run(|| {
            for _ in 0..5 {
                fails_with(TcpStream::connect(refusing), ErrorKind::ConnectionRefused);
                let client = TcpStream::connect(address).unwrap();
                let mut server = listener.accept().unwrap();
                let reader = spawn_parked(move || reads(client, "alive"));
                server.write_all(b"alive").unwrap();
                reader.join().unwrap();
            }
        });
    }
);
