//! A queue of one's own, over `poll(2)`, and the test that holds it to the contract.
//!
//! `cargo run -p ringmark-conformance --example poll2` uses it;
//! `cargo test -p ringmark-conformance --example poll2` runs the suite on it.

#[cfg(unix)]
mod queue;

#[cfg(unix)]
fn main() -> std::io::Result<()> {
    use std::io::Write;

    use ringmark_engine::{Scheduler, UnixStream, spawn};

    let scheduler = Scheduler::new(queue::Poll2::default());
    let (ours, mut theirs) = UnixStream::pair()?;
    let greeting = scheduler.block_on(|| {
        spawn(move || theirs.write_all(b"hello through poll(2)"));
        std::io::read_to_string(ours)
    })??;
    println!("{greeting}");
    Ok(())
}

#[cfg(not(unix))]
fn main() {
    eprintln!("this example needs poll(2)");
}

#[cfg(unix)]
#[test]
fn keeps_the_contract() {
    use ringmark_conformance::{Subject, Suite};

    let subject = Subject::custom("poll2", || Ok(queue::Poll2::default()));
    Suite::in_test(vec![subject]).assert_passes();
}
