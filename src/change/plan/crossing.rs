//! Gets a suite's four results: the old and the new tests, on the old and the new code.
//!
//! The old tests are the trusted ones, so they run whole. Of the new tests only those that differ
//! are run, never the other way round: a new test file can patch the runner for all in its process.

use std::collections::BTreeSet;

use super::{Inquiry, Numbered};
use crate::change::finding::Stakes;
use crate::change::job::{Differences, Fault, Job, Selection};
use crate::change::policy::Narrowing;
use crate::change::results::{CaseResult, Results, TroubleKind};
use crate::change::rows::{CaseId, join_unstable_cases};
use crate::change::table::{Four, Outcome};
use crate::change::versions::{CodeVersion, OldNew, TestVersion};
use crate::measure::{Fingerprint, Patterns};
use crate::refusal::quoted;

pub(in crate::change) struct Crossing {
    pub suite: usize,
    pub results: Four<Results>,
    pub has_edited_tests: bool,
    /// The cases that were run again under the new tests. The old code is the last that they met.
    pub run_anew: BTreeSet<Fingerprint>,
}

impl Inquiry<'_> {
    /// Gives `None` if the change cannot bear on the suite. `may_be_attack` is asked only about a
    /// case that the old code left no result for, and is told whether the case is new.
    pub(in crate::change) fn cross(
        &mut self,
        numbered @ (position, suite): Numbered<'_>,
        may_be_attack: &dyn Fn(&CaseId, bool) -> bool,
    ) -> Result<Option<Crossing>, Fault> {
        let edits = self.executor.differences(position, &TestVersion::Old, &TestVersion::New)?;
        let has_edited_tests = edits.has_helpers || !edits.units.is_empty();
        let is_fix = self.stakes == Stakes::Fix;
        let mut whole = Job::new(position, TestVersion::Old, CodeVersion::New, Selection::All);
        // Repeats are there to rule out luck, which a kept result cannot do.
        whole.is_fresh = is_fix && suite.repeat > 1;
        if !is_fix && !self.change.edits_code() {
            if !has_edited_tests {
                return Ok(None);
            }
            if suite.narrows_to_files() && !edits.has_helpers {
                whole.selection = Selection::Units(edits.units.clone());
            }
        }

        // Only the base's results show an attack or a sample that is gone, or any case of a suite
        // whose cases cannot be placed.
        let needs_base = is_fix
            || !suite.narrows_to_files()
            || !suite.attacks.is_empty()
            || suite.max_failing.is_some();
        let on_base = whole.on(CodeVersion::Old);
        let base = match needs_base {
            true => {
                self.executor.expect(&[on_base.clone(), whole.clone()])?;
                Some(self.executor.run(&on_base)?)
            }
            false => self.executor.kept(&on_base)?,
        };
        let after = self.executor.run(&whole)?;
        let before = match base {
            Some(results) => results,
            None => self.base_where_it_matters(numbered, &on_base, &after)?,
        };
        let old_tests = OldNew { old: before, new: after };
        let (new_tests, run_anew) = match has_edited_tests {
            true => self.cross_new_tests(numbered, &whole, &edits, &old_tests, may_be_attack)?,
            false => (old_tests.clone(), BTreeSet::new()),
        };

        let mut results = Four { old_tests, new_tests };
        let unrunnable = |run: &Results| run.has_trouble(TroubleKind::Unrunnable);
        let cause = results
            .new_tests
            .new
            .trouble
            .as_ref()
            .filter(|_| results.each().into_iter().all(unrunnable));
        if let Some(cause) = cause {
            return Err(
                format!("the suite {} cannot be run: {}", quoted(&suite.name), cause.text).into()
            );
        }
        if suite.narrowing != Narrowing::Samples {
            join_unstable_cases(&mut results);
        }
        Ok(Some(Crossing { suite: position, results, has_edited_tests, run_anew }))
    }

    /// A case that passes on the new code cannot have broken, so the base is run only for the rest.
    fn base_where_it_matters(
        &mut self,
        (position, suite): Numbered<'_>,
        on_base: &Job,
        after: &Results,
    ) -> Result<Results, Fault> {
        if !self.change.edits_code() {
            return Ok(after.clone());
        }
        let mut silent = self.executor.units(position, &TestVersion::Old)?;
        let (mut doubtful, mut skipping, mut skipped) =
            (BTreeSet::new(), BTreeSet::new(), Vec::new());
        let mut is_placed = after.trouble.is_none();
        for case in after.cases.values() {
            let unit = self.executor.unit_of(position, &TestVersion::Old, &case.name)?;
            if let Some(unit) = &unit {
                silent.remove(unit);
            }
            match (case.outcome(), unit) {
                (Outcome::Passed, _) => {}
                (Outcome::Skipped, unit) if suite.narrowing == Narrowing::Cases => {
                    skipping.insert(unit);
                    skipped.push(case.name.clone());
                }
                (_, Some(unit)) => doubtful.extend([unit]),
                (_, None) => is_placed = false,
            }
        }
        if !is_placed {
            return self.executor.run(on_base);
        }

        let mut before = after.clone();
        if !skipped.is_empty() {
            let units = skipping.into_iter().collect::<Option<_>>().unwrap_or_default();
            let part = self
                .executor
                .run(&on_base.selecting(Selection::Cases { units, names: skipped }))?;
            if part.trouble.is_some() {
                return self.executor.run(on_base);
            }
            let ran = part
                .cases
                .into_iter()
                .filter(|(fingerprint, _)| after.outcome(*fingerprint) == Outcome::Skipped);
            before.cases.extend(ran);
        }
        doubtful.append(&mut silent);
        if doubtful.is_empty() {
            return Ok(before);
        }
        let job = on_base.selecting(Selection::Units(doubtful));
        let part = self.executor.run(&job)?;
        // A test may fail only because it ran without the others, which would excuse a real break.
        let known = Patterns::new(self.policy.known_failing.keys());
        let is_unexplained =
            |case: &CaseResult| case.outcome().is_bad() && !known.matches(&case.name);
        // A file that is run by name may be one that a whole run leaves out.
        let has_more = part.cases.keys().any(|fingerprint| !after.cases.contains_key(fingerprint));
        if part.trouble.is_some() || has_more || part.cases.values().any(is_unexplained) {
            return self.executor.run(on_base);
        }
        self.overlay(&job, &before, part)
    }

    /// Gives the results of all the new tests, and the cases that had to be run for them.
    fn cross_new_tests(
        &mut self,
        numbered @ (position, suite): Numbered<'_>,
        whole: &Job,
        edits: &Differences,
        old_tests: &OldNew<Results>,
        may_be_attack: &dyn Fn(&CaseId, bool) -> bool,
    ) -> Result<(OldNew<Results>, BTreeSet<Fingerprint>), Fault> {
        let mut job = Job { tests: TestVersion::New, ..whole.clone() };
        let is_narrow = !edits.has_helpers && old_tests.new.trouble.is_none();
        job.selection = match suite.narrowing {
            Narrowing::Samples if is_narrow => {
                Selection::SamplesExcept(old_tests.new.cases.keys().copied().collect())
            }
            Narrowing::Files | Narrowing::Cases
                if is_narrow && self.can_place_failures(position, &old_tests.new)? =>
            {
                Selection::Units(edits.units.clone())
            }
            _ => Selection::All,
        };
        let mut edited = self.executor.run(&job)?;
        // A file that gives nothing alone is a part of some other unit.
        let remaining = self.executor.units(position, &TestVersion::New)?;
        let gave_nothing = edited.cases.is_empty() && !remaining.is_disjoint(&edits.units);
        if matches!(job.selection, Selection::Units(_))
            && !edited.has_trouble(TroubleKind::TimedOut)
            && (gave_nothing || edited.trouble.is_some())
        {
            job.selection = Selection::All;
            edited = self.executor.run(&job)?;
        }
        let after = self.overlay(&job, &old_tests.new, edited.clone())?;
        let run_anew = edited.cases.keys().copied().collect();

        let is_in_doubt = |(fingerprint, case): (&_, &CaseResult)| {
            case.outcome() == Outcome::Passed
                && after.outcome(*fingerprint) != Outcome::Passed
                && (after.cases.contains_key(fingerprint)
                    || old_tests.new.outcome(*fingerprint) != Outcome::Passed)
        };
        let needs_old_code = self.stakes == Stakes::Fix
            || suite.narrowing == Narrowing::Samples
            || edited.cases.values().any(|case| case.outcome().is_bad())
            || old_tests.old.cases.iter().any(is_in_doubt);
        // Tests that hang the new code settle the verdict, and would only hang the old code too.
        let on_old_code = match needs_old_code && !edited.has_trouble(TroubleKind::TimedOut) {
            true => {
                let is_wanted = |case: &CaseId| {
                    may_be_attack(case, !old_tests.old.cases.contains_key(&case.fingerprint))
                };
                self.show_flaw(
                    numbered,
                    &job.on(CodeVersion::Old),
                    &edits.files,
                    &edited,
                    &is_wanted,
                )?
            }
            false => edited,
        };
        Ok((OldNew { old: self.overlay(&job, &old_tests.old, on_old_code)?, new: after }, run_anew))
    }

    /// Whether it can be told, of each case that did not pass, if the change has edited its file.
    fn can_place_failures(&mut self, suite: usize, results: &Results) -> Result<bool, Fault> {
        for case in results.cases.values().filter(|case| case.outcome().is_bad()) {
            if self.executor.unit_of(suite, &TestVersion::Old, &case.name)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Puts the results of a job in place of those that `whole` has for the same tests.
    fn overlay(&mut self, job: &Job, whole: &Results, mut part: Results) -> Result<Results, Fault> {
        for (fingerprint, case) in &whole.cases {
            let is_untouched = match &job.selection {
                Selection::Units(units) => {
                    let unit = self.executor.unit_of(job.suite, &TestVersion::Old, &case.name)?;
                    unit.is_none_or(|unit| !units.contains(&unit))
                }
                Selection::SamplesExcept(_) => part.left_out.contains(fingerprint),
                _ => return Ok(part),
            };
            if is_untouched {
                part.cases.entry(*fingerprint).or_insert_with(|| case.clone());
            }
        }
        part.was_kept |= whole.was_kept;
        part.blind_spots.extend(&whole.blind_spots);
        Ok(part)
    }
}
