//! Teardown among signals and children, and by a kill.

use crate::support::*;

linux_cases!(
    const NEEDS: &str = "Linux's signals and process descriptors";

    /// Signals around a queue's teardown do not stop it; their handler runs, and a child's status survives.
    #[case(Every)]
    fn signals_do_not_stop_it(subject: &Subject) {
        let child = sys::HeldChild::exiting_with(9);
        let storm = sys::signal_storm();
        eventually("twenty signals are handled", || {
            let mut queue = subject.queue().unsettled();
            let _reads = queue.idle_reads(8, None);
            queue.launch(child.wait_request());
            sys::raise(sys::SIGNAL);
            drop(queue);
            sys::signals_handled() >= 20
        });
        drop(storm);
        sys::exits_with(Some(child.release()), 9);
    }

    /// An orphaned child wait and an orphaned lookup count as pending, settle, and leave the exit status.
    #[case(Performing, FILES)]
    fn orphaned_child_wait_settles(subject: &Subject) {
        let (mut queue, gate) = (subject.queue(), Gate::closed());
        let child = sys::HeldChild::exiting_with(3);
        let tokens =
            [child.wait_request(), gate.lookup("host")].map(|request| queue.start(request));
        queue.pass();
        gate.until_asked(1);
        let pid = child.release();
        queue.cancel_all(tokens);
        same("pending", queue.count_pending(), 2);
        gate.open();
        same("completions", queue.wait(None, 8).len(), 0);
        same("pending", queue.count_pending(), 0);
        sys::exits_with(Some(pid), 3);
    }

    /// With registered files too, a close takes effect at once, although an earlier read is still pending.
    #[case(Uring)]
    fn registered_file_closes_at_once(subject: &Subject) {
        let ring = subject.tuned_queue(|options| options.fixed_files(true));
        run_on(
            subject.builder_on(ring).enable(Capabilities::DIRECT_DATA),
            || {
                let (earlier, _peer) = stream();
                let _reader = spawn_parked(move || read_some(&earlier));
                let (listener, address) = listener();
                listener.set_read_timeout(Some(ms(1)));
                fails_with(listener.accept(), ErrorKind::TimedOut);
                drop(listener);
                TcpListener::bind(address).unwrap();
            },
        );
    }

    /// The port of a process that is killed with an accept armed becomes free within a bounded retry.
    #[case(Every)]
    fn killed_process_frees_its_port(subject: &Subject) {
        let (listener, address) = listener();
        let (ours, theirs) = streams();
        let child = sys::Forked::run(|| {
            subject.run(|| {
                listener.set_read_timeout(Some(ms(1)));
                fails_with(listener.accept(), ErrorKind::TimedOut);
                (&theirs).write_all(b"armed").unwrap();
                thread::sleep(NEVER);
            });
        });
        drop((listener, theirs));
        reads(&ours, "armed");
        child.kill();
        eventually("the port is free", || TcpListener::bind(address).is_ok());
    }
);
