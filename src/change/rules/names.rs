//! Tests that have other names in each run, as when a name holds a random input.
//!
//! If any name differs between two runs of one version, the group around it is compared by count.

use std::collections::BTreeSet;

use super::context::Context;
use super::row::{CaseRole, Row, Table};
use crate::change::facts::{
    Answer, CaseId, Cell, Narrowing, Reason, Results, Run, Version, all, both,
};
use crate::measure::{Patterns, Role};

/// A name that is drawn from few may well come up a second time.
const RERUNS: u32 = 2;
/// Each of these ends the name of a file, a suite, a test with subtests or one with parameters.
const GROUP_ENDS: [&str; 4] = ["::", " > ", "/", "["];

pub(super) fn unstable_groups(context: &Context<'_>, table: &Table<'_>) -> Answer<Vec<CaseId>> {
    if table.suite.narrowing == Narrowing::Samples {
        return Ok(Vec::new());
    }
    let lacks =
        |run: &Results, case: &CaseId| run.cell(case.fingerprint, Role::Regression).is_absent();
    let gone =
        table.base.ids().filter(|case| lacks(table.old_tests, case) || lacks(table.change, case));
    // A name that the base has is the base's to call unstable, so that no change can do so.
    let unmatched = table.old_code.into_iter().flat_map(Results::ids);
    let unmatched = unmatched.filter(|case| lacks(table.change, case) && lacks(table.base, case));
    let (mut groups, new) = both(
        groups_around(context, table, (&Version::Old, table.base), gone.collect()),
        groups_around(context, table, (context.new_version(), table.change), unmatched.collect()),
    )?;
    let is_new = |group: &CaseId| table.base.find(group, Role::Regression).is_absent();
    groups.extend(new.into_iter().filter(is_new));
    Ok(groups.into_iter().collect())
}

/// Runs the files of the `missing` cases again. `whole` is the whole run of the same version.
fn groups_around(
    context: &Context<'_>,
    table: &Table<'_>,
    (version, whole): (&Version, &Results),
    missing: Vec<CaseId>,
) -> Answer<BTreeSet<CaseId>> {
    if missing.is_empty() {
        return Ok(BTreeSet::new());
    }
    let selection = context.select(table.numbered(), version, &missing)?;
    let run = Run::whole(table.position, version, version, Reason::Names).only(selection);
    let mut groups = BTreeSet::new();
    for again in
        all((1..=RERUNS).map(|attempt| context.facts.run(run.again(attempt, Reason::Names))))?
    {
        for (_, case) in again.cases.iter().filter(|(known, _)| !whole.cases.contains_key(known)) {
            groups.insert(enclosing_group(&case.name, whole));
        }
    }
    let holds_missing = |group: &CaseId| {
        let pattern = Patterns::new([&group.name]);
        missing.iter().any(|case| pattern.matches(&case.name))
    };
    groups.retain(holds_missing);
    Ok(groups)
}

/// Gives the innermost group around a name that the other run has too.
fn enclosing_group(name: &str, other: &Results) -> CaseId {
    // What follows a bracket is a parameter's own text.
    let name = name.split_inclusive('[').next().unwrap_or(name);
    let starts = name.char_indices().map(|(at, _)| name.split_at(at).0).chain([name]).rev();
    let mut starts = starts.filter(|start| GROUP_ENDS.iter().any(|end| start.ends_with(end)));
    let shared = starts.find(|start| other.cases.values().any(|case| case.name.starts_with(start)));
    CaseId::of_group(&format!("{}*", shared.unwrap_or_default()))
}

/// Gives each group a row. It takes the place of the members that the change's own run lacks.
pub(super) fn add_groups<'f>(
    context: &Context<'_>,
    table: &Table<'f>,
    groups: &[CaseId],
    rows: &mut Vec<Row<'f>>,
) {
    let is_gone =
        |row: &mut Row<'_>| row.is_in_group && row.change.is_absent() && row.role != CaseRole::Held;
    let gone: Vec<_> = rows.extract_if(.., is_gone).collect();
    for group in groups {
        let pattern = Patterns::new([&group.name]);
        let holds_attack =
            gone.iter().any(|row| row.beats_old_code() && pattern.matches(&row.id.name));
        let is_attack = holds_attack || context.attacks.claims(group);
        let role = match context.remembered.iter().any(|attack| attack.case == *group) {
            _ if is_attack => CaseRole::Attack,
            true => CaseRole::Held,
            false => CaseRole::Test,
        };
        rows.push(row_of(table, group, role));
    }
}

/// Gives the row of a group, or of a case that no run may have.
pub(super) fn row_of<'f>(table: &Table<'f>, group: &CaseId, role: CaseRole) -> Row<'f> {
    let find = |run: &'f Results| run.find(group, role.in_report());
    Row {
        base: find(table.base),
        old_tests: find(table.old_tests),
        old_code: table.old_code.filter(|_| role == CaseRole::Attack).map_or(Cell::NotRun, find),
        change: find(table.change),
        ..Row::new(group.clone(), role)
    }
}
