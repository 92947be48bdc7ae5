//! Schedulers that outlast their thread's body.

use crate::support::*;

#[cfg(target_os = "linux")]
type Farewell = RefCell<Option<Box<dyn std::any::Any>>>;

#[cfg(target_os = "linux")]
thread_local! {
    static HOLDER: Farewell = const { RefCell::new(None) };
    static BORROWED: Farewell = const { RefCell::new(None) };
}

/// Leaves fibers that borrow one thread-local, in a scheduler that an older one gives to `at_end`.
#[cfg(target_os = "linux")]
fn leave_borrowers(scheduler: Scheduler, at_end: fn(Scheduler, JoinHandle<()>)) {
    HOLDER.set(None);
    let is_gone = Latch::default();
    let opener = is_gone.clone();
    BORROWED.set(Some(Box::new(OnDrop(move || opener.open()))));
    let [.., borrower] = [park, || sleep(ms(1)), yield_now].map(|wait| {
        let is_gone = is_gone.clone();
        let use_it = move || same("what a fiber borrows is gone", is_gone.is_open(), false);
        scheduler.spawn(move || {
            BORROWED.with(|_| {
                let _on_unwinding = OnDrop(&use_it);
                loop {
                    wait();
                    use_it();
                }
            })
        })
    });
    scheduler.run_pass(Duration::ZERO).unwrap();
    let mut held = Some((scheduler, borrower));
    HOLDER.set(Some(Box::new(OnDrop(move || {
        let (scheduler, borrower) = held.take().unwrap();
        at_end(scheduler, borrower);
    }))));
}

linux_cases!(
    const NEEDS: &str = "Linux's order of ending a thread";

    /// No fiber is resumed or unwound once a thread-local that it borrows is gone. The queue is still closed.
    #[case(Every)]
    fn none_outlives_a_thread_local(subject: &Subject) {
        let endings: [fn(Scheduler, JoinHandle<()>); 4] = [
            |scheduler, _| drop(scheduler),
            |scheduler, _| scheduler.run().unwrap(),
            |_scheduler, borrower| expect!(borrower.join(), Err(JoinError::Killed)),
            |scheduler, _| scheduler.block_on(|| sleep(ms(2))).unwrap(),
        ];
        for (at_end, has_run_before) in endings.iter().flat_map(|end| [(end, false), (end, true)]) {
            let body = || {
                let scheduler = subject.builder().build().unwrap();
                if has_run_before {
                    scheduler.spawn(park);
                    scheduler.run_pass(Duration::ZERO).unwrap();
                }
                leave_borrowers(scheduler, *at_end);
            };
            thread::scope(|scope| scope.spawn(body).join().unwrap());
        }
    }
);
