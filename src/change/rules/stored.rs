//! Attacks that are stored before any fix, each a script or an input with its own command.
//!
//! One that is open holds up no change. Once a promotion remembers it, it binds like any other.

use std::collections::BTreeSet;

use super::context::Context;
use super::flaky;
use super::names::row_of;
use super::row::{CaseRole, Row, Table};
use crate::change::facts::{ATTACKS_FOLDER, Answer, CaseId, Cell, Code, Finding, Patch};
use crate::change::facts::{Reason, Run, Selection, Version, all, both};
use crate::cif::Text;
use crate::measure::Role;

/// An attack is stored only if it shows its flaw this many times in a row.
const TRIALS: u32 = 3;

/// Gives no row for an attack that is neither remembered nor asked about, and does not run it.
pub(super) fn table<'f>(context: &Context<'f>) -> Answer<Option<Table<'f>>> {
    let Some(numbered @ (position, _)) = context.policy.stored_suite() else { return Ok(None) };
    let stored = &context.change.stored_attacks;
    let names: BTreeSet<_> = stored.old.keys().chain(stored.new.keys()).collect();
    let wanted = names.into_iter().map(CaseId::of_stored_attack).filter_map(|id| {
        let remembered = context.remembered.iter().find(|attack| attack.case == id);
        let is_open = remembered.is_none_or(|attack| attack.seals.is_empty());
        match context.attacks.claims(&id) || (context.attacks.seeks_stored && is_open) {
            true => Some((id, CaseRole::Attack)),
            false => remembered.map(|_| (id, CaseRole::Held)),
        }
    });
    let wanted: Vec<_> = wanted.collect();
    let (old, new) = (&Version::Old, context.new_version());
    let run = |tests, code, reason| {
        let chosen = wanted.iter().filter(|(_, role)| code != old || *role == CaseRole::Attack);
        let units = Selection::Units(chosen.map(|(id, _)| id.name.to_string()).collect());
        context.facts.settled_run(Run::whole(position, tests, code, reason).only(units))
    };
    let ((base, old_code), (old_tests, change)) = both(
        both(run(old, old, Reason::Base), run(new, old, Reason::ShowFlaw)),
        both(run(old, new, Reason::OldTests), run(new, new, Reason::Change)),
    )?;
    let mut table =
        Table { old_code: Some(old_code), ..Table::new(numbered, [base, old_tests, change]) };
    let rows = wanted.iter().map(|(id, role)| match (row_of(&table, id, *role), role) {
        (row, CaseRole::Held) => Row { base: Cell::NotRun, ..row },
        (row, _) => row,
    });
    table.rows = rows.collect();
    flaky::clear_table(context, numbered, &mut table)?;
    Ok(Some(table))
}

/// Marks the attacks that nobody named and that the change does not stop. They stay attacks if the
/// change can be meant for nothing else.
pub(super) fn mark_unclaimed(
    context: &Context<'_>,
    table: &mut Table<'_>,
    others: &[Table<'_>],
) -> Answer<()> {
    let edits = context.facts.edits(&Version::Old, context.new_version())?;
    // Where the base has the attack, its copy is the one that counts.
    let is_met = |row: &Row<'_>| row.is_stopped() || (row.base.failed() && row.old_tests.passed());
    let has_other_aim = table.rows.iter().any(is_met)
        || others.iter().flat_map(|table| &table.rows).any(Row::beats_old_code)
        || edits.iter().any(|file| !file.starts_with(ATTACKS_FOLDER));
    let is_unclaimed = |row: &&mut Row<'_>| {
        row.role == CaseRole::Attack
            && !context.attacks.claims(&row.id)
            && (!row.beats_old_code() || (has_other_aim && !is_met(row)))
    };
    table.rows.iter_mut().filter(is_unclaimed).for_each(|row| row.role = CaseRole::Unclaimed);
    Ok(())
}

/// The base's attacks are the owner's, so a change may not edit or remove one unasked.
pub(super) fn edits(context: &Context<'_>) -> Answer<Vec<Finding>> {
    let Some((position, suite)) = context.policy.stored_suite() else { return Ok(Vec::new()) };
    let layout = context.facts.layout(position, &Version::Old)?;
    all(layout.units_of(&context.change.edited_files).into_iter().map(|unit| {
        let own = layout.by_file.iter().filter(|(_, units)| units.contains(&unit));
        let (files, to) = (own.map(|(file, _)| file.clone()).collect(), context.new_version());
        let patch = context.facts.patch(Patch { from: Version::Old, to: to.clone(), files })?;
        let finding = context.finding_about(Code::AttackEdited, suite, &Text::fitted(&unit));
        Ok(Finding { patch: Some(patch), ..finding })
    }))
}

/// Says whether a new attack shows its flaw on the code as it is, each time.
pub(crate) fn trial(context: &Context<'_>, name: &Text) -> Answer<Finding> {
    let position = context.policy.stored_suite().map_or(0, |(position, _)| position);
    let (id, version) = (CaseId::of_stored_attack(name), context.new_version());
    let run = Run::whole(position, version, version, Reason::NewAttack)
        .only(Selection::Units([name.to_string()].into()));
    let runs = all((1..=TRIALS).map(|attempt| context.facts.run(run.again(attempt, run.reason))))?;
    let cells: Vec<_> = runs.iter().map(|run| run.cell(id.fingerprint, Role::Attack)).collect();
    let shown = cells.iter().filter(|cell| cell.failed()).count();
    let said = cells.iter().find_map(|cell| cell.failure());
    let not_shown = context.finding(Code::AttackNotShown).about(name);
    Ok(match shown {
        _ if shown == cells.len() => context.finding(Code::AttackOpen).about(name).quoting(said),
        0 => not_shown.because(said.unwrap_or("it ended with exit code 0")),
        _ => not_shown.because(format!("it showed the flaw in only {shown} of {TRIALS} runs")),
    })
}
