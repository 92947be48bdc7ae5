//! Grids of ratios, and the overview of workloads by subjects.

use maud::{Markup, html};

use super::parts::{self, Tone};
use crate::plot::palette::Palette;
use crate::{Cell, Measurement, Metric, Report, Verdict, Workload, figures, headline_metric, text};

/// With more columns than this, even a wide screen lists each row's cells instead.
pub const MOST_COLUMNS: usize = 11;

pub struct Grid {
    pub corner: &'static str,
    pub columns: Vec<Markup>,
    pub rows: Vec<Row>,
}

pub struct Row {
    /// The workload that neighbouring rows share, named once above them.
    pub group: Option<String>,
    pub heading: Markup,
    /// Each with the index of its column.
    pub tiles: Vec<(usize, Markup)>,
}

impl Row {
    pub fn new(heading: Markup, tiles: Vec<(usize, Markup)>) -> Self {
        Self {
            group: None,
            heading,
            tiles,
        }
    }
}

impl Grid {
    /// `None` when every row is empty. Columns without a tile are left out.
    pub fn render(mut self) -> Option<Markup> {
        self.rows.retain(|row| !row.tiles.is_empty());
        let mut used = text::unique(
            self.rows
                .iter()
                .flat_map(|row| &row.tiles)
                .map(|(column, _)| *column),
        );
        used.sort_unstable();
        let fits = used.len() <= MOST_COLUMNS;
        let cell = |column: usize, tile: &Markup| html! { td { span.label { (self.columns[column]) } (tile) } };
        (!self.rows.is_empty()).then(|| html! {
            table.grid.fits[fits].crowded[used.len() > 7] {
                thead { tr { th { (self.corner) } @for column in &used { th scope="col" { (self.columns[*column]) } } } }
                tbody {
                    @for (index, row) in self.rows.iter().enumerate() {
                        @if let Some(group) = &row.group && (index == 0 || self.rows[index - 1].group != row.group) {
                            tr.group { th colspan=(used.len() + 1) { (parts::workload_name(group)) } }
                        }
                        tr {
                            th scope="row" { (row.heading) }
                            @if fits {
                                @for column in &used {
                                    @match row.tiles.iter().find(|(at, _)| at == column) {
                                        Some((_, tile)) => (cell(*column, tile)),
                                        None => td {},
                                    }
                                }
                            } @else {
                                @for (column, tile) in &row.tiles { (cell(*column, tile)) }
                            }
                        }
                    }
                }
            }
        })
    }
}

/// A grid for each metric, of which radio buttons show one.
pub fn tabs(first: Metric, grid: impl Fn(Metric) -> Grid) -> Option<Markup> {
    let grids: Vec<(Metric, Markup)> = crate::wording::KEY_METRICS
        .into_iter()
        .filter_map(|metric| Some((metric, grid(metric).render()?)))
        .collect();
    let chosen = grids
        .iter()
        .position(|(metric, _)| *metric == first)
        .unwrap_or(0);
    (!grids.is_empty()).then(|| {
        html! {
            div.card.tabs {
                @for (index, (metric, grid)) in grids.iter().enumerate() {
                    input type="radio" name="metric" id=(metric.name()) checked[index == chosen];
                    label for=(metric.name()) { (metric.heading()) }
                    div { (grid) }
                }
            }
        }
    })
}

/// A ratio with its verdict and interval, coloured by the verdict. Where CPU stands in for the metric, it is CPU's.
pub fn ratio_tile(measurement: &Measurement, asked: &Cell, throughput: Option<&str>) -> Markup {
    let cell = measurement.deciding(asked.metric).unwrap_or(asked);
    let large = cell
        .ratio
        .is_some_and(|ratio| !(0.8..1.25).contains(&ratio));
    html! {
        div class={ "tile " (Tone::of(cell).class()) @if large { " large" } } {
            b { (figures::ratio(cell.ratio.unwrap_or(f64::NAN))) (parts::flag(measurement.warnings.iter().chain(&asked.warnings))) }
            span { (cell.verdict_word()) @if cell.metric != asked.metric { " (CPU)" } }
            @if let Some(interval) = figures::interval(cell.low, cell.high) { small { (interval) } }
            @if let Some(throughput) = throughput { small { (throughput) } }
        }
    }
}

pub fn overview(report: &Report, palette: &Palette) -> Option<Markup> {
    let subjects = text::unique(
        report
            .workloads
            .iter()
            .flat_map(text::named)
            .map(|(name, _)| name),
    );
    let names = report.short_names();
    let row = |index: usize, workload: &Workload, metric: Metric| {
        let tiles = text::named(workload).into_iter().filter_map(|(name, measurement)| {
            let cell = measurement.cell(metric)?;
            let throughput = workload.throughput_of(measurement).filter(|_| metric == Metric::TimePerOp);
            let tile = match cell.verdict {
                Verdict::Baseline => html! {
                    div.tile {
                        b { (figures::value(metric, cell.value)) (parts::flag(measurement.warnings.iter().chain(&cell.warnings))) }
                        span { "baseline" }
                        @if let Some(throughput) = &throughput { small { (throughput) } }
                    }
                },
                _ => ratio_tile(measurement, cell, throughput.as_deref()),
            };
            Some((subjects.iter().position(|subject| *subject == name)?, tile))
        });
        let heading = html! {
            a href={ "#workload-" (index + 1) } { (parts::flagged_workload_name(&names[index], &workload.warnings)) }
        };
        Row::new(heading, tiles.collect())
    };
    // CPU comes first when no workload's time says anything about its subjects.
    let by_cpu = report.workloads.iter().all(Workload::is_judged_by_cpu);
    let grids = tabs(headline_metric(by_cpu), |metric| Grid {
        corner: "Workload",
        columns: subjects
            .iter()
            .map(|name| parts::subject(name, palette.look(name)))
            .collect(),
        rows: report
            .workloads
            .iter()
            .enumerate()
            .map(|(index, workload)| row(index, workload, metric))
            .collect(),
    })?;
    Some(
        html! { p.note { "Each subject’s cost as a multiple of the baseline’s, with its interval. Below 1 is better." } (grids) },
    )
}
