//! The docs' commands are run, and their tables are held against the source.
//!
//! A page's `sh` blocks run in order in one shell. An `<!-- output -->` block must be part of what
//! they print. `<!-- not run: why -->` skips a block.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

/// These call node, jq, ssh-keygen or strace, which `cargo test` may not assume.
const NEED_TOOLS: [&str; 4] = ["README.md", "SECURITY.md", "docs/ci.md", "docs/guide-library.md"];

fn files_under(folder: &str) -> Vec<String> {
    let entries = fs::read_dir(format!("{ROOT}/{folder}")).unwrap().map(Result::unwrap);
    let files = entries.flat_map(|entry| {
        let path = format!("{folder}/{}", entry.file_name().display());
        if entry.path().is_dir() { files_under(&path) } else { vec![path] }
    });
    files.collect()
}

/// Returns how many blocks were run.
fn run_page(page: &str) -> usize {
    let (markdown, mut scripts, mut outputs) = (read(page), Vec::new(), Vec::new());
    let pieces: Vec<_> = markdown.split("```").collect();
    for pair in pieces.chunks_exact(2) {
        let (marker, (language, body)) =
            (pair[0].lines().last().unwrap(), pair[1].split_once('\n').unwrap());
        match language {
            _ if marker.starts_with("<!-- not run: ") => {}
            _ if marker == "<!-- output -->" => outputs.push(body),
            "sh" => scripts.push(body.to_owned()),

            "json" => drop(body.parse::<Value>().unwrap()),
            _ => {}
        }
    }
    // `set -e` overlooks a failure in the middle of an && list, so each block's status is checked too.
    let script = scripts.iter().map(|block| format!("{block}[ $? = 0 ]\n")).collect::<String>();
    let stand_ins = if page == "docs/test-tools.md" {
        read("tests/process/stand-ins.sh")
    } else {
        String::new()
    };
    let prelude = format!("set -euo pipefail; exec 2>&1\n{stand_ins}");
    let done = Workspace::new(&page.replace('/', "-")).bash(&format!("{prelude}\n{script}"));
    let printed = text(&done.stdout);
    assert!(done.status.success(), "{page}:\n{printed}");
    for output in outputs {
        assert!(
            printed.contains(output),
            "{page} shows\n{output}\nbut its commands print\n{printed}"
        );
    }
    scripts.len()
}

#[test]
fn the_commands_in_the_docs_work() {
    let pages = files_under("docs").into_iter().chain(["README.md".into(), "SPEC.md".into()]);
    let blocks: usize =
        pages.filter(|it| !NEED_TOOLS.contains(&&**it)).map(|it| run_page(&it)).sum();
    assert!(blocks > 0);
}

#[test]
#[ignore = "needs node, jq, ssh-keygen and strace; .ci/run installs them"]
fn the_commands_that_need_other_tools_work() {
    for page in NEED_TOOLS {
        assert!(run_page(page) > 0);
    }
}

#[test]
fn every_code_is_documented() {
    let (page, source) = (
        read("docs/codes.md") + &read("SPEC.md"),
        files_under("src").iter().map(read).collect::<String>(),
    );
    let spellings =
        source.lines().filter_map(|line| line.split_once(" = \"")?.1.strip_suffix("\","));
    let codes: Vec<_> =
        spellings.filter(|it| it.bytes().all(|it| it.is_ascii_uppercase() || it == b'_')).collect();
    assert!(codes.contains(&"ROOT_MISMATCH"));
    for code in codes {
        assert!(page.contains(&format!("`{code}`")), "{code}");
    }
}

#[test]
fn every_limit_is_documented_with_its_value() {
    let workspace = Workspace::new("limits");
    workspace.write("request", &call("describe_policy", json!({})));
    let reply: Value =
        serde_json::from_slice(&workspace.bash("immune-forge < request").stdout).unwrap();
    let (policy, page) = (
        reply["result"]["structuredContent"].as_object().unwrap(),
        read("SPEC.md").replace(',', ""),
    );
    let limits: Vec<_> = policy.iter().filter(|(name, _)| name.starts_with("max")).collect();
    assert_eq!(limits.len(), page.matches("| `max").count());
    for (name, value) in limits {
        assert!(page.contains(&format!("| `{name}` | {value} ")), "{name}");
    }
}
