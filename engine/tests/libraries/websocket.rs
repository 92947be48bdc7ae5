use tungstenite::Message;

use crate::common::on_every_queue;
use crate::run_pairs;

#[test]
fn tungstenite_suspends_only_its_fiber() {
    on_every_queue(|scheduler| {
        run_pairs(
            scheduler,
            |stream| {
                let mut socket = tungstenite::accept(stream).unwrap();
                while let Message::Binary(bytes) = socket.read().unwrap() {
                    socket.send(Message::Binary(bytes)).unwrap();
                }
                // The answer to the client's close.
                let _ = socket.flush();
            },
            |stream, gate, message| {
                let (mut socket, _) = tungstenite::client("ws://localhost/", stream).unwrap();
                gate.pass();
                for _ in 0..2 {
                    socket.send(Message::binary(message.clone())).unwrap();
                    assert!(socket.read().unwrap().into_data() == message);
                }
                socket.close(None).unwrap();
                assert!(socket.read().unwrap().is_close());
            },
        );
    });
}
