//! Runs sealed tests on the new code, in as few runs as show each of them.

use std::collections::{BTreeMap, BTreeSet};

use super::context::{Context, Numbered};
use super::{flaky, flaw, swallowed};
use crate::change::facts::{Answer, CaseId, Cell, Reason, Results, Run, Selection};
use crate::change::facts::{Version, all};
use crate::measure::Role;

/// The attacks that each version of the tests is sealed for.
pub(super) type Wanted<'w> = BTreeMap<Version, BTreeSet<&'w CaseId>>;

/// One attack's result under one seal.
#[derive(Clone)]
pub(super) struct Sealed<'f> {
    pub tests: Version,
    pub results: &'f Results,
    pub cell: Cell<'f>,
    pub is_flaky: bool,
}

/// How much of a sealed version is the same in today's tests.
#[derive(PartialEq, Eq)]
enum Unchanged {
    /// The change's own run is then a run of the sealed tests.
    AllTests,
    /// The attacks' files, and all that they use. All such files share one run. A file that is not
    /// sealed stays out of that run, since it could write over the code.
    OwnFiles,
    Less,
}

impl<'f> Sealed<'f> {
    pub fn of(tests: Version, results: &'f Results, cell: Cell<'f>) -> Self {
        Self { tests, results, cell, is_flaky: false }
    }

    /// Whether these tests ran well, and do not have the attack.
    pub fn lacks_attack(&self) -> bool {
        self.cell.is_absent() && self.results.is_clean()
    }
}

pub(super) fn results<'f>(
    context: &Context<'f>,
    suite: Numbered<'_>,
    wanted: &Wanted<'_>,
) -> Answer<BTreeMap<Version, BTreeMap<CaseId, Sealed<'f>>>> {
    let (position, new) = (suite.0, context.new_version());
    let unchanged =
        all(wanted.iter().map(|(tests, cases)| unchanged(context, suite, tests, cases)))?;
    let versions = || wanted.iter().zip(&unchanged);
    let small = |tests, cases: Vec<&CaseId>| {
        let selection = context.select(suite, tests, cases)?;
        Answer::Ok(Run::whole(position, tests, new, Reason::Sealed).only(selection))
    };
    let in_own_files = versions().filter(|(_, unchanged)| **unchanged == Unchanged::OwnFiles);
    let shared = small(new, in_own_files.flat_map(|((_, cases), _)| cases).copied().collect())?;
    let each = versions().map(|((tests, cases), unchanged)| {
        let run = match unchanged {
            Unchanged::AllTests => Run::whole(position, new, new, Reason::Change),
            Unchanged::OwnFiles if runs_only_its_files(context, &shared)? => shared.clone(),
            _ => small(tests, cases.iter().copied().collect())?,
        };
        let is_partial = suite.1.runs_cases_alone() && run.selection != Selection::All;
        let mut own = of_run(context, suite, tests, run, cases)?;
        // A test may be there only when another file loads it.
        if is_partial && own.values().any(Sealed::lacks_attack) {
            let whole = Run::whole(position, tests, new, Reason::Sealed);
            own.retain(|_, sealed| !sealed.lacks_attack());
            own = of_run(context, suite, tests, whole, cases)?.into_iter().chain(own).collect();
        }
        Ok((tests.clone(), own))
    });
    Ok(all(each)?.into_iter().collect())
}

fn unchanged(
    context: &Context<'_>,
    suite @ (position, rule): Numbered<'_>,
    tests: &Version,
    cases: &BTreeSet<&CaseId>,
) -> Answer<Unchanged> {
    // Where files share a process, a mock in one can make another's test pass.
    if !rule.runs_units_apart {
        return Ok(Unchanged::Less);
    }
    let (facts, new) = (context.facts, context.new_version());
    let edits = facts.edits(tests, new)?;
    if edits.is_empty() {
        return Ok(Unchanged::AllTests);
    }
    let Selection::Units(units) = context.select(suite, tests, cases.iter().copied())? else {
        return Ok(Unchanged::Less);
    };
    let layouts = all([tests, new].map(|version| facts.layout(position, version)))?;
    let is_edited = layouts.iter().any(|layout| !layout.units_of(edits).is_disjoint(&units));
    if is_edited || context.has_helper(edits, [tests, new])? {
        return Ok(Unchanged::Less);
    }
    let are_lone = all(units.iter().map(|unit| facts.is_lone(position, new, unit)))?;
    Ok(if are_lone.contains(&false) { Unchanged::Less } else { Unchanged::OwnFiles })
}

/// A runner's settings may add files to those that it is given.
fn runs_only_its_files(context: &Context<'_>, run: &Run) -> Answer<bool> {
    let Selection::Units(units) = &run.selection else { return Ok(false) };
    let layout = context.facts.layout(run.suite, &run.tests)?;
    let is_chosen =
        |case: CaseId| layout.unit_of(&case.name).is_some_and(|own| units.contains(own));
    let results = context.facts.run(run.clone())?;
    Ok(results.is_clean() && results.ids().all(is_chosen))
}

/// The `run` is of the sealed `tests`, or of files that are the same.
fn of_run<'f>(
    context: &Context<'f>,
    suite: Numbered<'_>,
    tests: &Version,
    run: Run,
    cases: &BTreeSet<&CaseId>,
) -> Answer<BTreeMap<CaseId, Sealed<'f>>> {
    let cells_of = |run: &Run| {
        let results = context.facts.settled_run(run.clone())?;
        // A neighbour may use what the code no longer has, and a reopened flaw may crash the runner.
        let shown = flaw::show(context, suite.1, run.clone(), cases.iter().copied())?;
        let cells = cases.iter().map(|case| {
            // A file that is withheld whole runs in today's form, which is not the sealed one.
            let cell = match shown.find(case) {
                cell @ Cell::Observed(_) if !shown.withholds_files => cell,
                _ => results.find(case, Role::Attack),
            };
            Ok((*case, swallowed::uncover(context, (suite.1, run), (case, true), cell)?))
        });
        Answer::Ok((results, BTreeMap::from_iter(all(cells)?)))
    };
    let (results, mut cells) = cells_of(&run)?;
    let failed = cells.iter().filter(|(_, cell)| cell.failed());
    let failed = failed.map(|(case, _)| ((*case).clone(), Role::Attack)).collect();
    let cleared = flaky::clear(context, suite, (tests, results), failed)?;
    // A test that cannot load may only look for a file that has been renamed since.
    let has_answer = |cell: &Cell<'_>| cell.passed() || cell.failed();
    if let Version::Sealed { tests: like, .. } = tests
        && !results.is_clean()
        && !cells.values().all(has_answer)
    {
        let code = Version::MovedBack { version: run.code.clone().into(), like: like.clone() };
        for (cell, other) in cells.values_mut().zip(cells_of(&run.on(&code))?.1.into_values()) {
            if !has_answer(cell) && has_answer(&other) {
                *cell = other;
            }
        }
    }
    let sealed = cells.into_iter().map(|(case, cell)| {
        let passing = cleared.get(&case.fingerprint).copied();
        let own = Sealed::of(tests.clone(), results, passing.unwrap_or(cell));
        (case.clone(), Sealed { is_flaky: passing.is_some(), ..own })
    });
    Ok(sealed.collect())
}
