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
        subject.without(FILE_SHORTCUTS).run_logged(|log| {
            // A blocking pipe stands in for slow storage.
            let (read_end, mut write_end) = io::pipe().unwrap();
            let file = File::from_std(Handle::from(read_end).into()).unwrap();
            let descriptor = file.descriptor().unwrap();
            file.set_read_timeout(Some(MOMENT));
            // A read that no worker has begun by its deadline is simply dropped.
            sleep_until_true("a timed-out read freezes the file", || {
                fails_with(read_some(&file), ErrorKind::TimedOut);
                descriptor.is_frozen(Interest::Read)
            });
            sleep(MOMENT);
            same(
                "frozen and pending",
                (descriptor.is_frozen(Interest::Read), log.pending.get()),
                (true, 1),
            );
            write_end.write_all(b"x").unwrap();
            sleep_until_true("the file thaws", || !descriptor.is_frozen(Interest::Read));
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
