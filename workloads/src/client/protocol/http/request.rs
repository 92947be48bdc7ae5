//! The request that every connection sends, and what its replies must be.

use std::fs::File;
use std::io::{self, Read};
use std::net::SocketAddr;
use std::path::Path;

use memchr::memmem::Finder;

use crate::Error;
use crate::error::Result;
use crate::workload::Http as Plan;

const LONGEST_BODY: u64 = 16 << 20;
const MOST_BYTES_OUT: u64 = 1 << 30;

pub struct Exchange {
    plan: Plan,
    pub request: Vec<u8>,
    pub keep_alive: bool,
    pub is_head: bool,
    pub expected: Option<Finder<'static>>,
}

impl Exchange {
    pub fn new(plan: &Plan, address: SocketAddr) -> Result<Self> {
        let body = plan.body.as_deref().map(read_body).transpose()?;
        let mut head = format!("{} {} HTTP/1.1\r\n", plan.method, plan.path);
        let mut add = |name: &str, value: &str| head.extend([name, ": ", value, "\r\n"]);
        if !(plan.headers.iter()).any(|(name, _)| name.eq_ignore_ascii_case("host")) {
            add("Host", &address.to_string());
        }
        plan.headers
            .iter()
            .for_each(|(name, value)| add(name, value));
        if !plan.keep_alive {
            add("Connection", "close");
        }
        if body.is_some() || matches!(plan.method, "POST" | "PUT" | "PATCH") {
            add(
                "Content-Length",
                &body.as_ref().map_or(0, Vec::len).to_string(),
            );
        }
        let request = [head.as_bytes(), b"\r\n", &body.unwrap_or_default()].concat();
        let out = request.len() as u64 * plan.demand.most_out();
        if out > MOST_BYTES_OUT {
            return Err(Error::Unsupported(format!(
                "the requests need {} MiB of buffers and the limit is 1GiB: lower `conns` or `pipeline`, or send a smaller `body`",
                out.div_ceil(1 << 20)
            )));
        }
        Ok(Self {
            plan: plan.clone(),
            request,
            keep_alive: plan.keep_alive,
            is_head: plan.method == "HEAD",
            expected: (plan.expect.as_ref()).map(|text| Finder::new(text).into_owned()),
        })
    }

    pub fn check_status(&self, status: u16) -> Result<()> {
        let Plan {
            method,
            path,
            statuses,
            ..
        } = &self.plan;
        if statuses.contains(&status) {
            return Ok(());
        }
        let wanted = match statuses.len() {
            1 => statuses.start.to_string(),
            _ => format!("{}xx", statuses.start / 100),
        };
        let remedy = match status {
            200..600 => format!("; if that is what you mean to measure, add status={status}"),
            _ => String::new(),
        };
        Err(Error::Failed(format!(
            "the server answered {method} {path} with status {status}, not {wanted}{remedy}"
        )))
    }
}

fn read_body(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        // A pipe or a device could block, or give each subject other bytes.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut body = Vec::new();
        match File::open(path)?
            .take(LONGEST_BODY + 1)
            .read_to_end(&mut body)? as u64
        {
            ..=LONGEST_BODY => Ok(body),
            _ => Err(io::Error::other("it is longer than the limit of 16MiB")),
        }
    };
    read().map_err(|error| {
        Error::Unsupported(format!(
            "`body` names the file to send, and {} cannot be sent: {error}",
            path.display()
        ))
    })
}
