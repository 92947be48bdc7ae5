//! Every format, on ordinary and awkward reports.

mod samples;

use std::collections::HashSet;

use hdrhistogram::Histogram;
use ringmark_reports::{Cause, Format, GateVerdict, Metric, Percentiles, Report, hgrm_files};
use serde_json::{Value, json};

const PIPE: &str = "pipe:pairs=64,size=64";

fn render(format: Format, report: &Report) -> String {
    format.render(std::slice::from_ref(report)).unwrap()
}

fn parsed(format: Format, report: &Report) -> Value {
    serde_json::from_str(&render(format, report)).unwrap()
}

fn pipe(ratio: f64) -> Report {
    samples::report(vec![samples::workload(
        PIPE,
        2000.0,
        &[("poll", 1.0), ("uring", ratio)],
        3,
    )])
}

/// The names of the cases that hold an element, such as `failure`.
fn junit_cases(report: &Report, element: &str) -> Vec<String> {
    let xml = render(Format::Junit, report);
    let document = roxmltree::Document::parse(&xml).unwrap();
    let marks = document
        .descendants()
        .filter(|node| node.has_tag_name(element));
    marks
        .map(|mark| mark.parent().unwrap().attribute("name").unwrap().to_owned())
        .collect()
}

#[test]
fn json_has_the_fixed_fields_and_the_baseline_first() {
    let summary = parsed(Format::Json, &samples::gate(1.5, GateVerdict::Regression));
    assert_eq!(
        (&summary["complete"], &summary["verdict"]),
        (&json!(true), &json!("regression"))
    );
    let cells = summary["cells"].as_array().unwrap();
    assert_eq!(
        (&cells[0]["verdict"], &cells[0]["ratio"]),
        (&json!("baseline"), &json!(1.0))
    );
    let expected = json!({
        "workload": PIPE, "subject": "poll", "backend": "epoll", "baseline": "poll:binary=/tmp/build-81/ringmark",
        "metric": "time_per_op", "unit": "ns", "value": 2505.0,
        "ratio": 1.5, "low": 1.5 / 1.014, "high": 1.5 * 1.014, "p": 0.004, "verdict": "slower", "rounds": 9,
        "throughput": 1e9 / 2505.0, "throughput_unit": "round trips/s",
    });
    assert_eq!(cells[7], expected);
}

#[test]
fn every_format_gives_the_same_figures() {
    let report = pipe(0.75);
    let words = ["1.50 µs", "25% less", "23 to 27%", "33% more"];
    for (format, figures) in [
        (Format::Html, words),
        (Format::Markdown, words),
        (
            Format::Junit,
            ["1.50 µs", "0.75×", "0.74 to 0.76", "faster"],
        ),
    ] {
        let text = render(format, &report);
        for figure in figures {
            assert!(text.contains(figure), "{format:?} lacks {figure}");
        }
    }
    assert!(render(Format::Svg, &report).contains("25% less"));
    assert!(
        render(Format::Csv, &report).contains(",uring,io_uring,poll,time_per_op,ns,1500.0,0.75,")
    );

    let ratio = json!({"value": 0.75, "lower_value": 0.75 / 1.014, "upper_value": 0.75 * 1.014});
    let first = &parsed(Format::Bencher, &report)[format!("{PIPE}/uring")];
    assert_eq!(
        (&first["latency"], &first["latency-ratio"]),
        (&json!({"value": 1500.0}), &ratio)
    );
    let second = &parsed(Format::BencherV1, &report)["pipe"][1];
    assert_eq!(
        second["parameters"],
        json!({"pairs": 64, "size": 64, "subject": "uring"})
    );
    assert_eq!(second["measures"], *first);

    let entries = parsed(Format::GithubAction, &report);
    let value = |name: &str| {
        let named = |entry: &&Value| entry["name"] == format!("{PIPE}/uring {name}");
        entries.as_array().unwrap().iter().find(named).unwrap()["value"].clone()
    };
    assert_eq!(
        [value("time_per_op"), value("time_per_op ratio")],
        [1500.0, 0.75]
    );

    let lines = render(Format::Benchfmt, &report);
    for round in &report.workloads[0].measurements[1].rounds {
        let time = round.values[&Metric::TimePerOp];
        assert!(lines.contains(&format!(
            "\nBenchmarkPipe/pairs=64/size=64/subject=uring 4000 {time} ns/op "
        )));
    }
}

#[test]
fn only_worse_fails() {
    assert_eq!(junit_cases(&pipe(0.5), "failure"), [""; 0]);
    assert_eq!(junit_cases(&pipe(2.0), "failure").len(), 7);
    assert_eq!(junit_cases(&pipe(1.02), "skipped").len(), 7);
    for (verdict, counts) in [
        (GateVerdict::Pass, [0, 0]),
        (GateVerdict::Regression, [1, 0]),
        (GateVerdict::Inconclusive, [0, 1]),
    ] {
        let gate = samples::gate(1.02, verdict);
        assert_eq!(
            ["failure", "skipped"].map(|element| junit_cases(&gate, element).len()),
            counts
        );
        assert!(
            render(Format::Markdown, &gate).starts_with(&format!("## Gate: {}\n", verdict.name()))
        );
    }
    // Trackers alert on a rise, so every figure of a worse subject must be larger.
    let [better, worse] = [0.5, 2.0].map(|ratio| parsed(Format::GithubAction, &pipe(ratio)));
    for (better, worse) in better
        .as_array()
        .unwrap()
        .iter()
        .zip(worse.as_array().unwrap())
        .skip(7)
    {
        assert!(
            better["value"].as_f64() < worse["value"].as_f64(),
            "{better}"
        );
    }
}

