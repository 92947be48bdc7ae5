//! A queue that a child process inherits.

use crate::support::*;

linux_cases!(
    const NEEDS: &str = "fork";

    /// Operations that are in flight during a fork complete as usual in the parent.
    #[case(Every)]
    fn parent_completes_as_usual(subject: &Subject) {
        let mut queue = subject.queue();
        let (socket, peer) = queue.socket();
        queue.launch(recv(&socket));
        let child = sys::Forked::run(|| peer.expect("done"));
        peer.send("parent");
        same_bytes(received(queue.next()), "parent");
        sent(queue.finish(send(&socket, "done")));
        child.join();
    }

    /// In the child, every call on the Ring fails, saying that it belongs to another process.
    #[case(AnyRing)]
    fn child_is_refused(subject: &Subject) {
        let mut ring = subject.ring_with(|options| options);
        let (socket, _peer) = ring.socket();
        let token = ring.launch(recv(&socket));
        let child = sys::Forked::run(|| {
            expect!(ring.inline(timer(ms(0))).status, Status::Done(Err(error)) if error.to_string().contains("another process"));
            let ring = &mut ring.inner;
            let registration = Registration {
                descriptor: socket.clone(),
                interest: Interest::Read,
                trigger: Trigger::Edge,
                multishot: false,
            };
            expect!(ring.add(&registration), Err(QueueError::Forked));
            expect!(
                ring.remove(&socket, Interest::Read),
                Err(QueueError::Forked)
            );
            expect!(ring.cancel(token), Err(QueueError::Forked));
            expect!(ring.settle(&socket), Err(QueueError::Forked));
            expect!(ring.notification_handle(), Err(QueueError::Forked));
            expect!(
                ring.wait_completions(None, 1, &mut Vec::new()),
                Err(QueueError::Forked)
            );
        });
        child.join();
        ring.cancel(token).unwrap();
    }

    /// A child holds none of the Ring's own descriptors, even those that were opened on first use.
    #[case(AnyRing)]
    fn child_holds_no_ring_descriptor(subject: &Subject) {
        let before = sys::open_descriptors();
        let mut ring = subject.ring_with(|options| options);
        ring.inner.notification_handle().unwrap();
        ring.finish(Gate::opened().lookup("host"));
        sys::Forked::run(|| same("descriptors", sys::open_descriptors(), before)).join();
    }

    /// A child drops the queue and exits; the parent's reads and timers go on.
    #[case(Every)]
    fn child_drops_the_queue(subject: &Subject) {
        let mut queue = subject.queue().unsettled();
        let (socket, peer) = descriptor_pair();
        queue.register(&socket, Interest::Read, Trigger::Edge, false);
        queue.launch(recv(&socket));
        let mut inherited = Some(queue);
        sys::Forked::run(|| drop(inherited.take())).join();
        let mut queue = inherited.unwrap();
        expect!(queue.finish(timer(ms(2))).status, Status::Done(Ok(_)));
        peer.send("parent");
        same_bytes(received(queue.next()), "parent");
    }

    /// A child that lives on, having closed its copies, keeps no connection and no port of the parent's open.
    #[case(Every)]
    fn child_keeps_nothing_open(subject: &Subject) {
        subject.run(|| {
            let ((stream, peer), (listener, address)) = (shared_stream(), listener());
            let listener = Rc::new(listener);
            spawn_on(&stream, |stream| read_some(stream));
            spawn_on(&listener, Listener::accept);
            let (ours, theirs) = tcp_sockets();
            let (ours, theirs) = (Peer::new(ours), Peer::new(theirs));
            let child = sys::Forked::run(|| {
                sys::close_in_child(&stream);
                sys::close_in_child(&listener);
                theirs.send("closed");
                theirs.expect("exit");
            });
            ours.expect("closed");
            stream.close();
            listener.close();
            peer.expect_end();
            TcpListener::bind(address).unwrap();
            ours.send("exit");
            child.join();
        });
    }

    /// A child can make a queue of its own.
    #[case(Every)]
    fn child_makes_its_own_queue(subject: &Subject) {
        let _inherited = subject.queue();
        let (stream, peer) = stream();
        let child = sys::Forked::run(|| {
            subject.run(|| {
                sleep(ms(1));
                reads(&stream, "for the child");
            });
        });
        peer.send("for the child");
        child.join();
    }
);
