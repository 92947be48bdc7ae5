//! What a healthy kernel rarely does, injected through the Ring's seam.

use crate::support::*;

linux_cases!(
    const NEEDS: &str = "io_uring";

    /// When entering the kernel is interrupted, each operation still runs once.
    #[case(Uring)]
    fn enter_is_interrupted(subject: &Subject) {
        sys::survives(subject, sys::Trouble::Enter(libc::EINTR));
    }

    /// When entering the kernel says "try again", each operation still runs once, on a live buffer.
    #[case(Uring)]
    fn enter_says_try_again(subject: &Subject) {
        sys::survives(subject, sys::Trouble::Enter(libc::EAGAIN));
    }

    /// When entering the kernel says "busy", each operation still runs once.
    #[case(Uring)]
    fn enter_is_busy(subject: &Subject) {
        sys::survives(subject, sys::Trouble::Enter(libc::EBUSY));
    }

    /// When entering the kernel is short of memory, each operation still runs once.
    #[case(Uring)]
    fn enter_lacks_memory(subject: &Subject) {
        sys::survives(subject, sys::Trouble::Enter(libc::ENOMEM));
    }

    /// When the kernel takes only a part of a batch, each operation still runs once.
    #[case(Uring)]
    fn submission_is_short(subject: &Subject) {
        sys::survives(subject, sys::Trouble::ShortSubmission);
    }

    /// When reads, writes and accepts answer "try again" in place of waiting, as on old kernels, nobody sees it.
    #[case(Uring)]
    fn operations_would_block(subject: &Subject) {
        sys::survives(subject, sys::Trouble::WouldBlock);
    }

    /// An error from the kernel that retrying cannot cure is returned by the wait, and loses no operation.
    #[case(Uring)]
    fn lasting_error_is_reported(subject: &Subject) {
        let (faults, is_broken) = sys::Outage::switched_off();
        let mut ring = subject.tuned_queue(|options| options.faults(faults));
        let (socket, peer) = ring.socket();
        ring.start(recv(&socket));
        is_broken.set(true);
        expect!(
            ring.wait_completions(None, 1, &mut Vec::new()),
            Err(QueueError::Io(_))
        );
        is_broken.set(false);
        peer.send("recovered");
        same_bytes(received(ring.next()), "recovered");
    }

    /// If a dropped Ring cannot get its answers, it leaks what the kernel may still use, and does not free it.
    #[case(Uring)]
    fn failed_teardown_leaks(subject: &Subject) {
        // In a child, since the leak is the point.
        let child = sys::Forked::run(|| {
            let (faults, is_broken) = sys::Outage::switched_off();
            let mut ring = subject
                .tuned_queue(|options| options.faults(faults))
                .unsettled();
            let (socket, _peer) = descriptor_pair();
            ring.launch(recv(&socket));
            is_broken.set(true);
            drop(ring);
            check(
                socket.release().is_err(),
                "the operation is kept",
                "it was freed",
            );
        });
        child.join();
    }
);
