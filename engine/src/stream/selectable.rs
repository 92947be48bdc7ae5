//! What a [`SelectSet`](super::SelectSet) can wait for.

use std::fmt;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use super::{Listener, Source, Stream, UdpSocket};
use crate::Interest;
use crate::sync::{Event, OneshotReceiver, Receiver, Semaphore, Sender, Watchable};

/// Something that is ready when its usual call would not wait.
///
/// | Member | Is ready when |
/// |---|---|
/// | A stream, listener or socket, or `Signals` | A read, an accept or a wait has something, or would fail |
/// | `(&stream, interest)` | It is ready in that direction |
/// | [`Receiver`], [`OneshotReceiver`] | There is a message, or every sender is gone |
/// | [`Sender`] | There is room, or every receiver is gone |
/// | [`Semaphore`], [`Event`] | There is a permit; it is set |
///
/// For a type of your own, such as an enum of these, return what one of its fields returns.
pub trait Selectable {
    /// What to wait for. It may change only through `&mut self`.
    fn watched(&self) -> Watched<'_>;
}

/// What a [`Selectable`] stands for.
pub struct Watched<'a>(pub(super) Kind<'a>);

#[derive(Clone, Copy)]
pub(super) enum Kind<'a> {
    Source(&'a Source, Interest),
    Supply(&'a dyn Watchable),
}

impl fmt::Debug for Watched<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watched").finish_non_exhaustive()
    }
}

/// Each row gives the generic parameters, the type, and what `it` stands for.
macro_rules! selectable {
    ($([$($generics:tt)*] $member:ty: |$it:ident| $watched:expr;)*) => {$(
        impl<$($generics)*> Selectable for $member {
            #[inline]
            fn watched(&self) -> Watched<'_> {
                let $it = self;
                $watched
            }
        }
    )*};
}

selectable! {
    [] Source: |it| Watched(Kind::Source(it, Interest::Read));
    [K] Stream<K>: |it| Source::watched(it);
    [K] Listener<K>: |it| Source::watched(it);
    [] UdpSocket: |it| Source::watched(it);
    [P: Deref<Target: Selectable>] (P, Interest): |it| match it.0.deref().watched().0 {
        Kind::Source(source, _) => Watched(Kind::Source(source, it.1)),
        supply => Watched(supply),
    };
    [T] Receiver<T>: |it| Watched(Kind::Supply(it));
    [T] OneshotReceiver<T>: |it| Watched(Kind::Supply(it));
    [T] Sender<T>: |it| Watched(Kind::Supply(it));
    [] Semaphore: |it| Watched(Kind::Supply(it));
    [] Event: |it| Watched(Kind::Supply(it));
    [T: Selectable + ?Sized] &T: |it| T::watched(it);
    [T: Selectable + ?Sized] Box<T>: |it| T::watched(it);
    [T: Selectable + ?Sized] Rc<T>: |it| T::watched(it);
    [T: Selectable + ?Sized] Arc<T>: |it| T::watched(it);
}
