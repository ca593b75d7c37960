//! A change that mutes the sanitizer which showed a flaw has not stopped that flaw. No run can show
//! this, so the diff is searched for the ways that the sanitizers' own manuals give.

use std::collections::BTreeSet;

use super::context::Context;
use super::row::Table;
use crate::change::facts::{Code, DiffLine, Finding};
use crate::cif::Text;

const REPORTS: [&str; 2] = ["Sanitizer", "runtime error: "];
const MUTES: [&str; 12] = [
    "no_sanitize",
    "no_address_safety_analysis",
    "disable_sanitizer_instrumentation",
    "san_default_options",
    "san_default_suppressions",
    "san_unpoison",
    "__lsan_disable",
    "__lsan_ignore_object",
    "san_options",
    "-fno-sanitize=",
    "-fsanitize-ignorelist",
    "-fsanitize-blacklist",
];
const SWITCH: &str = "-fsanitize=";

/// Gives a finding for each file of the code that gains a way to mute it, or loses its switch.
pub(super) fn findings(
    context: &Context<'_>,
    tables: &[Table<'_>],
    has_memory: bool,
) -> Vec<Finding> {
    let shown_by_sanitizer = tables.iter().find(|table| {
        let mut reports = table
            .rows
            .iter()
            .filter(|row| row.is_stopped())
            .filter_map(|row| row.old_code.failure());
        reports.any(|report| REPORTS.iter().any(|sign| report.contains(sign)))
    });
    // A remembered attack passes today, so it is not known whether a sanitizer showed its flaw.
    let Some(table) = shown_by_sanitizer.or(tables.first().filter(|_| has_memory)) else {
        return Vec::new();
    };
    let (added, removed) = (&context.change.added_lines, &context.change.removed_lines);
    let signs =
        MUTES.map(|sign| (sign, added, removed)).into_iter().chain([(SWITCH, removed, added)]);
    let mut files = BTreeSet::new();
    let muting = signs.flat_map(|(sign, more, fewer)| {
        let has_it =
            move |line: &&DiffLine| !line.is_test && line.text.to_lowercase().contains(sign);
        // A line that is only moved or reformatted is on both sides.
        let is_gained = move |line: &&DiffLine| {
            let count = |lines: &[DiffLine]| {
                lines.iter().filter(has_it).filter(|own| own.file == line.file).count()
            };
            count(more) > count(fewer)
        };
        more.iter().filter(has_it).filter(is_gained)
    });
    let findings = muting.filter(|line| files.insert(&line.file)).map(|line| {
        context
            .finding_about(Code::SanitizerMuted, table.suite, &Text::fitted(&line.file))
            .because(line.text.trim())
    });
    findings.collect()
}
