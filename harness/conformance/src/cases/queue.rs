//! Submitting, waiting and counting.

use crate::support::*;

cases!(
    /// A fresh queue has nothing pending.
    #[case(Every)]
    fn starts_empty(subject: &Subject) {
        same("pending", subject.queue().count_pending(), 0);
    }

    /// An operation is pending until a wait delivers it, with its tag.
    #[case(Every)]
    fn delivers_the_operation_and_its_tag(subject: &Subject) {
        // Unaudited, since the audit replaces tags.
        let mut queue = subject.open().unwrap();
        expect!(
            queue.submit(timer(ms(20)).tagged(u64::MAX - 7)),
            Submitted::Pending(_)
        );
        same("pending", queue.count_pending(), 1);
        let mut seen = Vec::new();
        queue
            .wait_completions(Some(patience()), 8, &mut seen)
            .unwrap();
        expect!(
            seen[..],
            [Completion {
                operation: Operation::Timer,
                status: Status::Done(Ok(_)),
                ..
            }]
        );
        same("the tag", seen[0].tag, u64::MAX - 7);
        same("pending", queue.count_pending(), 0);
    }

    /// A wait with no timeout on an empty queue is a deadlock error.
    #[case(Every)]
    fn endless_wait_on_nothing_is_a_deadlock(subject: &Subject) {
        let waited = subject.queue().wait_completions(None, 1, &mut Vec::new());
        expect!(waited, Err(QueueError::Deadlock));
    }

    /// A wait with a timeout on an empty queue returns nothing, after about that long.
    #[case(Every)]
    fn empty_wait_lasts_its_timeout(subject: &Subject) {
        let mut queue = subject.queue();
        at_best_within(ms(90), || {
            not_before(ms(50), || queue.stays_quiet_for(ms(50)))
        });
    }

    /// A zero timeout makes one pass, and an idle read stays pending.
    #[case(Every)]
    fn zero_timeout_does_not_wait(subject: &Subject) {
        let mut queue = subject.queue();
        let (socket, _peer) = queue.socket();
        let token = queue.start(recv(&socket));
        at_best_within(ms(5), || queue.pass());
        same("pending", queue.count_pending(), 1);
        queue.cancel(token).unwrap();
    }

    /// A wait returns as soon as one completion exists, whatever its timeout and max.
    #[case(Every)]
    fn wait_returns_with_the_first_completion(subject: &Subject) {
        let mut queue = subject.queue();
        let reads = queue.idle_reads(2, None);
        queue.pass();
        reads[1].peer.send("x");
        same("the tags", tags(&queue.wait(Some(NEVER), 100)), [1]);
        queue.cancel(reads[0].token).unwrap();
    }

    /// With a max of 1, completions come one at a time, oldest first, and the rest stay counted.
    #[case(Every)]
    fn max_leaves_the_rest_in_order(subject: &Subject) {
        let mut queue = subject.queue();
        let now = Instant::now();
        for tag in 0..5 {
            queue.start(
                timer(ms(0))
                    .until(now + Duration::from_micros(tag))
                    .tagged(tag),
            );
        }
        thread::sleep(ms(1));
        for tag in 0..5 {
            same("the tags", tags(&queue.wait(Some(patience()), 1)), [tag]);
            same("pending", queue.count_pending() as u64, 4 - tag);
        }
    }

    /// A wait appends to its list, and only what it adds counts towards its max.
    #[case(Every)]
    fn wait_appends(subject: &Subject) {
        let mut queue = subject.queue();
        let mut seen = Vec::new();
        for tag in 0..2 {
            queue.start(timer(ms(0)).tagged(tag));
            queue.wait_completions(None, 1, &mut seen).unwrap();
        }
        same("the tags", tags(&seen), [0, 1]);
    }

    /// A max of 0 is an argument error, and loses nothing.
    #[case(Every)]
    fn max_of_zero_is_refused(subject: &Subject) {
        let mut queue = subject.queue();
        queue.start(timer(ms(0)));
        expect!(
            queue.wait_completions(Some(ms(0)), 0, &mut Vec::new()),
            Err(QueueError::ZeroMax)
        );
        queue.next();
    }

    /// A timeout too large to represent is an endless wait.
    #[case(Every)]
    fn huge_timeout_is_endless(subject: &Subject) {
        let mut queue = subject.queue();
        for timeout in [
            Duration::MAX,
            Duration::from_secs(u64::MAX / 4),
            Duration::from_secs(1 << 33),
        ] {
            let (socket, peer) = queue.socket();
            queue.start(recv(&socket));
            let writer = peer.send_later("x");
            same("completions", queue.wait(Some(timeout), 1).len(), 1);
            writer.join().unwrap();
        }
    }

    /// A completion that `submit` returns is never pending, and no wait repeats it.
    #[case(Every)]
    fn inline_completion_is_not_repeated(subject: &Subject) {
        let mut queue = subject.queue();
        let file = file_descriptor("x");
        let (socket, peer) = queue.socket();
        peer.send("x");
        // Each queue answers at least one of these at once.
        for request in [
            fsync(&file),
            poll(&file, Interest::Read),
            recv_into(&socket, 0, false),
        ] {
            match queue.submit(request) {
                Submitted::Completed(_) => same("pending", queue.count_pending(), 0),
                Submitted::Pending(_) => drop(queue.next()),
            }
        }
        queue.stays_quiet();
    }

    /// A readiness queue answers Unsupported, from `submit`, to file work and lookups.
    #[case(ReadinessAlone)]
    fn readiness_refuses_blocking_work(subject: &Subject) {
        let mut queue = subject.queue();
        let (file, gate) = (file_descriptor("x"), Gate::opened());
        let file_work = [
            fsync(&file),
            read(&file, 1, None),
            write(&file, "y", Some(0)),
        ];
        for request in file_work
            .into_iter()
            .chain([gate.lookup("host"), gate.reverse_lookup()])
        {
            expect!(queue.inline(request).status, Status::Unsupported);
        }
        same("lookups made", gate.asked(), 0);
    }

    /// A readiness queue takes edge and level registrations, and offers nothing that performs.
    #[case(ReadinessAlone)]
    fn readiness_capabilities(subject: &Subject) {
        let mut queue = subject.queue();
        let waiting = Capabilities::EDGE_REGISTRATIONS | Capabilities::SKIP_DRAINED;
        let supported = queue.supported_capabilities();
        check(
            waiting.contains(supported),
            "neither Files nor the direct capabilities",
            supported,
        );
        let has_edges = queue
            .default_capabilities()
            .contains(Capabilities::EDGE_REGISTRATIONS);
        let must_have_edges = subject.spec().is_some() && cfg!(unix);
        check(
            has_edges || !must_have_edges,
            "edge registrations by default",
            supported,
        );
        for trigger in [Trigger::Edge, Trigger::Level] {
            let (socket, peer) = descriptor_pair();
            queue.register(&socket, Interest::Read, trigger, false);
            queue.start(recv(&socket).after(Attempt::WouldBlock));
            peer.send("x");
            same_bytes(received(queue.next()), "x");
        }
    }

    /// By default a Ring does file work, accepts directly and, except on IOCP, uses edges; never DirectData.
    #[case(AnyRing)]
    fn ring_default_capabilities(subject: &Subject) {
        let ring = subject.ring_with(|options| options);
        let has = |capability| ring.default_capabilities().contains(capability);
        same("DirectAccept", has(Capabilities::DIRECT_ACCEPT), true);
        same(
            "edge registrations",
            has(Capabilities::EDGE_REGISTRATIONS),
            cfg!(unix),
        );
        same("Files", has(Capabilities::FILES), true);
        same("DirectData", has(Capabilities::DIRECT_DATA), false);
    }

    /// A Ring supports Files, and DirectData on a native backend only.
    #[case(AnyRing)]
    fn ring_supported_capabilities(subject: &Subject) {
        let ring = subject.ring_with(|options| options);
        let has = |capability| ring.supported_capabilities().contains(capability);
        same("Files", has(Capabilities::FILES), true);
        let is_native = ring.inner.backend() != BackendKind::Threads;
        same("DirectData", has(Capabilities::DIRECT_DATA), is_native);
    }

    /// The defaults are supported, and asking a scheduler for a capability that is not is an error.
    #[case(Every)]
    fn unsupported_capability_is_refused(subject: &Subject) {
        let queue = subject.queue();
        let (defaults, supported) = (queue.default_capabilities(), queue.supported_capabilities());
        check(
            supported.contains(defaults),
            "the defaults are supported",
            defaults,
        );
        for capability in Capabilities::all().iter() {
            let built = subject.builder().enable(capability).build();
            if supported.contains(capability) {
                expect!(built, Ok(_));
            } else {
                expect!(built, Err(SchedulerError::Unsupported(missing)) if *missing == capability);
            }
        }
    }
);
