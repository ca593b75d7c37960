//! An attack may spoil the process for the tests after it, as one does that pollutes a prototype.
//! Those tests then fail on the old code too, and yet they are no attacks.

use std::collections::BTreeSet;

use super::context::Context;
use super::flaw;
use super::row::Table;
use crate::change::facts::{Answer, CaseId, Reason, Run, Version, all};
use crate::measure::{Fingerprint, Role};

/// Any others stay attacks.
const MAX_RUN_ALONE: usize = 32;

/// Gives the old tests that fail on the old code beside a new test, and pass there when they run alone.
pub(super) fn of(context: &Context<'_>, table: &Table<'_>) -> Answer<BTreeSet<Fingerprint>> {
    let can_tell = context.attacks.are_inferred && table.suite.runs_cases_alone();
    let Some(on_old_code) = table.old_code.filter(|run| can_tell && run.trouble.is_none()) else {
        return Ok(BTreeSet::new());
    };
    let fails = |case: &CaseId| on_old_code.cell(case.fingerprint, Role::Attack).failed();
    let failing = Vec::from_iter(table.change.ids().filter(fails));
    let on_base = |case: &CaseId| table.base.cell(case.fingerprint, Role::Attack);
    let has_new_attack = failing.iter().any(|case| on_base(case).is_absent());
    let suspects = failing.iter().filter(|case| has_new_attack && on_base(case).passed());
    let run = Run::whole(table.position, context.new_version(), &Version::Old, Reason::ShowFlaw);
    let cleared = all(suspects.take(MAX_RUN_ALONE).map(|case| {
        let alone = flaw::run_alone(context, table.suite, &run, case)?;
        Ok(alone.cell.passed().then_some(case.fingerprint))
    }))?;
    Ok(cleared.into_iter().flatten().collect())
}
