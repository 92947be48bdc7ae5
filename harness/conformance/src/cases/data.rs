//! Bytes through sockets, and the paths that capabilities give them.

use crate::support::*;

cases!(
    /// By default, a write and a read on a socket that is ready need no operation.
    #[case(Every)]
    fn ready_socket_needs_no_operation(subject: &Subject) {
        subject
            .without(Capabilities::DIRECT_DATA)
            .run_logged(|log| {
                let (mut one, other) = streams();
                one.write_all(b"ping").unwrap();
                until_readable(&other);
                reads(&other, "ping");
                same("operations", log.kinds(), []);
            });
    }

    /// With DirectData, a write and a read are one Send and one Recv.
    #[case(Performing, DIRECT_DATA)]
    fn direct_data_submits_first(subject: &Subject) {
        subject.run_logged(|log| {
            let (mut one, other) = streams();
            one.write_all(b"ping").unwrap();
            reads(&other, "ping");
            same("operations", log.kinds(), [Kind::Send, Kind::Recv]);
        });
    }

    /// A read before the peer writes is one Recv or one bare wait: Done with the count if it is performed, else Ready.
    #[case(Every)]
    fn early_read_is_one_recv(subject: &Subject) {
        let only_waits = subject.queue().only_waits();
        subject.run_logged(|log| {
            let (stream, peer) = stream();
            let reader = spawn_parked(move || read_some(&stream).unwrap());
            peer.send("hello");
            same_bytes(reader.join().unwrap(), "hello");
            expect!(log.kinds()[..], [Kind::Recv | Kind::Bare]);
            let answer = match only_waits || log.kinds() == [Kind::Bare] {
                true => Answer::Ready,
                false => Answer::Count(5),
            };
            same("answers", log.answers(), [answer]);
        });
    }

    /// Two fibers accept, connect and echo a line; each operation shows its direction.
    #[case(Every)]
    fn accept_connect_and_echo(subject: &Subject) {
        subject.run_logged(|log| {
            let (listener, address) = listener();
            let server = spawn_parked(move || {
                let mut connection = BufStream::new(listener.accept().unwrap());
                let mut line = String::new();
                connection.read_line(&mut line).unwrap();
                connection.write_all(line.as_bytes()).unwrap();
            });
            let mut client = TcpStream::connect(address).unwrap();
            client.write_all(b"a line\n").unwrap();
            reads_to_end(&client, "a line\n");
            server.join().unwrap();
            let kinds = log.kinds();
            check(
                kinds.contains(&Kind::Accept)
                    && (kinds.contains(&Kind::Recv) || kinds.contains(&Kind::Bare)),
                "an Accept, and a Recv or a bare wait",
                kinds,
            );
            for it in log.submissions() {
                let writes = matches!(it.kind, Kind::Send | Kind::Connect);
                same(
                    "the direction",
                    it.direction,
                    Some(if writes {
                        Interest::Write
                    } else {
                        Interest::Read
                    }),
                );
            }
        });
    }

    /// A buffer that is smaller than the data gets a short count, and the next read gets the rest.
    #[case(Every)]
    fn small_buffer_leaves_the_rest(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = shared_stream();
            let reader = spawn_on(&stream, |stream| reads(stream, "0123"));
            peer.send("0123456789");
            reader.join().unwrap();
            same_bytes(read_some(&*stream).unwrap(), "456789");
        });
    }

    /// A send of more than the socket has room for may move only a part, and reports which.
    #[case(Every)]
    fn large_send_may_be_short(subject: &Subject) {
        let mut queue = subject.queue();
        let (socket, peer) = queue.socket();
        let bytes = pattern(8 << 20);
        // IOCP finishes a send only when all of it has gone, so somebody must read.
        let reader = thread::spawn(move || {
            thread::sleep(MOMENT);
            peer.rest()
        });
        let count = sent(queue.finish(send(&socket, bytes.clone())));
        check(
            (1..=bytes.len()).contains(&count),
            "a positive count",
            count,
        );
        sys::socket(&socket).shutdown(Shutdown::Write).unwrap();
        same_bytes(reader.join().unwrap(), &bytes[..count]);
    }

    /// Megabytes written to a slow reader arrive once and in order, while other fibers run.
    #[case(Every)]
    fn bulk_write_to_a_slow_reader(subject: &Subject) {
        subject.run(|| {
            let (mut one, other) = streams();
            let bytes = pattern(16 << 20);
            let (borrowed, owned) = (bytes[..4 << 20].to_vec(), bytes[4 << 20..].to_vec());
            let writer = spawn(move || {
                one.write_all(&borrowed).unwrap();
                one.write_all_owned(owned).0.unwrap();
            });
            sleep(MOMENT);
            same("the writer has finished", writer.is_finished(), false);
            for part in bytes.chunks(1 << 20) {
                reads(&other, part);
                sleep(Duration::from_micros(200));
            }
            reads_to_end(&other, "");
            writer.join().unwrap();
        });
    }

    /// Writes to a peer that never reads time out, and what they reported is what the peer can read.
    #[case(Every)]
    fn write_to_a_deaf_peer_times_out(subject: &Subject) {
        subject.run(|| {
            let (mut stream, peer) = stream();
            let (bytes, mut written) = (pattern(16 << 20), 0);
            stream.set_write_timeout(Some(MOMENT));
            let failure = loop {
                match stream.write(&bytes[written..written + 64 * 1024]) {
                    Ok(count) => written += count,
                    failure => break failure,
                }
            };
            fails_with(failure, ErrorKind::TimedOut);
            drop(stream);
            same_bytes(peer.rest(), &bytes[..written]);
        });
    }

    /// With DirectData, a stream that is at end-of-file says so again with no operation.
    #[case(Performing, DIRECT_DATA)]
    fn end_of_file_needs_no_operation(subject: &Subject) {
        subject.run_logged(|log| {
            let (stream, _) = stream();
            reads_to_end(&stream, "");
            let before = log.kinds();
            same_bytes(read_some(&stream).unwrap(), "");
            same("operations", log.kinds(), before);
        });
    }

    /// If a DirectData provider answers Ready to a Connect that it never started, the stream connects.
    #[case(Every)]
    fn ready_for_an_unstarted_connect(subject: &Subject) {
        let mut is_first = true;
        let script = move |_: &Request| std::mem::take(&mut is_first).then_some(Status::Ready);
        subject
            .with(Capabilities::DIRECT_DATA)
            .run_scripted(script, |log| {
                let (listener, address) = listener();
                let mut client = TcpStream::connect(address).unwrap();
                same("the first operation", log.kinds()[0], Kind::Connect);
                client.write_all(b"works").unwrap();
                reads(listener.accept().unwrap(), "works");
            });
    }

    /// A connection to a closed port is refused.
    #[case(Every)]
    fn closed_port_refuses(subject: &Subject) {
        let (_reserved, address) = closed_port();
        subject.run(|| fails_with(TcpStream::connect(address), ErrorKind::ConnectionRefused));
    }

    /// A copy from a silent socket to a file suspends the copier, so that the writer can run.
    #[case(Every)]
    fn copy_from_a_socket_suspends(subject: &Subject) {
        subject.run(|| {
            let (mut from, mut writer) = streams();
            let copier = spawn_parked(move || {
                let mut file = file_holding("");
                io::copy(&mut from, &mut file).unwrap();
                file
            });
            writer.write_all(&pattern(50_000)).unwrap();
            drop(writer);
            let mut file = copier.join().unwrap();
            file.rewind().unwrap();
            reads_to_end(file, pattern(50_000));
        });
    }

    /// A Recv on something that is not a socket is an error or Unsupported, and does not hang.
    #[case(Every)]
    fn recv_on_a_file_fails(subject: &Subject) {
        let file = file_descriptor("bytes");
        expect!(
            subject.queue().finish(recv(&file)).status,
            Status::Done(Err(_)) | Status::Unsupported
        );
    }

    /// If the provider answers Unsupported to a wait, the call succeeds by blocking the thread.
    #[case(Every)]
    fn unsupported_wait_blocks_the_thread(subject: &Subject) {
        let unsupported = |_: &Request| Some(Status::Unsupported);
        subject.run_scripted(unsupported, |_| {
            let (stream, peer) = stream();
            let writer = peer.send_later("one");
            reads(&stream, "one");
            let writer = writer.join().unwrap().send_later("two");
            same("ready", readable([&stream], None), [0]);
            writer.join().unwrap();
            not_before(MOMENT, || sleep(MOMENT));
        });
    }

    /// A provider that reports more bytes than were asked for is not believed.
    #[case(Every)]
    fn impossible_count_is_rejected(subject: &Subject) {
        let script = |_: &Request| Some(Status::Done(Ok(Output::Count(6))));
        subject
            .with(Capabilities::DIRECT_DATA)
            .run_scripted(script, |_| {
                let (mut stream, _peer) = stream();
                fails_with(stream.write(b"hello"), ErrorKind::InvalidData);
                fails_with(stream.read(&mut [0; 5]), ErrorKind::InvalidData);
            });
    }

    /// An owned read fills the start of its window, and the same vector comes back.
    #[case(Every)]
    fn owned_buffer_comes_back(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = stream();
            let buffer = b"..........".to_vec();
            let address = buffer.as_ptr();
            let reader = spawn_parked(move || stream.read_owned(Buffer::window(buffer, 2..6)));
            peer.send("abcdefg");
            let (count, buffer) = reader.join().unwrap();
            moves(count, 4);
            same("the vector's address", buffer.as_ptr(), address);
            same_bytes(buffer, "..abcd....");
        });
    }

    /// A vectored write of more slices than the system takes in one call moves the exact bytes.
    #[case(Every)]
    fn many_slices_in_one_write(subject: &Subject) {
        subject.run(|| {
            let ((mut stream, peer), bytes) = (stream(), pattern(2000 * 7));
            let mut slices: Vec<_> = bytes.chunks(7).map(io::IoSlice::new).collect();
            let mut rest = &mut slices[..];
            while !rest.is_empty() {
                let count = stream.write_vectored(rest).unwrap();
                io::IoSlice::advance_slices(&mut rest, count);
            }
            peer.expect(bytes);
        });
    }

    /// A Recv whose data is there already completes once.
    #[case(Every)]
    fn ready_recv_completes_once(subject: &Subject) {
        let mut queue = subject.queue();
        let (socket, peer) = queue.socket();
        peer.send("there");
        eventually("the bytes arrive", || has_bytes(&socket));
        same_bytes(received(queue.finish(recv(&socket))), "there");
        peer.send("more");
        queue.stays_quiet();
    }

    /// A peek waits for bytes and leaves them for the read.
    #[case(Every)]
    fn peek_leaves_the_bytes(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = shared_stream();
            let peeker = spawn_on(&stream, |stream| stream.peek(&mut [0; 16]).unwrap());
            peer.send("seen");
            same("the count", peeker.join().unwrap(), 4);
            moves(stream.peek(&mut [0; 16]), 4);
            drop(peer);
            reads_to_end(&*stream, "seen");
        });
    }

    /// A reset ends a pending read with an error, and not with end-of-file.
    #[case(Every)]
    fn reset_is_an_error(subject: &Subject) {
        need_resets(subject);
        subject.run(|| {
            let (stream, peer) = stream();
            let reader = spawn_parked(move || read_some(&stream));
            peer.reset();
            fails_with(reader.join().unwrap(), ErrorKind::ConnectionReset);
        });
    }

    /// Data and end-of-file that arrive together are both read, with no further event.
    #[case(Every)]
    fn short_read_does_not_hide_the_end(subject: &Subject) {
        subject.run(|| {
            for _ in 0..20 {
                let (stream, peer) = stream();
                let reader = spawn_parked(move || reads_to_end(&stream, "hi"));
                peer.send("hi");
                peer.0.shutdown(Shutdown::Write).unwrap();
                reader.join().unwrap();
            }
        });
    }

    /// After a short read the next one goes to the queue first, and still gets what came in between.
    #[case(Every, SKIP_DRAINED)]
    fn read_after_a_short_read_waits_first(subject: &Subject) {
        subject
            .without(Capabilities::DIRECT_DATA)
            .run_logged(|log| {
                let (stream, peer) = stream();
                for message in ["one", "two", "three"] {
                    peer.send(message);
                    same_bytes(read_some(&stream).unwrap(), message);
                }
                check(
                    log.kinds().len() >= 2,
                    "a Recv for each read but the first",
                    log.kinds(),
                );
            });
    }

    /// After one direction is shut down, the other goes on.
    #[case(Every)]
    fn half_closed_stream_still_works(subject: &Subject) {
        subject.run(|| {
            let (mut stream, other) = streams();
            let reader = spawn_parked(move || {
                other.shutdown(Shutdown::Write).unwrap();
                sleep(MOMENT);
                reads_to_end(&other, pattern(1 << 20));
            });
            reads_to_end(&stream, "");
            stream.write_all(&pattern(1 << 20)).unwrap();
            drop(stream);
            reader.join().unwrap();
        });
    }

    /// Datagrams keep their boundaries and their sender, and a receive suspends only its fiber.
    #[case(Every)]
    fn datagrams_keep_their_boundaries(subject: &Subject) {
        subject.run(|| {
            let [ours, theirs] = [(); 2].map(|()| UdpSocket::bind(ANY_PORT).unwrap());
            let (to, from) = (ours.local_addr().unwrap(), theirs.local_addr().unwrap());
            let receiver =
                spawn_parked(move || [(); 3].map(|()| ours.recv_from(&mut [0; 64]).unwrap()));
            for datagram in ["first", "", "the third"] {
                theirs.send_to(datagram.as_bytes(), to).unwrap();
            }
            same(
                "the datagrams",
                receiver.join().unwrap(),
                [(5, from), (0, from), (9, from)],
            );
        });
    }

    /// A buffered stream joins lines that arrive in pieces.
    #[case(Every)]
    fn buffered_lines(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = stream();
            let lines = BufStream::with_capacity(8, stream).lines();
            let reader = spawn_parked(|| lines.collect::<io::Result<Vec<_>>>().unwrap());
            for piece in ["on", "e\ntwo, a longer one\nthr", "ee"] {
                peer.send(piece);
                sleep(ms(1));
            }
            drop(peer);
            same(
                "the lines",
                reader.join().unwrap(),
                ["one", "two, a longer one", "three"],
            );
        });
    }
);
