//! Several fibers on one stream.

use crate::support::*;

cases!(
    /// While one fiber is parked in a read, another writes, and both work.
    #[case(Every)]
    fn full_duplex(subject: &Subject) {
        subject.run(|| {
            let (stream, echo) = streams();
            let stream = Rc::new(stream);
            spawn(move || io::copy(&mut &echo, &mut &echo).unwrap());
            let reader = spawn_on(&stream, |stream| reads(stream, pattern(1 << 20)));
            (&*stream).write_all(&pattern(1 << 20)).unwrap();
            reader.join().unwrap();
            stream.shutdown(Shutdown::Write).unwrap();
            reads_to_end(&*stream, "");
        });
    }

    /// A second reader is refused with an error, and the first is not disturbed.
    #[case(Every)]
    fn second_reader_is_refused(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = shared_stream();
            let first = spawn_on(&stream, |stream| reads(stream, "first"));
            fails_with(read_some(&*stream), ErrorKind::ResourceBusy);
            peer.send("first");
            first.join().unwrap();
        });
    }

    /// Of several fibers that accept on one listener, each connection goes to exactly one, longest waiter first.
    #[case(Every)]
    fn acceptors_take_turns(subject: &Subject) {
        subject.run(|| {
            let (listener, address) = listener();
            let listener = Rc::new(listener);
            let acceptors =
                [(); 4].map(|()| spawn_on(&listener, |listener| listener.accept().unwrap()));
            for acceptor in acceptors {
                let client = Peer::connect(address);
                sleep_until_true("the longest waiter gets the client", || {
                    acceptor.is_finished()
                });
                client.expect_accepted_as(&acceptor.join().unwrap());
            }
        });
    }

    /// A stream survives its owner's letting go while a read is parked, and the read completes.
    #[case(Every)]
    fn stream_survives_its_owner(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = shared_stream();
            let reader = spawn_on(&stream, |stream| reads(stream, "alive"));
            drop(stream);
            peer.send("alive");
            reader.join().unwrap();
            peer.expect_end();
        });
    }

    /// A stream that was read on one scheduler goes on, with no byte lost, on another.
    #[case(Every)]
    fn stream_moves_between_schedulers(subject: &Subject) {
        let schedulers = [(); 2].map(|()| subject.builder().build().unwrap());
        let (stream, peer) = shared_stream();
        for round in 0..6 {
            let reads_one = || {
                let reader = spawn_on(&stream, move |stream| reads(stream, [round]));
                peer.send([round]);
                reader.join().unwrap();
                // Leaves an orphan or a multishot behind.
                kill(spawn_on(&stream, |stream| read_some(stream)));
            };
            schedulers[usize::from(round % 2)]
                .block_on(reads_one)
                .unwrap();
        }
    }
);
