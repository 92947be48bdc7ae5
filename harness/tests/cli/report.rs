use std::fs;

use crate::support::*;

fn first_version() -> String {
    fs::read_to_string(format!("{DATA}/result-v1.json")).unwrap()
}

/// The file was saved by the first release. Never regenerate it.
#[test]
fn the_first_format_version_still_opens() {
    let ran = Sandbox::new()
        .run(&format!("report {DATA}/result-v1.json --json"))
        .exits(0);
    assert_eq!(ran.json()["verdict"], "regression");
    assert_eq!(ran.cells("time_per_op")[1]["verdict"], "slower");
}

#[test]
fn a_result_that_an_editor_saved_reads_the_same() {
    let sandbox = Sandbox::new();
    let plain = sandbox
        .run(&format!("report {DATA}/result-v1.json --json"))
        .exits(0)
        .stdout;
    let edited = format!("\u{feff}{}", first_version().replace(",\"", ",\r\n\""));
    let wide: Vec<u8> = edited.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [edited.into_bytes(), wide] {
        fs::write(sandbox.path("edited.json"), bytes).unwrap();
        assert_eq!(
            sandbox
                .run("report edited.json --format JSON")
                .exits(0)
                .stdout,
            plain
        );
    }
}

#[test]
fn a_damaged_or_newer_result_is_named() {
    let (sandbox, good) = (Sandbox::new(), first_version());
    for (text, complaint) in [
        (good[..good.len() / 2].to_owned(), "is damaged"),
        (String::new(), "is damaged"),
        (
            good.replace("\"histogram\":\"H", "\"histogram\":\"A"),
            "is damaged (histogram",
        ),
        (
            good.replace("\"figures\":[", "\"figures\":[null,"),
            "is damaged (the subjects of",
        ),
        (
            good.replace("\"version\":1", "\"version\":2"),
            "is in format version 2",
        ),
        (
            r#"{"complete":true,"cells":[]}"#.into(),
            "is not a ringmark result",
        ),
    ] {
        fs::write(sandbox.path("bad.json"), text).unwrap();
        sandbox
            .run("report bad.json")
            .exits(2)
            .says(&format!("bad.json {complaint}"));
    }
}

#[test]
fn exports_go_to_a_file_or_a_folder() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&format!(
            "report {DATA}/result-v1.json --format junit --out gate.xml"
        ))
        .exits(0);
    assert!(sandbox.read("gate.xml").contains("<failure"));
    sandbox
        .run(&format!(
            "report {DATA}/result-v1.json --format hgrm --out plots"
        ))
        .exits(0);
    assert_eq!(sandbox.path("plots").read_dir().unwrap().count(), 2);
}
