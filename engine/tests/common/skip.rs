/// Says that a test cannot run here. With `RINGMARK_NO_SKIPS` set, that is a failure.
pub fn skip(name: &str, reason: &dyn std::fmt::Display) {
    use std::io::Write;
    assert!(
        std::env::var_os("RINGMARK_NO_SKIPS").is_none(),
        "{name} would be skipped: {reason}"
    );
    // Past the test runner's capture, so that it shows in a run that passes.
    let _ = writeln!(std::io::stderr(), "skipped {name}: {reason}");
}
