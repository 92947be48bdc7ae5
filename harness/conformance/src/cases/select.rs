//! Select, and the Any that serves it.

use crate::support::*;

cases!(
    /// A select on two silent sockets reports none at its timeout, through one Any with two Polls and a Timer.
    #[case(Every)]
    fn times_out_with_one_any(subject: &Subject) {
        subject.run_logged(|log| {
            let [(one, _a), (other, _b)] = [stream(), stream()];
            // On a loaded machine a whole timeout can pass before the select has submitted.
            while log.kinds().is_empty() {
                same(
                    "ready",
                    not_before(ms(30), || readable([&one, &other], Some(ms(30)))),
                    [0usize; 0],
                );
            }
            same(
                "operations",
                log.kinds(),
                [Kind::Any {
                    polls: 2,
                    timers: 1,
                }],
            );
        });
    }

    /// Streams that are ready already are all reported, with no operation.
    #[case(Every)]
    fn ready_streams_need_no_operation(subject: &Subject) {
        subject.run_logged(|log| {
            let [(one, a), (silent, _b), (other, c)] = [stream(), stream(), stream()];
            a.send("x");
            c.send("x");
            until_readable(&one);
            until_readable(&other);
            same("ready", readable([&one, &silent, &other], None), [0, 2]);
            same("operations", log.kinds(), []);
        });
    }

    /// A select with no timeout wakes when another fiber writes, and its Any has no Timer.
    #[case(Every)]
    fn endless_select_has_no_timer(subject: &Subject) {
        subject.run_logged(|log| {
            let [(silent, _a), (stream, peer)] = [stream(), stream()];
            spawn(move || peer.send("x"));
            same("ready", readable([&silent, &stream], None), [1]);
            same(
                "operations",
                log.kinds(),
                [Kind::Any {
                    polls: 2,
                    timers: 0,
                }],
            );
        });
    }

    /// A select that is answered early leaves no Timer and nothing pending.
    #[case(Every)]
    fn early_answer_removes_the_timer(subject: &Subject) {
        subject.run_logged(|log| {
            let (stream, peer) = stream();
            spawn(move || peer.send("x"));
            same("ready", readable([&stream], Some(NEVER)), [0]);
            same("pending", log.pending.get(), 0);
        });
    }

    /// Members that became ready before the wait are listed in one Done, in their order.
    #[case(Every)]
    fn one_done_lists_all_members(subject: &Subject) {
        let mut queue = subject.queue();
        let sockets = [(); 4].map(|()| queue.socket());
        let members = sockets
            .iter()
            .map(|(socket, _)| Member::Poll(socket.clone(), Interest::Read));
        queue.start(any(members));
        for at in [3, 0, 2] {
            sockets[at].1.send("x");
            eventually("the byte arrives", || has_bytes(&sockets[at].0));
        }
        expect!(queue.next().status, Status::Done(Ok(Output::Members(members))) if members == &[0, 2, 3]);
        queue.stays_quiet();
    }

    /// An Any with no members is Done with an empty list, at the next wait.
    #[case(Every)]
    fn empty_any(subject: &Subject) {
        let mut queue = subject.queue();
        queue.start(any([]));
        expect!(queue.next().status, Status::Done(Ok(Output::Members(members))) if members.is_empty());
    }

    /// An Any whose Timer comes first lists that member, and not before its time.
    #[case(Every)]
    fn timer_member_finishes(subject: &Subject) {
        let mut queue = subject.queue();
        let (socket, _peer) = queue.socket();
        let completion = not_before(ms(5), || {
            queue.finish(any([
                Member::Timer(after(NEVER)),
                Member::Poll(socket, Interest::Read),
                Member::Timer(after(ms(5))),
            ]))
        });
        expect!(completion.status, Status::Done(Ok(Output::Members(members))) if members == &[2]);
    }

    /// Cancelling an Any withdraws every member, and lets go of their descriptors.
    #[case(Every)]
    fn cancel_withdraws_every_member(subject: &Subject) {
        let mut queue = subject.queue();
        let [(one, a), (other, b)] = [descriptor_pair(), descriptor_pair()];
        let polls = [&one, &other].map(|socket| Member::Poll(socket.clone(), Interest::Read));
        let token = queue.launch(any(polls.into_iter().chain([Member::Timer(after(NEVER))])));
        queue.cancel(token).unwrap();
        a.send("x");
        queue.stays_quiet();
        same("pending", queue.count_pending(), 0);
        queue.settle(&other).unwrap();
        drop(other);
        b.expect_end();
    }

    /// A select for room to write wakes when the peer has read.
    #[case(Every)]
    fn wakes_for_room(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = shared_stream();
            let socket = stream.descriptor().unwrap();
            // Acknowledgements make room for a while after the first would-block.
            while !select(&[(&stream, Interest::Write)], Some(ms(5)))
                .unwrap()
                .is_empty()
            {
                fill(&socket);
            }
            let selector = spawn_on(&stream, |stream| {
                select(&[(stream, Interest::Read), (stream, Interest::Write)], None).unwrap()
            });
            sleep_until_true("the select wakes", || {
                peer.available();
                selector.is_finished()
            });
            same("ready", selector.join().unwrap(), [1]);
        });
    }

    /// A select for out-of-band data ignores plain data and wakes for an urgent byte, while other fibers run.
    #[case(Every)]
    fn out_of_band_data(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = shared_stream();
            let selector = spawn_on(&stream, |stream| {
                select(&[(stream, Interest::Priority)], None).unwrap()
            });
            peer.send("plain");
            sleep(MOMENT);
            same("the select has finished", selector.is_finished(), false);
            peer.0.send_out_of_band(b"!").unwrap();
            same("ready", selector.join().unwrap(), [0]);
        });
    }

    /// A select wakes and reports a member that another fiber closes, and stops watching it.
    #[case(Every)]
    fn closed_member_is_reported(subject: &Subject) {
        subject.run_logged(|log| {
            let ((silent, _a), (stream, peer)) = (stream(), shared_stream());
            let selector = spawn_on(&stream, move |stream| readable([&silent, stream], None));
            stream.close();
            peer.expect_end();
            same("ready", selector.join().unwrap(), [1]);
            same("pending", log.pending.get(), 0);
        });
    }

    /// A stream that appears twice in a select does not conflict with itself.
    #[case(Every)]
    fn same_stream_twice(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = stream();
            spawn(move || peer.send("x"));
            same("ready", readable([&stream, &stream], None), [0, 1]);
        });
    }

    /// Reads and selects take turns on one stream, and neither misses what the other's wait has seen.
    #[case(Every)]
    fn alternates_with_reads(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = shared_stream();
            for round in 0..20 {
                let waiter = spawn_on(&stream, move |stream| {
                    if round % 3 != 0 {
                        same("ready", readable([stream], None), [0]);
                    }
                    read_some(stream).unwrap()
                });
                peer.send([round]);
                same_bytes(waiter.join().unwrap(), [round]);
            }
        });
    }
);
