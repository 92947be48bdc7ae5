//! Bare waits, for the queues that take them.

use ringmark_engine::queue::{Bare, Trigger, Woken};

use crate::support::*;

const TAG: u32 = 7;

/// A registered socket with a bare wait, which the backend has. `None` if the queue declines it, as it may.
fn waiting(queue: &mut Audited) -> Option<(Descriptor, Peer, Token)> {
    let (socket, peer) = descriptor_pair();
    queue.register(&socket, Interest::Read, Trigger::Edge, false);
    match queue.submit_bare(&socket, Interest::Read, Attempt::WouldBlock, TAG) {
        Bare::Pending(token) => {
            queue.pass();
            Some((socket, peer, token))
        }
        Bare::Declined => None,
        Bare::Ready => fail("a wait on a silent socket is pending", "it is ready"),
    }
}

fn woken(queue: &mut Audited) -> Vec<Woken> {
    let mut woken = Vec::new();
    queue.take_woken(&mut woken);
    woken
}

cases!(
    /// A bare wait is declined, or is pending until data comes; it then ends a wait once, and takes no byte.
    #[case(Every)]
    fn wakes_once_and_takes_nothing(subject: &Subject) {
        let mut queue = subject.queue();
        let Some((socket, peer, token)) = waiting(&mut queue) else {
            return same("pending", queue.count_pending(), 0);
        };
        same("woken early", woken(&mut queue), []);
        same("pending", queue.count_pending(), 1);
        peer.send("x");
        same("completions", queue.wait(None, 8).len(), 0);
        same("woken", woken(&mut queue), [Woken { token, tag: TAG }]);
        peer.send("y");
        queue.stays_quiet();
        same("woken again", woken(&mut queue), []);
        same("the socket has the bytes", has_bytes(&socket), true);
    }

    /// A bare wait that is cancelled, before or after its data came, is never woken.
    #[case(Every)]
    fn cancel_is_final(subject: &Subject) {
        let mut queue = subject.queue();
        for has_ended in [false, true] {
            if let Some((_socket, peer, token)) = waiting(&mut queue) {
                if has_ended {
                    peer.send("x");
                    queue.wait(None, 8);
                }
                queue.cancel_all([token, token]);
                peer.send("y");
                queue.stays_quiet();
            }
            same("woken", woken(&mut queue), []);
            same("pending", queue.count_pending(), 0);
        }
    }

    /// The end of its registration wakes a bare wait, and without a registration one is declined.
    #[case(Every)]
    fn needs_its_registration(subject: &Subject) {
        let mut queue = subject.queue();
        if let Some((socket, peer, token)) = waiting(&mut queue) {
            queue.remove(&socket, Interest::Read).unwrap();
            queue.settle(&socket).unwrap();
            drop(socket);
            peer.expect_end();
            queue.wait(None, 8);
            same("woken", woken(&mut queue), [Woken { token, tag: TAG }]);
        }
        let (socket, _peer) = descriptor_pair();
        let bare = queue.submit_bare(&socket, Interest::Read, Attempt::WouldBlock, TAG);
        same("with no registration", bare, Bare::Declined);
    }
);
