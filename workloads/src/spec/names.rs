//! Subjects and workloads in a reader's words. A name holds every option that is not at its default.

use ringmark_engine::spec::{Capability, QueueKind, QueueSpec};

use super::{Accepts, Parameter, Subject, SubjectKind, Value, Workload, queue};

impl Parameter {
    /// The value in the parameter's words, such as `1,000 connections`.
    pub(super) fn say(&self, value: &Value) -> String {
        let (spelled, key) = (value.to_string(), self.key.replace('-', " "));
        if let Some((_, words)) = self.choices.iter().find(|(choice, _)| *choice == spelled) {
            return (*words).into();
        }
        match (self.words, value) {
            (None, Value::Switch(true)) => key,
            (None, Value::Switch(false)) => format!("no {key}"),
            (None, _) => format!("{key} {}", value.in_words()),
            (Some(_), Value::Percent(_)) if matches!(self.accepts, Accepts::Rate(_)) => {
                format!("at {spelled} of full load")
            }
            (Some(words), _) => words
                .replace("{s}", if *value == Value::Count(1) { "" } else { "s" })
                .replace("{}", &value.in_words()),
        }
    }
}

impl Value {
    pub(super) fn in_words(&self) -> String {
        let spelled = self.to_string();
        match self {
            Self::Count(count) => grouped(*count),
            Self::Size(_) | Self::Time(_) => match spelled.find(char::is_alphabetic) {
                Some(at) => format!("{} {}", &spelled[..at], spelled[at..].replace('u', "µ")),
                None => format!("{spelled} B"),
            },
            _ => spelled,
        }
    }
}

fn grouped(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}

impl Workload {
    /// Its plain name, such as `TCP, 64 connections`. No other workload has the same.
    pub fn title(&self) -> String {
        self.title_without("")
    }

    /// The name that it shares with those that differ from it in that parameter alone.
    pub fn title_without(&self, key: &str) -> String {
        let mut title = self.definition.title.to_owned();
        let mut details = Vec::new();
        for (parameter, given) in self.values.rows().filter(|(it, _)| it.key != key) {
            let Some(value) = given.cloned().or_else(|| parameter.default_value()) else {
                continue;
            };
            let place = format!("{{{}}}", parameter.key);
            if self.definition.title.contains(&place) {
                title = title.replace(&place, &parameter.say(&value));
            } else if given.is_some() || self.definition.concurrency == Some(parameter) {
                details.push(parameter.say(&value));
            }
        }
        details.insert(0, title);
        details.join(", ")
    }
}

impl Subject {
    /// Its plain name, such as `io_uring without multishot accept`. `backend` is what it ran on, if
    /// that is known, since a result is also read on other systems. An outside program goes by its command.
    pub fn title(&self, backend: &str) -> String {
        if let Some(command) = self.command() {
            return command.trim().into();
        }
        let (mut with, mut without, mut rest) = (Vec::new(), Vec::new(), Vec::new());
        for (capability, on) in self.switched() {
            if on { &mut with } else { &mut without }.push(capability.title().to_owned());
        }
        rest.extend(self.queue().into_iter().flat_map(settings));
        for (parameter, value) in self.values.clone().without_defaults().rows() {
            match value {
                Some(Value::Switch(on)) => {
                    if *on { &mut with } else { &mut without }
                        .push(parameter.say(&Value::Switch(true)));
                }
                Some(value) => rest.push(parameter.say(value)),
                None => {}
            }
        }
        let mut title = self.runs_on(backend);
        for (word, items, joint) in [("with", with, " and "), ("without", without, " or ")] {
            if !items.is_empty() {
                title += &format!(" {word} {}", items.join(joint));
            }
        }
        if !rest.is_empty() {
            title += &format!(" ({})", rest.join(", "));
        }
        title
    }

    /// What it is, and what each capability in its name means, in whole sentences.
    pub fn meaning(&self) -> String {
        let what = match self.kind() {
            SubjectKind::Exec => "A server that ringmark started and put under load",
            SubjectKind::Cmd => "A command that ringmark ran from start to end",
            kind => kind.entry().summary,
        };
        let capabilities = self.switched().map(|(capability, on)| {
            let (first, rest) = capability.meaning().split_at(1);
            format!(
                " It has {} switched {}. That capability means: {}{rest}.",
                capability.title(),
                if on { "on" } else { "off" },
                first.to_lowercase()
            )
        });
        format!("{what}.{}", capabilities.collect::<String>())
    }

