//! Colours and marker shapes. Plots are drawn in the light colours; CSS swaps in the dark ones.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use plotters::style::RGBColor;

use crate::{Measurement, Report, Workload, text};

#[derive(Clone, Copy)]
pub struct Ink {
    light: u32,
    dark: u32,
}

impl Ink {
    const fn new(light: u32, dark: u32) -> Self {
        Self { light, dark }
    }

    pub fn color(self) -> RGBColor {
        let [_, red, green, blue] = self.light.to_be_bytes();
        RGBColor(red, green, blue)
    }
}

pub const TEXT: Ink = Ink::new(0x1B2230, 0xE6E9EF);
pub const MUTED: Ink = Ink::new(0x5B6577, 0x9BA5B7);
pub const GRID: Ink = Ink::new(0xE2E6EC, 0x2E3543);
pub const LANE: Ink = Ink::new(0xF1F3F7, 0x222834);
pub const PAPER: Ink = Ink::new(0xFFFFFF, 0x181D26);

/// Green and red are kept for verdicts. Most of these are Okabe and Ito's or Paul Tol's, which are
/// made for colour-blind readers.
const SUBJECT_INKS: [Ink; 8] = [
    Ink::new(0x0072B2, 0x3D9BE0),
    Ink::new(0xE69F00, 0xF0B429),
    Ink::new(0x8E5BD9, 0xAE8BF2),
    Ink::new(0x737B88, 0xB4BAC4),
    Ink::new(0xCC79B7, 0xE08FCD),
    Ink::new(0x56AEE9, 0xA5D0F7),
    Ink::new(0x8C6D31, 0xB8975A),
    Ink::new(0x332288, 0x6F72F0),
];

/// Marker outlines around the origin, in tenths of a pixel. They tell subjects apart without colour.
const SHAPES: [&[(i32, i32)]; 5] = [
    &[
        (-17, -42),
        (17, -42),
        (42, -17),
        (42, 17),
        (17, 42),
        (-17, 42),
        (-42, 17),
        (-42, -17),
    ],
    &[(0, -53), (53, 0), (0, 53), (-53, 0)],
    &[(0, -53), (53, 40), (-53, 40)],
    &[(-38, -38), (38, -38), (38, 38), (-38, 38)],
    &[(0, 53), (53, -40), (-53, -40)],
];

/// These have the same look in every report.
const REGULARS: [&str; 4] = ["poll", "uring", "threads", "tokio"];

/// How one subject is drawn.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Look(usize);

impl Look {
    fn ink(self) -> usize {
        self.0 % SUBJECT_INKS.len()
    }

    pub fn color(self) -> RGBColor {
        SUBJECT_INKS[self.ink()].color()
    }

    pub fn outline(self) -> &'static [(i32, i32)] {
        SHAPES[self.0 % SHAPES.len()]
    }

    /// The classes that draw this marker in a page.
    pub fn classes(self) -> String {
        format!("key ink{} shape{}", self.ink(), self.0 % SHAPES.len())
    }
}

/// A subject's figures on one workload, under its plain name and in its look.
pub struct Entry<'a> {
    pub name: String,
    pub look: Look,
    pub measurement: &'a Measurement,
}

/// Gives each subject one look for the whole page.
pub struct Palette(HashMap<String, Look>);

impl Palette {
    pub fn new(reports: &[Report]) -> Self {
        let workloads = reports.iter().flat_map(|report| &report.workloads);
        let names = |workload| {
            text::named(workload)
                .into_iter()
                .map(|(name, _)| name)
                .collect()
        };
        let companies: Vec<Vec<String>> = text::unique(workloads.map(names));
        let subjects = text::unique(companies.iter().flatten());
        let regulars = (0..)
            .zip(REGULARS)
            .filter(|(_, name)| subjects.iter().any(|subject| subject == name));
        let mut looks: HashMap<String, Look> = regulars
            .map(|(index, name)| (name.to_owned(), Look(index)))
            .collect();
        let mut taken: HashSet<usize> = looks.values().map(|look| look.0).collect();
        for subject in subjects {
            if looks.contains_key(subject) {
                continue;
            }
            // With more subjects than colours, those that share a plot come first.
            let neighbours = companies
                .iter()
                .filter(|company| company.contains(subject))
                .flatten();
            let near: HashSet<usize> = neighbours
                .filter_map(|name| Some(looks.get(name)?.ink()))
                .collect();
            let clashes =
                |look: &Look| near.len() < SUBJECT_INKS.len() && near.contains(&look.ink());
            let look = (0..)
                .map(Look)
                .find(|look| !taken.contains(&look.0) && !clashes(look))
                .expect("looks never run out");
            taken.insert(look.0);
            looks.insert(subject.clone(), look);
        }
        Self(looks)
    }

    /// By the spelling that [`text::named`] gives.
    pub fn look(&self, subject: &str) -> Look {
        self.0[subject]
    }

    /// A workload's subjects, as they are shown.
    pub fn entries<'a>(&self, report: &Report, workload: &'a Workload) -> Vec<Entry<'a>> {
        let subjects = report.subjects_of(workload).into_iter();
        subjects
            .zip(text::named(workload))
            .map(|(name, (key, measurement))| Entry {
                name,
                look: self.look(&key),
                measurement,
            })
            .collect()
    }
}

/// The rules for plots and for the markers beside names.
pub fn css() -> String {
    let mut light = String::from(
        "svg text[font-family=sans-serif]{font-family:system-ui,sans-serif}\
         svg polyline{stroke-linejoin:round}",
    );
    let mut dark = String::new();
    for (index, ink) in SUBJECT_INKS.iter().enumerate() {
        let _ = write!(light, ".ink{index}{{color:#{:06X}}}", ink.light);
        let _ = write!(dark, ".ink{index}{{color:#{:06X}}}", ink.dark);
    }
    for (index, outline) in SHAPES.iter().enumerate() {
        let corner = |(x, y): &(i32, i32)| format!("{}% {}%", 50 + x * 50 / 53, 50 + y * 50 / 53);
        let corners: Vec<String> = outline.iter().map(corner).collect();
        let _ = write!(
            light,
            ".shape{index}{{clip-path:polygon({})}}",
            corners.join(",")
        );
    }
    for ink in [TEXT, MUTED, GRID, LANE, PAPER].iter().chain(&SUBJECT_INKS) {
        for paint in ["fill", "stroke"] {
            let _ = write!(
                dark,
                "[{paint}='#{:06X}']{{{paint}:#{:06X}}}",
                ink.light, ink.dark
            );
        }
    }
    format!("{light}@media screen and (prefers-color-scheme:dark){{{dark}}}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hue(color: u32) -> f64 {
        let [_, red, green, blue] = color.to_be_bytes().map(f64::from);
        (3f64.sqrt() * (green - blue))
            .atan2(2.0 * red - green - blue)
            .to_degrees()
    }

    #[test]
    fn no_subject_has_the_hue_of_a_verdict() {
        let css = include_str!("../page/page.css");
        let verdicts = ["--good: #", "--bad: #"].map(|name| css.split(name).skip(1));
        let verdicts = Vec::from_iter(verdicts.into_iter().flatten());
        assert_eq!(verdicts.len(), 4);
        for verdict in verdicts {
            let verdict = u32::from_str_radix(&verdict[..6], 16).unwrap();
            for subject in SUBJECT_INKS.iter().flat_map(|ink| [ink.light, ink.dark]) {
                let apart = (hue(subject) - hue(verdict)).rem_euclid(360.0);
                assert!(
                    (30.0..330.0).contains(&apart),
                    "{subject:06x} and {verdict:06x}"
                );
            }
        }
    }
}
