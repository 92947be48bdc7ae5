//! What a queue can do beyond waiting for readiness.

bitflags::bitflags! {
    /// Each capability changes the path that a stream's calls take.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Capabilities: u16 {
        /// File reads, writes and syncs become operations, and so no longer block the thread.
        ///
        /// It is on wherever there is a Ring. [`disable`](crate::SchedulerBuilder::disable) turns it off.
        const FILES = 1;
        /// On sockets and pipes the operation goes first, not the system call.
        const DIRECT_DATA = 1 << 1;
        /// An accept goes to the queue first.
        const DIRECT_ACCEPT = 1 << 2;
        /// Registrations are edge-triggered: repeated waits need no new submission.
        const EDGE_REGISTRATIONS = 1 << 3;
        /// With `DIRECT_ACCEPT`, the queue accepts ahead into a bounded buffer.
        const MULTISHOT_ACCEPT = 1 << 4;
        /// The queue receives ahead, into a bounded buffer for each stream.
        const MULTISHOT_RECV = 1 << 5;
        /// After a short read, the next one waits first instead of making a call that would block.
        ///
        /// A select likewise does not poll the sources that the last one found quiet.
        const SKIP_DRAINED = 1 << 6;
        /// With `FILES`, a read that the page cache can serve is made at once.
        const NOWAIT_READS = 1 << 7;
        /// With `FILES`, writes go to the page cache on the calling thread, which they can block.
        const INLINE_WRITES = 1 << 8;
    }
}
