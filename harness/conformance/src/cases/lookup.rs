//! Forward and reverse lookups.

use crate::support::*;

const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

fn answering(addresses: Vec<IpAddr>) -> impl FnMut(&Request) -> Option<Status> {
    move |request| {
        let is_lookup = Kind::of(&request.operation) == Kind::GetAddrInfo;
        is_lookup.then(|| Status::Done(Ok(Output::Addresses(addresses.clone()))))
    }
}

cases!(
    /// Connecting to a numeric address makes no lookup.
    #[case(Every)]
    fn numeric_host_needs_none(subject: &Subject) {
        subject.run_scripted(answering(Vec::new()), |log| {
            let (_listener, address) = listener();
            TcpStream::connect_host("127.0.0.1", address.port(), None).unwrap();
            check(
                !log.kinds().contains(&Kind::GetAddrInfo),
                "no lookup",
                log.kinds(),
            );
        });
    }

    /// A connection goes to the address that the provider answers with.
    #[case(Every)]
    fn connection_follows_the_answer(subject: &Subject) {
        subject.run_scripted(answering(vec![LOOPBACK]), |log| {
            let (_listener, address) = listener();
            let client = TcpStream::connect_host("localhost", address.port(), None).unwrap();
            same("the peer", client.peer_addr().unwrap(), address);
            same("the first operation", log.kinds()[0], Kind::GetAddrInfo);
        });
    }

    /// If the provider answers with no address, the connection fails.
    #[case(Every)]
    fn empty_answer_fails(subject: &Subject) {
        subject.run_scripted(answering(Vec::new()), |_| {
            let (_listener, address) = listener();
            fails_with(
                TcpStream::connect_host("localhost", address.port(), None),
                ErrorKind::NotFound,
            );
        });
    }

    /// If the provider answers Unsupported, the system's resolver is used, forward and in reverse.
    #[case(Every)]
    fn unsupported_uses_the_system(subject: &Subject) {
        let unsupported = |_: &Request| Some(Status::Unsupported);
        subject.run_scripted(unsupported, |log| {
            let addresses = SystemResolver.addresses("localhost").unwrap();
            same(
                "the addresses",
                lookup_host("localhost", None).unwrap(),
                addresses,
            );
            same(
                "the name",
                lookup_name(LOOPBACK, None).ok(),
                SystemResolver.name(LOOPBACK).ok(),
            );
            same(
                "operations",
                log.kinds(),
                [Kind::GetAddrInfo, Kind::GetNameInfo],
            );
        });
    }

    /// A lookup that ends in Timeout is a temporary resolver failure.
    #[case(Every)]
    fn timeout_is_a_temporary_failure(subject: &Subject) {
        let too_late = |_: &Request| Some(Status::Timeout);
        subject.run_scripted(too_late, |_| {
            let error = lookup_host("localhost", Some(ms(0))).unwrap_err();
            check(
                error.kind() == ErrorKind::TimedOut && error.to_string().contains("temporary"),
                "a temporary failure",
                error,
            );
        });
    }

    /// The scheduler's own resolver answers both kinds of lookup, whoever calls it.
    #[case(Every)]
    fn injected_resolver_answers(subject: &Subject) {
        run_on(subject.builder().resolver(Gate::opened()), || {
            same(
                "the addresses",
                lookup_host("localhost", None).unwrap(),
                [LOOPBACK],
            );
            same("the name", lookup_name(LOOPBACK, None).unwrap(), Gate::NAME);
        });
    }

    /// Slow lookups suspend only their fibers, and run side by side.
    #[case(Offloading)]
    fn slow_lookups_overlap(subject: &Subject) {
        let gate = Gate::closed();
        run_on(subject.builder().resolver(gate.clone()), || {
            let askers = [(); 3].map(|()| spawn(|| lookup_host("localhost", None).unwrap()));
            sleep_until_true("three lookups are under way", || gate.asked() == 3);
            gate.open();
            askers
                .into_iter()
                .for_each(|asker| same("the addresses", asker.join().unwrap(), [LOOPBACK]));
        });
    }

    /// However many lookups are stuck, or have been given up, file work goes on.
    #[case(AnyRing)]
    fn stuck_lookups_delay_no_file(subject: &Subject) {
        let mut ring = subject.tuned_queue(|options| options.workers(2));
        let gate = Gate::closed();
        let lookups = [gate.lookup("a"), gate.reverse_lookup(), gate.lookup("b")]
            .map(|request| ring.start(request));
        ring.pass();
        gate.until_asked(2);
        ring.cancel(lookups[0]).unwrap();
        let file = file_descriptor("contents");
        same_bytes(received(ring.finish(read(&file, 64, None))), "contents");
        gate.open();
        ring.take(2);
        ring.settle_all();
    }
);
