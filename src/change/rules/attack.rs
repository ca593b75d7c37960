//! A fix must come with an attack that gets through the old code, and must stop every such attack.

use std::collections::BTreeSet;

use super::context::Context;
use super::quotes;
use super::row::{Row, Table};
use crate::change::facts::{Answer, Cell, Code, Finding, Narrowing, Outcome, Reason, Run};
use crate::change::facts::{Label, TroubleKind, Version, all};
use crate::measure::{Patterns, Role};
use crate::refusal::quoted_whole;

const MAX_UNLOADED: usize = 5;

/// Speaks of each attack that got through the old code, unless it is plainly red on the new.
pub(super) fn findings(context: &Context<'_>, table: &Table<'_>) -> Vec<Finding> {
    let attacks = table
        .rows
        .iter()
        .filter(|row| context.is_fix() && row.beats_old_code() && !row.change.is_bad());
    let findings = attacks.filter_map(|row| {
        let (code, detail) = match row.change {
            _ if row.is_stopped() && table.suite.label == Some(Label::Harmless) => {
                (Code::FalseAlarmMended, None)
            }
            _ if row.is_stopped() => (Code::Stopped, row.old_code.failure()),
            _ if row.base.failed() && table.tolerates(row, row.old_tests) => return None,
            _ if row.base.failed() && row.old_tests.failed() => {
                (Code::StillOpen, row.old_tests.failure())
            }
            Cell::Absent => (Code::AttackUnmeasured, Some("it no longer runs")),
            Cell::NotRun => (Code::AttackUnmeasured, None),
            change if !change.passed() => (Code::AttackUnmeasured, Some("it is skipped")),
            _ if row.old_tests.passed() => (Code::AttackWeakened, row.old_code.failure()),
            _ => (Code::AttackUnmeasured, row.old_tests.failure()),
        };
        let is_in_base = (code == Code::Stopped).then_some(row.base.failed());
        Some(Finding {
            is_in_base,
            ..context.finding_about(code, table.suite, &row.id.name).quoting(detail)
        })
    });
    findings.collect()
}