    /// The capabilities that are not as they come.
    fn switched(&self) -> impl Iterator<Item = (Capability, bool)> {
        let queue = self.queue();
        Capability::ALL.into_iter().filter_map(move |capability| {
            let on = queue?.given(capability)?;
            (queue?.mode(capability) != queue?.kind.default_mode(capability))
                .then_some((capability, on))
        })
    }

    fn runs_on(&self, backend: &str) -> String {
        let SubjectKind::Ours(kind) = self.kind() else {
            return match self.kind() {
                SubjectKind::RawEpoll => "hand-written epoll loop",
                SubjectKind::RawUring => "hand-written io_uring loop",
                _ => self.name(),
            }
            .into();
        };
        match (kind, backend) {
            (QueueKind::Poll, "epoll") => "epoll",
            (QueueKind::Poll, _) => "Poll queue",
            (QueueKind::Uring, _) => "io_uring",
            (QueueKind::Threads, _) => "thread pool",
            (QueueKind::Iocp, _) => "IOCP",
            (QueueKind::Ring, "io_uring" | "threads") => return format!("Ring on {backend}"),
            (QueueKind::Ring, _) => "Ring",
            (QueueKind::Mixed, _) => "mixed queue",
        }
        .into()
    }
}

/// A queue's options that are no capability.
fn settings(spec: QueueSpec) -> Vec<String> {
    let plain = Capability::ALL
        .into_iter()
        .fold(spec, |spec, capability| spec.with(capability, None))
        .to_string();
    let spelling = ringmark_schema::spelling::Spelling::parse(&plain);
    let known = queue::parameters(spec.kind);
    let said = spelling.parameters().filter_map(|(key, value)| {
        let parameter = known.iter().find(|it| it.key == key)?;
        let value = parameter.parse(value).ok()?;
        (Some(&value) != parameter.default_value().as_ref()).then(|| parameter.say(&value))
    });
    said.collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn workloads_are_named_by_what_sets_them_apart() {
        for (spelling, title) in [
            ("socket", "TCP, 64 connections"),
            ("socket:conns=1,size=64", "TCP, 1 connection"),
            (
                "socket:conns=1k,family=unix,size=16k",
                "Unix sockets, 1,000 connections, 16 KiB messages",
            ),
            (
                "serve:rate=50%",
                "Echo server, 64 connections, at 50% of full load",
            ),
            (
                "http:path=/{s},method=post,keep-alive=off",
                "HTTP POST /{s}, 64 connections, no keep-alive",
            ),
        ] {
            assert_eq!(spelling.parse::<Workload>().unwrap().title(), title);
        }
    }

    #[test]
    fn subjects_are_named_by_what_ran() {
        for (spelling, backend, title) in [
            ("poll", "epoll", "epoll"),
            ("poll", "polling", "Poll queue"),
            ("uring:files=on", "", "io_uring"),
            (
                "uring:files=off,multishot-accept=off,fixed-files=on,depth=8,slow=5%",
                "",
                "io_uring with registered descriptors without offloaded files or multishot accept (depth 8, slowed by 5%)",
            ),
            ("exec: node a.js", "", "node a.js"),
        ] {
            assert_eq!(spelling.parse::<Subject>().unwrap().title(backend), title);
        }
    }

    #[test]
    fn every_parameter_shows_in_a_workloads_name() {
        let (mut workloads, mut titles) = (HashSet::new(), HashSet::new());
        for entry in Workload::catalogue() {
            for parameter in entry.parameters {
                let values = match parameter.accepts {
                    Accepts::Word(words) => words,
                    _ => &["on", "off", "2", "3", "8k", "3ms", "7%", "a: b", "404"],
                };
                for value in values {
                    let spelling = format!("{}:{}={value}", entry.name, parameter.key);
                    if let Ok(workload) = spelling.parse::<Workload>() {
                        let (is_new, title) =
                            (workloads.insert(workload.to_string()), workload.title());
                        assert!(!title.contains('{'), "{title}");
                        assert_eq!(titles.insert(title), is_new, "{spelling}");
                    }
                }
            }
        }
        assert!(titles.len() > 100);
    }
}
