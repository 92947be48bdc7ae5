//! Pipes, and the other things that are read with `read`.

use crate::support::*;

linux_cases!(
    const NEEDS: &str = "Linux's pipes and terminals";

    /// By default, a read of a pipe that has data needs no operation.
    #[case(Every)]
    fn full_pipe_needs_no_operation(subject: &Subject) {
        subject
            .without(Capabilities::DIRECT_DATA)
            .run_logged(|log| {
                let (reader, mut writer) = pipe().unwrap();
                writer.write_all(b"data").unwrap();
                reads(&reader, "data");
                same("operations", log.kinds(), []);
            });
    }

    /// A read that does not wait says would-block on an empty pipe, with no operation.
    #[case(Every)]
    fn try_read_never_submits(subject: &Subject) {
        subject.run_logged(|log| {
            let (reader, _writer) = pipe().unwrap();
            fails_with(reader.try_read(&mut [0; 8]), ErrorKind::WouldBlock);
            same("operations", log.kinds(), []);
        });
    }

    /// Sockets, pipes, FIFOs, eventfds and terminals, blocking or not, wait for data and keep their flags.
    #[case(Every)]
    fn adopted_descriptor_keeps_its_flags(subject: &Subject) {
        subject.run_logged(|log| {
            for nonblocking in [false, true] {
                for (what, read_end, write_end) in sys::readable_things() {
                    rustix::io::ioctl_fionbio(&read_end, nonblocking).unwrap();
                    let flags = rustix::fs::fcntl_getfl(&read_end).unwrap();
                    let reader = Rc::new(PipeReader::from_std(read_end).unwrap());
                    let before = log.kinds().len();
                    let fiber = spawn_on(&reader, |reader| read_some(reader).unwrap());
                    sleep(ms(1));
                    // Eight bytes for the eventfd, and a line for the terminal.
                    rustix::io::write(&write_end, b"1234567\n").unwrap();
                    same_bytes(fiber.join().unwrap(), "1234567\n");
                    let operations = log.kinds().len() - before;
                    check(operations <= 4, "no spinning", (what, operations));
                    let released = Rc::into_inner(reader).unwrap().release().unwrap();
                    same(
                        what,
                        rustix::fs::fcntl_getfl(&released.handle).unwrap(),
                        flags,
                    );
                }
            }
        });
    }

    /// A megabyte goes through a pipe intact, in short writes, and is followed by end-of-file.
    #[case(Every)]
    fn bulk_transfer(subject: &Subject) {
        subject.run(|| {
            let (reader, mut writer) = pipe().unwrap();
            spawn(move || writer.write_all(&pattern(1 << 20)).unwrap());
            reads_to_end(&reader, pattern(1 << 20));
        });
    }

    /// A write that waits for room fails when the reader goes.
    #[case(Every)]
    fn lost_reader_fails_the_write(subject: &Subject) {
        subject.run(|| {
            let (reader, mut writer) = pipe().unwrap();
            let fiber = spawn_parked(move || writer.write_all(&pattern(1 << 20)));
            drop(reader);
            fails_with(fiber.join().unwrap(), ErrorKind::BrokenPipe);
        });
    }

    /// If a reader is killed after its wake-up and before it runs, the bytes go to the next read.
    #[case(Every)]
    fn killed_reader_leaves_the_bytes(subject: &Subject) {
        let (reader, mut writer) = pipe().unwrap();
        let reader = Rc::new(reader);
        let shared = reader.clone();
        let scheduler = kill_after_completion(
            subject,
            move || read_some(&*shared),
            || writer.write_all(b"kept").unwrap(),
        );
        drop(writer);
        scheduler
            .block_on(|| reads_to_end(&*reader, "kept"))
            .unwrap();
    }

    /// In packet mode a short read does not mean that the pipe is empty.
    #[case(Every)]
    fn packets_are_all_read(subject: &Subject) {
        subject.run(|| {
            let (read_end, write_end) =
                rustix::pipe::pipe_with(rustix::pipe::PipeFlags::DIRECT).unwrap();
            let mut reader = BufStream::new(PipeReader::from_std(read_end).unwrap());
            let fiber = spawn_parked(move || reads(&mut reader, "onetwo"));
            for packet in ["one", "two"] {
                rustix::io::write(&write_end, packet.as_bytes()).unwrap();
            }
            fiber.join().unwrap();
        });
    }
);
