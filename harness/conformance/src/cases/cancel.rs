//! Cancelling, and its races with completion.

use crate::support::*;

cases!(
    /// A cancelled read is never delivered, and bytes that come after it has settled reach the next read.
    #[case(Every)]
    fn idle_read_is_never_delivered(subject: &Subject) {
        let mut queue = subject.queue();
        let (socket, peer) = queue.socket();
        let token = queue.launch(recv(&socket));
        queue.cancel(token).unwrap();
        queue.settle_all();
        peer.send("next");
        queue.stays_quiet();
        queue.expect_bytes(&socket, "next");
    }

    /// On a readiness queue a cancel takes effect at once: nothing is pending or frozen.
    #[case(Readiness)]
    fn readiness_keeps_no_orphan(subject: &Subject) {
        let mut queue = subject.queue();
        let (socket, peer) = queue.socket();
        let token = queue.launch(recv(&socket));
        queue.cancel(token).unwrap();
        same(
            "pending and frozen",
            (queue.count_pending(), socket.is_frozen(Interest::Read)),
            (0, false),
        );
        peer.send("now");
        queue.expect_bytes(&socket, "now");
    }

    /// A cancel straight after the submit, with no wait between, gives no completion and no hang.
    #[case(Every)]
    fn straight_after_submit(subject: &Subject) {
        let mut queue = subject.queue();
        let (socket, peer) = queue.socket();
        for request in [
            recv(&socket),
            poll(&socket, Interest::Read),
            timer(ms(0)),
            any([]),
        ] {
            let token = queue.start(request);
            queue.cancel(token).unwrap();
        }
        peer.send("kept");
        queue.stays_quiet();
        queue.expect_bytes(&socket, "kept");
    }

    /// A cancel that is repeated, or comes after delivery, does not touch the operations that follow.
    #[case(Every)]
    fn stale_token_is_harmless(subject: &Subject) {
        let mut queue = subject.queue();
        let [delivered, cancelled] = &queue.idle_reads(2, None)[..] else {
            unreachable!()
        };
        delivered.peer.send("x");
        received(queue.next());
        queue.cancel(cancelled.token).unwrap();
        queue.cancel(cancelled.token).unwrap();
        queue.settle_all();
        let successors = queue.idle_reads(4, None);
        queue.pass();
        queue.cancel(delivered.token).unwrap();
        queue.cancel(cancelled.token).unwrap();
        queue.pass();
        same("pending", queue.count_pending(), 4);
        successors.iter().for_each(|read| read.peer.send("y"));
        queue
            .take(4)
            .into_iter()
            .for_each(|read| same_bytes(received(read), "y"));
    }

    /// A cancelled Timer, or read with a deadline, settles without waiting for it, and no Timeout follows.
    #[case(Every)]
    fn takes_the_deadline_along(subject: &Subject) {
        let mut queue = subject.queue();
        let (socket, _peer) = queue.socket();
        let far =
            [timer(NEVER), recv(&socket).until(after(NEVER))].map(|request| queue.start(request));
        queue.pass();
        queue.cancel_all(far);
        queue.settle_all();
        let near =
            [timer(ms(2)), recv(&socket).until(after(ms(2)))].map(|request| queue.start(request));
        queue.cancel_all(near);
        queue.stays_quiet();
    }

    /// If data arrives and the read is cancelled before any wait, the next read returns those bytes first.
    #[case(Every)]
    fn read_keeps_its_bytes(subject: &Subject) {
        let mut queue = subject.queue();
        for pause in [ms(0), ms(2)] {
            let (socket, peer) = queue.socket();
            let token = queue.launch(recv(&socket));
            peer.send("first ");
            thread::sleep(pause);
            queue.cancel(token).unwrap();
            let is_frozen = socket.is_frozen(Interest::Read);
            check(
                is_frozen || queue.count_pending() == 0,
                "frozen until the orphan settles",
                "not frozen",
            );
            peer.send("second");
            queue.expect_bytes(&socket, "first second");
            queue.settle_all();
        }
    }

    /// Of two reads that have finished, one is taken and the other cancelled: its bytes stay in its stream.
    #[case(Every)]
    fn finished_read_keeps_its_bytes(subject: &Subject) {
        let mut queue = subject.queue();
        let reads = queue.idle_reads(2, None);
        queue.pass();
        reads.iter().for_each(|read| read.peer.send("kept"));
        thread::sleep(ms(2));
        let other = &reads[1 - queue.next().tag as usize];
        queue.cancel(other.token).unwrap();
        queue.stays_quiet();
        queue.expect_bytes(&other.socket, "kept");
    }

    /// A buffered reader that is killed just after its completion unwinds, and no byte is lost.
    #[case(Every)]
    fn buffered_reader_loses_nothing(subject: &Subject) {
        let (stream, peer) = stream();
        let reader = Rc::new(RefCell::new(BufStream::new(stream)));
        let shared = reader.clone();
        let body = move || shared.borrow_mut().read_line(&mut String::new());
        let scheduler = kill_after_completion(subject, body, || peer.send("a line\n"));
        peer.send("more");
        drop(peer);
        scheduler
            .block_on(|| reads_to_end(&mut *reader.borrow_mut(), "a line\nmore"))
            .unwrap();
    }

    /// A fiber that is killed during a read leaves the stream neither stuck nor at end-of-file.
    #[case(Every)]
    fn killed_reader_leaves_the_stream_usable(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = shared_stream();
            kill(spawn_on(&stream, |stream| read_some(stream)));
            stream.set_read_timeout(Some(ms(2)));
            fails_with(read_some(&*stream), ErrorKind::TimedOut);
            stream.set_read_timeout(None);
            peer.send("later");
            reads(&*stream, "later");
        });
    }

    /// A reset that a killed reader had taken is still reported, and not turned into end-of-file.
    #[case(Every)]
    fn killed_reader_keeps_the_reset(subject: &Subject) {
        need_resets(subject);
        let (stream, peer) = shared_stream();
        let shared = stream.clone();
        let scheduler =
            kill_after_completion(subject, move || read_some(&*shared), || peer.reset());
        fails_with(
            scheduler.block_on(|| read_some(&*stream)).unwrap(),
            ErrorKind::ConnectionReset,
        );
    }

    /// Reads with timeouts of 0 to 200 µs, racing a sender, leave no gap and no repeat.
    #[case(Every)]
    fn read_timeouts_lose_nothing(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = stream();
            let (mut random, mut seen) = (fastrand::Rng::with_seed(3), Vec::new());
            let mut pauses = random.fork();
            let sender = thread::spawn(move || {
                for part in pattern(900).chunks(3) {
                    peer.send(part);
                    thread::sleep(Duration::from_micros(pauses.u64(..200)));
                }
            });
            loop {
                stream.set_read_timeout(Some(Duration::from_micros(random.u64(..200))));
                match read_some(&stream) {
                    Ok(bytes) if bytes.is_empty() => break,
                    Ok(bytes) => seen.extend(bytes),
                    failure => fails_with(failure, ErrorKind::TimedOut),
                }
            }
            same_bytes(seen, pattern(900));
            sender.join().unwrap();
        });
    }

    /// Writes that time out just as the socket gains room report exactly what the peer gets.
    #[case(Every)]
    fn write_timeouts_report_exactly(subject: &Subject) {
        subject.run(|| {
            let (mut stream, peer) = stream();
            let zeros = fill(&stream.descriptor().unwrap());
            let (bytes, mut random) = (pattern(3 << 20), fastrand::Rng::with_seed(4));
            let expected = [&vec![0; zeros][..], &bytes].concat();
            let mut pauses = random.fork();
            let reader = thread::spawn(move || {
                for part in expected.chunks(48 * 1024) {
                    thread::sleep(Duration::from_micros(pauses.u64(..300)));
                    peer.expect(part);
                }
                peer.expect_end();
            });
            let mut rest = &bytes[..];
            while !rest.is_empty() {
                stream.set_write_timeout(Some(Duration::from_micros(random.u64(..300))));
                match stream.write(&rest[..rest.len().min(32 * 1024)]) {
                    Ok(count) => rest = &rest[count..],
                    failure => fails_with(failure, ErrorKind::TimedOut),
                }
            }
            drop(stream);
            reader.join().unwrap();
        });
    }

    /// A job that waits for a worker and is cancelled never runs.
    #[case(AnyRing)]
    fn queued_job_never_runs(subject: &Subject) {
        let (mut ring, gate) = (
            subject.ring_with(|options| options.workers(2)),
            Gate::closed(),
        );
        let [.., last] = ["a", "b", "last"].map(|host| ring.start(gate.lookup(host)));
        ring.pass();
        gate.until_asked(2);
        ring.cancel(last).unwrap();
        gate.open();
        ring.take(2);
        drop(ring);
        same("lookups made", gate.asked(), 2);
    }

    /// Cancelling a job that is running returns at once; the job ends in its own time, unseen.
    #[case(Offloading)]
    fn running_job_ends_unseen(subject: &Subject) {
        let (mut queue, gate) = (subject.queue(), Gate::closed());
        let token = queue.launch(gate.lookup("host"));
        gate.until_asked(1);
        queue.cancel(token).unwrap();
        queue.stays_quiet();
        same("pending", queue.count_pending(), 1);
        gate.open();
        queue.settle_all();
    }

    /// In 50 rounds of 16 cancelled reads, half of them fed just before, every byte is read exactly once.
    #[case(Every)]
    fn storm_reads_each_byte_once(subject: &Subject) {
        let mut queue = subject.queue();
        let sockets = [(); 16].map(|()| queue.socket());
        for round in 0..50 {
            let tokens = sockets
                .each_ref()
                .map(|(socket, _)| queue.start(recv(socket)));
            queue.pass();
            for (at, ((_, peer), token)) in sockets.iter().zip(tokens).enumerate() {
                if (at + round) % 2 == 0 {
                    peer.send([round as u8]);
                }
                queue.cancel(token).unwrap();
            }
            for (socket, _) in sockets.iter().skip(round % 2).step_by(2) {
                queue.expect_bytes(socket, [round as u8]);
            }
        }
        for (socket, peer) in sockets {
            drop(peer);
            same_bytes(queue.read(&socket), "");
        }
    }

    /// A thousand accepts that are cancelled, some as a client connects, lose no client and leak no descriptor.
    #[case(Every)]
    fn accepts_leak_nothing(subject: &Subject) {
        let mut queue = subject.queue();
        let (listener, address) = listening_descriptor();
        for round in 0..1000 {
            let token = queue.launch(accept(&listener));
            let client = (round % 25 == 0).then(|| Peer::connect(address));
            queue.cancel(token).unwrap();
            if let Some(client) = client {
                same("the client", queue.accept(&listener), client.address());
            }
        }
    }
);
