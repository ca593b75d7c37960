//! A fix from the project's past. Its tests must fail on the code from before it, and pass on today's.

use super::context::{Context, Numbered};
use super::row::{CaseRole, Row, Table};
use super::{attack, flaw, luck};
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

/// `tests` are the fix's own, or today's.
pub(super) fn findings<'f>(
    context: &Context<'f>,
    fix: &PastFix,
    tests: &Version,
) -> Answer<(Vec<Table<'f>>, Vec<Finding>)> {
    let (mut tables, mut findings) = (Vec::new(), Vec::new());
    for (table, notes) in
        all(context.ordinary_suites().map(|suite| least_table(context, suite, fix, tests)))?
    {
        let open = table.rows.iter().filter(|row| row.change.is_bad()).map(|row| {
            let code = if row.change.failed() { Code::StillOpen } else { Code::AttackUnmeasured };
            context.finding_about(code, table.suite, &row.id.name).quoting(row.change.failure())
        });
        findings.extend(open.chain(attack::findings(context, &table)).chain(notes));
        tables.push(table);
    }
    if !tables.iter().flat_map(|table| &table.rows).any(Row::beats_old_code) {
        let cause =
            format!("no test fails on the code from before {}, and passes with it", fix.commit);
        findings.push(context.finding(Code::NoFlawShown).because(cause));
    } else if !findings.iter().any(Finding::fails) {
        let parent = Version::At(fix.parent.clone());
        findings.extend(
            all(tables.iter().map(|table| luck::findings(context, table, tests, &parent)))?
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
) -> Answer<(Table<'f>, Vec<Finding>)> {
    let edits =
        context.facts.edits(&Version::At(fix.parent.clone()), &Version::At(fix.commit.clone()))?;
    let units = context.facts.layout(suite.0, tests)?.units_of(edits);
    if !units.is_empty() {
        let (small, notes) = table(context, suite, fix, tests, Selection::Units(units))?;
        if small.rows.iter().any(Row::beats_old_code) && small.rows.iter().any(Row::is_protected) {
            return Ok((small, notes));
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
) -> Answer<(Table<'f>, Vec<Finding>)> {
    let (facts, attacks, parent) =
        (context.facts, &context.attacks, Version::At(fix.parent.clone()));
    let run = Run::whole(position, tests, context.new_version(), Reason::PastFix).only(selection);
    let earlier = Run { tests: parent.clone(), ..run.clone() };
    let fixed = if tests == context.new_version() { run.clone() } else { run.on(tests) };
    let ((today, with_fix), (base, old_tests)) = both(
        both(facts.run(run.clone()), facts.run(fixed)),
        both(facts.run(earlier.on(&parent)), facts.run(earlier)),
    )?;
    let cases: Vec<_> = with_fix.ids().collect();
    let is_fixed = |fingerprint| with_fix.cell(fingerprint, Role::Attack).passed();
    let wanted = cases.iter().filter(|case| {
        is_fixed(case.fingerprint)
            && (attacks.claims(case)
                || (attacks.are_inferred && !base.cases.contains_key(&case.fingerprint)))
    });
    let without_fix = flaw::show(context, suite, run.on(&parent), wanted)?;

    let rows = cases.iter().zip(with_fix.cases.values()).filter_map(|(id, case)| {
        let is_attack = without_fix.cell(id.fingerprint, Role::Attack).failed()
            && if attacks.are_inferred { is_fixed(id.fingerprint) } else { attacks.claims(id) };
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
        if is_attack && earlier.iter().all(|cell| cell.passed()) {
            [row.base, row.old_tests] = earlier;
        }
        (is_attack || (row.old_code.passed() && row.change.passed())).then_some(row)
    });
    let table = Table {
        position,
        suite,
        rows: rows.collect(),
        base,
        old_tests,
        change: today,
        old_code: without_fix.results,
    };
    Ok((table, without_fix.notes))
}
