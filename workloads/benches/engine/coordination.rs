//! What a message and a lock cost beside tokio's: `cargo bench -p ringmark-workloads -- coordination`.
//!
//! Across threads the time drifts by more than the difference, so these do not go through criterion.
//! The two take turns, and the median ratio of a pair is printed with its quartiles. Each thread has
//! a runtime of its own, which could also wait for I/O.

use std::hint::black_box;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use crate::contenders::{Fibers, Tokio};
use crate::coordinators::Coordinator;

const PAIRS: usize = 21;
const TURN: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug)]
enum Shape {
    Stream {
        capacity: usize,
        senders: u64,
    },
    /// Messages of 256 bytes, in place of 8.
    LargeStream {
        capacity: usize,
    },
    RoundTrip,
    /// Each caller sends a one-shot, and waits for its answer.
    Requests {
        callers: u64,
    },
    Lock,
    /// Tasks on both sides take the lock, and if `suspends`, let others run while they hold it.
    SharedLock {
        tasks: u64,
        suspends: bool,
    },
    FromPlainThread {
        capacity: usize,
    },
}

/// Where the other side runs.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Threads {
    One,
    Two,
}

fn shapes(threads: Threads) -> Vec<Shape> {
    let stream = |(capacity, senders)| Shape::Stream { capacity, senders };
    let lock = |(tasks, suspends)| Shape::SharedLock { tasks, suspends };
    let mut shapes = Vec::from([(1024, 1), (16, 1), (1, 1), (64, 8), (16, 500)].map(stream));
    shapes.extend([Shape::LargeStream { capacity: 128 }, Shape::RoundTrip]);
    shapes.extend([1, 64].map(|callers| Shape::Requests { callers }));
    shapes.extend([(1, true), (32, true)].map(lock));
    match threads {
        Threads::One => shapes.push(Shape::Lock),
        Threads::Two => shapes.extend([lock((1, false)), Shape::FromPlainThread { capacity: 256 }]),
    }
    shapes
}

pub fn compare() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let filter = arguments.iter().find(|word| !word.starts_with('-'));
    if !arguments.iter().any(|word| word == "--bench") {
        return;
    }
    for threads in [Threads::One, Threads::Two] {
        for shape in shapes(threads) {
            let name = format!("coordination/{threads:?}/{shape:?}");
            if filter.is_none_or(|filter| name.contains(filter)) {
                println!("{name:<64} {}", measure(shape, threads));
            }
        }
    }
}

fn measure(shape: Shape, threads: Threads) -> String {
    let mut sides = [time::<Fibers>, time::<Tokio>].map(|time| (time, 1000, Vec::new()));
    // The first pairs find how many operations fill a turn.
    for pair in 0..PAIRS + 2 {
        for side in [pair % 2, 1 - pair % 2] {
            let (time, count, nanos) = &mut sides[side];
            let each = time(shape, threads, *count).as_nanos() as f64 / *count as f64;
            match pair {
                0 | 1 => *count = ((TURN.as_nanos() as f64 / each) as u64).max(100),
                _ => nanos.push(each),
            }
        }
    }
    let [(.., ours), (.., theirs)] = sides;
    let ratios = theirs.iter().zip(&ours).map(|(theirs, ours)| theirs / ours);
    let [[low, ratio, high], [_, ours, _], [_, theirs, _]] =
        [ratios.collect(), ours, theirs].map(quartiles);
    format!("fibers {ours:7.1} ns, tokio {theirs:7.1} ns: {ratio:.2} ({low:.2} to {high:.2})")
}

fn quartiles(mut values: Vec<f64>) -> [f64; 3] {
    values.sort_by(f64::total_cmp);
    [1, 2, 3].map(|quarter| values[values.len() * quarter / 4])
}

