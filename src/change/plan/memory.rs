//! Holds the new code to each remembered attack, by the tests that once showed its flaw.
//!
//! A later change can weaken a test, but not the sealed version of it, which git's history keeps.

use std::collections::{BTreeMap, BTreeSet};

use super::{Crossing, Inquiry, Numbered, Suspect};
use crate::change::decide::Excuses;
use crate::change::finding::{Code, Finding, Weight};
use crate::change::job::{Era, Fault, Job, Purpose};
use crate::change::ledgers::{Remembered, Seal};
use crate::change::policy::Narrowing;
use crate::change::results::{CaseResult, Results};
use crate::change::rows::CaseId;
use crate::change::table::{CaseRole, Four, Outcome, rule};
use crate::change::versions::{CodeVersion, Commit, OldNew, TestVersion};
use crate::measure::{Attempts, Role, SuiteKind};

/// What became of a remembered attack.
pub(in crate::change) struct Standing {
    pub attack: Remembered,
    pub code: Code,
    /// The case that stands for it in the new tests, if one does.
    pub present_as: Option<CaseId>,
}

/// One remembered attack, in one suite that may have it.
struct Trial<'t> {
    attack: usize,
    suite: Numbered<'t>,
    crossing: Option<&'t Crossing>,
    /// The suite is known to have it. Otherwise it only may.
    is_home: bool,
    origins: Vec<Commit>,
    /// Its result under each version of the tests that was run for it.
    sealed: Vec<(TestVersion, Sighting)>,
}

#[derive(Clone, Default)]
struct Sighting {
    attempts: Attempts,
    failure: Option<String>,
    /// The run went well, and does not have the case.
    is_elsewhere: bool,
    /// Only a failure has this filled in.
    has_passing_neighbour: bool,
}

impl Sighting {
    fn of(case: &CaseId, results: &Results) -> Self {
        let found = case.find(results);
        let erred = || {
            results.cases.values().find(|case| case.outcome() == Outcome::Erred)?.failure.clone()
        };
        let trouble =
            || results.trouble.as_ref().map(|trouble| trouble.text.clone()).or_else(erred);
        Self {
            attempts: found.as_ref().map(|case| case.attempts(Role::Attack)).unwrap_or_default(),
            has_passing_neighbour: found
                .as_ref()
                .is_some_and(|case| case.outcome() == Outcome::Failed)
                && results.cases.values().any(|other| other.outcome() == Outcome::Passed),
            is_elsewhere: found.is_none() && results.is_clean(),
            failure: found.map_or_else(trouble, |case| case.failure),
        }
    }

    fn outcome(&self) -> Outcome {
        Outcome::of(self.attempts)
    }
}

