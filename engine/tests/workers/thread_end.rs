//! Calls from the destructors of thread-locals.

use std::cell::RefCell;
use std::time::Duration;

use ringmark_engine::{PollQueue, Scheduler, park};

use crate::{Gate, OnDrop};

thread_local! {
    static SCHEDULER: Scheduler = Scheduler::new(PollQueue::new().unwrap());
    static FAREWELL: RefCell<Option<OnDrop>> = const { RefCell::new(None) };
}

#[test]
fn a_scheduler_in_a_thread_local_unwinds_no_fiber() {
    let unwound = Gate::default();
    let opener = unwound.clone();
    let borrow_and_park = move || {
        let _guard = OnDrop(Box::new(move || opener.open()));
        FAREWELL.with(|_| park());
    };
    let body = || {
        SCHEDULER.with(|scheduler| {
            scheduler.spawn(borrow_and_park);
            scheduler.run_pass(Duration::ZERO).unwrap();
        });
    };
    std::thread::spawn(body).join().unwrap();
    assert!(!unwound.is_open());
}

/// On Windows no thread can start while another runs its destructors.
#[cfg(unix)]
#[test]
fn the_engine_serves_a_destructor_after_its_own_thread_locals_are_gone() {
    use std::cell::Cell;

    use ringmark_engine::FiberLocal;
    use ringmark_engine::worker::{is_cancelled, offload};

    static LOCAL: FiberLocal<Cell<u8>> = FiberLocal::new(Cell::default);
    fn use_everything() {
        assert_eq!((LOCAL.with(Cell::get), is_cancelled()), (0, false));
        let scheduler = Scheduler::new(PollQueue::new().unwrap());
        let answer = scheduler.block_on(|| offload(|| 7).unwrap().wait());
        assert_eq!(answer.unwrap(), Ok(7));
    }
    let served = Gate::default();
    let opener = served.clone();
    let body = || {
        FAREWELL.set(Some(OnDrop(Box::new(move || {
            use_everything();
            opener.open();
        }))));
        use_everything();
    };
    std::thread::spawn(body).join().unwrap();
    assert!(served.is_open());
}
