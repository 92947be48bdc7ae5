//! A plot of one line for each subject.

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::axis::Axis;
use super::canvas::{self, Canvas, Drawn, Picture, WIDTH, anchored, prose, px, stroke};
use super::palette::{GRID, LANE, Look, MUTED, Palette, TEXT};
use crate::{Measurement, Workload, figures, text};

const HEIGHT: i32 = 236;
const ABOVE: i32 = 26;
const BELOW: i32 = 38;
/// The width of the column of readings, and the height of each.
const READINGS_WIDTH: i32 = 76;
const READING_HEIGHT: i32 = 15;
const MOST_MARKERS: usize = 6;
/// The share of the vertical axis that a label needs.
pub const LABEL_HEIGHT: f64 = 0.12;

pub type Point = (f64, f64);

pub struct Curve {
    pub subject: String,
    pub look: Look,
    pub line: Vec<Point>,
    pub markers: Vec<Point>,
    /// Vertical intervals, each from one point to another.
    pub whiskers: Vec<[Point; 2]>,
    /// A height to write out beside the plot, since markers may hide each other.
    pub reading: Option<Reading>,
}

pub struct Reading {
    /// What all the readings of a plot are, such as `p99`.
    pub name: &'static str,
    pub nanos: f64,
}

impl Curve {
    pub fn new(subject: String, look: Look) -> Self {
        Self {
            subject,
            look,
            line: Vec::new(),
            markers: Vec::new(),
            whiskers: Vec::new(),
            reading: None,
        }
    }

    /// A line with a few markers along it.
    pub fn along(self, line: Vec<Point>) -> Self {
        let every = line.len().div_ceil(MOST_MARKERS).max(1);
        let markers = line.iter().copied().step_by(every).collect();
        Self {
            line,
            markers,
            ..self
        }
    }
}

/// One curve for each of a workload's subjects that `trace` gives a line.
pub fn of(
    workload: &Workload,
    palette: &Palette,
    trace: impl Fn(&Measurement, Curve) -> Option<Curve>,
) -> Vec<Curve> {
    let curves = text::named(workload)
        .into_iter()
        .filter_map(|(subject, measurement)| {
            let look = palette.look(&subject);
            trace(measurement, Curve::new(subject, look))
        });
    curves.filter(|curve| !curve.line.is_empty()).collect()
}

pub fn points(curves: &[Curve]) -> impl Iterator<Item = Point> {
    curves.iter().flat_map(|curve| &curve.line).copied()
}

/// What is drawn behind the curves.
pub enum Guide {
    Upright(f64),
    Level(f64),
    Band(f64, f64),
}

pub fn draw(x: Axis, y: Axis, guides: &[Guide], curves: &[Curve]) -> Picture {
    let readings = curves.iter().filter(|curve| curve.reading.is_some());
    let needed = readings.fold(ABOVE + BELOW, |height, _| height + READING_HEIGHT);
    Picture::draw(WIDTH, HEIGHT.max(needed), |canvas| {
        paint(canvas, x, y, guides, curves)
    })
}

fn paint(canvas: &Canvas, x: Axis, y: Axis, guides: &[Guide], curves: &[Curve]) -> Drawn {
    let (across, up) = (x.range(), y.range());
    let has_readings = curves.iter().any(|curve| curve.reading.is_some());
    let mut chart = ChartBuilder::on(canvas)
        .margin_top(px(ABOVE))
        .margin_right(px(if has_readings { READINGS_WIDTH } else { 22 }))
        .x_label_area_size(px(BELOW))
        .y_label_area_size(px(56))
        .build_cartesian_2d(x.clone(), y.clone())?;
    for guide in guides {
        if let Guide::Band(from, to) = *guide {
            chart.draw_series([Rectangle::new(
                [(from, up.end), (to, up.start)],
                LANE.color().filled(),
            )])?;
        }
    }
    chart
        .configure_mesh()
        .bold_line_style(GRID.color().stroke_width(3))
        .axis_style(GRID.color().stroke_width(3))
        .set_all_tick_mark_size(px(3))
        .label_style(prose(MUTED))
        .x_desc(&x.title)
        .draw()?;
    canvas.draw_text(&y.title, &anchored(prose(MUTED), HPos::Left), (0, px(9)))?;

    let place = |point: &Point| chart.backend_coord(point);
    for guide in guides {
        let ends = match *guide {
            Guide::Upright(at) => [(at, up.start), (at, up.end)],
            Guide::Level(at) => [(across.start, at), (across.end, at)],
            Guide::Band(..) => continue,
        };
        stroke(canvas, ends.each_ref().map(place), TEXT.color(), 3)?;
    }
    // The baseline comes first, and is drawn last so that nothing hides it.
    for curve in curves.iter().rev() {
        let color = curve.look.color();
        stroke(
            canvas,
            curve.line.iter().map(place).collect::<Vec<_>>(),
            color,
            5,
        )?;
        for whisker in &curve.whiskers {
            stroke(canvas, whisker.each_ref().map(place), color, 4)?;
        }
        for point in &curve.markers {
            canvas::marker(canvas, curve.look, place(point))?;
        }
    }
    let level = |height: f64| place(&(across.end, height)).1;
    readings(canvas, curves, level, level(up.start))
}

/// Each value stands at its own height, or as near to it as the others allow.
fn readings(canvas: &Canvas, curves: &[Curve], level: impl Fn(f64) -> i32, bottom: i32) -> Drawn {
    let mut readings: Vec<(Look, &Reading)> = curves
        .iter()
        .filter_map(|curve| Some((curve.look, curve.reading.as_ref()?)))
        .collect();
    readings.sort_by(|a, b| b.1.nanos.total_cmp(&a.1.nanos));
    let left = px(WIDTH - READINGS_WIDTH);
    let style = anchored(prose(TEXT), HPos::Left);
    let pitch = px(READING_HEIGHT);
    let mut highest = px(ABOVE);
    let mut lowest = readings
        .iter()
        .fold(bottom + pitch / 2, |lowest, _| lowest - pitch);
    for (index, (look, reading)) in readings.into_iter().enumerate() {
        let middle = level(reading.nanos).min(lowest).max(highest);
        if index == 0 {
            let heading = anchored(prose(MUTED), HPos::Left);
            canvas.draw_text(reading.name, &heading, (left + px(20), middle - pitch))?;
        }
        canvas::marker(canvas, look, (left + px(11), middle))?;
        canvas.draw_text(
            &figures::duration(reading.nanos),
            &style,
            (left + px(20), middle),
        )?;
        (highest, lowest) = (middle + pitch, lowest + pitch);
    }
    Ok(())
}
