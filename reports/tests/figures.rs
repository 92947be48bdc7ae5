//! Each figure is the same, and in its own unit, wherever it is shown.

#[allow(dead_code)]
mod samples;

use ringmark_reports::{Format, GateVerdict, Margin, Metric, Percentiles, Report, Verdict};

fn render(format: Format, report: &Report) -> String {
    format.render(std::slice::from_ref(report)).unwrap()
}

fn reads(ratio: f64) -> Report {
    let subjects = [("poll", 1.0), ("uring", ratio)];
    samples::report(vec![ringmark_reports::Workload {
        throughput_unit: "reads/s",
        ..samples::workload("cold-read:tasks=8", 2000.0, &subjects, 3)
    }])
}

#[track_caller]
fn assert_shows(report: &Report, shown: &[(Format, &str)]) {
    for (format, text) in shown {
        let all = render(*format, report);
        assert!(all.contains(text), "{format:?} lacks {text}: {all}");
    }
}

#[test]
fn throughput_is_in_the_workloads_unit() {
    assert_shows(
        &reads(0.5),
        &[
            (Format::Html, "Reads/s</span><b>1.00M</b>"),
            (Format::Markdown, "| epoll | 500k reads/s |"),
            (Format::Json, "\"throughput\": 1000000.0"),
            (Format::Csv, ",1000000.0,reads/s,"),
        ],
    );
}

#[test]
fn memory_is_in_bytes_and_is_less_or_more() {
    assert_shows(
        &reads(0.5),
        &[
            (Format::Html, "4.00 MiB"),
            (Format::Junit, "less: peak memory is 4.00 MiB"),
            (Format::Csv, ",peak_memory,bytes,4194304.0,"),
            (Format::Csv, ",mean,ns,43000.0,"),
            (Format::Bencher, "\"peak-memory-ratio\""),
            (Format::GithubAction, "\"unit\": \"bytes\""),
            (Format::Benchfmt, " peak-bytes\n"),
        ],
    );
    assert_shows(
        &reads(2.0),
        &[(Format::Junit, "more: peak memory is 16.0 MiB")],
    );
}

#[test]
fn the_plot_and_hgrm_give_the_tables_percentiles() {
    let mut report = reads(0.5);
    report.workloads[0].measurements[1].latency =
        Some(Percentiles::new(10_000, [(0.9, 9_000), (1.0, 900_000)]));
    assert_shows(
        &report,
        &[
            (Format::Markdown, "| 75.0 µs · "),
            (Format::Svg, "\n75.0 µs\n"),
            (Format::Hgrm, " 40.000 0.500000000000 "),
            (Format::Hgrm, " 75.000 0.990000000000 "),
            (Format::Hgrm, "#[Mean    =       43.000,"),
        ],
    );
}

#[test]
fn hgrm_ends_whatever_the_counts() {
    let mut report = reads(1.0);
    report.workloads[0].measurements[0].latency = Some(Percentiles::new(
        u64::MAX,
        [(1.0 - 1e-15, 5), (1.0, u64::MAX)],
    ));
    assert!(render(Format::Hgrm, &report).lines().count() < 400);
}

#[test]
fn a_sustained_round_is_plotted_with_its_longest_pause() {
    let gate = samples::gate(1.5, GateVerdict::Regression);
    for format in [Format::Html, Format::Svg] {
        let shown = ["Slowest operation over time", "\n100 ms\n", "resident MiB"];
        assert_shows(&gate, &shown.map(|text| (format, text)));
        assert!(!render(format, &reads(1.0)).contains("over time"));
    }
}

