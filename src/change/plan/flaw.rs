//! Runs tests on the code from before a fix, which they were not written for.
//!
//! There a test may fail to compile, and an attack may crash or hang the runner. Either would hide
//! every other result of the run.

use std::collections::{BTreeMap, BTreeSet};

use super::{Inquiry, Numbered};
use crate::change::finding::{Code, Finding};
use crate::change::job::{Fault, Job, Purpose, Selection};
use crate::change::policy::Narrowing;
use crate::change::results::{CaseResult, Results, Trouble, TroubleKind};
use crate::change::rows::CaseId;
use crate::change::table::Outcome;
use crate::measure::Attempts;

const MAX_ATTEMPTS_TO_BUILD: usize = 40;
const MAX_RUN_ALONE: usize = 20;

impl Inquiry<'_> {
    /// `on_fix` is what the job gave on the fixed code, and `edited` the test files that came with
    /// the fix. Only cases that are wanted are run alone.
    pub(in crate::change) fn show_flaw(
        &mut self,
        (_, suite): Numbered<'_>,
        job: &Job,
        edited: &BTreeSet<String>,
        on_fix: &Results,
        is_wanted: &dyn Fn(&CaseId) -> bool,
    ) -> Result<Results, Fault> {
        let mut job = Job { purpose: Purpose::ShowFlaw, ..job.clone() };
        let mut results = self.executor.run(&job)?;
        for _ in 0..MAX_ATTEMPTS_TO_BUILD {
            let Some(Trouble { kind: TroubleKind::Unbuilt, text }) = results.trouble.clone() else {
                break;
            };
            let blamed = blamed(&text, edited.difference(&job.withheld.files));
            let is_first_of_its_file =
                blamed.as_ref().is_none_or(|(file, _)| !job.withheld.tests.contains_key(file));
            if !job.is_fresh && is_first_of_its_file {
                let finding = self.finding(Code::Unloaded).within(&suite.name).because(&text);
                self.note(Finding {
                    file: blamed.as_ref().map(|(file, _)| file.clone()),
                    ..finding
                });
            }
            let Some((file, lines)) = blamed else { return Ok(results) };
            // The tests on those lines are left out. Only if that does not help is the whole file.
            let tried = job.withheld.tests.entry(file.clone()).or_default();
            match lines.is_subset(tried) {
                true => job.withheld.files.extend([file]),
                false => tried.extend(lines),
            }
            results = self.executor.run(&job)?;
            // A withheld file runs in its old form, which may have tests that are gone now.
            results.cases.retain(|fingerprint, _| on_fix.cases.contains_key(fingerprint));
        }
        if matches!(suite.narrowing, Narrowing::Cases | Narrowing::Names) && !results.is_clean() {
            self.run_alone(&job, on_fix, is_wanted, &mut results)?;
        }
        Ok(results)
    }

    /// A case is the cause of a crash if its file loads and ends well without it, and not with it.
    fn run_alone(
        &mut self,
        job: &Job,
        on_fix: &Results,
        is_wanted: &dyn Fn(&CaseId) -> bool,
        results: &mut Results,
    ) -> Result<(), Fault> {
        let unresolved = on_fix.cases.iter().filter_map(|(&fingerprint, case)| {
            let has_no_result = match results.outcome(fingerprint) {
                Outcome::Absent => true,
                Outcome::Erred => results.trouble.is_some(),
                _ => false,
            };
            let id = CaseId { fingerprint, name: case.name.clone() };
            (has_no_result && case.outcome() == Outcome::Passed && is_wanted(&id))
                .then_some((id, case))
        });
        let mut loads = BTreeMap::new();
        for (id, case) in unresolved.take(MAX_RUN_ALONE).collect::<Vec<_>>() {
            let unit = self.executor.unit_of(job.suite, &job.tests, &id.name)?;
            let alone = |names| {
                job.selecting(Selection::Cases { units: unit.iter().cloned().collect(), names })
            };
            if !loads.contains_key(&unit) {
                // This run has the suite's whole time, so whatever needs building is built in it.
                let control = Job { purpose: Purpose::Compare, ..alone(Vec::new()) };
                loads.insert(unit.clone(), self.executor.run(&control)?.is_clean());
            }
            if loads.get(&unit) == Some(&true) {
                let result =
                    verdict_alone(&id, case, &self.executor.run(&alone(vec![id.name.clone()]))?);
                results.cases.extend(result.map(|result| (id.fingerprint, result)));
            }
        }
        Ok(())
    }
}

fn verdict_alone(id: &CaseId, on_fix: &CaseResult, alone: &Results) -> Option<CaseResult> {
    let own = alone.cases.get(&id.fingerprint);
    let cause = match (own, &alone.trouble) {
        (Some(own), _) if matches!(own.outcome(), Outcome::Passed | Outcome::Failed) => None,
        (_, Some(Trouble { kind: TroubleKind::CutShort | TroubleKind::TimedOut, text })) => {
            Some(text.clone())
        }
        // Some runners outlive the process of a file, and report that as an error of the file.
        (None, None) => {
            let erred = alone.cases.values().find(|case| case.outcome() == Outcome::Erred);
            erred.map(|case| case.failure.clone().unwrap_or_default())
        }
        _ => None,
    };
    let Some(cause) = cause else { return own.cloned() };
    let mut crashed = on_fix.clone();
    crashed.replace(Attempts::FAILED);
    crashed.failure = Some(format!("run alone, it crashes or hangs the old code: {cause}"));
    Some(crashed)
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
    let lines = error
        .split(ending)
        .skip(1)
        .filter_map(|after| after.strip_prefix(':')?.split([':', ' ']).next()?.parse().ok());
    Some((file.clone(), lines.collect()))
}