#[test]
fn nothing_unmeasured_is_green() {
    let mut report = samples::run();
    assert_eq!(junit_cases(&report, "error"), [""; 0]);
    assert!(junit_cases(&report, "skipped").contains(&"compio runs here".to_owned()));
    report.missing[0].cause = Cause::Failed;
    report.complete = false;
    assert_eq!(
        junit_cases(&report, "error"),
        ["the run is complete", "compio runs here"]
    );
    for format in [Format::Html, Format::Markdown] {
        assert!(render(format, &report).contains("This run is incomplete"));
    }
}

#[test]
fn a_gates_series_keep_their_names_from_build_to_build() {
    let benchmarks = parsed(Format::Bencher, &samples::gate(1.0, GateVerdict::Pass));
    let names: Vec<&String> = benchmarks.as_object().unwrap().keys().collect();
    assert_eq!(names, [&format!("{PIPE}/base"), &format!("{PIPE}/head")]);
}

#[test]
fn missing_equal_and_infinite_figures_render_without_nonsense() {
    for (name, reports) in samples::all() {
        for (format, text) in Format::ALL
            .iter()
            .filter_map(|format| Some((format, format.render(&reports).ok()?)))
        {
            let words: HashSet<&str> = text.split(|letter: char| !letter.is_alphabetic()).collect();
            for nonsense in ["NaN", "inf"] {
                assert!(
                    !words.contains(nonsense),
                    "{nonsense} in {name} as {format:?}"
                );
            }
            assert!(
                !text.contains(": null") || name == "advice" || name == "fleet",
                "null in {name} as {format:?}"
            );
            if matches!(format, Format::Svg | Format::Junit) {
                roxmltree::Document::parse(&text).unwrap();
            }
        }
    }
}

#[test]
fn text_stays_text() {
    let report = samples::awkward();
    for format in [Format::Html, Format::Svg, Format::Junit] {
        assert!(!render(format, &report).contains("<script"), "{format:?}");
    }
    let table = render(Format::Csv, &report);
    let rows: Vec<_> = csv::Reader::from_reader(table.as_bytes())
        .into_records()
        .map(Result::unwrap)
        .collect();
    assert!(rows.iter().all(|row| row[0].starts_with("'=cmd()")));
    assert!(rows.last().unwrap()[2].ends_with(r"\u{1b}[31m\u{9b}\r\u{202e} 環' /tmp/server-2"));
}

#[test]
fn no_format_holds_a_control_character() {
    for (name, reports) in samples::all() {
        for format in Format::ALL {
            let text = format.render(&reports).unwrap_or_default();
            let steers =
                |letter: &char| (letter.is_control() && *letter != '\n') || *letter == '\u{202e}';
            assert_eq!(text.chars().find(steers), None, "{name} as {format:?}");
        }
    }
    let cells = parsed(Format::Json, &samples::awkward())["cells"].take();
    assert_eq!(
        cells.as_array().unwrap().last().unwrap()["subject"],
        samples::AWKWARD
    );
}

#[test]
fn names_are_distinct_and_within_their_formats_rules() {
    let report = samples::awkward();
    let entries = parsed(Format::GithubAction, &report);
    let names: HashSet<_> = entries
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["name"].as_str())
        .collect();
    assert_eq!(names.len(), entries.as_array().unwrap().len());
    assert_eq!(
        parsed(Format::Bencher, &report).as_object().unwrap().len(),
        9
    );
    for variant in parsed(Format::BencherV1, &report)["serve"]
        .as_array()
        .unwrap()
    {
        assert!(variant["parameters"]["subject"].as_str().unwrap().len() <= 64);
    }
    let lines = render(Format::Benchfmt, &report);
    let results: Vec<Vec<&str>> = lines
        .lines()
        .filter(|line| line.starts_with("Benchmark"))
        .map(|line| line.split_whitespace().collect())
        .collect();
    assert_eq!(
        results
            .iter()
            .map(|fields| fields[0])
            .collect::<HashSet<_>>()
            .len(),
        6
    );
    assert!(
        results
            .iter()
            .all(|fields| fields.len() == 16 && !fields[0].ends_with("-2"))
    );
    let files: HashSet<String> = hgrm_files(&report)
        .into_iter()
        .map(|(name, _)| name)
        .collect();
    assert_eq!(files.len(), 8);
    assert!(files.iter().all(|name| !name.contains(['/', ' ', ':'])));
}