#[test]
fn a_verdict_that_cpu_gave_is_not_shown_as_times() {
    let mut report = reads(2.0);
    let time = &mut report.workloads[0].measurements[1].cells[0];
    (time.ratio, time.low, time.high) = (Some(1.0), None, None);
    time.judged_by = Some(Metric::CpuPerOp);
    assert_shows(
        &report,
        &[
            (Format::Markdown, "250k reads/s · no verdict (paced)"),
            (Format::Html, "“Paced” means"),
            (Format::Json, "\"judged_by\": \"cpu_per_op\""),
        ],
    );
    assert!(!render(Format::Junit, &report).contains("time_per_op"));
}

#[test]
fn each_check_shows_its_own_limit() {
    let mut report = samples::gate(1.5, GateVerdict::Regression);
    report.gate.as_mut().unwrap().checks[0].limit = Some("17%".into());
    assert_shows(
        &report,
        &[
            (Format::Html, "limit: 17%"),
            (Format::Markdown, "| 17%; can fail from 1% |"),
        ],
    );
}

#[test]
fn advice_marks_an_old_latency() {
    let mut report = samples::advice();
    report.advice.as_mut().unwrap().queues[0].evidence[0].old_way = true;
    assert_shows(
        &report,
        &[
            (Format::Html, "measured the old way"),
            (Format::Json, "\"old_way\": true"),
        ],
    );
}

#[test]
fn every_word_of_a_verdict_is_explained_with_its_margin() {
    let mut report = reads(1.0);
    let cells = &mut report.workloads[0].measurements[1].cells;
    cells[4].verdict = Verdict::Undecided;
    (cells[5].verdict, cells[5].ratio) = (Verdict::Same, Some(1.14));
    cells[5].margin = Some(Margin {
        same: 0.25,
        least: 0.25 / 3.0,
        bytes: None,
    });
    for format in [Format::Html, Format::Markdown] {
        let shown = [
            "within 3%",
            "within 25%",
            "“Same” means",
            "neither a difference of over 1% nor sameness within 3%",
            "95% confidence",
        ];
        assert_shows(&report, &shown.map(|text| (format, text)));
        let text = render(format, &report);
        assert!(!text.contains("1.14×") && !text.contains("“Paced”"));
    }
}

/// The height of each text, and of the marker that each leader points at.
fn heights<'a>(plot: roxmltree::Node<'a, '_>) -> Vec<(&'a str, f64)> {
    let marks = plot
        .children()
        .filter_map(|node| match node.tag_name().name() {
            "polyline" if node.attribute("stroke-width") == Some("2") => {
                let end = node.attribute("points")?.trim().rsplit(',').next()?;
                Some(("leader", end.parse().ok()?))
            }
            "text" => Some((node.text()?.trim(), node.attribute("y")?.parse().ok()?)),
            _ => None,
        });
    marks.collect()
}

#[test]
fn each_p99_is_readable_beside_one_that_is_70_times_as_long() {
    let subjects = [
        ("poll", 1.0),
        ("uring", 1.002),
        ("tokio", 1.25),
        ("threads", 70.0),
    ];
    let report = samples::report(vec![samples::workload("pipe", 2000.0, &subjects, 3)]);
    let svg = render(Format::Svg, &report);
    let document = roxmltree::Document::parse(&svg).unwrap();
    let mut plots = document.root_element().children().map(heights);
    let plot = plots
        .find(|it| it.iter().any(|(text, _)| text.contains("squeezed")))
        .unwrap();
    let of = |texts: &[&str]| {
        Vec::from_iter(
            plot.iter()
                .filter(|it| texts.contains(&it.0))
                .map(|it| it.1 / 3.0),
        )
    };
    // The axis has a label of its own, which comes first.
    let mut values = of(&["150 µs", "188 µs", "10.5 ms"]).split_off(1);
    values.sort_by(|a, b| b.total_cmp(a));
    assert_eq!(values.len(), 4);
    assert!(
        values.windows(2).all(|pair| pair[0] - pair[1] >= 20.0),
        "{values:?}"
    );
    let markers = of(&["leader"]);
    assert!(
        markers[0] - markers[2] > 20.0,
        "25% is too close: {markers:?}"
    );
}
