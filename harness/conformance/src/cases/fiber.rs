//! Fibers among each other, and the places where one cannot suspend.

use crate::support::*;

fn await_works() {
    let pool = super::offload::pool_of(1);
    let result = pool.offload(|| 7).unwrap().wait();
    same("the task's result", result, Ok(7));
}

cases!(
    /// A fiber's panic goes to its joiner, and the other fibers go on.
    #[case(Every)]
    fn panic_goes_to_the_joiner(subject: &Subject) {
        allow_panics();
        subject.run(|| {
            let (stream, peer) = stream();
            let bystander = spawn_parked(move || reads(&stream, "alive"));
            let culprit = spawn(|| {
                sleep(ms(1));
                panic!("on purpose")
            });
            expect!(culprit.join(), Err(JoinError::Panicked(panic)) if panic.message() == "on purpose");
            peer.send("alive");
            bystander.join().unwrap();
        });
    }

    /// A fiber whose calls always succeed still yields, to other fibers and to the queue.
    #[case(Every)]
    fn busy_fiber_still_yields(subject: &Subject) {
        subject.run(|| {
            let sleeper = spawn(|| sleep(ms(1)));
            let file = file_holding("x");
            while !sleeper.is_finished() {
                file.read_at(&mut [0], 0).unwrap();
            }
        });
    }

    /// While one fiber sleeps, another is served.
    #[case(Every)]
    fn sleeper_does_not_hold_the_thread(subject: &Subject) {
        subject.run(|| {
            let sleeper = spawn_parked(|| sleep(NEVER));
            let (stream, peer) = stream();
            let writer = peer.send_later("served");
            reads(&stream, "served");
            writer.join().unwrap();
            kill(sleeper);
        });
    }

    /// A sleep of less than a millisecond is never early, and is not rounded up to one.
    #[case(Every)]
    fn short_sleep_is_precise(subject: &Subject) {
        if let Some(reason) = sys::COARSE_TIMERS {
            skip(reason);
        }
        let short = Duration::from_micros(200);
        subject.run(|| {
            at_best_within(Duration::from_micros(950), || {
                not_before(short, || sleep(short))
            })
        });
    }

    /// Ten thousand sleepers that are due together all wake, in the order of their deadlines.
    #[case(Every)]
    fn sleepers_wake_in_order(subject: &Subject) {
        let scheduler = subject.builder().stack_size(64 * 1024).build().unwrap();
        let mut offsets: Vec<u64> = (0..10_000).collect();
        fastrand::Rng::with_seed(5).shuffle(&mut offsets);
        // All are due already, and the first pass has them all asleep before it asks the queue.
        let (woken, start) = (Rc::new(RefCell::new(Vec::new())), Instant::now() - ms(20));
        for offset in offsets {
            let woken = woken.clone();
            scheduler.spawn(move || {
                sleep_until(start + Duration::from_micros(offset));
                woken.borrow_mut().push(offset);
            });
        }
        scheduler.run().unwrap();
        let woken = woken.take();
        same("sleepers woken", woken.len(), 10_000);
        same(
            "the first out of order",
            woken.windows(2).find(|pair| pair[0] > pair[1]),
            None,
        );
    }

    /// In a destructor of a fiber that is being killed, a sleep returns, a read that would wait fails, and a ready call works.
    #[case(Every)]
    fn destructor_of_a_killed_fiber(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = stream();
            kill(spawn_parked(move || {
                let _farewell = OnDrop(|| {
                    sleep(NEVER);
                    expect!(read_some(&stream), Err(_));
                    (&stream).write_all(b"goodbye").unwrap();
                });
                read_some(&stream)
            }));
            same_bytes(peer.rest(), "goodbye");
        });
    }

    /// Outside any fiber, a sleep, a read, a join and an await block the thread and work.
    #[case(Every)]
    fn calls_outside_a_fiber_block(subject: &Subject) {
        let scheduler = subject.builder().build().unwrap();
        let (stream, peer) = shared_stream();
        scheduler
            .block_on(|| kill(spawn_on(&stream, |stream| read_some(stream))))
            .unwrap();
        not_before(ms(2), || sleep(ms(2)));
        let writer = peer.send_later("outside");
        reads(&*stream, "outside");
        writer.join().unwrap();
        not_before(ms(2), || scheduler.spawn(|| sleep(ms(2))).join().unwrap());
        await_works();
    }

    /// Inside a coroutine that the program made itself, calls block the thread and work; its fiber goes on after.
    #[case(Every)]
    fn calls_in_a_foreign_coroutine_block(subject: &Subject) {
        subject.run_logged(|log| {
            let (stream, peer) = stream();
            let writer = peer.send_later("inside");
            let mut coroutine = corosensei::Coroutine::<(), (), ()>::new(move |yielder, ()| {
                not_before(ms(2), || sleep(ms(2)));
                yielder.suspend(());
                reads(&stream, "inside");
                await_works();
            });
            coroutine.resume(());
            sleep(ms(1));
            coroutine.resume(());
            same("the coroutine has finished", coroutine.done(), true);
            same("operations", log.kinds(), [Kind::Timer]);
            writer.join().unwrap();
        });
    }

    /// If a parked stream is closed and its number reused, the old waiter's cleanup leaves the new one alone.
    #[case(Every)]
    fn old_waiter_leaves_a_reused_number(subject: &Subject) {
        subject.run(|| {
            let (listener, address) = listener();
            let old = Rc::new(TcpStream::connect(address).unwrap());
            let _its_peer = listener.accept().unwrap();
            let old_waiter = spawn_on(&old, |stream| read_some(stream));
            old.close();
            let new = TcpStream::from_std(std::net::TcpStream::connect(address).unwrap()).unwrap();
            // The old waiter runs once this read is parked.
            spawn(move || {
                fails_with(old_waiter.join().unwrap(), ErrorKind::NotConnected);
                drop(old);
                listener.accept().unwrap().write_all(b"new").unwrap();
            });
            reads(&new, "new");
        });
    }
);
