//! Runs tests on the code from before a fix, which they were not written for.
//!
//! There a test may fail to compile, and an attack may crash or hang the runner. Either would hide
//! every other result of the run.

use std::collections::{BTreeMap, BTreeSet};

use super::context::Context;
use crate::change::facts::{Answer, CaseId, Cell, Code, Finding, Narrowing, Outcome, Reason};
use crate::change::facts::{
    Results, Run, Selection, Suite, Trouble, TroubleKind, Version, ahead_of, all,
};
use crate::measure::{Attempts, Fingerprint, Role};

const MAX_ATTEMPTS_TO_BUILD: usize = 40;
const MAX_RUN_ALONE: usize = 20;

#[derive(Default)]
pub(super) struct OnOldCode<'f> {
    pub results: Option<&'f Results>,
    /// The results of the cases that had to be run alone.
    alone: BTreeMap<Fingerprint, Cell<'f>>,
    pub withholds_files: bool,
    pub notes: Vec<Finding>,
}

/// Each sample is scanned alone. So if the old code crashes or hangs, that sample has got through.
pub(super) fn on_old_code(results: &Results, fingerprint: Fingerprint, role: Role) -> Cell<'_> {
    match results.cases.get(&fingerprint) {
        Some(case) if case.crashed && role == Role::Attack => {
            Cell::of(Attempts::FAILED, case.failure.as_deref())
        }
        _ => results.cell(fingerprint, role),
    }
}

impl<'f> OnOldCode<'f> {
    /// The run may have left out the case's file, so a case with no result is "not run", and never absent.
    pub fn cell(&self, fingerprint: Fingerprint, role: Role) -> Cell<'f> {
        let in_run = || Some(on_old_code(self.results?, fingerprint, role));
        let cell = self.alone.get(&fingerprint).copied().or_else(in_run);
        cell.filter(|cell| !cell.is_absent()).unwrap_or(Cell::NotRun)
    }

    fn has_failure(&self) -> bool {
        self.results.is_some_and(|run| run.count(Outcome::Failed) > 0)
            || self.alone.values().any(|cell| cell.failed())
    }

    pub fn find(&self, id: &CaseId) -> Cell<'f> {
        match (self.cell(id.fingerprint, Role::Attack), self.results) {
            (Cell::NotRun, Some(results)) => results.find(id, Role::Attack),
            (cell, _) => cell,
        }
    }
}

/// Withholds from the run each test that cannot be built with its code, and gives notes on those.
pub(super) fn buildable<'f>(
    context: &Context<'f>,
    suite: &Suite,
    run: &mut Run,
) -> Answer<(&'f Results, Vec<Finding>)> {
    let (mut results, mut notes) = (context.facts.settled_run(run.clone())?, Vec::new());
    for _ in 0..MAX_ATTEMPTS_TO_BUILD {
        let Some(Trouble { kind: TroubleKind::Unbuilt, text }) = &results.trouble else { break };
        let edits = context.facts.edits(&run.code, &run.tests)?;
        // With a fix taken back, a test that nobody has edited may call what came with that fix.
        let layout = context.facts.layout(run.suite, &run.tests)?;
        let unedited = layout.by_file.keys().filter(|_| matches!(run.code, Version::Undone { .. }));
        let suspects = edits.iter().chain(unedited);
        let blamed = blamed(text, suspects.filter(|file| !run.withheld.files.contains(*file)));
        let file = blamed.as_ref().map(|(file, _)| file.clone());
        if file.as_ref().is_none_or(|file| !run.withheld.tests.contains_key(file)) {
            let note = context.finding(Code::Unloaded).within(&suite.name).because(text);
            notes.push(Finding { file, ..note });
        }
        let Some((file, lines)) = blamed else { break };
        // The tests on those lines are left out. Only if that does not help is the whole file.
        let tried = run.withheld.tests.entry(file.clone()).or_default();
        match lines.is_subset(tried) {
            true => run.withheld.files.extend([file]),
            false => tried.extend(lines),
        }
        results = context.facts.settled_run(run.clone())?;
    }
    Ok((results, notes))
}

/// A file may load, or define its tests, only beside the others. So if a run of some files errs or
/// lacks a test, the whole suite is run in their place.
pub(super) fn show<'f, 'w>(
    context: &Context<'f>,
    suite: &Suite,
    run: Run,
    wanted: impl IntoIterator<Item = &'w CaseId>,
) -> Answer<OnOldCode<'f>> {
    let wanted = Vec::from_iter(wanted);
    let own = show_as_selected(context, suite, run.clone(), &wanted)?;
    let answers = |shown: &OnOldCode<'_>| {
        let cells = wanted.iter().map(|case| shown.find(case));
        cells.filter(|cell| cell.passed() || cell.failed()).count()
    };
    let has_erred = own.results.is_some_and(|run| !run.is_clean() && !run.has_ended_early());
    let lacks_a_test =
        run.reason == Reason::ShowFlaw && wanted.iter().any(|case| own.find(case).is_absent());
    let may_need_company = matches!(run.selection, Selection::Units(_))
        && suite.narrowing != Narrowing::Attacks
        && (has_erred || lacks_a_test)
        && !own.has_failure()
        && (wanted.is_empty() || answers(&own) < wanted.len());
    if !may_need_company {
        return Ok(own);
    }
    let whole = show_as_selected(context, suite, run.only(Selection::All), &wanted)?;
    Ok(if whole.has_failure() || answers(&whole) > answers(&own) { whole } else { own })
}

