//! Files that are not regular, and regular files in the place of pipes.

use crate::support::*;

linux_cases!(
    const NEEDS: &str = "Linux's devices, named pipes and /proc";

    /// A regular file, `/dev/null` or a file of `/proc` that is adopted as a pipe is ready, and reads to its end.
    #[case(Every)]
    fn redirected_input_reads_to_the_end(subject: &Subject) {
        let regular = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&regular, pattern(100_001)).unwrap();
        let paths = [
            regular.path().to_str().unwrap(),
            "/dev/null",
            "/proc/version",
            "/proc/self/mounts",
        ];
        subject.run(|| {
            for path in paths {
                for nonblocking in [false, true] {
                    let file = std::fs::File::open(path).unwrap();
                    rustix::io::ioctl_fionbio(&file, nonblocking).unwrap();
                    let reader = PipeReader::from_std(file).unwrap();
                    same(path, readable([&reader], None), [0]);
                    reads_to_end(&reader, std::fs::read(path).unwrap());
                    same_bytes(read_some(&reader).unwrap(), "");
                }
            }
        });
    }

    /// A regular file or a device that is adopted as a pipe takes writes, or fails them with its own error.
    #[case(Every)]
    fn redirected_output_is_written(subject: &Subject) {
        subject.run(|| {
            let writer =
                |path: &str| PipeWriter::from_std(std::fs::File::create(path).unwrap()).unwrap();
            let regular = tempfile::NamedTempFile::new().unwrap();
            let mut output = writer(regular.path().to_str().unwrap());
            pattern(300_000)
                .chunks(70_000)
                .for_each(|part| output.write_all(part).unwrap());
            same_bytes(std::fs::read(&regular).unwrap(), pattern(300_000));
            writer("/dev/null").write_all(&pattern(300_000)).unwrap();
            fails_with(writer("/dev/full").write(b"x"), ErrorKind::StorageFull);
        });
    }

    /// A wait on what cannot be polled ends at once, and spoils no later descriptor with the same number.
    #[case(Every)]
    fn unpollable_is_always_ready(subject: &Subject) {
        let mut queue = subject.queue();
        let ready = |descriptor: &Descriptor| poll(descriptor, Interest::Read);
        for file in [
            std::fs::File::open("/dev/null").unwrap(),
            sys::nameless_file(),
        ] {
            let descriptor = Descriptor::adopt(file, DescriptorKind::Pipe).unwrap();
            expect!(queue.finish(ready(&descriptor)).status, Status::Done(Ok(_)));
        }
        let (socket, peer) = descriptor_pair();
        peer.send("x");
        expect!(queue.finish(ready(&socket)).status, Status::Done(Ok(_)));
    }

    /// Devices and the files of `/proc`, opened as files, read and write as they do with `std`.
    #[case(Every)]
    fn devices_work_as_files(subject: &Subject) {
        subject.run(|| {
            for path in [
                "/dev/null",
                "/proc/version",
                "/proc/filesystems",
                "/proc/self/mounts",
            ] {
                let mut file = File::open(path).unwrap();
                let mut seen = Vec::new();
                while (&mut file).take(7).read_to_end(&mut seen).unwrap() > 0 {}
                same_bytes(seen, std::fs::read(path).unwrap());
            }
            reads(File::open("/dev/zero").unwrap(), vec![0; 100_000]);
            File::open("/dev/urandom")
                .unwrap()
                .read_exact(&mut [0; 4096])
                .unwrap();
            File::create("/dev/null")
                .unwrap()
                .write_all(b"gone")
                .unwrap();
            fails_with(
                File::create("/dev/full").unwrap().write(b"x"),
                ErrorKind::StorageFull,
            );
            fails_with(
                read_some(File::open("/proc").unwrap()),
                ErrorKind::IsADirectory,
            );
        });
    }

    /// A socket, pipe, FIFO or terminal that is opened as a file waits as a fiber, and a timeout loses no byte.
    #[case(Every)]
    fn stream_works_as_a_file(subject: &Subject) {
        subject.run(|| {
            for (_, read_end, write_end) in sys::byte_channels() {
                let [reader, writer] =
                    [read_end, write_end].map(|end| File::from_std(end.into()).unwrap());
                reader.set_read_timeout(Some(ms(2)));
                fails_with(read_some(&reader), ErrorKind::TimedOut);
                fails_with(reader.try_read(&mut [0]), ErrorKind::WouldBlock);
                fails_with(reader.read_at(&mut [0], 0), ErrorKind::NotSeekable);
                fails_with(writer.write_at(b"x", 0), ErrorKind::NotSeekable);
                fails_with((&reader).rewind(), ErrorKind::NotSeekable);
                fails_with(writer.sync_all(), ErrorKind::InvalidInput);
                reader.set_read_timeout(None);
                let writer = Rc::new(writer);
                let fiber = spawn_on(&writer, |mut writer| writer.write_all(&pattern(300_000)));
                reads(&reader, pattern(300_000));
                fiber.join().unwrap().unwrap();
            }
        });
    }

    /// A pipe or a FIFO whose writer left before the adoption gives its bytes, and then its end.
    #[case(Every)]
    fn writer_left_early(subject: &Subject) {
        subject.run(|| {
            for (_, read_end, write_end) in sys::byte_channels().into_iter().take(3) {
                rustix::io::write(write_end, b"last").unwrap();
                let reader = PipeReader::from_std(read_end).unwrap();
                same_bytes(read_some(&reader).unwrap(), "last");
                same("ready", readable([&reader], None), [0]);
                reads_to_end(&reader, "");
            }
        });
    }

    /// A terminal gives one line for each read, and an end-of-file that is typed does not end it.
    #[case(Every)]
    fn terminal_keeps_its_lines(subject: &Subject) {
        subject.run(|| {
            let (terminal, keyboard) = sys::terminal();
            let reader = PipeReader::from_std(terminal).unwrap();
            let lines = spawn_parked(move || [(); 4].map(|()| read_some(&reader).unwrap()));
            rustix::io::write(&keyboard, b"one\ntwo\n\x04three\n").unwrap();
            for (seen, line) in lines
                .join()
                .unwrap()
                .iter()
                .zip(["one\n", "two\n", "", "three\n"])
            {
                same_bytes(seen, line);
            }
        });
    }
);
