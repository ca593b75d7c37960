//! Tells a test that fails now and then from one that the change has broken.
//!
//! Small runs say whether it is worth trying. Only a whole run in a fresh copy clears a failure.

use std::collections::BTreeMap;

use super::context::{Context, Numbered, Occasion};
use super::green::is_excused;
use super::row::{CaseRole, Row, Table, is_mixed};
use crate::change::facts::{Answer, CaseId, Cell, Code, Finding, OldNew, Reason, Results, Run};
use crate::change::facts::{Selection, Version, all, both};
use crate::measure::{Attempts, Fingerprint, Role, SIGNIFICANT_DECLINE, p_value};

/// More tests than this do not start to fail at once by chance.
const MAX_SUSPECTS: usize = 5;
const RETRIES: u32 = 2;
/// A case that fails more than once gets this many attempts on each side.
const ATTEMPTS_IF_UNSTEADY: u32 = 20;

pub(super) fn findings(context: &Context<'_>, table: &Table<'_>) -> Vec<Finding> {
    let flaky = table.rows.iter().filter(|row| row.is_flaky);
    flaky.map(|row| context.finding_about(Code::Flaky, table.suite, &row.id.name)).collect()
}

/// Among many cases one will seem to decline by chance, so the bar rises with their number.
pub(super) fn is_significant_decline(attempts: OldNew<Attempts>, among: usize) -> bool {
    let misses = attempts.map(|side| Attempts { failed: side.total() - side.passed, ..*side });
    p_value(misses.new, misses.old) < SIGNIFICANT_DECLINE / among.max(1) as f64
}

/// Puts the passing result in the place of each failure that is cleared.
pub(super) fn clear_table<'f>(
    context: &Context<'f>,
    numbered: Numbered<'_>,
    table: &mut Table<'f>,
) -> Answer<()> {
    weigh_repeats(&mut table.rows);
    let suspects = |is_suspect: &dyn Fn(&Row<'_>) -> bool| -> Vec<_> {
        let rows = table.rows.iter().filter(|row| !row.beats_old_code() && is_suspect(row));
        rows.map(|row| (row.id.clone(), row.role.in_report())).collect()
    };
    let in_change = suspects(&|row| {
        let is_inherited = context.occasion == Occasion::Reminder && row.base.is_bad();
        row.change.is_bad() && !is_inherited && !is_excused(context, table, row)
    });
    let in_old_tests = suspects(&|row| {
        let counts = context.is_fix() || row.role == CaseRole::Held;
        let is_waived = context.waivers.reason_for(&row.id.name).is_some();
        counts
            && row.base.passes() > 0
            && row.old_tests.is_bad()
            && !is_waived
            && !table.tolerates(row, row.old_tests)
    });
    let (in_change, in_old_tests) = both(
        clear(context, numbered, (context.new_version(), table.change), in_change),
        clear(context, numbered, (&Version::Old, table.old_tests), in_old_tests),
    )?;
    for row in &mut table.rows {
        for (cleared, cell) in [(&in_change, &mut row.change), (&in_old_tests, &mut row.old_tests)]
        {
            if let Some(passing) = cleared.get(&row.id.fingerprint) {
                (*cell, row.is_flaky) = (*passing, true);
            }
        }
    }
    Ok(())
}

/// A suite that is repeated shows by itself which tests are flaky on the base. Such a test is
/// protected, and holds unless it has got worse.
fn weigh_repeats(rows: &mut [Row<'_>]) {
    let sometimes_passes = |cell: Cell<'_>| cell.seen().is_some_and(|seen| seen.has_clean_repeat);
    let is_unsteady = |row: &Row<'_>| {
        row.role != CaseRole::Attack && row.base.is_bad() && sometimes_passes(row.base)
    };
    let among = rows.iter().filter(|row| is_unsteady(row)).count();
    for row in rows.iter_mut().filter(|row| is_unsteady(row)) {
        let (old, passing) = (row.base.attempts(), Cell::of(Attempts::PASSED, None));
        for cell in [&mut row.old_tests, &mut row.change] {
            if sometimes_passes(*cell)
                && !is_significant_decline(OldNew { old, new: cell.attempts() }, among)
            {
                *cell = passing;
            }
        }
        (row.base, row.is_flaky) = (passing, row.change.passed());
    }
}

/// The `suspects` did badly in a run of these tests on the new code. Gives the passing result of
/// each that is flaky, and no worse than it was.
pub(super) fn clear<'f>(
    context: &Context<'f>,
    numbered @ (position, _): Numbered<'_>,
    (tests, first): (&Version, &Results),
    mut suspects: Vec<(CaseId, Role)>,
) -> Answer<BTreeMap<Fingerprint, Cell<'f>>> {
    if suspects.is_empty() || suspects.len() > MAX_SUSPECTS || first.trouble.is_some() {
        return Ok(BTreeMap::new());
    }
    let selection = context.select(numbered, tests, suspects.iter().map(|(id, _)| id))?;
    let small = Run::whole(position, tests, context.new_version(), Reason::Flaky).only(selection);
    let runs = |run: &Run, count| {
        all((1..=count).map(|attempt| context.facts.run(run.again(attempt, run.reason))))
    };
    let attempts = |runs: &[&Results], (id, role): &(CaseId, Role)| {
        let mut sum = Attempts::default();
        for run in runs {
            sum += if run.find(id, *role).passed() { Attempts::PASSED } else { Attempts::FAILED };
        }
        sum
    };

    let mut retries = runs(&small, RETRIES)?;
    suspects.retain(|suspect| attempts(&retries, suspect).passed > 0);
    if suspects.is_empty() {
        return Ok(BTreeMap::new());
    }
    let whole = runs(&Run { reason: Reason::ClearFlaky, ..small.only(Selection::All) }, RETRIES)?;
    retries.extend(&whole);
    let mut cleared = BTreeMap::new();
    for suspect @ (id, role) in &suspects {
        let finished = whole.iter().filter(|run| run.trouble.is_none());
        let Some(passing) = finished.map(|run| run.find(id, *role)).find(|cell| cell.passed())
        else {
            continue;
        };
        // An attack that gets through the new code even once, and never the old, is reopened.
        let is_flaky = (*role == Role::Regression && attempts(&retries, suspect).all_passed()) || {
            let (old, new) = both(
                runs(&small.on(&Version::Old), ATTEMPTS_IF_UNSTEADY),
                runs(&small, ATTEMPTS_IF_UNSTEADY),
            )?;
            let seen = OldNew { old, new }.map(|runs| attempts(runs, suspect));
            is_mixed(seen.old) && !is_significant_decline(seen, suspects.len())
        };
        cleared.extend(is_flaky.then_some((id.fingerprint, passing)));
    }
    Ok(cleared)
}
