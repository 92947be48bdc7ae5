//! The client's threads. The first lane runs on the caller's, and the others wait for orders.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use super::lane::{Lane, Shared};
use super::pace::Effort;
use crate::Error;
use crate::error::{Doing, Result};

pub type Order = fn(&mut Lane) -> Result<Effort>;

pub struct Lanes {
    pub first: Lane,
    others: Vec<Remote>,
}

struct Remote {
    orders: Sender<Order>,
    outcomes: Receiver<Result<Effort>>,
    thread: JoinHandle<()>,
}

impl Lanes {
    /// One lane for this thread, and one on each of the CPUs while there are connections to share.
    pub fn open(shared: &Arc<Shared>, more_cpus: &[usize]) -> Result<Self> {
        let connections = shared.demand.connections;
        let count = connections.min(1 + more_cpus.len());
        let share = |lane: usize| lane * connections / count..(lane + 1) * connections / count;
        let mut lanes = Self {
            first: Lane::open(shared.clone(), share(0))?,
            others: Vec::new(),
        };
        for (lane, &cpu) in (1..count).zip(more_cpus) {
            (lanes.others).push(Remote::start(shared.clone(), share(lane), cpu)?);
        }
        Ok(lanes)
    }

    /// Has every lane carry the order out, all at once.
    pub fn all(&mut self, order: Order) -> Result<Vec<Effort>> {
        for other in &self.others {
            other.orders.send(order).expect("a lane waits for orders");
        }
        let first = obey(order, &mut self.first);
        let others = self.others.iter().map(Remote::outcome);
        // All are waited for, even after one has failed.
        let outcomes: Vec<_> = [first].into_iter().chain(others).collect();
        outcomes.into_iter().collect()
    }
}

fn obey(order: Order, lane: &mut Lane) -> Result<Effort> {
    order(lane).inspect_err(|_| lane.shared.failed.store(true, Ordering::Relaxed))
}

impl Remote {
    /// Returns once its connections are open.
    fn start(shared: Arc<Shared>, numbers: Range<usize>, cpu: usize) -> Result<Self> {
        let ((orders, heard), (tell, outcomes)) = (mpsc::channel(), mpsc::channel());
        let work = move || {
            let pinned = ringmark_system::affinity::pin(&[cpu]).map_err(|error| {
                Error::MachineLimit(format!(
                    "cannot run on CPU {cpu} ({error}); choose another with --client-cpus"
                ))
            });
            // Nobody listens only if the client is being dropped.
            let _ = match pinned.and_then(|()| Lane::open(shared, numbers)) {
                Err(error) => tell.send(Err(error)),
                Ok(mut lane) => tell.send(Ok(Effort::default())).and_then(|()| {
                    (heard.iter()).try_for_each(|order| tell.send(obey(order, &mut lane)))
                }),
            };
        };
        let remote = Self {
            orders,
            outcomes,
            thread: (thread::Builder::new().spawn(work))
                .doing("starting a thread of the client")?,
        };
        remote.outcome().map(|_| remote)
    }

    fn outcome(&self) -> Result<Effort> {
        self.outcomes.recv().expect("a lane does not panic")
    }
}

impl Drop for Lanes {
    fn drop(&mut self) {
        for Remote { orders, thread, .. } in self.others.drain(..) {
            drop(orders);
            // A panic has been reported already.
            let _ = thread.join();
        }
    }
}
