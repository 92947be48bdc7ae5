//! A plot of one line for each subject.

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::axis::Axis;
use super::canvas::{self, Canvas, Drawn, Picture, WIDTH, anchored, prose, px, stroke};
use super::palette::{GRID, LANE, Look, MUTED, TEXT};

const HEIGHT: i32 = 236;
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

/// What is drawn behind the curves.
pub enum Guide {
    Upright(f64),
    Level(f64),
    Band(f64, f64),
}

pub fn draw(x: Axis, y: Axis, guides: &[Guide], curves: &[Curve]) -> Picture {
    Picture::draw(WIDTH, HEIGHT, |canvas| paint(canvas, x, y, guides, curves))
}

fn paint(canvas: &Canvas, x: Axis, y: Axis, guides: &[Guide], curves: &[Curve]) -> Drawn {
    let (across, up) = (x.range(), y.range());
    let mut chart = ChartBuilder::on(canvas)
        .margin_top(px(26))
        .margin_right(px(22))
        .x_label_area_size(px(38))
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
    Ok(())
}
