use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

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
    let p99 = &ran.cells("p99")[1];
    assert_eq!(
        (&p99["old_way"], &p99["verdict"]),
        (&json!(true), &json!("undecided"))
    );
    assert_eq!(p99["throughput_unit"], "round trips/s");
}

#[test]
fn a_result_opens_although_this_build_does_not_know_its_subject() {
    let sandbox = Sandbox::new();
    for unknown in ["kqueue", "poll:zero-copy=on", "threads:skip-drained=on"] {
        let stored = first_version().replace("poll:edge=off", unknown);
        fs::write(sandbox.path("other.json"), stored).unwrap();
        let ran = sandbox.run("report other.json --json").exits(0);
        assert_eq!(ran.json()["verdict"], "regression");
        assert_eq!(ran.cells("time_per_op")[1]["subject"], unknown);
    }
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
            good.replace("\"version\":1", "\"version\":3"),
            "is in format version 3",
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

#[test]
fn a_result_past_a_limit_is_refused_by_name() {
    fn repeat(list: &mut Value, times: usize) {
        *list = vec![list[0].clone(); times].into();
    }
    fn crowd(result: &mut Value, subjects: usize, workloads: usize) {
        result["goal"] = json!({"kind": "compare", "narrow": false});
        let group = &mut result["groups"][0];
        (group["rounds"], group["pilot"]) = (json!([]), Value::Null);
        repeat(&mut group["subjects"], subjects);
        repeat(&mut result["groups"], workloads);
    }
    type Change = fn(&mut Value);
    let changes: [(Change, &str); 7] = [
        (|result| crowd(result, 2, 4097), "4097 workloads"),
        (|result| crowd(result, 1025, 1), "1025 subjects"),
        (|result| crowd(result, 1000, 66), "66000 measurements"),
        (
            |result| result["setup"]["swept"] = vec![""; 5000].into(),
            "5000 swept",
        ),
        (
            |result| result["groups"][0]["pilot"]["figures"] = vec![(); 2_000_000].into(),
            "figures are left out",
        ),
        (
            |result| {
                crowd(result, 1000, 1);
                result["setup"]["label"] = "x".repeat(100_000).into();
            },
            "names are too long",
        ),
        // A header alone, which claims 4 GiB of counts.
        (
            |result| {
                result["groups"][0]["pilot"]["figures"][0]["latency"]["histogram"] =
                    "HISTE/////8AAAAAAAAAAgAAAAAAAAABAAAEAAAAAAA/8AAAAAAAAA==".into()
            },
            "histogram: its header",
        ),
    ];
    let sandbox = Sandbox::new();
    for (change, complaint) in changes {
        let mut result = serde_json::from_str(&first_version()).unwrap();
        change(&mut result);
        fs::write(sandbox.path("bad.json"), result.to_string()).unwrap();
        sandbox
            .run("report bad.json")
            .exits(2)
            .says("bad.json is")
            .says(complaint);
    }
}

#[test]
fn a_failed_write_keeps_the_old_file() {
    let sandbox = Sandbox::new();
    let report = format!("report {DATA}/result-v1.json");
    for (command, file) in [
        (format!("{report} --out page/old.html"), "page/old.html"),
        (
            format!("{report} --format hgrm --out plots"),
            "plots/pipe_pairs=1_size=64_base.latency-us.hgrm",
        ),
        ("man --out man".into(), "man/ringmark.1"),
        (
            "conform deadline -s poll --junit junit/old.xml".into(),
            "junit/old.xml",
        ),
    ] {
        let folder = sandbox.path(file).parent().unwrap().to_owned();
        fs::create_dir(&folder).unwrap();
        fs::write(sandbox.path(file), "precious").unwrap();
        let ran = sandbox
            .run_after("trap '' XFSZ; ulimit -f 0", &command)
            .says("cannot write");
        assert_ne!(ran.code, Some(0));
        assert_eq!(sandbox.read(file), "precious");
        assert_eq!(folder.read_dir().unwrap().count(), 1, "{command}");
    }
}

#[test]
fn writing_keeps_links_permissions_neighbours_and_streams() {
    let sandbox = Sandbox::new();
    let report = format!("report {DATA}/result-v1.json --format csv --out");
    for name in ["cells.csv", "cells.part"] {
        fs::write(sandbox.path(name), "precious").unwrap();
    }
    fs::set_permissions(sandbox.path("cells.csv"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("cells.csv", sandbox.path("link")).unwrap();
    sandbox.run(&format!("{report} link")).exits(0);
    assert!(sandbox.path("link").is_symlink());
    let mode = sandbox
        .path("cells.csv")
        .metadata()
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(
        (mode & 0o777, &*sandbox.read("cells.part")),
        (0o640, "precious")
    );
    let streamed = sandbox
        .run(&format!("{report} /dev/stdout"))
        .exits(0)
        .stdout;
    assert_eq!(streamed, sandbox.read("cells.csv"));
}

#[test]
fn control_characters_reach_no_terminal() {
    let sandbox = Sandbox::new();
    let name = "\u{1b}[2J\u{9b}";
    sandbox
        .run(&format!("report '{name}'"))
        .exits(2)
        .says(r"\u{1b}[2J\u{9b} cannot be read");
    symlink(format!("{DATA}/fake-worker.sh"), sandbox.path(name)).unwrap();
    let ran = sandbox
        .run(&format!("run -w pipe -s 'poll:binary={name}'"))
        .exits(0);
    assert!(ran.stdout.contains(r"\u{1b}[2J\u{9b}") && !ran.stdout.contains(['\u{1b}', '\u{9b}']));
}
