//! The select set, whose Polls stay pending between its waits.

use crate::support::*;

/// A set of these, each of which has been looked at and found silent.
fn armed<M: Selectable>(members: impl IntoIterator<Item = M>) -> SelectSet<M> {
    let mut set = SelectSet::from_iter(members);
    stays_silent(&mut set);
    set
}

#[track_caller]
fn stays_silent(set: &mut SelectSet<impl Selectable>) {
    let ready = not_before(MOMENT, || set.wait(Some(MOMENT)).unwrap());
    same("ready", ready, None);
}

#[track_caller]
fn reports(set: &mut SelectSet<impl Selectable>, key: usize) {
    same("ready", set.wait(Some(patience())).unwrap(), Some(key));
}

cases!(
    /// A wake-up from a set of 50 sockets submits Polls only for the one that was ready.
    #[case(Every)]
    fn set_wake_up_costs_what_is_ready(subject: &Subject) {
        subject.run_logged(|log| {
            let (streams, peers): (Vec<_>, Vec<_>) = (0..50).map(|_| stream()).unzip();
            let mut set = armed(streams);
            let polls = || {
                log.kinds()
                    .into_iter()
                    .filter(|it| *it == Kind::Poll)
                    .count()
            };
            let before = polls();
            for key in [7, 49, 7, 0, 23] {
                peers[key].send("x");
                reports(&mut set, key);
                reads(&set[key], "x");
            }
            let more = polls() - before;
            check(
                before >= 50 && more < 25,
                "a few Polls for each",
                [before, more],
            );
        });
    }

    /// A set reports a stream for as long as bytes are left, and takes the ready ones in turn.
    #[case(Every)]
    fn set_reports_in_turn_until_drained(subject: &Subject) {
        subject.run(|| {
            let [(one, a), (other, b)] = [stream(), stream()];
            for (stream, peer) in [(&one, &a), (&other, &b)] {
                peer.send("xy");
                until_readable(stream);
            }
            let mut set = SelectSet::from_iter([one, other]);
            for (key, byte) in [(0, "x"), (1, "x"), (0, "y"), (1, "y")] {
                reports(&mut set, key);
                reads(&set[key], byte);
            }
            stays_silent(&mut set);
        });
    }

    /// A set does not report bytes that another read has taken, and still hears of the next.
    #[case(Every)]
    fn set_shares_a_stream_with_other_waits(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = shared_stream();
            let mut set = armed([&*stream]);
            for _ in 0..3 {
                let reader = spawn_on(&stream, |stream| reads(stream, "x"));
                peer.send("x");
                reader.join().unwrap();
                stays_silent(&mut set);
                peer.send("y");
                reports(&mut set, 0);
                reads(&*stream, "y");
                stays_silent(&mut set);
            }
        });
    }

    /// A select and a read find bytes whose edge a set's Poll has used up.
    #[case(Every)]
    fn set_hides_no_edge(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = stream();
            let mut set = armed([&stream]);
            same("ready", readable([&stream], Some(MOMENT)), [0usize; 0]);
            peer.send("x");
            sleep(MOMENT);
            same("ready", readable([&stream], None), [0]);
            same_bytes(read_some(&stream).unwrap(), "x");
            stays_silent(&mut set);
            peer.send("y");
            sleep(MOMENT);
            reads(&stream, "y");
        });
    }

    /// A set reports the bytes that a killed reader was about to get.
    #[case(Every)]
    fn set_sees_leftovers(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = shared_stream();
            let mut set = armed([&*stream]);
            let reader = spawn_on(&stream, |stream| read_some(stream));
            peer.send("x");
            thread::sleep(MOMENT);
            kill(reader);
            reports(&mut set, 0);
            reads(&*stream, "x");
        });
    }

    /// A set reports a connection to accept, room to write, and the end of a stream.
    #[case(Every)]
    fn set_reports_connections_room_and_ends(subject: &Subject) {
        subject.run(|| {
            let ((listener, address), (stream, peer)) = (listener(), stream());
            let filled = fill(&stream.descriptor().unwrap());
            let room = (&stream, Interest::Write);
            let mut set = armed::<&dyn Selectable>([&listener as _, &stream as _]);
            for _ in 0..2 {
                let client = Peer::connect(address);
                reports(&mut set, 0);
                client.expect_accepted_as(&listener.accept().unwrap());
            }
            let key = set.insert(&room);
            set.wait(Some(MOMENT)).unwrap();
            peer.expect(vec![0; filled]);
            reports(&mut set, key);
            set.remove(key);
            drop(peer);
            reports(&mut set, 1);
        });
    }

    /// Closing a member ends the set's wait, and the peer sees the end without another pass.
    #[case(Every)]
    fn set_lets_a_member_close(subject: &Subject) {
        subject.run(|| {
            let (stream, peer) = shared_stream();
            let mut set = armed([Rc::clone(&stream)]);
            spawn(move || {
                stream.close();
                peer.expect_end();
            });
            reports(&mut set, 0);
        });
    }

    /// A member that is removed can be released, and a set that is dropped leaves nothing pending.
    #[case(Every)]
    fn set_leaves_nothing_behind(subject: &Subject) {
        subject.run_logged(|log| {
            let [(one, _a), (other, _b)] = [stream(), stream()];
            let mut set = armed([one, other]);
            set.remove(0).unwrap().release().unwrap();
            drop(set);
            same("pending", log.pending.get(), 0);
        });
    }

    /// A set goes on working under another scheduler, and outside a fiber.
    #[case(Every)]
    fn set_moves_between_schedulers(subject: &Subject) {
        let (stream, peer) = stream();
        let schedulers = [(); 2].map(|()| subject.builder().build().unwrap());
        let mut set = SelectSet::from_iter([stream]);
        let mut exchange = || {
            stays_silent(&mut set);
            peer.send("x");
            reports(&mut set, 0);
            reads(&set[0], "x");
            stays_silent(&mut set);
        };
        for scheduler in &schedulers {
            scheduler.block_on(&mut exchange).unwrap();
        }
        exchange();
    }

    /// A Poll that fails is the error of the set's wait, and the member stays in the set.
    #[case(Every)]
    fn set_reports_a_failed_poll(subject: &Subject) {
        let mut failure = Some(Status::Done(Err(ErrorKind::OutOfMemory.into())));
        subject.run_scripted(
            move |request| failure.take_if(|_| Kind::of(&request.operation) == Kind::Poll),
            |_| {
                let (stream, peer) = stream();
                let mut set = SelectSet::from_iter([stream]);
                fails_with(set.wait(None), ErrorKind::OutOfMemory);
                spawn(move || peer.send("x"));
                reports(&mut set, 0);
            },
        );
    }
);
