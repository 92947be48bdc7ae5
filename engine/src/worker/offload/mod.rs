//! The offload pool: threads for work that would block a fiber's own.

mod combine;
mod error;
mod promise;
mod tasks;

use std::cell::RefCell;
use std::convert::Infallible;
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use combine::{await_all, await_any, await_race};
pub use error::{AnyError, AwaitError, OffloadError};
pub use promise::Promise;
use tasks::Tasks;
pub use tasks::is_cancelled;

use crate::pool::Pool;

static DEFAULT: OnceLock<OffloadPool> = OnceLock::new();

thread_local! {
    /// What [`offload`] uses on this thread instead of the default.
    static CHOSEN: RefCell<Option<Arc<Pool<Tasks>>>> = const { RefCell::new(None) };
}

/// Runs `work` on another thread.
///
/// The pool is the calling task's own, or else the calling worker's, or else the process's default.
pub fn offload<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<Promise<T>, OffloadError> {
    offload_fallible(|| Ok::<_, Infallible>(work()))
}

/// Like [`offload`], for work whose `Err` makes the promise fail.
pub fn offload_fallible<T: Send + 'static, E: Send + 'static>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<Promise<T, E>, OffloadError> {
    let (promise, task) = Promise::of(work);
    let default = || &OffloadPool::global().0.0;
    chosen().as_ref().unwrap_or_else(default).submit(task)?;
    Ok(promise)
}

fn chosen() -> Option<Arc<Pool<Tasks>>> {
    CHOSEN.try_with(|chosen| chosen.borrow().clone()).ok()?
}

/// The settings of an [`OffloadPool`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct OffloadOptions {
    threads: usize,
    queue_capacity: usize,
    idle_timeout: Duration,
}

impl OffloadOptions {
    /// How many tasks run at once; 64 by default. Zero disables the pool.
    ///
    /// A task does not count while it awaits a promise, so nested tasks cannot deadlock.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// How many more tasks may wait for a thread; 16,384 by default.
    pub fn queue_capacity(mut self, queue_capacity: usize) -> Self {
        self.queue_capacity = queue_capacity;
        self
    }

    /// How long a thread outlives its last task; 10 s by default.
    pub fn idle_timeout(mut self, idle_timeout: Duration) -> Self {
        self.idle_timeout = idle_timeout;
        self
    }

    /// Makes the pool. It starts threads only as tasks need them.
    pub fn build(self) -> OffloadPool {
        OffloadPool(Arc::new(Owner(Pool::for_tasks(self))))
    }
}

/// Threads that run closures, behind a bounded queue. Clones share them.
///
/// Once the last clone is dropped, the threads finish what was submitted and end.
#[derive(Clone)]
pub struct OffloadPool(Arc<Owner>);

struct Owner(Arc<Pool<Tasks>>);

impl Drop for Owner {
    fn drop(&mut self) {
        if !self.0.duty.birthplace.is_elsewhere() {
            self.0.close();
        }
    }
}

/// What a pool is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct OffloadCounters {
    /// Threads, busy or idle.
    pub threads: usize,
    /// Tasks that have started and not ended.
    pub running: usize,
    /// Tasks that wait for a thread.
    pub queued: usize,
    /// Tasks that were ever refused.
    pub rejected: u64,
}

impl OffloadPool {
    /// The default settings, to change and build.
    pub fn options() -> OffloadOptions {
        OffloadOptions {
            threads: 64,
            queue_capacity: 16_384,
            idle_timeout: Duration::from_secs(10),
        }
    }

    /// The process's default pool.
    pub fn global() -> &'static Self {
        DEFAULT.get_or_init(Self::default)
    }

    /// Makes this the process's default pool. It comes back if there is one already.
    pub fn set_global(self) -> Result<(), Self> {
        DEFAULT.set(self)
    }

    /// Like [`offload`], on this pool.
    pub fn offload<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<Promise<T>, OffloadError> {
        self.offload_fallible(|| Ok::<_, Infallible>(work()))
    }

    /// Like [`offload_fallible`], on this pool.
    pub fn offload_fallible<T: Send + 'static, E: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, E> + Send + 'static,
    ) -> Result<Promise<T, E>, OffloadError> {
        let (promise, task) = Promise::of(work);
        self.0.0.submit(task)?;
        Ok(promise)
    }

    /// Its counters, as they are now.
    pub fn counters(&self) -> OffloadCounters {
        self.0.0.counters()
    }

    pub(super) fn choose_for_this_thread(&self) {
        CHOSEN.set(Some(Arc::clone(&self.0.0)));
    }
}

impl Default for OffloadPool {
    fn default() -> Self {
        Self::options().build()
    }
}

impl fmt::Debug for OffloadPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("OffloadPool")
            .field(&self.counters())
            .finish()
    }
}
