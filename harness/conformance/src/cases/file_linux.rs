//! Files under Linux's limits, and files that block.

use crate::support::*;

linux_cases!(
    const NEEDS: &str = "Linux's resource limits, pipes and exec";

    /// A write that the file size limit cuts reports its exact count, and the next one the error.
    #[case(Every)]
    fn size_limit_cuts_a_write(subject: &Subject) {
        sys::limit_file_size(100_000);
        subject.run(|| {
            let (mut file, bytes) = (file_holding(""), pattern(150_000));
            let mut written = 0;
            let failure = loop {
                match file.write(&bytes[written..]) {
                    Ok(count @ 1..) => written += count,
                    failure => break failure,
                }
            };
            fails_with(failure, ErrorKind::FileTooLarge);
            same("bytes written", written, 100_000);
            file.rewind().unwrap();
            reads_to_end(&file, &bytes[..written]);
        });
    }

    /// A read on a worker that outlasts its deadline reports Timeout, and its file is frozen until it ends.
    #[case(Threads, FILES)]
    fn slow_read_freezes_the_file(subject: &Subject) {
        // A blocking pipe stands in for slow storage.
        let (read_end, mut write_end) = io::pipe().unwrap();
        let file = Descriptor::adopt(read_end, DescriptorKind::File).unwrap();
        let mut queue = subject.queue();
        // A read that no worker has begun by its deadline is simply dropped.
        eventually("a timed-out read freezes the file", || {
            let completion = queue.finish(read(&file, 8, None).until(after(MOMENT)));
            expect!(completion.status, Status::Timeout);
            file.is_frozen(Interest::Read)
        });
        queue.stays_quiet();
        same(
            "frozen and pending",
            (file.is_frozen(Interest::Read), queue.count_pending()),
            (true, 1),
        );
        write_end.write_all(b"x").unwrap();
        eventually("the file thaws", || {
            queue.stays_quiet();
            !file.is_frozen(Interest::Read)
        });
    }

    /// A cold file of 8 MiB reads whole: at the position, at offsets, and through a buffer.
    #[case(Every)]
    fn cold_file_reads_whole(subject: &Subject) {
        subject.run(|| {
            let bytes = pattern(8 << 20);
            let mut file = file_holding(&bytes);
            let descriptor = file.descriptor().unwrap();
            sys::evict_from_cache(&descriptor);
            reads_to_end(&file, &bytes);
            sys::evict_from_cache(&descriptor);
            for offset in (0..bytes.len()).step_by(1_000_003).rev() {
                let mut byte = [0];
                moves(file.read_at(&mut byte, offset as u64), 1);
                same_bytes(byte, [bytes[offset]]);
            }
            sys::evict_from_cache(&descriptor);
            file.rewind().unwrap();
            reads_to_end(BufStream::with_capacity(1 << 16, file), &bytes);
        });
    }

    /// A read from the page cache that answers zero before the end, as on Linux 5.10, or is refused, cuts nothing short.
    #[case(Offloading, FILES, NOWAIT_READS)]
    fn false_end_is_not_believed(subject: &Subject) {
        for errno in [0, libc::EPERM] {
            sys::filter_call(libc::SYS_preadv2, sys::Filter::Errno(errno as u32));
            subject.run(|| {
                let file = file_holding(pattern(20_000));
                same_bytes(
                    file.read_at_owned(vec![0], 19_999).1,
                    &pattern(20_000)[19_999..],
                );
                reads_to_end(&file, pattern(20_000));
                reads_to_end(
                    File::open("/proc/version").unwrap(),
                    std::fs::read("/proc/version").unwrap(),
                );
            });
        }
    }

    /// With `O_DIRECT`, aligned reads and writes work in every style, and move the position.
    #[case(Every)]
    fn direct_io_in_every_style(subject: &Subject) {
        const BLOCK: usize = 4096;
        let bytes = pattern(8 * BLOCK);
        let block = |number: usize| &bytes[number * BLOCK..][..BLOCK];
        let at = |number: usize| (number * BLOCK) as u64;
        let aligned = |contents: &[u8]| {
            let memory = vec![0; 2 * BLOCK];
            let start = memory.as_ptr().align_offset(BLOCK);
            let mut buffer = Buffer::window(memory, start..start + BLOCK);
            buffer[..contents.len()].copy_from_slice(contents);
            buffer
        };
        let window =
            |memory: Vec<u8>| memory[memory.as_ptr().align_offset(BLOCK)..][..BLOCK].to_vec();
        subject.run(|| {
            let mut file = sys::direct_file();
            // The second time the blocks exist, and the kernel's writes take another path.
            for _ in 0..2 {
                file.rewind().unwrap();
                for number in [0, 2, 4] {
                    file.write_all(&aligned(block(number))).unwrap();
                    file.write_all_owned(aligned(block(number + 1))).0.unwrap();
                }
                moves(file.write_at(&aligned(block(6)), at(6)), BLOCK);
                moves(file.write_at_owned(aligned(block(7)), at(7)).0, BLOCK);
                same("the position", file.stream_position().unwrap(), at(6));
                file.sync_all().unwrap();
            }
            file.rewind().unwrap();
            let mut into = aligned(&[]);
            file.read_exact(&mut into).unwrap();
            same_bytes(&*into, block(0));
            same_bytes(window(file.read_owned(aligned(&[])).1), block(1));
            moves(file.read_at(&mut into, at(6)), BLOCK);
            same_bytes(&*into, block(6));
            same_bytes(window(file.read_at_owned(aligned(&[]), at(7)).1), block(7));
            let mut buffered = BufStream::new(file);
            for number in [2, 4, 6] {
                same_bytes(
                    buffered.fill_buf().unwrap(),
                    &bytes[number * BLOCK..][..2 * BLOCK],
                );
                buffered.consume(2 * BLOCK);
            }
            same_bytes(buffered.fill_buf().unwrap(), "");
        });
    }

    /// A read with `O_DIRECT` always waits for the device, so it is never made on the scheduler's thread.
    #[case(Offloading, FILES)]
    fn direct_read_is_an_operation(subject: &Subject) {
        subject.run_logged(|log| {
            let file = sys::direct_file();
            rustix::fs::ftruncate(file.descriptor().unwrap(), 8192).unwrap();
            same_bytes(BufStream::new(file).fill_buf().unwrap(), [0; 8192]);
            same("operations", log.kinds(), [Kind::Read]);
        });
    }

    /// A file that was written through the queue and closed can be executed at once.
    #[case(Offloading, FILES)]
    fn closed_file_can_be_executed(subject: &Subject) {
        let folder = tempfile::tempdir().unwrap();
        subject.run(|| {
            for round in 0..5 {
                let path = folder.path().join(round.to_string());
                let mut file = File::create(&path).unwrap();
                rustix::fs::chmod(&path, rustix::fs::Mode::RWXU).unwrap();
                file.write_all(b"#!/bin/sh\nexit 7\n").unwrap();
                drop(file);
                match std::process::Command::new(&path).status() {
                    Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                        skip("the temporary folder forbids executing files; set TMPDIR")
                    }
                    status => same("the exit code", status.unwrap().code(), Some(7)),
                }
            }
        });
    }
);
