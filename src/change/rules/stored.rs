//! Attacks that are stored before any fix, each a script or an input with its own command.
//!
//! An open attack holds up no change. Once a fix has stopped an attack, every change must stop it.

use std::collections::BTreeSet;

use super::context::Context;
use super::names::row_of;
use super::row::{CaseRole, Row, Table};
use super::{flaky, swallowed};
use crate::change::facts::{ATTACKS_FOLDER, Answer, CaseId, Cell, Code, Finding, Patch};
use crate::change::facts::{Reason, Run, Selection, Version, all, both};
use crate::cif::Text;

fn message<'c>(context: &Context<'c>, attack: &CaseId) -> Option<&'c Text> {
    let stored = &context.change.stored_attacks;
    stored.old.get(&attack.name).or(stored.new.get(&attack.name))
}

/// A claim may join several messages with semicolons.
fn has_message_of(context: &Context<'_>, attack: &CaseId, claims: &[Text]) -> bool {
    let is_part = |own: &Text| {
        claims.iter().any(|claim| format!("; {claim}; ").contains(&format!("; {own}; ")))
    };
    message(context, attack).is_some_and(is_part)
}

/// Gives no row for an attack that is neither remembered nor asked about, and does not run it.
pub(super) fn table<'f>(context: &Context<'f>) -> Answer<Option<Table<'f>>> {
    let Some(numbered @ (position, _)) = context.policy.stored_suite() else { return Ok(None) };
    let stored = &context.change.stored_attacks;
    let names: BTreeSet<_> = stored.old.keys().chain(stored.new.keys()).collect();
    let wanted = names.into_iter().map(CaseId::of_stored_attack).filter_map(|id| {
        let remembered = context.remembered.iter().find(|attack| attack.case == id);
        let is_open = remembered.is_none_or(|attack| attack.seals.is_empty());
        let is_sought =
            context.attacks.seeks_stored || has_message_of(context, &id, &context.attacks.messages);
        match context.attacks.claims(&id) || (is_sought && is_open) {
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
    let on_change = Run::whole(position, new, new, Reason::Change);
    table.rows = all(rows.map(|row| {
        let attack = (&row.id, row.role == CaseRole::Held);
        let change = swallowed::uncover(context, (table.suite, &on_change), attack, row.change)?;
        Ok(Row { change, ..row })
    }))?;
    flaky::clear_table(context, numbered, &mut table)?;
    Ok(Some(table))
}

/// Marks the attacks that nobody named and that the change does not stop. None is marked if the
/// change stops no attack and edits no test, since it must then be meant for one of these.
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
    // With no message given, the claim is that of the attacks which are stopped.
    let of_stopped = table
        .rows
        .iter()
        .filter(|row| row.is_stopped())
        .filter_map(|row| message(context, &row.id));
    let given = &context.attacks.messages;
    let claims = if given.is_empty() { of_stopped.cloned().collect() } else { given.clone() };
    let is_unclaimed = |row: &&mut Row<'_>| {
        row.role == CaseRole::Attack
            && !context.attacks.claims(&row.id)
            && (!row.beats_old_code()
                || (has_other_aim && !is_met(row) && !has_message_of(context, &row.id, &claims)))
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
