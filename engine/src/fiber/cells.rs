//! Cheap access to the optional pointers that every switch moves.

use std::cell::Cell;

/// Sets an empty cell without the test and drop of its old value, which here cost more than the move.
#[inline]
pub(super) fn fill<T>(empty: &Cell<Option<T>>, value: T) {
    let old = empty.replace(Some(value));
    debug_assert!(old.is_none());
    std::mem::forget(old);
}

/// Calls `look` with the value, if there is one. The cell is empty meanwhile.
#[inline]
pub(super) fn peek<T, R>(cell: &Cell<Option<T>>, look: impl FnOnce(&T) -> R) -> Option<R> {
    let value = cell.take()?;
    let seen = look(&value);
    fill(cell, value);
    Some(seen)
}
