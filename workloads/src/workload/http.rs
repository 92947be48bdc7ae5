//! `http`: the load client's requests to an HTTP server of the user's.

use std::ops::Range;
use std::path::PathBuf;

use super::{Definition, Plan, connections};
use crate::client::demand::{Demand, PIPELINE, RATE};
use crate::error::Result;
use crate::round::Round;
use crate::spec::Values;
use crate::{Accepts, Entry, Needs, Parameter, Summary, WorkloadKind};

const CONNS: Parameter = connections("conns", "Connections").spelled("64");
const PATH: Parameter = Parameter::new("path", Accepts::Text, "The path, with any query")
    .spelled("/")
    .words("{}");
const METHOD: Parameter = Parameter::new(
    "method",
    Accepts::Word(&["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]),
    "The request's method",
)
.implied("GET")
.words("{}");
const HEADER: Parameter = Parameter::new(
    "header",
    Accepts::Texts,
    "A header to send, as `Name: value`",
);
const BODY: Parameter = Parameter::new(
    "body",
    Accepts::Path,
    "A file to send as the body, of at most 16MiB",
);
const STATUS: Parameter = Parameter::new(
    "status",
    Accepts::Text,
    "The status of every reply, such as 404, or its class",
)
.implied("2xx");
const EXPECT: Parameter = Parameter::new(
    "expect",
    Accepts::Text,
    "Text that every reply's body must hold",
)
.words("expecting {}");
const KEEP_ALIVE: Parameter = Parameter::new(
    "keep-alive",
    Accepts::Switch,
    "Connections are reused; without it, each request makes its own",
)
.implied("on")
.choices(&[("off", "no keep-alive")]);

pub const DEFINITIONS: &[Definition] = &[Definition {
    entry: Entry {
        name: "http",
        summary: "An HTTP/1.1 request from ringmark's own client to an `exec:` server",
        parameters: &[
            &CONNS,
            &PATH,
            &METHOD,
            &HEADER,
            &BODY,
            &STATUS,
            &EXPECT,
            &KEEP_ALIVE,
            &PIPELINE,
            &RATE,
        ],
    },
    title: "HTTP {method} {path}",
    kind: WorkloadKind::Sockets,
    unit: "requests/s",
    concurrency: Some(&CONNS),
    plan: |values| Http::new(values).map(Plan::Http),
}];

#[derive(Clone, Debug)]
pub struct Http {
    pub demand: Demand,
    pub method: &'static str,
    pub path: String,
    pub headers: Vec<(String, String)>,
    /// It is not read here: a stored result names files that may be gone.
    pub body: Option<PathBuf>,
    pub statuses: Range<u16>,
    pub expect: Option<String>,
    pub keep_alive: bool,
}

type Refusable<T> = std::result::Result<T, String>;

impl Http {
    fn new(values: &Values) -> Refusable<Self> {
        let headers: Vec<String> = values.all(&HEADER);
        let plan = Self {
            demand: Demand::steady(values, &CONNS),
            method: values.get(&METHOD),
            path: path(values.get(&PATH))?,
            headers: headers
                .iter()
                .map(|text| header(text))
                .collect::<Refusable<_>>()?,
            body: values.optional(&BODY),
            statuses: statuses(&values.get::<String>(&STATUS))?,
            expect: values.optional(&EXPECT),
            keep_alive: values.get(&KEEP_ALIVE),
        };
        if plan.demand.pipeline > 1 && !plan.keep_alive {
            return Err(
                "`pipeline` needs keep-alive=on, as a connection would otherwise carry one request"
                    .into(),
            );
        }
        if plan.expect.is_some() && plan.method == "HEAD" {
            return Err(
                "`expect` looks in the body, and a reply to HEAD has none: drop one".into(),
            );
        }
        Ok(plan)
    }

    pub fn needs(&self) -> Needs {
        let mut needs =
            (self.demand).needs((self.demand.connections * self.demand.read_size()) as u64);
        needs.outside_only = true;
        needs
    }

    pub async fn run<R>(&self, _: &R, _: Round<'_>) -> Result<Summary> {
        unreachable!("`check_subject` lets no built-in subject through")
    }
}

fn path(text: String) -> Refusable<String> {
    if !text.starts_with('/') {
        return Err(format!(
            "`path` must begin with a slash, and {text:?} does not; leave out any scheme and host"
        ));
    }
    match text
        .chars()
        .find(|letter| !letter.is_ascii_graphic() || *letter == '#')
    {
        None => Ok(text),
        Some(letter) => {
            let escaped: String = letter
                .to_string()
                .bytes()
                .map(|byte| format!("%{byte:02X}"))
                .collect();
            Err(format!(
                "`path` cannot hold {letter:?}, which would break the request; write {escaped} for it"
            ))
        }
    }
}

fn header(text: &str) -> Refusable<(String, String)> {
    let refuse = |why: &str| Err(format!("the `header` {text:?} cannot be sent: {why}"));
    let Some((name, value)) = text.split_once(':') else {
        return refuse("write it as `Name: value`");
    };
    if text.contains(|letter: char| letter.is_control() && letter != '\t') {
        return refuse(
            "a line break or a control character would break the request; give `header` once for each",
        );
    }
    let (name, value) = (name.trim(), value.trim());
    let is_token =
        |letter: char| letter.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(letter);
    if name.is_empty() || !name.chars().all(is_token) {
        return refuse("its name must be one word of letters, digits and dashes");
    }
    match name.to_ascii_lowercase().as_str() {
        "content-length" | "transfer-encoding" => refuse("the length is that of `body`"),
        "connection" => refuse("use keep-alive=on or keep-alive=off"),
        "upgrade" => refuse("the client speaks only HTTP/1.1"),
        _ => Ok((name.into(), value.into())),
    }
}

fn statuses(text: &str) -> Refusable<Range<u16>> {
    let range = match text.to_ascii_lowercase().strip_suffix("xx") {
        Some(class) => (class.parse::<u8>().ok()).map(|class| (u16::from(class) * 100, 100)),
        None => text.parse().ok().map(|status| (status, 1)),
    };
    match range {
        Some((first @ 200..600, count)) => Ok(first..first + count),
        _ => Err(format!(
            "`status` takes a number from 200 to 599, or a class such as 3xx, not {text:?}"
        )),
    }
}
