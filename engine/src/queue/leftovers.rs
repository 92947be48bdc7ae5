//! What was taken from a descriptor with nobody there to receive it.

use std::collections::VecDeque;
use std::io;

use crate::sys::Handle;

#[derive(Default)]
pub(crate) struct Leftovers {
    pub bytes: VecDeque<u8>,
    /// How `bytes` divides into messages, on a datagram socket.
    datagram_lengths: VecDeque<usize>,
    /// Reported after the bytes.
    pub error: Option<io::Error>,
    pub connections: VecDeque<Handle>,
}

impl Leftovers {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
            && self.datagram_lengths.is_empty()
            && self.error.is_none()
            && self.connections.is_empty()
    }

    pub fn unread(&mut self, bytes: &[u8], as_datagram: bool) {
        self.bytes.extend(bytes);
        self.bytes.rotate_right(bytes.len());
        if as_datagram {
            self.datagram_lengths.push_front(bytes.len());
        }
    }

    pub fn read(&mut self, into: &mut [u8], peek: bool) -> Option<io::Result<usize>> {
        let datagram = self.datagram_lengths.front().copied();
        if self.bytes.is_empty() && datagram.is_none() {
            return self.error.take().map(Err);
        }
        let count = into.len().min(datagram.unwrap_or(self.bytes.len()));
        let (front, back) = self.bytes.as_slices();
        let from_front = count.min(front.len());
        into[..from_front].copy_from_slice(&front[..from_front]);
        into[from_front..count].copy_from_slice(&back[..count - from_front]);
        if !peek {
            self.bytes
                .drain(..self.datagram_lengths.pop_front().unwrap_or(count));
        }
        Some(Ok(count))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(leftovers: &mut Leftovers, room: usize) -> Vec<u8> {
        let mut into = vec![0; room];
        let count = leftovers.read(&mut into, false).unwrap().unwrap();
        into[..count].to_vec()
    }

    #[test]
    fn bytes_put_back_come_first_and_an_error_last() {
        let mut leftovers = Leftovers::default();
        leftovers.bytes.extend(b"world");
        leftovers.error = Some(io::ErrorKind::ConnectionReset.into());
        leftovers.unread(b"hello ", false);
        assert_eq!(read(&mut leftovers, 8), b"hello wo");
        assert_eq!(read(&mut leftovers, 8), b"rld");
        assert!(leftovers.read(&mut [0], false).unwrap().is_err());
        assert!(leftovers.is_empty());
    }

    #[test]
    fn datagrams_keep_their_boundaries() {
        let mut leftovers = Leftovers::default();
        leftovers.unread(b"second", true);
        leftovers.unread(b"first", true);
        assert_eq!(read(&mut leftovers, 2), b"fi");
        assert_eq!(read(&mut leftovers, 64), b"second");
        assert!(leftovers.is_empty());
    }
}
