//! `ringmark list`

use anyhow::Result;
use ringmark_workloads::{Entry, Parameter, Subject, Workload};
use serde_json::{Value, json};

use crate::exit::Exit;
use crate::terminal;

pub fn run(json: bool) -> Result<Exit> {
    terminal::print(&if json { as_json() } else { as_text() })?;
    Ok(Exit::Fine)
}

fn as_json() -> String {
    let option = |it: &&Parameter| json!({"key": it.key, "accepts": it.accepts.to_string(), "default": it.default, "help": it.help});
    let entry = |it: &Entry| json!({"name": it.name, "summary": it.summary, "options": it.parameters.iter().map(option).collect::<Value>()});
    let workloads: Value = Workload::catalogue().map(entry).collect();
    let subjects: Value = Subject::catalogue().map(entry).collect();
    format!(
        "{:#}\n",
        json!({"workloads": workloads, "subjects": subjects})
    )
}

fn as_text() -> String {
    let mut workloads = terminal::columns();
    for entry in Workload::catalogue() {
        workloads.add_row([entry.name, entry.summary]);
        workloads.add_rows(
            entry
                .parameters
                .iter()
                .map(|parameter| option_row(parameter, "  ")),
        );
    }
    // Subjects share most of their options, so each is explained once.
    let mut subjects = terminal::columns();
    let mut shared: Vec<&Parameter> = Vec::new();
    for entry in Subject::catalogue() {
        subjects.add_row([entry.name, entry.summary]);
        let keys: Vec<&str> = entry
            .parameters
            .iter()
            .map(|parameter| parameter.key)
            .collect();
        subjects.add_rows(
            (!keys.is_empty()).then(|| [String::new(), format!("  {}", keys.join(", "))]),
        );
        let new: Vec<_> = entry
            .parameters
            .iter()
            .filter(|it| !shared.contains(it))
            .collect();
        shared.extend(new);
    }
    let mut options = terminal::columns();
    options.add_rows(
        shared
            .into_iter()
            .map(|parameter| option_row(parameter, "")),
    );
    format!(
        "Workloads (-w name:key=value,key=value), each with one operation and its options\n{}\n\n\
         Subjects (-s name:key=value,key=value)\n{}\n\nOptions of subjects\n{}\n",
        workloads.trim_fmt(),
        subjects.trim_fmt(),
        options.trim_fmt(),
    )
}

fn option_row(parameter: &Parameter, indent: &str) -> [String; 2] {
    let Parameter {
        key, accepts, help, ..
    } = parameter;
    let default = parameter
        .default
        .map(|default| format!("={default}"))
        .unwrap_or_default();
    [
        format!("{indent}{key}{default}"),
        format!("{indent}{help} ({accepts})"),
    ]
}
