//! Awaiting several promises. A failure is a panic, or an `Err` from a fallible task.

use std::time::Duration;

use super::promise::{Ending, Needed, wait_for};
use super::{AnyError, AwaitError, Promise};

/// Suspends until every task has succeeded, and returns their results in the list's order.
///
/// The first failure, or the timeout, ends the wait and cancels the rest.
pub fn await_all<T, E>(
    promises: impl IntoIterator<Item = Promise<T, E>>,
    timeout: Option<Duration>,
) -> Result<Vec<T>, AwaitError<E>> {
    let mut promises: Vec<_> = promises.into_iter().collect();
    if count_unspent(&promises) < promises.len() {
        return Err(AwaitError::NothingToAwait);
    }
    let needed = Needed {
        successes: promises.len(),
        failures: 1,
    };
    wait_for(&promises, needed, timeout).map_err(AwaitError::after)?;
    if let Some(failed) = earliest(&promises, |ending| !ending.succeeded()) {
        promises[failed].take()?;
    }
    promises.iter_mut().map(Promise::take).collect()
}

/// Suspends until one task has ended, and returns its position and result, or its failure.
///
/// That promise is then [spent](Promise::is_spent), and later calls pass over it. The others go on,
/// also after a timeout, and can still be awaited.
pub fn await_race<T, E>(
    promises: &mut [Promise<T, E>],
    timeout: Option<Duration>,
) -> Result<(usize, T), AwaitError<E>> {
    let needed = Needed {
        successes: 1,
        failures: count_unspent(promises).min(1),
    };
    wait_for(promises, needed, timeout).map_err(AwaitError::after)?;
    let first = earliest(promises, |_| true).ok_or(AwaitError::NothingToAwait)?;
    Ok((first, promises[first].take()?))
}

/// Suspends until one task has succeeded, and returns its position and result.
///
/// That promise is then [spent](Promise::is_spent), as are those whose failures an error holds. The
/// others go on, also after a timeout, and can still be awaited.
pub fn await_any<T, E>(
    promises: &mut [Promise<T, E>],
    timeout: Option<Duration>,
) -> Result<(usize, T), AnyError<E>> {
    let needed = Needed {
        successes: 1,
        failures: count_unspent(promises),
    };
    let waited = wait_for(promises, needed, timeout).map_err(AwaitError::after);
    if let Some(first) = earliest(promises, Ending::succeeded)
        && let Ok(value) = promises[first].take()
    {
        return Ok((first, value));
    }
    let failures = promises.iter_mut().enumerate().filter_map(|(at, promise)| {
        promise.ending().filter(|ending| !ending.succeeded())?;
        Some((at, promise.take().err()?))
    });
    Err(AnyError {
        failures: failures.collect(),
        cut_short: match needed.failures {
            0 => Some(AwaitError::NothingToAwait),
            _ => waited.err(),
        },
    })
}

fn count_unspent<T, E>(promises: &[Promise<T, E>]) -> usize {
    (promises.iter().filter(|promise| !promise.is_spent())).count()
}

fn earliest<T, E>(promises: &[Promise<T, E>], wanted: impl Fn(Ending) -> bool) -> Option<usize> {
    let endings = promises
        .iter()
        .enumerate()
        .filter_map(|(at, promise)| Some((promise.ending().filter(|ending| wanted(*ending))?, at)));
    endings.min().map(|(_, at)| at)
}
