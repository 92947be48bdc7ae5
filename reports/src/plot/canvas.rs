//! The drawing surface that all plots share: sizes, type and markers.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use unicode_width::UnicodeWidthChar;

use super::palette::{Ink, Look};
use crate::text::{one_line, unmarked};

/// The width of a small plot in pixels: a phone shows one at full size, and a desktop three.
pub const WIDTH: i32 = 360;
/// Plotters places things on whole units, so each pixel has several.
const UNITS_PER_PIXEL: i32 = 3;
pub const TYPE_SIZE: f64 = 11.5;
/// The widest that a monospaced letter, or the average digit, is in common fonts.
pub const LETTER_WIDTH: f64 = TYPE_SIZE * 0.61;

pub type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub type Drawn<T = ()> = Result<T, DrawingAreaErrorKind<std::io::Error>>;

pub const fn px(pixels: i32) -> i32 {
    pixels * UNITS_PER_PIXEL
}

/// The elements of a finished picture, without the `svg` element around them.
pub struct Picture {
    pub width: i32,
    pub height: i32,
    elements: String,
}

impl Picture {
    pub fn draw(width: i32, height: i32, paint: impl FnOnce(&Canvas) -> Drawn) -> Self {
        let mut svg = String::new();
        let size = (px(width).unsigned_abs(), px(height).unsigned_abs());
        paint(&SVGBackend::with_string(&mut svg, size).into_drawing_area())
            .expect("drawing into a string cannot fail");
        let inside = svg
            .split_once('>')
            .and_then(|(_, rest)| rest.trim_end().strip_suffix("</svg>"));
        let elements = inside
            .expect("plotters writes one svg element")
            .replace(" opacity=\"1\"", "");
        Self {
            width,
            height,
            elements,
        }
    }

    pub fn view_box(&self) -> String {
        format!("0 0 {} {}", px(self.width), px(self.height))
    }

    pub fn elements(&self) -> &str {
        &self.elements
    }
}

pub fn lettering(size: f64, ink: Ink) -> TextStyle<'static> {
    // Plotters divides every size by 1.24.
    let size = size * 1.24 * f64::from(UNITS_PER_PIXEL);
    FontDesc::new(FontFamily::SansSerif, size, FontStyle::Normal).color(&ink.color())
}

pub fn prose(ink: Ink) -> TextStyle<'static> {
    lettering(TYPE_SIZE, ink)
}

pub fn anchored(style: TextStyle<'static>, side: HPos) -> TextStyle<'static> {
    style.pos(Pos::new(side, VPos::Center))
}

pub fn marker(canvas: &Canvas, look: Look, (x, y): (i32, i32)) -> Drawn {
    let corners = look
        .outline()
        .iter()
        .map(|(right, down)| (x + px(*right) / 10, y + px(*down) / 10));
    canvas.draw(&Polygon::new(corners.collect::<Vec<_>>(), look.color()))
}

/// A line through points, `width` units wide.
pub fn stroke(
    canvas: &Canvas,
    points: impl Into<Vec<(i32, i32)>>,
    color: RGBColor,
    width: u32,
) -> Drawn {
    canvas.draw(&PathElement::new(points, color.stroke_width(width)))
}

/// Shortens a name in the middle, since names differ at either end.
pub fn fitted(name: &str, columns: usize) -> String {
    fn take(letters: impl Iterator<Item = char>, mut columns: usize) -> Vec<char> {
        let fits = |letter: &char| {
            columns
                .checked_sub(letter.width().unwrap_or(1))
                .map(|left| columns = left)
                .is_some()
        };
        letters.take_while(fits).collect()
    }
    let name = one_line(&unmarked(name));
    if take(name.chars(), columns).len() == name.chars().count() {
        return name;
    }
    let head = take(name.chars(), columns / 3);
    let tail = take(name.chars().rev(), columns.saturating_sub(columns / 3 + 1));
    head.into_iter()
        .chain(['…'])
        .chain(tail.into_iter().rev())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::fitted;

    #[test]
    fn long_names_lose_their_middle() {
        assert_eq!(fitted("uring", 5), "uring");
        assert_eq!(
            fitted("uring:files=on,nowait=off", 18),
            "uring:…,nowait=off"
        );
        assert_eq!(fitted("環環環環環環環環", 9), "環…環環");
    }
}
