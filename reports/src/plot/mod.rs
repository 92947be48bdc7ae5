//! The plots, drawn by plotters as SVG.

mod axis;
mod canvas;
mod curves;
mod labels;
pub mod palette;
mod ratios;
pub mod sheet;
pub mod sweep;
pub mod tail;
pub mod timeline;
pub mod workload;

use axis::{Axis, time_label};
pub use canvas::{Picture, WIDTH};
use curves::{Curve, Guide, LABEL_HEIGHT};
use palette::Look;
pub use ratios::Lane;

/// A plot with the words around it.
pub struct Figure {
    pub title: String,
    pub picture: Picture,
    /// Empty when the plot names its subjects itself.
    pub legend: Vec<(String, Look)>,
}

impl Figure {
    /// `None` when no lane has a ratio.
    pub fn ratios(title: String, lanes: &[Lane]) -> Option<Self> {
        let picture = ratios::draw(
            lanes,
            "cost as a multiple of the baseline’s (left is better)",
        )?;
        Some(Self {
            title,
            picture,
            legend: Vec::new(),
        })
    }

    fn curves(title: &str, x: Axis, y: Axis, guides: &[Guide], curves: Vec<Curve>) -> Self {
        let picture = curves::draw(x, y, guides, &curves);
        let legend = curves
            .into_iter()
            .map(|curve| (curve.subject, curve.look))
            .collect();
        Self {
            title: title.into(),
            picture,
            legend,
        }
    }
}

/// A vertical axis of times that holds every curve. `None` when they have no points.
fn time_axis(quantity: &str, curves: &[Curve]) -> Option<Axis> {
    let times = curves
        .iter()
        .flat_map(|curve| curve.line.iter().chain(&curve.markers))
        .map(|(_, time)| *time);
    let axis = Axis::logarithmic(&format!("{quantity} (log scale)"), times)?;
    Some(axis.with_round_ticks(LABEL_HEIGHT, time_label))
}
