//! The grammar, as people type it.

use ringmark_engine::spec::{Capability, QueueKind};
use ringmark_workloads::{Accepts, Entry, Load, Subject, Swept, Workload};

use crate::support::{subject, workload};

#[test]
fn untidy_input_has_one_spelling() {
    let socket = "socket:conns=1000,size=16KiB,family=tcp,pipeline=1";
    for typed in [
        "socket:conns=1000,size=16k",
        " Socket : SIZE = 16 KiB , conns = 1k ,\r\n",
        "\u{feff}socket:size=16384,conns=1_000,family=TCP,deadlines=no,size=16kb",
    ] {
        assert_eq!(workload(typed).to_string(), socket);
        assert_eq!(workload(typed), workload(socket));
    }
    assert_eq!(workload("pipe").to_string(), "pipe:pairs=64,size=64");
    assert_eq!(
        workload("Cached_Read").to_string(),
        "cached-read:tasks=1,size=4KiB,file=64MiB"
    );
    assert_eq!(
        workload("resolve:delay=1.5 MS").to_string(),
        "resolve:tasks=16,delay=1500us"
    );
    assert_eq!(subject("URING").to_string(), "uring");
    assert_eq!(
        subject("uring: slow = 2.5 %, Direct_Data, op-cost=500ns").to_string(),
        "uring:direct-data=on,op-cost=500ns,slow=2.5%"
    );
}

#[test]
fn paths_and_commands_are_kept_as_typed() {
    let built = subject("Poll:binary=\"/Builds/a,b:c/ringmark\",slow=3%");
    assert_eq!(
        built.binary().unwrap().to_str(),
        Some("/Builds/a,b:c/ringmark")
    );
    assert_eq!(subject(&built.to_string()), built);
    assert_eq!(
        built.without_binary().with_slow(1.5).unwrap().to_string(),
        "poll:slow=1.5%"
    );

    let outside = subject("EXEC:Node 'my echo.js' --port={port},x");
    assert_eq!(
        outside.to_string(),
        "exec:Node 'my echo.js' --port={port},x"
    );
    assert_eq!(
        outside.program().unwrap().words,
        ["Node", "my echo.js", "--port={port},x"]
    );
    assert!(outside.with_slow(3.0).is_err());
}

#[test]
fn a_bad_workload_is_refused_by_name() {
    for (typed, expected) in [
        ("sockte", "did you mean `socket`?"),
        ("socket,conns=1", "options follow a colon"),
        ("socket:connections=1", "did you mean `conns`?"),
        (
            "socket:conns=0",
            "`conns` takes a whole number from 1 to 25000",
        ),
        ("socket:conns=1.5", "`conns` takes"),
        ("socket:conns=-1", "`conns` takes"),
        ("socket:conns=99999999999999999999999", "`conns` takes"),
        ("socket:conns=1,000", "write 1000"),
        ("socket:conns", "`conns` needs a value"),
        ("socket:conns=1,conns=2", "both 1 and 2"),
        ("socket:size=1TiB", "`size` takes a size from 1 to 16MiB"),
        ("socket:size=1MiB,conns=9000", "limit is 1GiB"),
        ("socket:family=unx", "did you mean `unix`?"),
        (
            "cached-read:size=1M,file=8k",
            "`size` is larger than `file`",
        ),
        ("cold-read:file=8k", "two reads for each task"),
        ("http:path=a/b", "`path` must begin with a slash"),
        ("http:path=/a b", "write %20"),
        ("http:path=/a\r\nB: c", "`path` cannot hold '\\r'"),
        ("http:path=/?a=b,c", "goes in double quotes"),
        (
            "http:header=A: b\nC: d",
            "`header` \"A: b\\nC: d\" cannot be sent",
        ),
        ("http:header=A b", "`Name: value`"),
        ("http:header=A b: c", "one word"),
        ("http:header=content-LENGTH: 1", "that of `body`"),
        ("http:header=Connection: close", "keep-alive=off"),
        ("http:header=Upgrade: h2c", "only HTTP/1.1"),
        ("http:status=199", "`status` takes"),
        ("http:status=6xx", "`status` takes"),
        ("http:keep-alive=off,pipeline=2", "needs keep-alive=on"),
        ("http:method=head,expect=a", "HEAD has none"),
        ("http:rate=0%", "`rate` takes"),
        ("redis:keys=1M,size=2k", "limit of 1GiB"),
        ("resolve:delay=5", "a time with its unit"),
    ] {
        let error = typed.parse::<Workload>().unwrap_err().to_string();
        assert!(error.contains(expected), "{typed}: {error}");
    }
}

