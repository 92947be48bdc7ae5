//! The commands, and the data in memory. Nothing suspends under its lock, so that is `std`'s.

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::RwLock;

use crate::protocol::{Reply, Words, invalid, read_words_within};

#[derive(Clone, Copy)]
enum Verb {
    Ping,
    Echo,
    Config,
    Size,
    Get,
    Set,
    Delete,
    Increment,
}

/// A name, what it does, and whether it takes that many arguments.
type Form = (&'static str, Verb, fn(usize) -> bool);

const FORMS: [Form; 9] = [
    ("GET", Verb::Get, |count| count == 1),
    ("SET", Verb::Set, |count| count == 2),
    ("MSET", Verb::Set, |count| count > 0 && count % 2 == 0),
    ("DEL", Verb::Delete, |count| count > 0),
    ("INCR", Verb::Increment, |count| count == 1),
    ("DBSIZE", Verb::Size, |count| count == 0),
    ("PING", Verb::Ping, |count| count <= 1),
    ("ECHO", Verb::Echo, |count| count == 1),
    ("CONFIG", Verb::Config, |count| count == 2),
];

/// What redis-benchmark asks for as it starts.
const SETTINGS: [[&[u8]; 2]; 2] = [[b"appendonly", b"yes"], [b"save", b""]];

pub struct Command {
    verb: Verb,
    words: Words,
}

impl Command {
    /// `None` for a blank line. The error is for the client.
    pub fn parse(words: Words) -> Option<Result<Self, String>> {
        let (name, arguments) = words.split_first()?;
        let form = (FORMS.iter()).find(|form| name.eq_ignore_ascii_case(form.0.as_bytes()));
        Some(match form {
            Some(&(_, verb, takes)) if takes(arguments.len()) => Ok(Self { verb, words }),
            Some((name, ..)) => Err(format!("wrong number of arguments for '{name}'")),
            None => {
                let name = name[..name.len().min(64)].escape_ascii();
                Err(format!("unknown command '{name}'"))
            }
        })
    }

    pub fn is_write(&self) -> bool {
        matches!(self.verb, Verb::Set | Verb::Delete | Verb::Increment)
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        Reply::Array(&Vec::from_iter(self.words.iter().map(Vec::as_slice))).encode(out);
    }
}

type Data = HashMap<Vec<u8>, Vec<u8>>;

#[derive(Default)]
pub struct Store(RwLock<Data>);

impl Store {
    /// A write depends only on those before it, so replaying the log gives the same data.
    pub fn execute(&self, Command { verb, mut words }: Command, out: &mut Vec<u8>) {
        let read = || self.0.read().expect("no command panics");
        let write = || self.0.write().expect("no command panics");
        match (verb, &words[1..]) {
            (Verb::Ping, []) => Reply::Status("PONG").encode(out),
            (Verb::Ping | Verb::Echo, text) => Reply::Bytes(&text[0]).encode(out),
            (Verb::Config, [action, name]) if action.eq_ignore_ascii_case(b"GET") => {
                let setting = SETTINGS.iter().find(|setting| setting[0] == name);
                Reply::Array(setting.map_or(&[], |setting| setting)).encode(out);
            }
            (Verb::Config, _) => Reply::Error("CONFIG takes only GET").encode(out),
            (Verb::Size, _) => Reply::Number(read().len() as i64).encode(out),
            (Verb::Get, key) => (read().get(&key[0]))
                .map_or(Reply::Nothing, |value| Reply::Bytes(value))
                .encode(out),
            (Verb::Set, _) => {
                let mut words = words.drain(1..);
                write().extend(std::iter::from_fn(|| words.next().zip(words.next())));
                Reply::Status("OK").encode(out);
            }
            (Verb::Delete, keys) => {
                let mut data = write();
                let removed = keys.iter().filter_map(|key| data.remove(key));
                Reply::Number(removed.count() as i64).encode(out);
            }
            (Verb::Increment, key) => increment(&mut write(), &key[0])
                .map_or(
                    Reply::Error("value is not an integer or out of range"),
                    Reply::Number,
                )
                .encode(out),
        }
    }

    pub fn replay(&self, record: &[u8]) -> io::Result<()> {
        // A typed line grows when it is encoded, so the limit for clients does not hold here.
        let mut rest = record.take(record.len() as u64);
        while rest.limit() > 0 {
            if let Some(write) = Command::parse(read_words_within(&mut rest)?) {
                self.execute(write.map_err(invalid)?, &mut Vec::new());
            }
        }
        Ok(())
    }
}

fn increment(data: &mut Data, key: &[u8]) -> Option<i64> {
    let before: i64 = match data.get(key) {
        Some(value) => str::from_utf8(value).ok()?.parse().ok()?,
        None => 0,
    };
    let after = before.checked_add(1)?;
    data.insert(key.into(), after.to_string().into());
    Some(after)
}
