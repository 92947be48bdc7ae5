//! Streams that are old enough to have chosen their own paths.

use ringmark_engine::testing::Lean;

use crate::support::*;

/// More than it takes for every automatic choice to be made.
const ROUNDS: usize = 80;

/// Makes short reads that wait.
fn grow_old<K: kind::Readable + 'static>(stream: &Rc<Stream<K>>, send: impl Fn(&[u8])) {
    for _ in 0..ROUNDS {
        let reader = spawn_on(stream, |stream| same_bytes(read_some(stream).unwrap(), "x"));
        send(b"x");
        reader.join().unwrap();
    }
}

fn old_stream() -> (Rc<TcpStream>, Peer) {
    let (stream, peer) = shared_stream();
    grow_old(&stream, |bytes| peer.send(bytes));
    (stream, peer)
}

/// Reading ahead is for those who ask for it by name.
fn unless_forced_ahead(subject: &Subject) -> Subject {
    match subject
        .spec()
        .filter(|it| it.uses(spec::Capability::MultishotRecv))
    {
        Some(_) => subject.without(Capabilities::MULTISHOT_RECV),
        None => subject.clone(),
    }
}

/// Its reader has asked for the start of what came, and more has come while the loop ran.
fn old_stream_with_rest() -> (Rc<TcpStream>, Peer) {
    let (stream, peer) = old_stream();
    let reader = spawn_on(&stream, |mut stream| {
        stream.read_exact(&mut [0; 4]).unwrap()
    });
    peer.send("headthe ");
    reader.join().unwrap();
    peer.send("rest");
    sleep(MOMENT);
    (stream, peer)
}

fn chooses(subject: &Subject) -> bool {
    let automatic = subject.queue().automatic_capabilities();
    !automatic.is_empty() && !subject.is_switched()
}

cases!(
    /// An old stream that is given back has taken nothing that was not read, so a child could go on with it.
    #[case(Every)]
    fn release_leaves_the_rest_in_the_socket(subject: &Subject) {
        unless_forced_ahead(subject).run(|| {
            let (stream, peer) = old_stream_with_rest();
            let released = Rc::into_inner(stream).unwrap().release().unwrap();
            same_bytes(released.unread, "");
            let socket = Descriptor::adopt(released.handle, DescriptorKind::Socket).unwrap();
            let other = Peer::new(sys::socket(&socket).try_clone().unwrap());
            other.0.set_nonblocking(false).unwrap();
            other.expect("the rest");
            drop((socket, other));
            peer.expect_end();
        });
    }

    /// What an old stream has not read is there for a select, for `when_ready` and for another holder of the socket.
    #[case(Every)]
    fn others_see_the_rest(subject: &Subject) {
        unless_forced_ahead(subject).run(|| {
            let (stream, peer) = old_stream_with_rest();
            same("ready", readable([&**stream], Some(ms(0))), [0]);
            let mut start = [0; 4];
            let own_call = |it: &Descriptor| (&*sys::socket(it)).read_exact(&mut start);
            stream.when_ready(Interest::Read, own_call).unwrap();
            same_bytes(start, "the ");
            let other = Peer(stream.with_socket(|socket| socket.try_clone()).unwrap());
            other.expect("rest");
            let reader = spawn_on(&stream, |stream| reads(stream, "more"));
            peer.send("more");
            reader.join().unwrap();
        });
    }

    /// An old stream's read times out, is killed and sees the end as a new one's does, and its close shows at once.
    #[case(Every)]
    fn waits_end_in_every_way(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = old_stream();
            stream.set_read_timeout(Some(ms(2)));
            fails_with(read_some(&*stream), ErrorKind::TimedOut);
            for timeout in [Some(NEVER), None] {
                stream.set_read_timeout(timeout);
                kill(spawn_on(&stream, |stream| read_some(stream)));
            }
            let reader = spawn_on(&stream, |stream| reads_to_end(stream, "last"));
            peer.send("last");
            peer.0.shutdown(Shutdown::Write).unwrap();
            reader.join().unwrap();

            let (stream, peer) = old_stream();
            stream.set_read_timeout(Some(NEVER));
            let reader = spawn_on(&stream, |stream| read_some(stream));
            stream.close();
            peer.expect_end();
            fails_with(reader.join().unwrap(), ErrorKind::NotConnected);
        });
    }

    /// In a batch, a write that answers a read is an operation, and the rest of a run of writes are calls.
    #[case(Every)]
    fn only_a_reply_joins_a_batch(subject: &Subject) {
        let chooses = chooses(subject);
        subject.leaning(Lean::Batches).run_logged(|log| {
            let (stream, peer) = stream();
            peer.send("x");
            reads(&stream, "x");
            for part in ["a", "b", "c"] {
                (&stream).write_all(part.as_bytes()).unwrap();
            }
            peer.expect("abc");
            if chooses {
                let sends = log.kinds().into_iter().filter(|it| *it == Kind::Send);
                same("sends", sends.count(), 1);
            }
        });
    }

    /// In a batch, a file read is an operation even if it is cached, and reads of any size give their bytes.
    #[case(Every)]
    fn cached_read_joins_a_batch(subject: &Subject) {
        let chooses = chooses(subject);
        subject.leaning(Lean::Batches).run_logged(|log| {
            let bytes = [7; 16 * 1024];
            let file = file_holding(bytes);
            for length in [512, bytes.len()] {
                let mut read = vec![0; length];
                same("count", file.read_at(&mut read, 0).unwrap(), length);
                same_bytes(read, &bytes[..length]);
            }
            if chooses {
                same("first", log.kinds().first(), Some(&Kind::Read));
            }
        });
    }

    /// A stream that chooses goes from operations to bare waits as it ages, and back to operations in a batch.
    #[case(Every)]
    fn paths_change_in_mid_stream(subject: &Subject) {
        let chooses = chooses(subject);
        subject.leaning(Lean::Restless).run_logged(|log| {
            let (stream, peer) = old_stream();
            let alone = log.kinds();
            let crowd = spawn(|| (0..u64::MAX).for_each(|_| yield_now()));
            grow_old(&stream, |bytes| peer.send(bytes));
            kill(crowd);
            if chooses {
                same("at first", alone.first(), Some(&Kind::Recv));
                same("alone", alone.last(), Some(&Kind::Bare));
                same("in a crowd", log.kinds().last(), Some(&Kind::Recv));
            }
        });
    }
);
