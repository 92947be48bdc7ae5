//! Writes invented reports in every format into a folder, for a browser and other readers to check.

#[path = "../tests/samples/mod.rs"]
mod samples;

use std::path::PathBuf;

use ringmark_reports::Format;

fn main() -> std::io::Result<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).expect("usage: samples FOLDER"));
    std::fs::create_dir_all(&folder)?;
    for (name, reports) in samples::all() {
        for format in Format::ALL {
            if let Ok(text) = format.render(&reports) {
                std::fs::write(folder.join(name).with_extension(format.name()), text)?;
            }
        }
    }
    Ok(())
}
