use std::io;
use std::sync::mpsc;
use std::time::Duration;

use ringmark_engine::worker::{self, JobQueue, Shutdown, SubmitError, WorkerOptions, Workers};
use ringmark_engine::*;

use crate::{Gate, PATIENCE, eventually};

type Job = Box<dyn FnOnce() + Send>;

/// Its waits fail once the gate is open.
struct Breakable(PollQueue, Gate);

impl OperationQueue for Breakable {
    fn wait_completions(
        &mut self,
        timeout: Option<Duration>,
        max: usize,
        completions: &mut Vec<Completion>,
    ) -> Result<(), QueueError> {
        if self.1.is_open() {
            return Err(io::Error::other("broken").into());
        }
        self.0.wait_completions(timeout, max, completions)
    }

    fn submit(&mut self, request: Request) -> Submitted {
        self.0.submit(request)
    }

    fn cancel(&mut self, token: Token) -> Result<(), QueueError> {
        self.0.cancel(token)
    }

    fn count_pending(&self) -> usize {
        self.0.count_pending()
    }
}

fn start(options: WorkerOptions) -> io::Result<(Workers, JobQueue<Job>)> {
    options.process(|_| |job: Job| job())
}

fn one_at_a_time() -> WorkerOptions {
    Workers::options().threads(1).max_in_flight(1)
}

fn passing(gate: &Gate) -> Job {
    let gate = gate.clone();
    Box::new(move || gate.pass())
}

#[test]
fn settings_that_cannot_work_are_named() {
    let options = Workers::options;
    for (options, words) in [
        (options().threads(0), "`threads`"),
        (options().max_in_flight(0), "`max_in_flight`"),
        (options().queue_capacity(0), "`queue_capacity`"),
        (options().stack_size(1), "`stack_size`"),
        (
            options().scheduler(|| Err(io::Error::other("no queue"))),
            "no queue",
        ),
    ] {
        let error = start(options).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    let started = options().threads(2).process(|number| {
        assert!(number == 0, "no handler");
        |()| {}
    });
    assert!(started.unwrap_err().to_string().contains("no handler"));
}

#[test]
fn a_worker_that_fails_stops_them_all() {
    let broken = Gate::default();
    let breaks = broken.clone();
    let options = Workers::options().threads(2).scheduler(move || {
        let is_first = std::thread::current().name() == Some("ringmark-worker-0");
        let gate = if is_first {
            breaks.clone()
        } else {
            Gate::default()
        };
        Ok(Scheduler::builder(Breakable(PollQueue::new()?, gate)))
    });
    let (workers, jobs) = start(options).unwrap();
    broken.open();
    eventually(|| jobs.submit(Box::new(|| {})).is_err());
    assert_eq!(workers.wait().unwrap_err().to_string(), "broken");
}

#[test]
fn a_full_queue_refuses_or_suspends_the_submitter() {
    let (workers, jobs) = start(one_at_a_time().queue_capacity(1)).unwrap();
    let gate = Gate::default();
    jobs.submit_all([passing(&gate), passing(&gate)]).unwrap();
    let refused = jobs.try_submit(passing(&gate)).unwrap_err();
    assert_eq!(refused.reason, SubmitError::Full(1));
    assert!(refused.to_string().contains("`queue_capacity`"));
    assert_eq!(workers.counters().rejected, 1);

    let in_fibers = || {
        let [killed, second, third] = [(); 3].map(|()| {
            let (jobs, job) = (jobs.clone(), passing(&gate));
            spawn(move || jobs.submit(job).unwrap())
        });
        yield_now();
        killed.kill();
        gate.open();
        second.join().unwrap();
        third.join().unwrap();
    };
    let scheduler = Scheduler::new(PollQueue::new().unwrap());
    scheduler.block_on(in_fibers).unwrap();
    eventually(|| workers.counters().completed == 4);
}

#[test]
fn every_job_of_many_submitters_runs_once() {
    let options = Workers::options().threads(3).max_in_flight(2);
    let (done, results) = mpsc::channel();
    let started = options.queue_capacity(4).process(move |_| {
        let done = done.clone();
        move |number: u32| {
            match number % 4 {
                0 => yield_now(),
                1 => worker::idle(yield_now),
                2 => worker::offload(|| {}).unwrap().wait().unwrap(),
                _ => {}
            }
            done.send(number).unwrap();
        }
    });
    let (workers, jobs) = started.unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| jobs.submit_all(0..2000).unwrap());
        scope.spawn(|| (2000..4000).for_each(|number| jobs.submit(number).unwrap()));
        scope.spawn(|| (4000..6000).for_each(|number| jobs.submit(number).unwrap()));
    });
    assert_eq!(workers.shutdown(PATIENCE).unwrap(), Shutdown::default());
    let mut numbers: Vec<_> = results.try_iter().collect();
    numbers.sort_unstable();
    assert!(numbers.into_iter().eq(0..6000));
}

#[test]
fn a_request_that_was_idle_waits_for_a_slot() {
    let (workers, jobs) = start(one_at_a_time()).unwrap();
    let (resume, resumed, release) = (Gate::default(), Gate::default(), Gate::default());
    let (wait, then) = (passing(&resume), resumed.clone());
    let idler: Job = Box::new(move || {
        worker::idle(wait);
        then.open();
    });
    jobs.submit_all([idler, passing(&release)]).unwrap();
    eventually(|| workers.counters().live_fibers == 2);
    resume.open();
    eventually(|| workers.counters().queued == 1);
    assert!(!resumed.is_open());
    release.open();
    resumed.pass();
}

#[test]
fn a_shutdown_waits_for_spawned_fibers() {
    let (workers, jobs) = start(one_at_a_time()).unwrap();
    let (sender, receiver) = mpsc::channel();
    let background = move || {
        eventually(worker::is_shutting_down);
        sender.send(worker::counters().unwrap().completed).unwrap();
    };
    jobs.submit(Box::new(|| drop(spawn(background)))).unwrap();
    assert_eq!(workers.shutdown(PATIENCE).unwrap(), Shutdown::default());
    assert_eq!(receiver.try_recv(), Ok(1));
}

#[test]
fn a_shutdown_leaves_a_stuck_worker_behind() {
    let (workers, jobs) = start(one_at_a_time()).unwrap();
    let (began, (release, stuck)) = (Gate::default(), mpsc::channel::<()>());
    let mark = began.clone();
    let block = move || {
        mark.open();
        let _ = stuck.recv();
    };
    jobs.submit(Box::new(block)).unwrap();
    began.pass();
    assert_eq!(workers.shutdown(Duration::ZERO).unwrap().stuck_workers, 1);
    drop(release);
}
