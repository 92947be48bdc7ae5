//! `service` on every subject. The faults that its guards must catch are planted in the crate's own tests.

use std::net::SocketAddr;
use std::time::Duration;

use ringmark_workloads::{Client, Error, Fixtures, Placement, Subject, Summary, Turn};

use crate::client::{Log, at, placement, start_server};
use crate::steady::assert_steady;
use crate::support::{SHORT, storage, subject, subjects, workload};

/// One round against a new server with that many workers.
fn round(subject: &Subject, options: &str, workers: usize, turns: &[Turn]) -> Summary {
    let workload = workload(&format!("service:file=1MiB,{options}"));
    let mut fixtures = Fixtures::new(storage());
    let mut setting = fixtures.prepare(&workload, 0).unwrap();
    let mut server = Log::keeping(setting.add_log(&workload).unwrap());
    let start = |_| at(start_server(subject, &workload, &setting));
    let addresses: Vec<SocketAddr> = (0..workers).map(start).collect();
    let placement = Placement {
        shares_a_cpu: true,
        ..placement()
    };
    let mut measure = || {
        let mut client = Client::connect(&workload, &addresses, placement, 5, &mut server)?;
        for &turn in turns {
            assert!(client.slice(turn, &mut server)?.operations > 0);
        }
        client.finish()
    };
    measure().unwrap_or_else(|error| panic!("{workload} on {subject}: {error}"))
}

#[test]
fn every_subject_is_a_service_on_one_worker_and_on_several() {
    let able = |subject: &Subject| workload("service").check_subject(subject).is_ok();
    for subject in subjects().into_iter().filter(able) {
        for (options, workers) in [
            ("conns=8,size=16,reply=5000", 1),
            ("conns=9,size=1000,writes=60%", 3),
        ] {
            let summary = round(&subject, options, workers, &[Turn::measured(SHORT)]);
            assert_eq!(summary.latency.len(), summary.total.operations);
        }
    }
}

#[test]
fn extreme_shapes_and_an_open_loop_are_served() {
    for options in [
        "conns=1,writes=0%,reply=1",
        "conns=2,reply=1MiB",
        "conns=4,rate=2k,writes=50%",
    ] {
        round(&subject("ring"), options, 1, &[Turn::measured(SHORT)]);
    }
}

#[test]
fn one_turn_may_go_round_the_log_several_times() {
    // A sustained turn has 16 laps or lasts a second, and this log has 64 slots.
    let options = "conns=15,size=512KiB,writes=100%";
    round(&subject("ring"), options, 2, &[Turn::sustained(SHORT)]);
    assert!(
        workload(&format!("service:file=1MiB,{options}"))
            .needs()
            .disk
            <= 33 << 20
    );
}

#[test]
fn a_service_keeps_littles_law() {
    for name in ["poll", "ring", "tokio"] {
        assert_steady(name, || {
            round(&subject(name), "conns=16", 1, &[Turn::measured(SHORT); 8])
        });
    }
}

#[test]
fn every_request_does_its_work() {
    let work = Duration::from_millis(1);
    let options = "conns=1,work=1ms,writes=0%";
    let total = round(&subject("poll"), options, 1, &[Turn::measured(SHORT)]).total;
    assert!(total.elapsed >= work * total.operations as u32);
}

#[test]
fn impossible_services_are_refused() {
    let refusal = workload("service").check_subject(&subject("exec:server"));
    assert!(matches!(refusal, Err(Error::Unsupported(_))));
    for (spec, words) in [
        ("service:size=15", "from 16"),
        ("service:reply=8k,file=4k", "larger than `file`"),
        ("service:conns=1000,size=1MiB", "MiB of buffers"),
    ] {
        let error = spec.parse::<ringmark_workloads::Workload>().unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}
