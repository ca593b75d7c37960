//! Notes that help to read a verdict. They are added once it is made, and change nothing in it.

use std::collections::BTreeSet;

use super::{quotes, sandbox};
use crate::change::facts::{Answer, Cell, Code, Finding, Narrowing, Outcome, Search, Version};
use crate::change::facts::{Weight, all};
use crate::change::records::Account;
use crate::change::rules::{Context, Findings, Row, Table};

const MAX_UNLOADED: usize = 5;
const MAX_LOCATED: usize = 50;

/// `findings` are those of the change that the account speaks of, if it speaks of one.
pub(crate) fn add_hints(
    account: &mut Account,
    context: &Context<'_>,
    findings: Option<&Findings<'_>>,
) -> Answer<()> {
    let mut notes = Vec::from_iter(sandbox::missing_layer(context));
    let is_overruled = context.change.proposed().is_some_and(|proposed| !proposed.are_in_force);
    if is_overruled && account.is_judgement() {
        notes.push(context.finding(Code::BaseSettings));
    }
    if let Some(findings) = findings {
        let context = &Context { change: findings.change, ..context.clone() };
        locate(context, account)?;
        notes.extend(findings.tables.iter().flat_map(|table| sandbox::findings(context, table)));
        notes.extend(quoted_inputs(context, &findings.tables)?);
        if !findings.has_beaten_baseline() {
            notes.extend(findings.tables.iter().flat_map(|table| unloaded(context, table)));
            notes
                .extend(all(findings.tables.iter().map(|table| unmoved(context, table)))?.concat());
        }
    }
    account.add_notes(notes);
    Ok(())
}

/// Gives each finding that calls for action the place of its test, so that it can be annotated.
fn locate(context: &Context<'_>, account: &mut Account) -> Answer<()> {
    for (position, suite) in context.ordinary_suites() {
        let is_wanted = |finding: &&mut Finding| {
            finding.weight > Weight::Note
                && finding.case.is_some()
                && finding.suite.as_ref() == Some(&suite.name)
        };
        let findings: Vec<_> =
            account.findings.iter_mut().filter(is_wanted).take(MAX_LOCATED).collect();
        let cases = findings.iter().filter_map(|finding| finding.case.clone()).collect();
        let tests = context.new_version().clone();
        let places = context.facts.search(Search { suite: position, tests, cases })?;
        for finding in findings {
            (finding.file, finding.line) =
                finding.case.as_ref().and_then(|case| places.get(case)?.first().cloned()).unzip();
        }
    }
    Ok(())
}

fn quoted_inputs(context: &Context<'_>, tables: &[Table<'_>]) -> Answer<Vec<Finding>> {
    let rows = || tables.iter().flat_map(|table| table.rows.iter().map(move |row| (table, row)));
    let units = all(rows().filter(|(table, row)| table.shows_flaw(row)).map(|(table, row)| {
        Ok(context
            .facts
            .layout(table.position, context.new_version())?
            .unit_of(&row.id.name)
            .cloned())
    }))?;
    if units.is_empty() {
        return Ok(Vec::new());
    }
    let units: Option<BTreeSet<_>> = units.into_iter().collect();
    let samples = rows()
        .filter(|(table, row)| table.suite.narrowing == Narrowing::Samples && row.is_stopped());
    let samples: Vec<_> = samples.map(|(_, row)| &*row.id.name).collect();
    let (added, removed) = (&context.change.added_lines, &context.change.removed_lines);
    let in_code = quotes::pointers(added, removed, &units.unwrap_or_default());
    Ok([in_code, quotes::of_samples(added, &samples)].concat())
}

/// Says what was seen of the tests that the change touches, where none of them shows a flaw.
fn unmoved(context: &Context<'_>, table: &Table<'_>) -> Answer<Vec<Finding>> {
    let edits = context.facts.edits(&Version::Old, context.new_version())?;
    let Some(on_old_code) = table
        .old_code
        .filter(|_| !matches!(table.suite.narrowing, Narrowing::Samples | Narrowing::Attacks))
    else {
        return Ok(Vec::new());
    };
    let (old, new) = (on_old_code.seconds, table.change.seconds);
    let is_unsafe =
        |file: &String| [".c", ".cc", ".cpp", ".h"].iter().any(|ending| file.ends_with(ending));
    let hint = if old > new * 2.0 + 1.0 {
        Some(format!(
            "but they took {old:.1} s there, and the whole suite {new:.1} s on the new code; give the test a time limit"
        ))
    } else {
        let hints = [
            (
                matches!(table.suite.narrowing, Narrowing::None | Narrowing::Names),
                "see that its command builds and runs the edited test, and exits with other than 0 when that fails",
            ),
            (
                context.change.changed_code_files.iter().any(is_unsafe),
                "a fault of memory may show only with -fsanitize=address,undefined, which must be committed before the fix",
            ),
        ];
        let hints =
            Vec::from_iter(hints.iter().filter_map(|&(applies, hint)| applies.then_some(hint)));
        (!hints.is_empty()).then(|| hints.join("; "))
    };
    let is_new = |row: &&Row<'_>| row.base.is_absent();
    let passing = table.rows.iter().filter(is_new).filter(|row| row.old_code.passed());
    let mut notes = Vec::from_iter(passing.map(|row| {
        context
            .finding_about(Code::PassesOnOldCode, table.suite, &row.id.name)
            .quoting(hint.as_deref())
    }));
    let all_pass = on_old_code.is_clean() && !on_old_code.has_failures();
    if notes.is_empty() && hint.is_some() && all_pass && !edits.is_empty() {
        notes.push(
            context
                .finding(Code::PassesOnOldCode)
                .within(&table.suite.name)
                .quoting(hint.as_deref()),
        );
    }

    let layout = context.facts.layout(table.position, context.new_version())?;
    let seen: BTreeSet<_> =
        table.change.cases.values().filter_map(|case| layout.unit_of(&case.name)).collect();
    let edited = || edits.difference(&context.change.added_test_files);
    let units = layout.units_of(edited());
    // An edited helper may be a test file that the runner does not look for.
    let is_alone = context.ordinary_suites().count() == 1 && layout.units_of(edits).is_empty();
    let helpers = edited().filter(|_| is_alone && !table.rows.iter().any(|row| is_new(&row)));
    let idle = units.into_iter().chain(helpers.cloned());
    let idle = idle.filter(|unit| !seen.is_empty() && !seen.contains(unit));
    notes.extend(idle.map(|unit| Finding {
        file: Some(unit),
        ..context.finding(Code::Unloaded).because(super::words::NOT_RUN)
    }));
    Ok(notes)
}

/// Names what could not run on the old code, as that may be why no flaw is shown.
fn unloaded(context: &Context<'_>, table: &Table<'_>) -> Vec<Finding> {
    let has_erred = |cell: Cell<'_>| cell.outcome() == Some(Outcome::Erred);
    let erred = table.rows.iter().filter(|row| has_erred(row.old_code) && !has_erred(row.base));
    let note = context.finding(Code::Unloaded);
    let notes = erred
        .take(MAX_UNLOADED)
        .map(|row| note.clone().about(&row.id.name).quoting(row.old_code.failure()));
    let crash = table
        .old_code
        .filter(|run| run.has_ended_early())
        .and_then(|run| run.trouble.as_ref())
        .filter(|_| table.base.trouble.is_none());
    let advice =
        "if one test does that, name it with --attack, in a suite whose `runner` can run it alone";
    notes
        .chain(crash.map(|trouble| note.clone().because(format!("{}; {advice}", trouble.text))))
        .collect()
}
