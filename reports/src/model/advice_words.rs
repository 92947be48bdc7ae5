//! The words of the advice that the page, Markdown and the terminal share.

use super::{Advice, CapabilityAdvice, Recommendation, Setting, Situation};
use crate::figures;
use crate::text::{capitalized, unique};

/// What to write, for all the work that has one subject.
pub struct Step<'a> {
    pub title: String,
    pub rust: &'a str,
    pub own_loop: Vec<&'a str>,
}

impl Advice {
    pub(crate) const CLAIMS: &str = "The PHP Ring API RFC chose its defaults from these findings. Each is checked in the \
        RFC's own configuration, with ringmark's shortcuts off, so its figure can differ from those of the advice.";
    pub const INTERVALS: &str = "Each range in brackets has 95% confidence.";

    /// The recommendations, the user's own work first.
    pub fn in_order(&self) -> Vec<&Recommendation> {
        let mut picks = Vec::from_iter(&self.queues);
        picks.sort_by_key(|it| it.rank);
        picks
    }

    pub fn steps(&self) -> Vec<Step<'_>> {
        let picks = self.in_order();
        let step = |rust| {
            let picks = || {
                picks
                    .iter()
                    .filter(move |it| it.rust.as_deref() == Some(rust))
            };
            let works = Vec::from_iter(picks().map(|it| format!("for {}", it.title)));
            Some(Step {
                title: format!(
                    "To use {} {}:",
                    picks().next()?.name.as_ref()?,
                    crate::text::list(&works)
                ),
                rust,
                own_loop: unique(picks().flat_map(|it| &it.own_loop).map(String::as_str)),
            })
        };
        let distinct = unique(picks.iter().filter_map(|it| it.rust.as_deref()));
        distinct.into_iter().filter_map(step).collect()
    }

    pub fn capabilities_in_short(&self) -> String {
        match self.capabilities.iter().filter(|it| it.is_forced()).count() {
            0 => "Leave the Ring's capabilities as they are: none was proved to gain clearly by being forced.".into(),
            count => format!("Forcing beats the default for {count} of the Ring's capabilities."),
        }
    }
}

impl Recommendation {
    /// Such as "For sockets alone, use epoll."
    pub fn answer(&self) -> String {
        match &self.name {
            Some(name) => format!("For {}, use {name}.", self.title),
            None => format!("For {}, there is no advice.", self.title),
        }
    }

    /// The answer and its reason.
    pub fn sentences(&self) -> String {
        format!("{} {}", self.answer(), self.reason)
    }

    /// The workload of all its loads, if they have one.
    fn workload(&self) -> Option<&str> {
        let first = &self.loads.first()?.title;
        let is_shared = |it: &Situation| it.title == *first && it.load.is_some();
        self.loads.iter().all(is_shared).then_some(first)
    }

    /// What stands over its loads.
    pub fn heading(&self) -> String {
        let workload = self.workload().map(|it| format!(": {it}"));
        capitalized(&self.title) + &workload.unwrap_or_default()
    }

    /// What sets one of its loads apart, under that heading.
    pub fn label(&self, situation: &Situation) -> String {
        match (&situation.load, self.workload()) {
            (Some(load), Some(_)) => format!("At {load}"),
            (Some(load), None) => format!("{}, at {load}", situation.title),
            (None, _) => situation.title.clone(),
        }
    }
}

impl Situation {
    /// Such as `106k requests/s`.
    pub fn speed(&self) -> String {
        let rate = figures::rate(self.per_second.unwrap_or(f64::NAN));
        format!("{rate} {}/s", self.unit)
    }

    pub fn choice(&self) -> String {
        (self.name.as_ref()).map_or("Too little is known".into(), |name| format!("Use {name}"))
    }
}

impl CapabilityAdvice {
    pub fn is_forced(&self) -> bool {
        self.setting != self.default && self.setting != Setting::Undecided
    }

    /// What to do with it.
    pub fn verdict(&self) -> &'static str {
        match (self.setting, self.is_forced()) {
            (Setting::On, true) => "force on",
            (Setting::Off, true) => "force off",
            (Setting::On, false) => "leave on",
            (Setting::Off, false) => "leave off",
            (Setting::Auto, _) => "leave on auto",
            (Setting::Undecided, _) => "not proved",
        }
    }
}