#[test]
fn a_bad_subject_is_refused_by_name() {
    for (typed, expected) in [
        ("io_uring", "did you mean `uring`?"),
        ("epoll", "did you mean `poll`?"),
        ("", "the subjects are poll, uring"),
        (
            "poll:files=on",
            "poll does not have the capability `files`; these do: uring",
        ),
        (
            "threads:direct-data",
            "threads does not have the capability `direct-data`",
        ),
        ("threads:skip-drained", "these do: poll, uring, ring, mixed"),
        ("uring:files=off,nowait=off", "drop files=off"),
        ("tokio:edge=off", "tokio has no option `edge`"),
        ("uring:kernel=4.4", "5.19 or 6.1"),
        ("poll:slow=3", "a percentage"),
        ("poll:slow=NaN%", "a percentage"),
        ("exec: ", "needs a command"),
        ("exec:node 'echo.js", "cannot split"),
    ] {
        let error = typed.parse::<Subject>().unwrap_err().to_string();
        assert!(error.contains(expected), "{typed}: {error}");
    }
}

#[test]
fn a_ring_does_its_file_work_unless_told_not_to() {
    for name in ["uring", "threads", "iocp", "ring", "mixed"] {
        assert!(!subject(name).blocks_on_files(), "{name}");
        assert!(subject(&format!("{name}:files=off")).blocks_on_files());
    }
    assert!(subject("poll").blocks_on_files());
    assert!(!subject("tokio").blocks_on_files());
}

#[test]
fn a_capability_that_is_lacking_can_be_turned_off() {
    assert_eq!(subject("poll:files=off,nowait=off"), subject("poll"));
}

#[test]
fn auto_is_the_plain_subject_and_off_is_not() {
    let plain = subject("uring:direct-data=Auto,multishot-recv=auto,fixed-files=auto");
    assert_eq!(plain.to_string(), "uring");
    let off = subject("uring:direct-data=off");
    assert_eq!(off.title(""), "io_uring without ring-first I/O");
    for spelling in ["iocp:direct-data=auto", "uring:edge=auto"] {
        let error = spelling.parse::<Subject>().unwrap_err().to_string();
        assert!(error.contains("takes on or off"), "{error}");
    }
}

#[test]
fn every_option_of_a_queue_is_spelled_in_its_place() {
    for spelling in [
        "uring:files=on,direct-data=on,direct-accept=off,multishot-accept=off,multishot-recv=on,\
         edge=off,skip-drained=off,fixed-files=on,nowait=off,inline-write=on,depth=4,kernel=6.1,lean=calls,calls=std",
        "mixed:selector=kqueue-rules,files=off,kernel=5.19,slow=3%",
        "poll:selector=portable",
        "iocp:inline-write=on",
    ] {
        assert_eq!(subject(spelling).to_string(), spelling);
    }
}

