//! Waiting for signals, and being interrupted by them.

use crate::support::*;

linux_cases!(
    const NEEDS: &str = "Linux's signals";

    /// A fiber that waits for a signal gets its number and its sender when another raises it.
    #[case(Every)]
    fn wait_returns_number_and_sender(subject: &Subject) {
        subject.run(|| {
            let signals = Rc::new(Signals::new(&[sys::SIGNAL]).unwrap());
            for raise in [sys::send_to_process, sys::raise] {
                let waiter = spawn_on(&signals, |signals| signals.wait(None).unwrap());
                raise(sys::SIGNAL);
                let signal = waiter.join().unwrap();
                same(
                    "the signal",
                    (signal.number, signal.sender_pid),
                    (sys::SIGNAL, std::process::id()),
                );
            }
        });
    }

    /// A wait for a signal that does not come fails at its deadline.
    #[case(Every)]
    fn wait_times_out(subject: &Subject) {
        subject.run(|| {
            let signals = Signals::new(&[sys::SIGNAL]).unwrap();
            times_out_after(ms(20), || signals.wait(Some(ms(20))));
        });
    }

    /// Under a thousand signals a second, a wait ends neither early nor much late, and its operation completes later.
    #[case(Every)]
    fn storm_does_not_change_a_wait(subject: &Subject) {
        let mut queue = subject.queue();
        let (socket, peer) = queue.socket();
        queue.start(recv(&socket));
        let _storm = sys::signal_storm();
        at_best_within(ms(90), || {
            not_before(ms(50), || queue.stays_quiet_for(ms(50)))
        });
        expect!(
            not_before(ms(20), || queue.finish(timer(ms(20)))).status,
            Status::Done(Ok(_))
        );
        peer.send("later");
        same_bytes(received(queue.next()), "later");
        check(sys::signals_handled() > 0, "the signals arrive", 0);
    }

    /// Under a thousand signals a second, a transfer sees no error and loses no byte.
    #[case(Every)]
    fn storm_does_not_disturb_a_transfer(subject: &Subject) {
        let _storm = sys::signal_storm();
        subject.run(|| {
            let (stream, peer) = stream();
            let writer = thread::spawn(move || {
                for _ in 0..30 {
                    peer.send(pattern(4096));
                    thread::sleep(ms(1));
                }
            });
            // Not `read_to_end`, which would swallow an interruption.
            let seen: Vec<_> = std::iter::repeat_with(|| read_some(&stream).unwrap())
                .take_while(|bytes| !bytes.is_empty())
                .collect();
            same_bytes(seen.concat(), pattern(4096).repeat(30));
            writer.join().unwrap();
        });
    }

    /// A signal for the whole process is never delivered to one of the backend's threads.
    #[case(Offloading)]
    fn backend_threads_take_none(subject: &Subject) {
        // The threads start while it is unblocked, so they do not simply inherit a mask.
        sys::count_signals();
        let (mut queue, gate) = (subject.queue(), Gate::closed());
        queue.launch(gate.lookup("host"));
        gate.until_asked(1);
        sys::set_blocked(true);
        sys::send_to_process(sys::SIGNAL);
        queue.stays_quiet();
        gate.open();
        queue.next();
        same("signals handled", sys::signals_handled(), 0);
        sys::set_blocked(false);
        eventually("the signal was pending all along", || {
            sys::signals_handled() == 1
        });
    }

    /// A signal that a cancelled wait had taken is pending again, with its sender.
    #[case(Every)]
    fn cancelled_wait_restores_its_signal(subject: &Subject) {
        let signals = Rc::new(Signals::new(&[sys::SIGNAL]).unwrap());
        let (shared, mut sender) = (signals.clone(), 0);
        let scheduler = kill_after_completion(
            subject,
            move || shared.wait(None),
            || sender = sys::signal_from_another_process(),
        );
        let signal = scheduler.block_on(|| signals.wait(None).unwrap()).unwrap();
        same(
            "the signal",
            (signal.number, signal.sender_pid),
            (sys::SIGNAL, sender),
        );
    }
);
