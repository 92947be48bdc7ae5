//! Operations that nobody wants any more, while the backend still has them.

use crate::support::*;

const LARGE_BYTES: usize = 1_500_000;

/// Lets a fiber's operation reach the backend, and kills the fiber a little later each round.
fn abandon<T: 'static>(round: u64, body: impl FnOnce() -> T + 'static) {
    let fiber = spawn_parked(body);
    let until = after(Duration::from_micros(round * 4));
    while Instant::now() < until {}
    fiber.kill();
    expect!(fiber.join().map(drop), Ok(()) | Err(JoinError::Killed));
}

cases!(
    /// A fiber that is killed in a read unwinds; the stream thaws, and later data is readable.
    #[case(Every)]
    fn killed_fiber_unwinds(subject: &Subject) {
        subject.without(Capabilities::MULTISHOT_RECV).run(|| {
            let (stream, peer) = shared_stream();
            kill(spawn_on(&stream, |stream| read_some(stream)));
            same(
                "references, once its destructors have run",
                Rc::strong_count(&stream),
                1,
            );
            let socket = stream.descriptor().unwrap();
            sleep_until_true("the stream thaws", || !socket.is_frozen(Interest::Read));
            peer.send("later");
            reads(&*stream, "later");
        });
    }

    /// Bytes that a killed buffered reader's operation had taken start the next read.
    #[case(Performing)]
    fn socket_read_gives_its_bytes_back(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = stream();
            let socket = stream.descriptor().unwrap();
            let reader = Rc::new(RefCell::new(BufStream::new(stream)));
            let fiber = spawn_on(&reader, |reader| {
                reader.borrow_mut().fill_buf().map(<[u8]>::len)
            });
            peer.send("hello");
            thread::sleep(ms(2));
            kill(fiber);
            sleep_until_true("the orphan settles", || {
                socket.has_leftovers() || !socket.is_frozen(Interest::Read)
            });
            peer.send(" world");
            reads(&mut *reader.borrow_mut(), "hello world");
        });
    }

    /// After an orphaned file read, the next read returns the file from the start, and the position matches.
    #[case(Offloading, FILES)]
    fn file_read_gives_its_position_back(subject: &Subject) {
        let (mut queue, mut file) = (subject.queue(), file_holding(pattern(20_000)));
        let descriptor = file.descriptor().unwrap();
        for pause in [ms(0), ms(1), ms(3)] {
            let mut token = None;
            queue.finish_unseen(|queue| token = Some(queue.start(read(&descriptor, 8192, None))));
            thread::sleep(pause);
            queue.cancel(token.unwrap()).unwrap();
            same_bytes(
                received(queue.finish(read(&descriptor, 100, None))),
                &pattern(20_000)[..100],
            );
            same("the position", file.stream_position().unwrap(), 100);
            file.rewind().unwrap();
        }
    }

    /// A buffered file reader that is killed in a read leaves the file where it was.
    #[case(Offloading, FILES)]
    fn buffered_file_reader_starts_again(subject: &Subject) {
        let reader = Rc::new(RefCell::new(BufStream::new(file_holding(pattern(20_000)))));
        let shared = reader.clone();
        let body = move || shared.borrow_mut().fill_buf().map(<[u8]>::len);
        let scheduler = kill_after_completion(&subject.without(FILE_SHORTCUTS), body, || ());
        scheduler
            .block_on(|| reads_to_end(&mut *reader.borrow_mut(), pattern(20_000)))
            .unwrap();
    }

    /// Once a large read is abandoned, at whatever moment, the caller's memory is never written.
    #[case(Offloading, FILES)]
    fn read_leaves_the_callers_memory(subject: &Subject) {
        subject.without(FILE_SHORTCUTS).run(|| {
            let file = Rc::new(file_holding(pattern(LARGE_BYTES)));
            let (memory, poison) = (
                Rc::new(RefCell::new(vec![0; LARGE_BYTES])),
                vec![0xEE; LARGE_BYTES],
            );
            for round in 0..100 {
                let (shared_file, shared) = (file.clone(), memory.clone());
                abandon(round, move || {
                    shared_file.read_at(&mut shared.borrow_mut(), 0)
                });
                memory.borrow_mut().copy_from_slice(&poison);
                // A seek waits for the file's orphans.
                (&*file).rewind().unwrap();
                same_bytes(&*memory.borrow(), &poison);
            }
        });
    }

    /// Once a large write is abandoned and its memory reused, the file holds only the original bytes.
    #[case(Offloading, FILES)]
    fn write_sends_the_original_bytes(subject: &Subject) {
        subject.without(FILE_SHORTCUTS).run(|| {
            let (original, poison) = (pattern(LARGE_BYTES), vec![0xEE; LARGE_BYTES]);
            let (file, memory) = (
                Rc::new(file_holding(&original)),
                Rc::new(RefCell::new(poison.clone())),
            );
            let mut seen = poison.clone();
            for round in 0..100 {
                memory.borrow_mut().copy_from_slice(&original);
                let (shared_file, shared) = (file.clone(), memory.clone());
                abandon(round, move || shared_file.write_at(&shared.borrow(), 0));
                memory.borrow_mut().copy_from_slice(&poison);
                (&*file).rewind().unwrap();
                (&*file).read_exact(&mut seen).unwrap();
                same_bytes(&seen, &original);
            }
        });
    }

    /// Orphans count as pending, and an endless wait returns nothing when the last of them settles.
    #[case(Offloading)]
    fn last_orphan_ends_an_endless_wait(subject: &Subject) {
        let (mut queue, gate) = (subject.queue(), Gate::closed());
        let tokens =
            [gate.lookup("host"), gate.reverse_lookup()].map(|request| queue.start(request));
        queue.pass();
        gate.until_asked(2);
        queue.cancel_all(tokens);
        same("pending", queue.count_pending(), 2);
        gate.open();
        same("completions", queue.wait(None, 8).len(), 0);
        same("pending", queue.count_pending(), 0);
    }

    /// A connection that a cancelled accept had produced goes to the next accept.
    #[case(Every)]
    fn accept_gives_its_connection_back(subject: &Subject) {
        let mut queue = subject.queue();
        let (listener, address) = listening_descriptor();
        let client = queue.cancel_a_finished_accept(&listener, address);
        same("the client", queue.accept(&listener), client.address());
    }

    /// Closing the listener closes a connection that a cancelled accept had produced.
    #[case(Every)]
    fn closed_listener_closes_that_connection(subject: &Subject) {
        let mut queue = subject.queue();
        let (listener, address) = listening_descriptor();
        let client = queue.cancel_a_finished_accept(&listener, address);
        queue.settle(&listener).unwrap();
        drop(listener);
        client.expect_end();
    }

    /// A cancelled peek that had seen bytes leaves the stream intact, with nothing doubled.
    #[case(Every)]
    fn peek_duplicates_nothing(subject: &Subject) {
        let mut queue = subject.queue();
        let (socket, peer) = queue.socket();
        let token = queue.launch(recv_into(&socket, 64, true));
        queue.finish_unseen(|_| peer.send("once"));
        queue.cancel(token).unwrap();
        drop(peer);
        queue.expect_bytes(&socket, "once");
        same_bytes(queue.read(&socket), "");
    }

    /// A read behind an orphan that has not settled waits for it, so that the bytes stay in order.
    #[case(Every)]
    fn next_read_waits_its_turn(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = shared_stream();
            for round in 0..20 {
                let fiber = spawn_on(&stream, |stream| read_some(stream));
                peer.send("first ");
                thread::sleep(Duration::from_micros(round * 20));
                fiber.kill();
                peer.send("second");
                expect!(fiber.join(), Err(JoinError::Killed));
                reads(&*stream, "first second");
            }
        });
    }

    /// Closing a socket whose orphan has not settled reaches the peer with no further pass.
    #[case(Every)]
    fn close_reaches_the_peer(subject: &Subject) {
        subject.run_logged(|log| {
            let (stream, peer) = shared_stream();
            kill(spawn_on(&stream, |stream| read_some(stream)));
            drop(stream);
            peer.expect_end();
            same("pending", log.pending.get(), 0);
        });
    }

    /// Operations that finish while a close waits for an orphan are delivered by the next wait.
    #[case(Every)]
    fn close_keeps_other_completions(subject: &Subject) {
        let mut queue = subject.queue();
        let [closing, other] = &queue.idle_reads(2, None)[..] else {
            unreachable!()
        };
        queue.pass();
        queue.cancel(closing.token).unwrap();
        other.peer.send("other");
        thread::sleep(ms(2));
        queue.remove(&closing.socket, Interest::Read).unwrap();
        queue.settle(&closing.socket).unwrap();
        same_bytes(received(queue.next()), "other");
    }

    /// A write behind a killed writer's orphan does not overtake it.
    #[case(Every)]
    fn next_write_waits_its_turn(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = shared_stream();
            let writer = spawn_on(&stream, |mut stream| {
                std::iter::repeat_with(|| stream.write(&[1; 16 * 1024]).unwrap()).count()
            });
            sleep(MOMENT);
            let reader = thread::spawn(move || peer.rest());
            kill(writer);
            (&*stream).write_all(&[2; 1000]).unwrap();
            drop(stream);
            let seen = reader.join().unwrap();
            same_bytes(&seen[seen.len() - 1000..], [2; 1000]);
        });
    }

    /// An operation keeps its descriptor open, so it never runs on a new socket with the same number.
    #[case(Every)]
    fn operation_keeps_its_descriptor(subject: &Subject) {
        let mut queue = subject.queue();
        let (socket, peer) = descriptor_pair();
        let submitted = queue.submit(send(&socket, "for A"));
        drop(socket);
        let (_successor, its_peer) = descriptor_pair();
        sent(match submitted {
            Submitted::Completed(completion) => completion,
            Submitted::Pending(_) => queue.next(),
        });
        peer.expect("for A");
        same_bytes(its_peer.available(), "");
    }
);
