//! The hand-written io_uring loop with SQPOLL, over the same loop without it:
//! `cargo run --release -p ringmark-workloads --features peers --example sqpoll`.
//!
//! The loops take turns on CPU 0, and the kernel's polling thread has CPU 1. `ringmark run` cannot
//! measure this, as it confines all of a subject's threads to one CPU.

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("SQPOLL needs Linux");
}

#[cfg(target_os = "linux")]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    linux::main()
}

#[cfg(target_os = "linux")]
mod linux {
    use std::error::Error;
    use std::sync::mpsc::{Receiver, Sender, channel};
    use std::thread;
    use std::time::Duration;

    use ringmark_workloads::{
        Driver, Fixtures, Ready, Slice, Turn, Workload, run, run_with_sqpoll,
    };
    use rustix::thread::{CpuSet, sched_setaffinity};
    use rustix::time::{ClockId, clock_gettime};

    const WORKLOADS: [&str; 8] = [
        "socket",
        "socket:family=unix",
        "socket:size=16k",
        "socket:size=16k,family=unix",
        "socket:pipeline=16",
        "socket:pipeline=16,family=unix",
        "pipe:pairs=1",
        "pipe",
    ];
    const PAIRS: usize = 15;
    const SLICE: Duration = Duration::from_millis(50);
    /// Long enough for the polling thread to go to sleep, and so to have its time counted.
    const REST: Duration = Duration::from_millis(10);

    /// A loop's end of the line to the main thread. It reports `None` once it is ready.
    struct Remote(Receiver<Turn>, Sender<Option<Slice>>);

    impl Driver for Remote {
        fn ready(&mut self, _: Ready) {
            let _ = self.1.send(None);
        }

        fn next_turn(&mut self) -> Option<Turn> {
            self.0.recv().ok()
        }

        fn slice_begins(&mut self) {}

        fn slice_ends(&mut self, slice: Slice) {
            let _ = self.1.send(Some(slice));
        }
    }

    struct Contender(Sender<Turn>, Receiver<Option<Slice>>);

    impl Contender {
        fn start(workload: Workload, polled: bool) -> Result<Self, Box<dyn Error>> {
            let ((turns, turn), (report, reports)) = (channel(), channel());
            let setting = Fixtures::new(".").prepare(&workload, 0)?;
            let plain = "raw-uring".parse()?;
            let worker = thread::spawn(move || {
                let driver = &mut Remote(turn, report);
                if polled {
                    run_with_sqpoll(1, &workload, &setting, driver)
                } else {
                    run(&plain, &workload, &setting, driver)
                }
            });
            if reports.recv().is_err() {
                worker.join().expect("the loop panicked")?;
            }
            thread::sleep(REST);
            Ok(Self(turns, reports))
        }

        /// The time and the CPU time of an operation.
        fn costs(&self) -> Result<[f64; 2], Box<dyn Error>> {
            let cpu_time = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime));
            let before = cpu_time()?;
            self.0.send(Turn::measured(SLICE))?;
            let slice = self.1.recv()?.ok_or("no slice")?;
            thread::sleep(REST);
            Ok([slice.elapsed, cpu_time()? - before]
                .map(|spent| spent.as_secs_f64() / slice.operations as f64))
        }
    }

    pub fn main() -> Result<(), Box<dyn Error>> {
        let mut first_cpu = CpuSet::new();
        first_cpu.set(0);
        sched_setaffinity(None, &first_cpu)?;
        println!(
            "With SQPOLL over without: the median of {PAIRS} pairs of slices, and their quartiles"
        );
        for spec in WORKLOADS {
            let (plain, polled) = (
                Contender::start(spec.parse()?, false)?,
                Contender::start(spec.parse()?, true)?,
            );
            let pairs: Result<Vec<_>, Box<dyn Error>> = (0..PAIRS)
                .map(|_| Ok((plain.costs()?, polled.costs()?)))
                .collect();
            let pairs = pairs?;
            let [time, cpu] = [0, 1].map(|cost| {
                let mut ratios: Vec<_> = pairs
                    .iter()
                    .map(|(plain, polled)| polled[cost] / plain[cost])
                    .collect();
                ratios.sort_by(f64::total_cmp);
                format!(
                    "{:.2} ({:.2} to {:.2})",
                    ratios[PAIRS / 2],
                    ratios[PAIRS / 4],
                    ratios[PAIRS * 3 / 4]
                )
            });
            println!("{spec:32} time {time}  CPU {cpu}");
        }
        Ok(())
    }
}