#[test]
fn the_docs_have_the_table_of_capabilities() {
    use QueueKind::{Iocp, Mixed, Poll, Threads, Uring};
    let row = |it: Capability| {
        let flag = String::from_iter(it.flag().iter_names().map(|(flag, _)| format!("`{flag}`")));
        let support = [Poll, Uring, Iocp, Threads, Mixed].map(|kind| match kind.has(it) {
            true => kind.default_mode(it).name(),
            false => "",
        });
        format!(
            "| `{}` | {flag} | {} | {} |\n",
            it.name(),
            it.meaning(),
            support.join(" | ")
        )
    };
    let table = format!(
        "| `poll` | `uring` | `iocp` | `threads` | `mixed` |\n|{}\n{}\n",
        "---|".repeat(8),
        Capability::ALL.map(row).concat()
    );
    let docs = include_str!("../../../docs/engine.md").replace('\r', "");
    assert!(
        docs.contains(&table),
        "the table in docs/engine.md must end in:\n{table}"
    );
}

fn with_each_default(entry: &Entry) -> impl Iterator<Item = String> {
    let given = entry
        .parameters
        .iter()
        .filter(|parameter| parameter.accepts != Accepts::Switch);
    given.filter_map(|parameter| {
        Some(format!(
            "{}:{}={}",
            entry.name, parameter.key, parameter.default?
        ))
    })
}

#[test]
fn the_catalogue_parses_back() {
    for entry in Workload::catalogue() {
        let plain = workload(entry.name);
        assert_eq!(workload(&plain.to_string()), plain);
        with_each_default(entry).for_each(|spec| assert_eq!(workload(&spec), plain));
    }
    for spec in Subject::catalogue().flat_map(with_each_default) {
        // `auto` is the absence of a choice, and so is not spelled.
        let chosen = spec.split_once(':').filter(|_| spec.ends_with("=auto"));
        let spelled = chosen.map_or(&*spec, |(name, _)| name);
        assert_eq!(subject(&spec).to_string(), spelled);
    }
}

#[test]
fn needs_and_fingerprints_follow_the_parameters() {
    assert!(workload("pipe:pairs=1000").needs().descriptors > 4000);
    assert_eq!(workload("cached-read").needs().disk, 64 << 20);
    let burst = workload("accept-burst").needs();
    assert_eq!((burst.load, burst.cpus()), (Load::Client, 2));
    assert_eq!(
        workload("pipe").fingerprint(),
        workload("PIPE:size=64").fingerprint()
    );
    assert_ne!(
        workload("pipe").fingerprint(),
        workload("pipe:size=65").fingerprint()
    );
}

#[test]
fn a_workload_is_halved_by_what_it_declares() {
    let reads = workload("cached-read:tasks=3,file=8k");
    let fewer = reads.with_half_the_concurrency().unwrap();
    assert_eq!(fewer, workload("cached-read:file=8k"));
    assert_eq!(fewer.with_half_the_concurrency(), None);
    let smaller = reads.with_half_the_file().unwrap();
    assert_eq!(smaller.file_size(), Some(4096));
    assert_eq!(smaller.with_half_the_file(), None);
    assert_eq!(workload("pipe").with_half_the_file(), None);
}

#[test]
fn text_is_kept_as_typed_and_is_never_a_sweep() {
    let typed = r#"HTTP:Method=post,path=/A/b,header="Accept: a/b, */*",header=ETag: "1",expect="a":"b",conns=1/2"#;
    let swept: Swept<Workload> = typed.parse().unwrap();
    assert_eq!((swept.specs.len(), swept.keys), (2, vec!["conns".into()]));
    let spelling = r#"http:conns=1,path=/A/b,method=POST,header="Accept: a/b, */*",header="ETag: ""1""",expect="""a"":""b""",pipeline=1"#;
    assert_eq!(swept.specs[0].to_string(), spelling);
    assert_eq!(workload(spelling), swept.specs[0]);
}

#[test]
fn a_share_of_the_capacity_becomes_a_rate() {
    let half = workload("redis:rate=50%");
    assert_eq!(half.share_of_capacity(), Some(0.5));
    assert_eq!(half.at_rate(7000), workload("redis:rate=7k"));
    assert_eq!(half.at_rate(7000).share_of_capacity(), None);
}
