//! Ratios with their intervals, one lane for each, around the baseline's 1.

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::axis::{Axis, placeable, ratio_label};
use super::canvas::{
    self, Canvas, Drawn, LETTER_WIDTH, Picture, WIDTH, anchored, fitted, prose, px, stroke,
};
use super::palette::{GRID, LANE, Look, MUTED, TEXT};
use crate::{Change, Verdict};

const AXIS_HEIGHT: i32 = 38;
const SIDE: i32 = 4;

pub struct Lane<'a> {
    pub name: String,
    pub look: Look,
    pub change: Change<'a>,
}

/// `None` when no lane has a ratio.
pub fn draw(lanes: &[Lane], axis_title: &str) -> Option<Picture> {
    let compared = lanes
        .iter()
        .map(|lane| lane.change.cell)
        .filter(|cell| cell.verdict != Verdict::Baseline);
    let ends: Vec<f64> = compared
        .flat_map(|cell| [cell.ratio, cell.low, cell.high])
        .flatten()
        .filter(|end| placeable(*end))
        .collect();
    if ends.is_empty() {
        return None;
    }
    // Some room on both sides of 1 keeps a small difference looking small.
    let axis = Axis::logarithmic(axis_title, ends.into_iter().chain([0.92, 1.08]))?
        .with_round_ticks(0.14, ratio_label);
    let count = i32::try_from(lanes.len()).ok()?;
    let pitch = (198 / count).clamp(36, 50);
    Some(Picture::draw(
        WIDTH,
        pitch * count + AXIS_HEIGHT,
        |canvas| {
            for (row, lane) in (1..).zip(lanes) {
                let middle = px(row * pitch - 10);
                caption(canvas, lane, middle - px(16))?;
                track(canvas, &axis, lane, middle)?;
            }
            scale(canvas, &axis, px(pitch * count))
        },
    ))
}

fn place(axis: &Axis, ratio: f64) -> i32 {
    axis.map(&ratio, (px(SIDE), px(WIDTH - SIDE)))
}

fn caption(canvas: &Canvas, lane: &Lane, middle: i32) -> Drawn {
    let figure = match lane.change.verdict() {
        Verdict::Same => lane.change.phrase(),
        _ => lane.change.words(),
    };
    let columns = (f64::from(WIDTH - 2 * SIDE) / LETTER_WIDTH) as usize;
    let name = fitted(
        &lane.name,
        columns.saturating_sub(figure.chars().count() + 1),
    );
    canvas.draw_text(
        &name,
        &anchored(prose(TEXT), HPos::Left),
        (px(SIDE), middle),
    )?;
    let decided = !matches!(
        lane.change.verdict(),
        Verdict::Baseline | Verdict::Undecided
    );
    let style = anchored(prose(if decided { TEXT } else { MUTED }), HPos::Right);
    canvas.draw_text(&figure, &style, (px(WIDTH - SIDE), middle))
}

fn track(canvas: &Canvas, axis: &Axis, lane: &Lane, middle: i32) -> Drawn {
    let (top, bottom) = (middle - px(7), middle + px(7));
    let range = axis.range();
    let fill = |from: f64, to: f64, style: ShapeStyle| {
        canvas.draw(&Rectangle::new(
            [
                (place(axis, from.min(to)), top),
                (place(axis, from.max(to)), bottom),
            ],
            style,
        ))
    };
    let upright = |at: f64, reach: i32| {
        [
            (place(axis, at), middle - reach),
            (place(axis, at), middle + reach),
        ]
    };
    fill(range.start, range.end, LANE.color().filled())?;
    for tick in axis.ticks() {
        stroke(canvas, upright(tick, px(7)), GRID.color(), 3)?;
    }
    stroke(canvas, upright(1.0, px(8)), TEXT.color(), 3)?;

    let Some(ratio) = lane.change.cell.ratio.filter(|ratio| placeable(*ratio)) else {
        return Ok(());
    };
    let color = lane.look.color();
    if lane.change.cell.verdict != Verdict::Baseline {
        fill(1.0, ratio, color.mix(0.25).filled())?;
    }
    if lane.change.cell.is_judged() {
        let [low, high] = [lane.change.cell.low, lane.change.cell.high]
            .map(|end| end.filter(|end| placeable(*end)));
        // An open end runs to the edge, and has no cap.
        let ends = [low.unwrap_or(range.start), high.unwrap_or(range.end)];
        stroke(canvas, ends.map(|end| (place(axis, end), middle)), color, 5)?;
        let clear_of_marker = |end: &f64| (place(axis, *end) - place(axis, ratio)).abs() > px(5);
        for end in [low, high].into_iter().flatten().filter(clear_of_marker) {
            stroke(canvas, upright(end, px(5)), color, 5)?;
        }
    }
    canvas::marker(canvas, lane.look, (place(axis, ratio), middle))
}

fn scale(canvas: &Canvas, axis: &Axis, top: i32) -> Drawn {
    let style = anchored(prose(MUTED), HPos::Center);
    for tick in axis.ticks() {
        let label = ratio_label(tick);
        let half = px((label.chars().count() as f64 * LETTER_WIDTH / 2.0) as i32 + 1);
        if (half..=px(WIDTH) - half).contains(&place(axis, tick)) {
            canvas.draw_text(&label, &style, (place(axis, tick), top + px(9)))?;
        }
    }
    canvas.draw_text(&axis.title, &style, (px(WIDTH / 2), top + px(29)))
}
