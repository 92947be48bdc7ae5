//! The Redis protocol. The right reply to each request is known to the byte, so it is compared and
//! not parsed.
//!
//! Each connection has keys of its own, and each SET changes a key's value, so a lost or stale write
//! shows. With fewer keys than connections all share them, and a key keeps its value.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{Conversation, Impression, Reply, excerpt};
use crate::Error;
use crate::error::Result;
use crate::payload::Pattern;
use crate::workload::Redis as Plan;

const KEY_PREFIX: &str = "ringmark:";
const KEY_DIGITS: usize = 7;
/// The key space is filled in batches of about this many bytes.
const FILL_BATCH: usize = 64 << 10;

pub struct KeySpace {
    plan: Plan,
    values: Pattern,
    seed: u64,
    /// What comes before a key's digits, and before a value.
    get: String,
    set: String,
    value_length: String,
}

impl KeySpace {
    pub fn new(plan: Plan, seed: u64) -> Self {
        let key = format!("${}\r\n{KEY_PREFIX}", KEY_PREFIX.len() + KEY_DIGITS);
        Self {
            plan,
            values: Pattern::new(plan.size, seed),
            seed,
            get: format!("*2\r\n$3\r\nGET\r\n{key}"),
            set: format!("*3\r\n$3\r\nSET\r\n{key}"),
            value_length: format!("${}\r\n", plan.size),
        }
    }

    fn value(&self, command: Command) -> [&[u8]; 3] {
        let start = (command.key as u16)
            .wrapping_mul(40_503)
            .wrapping_add(command.version);
        [
            self.value_length.as_bytes(),
            self.values.window(start),
            b"\r\n",
        ]
    }

    fn write(&self, command: Command, outbox: &mut Vec<u8>) {
        let (mut digits, mut rest) = ([0; KEY_DIGITS], command.key);
        for digit in digits.iter_mut().rev() {
            (*digit, rest) = (b'0' + (rest % 10) as u8, rest / 10);
        }
        let verb = if command.sets { &self.set } else { &self.get };
        let mut append = |part: &[u8]| outbox.extend_from_slice(part);
        [verb.as_bytes(), &digits, b"\r\n"]
            .into_iter()
            .for_each(&mut append);
        if command.sets {
            self.value(command).into_iter().for_each(append);
        }
    }

    fn reply(&self, command: Command) -> [&[u8]; 3] {
        match command.sets {
            true => [b"+OK\r\n", b"", b""],
            false => self.value(command),
        }
    }
}

#[derive(Clone, Copy)]
struct Command {
    sets: bool,
    key: usize,
    version: u16,
}

pub struct Redis {
    space: Arc<KeySpace>,
    random: fastrand::Rng,
    /// Its keys are `first`, `first + stride` and so on, and each has a version.
    first: usize,
    stride: usize,
    versions: Vec<u16>,
    is_alone: bool,
    filled: usize,
    unanswered: VecDeque<Command>,
    /// How much of the oldest one's reply has come.
    matched: usize,
    impression: Impression,
}

impl Redis {
    pub fn new(space: Arc<KeySpace>, number: usize) -> Self {
        let (keys, connections) = (space.plan.keys, space.plan.demand.connections);
        let is_alone = keys >= connections;
        let (first, stride) = if is_alone {
            (number, connections)
        } else {
            (0, 1)
        };
        Self {
            random: fastrand::Rng::with_seed(space.seed.wrapping_add(number as u64)),
            space,
            first,
            stride,
            versions: vec![0; (keys - first).div_ceil(stride)],
            is_alone,
            // The first connection fills the keys that are shared.
            filled: if is_alone || number == 0 { 0 } else { keys },
            unanswered: VecDeque::new(),
            matched: 0,
            impression: Impression::Foreign,
        }
    }

    fn next_command(&mut self) -> Command {
        let (sets, own) = if self.filled < self.versions.len() {
            self.filled += 1;
            (true, self.filled - 1)
        } else {
            let sets = self.random.f64() < self.space.plan.sets;
            (sets, self.random.usize(..self.versions.len()))
        };
        let version = &mut self.versions[own];
        *version = version.wrapping_add(u16::from(sets && self.is_alone));
        Command {
            sets,
            key: self.first + own * self.stride,
            version: *version,
        }
    }

    /// `rest` follows what has matched, and does not.
    #[cold]
    fn wrong(&self, command: Command, rest: &[u8]) -> Error {
        let verb = if command.sets { "SET" } else { "GET" };
        let request = format!("{verb} {KEY_PREFIX}{:0KEY_DIGITS$}", command.key);
        let got = [&self.space.reply(command).concat()[..self.matched], rest].concat();
        let line = got.split(|byte| *byte == b'\r').next().unwrap_or_default();
        if let Some(refusal) = line.strip_prefix(b"-") {
            Error::Failed(format!(
                "the server refused {request}: {}",
                excerpt(refusal)
            ))
        } else if line.starts_with(b"$-") {
            Error::WrongBytes(format!(
                "{request} found no value, although one was set; if the server evicts keys, lower `keys` or `size`"
            ))
        } else if self.matched >= self.space.value_length.len() && !command.sets {
            Error::WrongBytes(format!(
                "{request} did not give the value that was last set"
            ))
        } else {
            let expected = excerpt(self.space.reply(command)[0]);
            Error::WrongBytes(format!(
                "the reply to {request} began {}, not {expected}",
                excerpt(&got)
            ))
        }
    }
}

impl Conversation for Redis {
    fn write(&mut self, requests: usize, outbox: &mut Vec<u8>) {
        while self.unanswered.len() < requests {
            let command = self.next_command();
            self.unanswered.push_back(command);
        }
        (self.unanswered.iter()).for_each(|&command| self.space.write(command, outbox));
    }

