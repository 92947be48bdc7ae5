//! Waiting for any of several sources.

use std::io;
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::Source;
use crate::fiber::{Cost, Turn, with_turn};
use crate::{Attempt, Capabilities, Interest, Member, Operation, Output, Request, Status, sys};

/// Mostly a select has one source to look at, or a few.
type Few<T> = SmallVec<[T; 8]>;

/// Waits until at least one source is ready, and returns the positions of those that are, in order.
///
/// After `timeout` the list is empty. An error, a hang-up or a close counts as ready: the next
/// call on that source reports it. A source may appear more than once.
pub fn select(
    sources: &[(&Source, Interest)],
    timeout: Option<Duration>,
) -> io::Result<Vec<usize>> {
    let deadline = super::deadline_after(timeout);
    let everything = || 0..sources.len();
    with_turn(|mut turn| {
        turn.inspect(|turn| turn.spend(Cost::Call));
        let may_skip = timeout != Some(Duration::ZERO)
            && turn.is_some_and(|turn| {
                turn.settings
                    .capabilities
                    .contains(Capabilities::SKIP_DRAINED)
            });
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
            ready = match turn
                .map(|turn| wait_for_any(turn, sources, deadline))
                .transpose()?
            {
                // An edge may be stale, so the finished members are checked.
                Some(Some(finished)) => find_ready(
                    sources,
                    finished.into_iter().filter(|at| *at < sources.len()),
                    Some(Duration::ZERO),
                )?,
                Some(None) | None => {
                    turn = None;
                    sources
                        .iter()
                        .filter(|member| is_frozen(member))
                        .for_each(|(source, _)| source.leave_home());
                    find_ready(sources, everything(), sys::time_left(deadline))?
                }
            };
        }
        if skipped_some && ready.is_empty() {
            return find_ready(sources, everything(), Some(Duration::ZERO));
        }
        Ok(ready)
    })
}

#[inline(always)]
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
    let (mut ready, mut positions, mut watched) = (
        Vec::new(),
        Few::with_capacity(room),
        Few::with_capacity(room),
    );
    for position in candidates {
        let (source, interest) = sources[position];
        match source.open() {
            Ok(descriptor) if !(interest == Interest::Read && descriptor.has_leftovers()) => {
                positions.push(position);
                watched.push((descriptor.raw(), interest));
            }
            _ => ready.push(position),
        }
    }
    let timeout = if ready.is_empty() {
        timeout
    } else {
        Some(Duration::ZERO)
    };
    sys::poll(&watched, timeout, |polled, _| ready.push(positions[polled]))?;
    ready.sort_unstable();
    Ok(ready)
}

/// The members that finished; `None` if the queue cannot wait for them.
fn wait_for_any(
    turn: &Turn<'_>,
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
        source.move_to(&turn.core);
        source.register(&turn.core, &descriptor, interest, false);
        // Unlike a push, this builds the member where it goes.
        members.extend(std::iter::once_with(|| Member::Poll(descriptor, interest)));
        suspended.push((source.note_suspended(turn), source.waits.get()));
    }
    members.extend(deadline.map(Member::Timer));
    if members.is_empty() {
        return Err(io::Error::new(
            io::ErrorKind::Deadlock,
            "a select with no sources needs a timeout",
        ));
    }
    match turn
        .perform(Request::new(Operation::Any { members }).after(Attempt::WouldBlock))
        .map(|completion| completion.status)
    {
        Ok(Status::Done(Ok(Output::Members(finished)))) => {
            for (&(source, interest), (wait, waits)) in sources.iter().zip(suspended) {
                // Another waiter could have used up an edge.
                if wait.was_first() && source.waits.get() == waits {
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
        Err(error) => Some(closed())
            .filter(|closed| !closed.is_empty())
            .map(Some)
            .ok_or(error),
    }
}
