//! Readiness: what is waited for, and what is seen.

/// What a wait is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Interest {
    /// Bytes, a connection or end-of-file.
    Read,
    /// Room to write, or the end of a connection attempt.
    Write,
    /// Out-of-band data.
    Priority,
}

impl Interest {
    pub(crate) const ALL: [Self; 3] = [Self::Read, Self::Write, Self::Priority];

    /// The event that this interest asks for.
    #[inline]
    pub fn event(self) -> Events {
        // The first three events are in the order of the interests.
        Events::from_bits_retain(1 << self as u8)
    }
}

bitflags::bitflags! {
    /// What a descriptor reported. The bits that come with a hang-up vary by system.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Events: u8 {
        /// A read or an accept would not block.
        const READ = 1;
        /// A write would not block.
        const WRITE = 1 << 1;
        /// Out-of-band data is waiting.
        const PRIORITY = 1 << 2;
        /// Both directions have ended.
        const HANG_UP = 1 << 3;
        /// The peer will send no more.
        const READ_HANG_UP = 1 << 4;
        /// The next call reports an error.
        const ERROR = 1 << 5;
    }
}

impl Events {
    /// Whether these events end a wait for `interest`. Errors and hang-ups do.
    #[inline]
    pub fn satisfy(self, interest: Interest) -> bool {
        self.satisfied().contains(interest.event())
    }

    /// The events of the interests that these satisfy.
    #[inline]
    pub(crate) fn satisfied(self) -> Self {
        let all = Self::READ | Self::WRITE | Self::PRIORITY;
        if self.intersects(Self::HANG_UP | Self::ERROR) {
            all
        } else if self.contains(Self::READ_HANG_UP) {
            (self & all) | Self::READ
        } else {
            self & all
        }
    }
}
