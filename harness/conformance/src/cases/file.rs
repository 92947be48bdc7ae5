//! Regular files.

use crate::support::*;

cases!(
    /// Without Files, writing, syncing and reading a file need no operation.
    #[case(Every)]
    fn no_operations_without_files(subject: &Subject) {
        subject.without(Capabilities::FILES).run_logged(|log| {
            let mut file = file_holding("");
            file.write_all(b"contents").unwrap();
            file.sync_all().unwrap();
            file.rewind().unwrap();
            reads_to_end(&file, "contents");
            same("operations", log.kinds(), []);
        });
    }

    /// A Ring that was given no settings does not sync on the scheduler's thread.
    #[case(AnyRing)]
    fn sync_is_an_operation_by_default(subject: &Subject) {
        let scheduler = Scheduler::new(subject.ring_with(|options| options));
        scheduler.spawn(|| file_holding("contents").sync_all().unwrap());
        scheduler.run_pass(Duration::ZERO).unwrap();
        same("fibers that wait", scheduler.live_fibers(), 1);
        scheduler.run().unwrap();
    }

    /// With Files, a write, both syncs and a read are operations; the bytes and the position are right.
    #[case(Offloading, FILES)]
    fn write_sync_and_read_back(subject: &Subject) {
        subject.without(FILE_SHORTCUTS).run_logged(|log| {
            let (mut file, bytes) = (file_holding(""), pattern(260_000));
            file.write_all(&bytes).unwrap();
            file.sync_all().unwrap();
            file.sync_data().unwrap();
            same("the position", file.stream_position().unwrap(), 260_000);
            file.rewind().unwrap();
            reads(&file, &bytes[..1000]);
            same("the position", file.stream_position().unwrap(), 1000);
            reads_to_end(&file, &bytes[1000..]);
            let mut kinds = log.kinds();
            kinds.dedup();
            same("operations", kinds, [Kind::Write, Kind::Fsync, Kind::Read]);
        });
    }

    /// The calls that skip the queue where they can, and the ones that do not, share one position.
    #[case(Offloading, FILES, NOWAIT_READS, INLINE_WRITES)]
    fn shortcuts_share_the_position(subject: &Subject) {
        subject.run(|| {
            let mut file = file_holding("0123456789");
            reads(&file, "012");
            file.write_all(b"abc").unwrap();
            file.sync_data().unwrap();
            reads_to_end(&file, "6789");
            file.rewind().unwrap();
            reads_to_end(&file, "012abc6789");
        });
    }

    /// A read past the end, or of zero bytes, is Done with 0; one across the end is short.
    #[case(Offloading)]
    fn read_at_the_end(subject: &Subject) {
        let (mut queue, file) = (subject.queue(), file_descriptor("0123456789"));
        for (room, offset, expected) in [(8, 10, ""), (8, 1 << 40, ""), (0, 0, ""), (8, 7, "789")] {
            same_bytes(
                received(queue.finish(read(&file, room, Some(offset)))),
                expected,
            );
        }
    }

    /// A read or a write at an offset leaves the position alone.
    #[case(Offloading)]
    fn offset_leaves_the_position(subject: &Subject) {
        let (mut queue, file) = (subject.queue(), file_descriptor("0123456789"));
        same_bytes(received(queue.finish(read(&file, 2, None))), "01");
        same_bytes(received(queue.finish(read(&file, 2, Some(6)))), "67");
        same(
            "the count",
            sent(queue.finish(write(&file, "ab", Some(8)))),
            2,
        );
        same_bytes(received(queue.finish(read(&file, 64, None))), "234567ab");
    }

    /// Many fibers write and read at their own offsets at once.
    #[case(Offloading, FILES)]
    fn offsets_work_concurrently(subject: &Subject) {
        subject.without(FILE_SHORTCUTS).run(|| {
            let (file, bytes) = (Rc::new(file_holding("")), pattern(32 * 1000));
            let work = |(at, part): (usize, &[u8])| {
                let (file, part, offset) = (file.clone(), part.to_vec(), at as u64 * 1000);
                spawn(move || {
                    moves(file.write_at(&part, offset), 1000);
                    same_bytes(file.read_at_owned(vec![0; 1000], offset).1, part);
                })
            };
            let fibers: Vec<_> = bytes.chunks(1000).enumerate().map(work).collect();
            join_all(fibers);
            reads_to_end(&*file, bytes);
        });
    }

    /// A failed write is Done with the system's error, and its buffer comes back.
    #[case(Offloading)]
    fn failure_is_done(subject: &Subject) {
        let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        let read_only = File::open(&path).unwrap().descriptor().unwrap();
        let completion = subject.queue().finish(write(&read_only, "kept", None));
        expect!(completion.status, Status::Done(Err(error)) if error.raw_os_error().is_some());
        same_bytes(&*completion.operation.into_buffer(), "kept");
    }
);