fn time<C: Coordinator>(shape: Shape, threads: Threads, count: u64) -> Duration {
    match shape {
        Shape::Stream { capacity, senders } => stream::<C, 1>(threads, count, capacity, senders),
        Shape::LargeStream { capacity } => stream::<C, 32>(threads, count, capacity, 1),
        Shape::RoundTrip => {
            let [(ask, mut questions), (reply, mut answers)] = [C::channel(1), C::channel(1)];
            let echo = async move || {
                for _ in 0..count {
                    C::send(&reply, C::recv(&mut questions).await).await;
                }
            };
            beside::<C>(threads, echo, async move || {
                for number in 0..count {
                    C::send(&ask, number).await;
                    assert_eq!(C::recv(&mut answers).await, number);
                }
            })
        }
        Shape::Requests { callers } => {
            let (sender, mut requests) = C::channel(128);
            let serve = async move || {
                for _ in 0..count {
                    C::reply(C::recv(&mut requests).await);
                }
            };
            let call = async move || {
                let (reply, answer) = C::oneshot();
                C::send(&sender, reply).await;
                C::answer(answer).await;
            };
            beside::<C>(threads, serve, share::<C>(count, callers, call))
        }
        Shape::Lock => {
            let mutex = Arc::new(C::Mutex::default());
            let add = async move || *C::lock(&mutex).await += 1;
            beside::<C>(threads, async || {}, share::<C>(count, 1, add))
        }
        Shape::SharedLock { tasks, suspends } => {
            let mutex = Arc::new(C::Mutex::default());
            let add = async move || {
                let mut sum = C::lock(&mutex).await;
                if suspends {
                    C::give_way().await;
                }
                *sum += 1;
            };
            let [far, near] = [add.clone(), add].map(|add| share::<C>(count / 2, tasks, add));
            beside::<C>(threads, far, near)
        }
        Shape::FromPlainThread { capacity } => {
            let (sender, receiver) = C::channel(capacity);
            thread::spawn(move || (0..count).for_each(|it| C::send_from_thread(&sender, [it])));
            beside::<C>(Threads::One, async || {}, drain::<C, 1>(receiver, count))
        }
    }
}

fn stream<C: Coordinator, const WORDS: usize>(
    threads: Threads,
    count: u64,
    capacity: usize,
    senders: u64,
) -> Duration {
    let (sender, receiver) = C::channel(capacity);
    let send = async move || C::send(&sender, black_box([7; WORDS])).await;
    let drain = drain::<C, WORDS>(receiver, count);
    beside::<C>(threads, share::<C>(count, senders, send), drain)
}

fn drain<C: Coordinator, const WORDS: usize>(
    mut receiver: C::Receiver<[u64; WORDS]>,
    count: u64,
) -> impl AsyncFnOnce() {
    async move || {
        for _ in 0..count {
            black_box(C::recv(&mut receiver).await);
        }
    }
}

/// Has `tasks` tasks make `count` steps between them.
fn share<C: Coordinator>(
    count: u64,
    tasks: u64,
    step: impl AsyncFn() + Clone + Send + 'static,
) -> impl AsyncFnOnce() + Send + 'static {
    async move || {
        let spawn = |task| {
            let step = step.clone();
            C::spawn(async move {
                for _ in 0..(count + task) / tasks {
                    step().await;
                }
            })
        };
        for handle in Vec::from_iter((0..tasks).map(spawn)) {
            C::join(handle).await;
        }
    }
}

/// Runs both as tasks, and returns the time until both have ended.
fn beside<C: Coordinator>(
    threads: Threads,
    far: impl AsyncFnOnce() + Send + 'static,
    near: impl AsyncFnOnce() + 'static,
) -> Duration {
    C::block_on(false, async {
        let began = Instant::now();
        let near = C::spawn(near());
        if threads == Threads::One {
            C::join(C::spawn(far())).await;
            C::join(near).await;
        } else {
            let far =
                thread::spawn(|| C::block_on(false, async { C::join(C::spawn(far())).await }));
            C::join(near).await;
            far.join().unwrap();
        }
        began.elapsed()
    })
}
