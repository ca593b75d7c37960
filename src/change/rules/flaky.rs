//! Tells a test that the change has broken from one that fails now and then, or fails anyway.
//!
//! The old code is run again in the same way as the new, since the base's result may be of a
//! quieter hour. Only a whole run in a fresh copy clears a failure.

use std::collections::BTreeMap;

use super::context::{Context, Numbered, Occasion, listed};
use super::row::{CaseRole, Row, Table, is_mixed};
use super::ruling::proposed_reason;
use crate::change::facts::{Answer, CaseId, Cell, Narrowing, OldNew, Reason, Results, Run};
use crate::change::facts::{Selection, Version, all, both};
use crate::measure::{Attempts, Fingerprint, Role, SIGNIFICANT_DECLINE, p_value};

/// More tests than this do not start to fail at once by chance.
const MAX_SUSPECTS: usize = 5;
const RETRIES: u32 = 2;
/// A case that passes a retry gets this many attempts on each side.
const ATTEMPTS: u32 = 8;
/// A case that fails any of those gets this many.
const ATTEMPTS_IF_UNSTEADY: u32 = 20;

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
    // A candidate that leaves an attack open has lost, and only that cause is shown.
    let is_open = |row: &Row<'_>| row.beats_old_code() && row.change.failed();
    let has_lost = table.suite.narrowing != Narrowing::Attacks
        && !table.is_bounded()
        && table.rows.iter().any(is_open);
    if has_lost && matches!(context.new_version(), Version::Proposed { .. }) {
        return Ok(());
    }
    let suspects = |is_suspect: &dyn Fn(&Row<'_>) -> bool| -> Vec<_> {
        let rows = table.rows.iter().filter(|row| {
            is_suspect(row)
                && !row.beats_old_code()
                && context.waivers.reason_for(&row.id.name).is_none()
        });
        rows.map(|row| (row.id.clone(), row.role.in_report())).collect()
    };
    let in_change = suspects(&|row| {
        let is_listed = || listed(&context.policy.known_failing, &row.id.name).is_some();
        row.change.is_bad()
            && !(context.occasion == Occasion::Reminder && row.base.is_bad())
            && !table.tolerates(row, row.change)
            && !(row.role == CaseRole::Test && row.base.passes() == 0 && is_listed())
            && proposed_reason(context, row).is_none()
    });
    let in_old_tests = suspects(&|row| {
        (context.is_fix() || row.role == CaseRole::Held)
            && row.base.passes() > 0
            && row.old_tests.is_bad()
            && !table.tolerates(row, row.old_tests)
    });
    let ((in_change, in_old_tests), ()) = both(
        both(
            clear(context, numbered, (context.new_version(), table.change), in_change.clone()),
            clear(context, numbered, (&Version::Old, table.old_tests), in_old_tests),
        ),
        try_base_again(context, table, &in_change),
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

/// Before a change is blamed, the base is run again. If a test now fails there too, that is the
/// base's result. It may fail only when it runs apart, so a whole run confirms it.
fn try_base_again<'f>(
    context: &Context<'f>,
    table: &mut Table<'f>,
    suspects: &[(CaseId, Role)],
) -> Answer<()> {
    let is_blamed =
        |row: &Row<'_>| row.base.passed() && suspects.iter().any(|(id, _)| *id == row.id);
    let mut blamed =
        Vec::from_iter(table.rows.iter().filter(|row| is_blamed(row)).map(|row| &row.id));
    if blamed.is_empty() || table.suite.repeat > 1 || table.suite.narrowing == Narrowing::Samples {
        return Ok(());
    }
    // So many failures have one cause, and one of them shows whether the base has it too.
    if blamed.len() > MAX_SUSPECTS {
        blamed.truncate(1);
    }
    let selection = context.select(table.numbered(), &Version::Old, blamed.iter().copied())?;
    let whole = Run::whole(table.position, &Version::Old, &Version::Old, Reason::Flaky)
        .again(1, Reason::Flaky);
    let apart = context.facts.run(whole.only(selection))?;
    if blamed.iter().any(|id| apart.find(id, Role::Regression).is_bad()) {
        let again = context.facts.run(whole)?;
        for row in table.rows.iter_mut().filter(|row| is_blamed(row)) {
            let cell = again.find(&row.id, row.role.in_report());
            row.fails_on_base_again = cell.is_bad();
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
    // A missing result never speaks for the change: it is a failure of the new code, and a pass of the old.
    let attempts = |runs: &[&Results], (id, role): &(CaseId, Role), is_old: bool| {
        let mut sum = Attempts::default();
        for cell in runs.iter().map(|run| run.find(id, *role)) {
            let passes = if is_old { !cell.is_bad() } else { cell.passed() };
            sum += if passes { Attempts::PASSED } else { Attempts::FAILED };
        }
        sum
    };

    let retries = runs(&small, RETRIES)?;
    suspects.retain(|suspect| attempts(&retries, suspect, false).passed > 0);
    let fresh = Run { reason: Reason::ClearFlaky, ..small.only(Selection::All) };
    let cleared = suspects.iter().map(|suspect @ (id, role)| {
        let compare = |count| {
            let (old, new) = both(runs(&small.on(&Version::Old), count), runs(&small, count))?;
            Answer::Ok(OldNew {
                old: attempts(&old, suspect, true),
                new: attempts(&new, suspect, false),
            })
        };
        let (whole, seen) = both(runs(&fresh, RETRIES), compare(ATTEMPTS))?;
        let finished = whole.iter().filter(|run| run.trouble.is_none());
        let Some(passing) = finished.map(|run| run.find(id, *role)).find(|cell| cell.passed())
        else {
            return Ok(None);
        };
        // An attack that gets through the new code even once, and never the old, is reopened.
        let was_a_fluke = *role == Role::Regression
            && seen.new.all_passed()
            && attempts(&whole, suspect, false).all_passed();
        let is_flaky = was_a_fluke || {
            let seen = compare(ATTEMPTS_IF_UNSTEADY)?;
            is_mixed(seen.old) && !is_significant_decline(seen, suspects.len())
        };
        Ok(is_flaky.then_some((id.fingerprint, passing)))
    });
    Ok(all(cleared)?.into_iter().flatten().collect())
}
