//! Timers and deadlines.

use crate::support::*;

cases!(
    /// Sleeps wake in the order of their deadlines, not of their starts.
    #[case(Every)]
    fn sleeps_wake_in_deadline_order(subject: &Subject) {
        subject.run(|| {
            let (woken, start) = (Rc::new(RefCell::new(Vec::new())), Instant::now());
            let sleepers = [30, 10, 20, 0].map(|millis| {
                let woken = woken.clone();
                spawn(move || {
                    sleep_until(start + ms(millis));
                    woken.borrow_mut().push(millis);
                })
            });
            join_all(sleepers);
            same("the order", woken.take(), [0, 10, 20, 30]);
        });
    }

    /// Sleeps in two fibers overlap, and neither ends early.
    #[case(Every)]
    fn sleeps_overlap(subject: &Subject) {
        subject.run_logged(|log| {
            not_before(ms(60), || {
                let sleepers = [60, 20].map(|millis| spawn(move || sleep(ms(millis))));
                let watcher = spawn(|| ());
                watcher.join().unwrap();
                same("sleeps pending at once", log.pending.get(), 2);
                join_all(sleepers);
            });
        });
    }

    /// A thousand sleeps aimed at one instant all wake.
    #[case(Every)]
    fn many_sleeps_share_an_instant(subject: &Subject) {
        subject.run_logged(|log| {
            let due = after(ms(20));
            let sleepers: Vec<_> = (0..1000).map(|_| spawn(move || sleep_until(due))).collect();
            join_all(sleepers);
            same("pending", log.pending.get(), 0);
        });
    }

    /// A Timer never completes before its deadline, however near that is.
    #[case(Every)]
    fn never_early(subject: &Subject) {
        let mut queue = subject.queue();
        for micros in [50, 400, 999, 1_001, 1_500, 2_500, 20_000] {
            let duration = Duration::from_micros(micros);
            not_before(duration, || queue.finish(timer(duration)));
        }
    }

    /// A Timer that is already due is not answered inline, but Done at the next wait.
    #[case(Every)]
    fn due_timer_waits_for_a_pass(subject: &Subject) {
        let mut queue = subject.queue();
        queue.start(timer(ms(0)));
        expect!(
            queue.wait(Some(ms(0)), 8)[..],
            [Completion {
                status: Status::Done(Ok(_)),
                ..
            }]
        );
    }

    /// A sleep of zero lets the other fibers run.
    #[case(Every)]
    fn zero_sleep_yields(subject: &Subject) {
        subject.run(|| {
            let other = spawn(|| ());
            sleep(ms(0));
            same("the other fiber has run", other.is_finished(), true);
        });
    }

    /// With only an endless Timer pending, a wait with no timeout is a deadlock, and the Timer stays.
    #[case(Every)]
    fn endless_timer_is_a_deadlock(subject: &Subject) {
        let mut queue = subject.queue();
        let token = queue.start(Request::new(Operation::Timer));
        expect!(
            queue.wait_completions(None, 1, &mut Vec::new()),
            Err(QueueError::Deadlock)
        );
        same("pending", queue.count_pending(), 1);
        queue.cancel(token).unwrap();
    }

    /// A read of a silent socket ends with a timed-out error, never early, and not as end-of-file.
    #[case(Every)]
    fn silent_read_times_out(subject: &Subject) {
        subject.run(|| {
            let (stream, _peer) = stream();
            stream.set_read_timeout(Some(ms(30)));
            at_best_within(ms(55), || times_out_after(ms(30), || read_some(&stream)));
        });
    }

    /// After a read has timed out, the next one gets what the peer writes.
    #[case(Every)]
    fn read_works_after_a_timeout(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = stream();
            stream.set_read_timeout(Some(ms(5)));
            fails_with(read_some(&stream), ErrorKind::TimedOut);
            stream.set_read_timeout(None);
            peer.send("late");
            reads(&stream, "late");
        });
    }

    /// If data arrives and the deadline passes before one wait, the answer is Ready and not Timeout.
    #[case(Readiness)]
    fn readiness_beats_the_deadline(subject: &Subject) {
        let mut queue = subject.queue();
        let (socket, peer) = queue.socket();
        queue.start(recv(&socket).until(after(ms(2))));
        peer.send("x");
        eventually("the byte arrives", || has_bytes(&socket));
        thread::sleep(ms(4));
        expect!(queue.next().status, Status::Ready);
    }

    /// A result that the backend has by the time of delivery wins over a deadline that has passed.
    #[case(Performing)]
    fn result_beats_the_deadline(subject: &Subject) {
        let mut queue = subject.queue();
        let mut patient = ms(10);
        // On a loaded machine the deadline can come before the data; then it has another, longer try.
        eventually("the read's result is delivered", || {
            let (socket, peer) = queue.socket();
            let due = after(patient);
            patient *= 2;
            queue.start(recv(&socket).until(due));
            if !queue.wait(Some(ms(0)), 1).is_empty() {
                return false;
            }
            peer.send("won");
            thread::sleep(due.saturating_duration_since(Instant::now()) + ms(1));
            let completion = queue.next();
            if let Status::Timeout = completion.status {
                check(
                    has_bytes(&socket),
                    "a Timeout has moved no bytes",
                    "they are gone",
                );
                return false;
            }
            same_bytes(received(completion), "won");
            true
        });
    }

    /// A job that outlasts its deadline reports Timeout on time; it counts as pending until it ends, unseen.
    #[case(Offloading)]
    fn slow_job_times_out(subject: &Subject) {
        let mut queue = subject.queue();
        // A job that has not begun by its deadline is simply dropped, which is another rule.
        let mut patient = ms(10);
        let gate = loop {
            let gate = Gate::closed();
            expect!(
                queue
                    .finish(gate.lookup("slow").until(after(patient)))
                    .status,
                Status::Timeout
            );
            if queue.count_pending() > 0 || gate.asked() > 0 {
                break gate;
            }
            patient *= 2;
        };
        queue.stays_quiet();
        same("pending", queue.count_pending(), 1);
        gate.open();
        queue.settle_all();
    }

    /// Every retry after a Ready with no data carries the deadline of the first attempt.
    #[case(Every)]
    fn retries_keep_their_deadline(subject: &Subject) {
        let (stream, peer) = stream();
        let mut false_alarms = 0..4;
        let script = move |_: &Request| {
            thread::sleep(ms(1));
            let is_false_alarm = false_alarms.next().is_some();
            if !is_false_alarm {
                peer.send("x");
            }
            is_false_alarm.then_some(Status::Ready)
        };
        subject.run_scripted(script, |log| {
            stream.set_read_timeout(Some(NEVER));
            reads(&stream, "x");
            let deadlines: Vec<_> = log.submissions().iter().map(|it| it.deadline).collect();
            check(
                deadlines.len() >= 5 && deadlines[0].is_some(),
                "five waits with a deadline",
                &deadlines,
            );
            same(
                "the deadlines",
                &deadlines,
                &vec![deadlines[0]; deadlines.len()],
            );
        });
    }

    /// With a zero timeout and no data, a read makes at most one operation and times out.
    #[case(Every)]
    fn zero_timeout_read(subject: &Subject) {
        for answer in [|| None, || Some(Status::Ready), || Some(Status::Timeout)] {
            subject.run_scripted(
                move |_| answer(),
                |log| {
                    let (stream, _peer) = stream();
                    stream.set_read_timeout(Some(ms(0)));
                    fails_with(read_some(&stream), ErrorKind::TimedOut);
                    check(log.kinds().len() <= 1, "at most one operation", log.kinds());
                },
            );
        }
    }

    /// A zero timeout does not hide bytes that are already there.
    #[case(Every)]
    fn zero_timeout_read_finds_data(subject: &Subject) {
        subject.without(Capabilities::MULTISHOT_RECV).run(|| {
            let (stream, peer) = stream();
            stream.set_read_timeout(Some(ms(0)));
            for message in ["one", "two", "three"] {
                peer.send(message);
                until_readable(&stream);
                same_bytes(read_some(&stream).unwrap(), message);
            }
        });
    }
);
