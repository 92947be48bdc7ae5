//! Sockets in the states that only Linux can set up.

use crate::support::*;

linux_cases!(
    const NEEDS: &str = "Linux's Unix sockets, urgent data and SIGPIPE";

    /// On a Unix socket, data and a shutdown that come together give the data and then end-of-file.
    #[case(Every)]
    fn unix_data_then_end(subject: &Subject) {
        subject.run(|| {
            for _ in 0..1000 {
                let (ours, theirs) = UnixStream::pair().unwrap();
                let reader = spawn_parked(move || reads_to_end(BufStream::new(ours), [7; 123]));
                // Not through the queue, which could report the data before the shutdown is made.
                theirs.with_socket(|socket| socket.send(&[7; 123])).unwrap();
                theirs.shutdown(Shutdown::Write).unwrap();
                reader.join().unwrap();
            }
        });
    }

    /// A Unix listener accepts, and its connections carry bytes.
    #[case(Every)]
    fn unix_listener_accepts(subject: &Subject) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("s");
        subject.run(|| {
            let listener = UnixListener::bind(&path).unwrap();
            spawn_parked(move || listener.accept().unwrap().write_all(b"hello").unwrap());
            reads_to_end(UnixStream::connect(&path).unwrap(), "hello");
        });
    }

    /// An urgent byte cuts a read short; what follows it is read with no further event.
    #[case(Every)]
    fn urgent_byte_does_not_stall(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = stream();
            let reader = spawn_parked(move || reads(BufStream::new(stream), "beforeafter"));
            peer.send("before");
            peer.0.send_out_of_band(b"!").unwrap();
            peer.send("after");
            reader.join().unwrap();
        });
    }

    /// A descriptor that the peer passes cuts a read short; what follows it is read with no further event.
    #[case(Every)]
    fn passed_descriptor_does_not_stall(subject: &Subject) {
        subject.run(|| {
            let (ours, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
            let ours = BufStream::new(UnixStream::from_std(ours).unwrap());
            let reader = spawn_parked(move || reads(ours, "beforeafter"));
            sys::send_with_descriptor(&theirs, b"before");
            (&theirs).write_all(b"after").unwrap();
            reader.join().unwrap();
        });
    }

    /// What follows an urgent byte is read also while the loop never rests, on a stream of any age.
    #[case(Every)]
    fn urgent_byte_does_not_stall_a_busy_loop(subject: &Subject) {
        subject.run(|| {
            let ((ours, theirs), (stream, peer)) = (streams(), stream());
            let echo = spawn(move || io::copy(&mut &theirs, &mut &theirs));
            let caller = spawn(move || {
                (0..u64::MAX).for_each(|_| {
                    (&ours).write_all(b"x").unwrap();
                    reads(&ours, "x");
                })
            });
            let stream = Rc::new(RefCell::new(BufStream::new(stream)));
            for _ in 0..8 {
                let reader = spawn_on(&stream, |it| reads(&mut *it.borrow_mut(), "beforeafter"));
                peer.send("before");
                peer.0.send_out_of_band(b"!").unwrap();
                peer.send("after");
                reader.join().unwrap();
            }
            kill(caller);
            echo.kill();
        });
    }

    /// A write to a socket whose peer has gone is an error, even where SIGPIPE would kill the process.
    #[case(Every)]
    fn socket_write_raises_no_sigpipe(subject: &Subject) {
        sys::die_of_sigpipe();
        subject.run(|| {
            let (mut ours, _) = UnixStream::pair().unwrap();
            fails_with(ours.write(b"x"), ErrorKind::BrokenPipe);
            let (mut ours, theirs) = UnixStream::pair().unwrap();
            let writer = spawn_parked(move || [(); 2].map(|()| ours.write_all(&pattern(1 << 20))));
            drop(theirs);
            expect!(writer.join().unwrap(), [Err(_), Err(_)]);
        });
    }
);
