//! How much memory a run's processes hold. It is read from /proc, so elsewhere it is nothing.
//!
//! A limit on address space would not do: sanitizers, Go, Node and Java reserve far more than they use.

use std::fs;

/// Reads a line such as `VmRSS:  1024 kB`.
fn bytes_in(file: &str, name: &str) -> Option<u64> {
    let text = fs::read_to_string(file).ok()?;
    let line = text.lines().find_map(|line| line.strip_prefix(name))?;
    line.split_whitespace().next()?.parse::<u64>().ok()?.checked_mul(1024)
}

pub fn half_the_machines() -> u64 {
    bytes_in("/proc/meminfo", "MemTotal:").map_or(u64::MAX, |total| total / 2)
}

fn descendants(of: u32) -> Vec<u32> {
    let (mut found, mut pending) = (Vec::new(), vec![of]);
    while let Some(process) = pending.pop() {
        for thread in fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten()
        {
            let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            pending
                .extend(children.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
        }
        found.push(process);
    }
    found
}

pub fn is_exceeded(supervisor: u32, limit: u64) -> bool {
    let processes = descendants(supervisor);
    let sum = |file: &str, name: &str| -> u64 {
        processes
            .iter()
            .filter_map(|process| bytes_in(&format!("/proc/{process}/{file}"), name))
            .sum()
    };
    // The first is quick to read, but counts a shared page once for each process.
    sum("status", "VmRSS:") > limit && sum("smaps_rollup", "Pss:") > limit
}
