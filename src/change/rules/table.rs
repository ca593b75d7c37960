//! Gets a suite's runs, and lines their results up case by case.
//!
//! Three runs are always whole. Only the new tests on the old code may be run in part, and a case
//! that this leaves out has no result there.

use std::collections::{BTreeMap, BTreeSet};

use super::context::{Context, Numbered, listed};
use super::flaw::{self, OnOldCode};
use super::row::{CaseRole, Row, Table};
use super::{bystanders, flaky, names, protected};
use crate::change::facts::{Answer, CaseId, CaseResult, Code, Finding, Narrowing, Pending, Reason};
use crate::change::facts::{Results, Run, Search, Selection, TroubleKind, Version, both};
use crate::measure::{Fingerprint, Patterns, Role};
use crate::refusal::quoted;

pub(super) fn table<'f>(
    context: &Context<'f>,
    numbered @ (position, suite): Numbered<'f>,
) -> Answer<Table<'f>> {
    let (old, new) = (&Version::Old, context.new_version());
    let (facts, run) =
        (context.facts, |tests, code, reason| Run::whole(position, tests, code, reason));
    let (base, (change, old_tests)) = both(
        facts.settled_run(run(old, old, Reason::Base)),
        both(facts.run(run(new, new, Reason::Change)), facts.run(run(old, new, Reason::OldTests))),
    )?;
    let is_unrunnable = |run: &Results| run.has_trouble(TroubleKind::Unrunnable);
    if let Some(cause) =
        change.first_error().filter(|_| [base, change].into_iter().all(is_unrunnable))
    {
        let name = quoted(&suite.name);
        return Err(Pending::Refused(format!("the suite {name} cannot be run: {cause}")));
    }

    // If the change's own run did not finish, no other run can alter the verdict.
    let (old_tests, unbuilt) = match change.trouble {
        Some(_) => (old_tests, Vec::new()),
        None => old_tests_that_build(context, numbered)?,
    };
    let mut table = Table::new(numbered, [base, old_tests, change]);
    let on_old_code = new_tests_on_old_code(context, &table)?;
    table.old_code = on_old_code.results;
    let groups = names::unstable_groups(context, &table)?;
    table.rows = rows(context, &table, &on_old_code, &groups, &bystanders::of(context, &table)?);
    table.notes = [unbuilt, on_old_code.notes].concat();
    flaky::clear_table(context, numbered, &mut table)?;
    protected::explain_absences(context, &mut table)?;
    mark_beside_code(context, &mut table)?;
    Ok(table)
}

/// An old test that calls what a fix has changed would hide all that is compiled with it. It alone
/// is left out, and so needs a waiver.
fn old_tests_that_build<'f>(
    context: &Context<'f>,
    (position, suite): Numbered<'f>,
) -> Answer<(&'f Results, Vec<Finding>)> {
    let mut run = Run::whole(position, &Version::Old, context.new_version(), Reason::OldTests);
    let whole = context.facts.settled_run(run.clone())?;
    if !(context.is_fix() && whole.has_trouble(TroubleKind::Unbuilt)) {
        return Ok((whole, Vec::new()));
    }
    let (rest, notes) = flaw::buildable(context, suite, &mut run)?;
    let notes = notes.into_iter().filter(|note| note.file.is_some()).map(|note| Finding {
        file: note.file,
        ..context.finding(Code::OldTestUnbuilt).within(&suite.name).quoting(note.detail.as_deref())
    });
    // A file that is withheld whole runs in its new form, which says nothing of its old one.
    Ok((if run.withheld.files.is_empty() { rest } else { whole }, notes.collect()))
}

fn new_tests_on_old_code<'f>(context: &Context<'f>, table: &Table<'f>) -> Answer<OnOldCode<'f>> {
    // Tests that hang the new code settle the verdict, and would only hang the old code too.
    if !(context.is_fix() || table.suite.label.is_some())
        || table.change.has_trouble(TroubleKind::TimedOut)
    {
        return Ok(OnOldCode::default());
    }
    let (new, named) = (context.new_version(), Patterns::new(&table.suite.attacks));
    let edits = context.facts.edits(&Version::Old, new)?;
    let is_new = |case: &CaseId| !table.base.cases.contains_key(&case.fingerprint);
    let may_be_attack = |case: &CaseId| {
        context.attacks.claims(case)
            || named.matches(&case.name)
            || (context.attacks.are_inferred && is_new(case))
    };
    let is_doubtful = |case: &CaseId| {
        is_new(case)
            || (may_be_attack(case) && !table.base.cell(case.fingerprint, Role::Attack).passed())
    };
    // A rate is of the whole suite.
    let needs_all = table.is_bounded() || table.suite.narrowing == Narrowing::Samples;
    let doubtful: Vec<_> = table.change.ids().filter(is_doubtful).collect();
    let selection = match context.select(table.numbered(), new, &doubtful)? {
        Selection::Units(mut units)
            if !needs_all && !context.has_helper(edits, [&Version::Old, new])? =>
        {
            units.extend(context.facts.layout(table.position, new)?.units_of(edits));
            if units.is_empty() {
                return Ok(OnOldCode::default());
            }
            Selection::Units(units)
        }
        _ => Selection::All,
    };
    let run = Run::whole(table.position, new, &Version::Old, Reason::ShowFlaw).only(selection);
    let mut wanted = Vec::from_iter(table.change.ids().filter(may_be_attack));
    if wanted.is_empty() && context.attacks.are_inferred {
        // The attack can then only have been added to a test that was there.
        let layout = context.facts.layout(table.position, new)?;
        let edited = layout.units_of(edits);
        let is_edited =
            |case: &CaseId| layout.unit_of(&case.name).is_some_and(|it| edited.contains(it));
        wanted.extend(table.change.ids().filter(is_edited));
    }
    flaw::show(context, table.suite, run, &wanted)
}

