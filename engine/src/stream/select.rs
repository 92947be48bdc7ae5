//! Waiting for any of several sources.

use std::cell::Ref;
use std::io;
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::Source;
use super::action::Repeat;
use crate::fiber::{Cost, Current, with_current};
use crate::{Attempt, Capabilities, Interest, Member, Operation, Output, Request, Status, sys};

/// Mostly a select has one source to look at, or a few.
type Few<T> = SmallVec<[T; 8]>;

/// Waits until at least one source is ready, and returns the positions of those that are, in order.
///
/// After `timeout` the list is empty. An error, a hang-up or a close counts as ready: the next
/// call on that source reports it. A source may appear more than once.
///
/// Each call costs as much as there are sources. A [`SelectSet`](super::SelectSet) does not, and
/// takes channels too.
pub fn select(
    sources: &[(&Source, Interest)],
    timeout: Option<Duration>,
) -> io::Result<Vec<usize>> {
    let deadline = sys::deadline_after(timeout);
    let everything = || 0..sources.len();
    with_current(|mut current| {
        current.inspect(|current| current.spend(Cost::Usual));
        let skips = |it: &Current| (it.settings.capabilities).contains(Capabilities::SKIP_DRAINED);
        let may_skip = timeout != Some(Duration::ZERO) && current.is_some_and(skips);
        let mut doubtful = Few::new();
        for (at, member) in sources.iter().enumerate() {
            if !(may_skip && is_quiet(member)) {
                doubtful.push(at);
            }
        }
        let mut ready = find_ready(sources, doubtful.iter().copied(), Some(Duration::ZERO))?;
        let skipped_some = doubtful.len() < sources.len();
        if skipped_some && !ready.is_empty() {
            // There will be no wait to speak for the quiet ones.
            ready = find_ready(sources, everything(), Some(Duration::ZERO))?;
        }
        // A multishot may have taken what the poll was looking for, and only a wait shows that.
        let mut has_waited = false;
        while ready.is_empty()
            && (sys::time_left(deadline) != Some(Duration::ZERO)
                || (!has_waited && sources.iter().any(is_frozen)))
        {
            has_waited = true;
            let waited = current.map(|current| wait_for_any(current, sources, deadline));
            ready = if let Some(finished) = waited.transpose()?.flatten() {
                // An edge may be stale, so the finished members are checked.
                let finished = finished.into_iter().filter(|at| *at < sources.len());
                find_ready(sources, finished, Some(Duration::ZERO))?
            } else {
                current = None;
                let frozen = sources.iter().filter(|member| is_frozen(member));
                frozen.for_each(|(source, _)| source.leave_home());
                find_ready(sources, everything(), sys::time_left(deadline))?
            };
        }
        if skipped_some && ready.is_empty() {
            return find_ready(sources, everything(), Some(Duration::ZERO));
        }
        Ok(ready)
    })
}

pub(super) fn nothing_to_wait_for() -> io::Error {
    let message = "a select with no sources needs a timeout";
    io::Error::new(io::ErrorKind::Deadlock, message)
}

/// A select set has begun to wait on the source, and may use up its next edge.
pub(super) fn note_other_wait(source: &Source) {
    source.quiet.take();
    source.waits.update(|waits| waits.wrapping_add(1));
}

pub(super) fn is_ready(source: &Source, interest: Interest) -> io::Result<bool> {
    match must_be_asked(source, interest) {
        Some(handle) => Ok(sys::poll_now(handle, interest)?.is_some()),
        None => Ok(true),
    }
}

/// `None` if it is ready whatever the system says.
#[inline]
fn must_be_asked(source: &Source, interest: Interest) -> Option<sys::RawHandle> {
    let descriptor = source.open().ok()?;
    (!(interest == Interest::Read && descriptor.has_leftovers())).then(|| descriptor.raw())
}

#[inline]
fn is_quiet(&(source, interest): &(&Source, Interest)) -> bool {
    source.quiet.get().contains(interest.event())
        && source
            .open()
            .is_ok_and(|descriptor| !descriptor.has_leftovers())
}

fn is_frozen(&(source, interest): &(&Source, Interest)) -> bool {
    source
        .open()
        .is_ok_and(|descriptor| descriptor.is_frozen(interest))
}

fn find_ready(
    sources: &[(&Source, Interest)],
    candidates: impl Iterator<Item = usize>,
    timeout: Option<Duration>,
) -> io::Result<Vec<usize>> {
    let room = candidates.size_hint().0;
    let (mut positions, mut watched) = (Few::with_capacity(room), Few::with_capacity(room));
    let mut ready = Vec::new();
    for position in candidates {
        let (source, interest) = sources[position];
        match must_be_asked(source, interest) {
            Some(handle) => {
                positions.push(position);
                watched.push((handle, interest));
            }
            None => ready.push(position),
        }
    }
    let timeout = sys::zero_unless(ready.is_empty(), timeout);
    sys::poll(&watched, timeout, |polled, _| ready.push(positions[polled]))?;
    ready.sort_unstable();
    Ok(ready)
}

/// The members that finished; `None` if the queue cannot wait for them.
fn wait_for_any(
    current: &Current<'_>,
    sources: &[(&Source, Interest)],
    deadline: Option<Instant>,
) -> io::Result<Option<Vec<usize>>> {
    let closed = || {
        (0..sources.len())
            .filter(|at| sources[*at].0.is_closed())
            .collect::<Vec<_>>()
    };
    let mut members = Vec::with_capacity(sources.len() + 1);
    let mut suspended = Vec::with_capacity(sources.len());
    for &(source, interest) in sources {
        let Ok(descriptor) = source.descriptor() else {
            return Ok(Some(closed()));
        };
        source.move_to(&current.core);
        source.register(&current.core, &descriptor, interest, Repeat::Waits);
        // Unlike a push, this builds the member where it goes.
        members.extend(std::iter::once_with(|| Member::Poll(descriptor, interest)));
        suspended.push((source.note_suspended(current), source.waits.get()));
    }
    members.extend(deadline.map(Member::Timer));
    if members.is_empty() {
        return Err(nothing_to_wait_for());
    }
    let request = Request::new(Operation::Any { members }).after(Attempt::WouldBlock);
    match current.perform(request).map(|completion| completion.status) {
        Ok(Status::Done(Ok(Output::Members(finished)))) => {
            for (&(source, interest), (wait, waits)) in sources.iter().zip(suspended) {
                // Another waiter could have used up an edge.
                let is_in_a_set = |it: Ref<'_, _>| current.core.errand_on(&it).is_some();
                if wait.was_first()
                    && source.waits.get() == waits
                    && !source.open().is_ok_and(is_in_a_set)
                {
                    source.quiet.set(interest.event());
                }
            }
            for (source, _) in finished.iter().filter_map(|at| sources.get(*at)) {
                source.quiet.take();
            }
            Ok(Some(finished))
        }
        Ok(Status::Done(Err(error))) => Err(error),
        Ok(_) => Ok(None),
        Err(error) if closed().is_empty() => Err(error),
        Err(_) => Ok(Some(closed())),
    }
}
