//! Depth sizes the batches, and does not bound what is in flight.

use crate::support::*;

fn shallow(subject: &Subject) -> Audited {
    subject.tuned_queue(|options| options.depth(1))
}

/// Reads that share a few sockets, since thousands of sockets would need a high limit on descriptors.
fn one_byte_reads(
    queue: &mut Audited,
    sockets: usize,
    each: usize,
    deadline: Option<Instant>,
) -> Vec<Peer> {
    let start = |_| {
        let (socket, peer) = queue.socket();
        (0..each).for_each(|_| _ = queue.start(recv_into(&socket, 1, false).until(deadline)));
        peer
    };
    (0..sockets).map(start).collect()
}

cases!(
    /// At depth 1, of 100 reads with a deadline, the one that has data succeeds and 99 time out.
    #[case(Every)]
    fn one_success_among_timeouts(subject: &Subject) {
        let (mut queue, mut patient) = (shallow(subject), ms(30));
        // On a loaded machine the deadline can come before the read has begun.
        eventually("one read succeeds", || {
            let reads = queue.idle_reads(100, Some(after(patient)));
            patient *= 2;
            reads[57].peer.send("x");
            let mut others = queue.take(100);
            others.retain(|read| !matches!(read.status, Status::Timeout));
            check(
                tags(&others).iter().all(|tag| *tag == 57),
                "the rest time out",
                &others,
            );
            others
                .pop()
                .map(|read| same_bytes(received(read), "x"))
                .is_some()
        });
    }

    /// At depth 1, 100 endless reads are all pending.
    #[case(Every)]
    fn does_not_bound_pending(subject: &Subject) {
        let mut queue = shallow(subject);
        let reads = queue.idle_reads(100, None);
        same("pending", queue.count_pending(), 100);
        queue.stays_quiet();
        same("pending", queue.count_pending(), 100);
        queue.cancel_all(reads.iter().map(|read| read.token));
    }

    /// At depth 1, 300 readers relay a message from the last that was submitted to the first.
    #[case(Every)]
    fn relay_runs_backwards(subject: &Subject) {
        sys::allow_descriptors(700);
        let mut queue = shallow(subject);
        let reads = queue.idle_reads(300, Some(after(NEVER)));
        let mut message = b"pass it on".to_vec();
        for (at, read) in reads.iter().enumerate().rev() {
            read.peer.send(&message);
            let completion = queue.next();
            same("the reader", completion.tag, at as u64);
            message = received(completion);
        }
        same_bytes(message, "pass it on");
    }

    /// More completions than the completion queue holds are reaped late, and none is lost.
    #[case(Every)]
    fn overflow_loses_nothing(subject: &Subject) {
        let mut queue = shallow(subject);
        let reads = queue.idle_reads(200, None);
        queue.pass();
        reads.iter().for_each(|read| read.peer.send("x"));
        thread::sleep(MOMENT);
        queue
            .take(200)
            .into_iter()
            .for_each(|read| same_bytes(received(read), "x"));
    }

    /// At depth 4, 5,000 reads that become ready together each arrive once, through zero-timeout waits alone.
    #[case(Every)]
    fn overflow_drains_without_blocking(subject: &Subject) {
        let mut queue = subject.tuned_queue(|options| options.depth(4));
        let peers = one_byte_reads(&mut queue, 250, 20, None);
        queue.pass();
        peers.iter().for_each(|peer| peer.send([7; 20]));
        let mut left = 5000;
        eventually("all the reads arrive", || {
            for read in queue.wait(Some(ms(0)), usize::MAX) {
                same_bytes(received(read), [7]);
                left -= 1;
            }
            left == 0
        });
    }

    /// At depth 4, 3,000 idle reads that share one deadline all time out.
    #[case(Every)]
    fn shared_deadline_ends_them_all(subject: &Subject) {
        let mut queue = subject.tuned_queue(|options| options.depth(4));
        let _peers = one_byte_reads(&mut queue, 250, 12, Some(after(ms(100))));
        queue
            .take(3000)
            .iter()
            .for_each(|read| expect!(read.status, Status::Timeout));
    }

    /// An operation that expires or is cancelled while it waits for ring space never reaches the backend.
    #[case(AnyRing)]
    fn waiting_operation_can_end(subject: &Subject) {
        // Reads that a multishot feeds would take no ring space.
        let mut ring = shallow(&subject.without(Capabilities::MULTISHOT_RECV));
        let ahead = ring.idle_reads(3, None);
        let (socket, peer) = ring.socket();
        ring.start(send(&socket, "expired").until(Instant::now()));
        let cancelled = ring.start(send(&socket, "cancelled"));
        ring.cancel(cancelled).unwrap();
        expect!(ring.next().status, Status::Timeout);
        ring.stays_quiet();
        same_bytes(peer.available(), "");
        ring.cancel_all(ahead.iter().map(|read| read.token));
    }

    /// More idle socket reads than workers do not starve a file read.
    #[case(AnyRing)]
    fn idle_reads_hold_no_worker(subject: &Subject) {
        let mut ring = subject.tuned_queue(|options| options.workers(2));
        let reads = ring.idle_reads(16, None);
        ring.pass();
        let file = file_descriptor("contents");
        same_bytes(received(ring.finish(read(&file, 64, None))), "contents");
        ring.cancel_all(reads.iter().map(|read| read.token));
    }

    /// A depth or a number of workers that cannot work is refused.
    #[case(AnyRing)]
    fn bad_settings_are_refused(subject: &Subject) {
        let options = || subject.ring().unwrap().ring_options();
        for depth in [0, RingOptions::MAX_DEPTH + 1] {
            expect!(options().depth(depth).build(), Err(RingError::Depth(_)));
        }
        expect!(options().workers(0).build(), Err(RingError::NoWorkers));
    }
);