impl<'i> Inquiry<'i> {
    pub(in crate::change) fn hold_memory(
        &mut self,
        remembered: Vec<Remembered>,
        crossings: &[Crossing],
        excuses: &Excuses<'_>,
    ) -> Result<Vec<Standing>, Fault> {
        let mut trials = Vec::new();
        for (position, attack) in remembered.iter().enumerate() {
            let is_retired = self.policy.retired.contains_key(&attack.id.name);
            let origins = if is_retired { Vec::new() } else { self.origins_of(attack)? };
            self.find_homes(position, attack, &origins, crossings, &mut trials)?;
        }
        self.run_sealed_tests(&remembered, &mut trials)?;

        let mut by_attack = BTreeMap::<_, Vec<_>>::new();
        trials.into_iter().for_each(|trial| by_attack.entry(trial.attack).or_default().push(trial));
        let mut standings = Vec::new();
        for (position, attack) in remembered.into_iter().enumerate() {
            let mut trials = by_attack.remove(&position).unwrap_or_default();
            let has_it = |trial: &Trial<'_>| {
                trial.is_home || trial.sealed.iter().any(|(_, seen)| seen.attempts.total() > 0)
            };
            let could_have_it =
                |trial: &Trial<'_>| trial.sealed.iter().any(|(_, seen)| !seen.is_elsewhere);
            if trials.iter().any(has_it) {
                trials.retain(has_it);
            } else if trials.iter().any(could_have_it) {
                trials.retain(could_have_it);
            }
            let mut rulings = Vec::new();
            for trial in &trials {
                rulings.push(self.rule_on(&attack, trial, excuses)?);
            }
            // A namesake in another suite stands in for nothing, so the worst ruling counts.
            let worst = rulings.into_iter().max_by_key(|(finding, _)| finding.weight);
            let (finding, present_as) =
                worst.unwrap_or_else(|| (self.finding(Code::AttackLost), None));
            standings.push(Standing { code: finding.code, present_as, attack: attack.clone() });
            self.note(Finding { fix: attack.fix, ..finding.about(&attack.id.name) });
        }
        Ok(standings)
    }

    fn origins_of(&mut self, attack: &Remembered) -> Result<Vec<Commit>, Fault> {
        let mut origins = BTreeSet::new();
        for seal in &attack.seals {
            match seal {
                Seal::Commit(commit) => origins.extend([commit.clone()]),
                Seal::Line(mark) => origins.extend(self.executor.origins(*mark, Era::Base)?),
            }
        }
        Ok(origins.into_iter().collect())
    }

    /// Adds a trial for each suite that has the attack, or else for each that may.
    fn find_homes<'t>(
        &mut self,
        position: usize,
        attack: &Remembered,
        origins: &[Commit],
        crossings: &'t [Crossing],
        trials: &mut Vec<Trial<'t>>,
    ) -> Result<(), Fault>
    where
        'i: 't,
    {
        let (mut homes, mut placed, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for suite @ (number, _) in self.policy.suites_of(SuiteKind::Ordinary) {
            let crossing = crossings.iter().find(|crossing| crossing.suite == number);
            let runs = crossing.into_iter().flat_map(|crossing| crossing.results.each());
            let is_home =
                runs.into_iter().any(|run| run.cases.contains_key(&attack.case.fingerprint));
            let tests = origins.first().cloned().map_or(TestVersion::New, TestVersion::At);
            let list = match self.executor.unit_of(number, &tests, &attack.case.name)? {
                _ if is_home => &mut homes,
                Some(_) => &mut placed,
                None => &mut others,
            };
            list.push(Trial {
                attack: position,
                suite,
                crossing,
                is_home,
                origins: origins.to_vec(),
                sealed: Vec::new(),
            });
        }
        homes.append(&mut placed);
        trials.append(if homes.is_empty() { &mut others } else { &mut homes });
        Ok(())
    }

    /// Makes one run for each suite and version, of only the attacks' files.
    fn run_sealed_tests(
        &mut self,
        remembered: &[Remembered],
        trials: &mut [Trial<'_>],
    ) -> Result<(), Fault> {
        let mut wanted = BTreeMap::<_, (_, Vec<_>)>::new();
        for trial in trials {
            let Some(Remembered { case, .. }) = remembered.get(trial.attack) else { continue };
            let mut versions = BTreeSet::new();
            for origin in trial.origins.clone() {
                match self.sealed_version(trial, case, origin)? {
                    Some(tests) => versions.extend([tests]),
                    None => trial.sealed.extend(trial.crossing.map(|crossing| {
                        (TestVersion::New, Sighting::of(case, &crossing.results.new_tests.new))
                    })),
                }
            }
            let (suite, sealed) = (trial.suite, &mut trial.sealed);
            // Each trial is filled in once, so the versions of one attack are kept together.
            wanted.entry((suite.0, versions)).or_insert((suite, Vec::new())).1.push((case, sealed));
        }
        for ((position, versions), (suite, mut attacks)) in wanted {
            for tests in versions {
                let selection =
                    self.select(suite, &tests, attacks.iter().map(|(case, _)| *case))?;
                let job = Job::new(position, tests.clone(), CodeVersion::New, selection);
                let results = self.executor.run(&Job { purpose: Purpose::HoldMemory, ..job })?;
                for (case, sealed) in &mut attacks {
                    sealed.push((tests.clone(), Sighting::of(case, &results)));
                }
            }
        }
        Ok(())
    }

    /// Gives the tests to run for this seal, or `None` if the new tests have just run as they were sealed.
    fn sealed_version(
        &mut self,
        trial: &Trial<'_>,
        case: &CaseId,
        origin: Commit,
    ) -> Result<Option<TestVersion>, Fault> {
        let ((position, suite), sealed) = (trial.suite, TestVersion::At(origin));
        let since = self.executor.differences(position, &sealed, &TestVersion::New)?;
        let has_run = trial.crossing.is_some_and(|crossing| {
            crossing.results.new_tests.new.cases.contains_key(&case.fingerprint)
        });
        let is_as_sealed = !since.has_helpers
            && match self.executor.unit_of(position, &sealed, &case.name)? {
                // A sample's fingerprint is its content.
                _ if suite.narrowing == Narrowing::Samples && has_run => true,
                Some(unit) => !since.units.contains(&unit),
                None => since.units.is_empty(),
            };
        Ok(match is_as_sealed {
            false => Some(sealed),
            true if has_run && (suite.isolates_files || since.units.is_empty()) => None,
            // Another test file in the same process could have patched the runner for it.
            true => Some(TestVersion::New),
        })
    }

    fn rule_on(
        &mut self,
        attack: &Remembered,
        trial: &Trial<'_>,
        excuses: &Excuses<'_>,
    ) -> Result<(Finding, Option<CaseId>), Fault> {
        let (numbered @ (_, suite), case) = (trial.suite, &attack.case);
        let crossed = trial
            .crossing
            .map(|crossing| crossing.results.map(|run| Sighting::of(case, run)))
            .unwrap_or_default();
        let was_present =
            crossed.old_tests.old.attempts.total() + crossed.old_tests.new.attempts.total() > 0;

        // Any failure counts. Short of one, the sealed tests have the word, and the base's if there are none.
        let by_base = (TestVersion::Old, crossed.old_tests.new.clone());
        let failed = trial
            .sealed
            .iter()
            .chain([&by_base])
            .find(|(_, seen)| seen.outcome() == Outcome::Failed);
        let has_it = |(_, seen): &&(TestVersion, Sighting)| !seen.is_elsewhere;
        let unmeasured =
            trial.sealed.iter().filter(has_it).find(|(_, seen)| seen.outcome() != Outcome::Passed);
        let (tests, mut old) =
            failed.or(unmeasured).or(trial.sealed.iter().find(has_it)).unwrap_or(&by_base).clone();

        let (mut present_as, mut new) = (case.clone(), crossed.new_tests.new);
        let needs_new_tests = attack.seals.is_empty() || old.outcome() != Outcome::Passed;
        if new.attempts.total() == 0
            && needs_new_tests
            && !self.policy.retired.contains_key(&attack.id.name)
        {
            (present_as, new) = self.seek_in_new_tests(attack, trial)?;
        }
        if attack.seals.is_empty() {
            old = new.clone();
        }
        let mut outcomes = Four {
            old_tests: OldNew {
                old: if was_present { Outcome::Passed } else { Outcome::Absent },
                new: old.outcome(),
            },
            new_tests: OldNew { old: Outcome::Absent, new: new.outcome() },
        };
        let is_excused = excuses.retirement(&attack.id.name).is_some();
        let mut is_flaky = false;
        if [outcomes.old_tests.new, outcomes.new_tests.new].contains(&Outcome::Failed)
            && !is_excused
        {
            let (tests, seen) = if old.outcome() == Outcome::Failed {
                (&tests, &old)
            } else {
                (&TestVersion::New, &new)
            };
            let attempts = OldNew { old: Attempts::default(), new: seen.attempts };
            let id = if *tests == TestVersion::New { present_as.clone() } else { case.clone() };
            is_flaky = self.could_be_chance(attack)
                && !self
                    .excuse_chance(
                        numbered,
                        tests,
                        vec![Suspect { id, role: Role::Attack, attempts }],
                    )?
                    .is_empty();
            if !is_flaky && outcomes.new_tests.new == Outcome::Passed {
                // A test that fails there with all its neighbours does not fit that code, and shows nothing.
                let before_fix = self.on_code_before_fix(attack, trial, &present_as)?;
                let fits = before_fix.has_passing_neighbour || !old.has_passing_neighbour;
                outcomes.new_tests.old = if fits { before_fix.outcome() } else { Outcome::Erred };
            }
        }

        let code = if is_flaky {
            Code::Flaky
        } else {
            rule(CaseRole::Held, outcomes).unwrap_or(Code::AttackLost)
        };
        let mut finding = self.finding(code).within(&suite.name);
        finding.detail = if outcomes.new_tests.new.is_bad() { new.failure } else { old.failure };
        finding = excuses.apply_to_held(finding, &attack.id.name, outcomes.new_tests.new, suite);
        if finding.weight == Weight::NeedsApproval
            && finding.code != Code::Retired
            && suite.narrowing != Narrowing::Samples
        {
            finding.patch = Some(self.patch_of(trial, case, &present_as)?);
        }
        Ok((finding, (outcomes.new_tests.new == Outcome::Passed).then_some(present_as)))
    }

    /// Once one attack is seen to be reopened, more runs for the others would change nothing.
    fn could_be_chance(&self, attack: &Remembered) -> bool {
        !attack.seals.is_empty()
            && !self
                .observations
                .findings
                .iter()
                .any(|finding| finding.code == Code::Reopened && finding.fails())
    }

    /// Finds the attack in the new tests: as itself, as the change's reseal names it, or as the one
    /// new case that has its name in another file.
    fn seek_in_new_tests(
        &mut self,
        attack: &Remembered,
        trial: &Trial<'_>,
    ) -> Result<(CaseId, Sighting), Fault> {
        let wanted = attack.successor.clone().unwrap_or_else(|| attack.case.clone());
        if let Some(Crossing { results, .. }) = trial.crossing {
            let title = |name: &str| name.rsplit("::").next().map(str::to_owned);
            let is_moved = |(fingerprint, case): &(&_, &CaseResult)| {
                title(&case.name) == title(&wanted.name)
                    && !results.old_tests.old.cases.contains_key(fingerprint)
            };
            let moved: Vec<_> = results.new_tests.new.cases.iter().filter(is_moved).collect();
            let found = match moved.as_slice() {
                _ if wanted.find(&results.new_tests.new).is_some() => Some(wanted.clone()),
                [(fingerprint, case)] => {
                    Some(CaseId { fingerprint: **fingerprint, name: case.name.clone() })
                }
                _ => None,
            };
            if let Some(found) = found {
                return Ok((found.clone(), Sighting::of(&found, &results.new_tests.new)));
            }
        }
        let selection = self.select(trial.suite, &TestVersion::New, [&wanted])?;
        let results = self.executor.run(&Job::new(
            trial.suite.0,
            TestVersion::New,
            CodeVersion::New,
            selection,
        ))?;
        Ok((wanted.clone(), Sighting::of(&wanted, &results)))
    }

    /// A test that was changed on purpose still fails on the code that had the flaw. A gutted one does not.
    fn on_code_before_fix(
        &mut self,
        attack: &Remembered,
        trial: &Trial<'_>,
        case: &CaseId,
    ) -> Result<Sighting, Fault> {
        let mut before_fix = None;
        if let Some(recorded) = &attack.before_fix {
            // A rebase may have left the recorded commit out of the history.
            before_fix = self.executor.parent(recorded)?.map(|_| recorded.clone());
        }
        if let (None, Some(origin)) = (&before_fix, trial.origins.first()) {
            before_fix = self.executor.parent(origin)?;
        }
        let Some(commit) = before_fix else { return Ok(Sighting::default()) };
        let selection = self.select(trial.suite, &TestVersion::New, [case])?;
        let job = Job::new(trial.suite.0, TestVersion::New, CodeVersion::At(commit), selection);
        Ok(Sighting::of(case, &self.executor.run(&job)?))
    }

    fn patch_of(
        &mut self,
        trial: &Trial<'_>,
        sealed_as: &CaseId,
        present_as: &CaseId,
    ) -> Result<String, Fault> {
        let (position, _) = trial.suite;
        let sealed = trial.origins.first().cloned().map_or(TestVersion::Old, TestVersion::At);
        let mut files = self.executor.differences(position, &sealed, &TestVersion::New)?.files;
        let own = [
            self.executor.unit_of(position, &sealed, &sealed_as.name)?,
            self.executor.unit_of(position, &TestVersion::New, &present_as.name)?,
        ];
        let is_own =
            |file: &String| own.iter().flatten().any(|unit| file.starts_with(unit.as_str()));
        // If its file is gone, the others show where it went.
        if own.iter().all(Option::is_some) && files.iter().any(is_own) {
            files.retain(is_own);
        }
        self.executor.patch(&sealed, &files)
    }
}