/// If the run does not end well, those of the `wanted` cases that have no result are run alone.
fn show_as_selected<'f>(
    context: &Context<'f>,
    suite: &Suite,
    mut run: Run,
    wanted: &[&CaseId],
) -> Answer<OnOldCode<'f>> {
    let alone = |run: &Run, results: &Results| {
        let can_run_alone = suite.runs_cases_alone()
            && !results.is_clean()
            && !results.has_trouble(TroubleKind::Unbuilt);
        let outcome = |case: &CaseId| results.cell(case.fingerprint, Role::Attack).outcome();
        let has_no_result = |case: &&&CaseId| match outcome(case) {
            Some(outcome) => outcome == Outcome::Erred && results.trouble.is_some(),
            None => true,
        };
        let mut unresolved =
            Vec::from_iter(wanted.iter().filter(|_| can_run_alone).filter(has_no_result));
        // A case that was under way when the run ended is the likeliest cause.
        unresolved.sort_by_key(|case| outcome(case).is_none());
        let unresolved = unresolved.into_iter().take(MAX_RUN_ALONE);
        all(unresolved.map(|case| Ok((case.fingerprint, run_alone(context, suite, run, case)?))))
    };
    // A run that hangs is slow to repeat. It is repeated only if no case is seen to cause the hang.
    let first = context.facts.run(run.clone())?;
    let is_explained = first.has_trouble(TroubleKind::TimedOut)
        && alone(&run, first)?.iter().any(|(_, own)| own.has_crashed);
    let (results, notes) =
        if is_explained { (first, Vec::new()) } else { buildable(context, suite, &mut run)? };
    let alone = alone(&run, results)?.into_iter().map(|(case, own)| (case, own.cell));
    let alone = alone.filter(|(_, cell)| cell.seen().is_some()).collect();
    let withholds_files = !run.withheld.files.is_empty();
    Ok(OnOldCode { results: Some(results), alone, withholds_files, notes })
}

pub(super) struct Alone<'f> {
    pub cell: Cell<'f>,
    has_crashed: bool,
}

/// A case has caused a crash if its file ends well with no case selected, and crashes with this case.
pub(super) fn run_alone<'f>(
    context: &Context<'f>,
    suite: &Suite,
    run: &Run,
    case: &CaseId,
) -> Answer<Alone<'f>> {
    let unit = context.facts.layout(run.suite, &run.tests)?.unit_of(&case.name).cloned();
    let alone = |name| run.only(Selection::Alone { unit: unit.clone(), name });
    // This run has the suite's whole time, so whatever needs building is built in it.
    let mut load = alone(None).again(0, Reason::Load);
    if !buildable(context, suite, &mut load)?.0.is_clean() {
        return Ok(Alone { cell: Cell::NotRun, has_crashed: false });
    }
    let own_run = Run { withheld: load.withheld, ..alone(Some(case.name.clone())) };
    // An attack is run once more to rule out luck. If it hangs, both waits can pass side by side.
    let repeat = || {
        (run.reason == Reason::ShowFlaw).then(|| context.facts.run(own_run.again(1, run.reason)))
    };
    let results = ahead_of(context.facts.run(own_run.clone()), || repeat().transpose())?;
    let own = results.cell(case.fingerprint, Role::Attack);
    let has_crashed = match &results.trouble {
        Some(_) => results.has_ended_early() && own.attempts().measured() == 0,
        // Some runners outlive the process of a file, and report that as an error of the file.
        None => own.is_absent() && !results.is_clean(),
    };
    let cell = if has_crashed { Cell::of(Attempts::FAILED, results.first_error()) } else { own };
    Ok(Alone { cell, has_crashed })
}

/// Gives the file that an error names first, and the lines of it that it names. Compilers leave out
/// more or less of its path.
fn blamed<'f>(
    error: &str,
    files: impl Iterator<Item = &'f String>,
) -> Option<(String, BTreeSet<usize>)> {
    let mention = |file: &'f String| {
        let mut endings = [file.as_str()]
            .into_iter()
            .chain(file.match_indices('/').filter_map(|(at, _)| file.get(at + 1..)));
        let (at, ending) = endings.find_map(|ending| Some((error.find(ending)?, ending)))?;
        Some((at + ending.len(), usize::MAX - ending.len(), ending, file))
    };
    let (.., ending, file) = files.filter_map(mention).min()?;
    let lines = error.split(ending).skip(1).filter_map(|after| {
        after.strip_prefix(':')?.trim_start_matches('[').split([':', ' ', ',']).next()?.parse().ok()
    });
    Some((file.clone(), lines.collect()))
}
