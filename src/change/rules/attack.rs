//! A fix must come with an attack that gets through the old code, and must stop every such attack.

use std::collections::BTreeSet;

use super::context::Context;
use super::quotes;
use super::row::{Row, Table};
use crate::change::facts::{Answer, Cell, Code, Finding, Outcome, Reason, Run, TroubleKind};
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
pub(super) fn weigh(context: &Context<'_>, tables: &[Table<'_>]) -> Answer<Vec<Finding>> {
    let rows = || tables.iter().flat_map(|table| table.rows.iter().map(move |row| (table, row)));
    let (attacks, mut findings) = (&context.attacks, Vec::new());
    let is_claimed = |row: &Row<'_>| attacks.patterns.is_empty() || attacks.claims(&row.id);
    let unmatched = attacks.patterns.iter().find(|pattern| {
        let pattern = Patterns::new([pattern]);
        !rows().any(|(_, row)| pattern.matches(&row.id.name))
    });
    let is_beaten = rows().any(|(_, row)| row.beats_old_code() && is_claimed(row));
    if unmatched.is_some() || !is_beaten {
        let cause = match unmatched {
            _ if tables.iter().any(|table| table.change.trouble.is_some()) => {
                "the new tests did not finish".to_owned()
            }
            Some(pattern) => format!("no test is called {}", quoted_whole(pattern)),
            None if attacks.are_inferred => {
                "none fails on the old code under the new tests only".to_owned()
            }
            None => "none that is named as an attack fails on the old code".to_owned(),
        };
        findings.push(context.finding(Code::NoFlawShown).because(cause));
        findings.extend(tables.iter().flat_map(|table| unloaded(context, table)));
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
        findings.extend(quotes::pointers(&context.change.added_lines, &units.unwrap_or_default()));
    }
    Ok(findings)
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
    let Some(table) =
        tables.iter().max_by_key(|table| table.change.cases.len()).filter(|_| is_suspect)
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