    fn read(&mut self, bytes: &mut &[u8]) -> Result<Option<Reply>> {
        let (command, mut passed) = (self.unanswered[0], self.matched);
        for part in self.space.reply(command) {
            let expected = &part[passed.min(part.len())..];
            passed = passed.saturating_sub(part.len());
            let (piece, rest) = bytes.split_at(bytes.len().min(expected.len()));
            if !expected.starts_with(piece) {
                self.impression = match bytes {
                    _ if bytes.starts_with(b"-LOADING") => Impression::NotReady,
                    [b'-', ..] => Impression::Understands,
                    _ => Impression::Foreign,
                };
                return Err(self.wrong(command, bytes));
            }
            (*bytes, self.matched) = (rest, self.matched + piece.len());
            if piece.len() < expected.len() {
                return Ok(None);
            }
        }
        self.unanswered.pop_front();
        self.matched = 0;
        Ok(Some(Reply::default()))
    }

    fn end(&mut self, _: bool) -> Result<Option<Reply>> {
        match self.matched {
            0 => Ok(None),
            _ => Err(Error::Failed(
                "the server closed a connection in the middle of a reply".into(),
            )),
        }
    }

    fn next_preparations(&self) -> usize {
        (self.versions.len() - self.filled).min(FILL_BATCH.div_ceil(self.space.plan.size + 64))
    }

    fn impression(&self) -> Impression {
        self.impression
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::super::testing::{conversation, read_split};
    use super::*;

    type Store = HashMap<Vec<u8>, Vec<u8>>;

    fn line(bytes: &mut &[u8]) -> usize {
        let end = bytes.iter().position(|byte| *byte == b'\n').unwrap();
        let line = bytes.split_off(..=end).unwrap();
        str::from_utf8(&line[1..]).unwrap().trim().parse().unwrap()
    }

    /// The replies of a right server to the next requests.
    fn served(client: &mut dyn Conversation, requests: usize, store: &mut Store) -> Vec<u8> {
        let (mut sent, mut replies) = (Vec::new(), Vec::new());
        client.write(requests, &mut sent);
        let mut sent = &sent[..];
        while !sent.is_empty() {
            let words = Vec::from_iter((0..line(&mut sent)).map(|_| {
                let length = line(&mut sent);
                &sent.split_off(..length + 2).unwrap()[..length]
            }));
            match words[..] {
                [b"SET", key, value] => {
                    store.insert(key.into(), value.into());
                    replies.extend(b"+OK\r\n");
                }
                [b"GET", key] => {
                    replies.extend(format!("${}\r\n", store[key].len()).bytes());
                    replies.extend(store[key].iter().chain(b"\r\n"));
                }
                _ => panic!("{words:?}"),
            }
        }
        replies
    }

    fn filled(spec: &str, number: usize, store: &mut Store) -> Box<dyn Conversation> {
        let mut client = conversation(spec, number);
        while let requests @ 1.. = client.next_preparations() {
            let replies = served(&mut *client, requests, store);
            read_split(
                &mut *client,
                &replies,
                requests,
                &mut fastrand::Rng::with_seed(0),
            )
            .unwrap();
        }
        client
    }

    #[test]
    fn a_right_server_is_accepted_however_its_replies_are_split() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..40 {
            let (keys, size, conns) = (
                random.usize(1..20),
                random.usize(1..300),
                random.usize(1..6),
            );
            let spec = format!("redis:keys={keys},size={size},conns={conns},sets=50%");
            let mut store = Store::new();
            let mut clients = Vec::from_iter((0..conns).map(|it| filled(&spec, it, &mut store)));
            assert_eq!(store.len(), keys);
            for turn in 0..30 {
                let (client, requests) = (&mut *clients[turn % conns], random.usize(1..9));
                let replies = served(client, requests, &mut store);
                let read = read_split(client, &replies, requests, &mut random);
                assert_eq!(read.unwrap().len(), requests, "{spec}");
            }
        }
    }

    #[test]
    fn no_changed_or_missing_byte_gets_through() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..300 {
            let mut store = Store::new();
            let mut client = filled("redis:keys=4,size=9,conns=1,sets=50%", 0, &mut store);
            let mut replies = served(&mut *client, 6, &mut store);
            let at = random.usize(..replies.len());
            if random.bool() {
                replies[at] ^= random.u8(1..);
                assert!(read_split(&mut *client, &replies, 6, &mut random).is_err());
            } else {
                let whole = read_split(&mut *client, &replies[..at], 6, &mut random).unwrap();
                assert!(whole.len() < 6);
                assert!(!matches!(client.end(true), Ok(Some(_))));
            }
        }
    }

    #[test]
    fn a_lost_write_shows() {
        let mut store = Store::new();
        let mut client = filled("redis:keys=1,conns=1,sets=50%", 0, &mut store);
        let outcome = (0..100).try_for_each(|_| {
            let replies = served(&mut *client, 1, &mut store.clone());
            client.read(&mut &replies[..]).map(drop)
        });
        assert!(outcome.unwrap_err().to_string().contains("last set"));
    }

    #[test]
    fn a_wrong_reply_is_named() {
        for (reply, expected) in [
            (
                "-OOM command not allowed\r\n",
                "refused GET ringmark:0000000: \"OOM command not allowed\"",
            ),
            ("$-1\r\n", "found no value"),
            ("$99999999999999\r\n", "not \"$64\\r\\n\""),
            ("$64\r\n", "middle of a reply"),
        ] {
            let mut client = filled("redis:keys=1,conns=1,sets=0%", 0, &mut Store::new());
            client.write(1, &mut Vec::new());
            let outcome = client
                .read(&mut reply.as_bytes())
                .and_then(|_| client.end(true));
            let error = outcome.unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
