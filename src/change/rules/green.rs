//! Red is red: whatever does badly in the change's own tests, on its own code, stops it.

use super::context::{Context, Occasion, listed};
use super::row::{CaseRole, Row, Table};
use crate::change::facts::{Code, Finding, Narrowing};
use crate::cif::Text;

pub(super) fn findings(context: &Context<'_>, table: &Table<'_>) -> Vec<Finding> {
    let is_reminder = context.occasion == Occasion::Reminder;
    let mut findings = Vec::from_iter(unfinished(context, table));
    for row in &table.rows {
        let finding = |code| context.finding_about(code, table.suite, &row.id.name);
        if is_skipped_throughout(row) && !is_reminder {
            findings.push(finding(Code::Skipped));
        }
        let is_inherited = is_reminder && row.base.is_bad();
        // A group's members have their own findings, and a held attack that fails is reopened.
        let is_said_elsewhere =
            row.id.is_group() || (row.role == CaseRole::Held && row.change.failed());
        if !row.change.is_bad()
            || is_inherited
            || is_said_elsewhere
            || is_allowed(context, table, row)
        {
            continue;
        }
        let code = match row.change.failed() {
            true if row.beats_old_code() => Code::StillOpen,
            false if row.beats_old_code() => Code::AttackUnmeasured,
            _ if row.base.passes() + row.old_code.passes() > 0 => Code::Broke,
            _ if row.base.is_bad() => Code::FailsOnBase,
            _ => Code::NewFailure,
        };
        let finding = finding(code).quoting(row.change.failure());
        findings.push(match proposed_reason(context, row) {
            Some(reason) => finding.waived(reason),
            None => finding,
        });
    }
    findings
}

/// Whether the base's settings let it fail. Listing a test changes nothing while it passes on the base.
fn is_allowed(context: &Context<'_>, table: &Table<'_>, row: &Row<'_>) -> bool {
    let is_listed = || listed(&context.policy.known_failing, &row.id.name).is_some();
    table.tolerates(row, row.change)
        || (row.role == CaseRole::Test && row.base.passes() == 0 && is_listed())
}

/// Gives the reason of a `[known-failing]` line that the change itself adds. A fix that breaks a
/// test needs a waiver instead, which the ledger seals.
fn proposed_reason<'c>(context: &Context<'c>, row: &Row<'_>) -> Option<&'c Text> {
    let is_claimed = row.role == CaseRole::Held
        || (context.is_fix() && (row.base.passes() > 0 || row.beats_old_code()));
    let is_news = || listed(&context.policy.known_failing, &row.id.name).is_none();
    listed(&context.change.proposed()?.known_failing, &row.id.name)
        .filter(|_| !is_claimed && is_news())
}

/// Whether its failure would not stop the change, so that it is not worth another run.
pub(super) fn is_excused(context: &Context<'_>, table: &Table<'_>, row: &Row<'_>) -> bool {
    is_allowed(context, table, row)
        || proposed_reason(context, row).is_some()
        || context.waivers.reason_for(&row.id.name).is_some()
}

/// The copy may lack something that such a test needs.
fn is_skipped_throughout(row: &Row<'_>) -> bool {
    let mut seen =
        [row.base, row.old_tests, row.old_code].into_iter().filter_map(|cell| cell.seen());
    row.change.attempts().all_skipped() && seen.all(|seen| seen.attempts.all_skipped())
}

fn unfinished(context: &Context<'_>, table: &Table<'_>) -> Option<Finding> {
    let cause = match &table.change.trouble {
        Some(trouble) => format!("with the new tests on the new code, {}", trouble.text),
        None if table.change.cases.is_empty() && table.suite.narrowing != Narrowing::Attacks => {
            "its report holds no test".to_owned()
        }
        None => return None,
    };
    let is_inherited = context.occasion == Occasion::Reminder
        && (table.base.trouble.is_some() || table.base.cases.is_empty());
    (!is_inherited)
        .then(|| context.finding(Code::Unfinished).within(&table.suite.name).because(cause))
}
