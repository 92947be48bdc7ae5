//! Words on a plot's curves, moved apart where they would overlap.

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::canvas::{self, Canvas, Drawn, LETTER_WIDTH, anchored, fitted, prose, px, stroke};
use super::curves::{ABOVE, BELOW, Curve, Point};
use super::palette::{PAPER, TEXT};
use crate::{figures, text};

/// The pixels from one label to the next.
pub const PITCH: i32 = 21;
const BOX_WIDTH: i32 = 76;
/// From a box to the marker that it reads.
const LEADER: i32 = 26;
/// From the plot to a name, with the marker between them.
const NAME_INDENT: i32 = 26;

type Place<'a> = &'a dyn Fn(&Point) -> (i32, i32);

/// Writes each curve's marked value in a box. Curves rise to the right, so the free room is up and to the left.
pub fn values(canvas: &Canvas, curves: &[Curve], place: Place, height: i32) -> Drawn {
    let marks = Vec::from_iter(curves.iter().map(|curve| place(&curve.markers[0])));
    let wanted = Vec::from_iter(marks.iter().map(|(_, y)| y - px(PITCH)));
    for ((curve, mark), middle) in curves.iter().zip(marks).zip(spread(&wanted, height)) {
        let (right, color) = (mark.0 - px(LEADER), curve.look.color());
        let left = right - px(BOX_WIDTH);
        stroke(canvas, [(right, middle), mark], color, 2)?;
        let corners = [(left, middle - px(9)), (right, middle + px(9))];
        canvas.draw(&Rectangle::new(corners, PAPER.color().filled()))?;
        canvas.draw(&Rectangle::new(corners, color.stroke_width(3)))?;
        canvas::marker(canvas, curve.look, (left + px(10), middle))?;
        let value = figures::duration(curve.markers[0].1);
        let style = anchored(prose(TEXT), HPos::Left);
        canvas.draw_text(&value, &style, (left + px(20), middle))?;
    }
    Ok(())
}

/// The pixels that the names need beside a plot, up to two fifths of its picture.
pub fn room_for_names(curves: &[Curve], width: i32) -> i32 {
    let letters = |curve: &Curve| text::unmarked(&curve.subject).chars().count();
    let longest = curves.iter().map(letters).max().unwrap_or(0);
    (NAME_INDENT + (longest as f64 * LETTER_WIDTH) as i32 + 4).min(width * 2 / 5)
}

/// Names each curve, level with its end.
pub fn names(
    canvas: &Canvas,
    curves: &[Curve],
    place: Place,
    [left, right, height]: [i32; 3],
) -> Drawn {
    let ends = curves.iter().filter_map(|curve| curve.line.last());
    let wanted = Vec::from_iter(ends.map(|end| place(end).1));
    let columns = (f64::from(right - left - NAME_INDENT) / LETTER_WIDTH) as usize;
    for (curve, middle) in curves.iter().zip(spread(&wanted, height)) {
        canvas::marker(canvas, curve.look, (px(left + 15), middle))?;
        let style = anchored(prose(TEXT), HPos::Left);
        let at = (px(left + NAME_INDENT), middle);
        canvas.draw_text(&fitted(&curve.subject, columns), &style, at)?;
    }
    Ok(())
}

/// Heights in the same order as the wanted ones, a pitch apart and within the plot. They give way upwards.
fn spread(wanted: &[i32], height: i32) -> Vec<i32> {
    let mut from_the_top = Vec::from_iter(0..wanted.len());
    from_the_top.sort_by_key(|&index| wanted[index]);
    let mut heights = wanted.to_vec();
    let mut lowest = px(height - BELOW - PITCH / 2);
    for &index in from_the_top.iter().rev() {
        heights[index] = heights[index].min(lowest);
        lowest = heights[index] - px(PITCH);
    }
    let mut highest = px(ABOVE + PITCH / 2);
    for &index in &from_the_top {
        heights[index] = heights[index].max(highest);
        highest = heights[index] + px(PITCH);
    }
    heights
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_keep_their_order_their_distance_and_the_plot() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in (1..13).cycle().take(200) {
            let (height, around) = (340, random.i32(0..px(340)));
            let mut wanted = Vec::from_iter((0..count).map(|_| around + random.i32(-60..60)));
            wanted.sort_unstable();
            let heights = spread(&wanted, height);
            assert!(heights.windows(2).all(|it| it[1] - it[0] >= px(PITCH)));
            assert!(heights[0] > px(ABOVE) && heights[count - 1] < px(height - BELOW));
        }
    }
}
