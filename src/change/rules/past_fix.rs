//! A fix from the project's past. Its tests must fail before it, pass with it, and pass today.

use super::context::{Context, Numbered};
use super::row::{CaseRole, Row, Table};
use super::{flaw, luck, ruling};
use crate::change::facts::{
    Answer, Code, Commit, Finding, Reason, Run, Selection, Version, all, both,
};
use crate::measure::Role;

/// A commit that fixed a flaw, and the one before it.
#[derive(Clone)]
pub struct PastFix {
    pub commit: Commit,
    pub parent: Commit,
}

/// Gives the code of a past commit. Today's tests look for it where it lies today.
fn code_at(context: &Context<'_>, commit: &Commit, tests: &Version) -> Version {
    match tests == context.new_version() {
        true => Version::Moved { commit: commit.clone(), like: tests.clone().into() },
        false => Version::At(commit.clone()),
    }
}

/// `tests` are the fix's own, or today's.
pub(super) fn findings<'f>(
    context: &Context<'f>,
    fix: &PastFix,
    tests: &Version,
) -> Answer<(Vec<Table<'f>>, Vec<Finding>)> {
    let tables =
        all(context.ordinary_suites().map(|suite| least_table(context, suite, fix, tests)))?;
    let of_table = |table| ruling::findings(context, table).into_iter().chain(table.notes.clone());
    let mut findings: Vec<_> = tables.iter().flat_map(of_table).collect();
    if !tables.iter().flat_map(|table| &table.rows).any(Row::beats_old_code) {
        let cause =
            format!("no test fails on the code from before {}, and passes with it", fix.commit);
        findings.push(context.finding(Code::NoFlawShown).because(cause));
    } else if !findings.iter().any(Finding::fails) {
        let parent = code_at(context, &fix.parent, tests);
        findings.extend(
            all(tables.iter().map(|table| luck::findings(context, table, (tests, &parent), 0)))?
                .concat(),
        );
    }
    Ok((tables, findings))
}

/// Runs only the files that the fix edited, if they hold both an attack and something to protect.
fn least_table<'f>(
    context: &Context<'f>,
    suite: Numbered<'f>,
    fix: &PastFix,
    tests: &Version,
) -> Answer<Table<'f>> {
    let edits =
        context.facts.edits(&Version::At(fix.parent.clone()), &Version::At(fix.commit.clone()))?;
    let units = context.facts.layout(suite.0, tests)?.units_of(edits);
    if !units.is_empty() {
        let small = table(context, suite, fix, tests, Selection::Units(units))?;
        if small.rows.iter().any(Row::beats_old_code) && small.rows.iter().any(Row::is_protected) {
            return Ok(small);
        }
    }
    table(context, suite, fix, tests, Selection::All)
}

/// Keeps the attacks, and the tests that pass both before the fix and today. Any other test has
/// been changed on purpose since, and is no concern of this fix.
fn table<'f>(
    context: &Context<'f>,
    (position, suite): Numbered<'f>,
    fix: &PastFix,
    tests: &Version,
    selection: Selection,
) -> Answer<Table<'f>> {
    let (facts, attacks, parent) =
        (context.facts, &context.attacks, Version::At(fix.parent.clone()));
    let run = Run::whole(position, tests, context.new_version(), Reason::PastFix).only(selection);
    let earlier = Run { tests: parent.clone(), ..run.clone() };
    // A test that fails with the fix too fails before it for some other reason.
    let mut fixed = run.on(&code_at(context, &fix.commit, tests));
    let ((today, (with_fix, _)), (base, old_tests)) = both(
        both(facts.run(run.clone()), flaw::buildable(context, suite, &mut fixed)),
        both(facts.run(earlier.on(&parent)), facts.run(earlier)),
    )?;
    let cases: Vec<_> = with_fix.ids().collect();
    let is_fixed = |fingerprint| with_fix.cell(fingerprint, Role::Attack).passed();
    let wanted = cases.iter().filter(|case| {
        is_fixed(case.fingerprint)
            && (attacks.claims(case)
                || (attacks.are_inferred && !base.cases.contains_key(&case.fingerprint)))
    });
    let without_fix = flaw::show(
        context,
        suite,
        run.on(&code_at(context, &fix.parent, tests)).again(0, Reason::ShowFlaw),
        wanted,
    )?;

    let rows = cases.iter().zip(with_fix.cases.values()).filter_map(|(id, case)| {
        let is_attack = without_fix.cell(id.fingerprint, Role::Attack).failed()
            && is_fixed(id.fingerprint)
            && (attacks.are_inferred || attacks.claims(id));
        let mut row =
            Row::new(id.clone(), if is_attack { CaseRole::Attack } else { CaseRole::Test });
        let role = row.role.in_report();
        (row.aliases, row.old_code, row.change) = (
            &case.aliases,
            without_fix.cell(id.fingerprint, role),
            today.cell(id.fingerprint, role),
        );
        // Where the fix added its attack to a test that was there, that test's earlier form is protected.
        let earlier = [base, old_tests].map(|run| run.cell(id.fingerprint, role));
        // So is a test that an attack has kept from running, by crashing the old code first.
        let is_hidden = row.old_code.seen().is_none();
        if (is_attack || is_hidden) && earlier.iter().all(|cell| cell.passed()) {
            [row.base, row.old_tests] = earlier;
        }
        (is_attack || ((row.old_code.passed() || row.base.passed()) && row.change.passed()))
            .then_some(row)
    });
    let (rows, old_code) = (rows.collect(), without_fix.results);
    let table = Table::new((position, suite), [base, old_tests, today]);
    Ok(Table { rows, old_code, notes: without_fix.notes, ..table })
}
