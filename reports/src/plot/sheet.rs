//! A report's plots as one SVG image, for a README or a slide.

use maud::{PreEscaped, html};
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::canvas::{self, LETTER_WIDTH, TYPE_SIZE, WIDTH, anchored, fitted, lettering, px};
use super::palette::{self, MUTED, PAPER, Palette, TEXT};
use super::tail::{self, Samples};
use super::{Figure, Picture, sweep, timeline, workload};
use crate::Report;

const MARGIN: i32 = 20;
const COLUMN: i32 = WIDTH + 28;
const SHEET_WIDTH: i32 = 2 * MARGIN + 2 * COLUMN + WIDTH;
const HEADING_HEIGHT: i32 = 52;
const LINE: i32 = 18;

/// One row of plots for each sweep, workload and sustained round.
pub fn render(report: &Report) -> String {
    let palette = Palette::new(std::slice::from_ref(report));
    let sweeps = (report.sweeps.iter())
        .map(|one| (one.title.clone(), sweep::figures(report, one, &palette)));
    let workloads = report.workloads.iter().flat_map(|one| {
        let entries = palette.entries(report, one);
        let mut ratios = workload::ratios(one, &entries).into_iter();
        let [latencies, stalls] = [Samples::Latencies, Samples::Stalls]
            .map(|samples| tail::figure(&entries, samples, COLUMN + WIDTH));
        let first = Vec::from_iter(latencies.into_iter().chain(ratios.next()));
        let second = stalls.map(|plot| Vec::from_iter([plot].into_iter().chain(ratios)));
        let rows = [
            first,
            second.unwrap_or_default(),
            timeline::figures(&entries),
        ];
        let name = report.names.workload(&one.name);
        let rows = rows.into_iter().filter(|row| !row.is_empty());
        rows.map(move |row| (name.clone(), row))
    });
    let mut placed = Vec::new();
    let mut top = MARGIN;
    for (name, figures) in sweeps.chain(workloads) {
        let frame = frame(&name, &figures);
        let height = frame.height;
        placed.push((0, top, frame));
        let columns = lefts(&figures).into_iter();
        placed.extend(
            columns
                .zip(figures)
                .map(|(left, figure)| (left, top + HEADING_HEIGHT, figure.picture)),
        );
        top += height + MARGIN;
    }
    let source = format!(
        "{} {} on {}",
        report.machine.os, report.machine.kernel, report.machine.cpu
    );
    let footer = Picture::draw(SHEET_WIDTH, LINE, |canvas| {
        let style = anchored(canvas::prose(MUTED), HPos::Left);
        canvas.draw_text(&fitted(&source, 140), &style, (px(MARGIN), px(LINE / 2)))
    });
    placed.push((0, top - LINE / 2, footer));
    let height = top + MARGIN;

    let (red, green, blue) = PAPER.color().rgb();
    let sheet = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(SHEET_WIDTH) height=(height) viewBox={ "0 0 " (SHEET_WIDTH) " " (height) } {
            style { (PreEscaped(palette::css())) }
            rect width="100%" height="100%" rx="8" fill=(format!("#{red:02X}{green:02X}{blue:02X}")) {}
            @for (left, top, picture) in &placed {
                svg x=(left) y=(top) width=(picture.width) height=(picture.height) viewBox=(picture.view_box()) {
                    (PreEscaped(picture.elements()))
                }
            }
        }
    };
    sheet.into_string() + "\n"
}

fn lefts(row: &[Figure]) -> Vec<i32> {
    let lefts = row.iter().scan(MARGIN, |next, figure| {
        let left = *next;
        *next += figure.picture.width + COLUMN - WIDTH;
        Some(left)
    });
    lefts.collect()
}

/// The words around one row of plots: its name, their titles and their legends.
fn frame(name: &str, figures: &[Figure]) -> Picture {
    let plots = figures
        .iter()
        .map(|figure| figure.picture.height)
        .max()
        .unwrap_or(0);
    // A plot without a legend names every subject, and so serves as the legend of the row.
    let named = figures.iter().any(|figure| figure.legend.is_empty());
    let legend = figures
        .first()
        .filter(|_| !named)
        .map_or(&[][..], |figure| &figure.legend);
    let legend_lines = i32::try_from(legend.len().div_ceil(3)).unwrap_or(0);
    Picture::draw(
        SHEET_WIDTH,
        HEADING_HEIGHT + plots + legend_lines * LINE,
        |canvas| {
            let write = |text: &str, size, (x, y)| {
                canvas.draw_text(
                    text,
                    &anchored(lettering(size, TEXT), HPos::Left),
                    (px(x), px(y)),
                )
            };
            write(&fitted(name, 110), 16.0, (MARGIN, 11))?;
            for (left, figure) in lefts(figures).into_iter().zip(figures) {
                write(&figure.title, 13.5, (left, 39))?;
            }
            for (index, (subject, look)) in (0..).zip(legend) {
                let (x, y) = (
                    MARGIN + index % 3 * COLUMN,
                    HEADING_HEIGHT + plots + index / 3 * LINE + LINE / 2,
                );
                canvas::marker(canvas, *look, (px(x + 6), px(y)))?;
                let columns = (f64::from(WIDTH - 16) / LETTER_WIDTH) as usize;
                write(&fitted(subject, columns), TYPE_SIZE, (x + 16, y))?;
            }
            Ok(())
        },
    )
}