/// Asks of a fix what no single case can answer.
pub(super) fn weigh(
    context: &Context<'_>,
    tables: &[Table<'_>],
    so_far: &[Finding],
) -> Answer<Vec<Finding>> {
    let rows = || tables.iter().flat_map(|table| table.rows.iter().map(move |row| (table, row)));
    let (attacks, mut findings) = (&context.attacks, Vec::new());
    let is_claimed = |row: &Row<'_>| attacks.patterns.is_empty() || attacks.claims(&row.id);
    let unmatched = attacks.patterns.iter().find(|pattern| {
        let pattern = Patterns::new([pattern]);
        !rows().any(|(_, row)| pattern.matches(&row.id.name))
    });
    let is_beaten = rows().any(|(_, row)| row.beats_old_code() && is_claimed(row));
    if unmatched.is_some() || !is_beaten {
        let edits = context.facts.edits(&Version::Old, context.new_version())?;
        let cause = match unmatched {
            _ if tables.iter().any(|table| table.change.trouble.is_some()) => {
                "the new tests did not finish".to_owned()
            }
            Some(pattern) => format!("no test is called {}", quoted_whole(pattern)),
            None if tables.iter().any(|table| table.suite.label.is_some()) => {
                "the change mends no sample".to_owned()
            }
            None if !attacks.are_inferred => {
                "none that is named as an attack fails on the old code".to_owned()
            }
            None if edits.is_empty() => "the change adds no test and edits none".to_owned(),
            None if rows().any(|(_, row)| row.old_code.is_bad() && !row.base.is_bad())
                || so_far.iter().any(|note| note.code == Code::Unloaded)
                || tables
                    .iter()
                    .any(|table| table.old_code.is_some_and(|run| run.trouble.is_some())) =>
            {
                "the new tests cannot run on the old code, as when they use a name that it lacks"
                    .to_owned()
            }
            None => "the new tests that ran pass on the old code too".to_owned(),
        };
        findings.push(context.finding(Code::NoFlawShown).because(cause));
        findings.extend(tables.iter().flat_map(|table| unloaded(context, table)));
        findings.extend(all(tables.iter().map(|table| unmoved(context, table, edits)))?.concat());
        findings.extend(other_copy(context, tables)?);
    } else if rows().all(|(table, row)| {
        !(row.beats_old_code() && is_claimed(row)) || (table.is_bounded() && !table.shows_flaw(row))
    }) {
        let cause = "the change stops no attack that the old code lets through";
        findings.push(context.finding(Code::StillOpen).because(cause));
    }

    let (lines, most) = (context.change.lines_changed, context.policy.max_lines_changed);
    if let Some(most) = most.filter(|most| lines > u64::from(*most)) {
        let cause = format!(
            "{lines} lines of code are added or removed, and `max-lines-changed` is {most}"
        );
        findings.push(context.finding(Code::TooManyLines).because(cause));
    }

    let mut units = Vec::new();
    for (table, row) in rows().filter(|(table, row)| table.shows_flaw(row)) {
        units.push(
            context
                .facts
                .layout(table.position, context.new_version())?
                .unit_of(&row.id.name)
                .cloned(),
        );
    }
    if !units.is_empty() {
        let units: Option<BTreeSet<_>> = units.into_iter().collect();
        let samples = rows()
            .filter(|(table, row)| table.suite.narrowing == Narrowing::Samples && row.is_stopped());
        let samples: Vec<_> = samples.map(|(_, row)| &*row.id.name).collect();
        findings.extend(quotes::pointers(&context.change.added_lines, &units.unwrap_or_default()));
        findings.extend(quotes::of_samples(&context.change.added_lines, &samples));
    }
    Ok(findings)
}

/// Says what was seen of the tests that the change touches, where none of them shows a flaw.
fn unmoved(
    context: &Context<'_>,
    table: &Table<'_>,
    edits: &BTreeSet<String>,
) -> Answer<Vec<Finding>> {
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
                "a fault of memory may show only with -fsanitize=address,undefined",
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
    if notes.is_empty() && hint.is_some() && on_old_code.is_clean() && !edits.is_empty() {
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
    let idle = layout
        .units_of(edits.difference(&context.change.added_test_files))
        .into_iter()
        .filter(|unit| !seen.is_empty() && !seen.contains(unit));
    let cause = "it is edited, but the suite's command runs no test of it";
    notes.extend(idle.map(|unit| Finding {
        file: Some(unit),
        ..context.finding(Code::Unloaded).because(cause)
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
    let crash = table.old_code.and_then(|run| run.trouble.as_ref()).filter(|trouble| {
        matches!(trouble.kind, TroubleKind::CutShort | TroubleKind::TimedOut)
            && table.base.trouble.is_none()
    });
    let advice =
        "if one test does that, name it with --attack, in a suite whose `runner` can run it alone";
    notes
        .chain(crash.map(|trouble| note.clone().because(format!("{}; {advice}", trouble.text))))
        .collect()
}

/// Where the code makes no difference to any test, they may be loading another copy of it.
fn other_copy(context: &Context<'_>, tables: &[Table<'_>]) -> Answer<Option<Finding>> {
    let is_indifferent = |row: &Row<'_>| {
        row.base.outcome() == row.old_tests.outcome()
            && row.old_code.outcome().is_none_or(|before| row.change.outcome() == Some(before))
    };
    let is_suspect = !context.change.changed_code_files.is_empty()
        && tables.iter().flat_map(|table| &table.rows).all(is_indifferent);
    // A linter may well pass on no code, so only the suite with the most cases is asked.
    let Some(table) = tables
        .iter()
        .max_by_key(|table| table.change.cases.len())
        .filter(|table| is_suspect && table.change.is_clean())
    else {
        return Ok(None);
    };
    let new = context.new_version();
    let without_code = context
        .facts
        .run(Run { code: None, ..Run::whole(table.position, new, new, Reason::OtherCopy) })?;
    let mut passing = table.rows.iter().filter(|row| row.change.passed()).peekable();
    let needs_no_code = passing.peek().is_some()
        && passing.all(|row| without_code.find(&row.id, Role::Regression).passed());
    Ok(needs_no_code.then(|| context.finding(Code::OtherCopyLoaded)))
}
