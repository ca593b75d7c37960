//! Runs the tests that once showed each remembered attack's flaw, on the new code.
//!
//! A later change can weaken a test, but not the sealed version of it, which git's history keeps.

use std::collections::{BTreeMap, BTreeSet};

use super::context::{Context, Numbered};
use super::row::{CaseRole, Row, Table};
use super::{flaky, flaw, names};
use crate::change::facts::{
    Answer, CaseId, Cell, Commit, Era, Narrowing, Reason, Remembered, Results, Run, Seal, Version,
    all,
};
use crate::measure::Role;

/// An attack that must stay stopped, with its results in one suite.
pub(super) struct Held<'t, 'f> {
    /// There is none for an attack that is held only because the base stops it.
    pub remembered: Option<&'f Remembered<'f>>,
    pub table: &'t Table<'f>,
    pub row: Row<'f>,
    /// Its result on the new code, under each version of the tests that is sealed for it.
    pub sealed: Vec<Sealed<'f>>,
}

#[derive(Clone)]
pub(super) struct Sealed<'f> {
    pub tests: Version,
    pub run: &'f Results,
    pub cell: Cell<'f>,
}

impl Sealed<'_> {
    /// Whether these tests ran well, and do not have the attack.
    pub fn lacks_it(&self) -> bool {
        self.cell.is_absent() && self.run.is_clean()
    }
}

pub(super) fn origins(context: &Context<'_>, seal: &Seal) -> Answer<Vec<Commit>> {
    match seal {
        Seal::Commit(commit) => Ok(vec![commit.clone()]),
        Seal::Line(mark) => context.facts.origins(*mark, Era::Base).cloned(),
    }
}

/// Gives each remembered attack once for every suite that has it.
pub(super) fn remembered<'t, 'f>(
    context: &Context<'f>,
    tables: &'t [Table<'f>],
) -> Answer<Vec<Held<'t, 'f>>> {
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    for table in tables.iter().filter(|_| !context.remembered.is_empty()) {
        for row in &table.rows {
            for fingerprint in row.aliases.iter().chain([&row.id.fingerprint]) {
                rows.entry(*fingerprint).or_default().push((table, row));
            }
        }
    }
    let homes = context.remembered.iter().map(|attack| {
        let seals =
            attack.seals.iter().filter(|_| !context.policy.retired.contains_key(&attack.id.name));
        // A sample is its own content, so one that a corpus still has is the sealed one.
        let is_sample = |(table, _): &(&Table<'_>, _)| table.suite.narrowing == Narrowing::Samples;
        let is_present =
            rows.get(&attack.case.fingerprint).is_some_and(|rows| rows.iter().all(is_sample));
        let commits = all(seals.filter(|_| !is_present).map(|seal| origins(context, seal)))?;
        let versions: BTreeSet<_> = commits.into_iter().flatten().map(Version::At).collect();
        let homes = match rows.get(&attack.case.fingerprint) {
            Some(rows) => rows.iter().map(|(table, row)| (*table, (*row).clone())).collect(),
            None => possible_homes(context, tables, &attack.case, versions.first())?,
        };
        Ok((attack, versions, homes))
    });
    let homes = all(homes)?;

    // One run serves all the attacks of one suite that were sealed by one commit.
    let mut wanted = BTreeMap::<_, (_, Vec<_>)>::new();
    for (attack, versions, homes) in &homes {
        for (table, tests) in
            homes.iter().flat_map(|(table, _)| versions.iter().map(move |tests| (table, tests)))
        {
            wanted
                .entry((table.position, tests))
                .or_insert((table.numbered(), Vec::new()))
                .1
                .push(&attack.case);
        }
    }
    let runs = wanted
        .iter()
        .map(|(key @ (_, tests), (suite, cases))| Ok((*key, run(context, *suite, tests, cases)?)));
    let runs: BTreeMap<_, _> = all(runs)?.into_iter().collect();

    let mut held = Vec::new();
    for (attack, versions, homes) in &homes {
        let mut own = Vec::from_iter(homes.iter().map(|(table, row)| {
            let sealed = versions
                .iter()
                .filter_map(|tests| runs.get(&(table.position, tests))?.get(&attack.case));
            Held {
                remembered: Some(*attack),
                table,
                row: row.clone(),
                sealed: sealed.cloned().collect(),
            }
        }));
        // Of the suites that only might have had it, those that do count, or else those that could.
        let has_it =
            |held: &Held<'_, '_>| held.sealed.iter().any(|sealed| sealed.cell.seen().is_some());
        let could_have_it = |held: &Held<'_, '_>| !held.sealed.iter().all(Sealed::lacks_it);
        if !rows.contains_key(&attack.case.fingerprint) {
            own.sort_by_key(|held| (!has_it(held), !could_have_it(held)));
            own.truncate(own.iter().filter(|held| has_it(held)).count().max(1));
        }
        held.extend(own);
    }
    Ok(held)
}

/// For an attack that has no row, gives the suites whose files it could lie in, or else all.
fn possible_homes<'t, 'f>(
    context: &Context<'f>,
    tables: &'t [Table<'f>],
    case: &CaseId,
    sealed: Option<&Version>,
) -> Answer<Vec<(&'t Table<'f>, Row<'f>)>> {
    let tests = sealed.unwrap_or(context.new_version());
    let layouts = all(tables.iter().map(|table| context.facts.layout(table.position, tests)))?;
    let is_placed = layouts.iter().any(|layout| layout.place(&case.name).is_some());
    let homes = tables
        .iter()
        .zip(layouts)
        .filter(|(_, layout)| !is_placed || layout.place(&case.name).is_some());
    Ok(homes.map(|(table, _)| (table, names::row_of(table, case, CaseRole::Held))).collect())
}

fn run<'f>(
    context: &Context<'f>,
    suite: Numbered<'_>,
    tests: &Version,
    cases: &[&CaseId],
) -> Answer<BTreeMap<CaseId, Sealed<'f>>> {
    let selection = context.select(suite, tests, cases.iter().copied())?;
    let mut wanted =
        Run::whole(suite.0, tests, context.new_version(), Reason::Sealed).only(selection);
    let run = context.facts.run(wanted.clone())?;
    // A neighbour may use what the code no longer has. A file that is withheld whole would run in
    // today's form, which is not the sealed one.
    let (built, _) = flaw::buildable(context, suite.1, &mut wanted)?;
    let cell = |case| match built.find(case, Role::Attack) {
        cell @ Cell::Observed(_) if wanted.withheld.files.is_empty() => cell,
        _ => run.find(case, Role::Attack),
    };
    let cells: Vec<_> = cases.iter().map(|case| (*case, cell(case))).collect();
    let failed = cells
        .iter()
        .filter(|(_, cell)| cell.failed())
        .map(|(case, _)| ((*case).clone(), Role::Attack));
    let cleared = flaky::clear(context, suite, (tests, run), failed.collect())?;
    let sealed = cells.into_iter().map(|(case, cell)| {
        let cell = cleared.get(&case.fingerprint).copied().unwrap_or(cell);
        (case.clone(), Sealed { tests: tests.clone(), run, cell })
    });
    Ok(sealed.collect())
}
