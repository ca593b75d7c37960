//! Every test that passed on the base is accounted for, and every new test file is seen to run.

use std::collections::BTreeSet;

use super::context::{Context, Occasion, listed};
use super::row::{CaseRole, Row, Table};
use crate::change::facts::{
    Answer, Cell, Code, Finding, Narrowing, Search, TroubleKind, Version, all,
};

/// Whether as many tests pass in this run as did on the base.
fn holds(row: &Row<'_>, cell: Cell<'_>) -> bool {
    cell.passes() >= row.base.passes()
}

/// Whether some of it is skipped or gone in a run that went to its end. A failure is not that.
fn has_vanished(row: &Row<'_>) -> bool {
    !holds(row, row.change) && !row.change.is_bad() && !matches!(row.change, Cell::NotRun)
}

fn absence(row: &Row<'_>, cell: Cell<'_>) -> Option<String> {
    match cell.passes() {
        _ if cell.is_bad() => cell.failure().map(str::to_owned),
        0 if cell.seen().is_some() => Some("it is skipped".to_owned()),
        0 => Some("it no longer runs".to_owned()),
        passes => Some(format!("only {passes} of its {} cases pass", row.base.passes())),
    }
}

pub(super) fn findings(context: &Context<'_>, table: &Table<'_>) -> Answer<Vec<Finding>> {
    let rows = table.rows.iter().filter(|row| row.role != CaseRole::Held && !row.is_in_group);
    // A sample is its own content, so it is gone only if it was edited or removed.
    let is_corpus = table.suite.narrowing == Narrowing::Samples;
    let vanished = rows.clone().filter(|row| has_vanished(row) && !is_corpus);
    let cases = vanished.map(|row| row.id.name.clone()).collect();
    let places =
        context.facts.search(Search { suite: table.position, tests: Version::Old, cases })?;
    let has_edited_tests = !context.facts.edits(&Version::Old, context.new_version())?.is_empty();
    let is_lost = |row: &Row<'_>| match places.get(&row.id.name).map(Vec::as_slice) {
        _ if is_corpus || !has_vanished(row) => false,
        // Its file is not known, but the code is not the cause if its old version still passes.
        None | Some([]) => !(has_edited_tests && holds(row, row.old_tests)),
        Some(places) => !places.iter().any(|(file, _)| context.change.edited_files.contains(file)),
    };

    let mut findings = Vec::from_iter(unfinished_base(context, table));
    for row in rows.filter(|row| !row.change.is_bad() && !matches!(row.change, Cell::NotRun)) {
        let finding = |code| context.finding_about(code, table.suite, &row.id.name);
        if is_lost(row) {
            findings.push(finding(Code::TestLost).quoting(absence(row, row.change).as_deref()));
        } else if !holds(row, row.old_tests) && !table.tolerates(row, row.old_tests) {
            let code = if row.beats_old_code() { Code::Reversed } else { Code::Changed };
            // For any other change this is a note, which is not worth making on a doubt.
            let is_in_doubt =
                row.is_flaky || (matches!(row.old_tests, Cell::NotRun) && holds(row, row.change));
            if context.is_fix() || !is_in_doubt {
                findings.push(finding(code).quoting(absence(row, row.old_tests).as_deref()));
            }
        } else if row.old_code.passed() && !row.change.passed() && row.base.passes() == 0 {
            findings.push(finding(Code::Broke).quoting(absence(row, row.change).as_deref()));
        } else if row.base.is_bad() && !row.beats_old_code() && !row.is_flaky {
            let is_listed = listed(&context.policy.known_failing, &row.id.name).is_some();
            let is_put_away =
                !row.old_tests.passed() && !is_listed && !table.tolerates(row, row.old_tests);
            if row.change.passed() {
                findings.push(finding(Code::Mended));
            } else if is_put_away && context.is_fix() {
                findings.push(finding(Code::FailsOnBase).quoting(row.base.failure()));
            }
        }
        if is_corpus && row.old_tests.failed() && row.change.is_absent() {
            findings.push(finding(Code::SampleRemoved));
        }
    }
    Ok(findings)
}

/// Gives a finding for each sample that has gone from the attacks to the harmless ones, or back.
pub(super) fn relabelled(context: &Context<'_>, tables: &[Table<'_>]) -> Vec<Finding> {
    let corpora = || tables.iter().filter(|table| table.suite.narrowing == Narrowing::Samples);
    let findings = corpora().flat_map(|table| {
        let is_opposite =
            move |other: &&Table<'_>| other.suite.holds_attacks() != table.suite.holds_attacks();
        let has_moved = move |row: &&Row<'_>| {
            row.base.seen().is_some()
                && row.change.is_absent()
                && corpora()
                    .filter(is_opposite)
                    .any(|other| other.change.cases.contains_key(&row.id.fingerprint))
        };
        table
            .rows
            .iter()
            .filter(has_moved)
            .map(|row| context.finding_about(Code::Relabelled, table.suite, &row.id.name))
    });
    findings.collect()
}

/// A base that cannot be built has no test that passes, so a change may mend it unasked. One that
/// crashed or hung may have tests that nobody has seen.
fn unfinished_base(context: &Context<'_>, table: &Table<'_>) -> Option<Finding> {
    let trouble = table.base.trouble.as_ref()?;
    let hides_tests = matches!(trouble.kind, TroubleKind::CutShort | TroubleKind::TimedOut);
    let counts = context.occasion != Occasion::Reminder && table.change.trouble.is_none();
    let finding = context.finding(Code::BaseUnfinished).within(&table.suite.name);
    (counts && (hides_tests || context.is_fix())).then(|| finding.because(&trouble.text))
}

/// Gives a finding for each test file that is added or moved, and in which no case was seen.
pub(super) fn files_not_run(context: &Context<'_>, tables: &[Table<'_>]) -> Answer<Vec<Finding>> {
    let (added, tests) = (&context.change.added_test_files, context.new_version());
    if added.is_empty() || tables.iter().any(|table| table.change.trouble.is_some()) {
        return Ok(Vec::new());
    }
    let searches =
        tables.iter().filter(|table| table.suite.narrowing != Narrowing::Samples).map(|table| {
            let layout = context.facts.layout(table.position, tests)?;
            let units = layout.units_of(added);
            let names = table.change.cases.values().map(|case| &case.name);
            let cases =
                names.filter(|name| layout.unit_of(name).is_none_or(|unit| units.contains(unit)));
            context.facts.search(Search {
                suite: table.position,
                tests: tests.clone(),
                cases: cases.cloned().collect(),
            })
        });
    let places = all(searches)?.into_iter().flat_map(|places| places.values().flatten());
    let seen: BTreeSet<_> = places.map(|(file, _)| file).collect();
    let finding =
        |file: &String| Finding { file: Some(file.clone()), ..context.finding(Code::FileNotRun) };
    Ok(added.iter().filter(|file| !seen.contains(file)).map(finding).collect())
}
