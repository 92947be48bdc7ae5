//! Accepting, and accepting ahead.

use std::net::SocketAddr;

use crate::support::*;

/// Where the Ring stops accepting ahead.
const BOUND: usize = 32;

fn clients(count: usize, address: SocketAddr) -> Vec<Peer> {
    (0..count).map(|_| Peer::connect(address)).collect()
}

/// A listener whose multishot is armed, by an accept that timed out.
fn armed_listener() -> (Rc<TcpListener>, SocketAddr) {
    let (listener, address) = listener();
    listener.set_read_timeout(Some(ms(1)));
    fails_with(listener.accept(), ErrorKind::TimedOut);
    listener.set_read_timeout(None);
    (listener.into(), address)
}

#[track_caller]
fn until_buffered(listener: &TcpListener) {
    let descriptor = listener.descriptor().unwrap();
    sleep_until_true("a connection is accepted ahead", || {
        descriptor.has_leftovers()
    });
}

#[track_caller]
fn accepts_in_order(listener: &TcpListener, clients: &[Peer]) {
    for client in clients {
        client.expect_accepted_as(&listener.accept().unwrap());
    }
}

cases!(
    /// A burst of 40 clients is accepted in order, with the right addresses, on one registration at most.
    #[case(Every)]
    fn burst_is_accepted_in_order(subject: &Subject) {
        subject.run_logged(|log| {
            let (listener, address) = armed_listener();
            accepts_in_order(&listener, &clients(40, address));
            same("registrations", log.added.borrow().len(), 1);
        });
    }

    /// With a multishot, most accepts of a burst complete inline.
    #[case(AnyRing, DIRECT_ACCEPT, MULTISHOT_ACCEPT)]
    fn burst_is_mostly_inline(subject: &Subject) {
        subject.run_logged(|log| {
            let (listener, address) = listener();
            accepts_in_order(&listener, &clients(40, address));
            let inline = log.submissions().iter().filter(|it| it.inline).count();
            check(inline > 20, "more than 20 of 40 are inline", inline);
            expect!(log.added.borrow()[..], [(Interest::Read, _, true)]);
        });
    }

    /// With nobody accepting, the multishot stops at its bound, leaves later clients in the backlog, and resumes.
    #[case(AnyRing, DIRECT_ACCEPT, MULTISHOT_ACCEPT)]
    fn multishot_pauses_and_resumes(subject: &Subject) {
        // A completion queue that is smaller than the bound would end the multishot before it.
        let ring = subject.tuned_queue(|options| options.depth(256));
        run_on(subject.builder_on(ring), || {
            let (listener, address) = armed_listener();
            let descriptor = listener.descriptor().unwrap();
            let is_armed = || descriptor.is_frozen(Interest::Read);
            let early = clients(BOUND, address);
            sleep_until_true("the multishot stops", || !is_armed());
            let late = clients(2, address);
            sleep(MOMENT);
            same(
                "the client in the backlog",
                take_from_backlog(&descriptor),
                Some(late[0].address()),
            );
            accepts_in_order(&listener, &early[..BOUND - 8]);
            same("armed, with the buffer nearly empty", is_armed(), true);
            accepts_in_order(&listener, &early[BOUND - 8..]);
            accepts_in_order(&listener, &late[1..]);
        });
    }

    /// An accept with no client times out; the multishot stays armed, and nothing is pending.
    #[case(AnyRing, DIRECT_ACCEPT, MULTISHOT_ACCEPT)]
    fn timeout_leaves_the_multishot(subject: &Subject) {
        subject.run_logged(|log| {
            let (listener, address) = not_before(ms(1), armed_listener);
            same("pending", log.pending.get(), 0);
            let _client = Peer::connect(address);
            until_buffered(&listener);
        });
    }

    /// After a waiting accept is cancelled, the next accept gets the next client.
    #[case(Every)]
    fn cancelled_accept_takes_no_client(subject: &Subject) {
        subject.run(|| {
            let (listener, address) = armed_listener();
            kill(spawn_on(&listener, Listener::accept));
            let client = clients(1, address);
            sleep(ms(2));
            accepts_in_order(&listener, &client);
        });
    }

    /// On a shared listener, connections stay in the backlog until they are asked for.
    #[case(Every)]
    fn shared_listener_takes_nothing_ahead(subject: &Subject) {
        subject.run(|| {
            let (listener, address) = armed_listener();
            listener.set_shared(true);
            let acceptor = spawn_on(&listener, |listener| listener.accept().unwrap());
            let clients = clients(3, address);
            acceptor.join().unwrap();
            sleep(MOMENT);
            let in_backlog = take_from_backlog(&listener.descriptor().unwrap());
            same(
                "the client in the backlog",
                in_backlog,
                Some(clients[1].address()),
            );
        });
    }

    /// A select on a listener with buffered connections says readable at once, with or without a timeout.
    #[case(AnyRing, DIRECT_ACCEPT, MULTISHOT_ACCEPT)]
    fn select_sees_the_buffer(subject: &Subject) {
        subject.run(|| {
            let (listener, address) = armed_listener();
            let _client = Peer::connect(address);
            until_buffered(&listener);
            for timeout in [None, Some(ms(0)), Some(NEVER)] {
                same("ready", readable([&listener], timeout), [0]);
            }
        });
    }

    /// A select that is already waiting wakes when a client comes, even if the multishot takes it.
    #[case(Every)]
    fn select_wakes_for_a_client(subject: &Subject) {
        subject.run(|| {
            let (listener, address) = armed_listener();
            for _ in 0..10 {
                let selector = spawn_on(&listener, |listener| readable([listener], None));
                let client = clients(1, address);
                same("ready", selector.join().unwrap(), [0]);
                accepts_in_order(&listener, &client);
            }
        });
    }

    /// A select over a ready socket and a listener with a buffered connection reports both.
    #[case(AnyRing, DIRECT_ACCEPT, MULTISHOT_ACCEPT)]
    fn select_reports_buffer_and_socket(subject: &Subject) {
        subject.run(|| {
            let ((listener, address), (stream, peer)) = (armed_listener(), stream());
            let _client = Peer::connect(address);
            peer.send("x");
            until_buffered(&listener);
            until_readable(&stream);
            same("ready", readable([&stream, &listener], None), [0, 1]);
        });
    }

    /// Closing a listener closes its buffered connections, and their clients notice.
    #[case(AnyRing, DIRECT_ACCEPT, MULTISHOT_ACCEPT)]
    fn close_closes_the_buffer(subject: &Subject) {
        subject.run(|| {
            let (listener, address) = armed_listener();
            let clients = clients(5, address);
            until_buffered(&listener);
            drop(listener);
            clients.iter().for_each(Peer::expect_end);
        });
    }

    /// Connections that arrive while a closing listener's multishot is being cancelled are closed too.
    #[case(AnyRing, DIRECT_ACCEPT, MULTISHOT_ACCEPT)]
    fn close_closes_late_connections(subject: &Subject) {
        subject.run(|| {
            for _ in 0..10 {
                let (listener, address) = armed_listener();
                let clients = clients(3, address);
                drop(listener);
                clients.iter().for_each(Peer::expect_end);
            }
        });
    }

    /// 200 clients that come before any reap overflow a tiny completion queue; none is lost, and workers still wake the Ring.
    #[case(AnyRing, DIRECT_ACCEPT, MULTISHOT_ACCEPT)]
    fn overflow_loses_no_client(subject: &Subject) {
        let builder = subject.builder_on(subject.tuned_queue(|options| options.depth(1)));
        run_on(builder.resolver(Gate::opened()), || {
            lookup_host("localhost", None).unwrap();
            let (listener, address) = armed_listener();
            // In two halves, since some systems cap the backlog at 128.
            for _ in 0..2 {
                let clients = clients(100, address);
                lookup_host("localhost", None).unwrap();
                accepts_in_order(&listener, &clients);
            }
        });
    }

    /// When a multishot is cancelled with clients queued, each is either handed over or still in the backlog.
    #[case(AnyRing, DIRECT_ACCEPT, MULTISHOT_ACCEPT)]
    fn release_accounts_for_every_client(subject: &Subject) {
        subject.run(|| {
            let (listener, address) = armed_listener();
            let mut queued = clients(5, address);
            until_buffered(&listener);
            queued.extend(clients(5, address));
            let released = Rc::into_inner(listener).unwrap().release().unwrap();
            let listener = Descriptor::adopt(released.handle, DescriptorKind::Listener).unwrap();
            let mut seen: Vec<_> = released.connections.into_iter().map(peer_of).collect();
            eventually("every client is found", || {
                seen.extend(take_from_backlog(&listener));
                seen.len() == queued.len()
            });
            same(
                "the clients",
                seen,
                queued.iter().map(Peer::address).collect::<Vec<_>>(),
            );
        });
    }

    /// An accept on a socket that is not listening fails with "invalid argument".
    #[case(Performing)]
    fn socket_that_is_not_listening(subject: &Subject) {
        let mut queue = subject.queue();
        let socket = adopt(closed_port().0, DescriptorKind::Listener);
        queue.register(&socket, Interest::Read, Trigger::Edge, true);
        expect!(queue.finish(accept(&socket)).status, Status::Done(Err(error)) if error.kind() == ErrorKind::InvalidInput);
    }

    /// While one client streams, a later one is accepted with the right address, and can be served and shut down.
    #[case(Every)]
    fn late_client_beside_a_busy_one(subject: &Subject) {
        subject.run(|| {
            let (listener, address) = armed_listener();
            let mut busy = TcpStream::connect(address).unwrap();
            let sink = listener.accept().unwrap();
            spawn(move || while busy.write_all(&[0; 1024]).is_ok() {});
            spawn(move || io::copy(&mut &sink, &mut io::sink()));
            sleep(ms(2));
            let client = Peer::connect(address);
            let mut connection = listener.accept().unwrap();
            client.expect_accepted_as(&connection);
            same("our address", connection.local_addr().unwrap(), address);
            client.send("echo");
            reads(&connection, "echo");
            connection.write_all(b"echo").unwrap();
            connection.shutdown(Shutdown::Write).unwrap();
            same_bytes(client.rest(), "echo");
        });
    }
);
