//! The memory of one process.

use procfs::process::Status;

use super::parse;
use super::tree::threads;
use crate::Memory;

/// Pages that it shares with other processes count in full: sharing them out takes a walk of its
/// page tables.
pub fn of(process: u32) -> Option<Memory> {
    let seen_by = |thread| {
        let status = parse::<Status>(format!("/proc/{process}/task/{thread}/status"))?;
        Some(Memory {
            resident: status.vmrss? << 10,
            peak: status.vmhwm? << 10,
        })
    };
    // A main thread that has ended shows none, though the other threads run on.
    seen_by(process).or_else(|| threads(process).into_iter().find_map(seen_by))
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::process::{Command, Stdio};

    use crate::tree::Tree;

    const HELD: u64 = 32 << 20;

    #[test]
    fn a_late_child_counts_and_its_peak_outlives_it() {
        // `dd` fills its one block, and then waits for a reader.
        let script = "echo; read go; dd if=/dev/zero bs=32M count=1 2>/dev/null | \
                      { head -c1 >/dev/null; echo; read go <&3; }; echo; read go";
        let mut shell = Command::new("sh")
            .args(["-c", &format!("exec 3<&0; {script}")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut input = shell.stdin.take().unwrap();
        let mut lines = BufReader::new(shell.stdout.take().unwrap()).lines();
        let (whole, below) = (Tree::of(shell.id()), Tree::below(shell.id()));
        let [before, during, after] = [(); 3].map(|()| {
            lines.next();
            let seen = (whole.memory().unwrap(), below.memory());
            writeln!(input).unwrap();
            seen
        });
        shell.wait().unwrap();

        assert!(before.0.resident > 0 && before.0.peak < HELD);
        assert!(before.1.is_none(), "the keeper is never counted");
        assert!((HELD..2 * HELD).contains(&during.0.resident));
        assert!((HELD..during.0.resident).contains(&during.1.unwrap().resident));
        assert!(after.0.resident < HELD && after.0.peak >= HELD);
    }
}
