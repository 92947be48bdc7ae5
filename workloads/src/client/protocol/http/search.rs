//! Looks for a text in a body that comes in pieces.

use memchr::memmem::Finder;

#[derive(Default)]
pub struct Search {
    found: bool,
    /// The end of what has passed, in which the text may have begun.
    tail: Vec<u8>,
}

impl Search {
    pub fn look(&mut self, text: &Finder<'_>, piece: &[u8]) {
        if self.found {
            return;
        }
        let overlap = text.needle().len() - 1;
        (self.tail).extend_from_slice(&piece[..piece.len().min(overlap)]);
        self.found = text.find(&self.tail).or_else(|| text.find(piece)).is_some();
        if piece.len() > overlap {
            self.tail.extend_from_slice(&piece[piece.len() - overlap..]);
        }
        self.tail.drain(..self.tail.len().saturating_sub(overlap));
    }

    /// Says whether the body held it, and is then ready for the next.
    pub fn finish(&mut self) -> bool {
        self.tail.clear();
        std::mem::take(&mut self.found)
    }
}
