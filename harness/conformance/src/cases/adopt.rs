//! Descriptors whose open file other code holds too.

use crate::support::*;

linux_cases!(
    const NEEDS: &str = "Linux's pipes, terminals and /proc";

    /// Adopting, reading and dropping a socket, pipe, FIFO, eventfd or terminal never changes a copy's mode.
    #[case(Every)]
    fn reader_spares_a_copy(subject: &Subject) {
        subject.run(|| {
            for (what, read_end, write_end) in sys::readable_things() {
                let copy = sys::BlockingCopy::of(what, &read_end);
                let reader = Rc::new(PipeReader::from_std(read_end).unwrap());
                for _ in 0..3 {
                    let fiber = spawn_on(&reader, |reader| read_some(reader).unwrap());
                    copy.still_blocks();
                    rustix::io::write(&write_end, b"1234567\n").unwrap();
                    same_bytes(fiber.join().unwrap(), "1234567\n");
                }
                drop(reader);
                copy.still_blocks();
            }
        });
    }

    /// A writer on a blocking socket, pipe, FIFO or terminal waits for room as a fiber, and spares a copy's mode.
    #[case(Every)]
    fn writer_spares_a_copy(subject: &Subject) {
        subject.run(|| {
            for (what, read_end, write_end) in sys::byte_channels() {
                let copy = sys::BlockingCopy::of(what, &write_end);
                let reader = PipeReader::from_std(read_end).unwrap();
                transfers(&reader, PipeWriter::from_std(write_end).unwrap(), || {
                    copy.still_blocks()
                });
            }
        });
    }

    /// The same holds with no descriptor to spare, when nothing can be opened a second time.
    #[case(Every)]
    fn needs_no_spare_descriptor(subject: &Subject) {
        sys::limit_descriptors(64);
        subject.run(|| {
            for (what, read_end, write_end) in sys::byte_channels() {
                let copy = sys::BlockingCopy::of(what, &write_end);
                let hoard = sys::take_every_descriptor();
                let (reader, writer) = (
                    PipeReader::from_std(read_end),
                    PipeWriter::from_std(write_end),
                );
                drop(hoard);
                transfers(&reader.unwrap(), writer.unwrap(), || copy.still_blocks());
            }
        });
    }

    /// Of two adopted copies, dropping or releasing one does not make the other block the thread.
    #[case(Every)]
    fn one_copy_outlives_another(subject: &Subject) {
        subject.run(|| {
            for (_, read_end, _write_end) in sys::readable_things() {
                let [dropped, released, kept] =
                    [(); 3].map(|()| PipeReader::from_std(read_end.try_clone().unwrap()).unwrap());
                drop((dropped, released.release().unwrap()));
                fails_with(kept.try_read(&mut [0; 8]), ErrorKind::WouldBlock);
                kept.set_read_timeout(Some(ms(1)));
                fails_with(read_some(&kept), ErrorKind::TimedOut);
            }
        });
    }

    /// A release gives back the very descriptor that was adopted, and a blocking read of it works.
    #[case(Every)]
    fn release_gives_the_original(subject: &Subject) {
        use std::os::fd::AsRawFd;
        subject.run(|| {
            for (what, read_end, write_end) in sys::readable_things() {
                let (number, copy) = (read_end.as_raw_fd(), sys::BlockingCopy::of(what, &read_end));
                let reader = PipeReader::from_std(read_end).unwrap();
                reader.set_read_timeout(Some(ms(1)));
                fails_with(read_some(&reader), ErrorKind::TimedOut);
                let handle = reader.release().unwrap().handle;
                same(what, handle.as_raw_fd(), number);
                copy.still_blocks();
                rustix::io::write(&write_end, b"1234567\n").unwrap();
                reads(std::fs::File::from(handle), "1234567\n");
            }
        });
    }

    /// TCP and UDP sockets spare a copy's mode, and a call of the caller's own still does not block.
    #[case(Every)]
    fn sockets_spare_a_copy(subject: &Subject) {
        subject.run(|| {
            let (ours, theirs) = streams();
            let copy = sys::BlockingCopy::of("a TCP socket", ours.descriptor().unwrap());
            ours.set_read_timeout(Some(ms(1)));
            ours.set_write_timeout(Some(MOMENT));
            let own_read = |socket: &Descriptor| sys::socket(socket).peek_sender();
            fails_with(
                ours.when_ready(Interest::Read, own_read),
                ErrorKind::TimedOut,
            );
            let (bytes, mut sent) = (pattern(1 << 20), 0);
            let own_write = |socket: &Descriptor| sys::socket(socket).send(&bytes);
            while let Ok(count) = ours.when_ready(Interest::Write, own_write) {
                sent += count;
            }
            copy.still_blocks();
            theirs
                .take(sent as u64)
                .read_to_end(&mut Vec::new())
                .unwrap();
            drop(ours);
            copy.still_blocks();

            let socket = std::net::UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
            let copy = sys::BlockingCopy::of("a UDP socket", &socket);
            let socket = Rc::new(UdpSocket::from_std(socket).unwrap());
            let receiver = spawn_on(&socket, |socket| socket.recv_from(&mut [0; 8]).unwrap().0);
            socket
                .send_to(b"one", socket.local_addr().unwrap())
                .unwrap();
            same("bytes", receiver.join().unwrap(), 3);
            copy.still_blocks();
        });
    }

    /// A listener's copy blocks until the first accept, and again after the close. An adopted copy never does.
    #[case(Every)]
    fn listener_gets_its_mode_back(subject: &Subject) {
        subject.run(|| {
            let original = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
            let copy = sys::BlockingCopy::of("a listener", &original);
            let both =
                [(); 2].map(|()| TcpListener::from_std(original.try_clone().unwrap()).unwrap());
            for listener in both {
                copy.still_blocks();
                listener.set_shared(true);
                listener.set_read_timeout(Some(ms(1)));
                fails_with(listener.accept(), ErrorKind::TimedOut);
            }
            copy.still_blocks();
        });
    }
);

/// Moves more than the channel holds. `meanwhile` is called while the writer waits, and after it has gone.
#[cfg(target_os = "linux")]
fn transfers(reader: &PipeReader, mut writer: PipeWriter, meanwhile: impl Fn()) {
    const BYTES: usize = 400_000;
    let fiber = spawn_parked(move || writer.write_all(&pattern(BYTES)).unwrap());
    meanwhile();
    reads(reader, pattern(BYTES));
    fiber.join().unwrap();
    meanwhile();
}
