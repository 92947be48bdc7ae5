//! Workers: the cap, recycling, state and shutdown.

use std::sync::mpsc::{self, Receiver, Sender};

use ringmark_engine::worker::{self, JobQueue, SubmitError, WorkerOptions, Workers};

use crate::support::*;

type Job = Box<dyn FnOnce() + Send>;

static NUMBER: FiberLocal<Cell<u32>> = FiberLocal::new(Cell::default);

pub(super) fn one_worker(subject: &Subject) -> WorkerOptions {
    let subject = subject.clone();
    (Workers::options().threads(1)).scheduler(move || Ok(subject.builder()))
}

pub(super) fn start(options: WorkerOptions) -> (Workers, JobQueue<Job>) {
    options.process(|_| |job: Job| job()).unwrap()
}

/// Submits `count` jobs at once. Each gets its number, and a way to report.
pub(super) fn submit<T: Send + 'static>(
    jobs: &JobQueue<Job>,
    count: u32,
    job: impl FnOnce(u32, Sender<T>) + Clone + Send + 'static,
) -> Receiver<T> {
    let (sender, reports) = mpsc::channel();
    let all = (0..count).map(|number| {
        let (job, sender) = (job.clone(), sender.clone());
        Box::new(move || job(number, sender)) as Job
    });
    jobs.submit_all(all).unwrap();
    reports
}

cases!(
    /// Handlers that never suspend follow each other on one stack, with no system call.
    #[case(Every)]
    fn quick_handlers_make_no_system_call(subject: &Subject) {
        let (workers, jobs) = start(one_worker(subject));
        // The count is the process's, so the wake-up that starts a batch can fall inside it.
        eventually("64 handlers run with no system call", || {
            let reports = submit(&jobs, 64, |_, report| {
                report.send((system_calls(), stack_address())).unwrap();
            });
            let reports: Vec<_> = reports.iter().collect();
            reports == [reports[0]; 64]
        });
        eventually("no fiber is left", || workers.counters().live_fibers == 0);
    }

    /// Of 300 sleeping requests, 256 are live at once by default. The others start as slots come free.
    #[case(Every)]
    fn cap_bounds_requests_and_drops_none(subject: &Subject) {
        let (workers, jobs) = start(one_worker(subject));
        let (release_one, release_all) = (Latch::default(), Latch::default());
        let releases = (release_one.clone(), release_all.clone());
        let started = submit(&jobs, 300, move |number, report| {
            report.send(number).unwrap();
            if number == 0 { releases.0 } else { releases.1 }.pass();
        });
        let settles_at = |queued| {
            let seen = || {
                let counters = workers.counters();
                (counters.live_fibers, counters.in_flight, counters.queued)
            };
            eventually("the worker is full", || seen() == (256, 256, queued));
            thread::sleep(MOMENT);
            same("live, in flight and queued", seen(), (256, 256, queued));
        };
        settles_at(44);
        release_one.open();
        settles_at(43);
        release_all.open();
        let started: Vec<_> = started.iter().collect();
        same("the order of starts", started, Vec::from_iter(0..300));
    }

    /// A recycled fiber has no wait, kill, unpark, name or local state of the request before it.
    #[case(Every)]
    fn recycled_fiber_starts_clean(subject: &Subject) {
        subject.run(|| {
            let old_deadline = after(MOMENT);
            let old = spawn_parked(move || {
                NUMBER.with(|number| number.set(7));
                fiber::set_name("old");
                fiber::current().unwrap().unpark();
                sleep_until(old_deadline);
                sleep(NEVER);
            });
            let stale = old.fiber();
            kill(old);
            let new = spawn_parked(move || {
                same("the local state", NUMBER.with(Cell::get), 0);
                same("the name", fiber::name(), None);
                let deadline = old_deadline.max(Instant::now()) + MOMENT;
                same("whether it was unparked", park_until(deadline), false);
                check(
                    Instant::now() >= deadline,
                    "no old timer wakes it",
                    "one did",
                );
            });
            stale.unpark();
            stale.kill();
            new.join().unwrap();
        });
    }

    /// Requests that interleave each see their own fiber-local state, and share their worker's.
    #[case(Every)]
    fn local_state_is_private_and_worker_state_shared(subject: &Subject) {
        let started = one_worker(subject).process(|_| {
            let arrivals = Cell::new(0);
            move |(own, report): (u32, Sender<_>)| {
                let before = NUMBER.with(|number| number.replace(own));
                arrivals.update(|count| count + 1);
                sleep_until_true("both requests arrive", || arrivals.get() == 2);
                yield_now();
                report.send((own, before, NUMBER.with(Cell::get))).unwrap();
            }
        });
        let (_workers, jobs) = started.unwrap();
        let (report, reports) = mpsc::channel();
        jobs.submit_all([(1, report.clone()), (2, report)]).unwrap();
        let mut seen: Vec<_> = reports.iter().collect();
        seen.sort_unstable();
        same("own, first and last values", seen, [(1, 0, 1), (2, 0, 2)]);
    }

    /// A handler's panic ends that request, and frees its slot for the next.
    #[case(Every)]
    fn panic_ends_one_request(subject: &Subject) {
        allow_panics();
        let (workers, jobs) = start(one_worker(subject).max_in_flight(1));
        let reports = submit(&jobs, 3, |number, report| {
            yield_now();
            assert_ne!(number, 1);
            report.send(number).unwrap();
        });
        same("the requests that ended", Vec::from_iter(reports), [0, 2]);
        same("the count of panics", workers.counters().panicked, 1);
    }

    /// A shutdown refuses new requests, and lets the running and the queued ones finish.
    #[case(Every)]
    fn shutdown_lets_requests_finish(subject: &Subject) {
        let (workers, jobs) = start(one_worker(subject).max_in_flight(2));
        let late = jobs.clone();
        let reports = submit(&jobs, 3, move |_, report| {
            sleep_until_true("the shutdown begins", worker::is_shutting_down);
            let refused = late.submit(Box::new(|| {})).unwrap_err();
            report.send(refused.reason).unwrap();
        });
        let cut_short = workers.shutdown(NEVER).unwrap();
        same("what was cut short", cut_short, worker::Shutdown::default());
        same(
            "the refusals",
            Vec::from_iter(reports),
            [SubmitError::ShutDown; 3],
        );
    }

    /// At a shutdown's deadline the requests that are left are unwound, and their destructors run.
    #[case(Every)]
    fn shutdown_unwinds_at_its_deadline(subject: &Subject) {
        let (workers, jobs) = start(one_worker(subject).max_in_flight(2));
        let dropped = submit(&jobs, 3, |number, report| {
            let _destructor = OnDrop(|| report.send(number).unwrap());
            sleep(NEVER);
        });
        eventually("two requests run", || workers.counters().in_flight == 2);
        let left = not_before(MOMENT, || workers.shutdown(MOMENT)).unwrap();
        same(
            "unwound and unstarted",
            (left.unwound, left.unstarted),
            (2, 1),
        );
        same("the jobs given back", jobs.take_unstarted().len(), 1);
        same("the destructors that ran", dropped.iter().count(), 2);
    }
);
