//! Machines that refuse io_uring, and what a queue costs the machine.

use crate::support::*;

linux_cases!(
    const NEEDS: &str = "Linux's seccomp filters and /proc";

    /// If io_uring's setup fails, the automatic choice gives a working thread backend and says why.
    #[case(Uring)]
    fn failed_setup_falls_back(subject: &Subject) {
        for errno in [libc::EPERM, libc::ENOSYS, libc::ENOMEM] {
            let ring = sys::automatic(subject)
                .faults(sys::FailedSetup(errno))
                .build()
                .unwrap();
            expect!(ring.fallback_reason(), Some(Refusal::Setup(error)) if error.raw_os_error() == Some(errno));
            sys::works_on_threads(ring);
        }
    }

    /// If io_uring is asked for by name and its setup fails, creation fails with the cause.
    #[case(Uring)]
    fn named_backend_never_falls_back(subject: &Subject) {
        for errno in [libc::EPERM, libc::ENOSYS, libc::ENOMEM] {
            let built = sys::automatic(subject)
                .backend(BackendKind::IoUring)
                .faults(sys::FailedSetup(errno))
                .build();
            expect!(built, Err(RingError::Refused(Refusal::Setup(error))) if error.raw_os_error() == Some(errno));
        }
    }

    /// Under a seccomp filter that refuses the setup, the Ring falls back and says why.
    #[case(Uring)]
    fn filter_refuses_setup(subject: &Subject) {
        for errno in [libc::EPERM, libc::ENOSYS] {
            sys::filter_call(libc::SYS_io_uring_setup, sys::Filter::Errno(errno as u32));
            let ring = sys::automatic(subject).build().unwrap();
            expect!(ring.fallback_reason(), Some(Refusal::Setup(error)) if error.raw_os_error() == Some(errno));
            sys::works_on_threads(ring);
        }
    }

    /// Under a seccomp filter that allows the setup and refuses the rest, the Ring falls back and says why.
    #[case(Uring)]
    fn filter_refuses_enter(subject: &Subject) {
        sys::filter_call(
            libc::SYS_io_uring_enter,
            sys::Filter::Errno(libc::EPERM as u32),
        );
        let ring = sys::automatic(subject).build().unwrap();
        expect!(ring.fallback_reason(), Some(Refusal::Enter(_)));
        sys::works_on_threads(ring);
    }

    /// With io_uring forbidden, by a setting or by the variable, a filter that would kill sees no call.
    #[case(Uring)]
    fn forbidden_makes_no_call(subject: &Subject) {
        for call in [
            libc::SYS_io_uring_setup,
            libc::SYS_io_uring_enter,
            libc::SYS_io_uring_register,
        ] {
            sys::filter_call(call, sys::Filter::KillProcess);
        }
        let falls_back = |options: RingOptions| {
            let ring = options.build().unwrap();
            expect!(ring.fallback_reason(), Some(Refusal::Forbidden));
            sys::works_on_threads(ring);
        };
        falls_back(sys::automatic(subject).forbid_io_uring());
        let child = sys::Forked::run_with_variable(FORBID_IO_URING_VARIABLE, || {
            falls_back(sys::automatic(subject));
            let named = sys::automatic(subject)
                .backend(BackendKind::IoUring)
                .build();
            expect!(named, Err(RingError::Refused(Refusal::Forbidden)));
        });
        child.join();
    }

    /// Where a filter refuses `epoll_pwait2`, as older profiles do, short waits still work.
    #[case(Readiness)]
    fn filter_refuses_precise_waits(subject: &Subject) {
        sys::filter_call(
            libc::SYS_epoll_pwait2,
            sys::Filter::Errno(libc::EPERM as u32),
        );
        let short = Duration::from_micros(300);
        subject.run(|| (0..3).for_each(|_| not_before(short, || sleep(short))));
    }

    /// With no locked memory allowed, each of 1,000 Rings works or states its fallback.
    #[case(Uring)]
    fn no_locked_memory(subject: &Subject) {
        sys::forbid_locked_memory();
        for _ in 0..1000 {
            let mut ring = Audited::new(sys::automatic(subject).depth(8).build().unwrap());
            let has_fallen_back = ring.inner.backend() == BackendKind::Threads;
            same(
                "a reason for the fallback",
                ring.inner.fallback_reason().is_some(),
                has_fallen_back,
            );
            ring.finish(timer(ms(0)));
        }
    }

    /// A thousand idle reads start no thread.
    #[case(Every)]
    fn idle_reads_start_no_thread(subject: &Subject) {
        let mut queue = subject.queue().unsettled();
        let sockets = [(); 100].map(|()| queue.socket());
        let before = sys::threads().unwrap().len();
        for (socket, _) in sockets.iter().cycle().take(1000) {
            queue.start(recv(socket));
        }
        queue.stays_quiet();
        same("threads", sys::threads().unwrap().len(), before);
    }

    /// A thousand syncs use no more threads than the cap, and those stay on the CPUs that the Ring was made on.
    #[case(AnyRing)]
    fn workers_are_capped_and_pinned(subject: &Subject) {
        let cpus = sys::pin_to_one_cpu();
        let earlier = sys::threads().unwrap();
        let mut ring = subject.tuned_queue(|options| options.workers(4));
        let before = sys::threads().unwrap().len();
        let files = [(); 8].map(|()| sys::memory_file());
        files
            .iter()
            .cycle()
            .take(1000)
            .for_each(|file| _ = ring.start(fsync(file)));
        ring.take(1000)
            .iter()
            .for_each(|sync| expect!(sync.status, Status::Done(Ok(_))));
        let threads = sys::threads().unwrap();
        check(
            (before + 1..=before + 4).contains(&threads.len()),
            "one to four new threads",
            &threads,
        );
        for thread in threads.iter().filter(|thread| !earlier.contains(thread)) {
            same("a worker's CPUs", sys::cpus_of(*thread), cpus);
        }
    }

    /// Where no thread may be started, a sync fails with an error that names the limit, and works once one may.
    #[case(Offloading, FILES)]
    fn thread_limit_is_named(subject: &Subject) {
        let child = sys::Forked::run(|| {
            subject.run(|| {
                let file = file_holding("contents");
                let limit = sys::forbid_new_threads();
                expect!(file.sync_all(), Err(error) if error.to_string().contains("ulimit -u"));
                drop(limit);
                file.sync_all().unwrap();
            });
        });
        child.join();
    }

    /// If the kernel leaves its flag for task work raised, as it does after cold reads, the Ring does not spin.
    #[case(Uring)]
    fn stale_flag_costs_few_calls(subject: &Subject) {
        let mut ring = subject.queue();
        sys::raise_task_work_flag();
        let before = system_calls();
        (0..100).for_each(|_| ring.pass());
        let calls = system_calls() - before;
        check((1..=3).contains(&calls), "one to three system calls", calls);
    }

    /// An idle queue with a read pending uses no CPU.
    #[case(Every)]
    fn idle_queue_uses_no_cpu(subject: &Subject) {
        let mut queue = subject.queue().unsettled();
        let _reads = queue.idle_reads(1, None);
        queue.finish(Gate::opened().lookup("host"));
        stays_idle(|| queue.stays_quiet_for(ms(100)));
    }

    /// Where the kernel offers it, an idle wait asks not to be counted as iowait.
    #[case(Uring)]
    fn idle_wait_is_not_iowait(subject: &Subject) {
        let mut ring = subject.ring_with(|options| options).unsettled();
        let is_offered = ring
            .inner
            .uring_features()
            .contains(UringFeatures::NO_IOWAIT);
        let _reads = ring.idle_reads(1, None);
        // The system's iowait counters belong to the whole machine, so the call itself is looked at.
        let mut flags = None;
        eventually("the wait is seen in the kernel", || {
            flags = sys::enter_flags_during(|| ring.stays_quiet());
            flags.is_some()
        });
        same(
            "IORING_ENTER_NO_IOWAIT",
            flags.unwrap() & sys::ENTER_NO_IOWAIT != 0,
            is_offered,
        );
    }
);
