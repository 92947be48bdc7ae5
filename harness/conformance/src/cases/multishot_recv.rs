//! Receiving ahead, into the backend's own buffers.

use crate::support::*;

cases!(
    /// A receive that is cancelled after its data came returns its buffer: many more still work.
    #[case(Performing, MULTISHOT_RECV)]
    fn cancels_leak_no_pool_buffer(subject: &Subject) {
        let mut queue = subject.queue();
        // Several times as many rounds as the pool has buffers.
        for round in 0..300 {
            let (socket, peer) = queue.socket();
            let token = queue.launch(recv(&socket));
            peer.send([round as u8]);
            queue.cancel(token).unwrap();
            queue.remove(&socket, Interest::Read).unwrap();
            queue.settle(&socket).unwrap();
            queue.expect_bytes(&socket, [round as u8]);
        }
        let (socket, peer) = queue.socket();
        queue.start(recv(&socket));
        peer.send("still works");
        same_bytes(received(queue.next()), "still works");
        same(
            "the multishot is armed",
            socket.is_frozen(Interest::Read),
            true,
        );
    }

    /// More streams than the pool has buffers become ready at once, and each gets its bytes.
    #[case(Performing, MULTISHOT_RECV)]
    fn empty_pool_loses_nothing(subject: &Subject) {
        let mut queue = subject.queue();
        let reads = queue.idle_reads(300, None);
        queue.pass();
        for (at, read) in reads.iter().enumerate() {
            read.peer.send(at.to_string());
        }
        for completion in queue.take(reads.len()) {
            let expected = completion.tag.to_string();
            same_bytes(received(completion), expected);
        }
    }

    /// While the reader pauses, what is received ahead is bounded and the loop is idle; then all of it arrives.
    #[case(Performing, MULTISHOT_RECV)]
    fn paused_reader_bounds_memory(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = shared_stream();
            let bytes = Arc::new(pattern(24 << 20));
            let first = spawn_on(&stream, |stream| reads(stream, pattern(1)));
            let to_send = bytes.clone();
            let writer = thread::spawn(move || peer.send(&*to_send));
            first.join().unwrap();
            let socket = stream.descriptor().unwrap();
            sleep_until_true("the multishot pauses", || !socket.is_frozen(Interest::Read));
            stays_idle(|| sleep(ms(40)));
            same("the writer has finished", writer.is_finished(), false);
            reads_to_end(&*stream, &bytes[1..]);
            writer.join().unwrap();
        });
    }

    /// A stream that is given back comes with what had been received ahead.
    #[case(Performing, MULTISHOT_RECV)]
    fn release_returns_what_was_received(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = shared_stream();
            let reader = spawn_on(&stream, |stream| reads(stream, "a"));
            peer.send("ahead");
            reader.join().unwrap();
            same_bytes(
                Rc::into_inner(stream).unwrap().release().unwrap().unread,
                "head",
            );
        });
    }
);
