//! What a reader needs to know about the machine before trusting a figure elsewhere.

use sysinfo::System;

pub fn kernel() -> String {
    let wine = crate::wine().map(|wine| format!(" (Wine {wine})"));
    System::kernel_version().unwrap_or("unknown".into()) + &wine.unwrap_or_default()
}

pub fn cpu_model() -> Option<String> {
    let mut system = System::new().ok()?;
    system.refresh_cpu_list(sysinfo::CpuRefreshKind::nothing());
    Some(system.cpus().first()?.brand().trim().to_owned())
}

pub fn details(_cpu: usize) -> Vec<(&'static str, Option<String>)> {
    let total = memory().map(|it| format!("{} MiB", it.total_memory() >> 20));
    let backlog = backlog_limit().map(|limit| limit.to_string());
    vec![
        ("system", System::long_os_version().ok()),
        ("memory", total),
        ("listen backlog limit", backlog),
    ]
}

fn memory() -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    Some(system)
}

/// In bytes. On macOS it is all of it, since the rest is compressed to make room.
pub fn usable_memory() -> Option<u64> {
    memory().map(match cfg!(windows) {
        true => |it: System| it.available_memory(),
        false => |it: System| it.total_memory(),
    })
}

/// Threads count against none here, and a worker starts no processes.
pub fn process_limit() -> Option<crate::ProcessLimit> {
    None
}

/// Windows has no setting for it.
pub fn backlog_limit() -> Option<u64> {
    cfg_select! {
        windows => None,
        _ => sysctl::Sysctl::new("kern.ipc.somaxconn")
            .and_then(|limit: sysctl::Ctl| sysctl::Sysctl::value_string(&limit))
            .ok()
            .and_then(|limit| limit.parse().ok()),
    }
}
