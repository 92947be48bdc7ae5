//! Echo: the reply is the request. One is out at a time.

use super::{Conversation, Reply};
use crate::error::Result;
use crate::payload::{Messages, Pattern, Verifier};

pub struct Echo {
    requests: Messages,
    verifier: Verifier,
    sent: u64,
}

impl Echo {
    pub fn new(pattern: &Pattern, number: usize) -> Self {
        Self {
            requests: pattern.messages(number),
            verifier: pattern.verifier(number),
            sent: 0,
        }
    }
}

impl Conversation for Echo {
    fn write(&mut self, requests: usize, outbox: &mut Vec<u8>) {
        debug_assert_eq!((requests, self.verifier.whole()), (1, self.sent));
        outbox.extend_from_slice(self.requests.current());
        self.requests.advance();
        self.sent += 1;
    }

    fn read(&mut self, bytes: &mut &[u8]) -> Result<Option<Reply>> {
        self.verifier.check(std::mem::take(bytes), self.sent)?;
        Ok((self.verifier.whole() == self.sent).then(Reply::default))
    }
}
