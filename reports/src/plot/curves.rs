//! A plot of one line for each subject.

use plotters::coord::CoordTranslate;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::axis::Axis;
use super::canvas::{self, Canvas, Drawn, Picture, WIDTH, anchored, prose, px, stroke};
use super::palette::{Entry, GRID, LANE, Look, MUTED, TEXT};
use crate::Measurement;

const HEIGHT: i32 = 236;
pub const ABOVE: i32 = 26;
pub const BELOW: i32 = 38;
/// The room for the labels of the vertical axis.
pub const LEFT: i32 = 56;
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
}

impl Curve {
    pub fn new(subject: String, look: Look) -> Self {
        Self {
            subject,
            look,
            line: Vec::new(),
            markers: Vec::new(),
            whiskers: Vec::new(),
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

/// One curve for each subject that `trace` gives a line.
pub fn of(entries: &[Entry], trace: impl Fn(&Measurement, Curve) -> Option<Curve>) -> Vec<Curve> {
    let curves = entries
        .iter()
        .filter_map(|it| trace(it.measurement, Curve::new(it.name.clone(), it.look)));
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
    Picture::draw(WIDTH, HEIGHT, |canvas| {
        paint(canvas, [x, y], 22, guides, curves).map(|_| ())
    })
}

/// Leaves `right` pixels free beside the plot, and gives back the place of each point on the canvas.
pub fn paint(
    canvas: &Canvas,
    [x, y]: [Axis; 2],
    right: i32,
    guides: &[Guide],
    curves: &[Curve],
) -> Drawn<impl Fn(&Point) -> (i32, i32) + use<>> {
    let (across, up) = (x.range(), y.range());
    let mut chart = ChartBuilder::on(canvas)
        .margin_top(px(ABOVE))
        .margin_right(px(right))
        .x_label_area_size(px(BELOW))
        .y_label_area_size(px(LEFT))
        .build_cartesian_2d(x.clone(), y.clone())?;
    for guide in guides {
        if let Guide::Band(from, to) = *guide {
            chart.draw_series([Rectangle::new(
                [(from, up.end), (to, up.start)],
                LANE.color().filled(),
            )])?;
        }
    }
    if let Some(knee) = y.knee() {
        let corners = [(across.start, up.end), (across.end, knee)];
        chart.draw_series([Rectangle::new(corners, LANE.color().filled())])?;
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

    let coordinates = chart.as_coord_spec().clone();
    let place = |point: &Point| coordinates.translate(point);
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
    Ok(move |point: &Point| coordinates.translate(point))
}
