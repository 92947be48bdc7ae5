//! The Ring's notification handle.

use crate::support::*;

fn embedded(subject: &Subject) -> Audited<Ring> {
    let mut ring = subject.ring_with(|options| options);
    ring.inner.notification_handle().unwrap();
    ring
}

impl Audited<Ring> {
    fn fires_within(&mut self, timeout: Duration) -> bool {
        sys::is_readable(self.inner.notification_handle().unwrap(), timeout)
    }

    #[track_caller]
    fn fires(&mut self) {
        check(
            self.fires_within(patience()),
            "the handle is readable",
            "it is not",
        );
    }

    /// It may fire with nothing to reap, but not for ever.
    #[track_caller]
    fn goes_quiet(&mut self) {
        for _ in 0..10 {
            if !self.fires_within(MOMENT) {
                return;
            }
            self.pass();
        }
        fail(
            "the handle goes quiet",
            "it is readable after ten empty waits",
        );
    }

    /// What an outer loop does: it sleeps on the handle, and waits with a zero timeout until nothing comes.
    #[track_caller]
    fn take_when_announced(&mut self, count: usize) -> Vec<Completion> {
        let mut taken = Vec::new();
        while taken.len() < count {
            self.fires();
            let batches = std::iter::repeat_with(|| self.wait(Some(ms(0)), 16));
            taken.extend(batches.take_while(|batch| !batch.is_empty()).flatten());
        }
        taken
    }
}

cases!(
    /// While nothing has completed the handle is not readable, and it is the same handle each time.
    #[case(AnyRing)]
    fn quiet_until_a_completion(subject: &Subject) {
        let mut ring = embedded(subject);
        let name = |ring: &mut Ring| format!("{:?}", ring.notification_handle().unwrap());
        let first = name(&mut ring.inner);
        same("readable when fresh", ring.fires_within(ms(0)), false);
        let (socket, _peer) = ring.socket();
        let token = ring.start(recv(&socket));
        same(
            "readable with a read pending",
            ring.fires_within(MOMENT),
            false,
        );
        same("the handle", name(&mut ring.inner), first);
        ring.cancel(token).unwrap();
    }

    /// A completion from a socket, a file, a worker or a timer keeps the handle readable until a wait.
    #[case(AnyRing)]
    fn every_source_raises_it(subject: &Subject) {
        let mut ring = embedded(subject);
        let (socket, peer) = ring.socket();
        let file = file_descriptor("x");
        for request in [
            recv(&socket),
            read(&file, 1, Some(0)),
            Gate::opened().lookup("host"),
            timer(ms(1)),
        ] {
            ring.start(request);
            peer.send("x");
            ring.fires();
            same("still readable", ring.fires_within(ms(0)), true);
            ring.take_when_announced(1);
            ring.goes_quiet();
        }
    }

    /// A Timer wakes an outer loop at its deadline; one zero-timeout wait returns it, and the next nothing.
    #[case(AnyRing)]
    fn timer_wakes_an_outer_loop(subject: &Subject) {
        let mut ring = embedded(subject);
        not_before(ms(15), || {
            ring.start(timer(ms(15)));
            ring.fires();
        });
        same("completions", ring.wait(Some(ms(0)), 8).len(), 1);
        ring.pass();
    }

    /// What a wait leaves unreaped is not announced again, but can be reaped.
    #[case(AnyRing)]
    fn leftovers_are_not_announced_again(subject: &Subject) {
        let mut ring = embedded(subject);
        let due = after(ms(2));
        (0..2).for_each(|_| _ = ring.start(timer(ms(0)).until(due)));
        ring.fires();
        same("completions", ring.wait(Some(ms(0)), 1).len(), 1);
        same("readable", ring.fires_within(MOMENT), false);
        same("completions", ring.wait(Some(ms(0)), 1).len(), 1);
    }

    /// After it has been cleared, each new completion makes it readable again.
    #[case(AnyRing)]
    fn rises_again(subject: &Subject) {
        let mut ring = embedded(subject);
        let (socket, peer) = ring.socket();
        for round in 0..100 {
            ring.start(recv(&socket));
            peer.send([round]);
            same_bytes(received(ring.take_when_announced(1).remove(0)), [round]);
        }
    }

    /// If it is first asked for after a completion was posted, it is readable at once.
    #[case(AnyRing)]
    fn late_request_misses_nothing(subject: &Subject) {
        for is_reaped in [true, false] {
            let mut ring = subject.ring_with(|options| options);
            let (socket, peer) = ring.socket();
            ring.launch(recv(&socket));
            if is_reaped {
                ring.finish_unseen(|_| peer.send("x"));
            } else {
                peer.send("x");
                thread::sleep(ms(2));
            }
            ring.take_when_announced(1);
        }
    }

    /// Asked for on an idle Ring, it ends deferred task work, which delays it. Every source still wakes a wait.
    #[case(Uring)]
    fn ends_deferred_task_work(subject: &Subject) {
        let mut ring = subject.ring_with(|options| options);
        let expected = ring.inner.uring_features() - UringFeatures::DEFER_TASKRUN;
        for _ in 0..2 {
            let (socket, peer) = ring.socket();
            ring.finish(Gate::opened().lookup("host"));
            peer.send("x");
            ring.expect_bytes(&socket, "x");
            ring.remove(&socket, Interest::Read).unwrap();
            ring.settle(&socket).unwrap();
            ring.inner.notification_handle().unwrap();
            same("the features", ring.inner.uring_features(), expected);
        }
    }

    /// It may fire with nothing to reap; the wait then returns nothing, and clears it.
    #[case(AnyRing)]
    fn false_alarm_is_cleared(subject: &Subject) {
        let mut ring = embedded(subject);
        let token = ring.start(timer(ms(0)));
        ring.fires();
        ring.cancel(token).unwrap();
        ring.pass();
        same("readable", ring.fires_within(MOMENT), false);
    }

    /// With a later Timer pending, an earlier one makes it fire at the earlier deadline.
    #[case(AnyRing)]
    fn earlier_timer_moves_the_alarm(subject: &Subject) {
        let mut ring = embedded(subject);
        let later = ring.start(timer(NEVER));
        same("readable", ring.fires_within(ms(2)), false);
        ring.start(timer(ms(5)).tagged(1));
        same("the tags", tags(&ring.take_when_announced(1)), [1]);
        ring.cancel(later).unwrap();
    }

    /// An operation's deadline raises it, and the Timeout follows.
    #[case(AnyRing)]
    fn deadline_raises_it(subject: &Subject) {
        let mut ring = embedded(subject);
        let _reads = ring.idle_reads(1, Some(after(ms(5))));
        expect!(ring.take_when_announced(1)[0].status, Status::Timeout);
    }

    /// A hundred reads that become ready together all arrive through an outer loop; then it goes quiet.
    #[case(AnyRing)]
    fn burst_arrives_whole(subject: &Subject) {
        let mut ring = embedded(subject);
        let reads = ring.idle_reads(100, None);
        reads.iter().for_each(|read| read.peer.send("x"));
        same("completions", ring.take_when_announced(100).len(), 100);
        ring.goes_quiet();
    }

    /// An operation reaches the backend within `submit`, before the outer loop sleeps.
    #[case(AnyRing)]
    fn submit_reaches_the_backend(subject: &Subject) {
        let mut ring = embedded(subject);
        let (socket, peer) = ring.socket();
        ring.start(send(&socket, "no wait yet"));
        peer.expect("no wait yet");
        ring.take_when_announced(1);
    }
);
