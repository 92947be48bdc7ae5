//! One worker of the service: a task for each connection, and those that accept and commit.

use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::commit::Log;
use super::{Ask, HEADER, Requests, Service};
use crate::buffer::Buffer;
use crate::error::{Doing, Result};
use crate::round::Round;
use crate::runtime::{Runtime, Signal, Stream};
use crate::workload::cached_read::load_into_cache;
use crate::workload::serve::{Extras, announce};
use crate::{Error, data_file, endpoint};

/// Two looks at the clock that lie further apart had another thread's work between them.
const LONGEST_LOOK: Duration = Duration::from_micros(2);

pub struct Server<R: Runtime> {
    plan: Service,
    requests: Requests,
    data: R::File,
    log: Log<R::Signal>,
    extras: RefCell<Extras>,
    failure: Cell<Option<Error>>,
    failed: R::Signal,
}

/// All the work is in spawned tasks, since some runtimes poll their first future less often.
pub fn start<R: Runtime>(plan: Service, runtime: &R, round: Round<'_>) -> Result<Rc<Server<R>>> {
    let data = data_file::open(round.setting)?;
    load_into_cache(&data, round.heartbeat())?;
    let (log_file, tail) = round.setting.open_log()?;
    let log_file = runtime.file(log_file).doing("opening the log")?;
    let group = Buffer::new(plan.demand.connections * plan.size);
    let (bell, ear) = endpoint::into_runtime(runtime).doing("connecting the workers")?;
    let (listener, port) = runtime.listen().doing("listening")?;
    let server = Rc::new(Server::<R> {
        plan,
        requests: Requests::new(plan.size),
        data: runtime.file(data).doing("opening the data file")?,
        log: Log::join(tail, plan.slots(), bell),
        extras: Extras::of(&round).into(),
        failure: Cell::new(None),
        failed: R::Signal::default(),
    });
    let own_runtime = runtime.clone();
    let accept = async move |server: &Rc<Server<R>>| {
        let runtime = &own_runtime;
        let serve = |stream| server.spawn(runtime, async |server| server.converse(stream).await);
        (runtime.accept_each(listener, serve).await).doing("accepting")
    };
    (server.spawn(runtime, async |it| it.log.commit(log_file, group).await))
        .and_then(|()| server.spawn(runtime, async |it| it.log.listen(ear).await))
        .and_then(|()| server.spawn(runtime, accept))
        .doing("starting a task")?;
    announce(round, port);
    Ok(server)
}

impl<R: Runtime> Server<R> {
    /// If the task fails, so does the server.
    fn spawn<T>(
        self: &Rc<Self>,
        runtime: &R,
        task: impl AsyncFnOnce(&Rc<Self>) -> Result<T> + 'static,
    ) -> io::Result<()> {
        let server = self.clone();
        runtime.spawn(async move {
            if let Err(error) = task(&server).await {
                server.failure.set(server.failure.take().or(Some(error)));
                server.failed.raise();
            }
        })
    }

    /// Waits for the first.
    pub async fn failure(&self) -> Error {
        self.failed.wait().await;
        self.failure.take().expect("it is set before the signal")
    }

    /// A failure of the socket just closes the connection: the client reports it.
    async fn converse(&self, mut stream: R::Stream) -> Result<()> {
        let mut request = Buffer::new(self.plan.request_capacity());
        let (mut block, mut receipt) = (Buffer::new(self.plan.reply), Buffer::new(HEADER));
        let synced = Rc::default();
        loop {
            request.clear();
            while request.len() < self.plan.size {
                if !matches!(stream.read(&mut request).await, Ok(1..)) {
                    return Ok(());
                }
            }
            let damaged = || Error::WrongBytes("the server read a damaged request".into());
            let ask = self.requests.parse(&request).ok_or_else(damaged)?.ask;
            self.extras.borrow_mut().request();
            work(self.plan.work);
            let reply = match ask {
                Ask::Read { offset } => {
                    data_file::fill(&self.data, &mut block, offset).await?;
                    &mut block
                }
                Ask::Write { .. } => {
                    self.log.append(&request, &synced).await;
                    receipt.set(&request[..HEADER]);
                    &mut receipt
                }
            };
            if stream.write_all(reply).await.is_err() {
                return Ok(());
            }
        }
    }
}

/// Spins for that much of this thread's own time. By the wall clock alone, whatever a runtime's
/// other threads did meanwhile on the same CPU would be free.
#[inline]
fn work(mut left: Duration) {
    if left.is_zero() {
        return;
    }
    let mut last = Instant::now();
    while !left.is_zero() {
        let before = std::mem::replace(&mut last, Instant::now());
        left = left.saturating_sub((last - before).min(LONGEST_LOOK));
    }
}
