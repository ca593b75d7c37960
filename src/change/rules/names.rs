//! Tests that have other names in each run, as when a name holds a random input.
//!
//! If any name differs between two runs of one version, the group around it is compared by count.

use std::collections::BTreeSet;

use super::context::Context;
use super::row::{CaseRole, Row, Table};
use crate::change::facts::{
    Answer, CaseId, Cell, Narrowing, Outcome, Reason, Results, Run, Version, all, both,
};
use crate::measure::{Patterns, Role};

/// One rerun is not enough, since a name with few possible values may come up twice by chance.
const RERUNS: u32 = 2;

pub(super) fn unstable_groups(context: &Context<'_>, table: &Table<'_>) -> Answer<Vec<CaseId>> {
    if table.suite.narrowing == Narrowing::Samples {
        return Ok(Vec::new());
    }
    let lacks =
        |run: &Results, case: &CaseId| run.cell(case.fingerprint, Role::Regression).is_absent();
    let gone =
        table.base.ids().filter(|case| lacks(table.old_tests, case) || lacks(table.change, case));
    // Only runs of the base can mark one of its test names as random. Otherwise a change could hide
    // a lost test that way.
    let unmatched = table.old_code.into_iter().flat_map(|run| {
        // A runner may report a crash as a case of its own, which no other run would have.
        let has_erred =
            |case: &CaseId| run.find(case, Role::Attack).outcome() == Some(Outcome::Erred);
        run.ids().filter(move |case| !has_erred(case))
    });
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
    let reruns =
        all((1..=RERUNS).map(|attempt| context.facts.run(run.again(attempt, Reason::Names))))?;
    let cases = reruns.iter().flat_map(|again| &again.cases);
    let unknown = cases.filter(|(fingerprint, _)| !whole.cases.contains_key(fingerprint));
    let mut groups: BTreeSet<_> =
        unknown.map(|(_, case)| enclosing_group(&case.name, whole, &reruns)).collect();
    let holds_missing = |group: &CaseId| {
        let pattern = Patterns::new([&group.name]);
        missing.iter().any(|case| pattern.matches(&case.name))
    };
    groups.retain(holds_missing);
    Ok(groups)
}

/// Gives the starts of a name that stand for a file, a suite, or a test with subtests or parameters.
fn group_starts(name: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    let starts = name.char_indices().map(|(at, _)| name.split_at(at).0).chain([name]);
    starts.filter(|start| {
        let title = start.split_once("::").map_or(*start, |(_, title)| title);
        let Some(path) = ["::", "/", "["].iter().find_map(|end| title.strip_suffix(end)) else {
            return title.is_empty() || title.ends_with(" > ");
        };
        // After a space or a bracket, these signs are a title's or a parameter's own text.
        !path.contains([' ', '['])
    })
}

/// Gives the innermost group around a name that has the same number of cases in every run. If there
/// is no such group, gives the innermost one that `whole` has.
fn enclosing_group(name: &str, whole: &Results, reruns: &[&Results]) -> CaseId {
    let size = |run: &Results, start: &str| {
        run.cases.values().filter(|case| case.name.starts_with(start)).count()
    };
    let mut shared = group_starts(name).rev().filter(|start| size(whole, start) > 0);
    let steady = shared
        .clone()
        .find(|start| reruns.iter().all(|again| size(again, start) == size(whole, start)));
    CaseId::of_group(&format!("{}*", steady.or_else(|| shared.next()).unwrap_or_default()))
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

#[cfg(test)]
mod tests {
    use super::group_starts;

    #[test]
    fn a_sign_inside_a_title_or_a_parameter_starts_no_group() {
        for (name, innermost) in [
            ("test/a.js::url > fuzzy > parses: ws://[::2]/a", "test/a.js::url > fuzzy > "),
            ("test/a b.js::GET /users", "test/a b.js::"),
            ("tests.a.Paths::test_random[a/b::c[1]]", "tests.a.Paths::test_random["),
            ("example.com/a::TestRandom/7", "example.com/a::TestRandom/"),
            ("src/lib.rs::tests::random_7", "src/lib.rs::tests::"),
        ] {
            assert_eq!(group_starts(name).next_back(), Some(innermost));
        }
    }
}