/// `java.hgrm` is what HdrHistogram's Java library prints for the same samples. We add p99 and p99.9.
#[test]
fn hgrm_is_what_the_java_library_prints() {
    let mut histogram = Histogram::new_with_bounds(1, 3_600_000_000_000, 3).unwrap();
    (1..=5000_u64).for_each(|step| histogram.record(700 + step.pow(3) / 40_000).unwrap());
    let mut report = pipe(1.0);
    let measurement = &mut report.workloads[0].measurements[0];
    measurement.latency = Some(Percentiles::from(&histogram));
    measurement.cells.retain(|cell| !cell.metric.is_latency());
    let (name, text) = hgrm_files(&report).remove(0);
    assert_eq!(name, "pipe_pairs=64_size=64_poll.latency-us.hgrm");
    let is_added =
        |line: &&str| line.contains(" 0.990000000000 ") || line.contains(" 0.999000000000 ");
    let (added, usual): (Vec<&str>, Vec<&str>) = text.lines().partition(is_added);
    assert_eq!(
        usual,
        Vec::from_iter(include_str!("data/java.hgrm").lines())
    );
    assert_eq!(added.len(), 2);
}

#[test]
fn several_results_show_ratios_and_no_times() {
    let fleet = samples::fleet();
    for format in [Format::Html, Format::Markdown] {
        let text = format.render(&fleet).unwrap();
        assert!(text.contains(
            "is slower in 5.19.17 (7.4% fewer a second, 6.1 to 8.7%); faster in 6.1.0-28-amd64 ("
        ));
        assert!(!text.contains(" µs") && !text.contains(" ms"));
    }
    let refusal = Format::Bencher.render(&fleet).unwrap_err().to_string();
    assert!(refusal.starts_with("the bencher format holds one result"));
}

#[test]
fn several_results_count_what_they_leave_out_and_go_by_their_folders() {
    let result = |source: &str, ratios: &[f64]| {
        let workloads = ratios.iter().enumerate().map(|(index, ratio)| {
            let subjects = [("poll", 1.0), ("uring", *ratio)];
            samples::workload(&format!("pipe:pairs={index}"), 2000.0, &subjects, 3)
        });
        Report {
            source: Some(source.into()),
            ..samples::report(workloads.collect())
        }
    };
    // 1.02 is undecided.
    let results = [
        result("runs/monday", &[0.5, 0.5, 0.5, 2.0, 0.5]),
        result("runs/friday", &[0.6, 2.0, 1.02, 1.02]),
    ];
    for format in [Format::Html, Format::Markdown] {
        let text = format.render(&results).unwrap();
        for words in [
            "the verdicts agree in 1 and differ in 1. That leaves out 1 in which an undecided result leans \
             the other way, 1 decided in fewer than two results and 1 measured in one result only.",
            "is faster in monday (2.0× as many a second, 1.9 to 2.1×); undecided in friday (",
        ] {
            assert!(text.contains(words), "{text}");
        }
        assert!(!text.contains("result 1"));
    }
    assert!(
        Format::Csv
            .render(&results)
            .unwrap()
            .contains("\nresult 2,")
    );
}

#[test]
fn the_answer_comes_first_and_every_link_has_its_place() {
    for format in [Format::Html, Format::Markdown] {
        let text = render(format, &samples::run());
        let place = |words| text.find(words).unwrap();
        assert!(place("6.4% more round trips a second") < place("whole runtimes"));
        assert!(place("whole runtimes") < place("round trips/s"));
    }
    for (name, reports) in samples::all() {
        for (format, link, anchor) in [
            (Format::Html, "href=\"#", "id"),
            (Format::Markdown, "](#", "name"),
        ] {
            let text = format.render(&reports).unwrap();
            for rest in text.split(link).skip(1) {
                let target = rest.split(['"', ')']).next().unwrap();
                let found = text.matches(&format!(" {anchor}=\"{target}\"")).count();
                assert_eq!(found, 1, "{target} in {name} as {format:?}");
            }
        }
    }
}

#[test]
fn ratios_to_different_baselines_are_not_compared() {
    let other = samples::report(vec![samples::workload(
        PIPE,
        2000.0,
        &[("tokio", 1.0), ("uring", 2.0)],
        3,
    )]);
    assert!(
        Format::Markdown
            .render(&[pipe(0.5), other])
            .unwrap()
            .contains("the verdicts can be compared in none. That leaves out 2 measured in one result only.")
    );
}

#[test]
fn a_summary_fits_githubs_limit_and_keeps_its_verdict() {
    let mut report = samples::gate(1.5, GateVerdict::Regression);
    report.workloads[0]
        .measurements
        .iter_mut()
        .for_each(|measurement| measurement.latency = None);
    report.workloads = vec![report.workloads[0].clone(); 3000];
    let summary = render(Format::Markdown, &report);
    assert!(
        summary.len() < 1 << 20
            && summary.starts_with("## Gate: regression")
            && summary.contains("The rest is left out")
    );
}

#[test]
fn a_page_of_100_measurements_and_200_rounds_is_under_3_mb() {
    let workload = samples::workload(PIPE, 2000.0, &[("poll", 1.0), ("uring", 0.9)], 200);
    let bytes = render(Format::Html, &samples::report(vec![workload; 50])).len();
    assert!(bytes < 3_000_000, "{bytes} bytes");
}
