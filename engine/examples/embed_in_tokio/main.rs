//! A Ring inside a tokio loop: tasks await file operations, with no `spawn_blocking`.
//!
//! `cargo run -p ringmark-engine --example embed_in_tokio -- FILE...` prints each file's size,
//! reading all of them at once.

#[cfg(unix)]
#[allow(unsafe_code)]
mod bridge;

#[cfg(unix)]
fn main() -> std::io::Result<()> {
    let paths: Vec<_> = std::env::args_os()
        .skip(1)
        .map(std::path::PathBuf::from)
        .collect();
    for (path, bytes) in paths.iter().zip(bridge::read_files(&paths)?) {
        println!("{:>12} {}", bytes.len(), path.display());
    }
    Ok(())
}

#[cfg(not(unix))]
fn main() {
    eprintln!("this example needs tokio's `AsyncFd`, which only Unix has");
}

#[cfg(unix)]
#[test]
fn reads_files_side_by_side() {
    let folder = tempfile::tempdir().unwrap();
    let contents = [Vec::new(), b"short".to_vec(), b"long".repeat(100_000)];
    let paths = ["a", "b", "c"].map(|name| folder.path().join(name));
    for (path, bytes) in paths.iter().zip(&contents) {
        std::fs::write(path, bytes).unwrap();
    }
    assert!(bridge::read_files(&paths).unwrap() == contents);
}