fn rows<'f>(
    context: &Context<'f>,
    table: &Table<'f>,
    on_old_code: &OnOldCode<'f>,
    groups: &[CaseId],
    bystanders: &BTreeSet<Fingerprint>,
) -> Vec<Row<'f>> {
    let mut cases = BTreeMap::<Fingerprint, (&CaseResult, bool)>::new();
    for run in table.old_code.into_iter().chain([table.base, table.old_tests, table.change]) {
        for (fingerprint, case) in &run.cases {
            cases.entry(*fingerprint).or_insert((case, false)).1 |= case.can_be_attack();
        }
    }
    let remembered = context.remembered.iter();
    let remembered: BTreeSet<_> =
        remembered.flat_map(|attack| [attack.id.fingerprint, attack.case.fingerprint]).collect();
    let (named, grouped) = (
        Patterns::new(&table.suite.attacks),
        Patterns::new(groups.iter().map(|group| &group.name)),
    );

    let mut rows = Vec::with_capacity(cases.len());
    for (fingerprint, (case, can_be_attack)) in cases {
        let id = CaseId { fingerprint, name: case.name.clone() };
        let mut row = Row { aliases: &case.aliases, ..Row::new(id, CaseRole::Attack) };
        let fill = |row: &mut Row<'f>| {
            let role = row.role.in_report();
            row.base = flaw::on_old_code(table.base, fingerprint, role);
            row.old_tests = table.old_tests.cell(fingerprint, role);
            row.old_code = on_old_code.cell(fingerprint, role);
            row.change = table.change.cell(fingerprint, role);
        };
        fill(&mut row);
        let is_remembered =
            case.aliases.iter().chain([&fingerprint]).any(|known| remembered.contains(known));
        // An open sample that is removed or relabelled needs approval, and need not be stopped.
        let is_given_up = table.suite.narrowing == Narrowing::Samples
            && row.base.failed()
            && row.change.is_absent();
        row.role = match (can_be_attack && !is_given_up) || is_remembered {
            true if table.suite.label.is_some() => role_of_sample(context, &row, is_remembered),
            true if bystanders.contains(&fingerprint) && !is_remembered => CaseRole::Test,
            true if bystanders.contains(&fingerprint) => CaseRole::Held,
            true => role(context, &row, named.matches(&case.name), is_remembered),
            false => CaseRole::Test,
        };
        row.is_in_group = grouped.matches(&case.name);
        fill(&mut row);
        rows.push(row);
    }
    names::add_groups(context, table, groups, &mut rows);
    // A file that was withheld ran in its old form, which may have had other tests.
    rows.retain(|row| {
        [row.base, row.old_tests, row.change].iter().any(|cell| cell.seen().is_some())
            || !on_old_code.withholds_files
    });
    rows
}

/// A labelled sample is an attack if a fix mends it, whichever its label is.
fn role_of_sample(context: &Context<'_>, row: &Row<'_>, is_remembered: bool) -> CaseRole {
    let is_mended = context.is_fix() && row.change.passed() && context.attacks.patterns.is_empty();
    match row.old_code.failed() && (is_mended || context.attacks.claims(&row.id)) {
        true => CaseRole::Attack,
        false if is_remembered => CaseRole::Held,
        false => CaseRole::Test,
    }
}

/// Marks each test that is written in a code file which the change edits.
fn mark_beside_code(context: &Context<'_>, table: &mut Table<'_>) -> Answer<()> {
    if table.suite.narrowing != Narrowing::Cases {
        return Ok(());
    }
    let layout = context.facts.layout(table.position, &Version::Old)?;
    let unplaced =
        table.rows.iter().filter(|row| row.base.passed() && layout.unit_of(&row.id.name).is_none());
    let cases = unplaced.map(|row| row.id.name.clone()).collect();
    let places =
        context.facts.search(Search { suite: table.position, tests: Version::Old, cases })?;
    let is_edited = |row: &&mut Row<'_>| {
        places
            .get(&row.id.name)
            .into_iter()
            .flatten()
            .any(|(file, _)| context.change.changed_code_files.contains(file))
    };
    table.rows.iter_mut().filter(is_edited).for_each(|row| row.is_beside_code = true);
    Ok(())
}

fn role(context: &Context<'_>, row: &Row<'_>, is_named: bool, is_remembered: bool) -> CaseRole {
    // It fails on the new code in its old form too, so no edit of the test is the cause.
    let is_broken_or_flaky = row.base.passed() && row.old_tests.is_bad() && row.change.is_bad();
    let is_claimed = match context.attacks.are_inferred {
        true => row.old_code.failed() && !row.base.is_bad() && !is_broken_or_flaky,
        false => context.attacks.claims(&row.id),
    };
    let is_left_open =
        || row.change.is_bad() && listed(&context.policy.known_failing, &row.id.name).is_some();
    match row.old_code {
        cell if cell.failed() && is_claimed => CaseRole::Attack,
        cell if is_remembered && !(cell.failed() && is_named) => CaseRole::Held,
        cell if is_named && row.base.passed() && !cell.failed() => CaseRole::Held,
        _ if is_claimed || (is_named && !is_left_open()) => CaseRole::Attack,
        _ => CaseRole::Test,
    }
}
