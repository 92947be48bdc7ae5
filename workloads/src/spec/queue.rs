//! The options that describe the queue of one of our subjects.

use std::sync::LazyLock;

use ringmark_engine::RingOptions;
use ringmark_engine::spec::{Capability, Mode, QueueKind, QueueSpec};

use super::{Accepts, Entry, Parameter, Subject, Value, Values};

const SELECTOR: Parameter = Parameter::new(
    "selector",
    Accepts::Word(&["native", "portable", "kqueue-rules"]),
    "epoll called directly, the `polling` crate, or for tests an imitation of macOS",
)
.implied("native");
const DEPTH: Parameter = Parameter::new(
    "depth",
    Accepts::Count(RingOptions::MAX_DEPTH as u64),
    "The size of a batch of submissions",
)
.implied("256");
const KERNEL: Parameter = Parameter::new(
    "kernel",
    Accepts::Word(&["5.19", "6.1"]),
    "Use only that kernel's features",
);
const LEAN: Parameter = Parameter::new(
    "lean",
    Accepts::Word(&["calls", "batches", "restless"]),
    "For tests: `auto` takes this path from the start, or keeps changing",
);

/// The option that switches a capability of that queue.
fn switch(kind: QueueKind, capability: Capability) -> &'static Parameter {
    const MODES: [Mode; 3] = [Mode::Off, Mode::Auto, Mode::On];
    static SWITCHES: LazyLock<[[Parameter; 3]; Capability::ALL.len()]> = LazyLock::new(|| {
        Capability::ALL.map(|it| {
            MODES.map(|default| {
                let accepts = match default {
                    Mode::Auto => Accepts::SwitchOrAuto,
                    _ => Accepts::Switch,
                };
                Parameter::new(it.name(), accepts, it.meaning()).implied(default.name())
            })
        })
    });
    &SWITCHES[capability as usize][kind.default_mode(capability) as usize]
}

/// The options that this queue has.
pub fn parameters(kind: QueueKind) -> Vec<&'static Parameter> {
    use QueueKind::{Mixed, Poll, Ring, Uring};
    let mut parameters = Vec::from_iter(matches!(kind, Poll | Mixed).then_some(&SELECTOR));
    parameters.extend(kind.all_it_has().map(|it| switch(kind, it)));
    parameters.extend((kind != Poll).then_some(&DEPTH));
    parameters.extend(matches!(kind, Uring | Ring | Mixed).then_some(&KERNEL));
    parameters.extend(matches!(kind, Uring | Ring).then_some(&LEAN));
    parameters
}

/// The queue, and every option that was given. A capability that the queue lacks may be turned off.
pub fn parse(kind: QueueKind, entry: &Entry, text: &str) -> Result<(QueueSpec, Values), String> {
    let mut table = entry.parameters.to_vec();
    table.extend(
        Capability::ALL
            .iter()
            .filter(|&&it| !kind.has(it))
            .map(|&it| switch(kind, it)),
    );
    let values = Values::parse(entry.name, &table, text)?;
    let mut queue = QueueSpec {
        selector: chosen(&values, &SELECTOR, &QueueSpec::SELECTORS),
        depth: values
            .given(&DEPTH)
            .then(|| values.get::<u64>(&DEPTH) as u32),
        kernel: chosen(&values, &KERNEL, &QueueSpec::KERNELS),
        lean: chosen(&values, &LEAN, &QueueSpec::LEANS),
        ..QueueSpec::new(kind)
    };
    for capability in Capability::ALL {
        let switch = switch(kind, capability);
        let given = values.value(switch.key).filter(|_| values.given(switch));
        let Some(Value::Switch(on)) = given else {
            continue;
        };
        if on && !kind.has(capability) {
            return Err(lacks(entry.name, switch));
        }
        queue = queue.with(capability, on);
    }
    if queue.given(Capability::Nowait).is_some() && !queue.uses(Capability::Files) {
        return Err("`nowait` changes nothing without the Files capability: drop files=off".into());
    }
    Ok((queue, values))
}

fn chosen<T: Copy>(
    values: &Values,
    parameter: &Parameter,
    words: &[(&'static str, T)],
) -> Option<T> {
    let given = values
        .value(parameter.key)
        .filter(|_| values.given(parameter))?;
    let found = words.iter().find(|(word, _)| given == Value::Word(word));
    Some(found.expect("the engine knows each word").1)
}

fn lacks(name: &str, switch: &Parameter) -> String {
    let able = Subject::catalogue()
        .filter(|entry| entry.parameters.iter().any(|it| it.help == switch.help));
    let able: Vec<_> = able.map(|entry| entry.name).collect();
    let (key, able) = (switch.key, able.join(", "));
    format!("{name} does not have the capability `{key}`; these do: {able}")
}
