//! `adopt`: remembers fixes from the project's past.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use immune_forge::change::{Command, Commit, PastFix, fitted, inert};

use super::opening::open_nearest;
use super::usage::Adopt;
use crate::execute::Executor;
use crate::git::Ask;
use crate::project::{Comparison, Project};
use crate::settings::Part;
use crate::system::output::{print, print_to_stderr};

/// A message with one of these may be that of a security fix.
const SIGNS: [&str; 26] = [
    "__proto__",
    "advisory",
    "backtrack",
    "bypass",
    "csrf",
    "cve-",
    "denial of service",
    " dos",
    "exploit",
    // GitHub gives this message to the fix of an advisory.
    "from fork",
    "ghsa-",
    "injection",
    "out of bounds",
    "out-of-bounds",
    "overflow",
    "pollution",
    "redos",
    "rustsec",
    "security",
    "smuggl",
    "ssrf",
    "traversal",
    "unsound",
    "use after free",
    "vulnerab",
    "xss",
];

pub fn adopt(options: &Adopt) -> Result<u8> {
    let judging = &options.judging;
    let comparison = Comparison::here(judging.running.base.as_deref())?;
    if options.commits.is_empty() {
        return list(&Project::open(&comparison, comparison.nearest_project()?)?, judging.json)
            .map(|()| 0);
    }
    let is_one_document = options.commits.len() == 1
        || judging.format.as_deref().is_none_or(|format| format == "markdown");
    ensure!(
        is_one_document,
        "this --format is a report of the whole ledger, so it goes with one commit"
    );
    let fixes = options
        .commits
        .iter()
        .map(|revision| past_fix(&comparison, revision))
        .collect::<Result<Vec<_>>>()?;
    let (project, mut exit_code) = (open_nearest(&comparison, &judging.held_out, None)?, 0);
    let mut executor = Executor::new(&project, &judging.running.options())?;
    let mut summary = Vec::new();
    for fix in &fixes {
        let whole =
            comparison.repository().git(&["log", "-1", "--format=%B", fix.commit.id()]).text()?;
        let message =
            options.message.clone().unwrap_or_else(|| fitted(&subject_with_advisories(&whole)));
        let done =
            executor.answer(&Command::Adopt(&judging.claim(Some(message), &project), fix))?;
        let own = judging.print(&done)?;
        exit_code = if exit_code == 0 { own } else { exit_code };
        summary.push((own == 0, format!("  {} {}\n", fix.commit, done.account.to_one_line())));
    }
    let (adopted, lines): (Vec<_>, String) = summary.into_iter().unzip();
    let summary = format!(
        "\nAdopted {} of {}:\n{lines}",
        adopted.iter().filter(|is_adopted| **is_adopted).count(),
        fixes.len()
    );
    match judging.json || judging.format.is_some() {
        true => print_to_stderr(&summary),
        false => print(&summary)?,
    }
    Ok(exit_code)
}

/// An advisory's id often stands only further down in a commit's message.
fn subject_with_advisories(message: &str) -> String {
    let subject = message.lines().next().unwrap_or_default();
    let words = message.split(|next: char| !next.is_ascii_alphanumeric() && next != '-');
    let is_id = |word: &&str| {
        ["CVE-", "GHSA-", "RUSTSEC-", "PYSEC-", "GO-20"].iter().any(|start| word.starts_with(start))
    };
    let ids =
        Vec::from_iter(BTreeSet::from_iter(words.filter(is_id).filter(|id| !subject.contains(id))));
    if ids.is_empty() { subject.to_owned() } else { format!("{subject} ({})", ids.join(", ")) }
}

fn past_fix(comparison: &Comparison, revision: &str) -> Result<PastFix> {
    let repository = comparison.repository();
    let commit = repository
        .commit(revision)
        .with_context(|| format!("{revision:?} names no commit here"))?;
    ensure!(
        repository.is_ancestor(&commit, &comparison.base),
        "{commit} is not in the base's history; for this branch's own fix, use `judge`"
    );
    let parent = repository.commit(&format!("{}^", commit.id()));
    let parent = parent.with_context(|| format!("{commit} has no parent here, so there is no code without it; a shallow clone needs `git fetch --unshallow`"))?;
    Ok(PastFix { commit, parent })
}

/// Lists the commits whose messages suggest a security fix, and that change both code and tests.
fn list(project: &Project<'_>, as_json: bool) -> Result<()> {
    let mut log = project.comparison.repository().git(&[
        "log",
        "-z",
        "--format=%x01%H %cs %s",
        "--name-only",
        "--diff-merges=first-parent",
        "--regexp-ignore-case",
        "--fixed-strings",
    ]);
    let log = log
        .args(SIGNS.map(|sign| format!("--grep={sign}")))
        .arg(project.comparison.base.id())
        .text()?;
    let has_inner_tests =
        project.settings.suites.iter().any(|suite| suite.runner.has_inner_tests());
    let candidates = log.split('\u{1}').filter_map(|record| {
        let (heading, files) = record.split_once('\0')?;
        let names: Vec<_> = files
            .trim_start()
            .split_terminator('\0')
            .map(|path| project.name_of(path.as_ref()))
            .collect();
        let changes = |part| names.iter().any(|name| project.settings.part_of(name) == part);
        let [id, date, subject] = heading.splitn(3, ' ').collect::<Vec<_>>().try_into().ok()?;
        let commit = Commit::new(id)?;
        let adds_inner_test = || {
            let patch = project
                .comparison
                .repository()
                .git(&[
                    "show",
                    "--format=",
                    "--diff-merges=first-parent",
                    "--no-color",
                    "--no-ext-diff",
                    id,
                    "--",
                    "*.rs",
                ])
                .text();
            patch.is_ok_and(|patch| {
                patch.lines().any(|line| line.starts_with('+') && line.contains("#[test]"))
            })
        };
        (changes(Part::Code) && (changes(Part::Tests) || (has_inner_tests && adds_inner_test())))
            .then_some((commit, date, subject))
    });
    let candidates: Vec<_> = candidates.collect();
    if as_json {
        let list: Vec<_> = candidates.iter().map(|(commit, date, subject)| serde_json::json!({ "commit": commit, "date": date, "message": inert(subject) })).collect();
        return print(&format!("{}\n", serde_json::json!({ "candidates": list })));
    }
    let lines: String = candidates
        .iter()
        .map(|(commit, date, subject)| format!("  {commit} {date} {:.100}\n", inert(subject)))
        .collect();
    print(&match lines.is_empty() {
        true => "No commit's message suggests a security fix with a test. You can still name one: immune-harness adopt COMMIT\n".to_owned(),
        false => format!("These may be security fixes, and each changes a test. Nothing was adopted.\n{lines}next: immune-harness adopt COMMIT...\n"),
    })
}
