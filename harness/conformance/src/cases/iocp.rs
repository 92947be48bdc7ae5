//! How other engines broke on completion ports. The rules hold for every queue.

use crate::support::*;

/// Both ends of a connection whose accept was already waiting.
fn awaited_connection() -> (TcpStream, TcpStream) {
    let (listener, address) = listener();
    let server = spawn_parked(move || listener.accept().unwrap());
    let client = TcpStream::connect(address).unwrap();
    (server.join().unwrap(), client)
}

#[track_caller]
fn is_whole(stream: &TcpStream, other: &TcpStream) {
    same(
        "its peer",
        stream.peer_addr().unwrap(),
        other.local_addr().unwrap(),
    );
    stream.shutdown(Shutdown::Write).unwrap();
    reads_to_end(other, "");
}

cases!(
    /// An accepted socket knows its peer, and can be shut down.
    #[case(Every)]
    fn accepted_socket_is_whole(subject: &Subject) {
        subject.run(|| {
            let (server, client) = awaited_connection();
            is_whole(&server, &client);
        });
    }

    /// A socket that the queue has connected knows its peer, and can be shut down.
    #[case(Performing, DIRECT_DATA)]
    fn connected_socket_is_whole(subject: &Subject) {
        subject.run(|| {
            let (server, client) = awaited_connection();
            is_whole(&client, &server);
        });
    }

    /// A read whose bytes are already there completes once, and leaves the next read waiting.
    #[case(Performing)]
    fn waiting_bytes_complete_once(subject: &Subject) {
        let mut queue = subject.queue();
        let (socket, peer) = queue.socket();
        peer.send("once");
        eventually("the bytes arrive", || has_bytes(&socket));
        same_bytes(received(queue.finish(recv(&socket))), "once");
        queue.start(recv(&socket));
        queue.stays_quiet();
        peer.send("next");
        same_bytes(received(queue.next()), "next");
    }

    /// A socket, a listener and a file that one queue has used work on a second, and on the first again.
    #[case(Performing, FILES)]
    fn descriptors_change_queues(subject: &Subject) {
        let mut queues = [subject.queue(), subject.queue()];
        let (socket, peer) = descriptor_pair();
        let (listener, address) = listening_descriptor();
        let file = file_descriptor("stored");
        for turn in [0, 1, 0] {
            let queue = &mut queues[turn];
            queue.launch(recv(&socket));
            peer.send("sent");
            same_bytes(received(queue.next()), "sent");

            queue.launch(accept(&listener));
            let _client = Peer::connect(address);
            accepted(queue.next());

            same_bytes(received(queue.finish(read(&file, 64, Some(0)))), "stored");
        }
    }
);
