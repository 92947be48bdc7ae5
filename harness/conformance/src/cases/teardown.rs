//! Closing, and dropping a queue with work in flight.

use crate::support::*;

cases!(
    /// Dropping the scheduler unwinds a fiber that is suspended in a read; the read never returns.
    #[case(Every)]
    fn suspended_read_never_returns(subject: &Subject) {
        let scheduler = subject
            .builder_on(subject.queue().unsettled())
            .build()
            .unwrap();
        let (stream, peer) = stream();
        let fiber = scheduler.spawn(move || {
            fail(
                "the read never returns",
                format_args!("{:?}", read_some(&stream)),
            )
        });
        scheduler.run_pass(ms(0)).unwrap();
        drop(scheduler);
        expect!(fiber.join(), Err(JoinError::Killed));
        peer.expect_end();
    }

    /// A stream outlives the queue that a fiber was reading it on, and loses nothing.
    #[case(Every)]
    fn stream_outlives_its_queue(subject: &Subject) {
        let scheduler = subject
            .builder_on(subject.queue().unsettled())
            .build()
            .unwrap();
        let (stream, peer) = shared_stream();
        let shared = stream.clone();
        let fiber = scheduler.spawn(move || read_some(&*shared));
        scheduler.run_pass(ms(0)).unwrap();
        peer.send("before ");
        thread::sleep(ms(2));
        drop(scheduler);
        drop(fiber);
        peer.send("after");
        subject.run(|| reads(&*stream, "before after"));
    }

    /// A queue, of depth 1 if it has one, is dropped with 100 reads outstanding, and closes their sockets.
    #[case(Every)]
    fn drop_with_reads_outstanding(subject: &Subject) {
        let mut queue = subject.tuned_queue(|options| options.depth(1)).unsettled();
        let peers: Vec<_> = queue
            .idle_reads(100, None)
            .into_iter()
            .map(|read| read.peer)
            .collect();
        queue.pass();
        drop(queue);
        peers.iter().for_each(Peer::expect_end);
    }

    /// A Ring is dropped with a multishot accept armed, and the port is free at once.
    #[case(AnyRing, MULTISHOT_ACCEPT)]
    fn drop_with_a_multishot_armed(subject: &Subject) {
        let mut ring = subject.queue().unsettled();
        let (listener, address) = listening_descriptor();
        ring.register(&listener, Interest::Read, Trigger::Edge, true);
        ring.launch(accept(&listener));
        drop((listener, ring));
        TcpListener::bind(address).unwrap();
    }

    /// Dropping a queue waits for a job that is running.
    #[case(Offloading)]
    fn drop_waits_for_a_running_job(subject: &Subject) {
        let (mut queue, gate) = (subject.queue().unsettled(), Gate::closed());
        queue.launch(gate.lookup("host"));
        gate.until_asked(1);
        thread::scope(|scope| {
            not_before(MOMENT, || {
                scope.spawn(|| {
                    thread::sleep(MOMENT);
                    gate.open();
                });
                drop(queue);
            });
        });
        same("references to the resolver", Arc::strong_count(&gate), 1);
    }

    /// Once a queue with file reads in flight has been dropped, nothing writes to their memory.
    #[case(Offloading)]
    fn drop_is_a_barrier(subject: &Subject) {
        const BYTES: usize = 1 << 20;
        let (file, poison) = (file_descriptor(pattern(BYTES)), vec![0xEE; BYTES]);
        for _ in 0..10 {
            // A read that misses the cache goes on after the call that submitted it.
            sys::evict_from_cache(&file);
            let mut queue = subject.queue().unsettled();
            queue.finish_unseen(|queue| {
                (0..4).for_each(|_| _ = queue.start(read(&file, BYTES, Some(0))))
            });
            drop(queue);
            // The allocator hands out the memory that was just freed.
            let reused = [(); 4].map(|()| poison.clone());
            thread::sleep(ms(3));
            reused.iter().for_each(|memory| same_bytes(memory, &poison));
        }
    }

    /// The buffers of cancelled, timed-out and abandoned operations are all freed.
    #[case(Every)]
    fn every_buffer_is_freed(subject: &Subject) {
        // Each is far larger than what the closing check for leaks allows.
        let large = |socket| recv_into(socket, 1 << 20, false);
        let mut queue = subject.queue().unsettled();
        let [(a, _a), (b, _b), (c, _c)] = [(); 3].map(|()| queue.socket());
        let cancelled = queue.start(large(&a));
        queue.start(large(&b));
        expect!(
            queue.finish(large(&c).until(after(ms(1)))).status,
            Status::Timeout
        );
        queue.cancel(cancelled).unwrap();
    }

    /// Creating, using and dropping queues many times leaks no descriptor and no thread.
    #[case(Every)]
    fn many_queues_leak_nothing(subject: &Subject) {
        let (socket, _peer) = descriptor_pair();
        for round in 0..200 {
            let mut queue = subject.queue().unsettled();
            queue.launch(recv(&socket));
            if round % 10 == 0 {
                queue.finish(Gate::opened().lookup("host"));
            }
        }
    }

    /// Closing a stream wakes its reader and reaches the peer, even if the loop never runs again.
    #[case(Every)]
    fn close_during_a_read(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = shared_stream();
            let reader = spawn_on(&stream, |stream| read_some(stream));
            stream.close();
            peer.expect_end();
            fails_with(reader.join().unwrap(), ErrorKind::NotConnected);
        });
    }

    /// Last bytes that arrive together with the peer's close are followed by end-of-file, after any number of short reads.
    #[case(Every)]
    fn last_bytes_come_with_the_close(subject: &Subject) {
        subject.run(|| {
            for earlier in 0..4 {
                let (stream, peer) = stream();
                let reader = spawn_parked(move || reads_to_end(&stream, "x".repeat(earlier + 1)));
                for _ in 0..earlier {
                    peer.send("x");
                    sleep(ms(2));
                }
                peer.send("x");
                drop(peer);
                reader.join().unwrap();
            }
        });
    }

    /// Closing a stream that a select has watched reaches the peer, even if the loop never runs again.
    #[case(Every)]
    fn close_after_a_select(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = stream();
            same("ready", readable([&stream], Some(ms(2))), [0usize; 0]);
            drop(stream);
            peer.expect_end();
        });
    }

    /// Closing a listener with an accept under way frees its port at once.
    #[case(Every)]
    fn closed_listener_frees_its_port(subject: &Subject) {
        subject.run(|| {
            let (listener, address) = listener();
            let listener = Rc::new(listener);
            let acceptor = spawn_on(&listener, Listener::accept);
            listener.close();
            TcpListener::bind(address).unwrap();
            fails_with(acceptor.join().unwrap(), ErrorKind::NotConnected);
        });
    }
);
