//! Grids of ratios, and the overview of workloads by subjects.

use maud::{Markup, html};

use super::parts::{self, Tone};
use crate::plot::palette::Palette;
use crate::wording::KEY_METRICS;
use crate::{Change, Measurement, Metric, Place, Quantity, Report, Verdict, Workload, text};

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
                            tr.group { th colspan=(used.len() + 1) { (parts::sentence(group)) } }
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

/// A grid and its glossary for each metric, of which radio buttons show one. The first, asked for
/// with `None`, is of whatever decides each comparison.
pub fn tabs(grid: impl Fn(Option<Metric>) -> (Grid, Vec<String>)) -> Option<Markup> {
    let metrics = [None].into_iter().chain(KEY_METRICS.map(Some));
    let grids = Vec::from_iter(metrics.filter_map(|metric| {
        let (grid, glossary) = grid(metric);
        Some((metric, grid.render()?, glossary))
    }));
    (!grids.is_empty()).then(|| {
        html! {
            div.card.tabs {
                @for (index, (metric, grid, glossary)) in grids.iter().enumerate() {
                    @let id = metric.map_or("speed", Metric::name);
                    input type="radio" name="metric" id=(id) checked[index == 0];
                    label for=(id) { (metric.map_or("Speed".into(), crate::wording::title)) }
                    div { (grid) (parts::glossary(glossary)) }
                }
            }
        }
    })
}

/// A change with its grounds, coloured by its verdict, above the subject's own figure if one is given.
pub fn tile(measurement: &Measurement, change: Change, own: Option<String>) -> Markup {
    let large = (change.cell.ratio).is_some_and(|ratio| !(0.8..1.25).contains(&ratio));
    let flag = parts::flag(measurement.warnings.iter().chain(&change.cell.warnings));
    let is_cpu = change.quantity == Quantity::Cost(Metric::CpuPerOp);
    html! {
        div class={ "tile " (Tone::of(change.verdict()).class()) @if large { " large" } } {
            @if change.verdict() == Verdict::Baseline {
                span { b { (change.value()) } (flag) }
            } @else {
                span {
                    b { (change.words()) }
                    @if change.is_a_difference() || is_cpu { " " span.noun { (change.noun()) } }
                    (flag)
                }
                @if let Some(grounds) = change.grounds() { small { (grounds) } }
            }
            @if let Some(own) = own { small { (own) } }
            @if change.verdict() == Verdict::Baseline { small { "baseline" } }
        }
    }
}

/// A single workload's own table says as much, and so do a gate's checks.
pub fn overview(report: &Report, palette: &Palette) -> Option<Markup> {
    if report.workloads.len() < 2 || report.gate.is_some() {
        return None;
    }
    let entries = Vec::from_iter(
        report
            .workloads
            .iter()
            .map(|it| palette.entries(report, it)),
    );
    let subjects = text::unique(entries.iter().flatten().map(|it| (&it.name, it.look)));
    let row = |index: usize, workload: &Workload, metric: Option<Metric>| {
        let tiles = entries[index].iter().filter_map(|entry| {
            let change = workload.change(entry.measurement, metric)?;
            let own = match (change.quantity, change.verdict()) {
                (Quantity::Throughput, Verdict::Baseline) => Some(workload.throughput_unit.into()),
                (Quantity::Throughput, _) => workload.throughput_of(entry.measurement),
                (_, Verdict::Baseline) => Some(change.quantity.heading().into()),
                _ => Some(change.value()),
            };
            let column = subjects.iter().position(|(name, _)| **name == entry.name)?;
            Some((column, tile(entry.measurement, change, own)))
        });
        let heading = html! {
            a href={ "#" (Place::Workload(index).anchor()) } { (parts::sentence(&report.names.workload(&workload.name))) }
            (parts::flag(&workload.warnings))
        };
        Row::new(heading, tiles.collect())
    };
    tabs(|metric| {
        let workloads = || report.workloads.iter();
        let changes = workloads().flat_map(|workload| {
            let measurements = workload.measurements.iter();
            measurements.filter_map(move |one| workload.change(one, metric))
        });
        let grid = Grid {
            corner: "Workload",
            columns: Vec::from_iter(
                subjects
                    .iter()
                    .map(|(name, look)| parts::subject(name, *look)),
            ),
            rows: Vec::from_iter(
                workloads()
                    .enumerate()
                    .map(|(index, it)| row(index, it, metric)),
            ),
        };
        (grid, crate::glossary(changes, false))
    })
}
