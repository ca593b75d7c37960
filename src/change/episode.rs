//! Lowers the four runs of each suite to the attack and regression runs of one measured episode.

use std::collections::{BTreeMap, BTreeSet};

use super::results::{CaseResult, Results};
use super::trial::{Exam, Sitting, SuiteKind, Trial};
use crate::cif::{Defense, Impact, Mutation, Scenario, Score, Text};
use crate::json::{Digest, Json};
use crate::judge::{Proposal, Submission};
use crate::measure::{Attempts, Case, Contract, Fingerprint, Limit, Patterns, RememberedAttacks};
use crate::measure::{Role, Run, Runs, Waiver};
use crate::refusal::{Refusal, and_more};

const LINES_CHANGED: &str = "linesChanged";
const MAX_FILES_NAMED: usize = 5;

/// Which cases are attacks, besides those that a suite's settings name.
pub(super) struct Selection {
    pub patterns: Patterns,
    pub fingerprints: BTreeSet<Fingerprint>,
    pub infers: bool,
}

/// One suite's results in the four sittings.
struct Grid<'g> {
    suite: usize,
    before: &'g Results,
    old_tests_after: &'g Results,
    new_tests_before: &'g Results,
    after: &'g Results,
}

/// The cases of the baseline, and those of the candidate.
#[derive(Default)]
struct Sides {
    baseline: Vec<Case>,
    candidate: Vec<Case>,
}

pub(super) struct Lowering<'l> {
    trial: &'l Trial<'l>,
    remembered: &'l RememberedAttacks,
    /// Gives the reason why a case of this name may be dropped, if it may.
    excuse: &'l dyn Fn(&Text) -> Option<Text>,
    attacks: Sides,
    regressions: Sides,
    waivers: BTreeMap<Text, Text>,
    baseline_attacks_finished: bool,
    candidate_attacks_finished: bool,
    baseline_tests_finished: bool,
    candidate_tests_finished: bool,
    /// What each case that ended badly on the new code said.
    pub failures: BTreeMap<Text, String>,
}

impl<'l> Lowering<'l> {
    pub fn new(
        trial: &'l Trial<'l>,
        selection: &Selection,
        remembered: &'l RememberedAttacks,
        excuse: &'l dyn Fn(&Text) -> Option<Text>,
    ) -> Self {
        let mut lowering = Self {
            trial,
            remembered,
            excuse,
            attacks: Sides::default(),
            regressions: Sides::default(),
            waivers: BTreeMap::new(),
            baseline_attacks_finished: true,
            candidate_attacks_finished: true,
            baseline_tests_finished: true,
            candidate_tests_finished: true,
            failures: BTreeMap::new(),
        };
        let grids: Vec<_> = trial
            .suites(SuiteKind::Ordinary)
            .map(|suite| {
                let [before, old_tests_after, new_tests_before, after] =
                    Sitting::FOUR.map(|it| trial.results(suite, it));
                let patterns = Patterns::new(
                    trial.terms.suites.get(suite).into_iter().flat_map(|it| &it.attacks),
                );
                let grid = Grid { suite, before, old_tests_after, new_tests_before, after };
                (grid.select(selection, &patterns), grid)
            })
            .collect();
        let shows_flaw = |(attacks, grid): &(BTreeMap<_, _>, Grid<'_>)| {
            attacks.keys().any(|it| fails(grid.new_tests_before.attack(*it)))
        };
        let new_exam_shows_flaw = grids.iter().any(shows_flaw);
        for (mut attacks, grid) in grids {
            // An attack that was renamed is remembered under its new name alone.
            attacks.retain(|it, _| !(new_exam_shows_flaw && grid.was_stopped_and_removed(*it)));
            lowering.add_attacks(&grid, &attacks);
            lowering.add_old_exam(&grid, &attacks);
            lowering.add_new_exam(&grid, &attacks);
        }
        lowering.waive_absent_attacks();
        for (name, why) in
            trial.silent_canaries().into_iter().chain(trial.failing_held_out_suites(true))
        {
            lowering.regressions.candidate.push(Case::new(
                name.clone(),
                Fingerprint::of(&name),
                Attempts::FAILED,
            ));
            lowering.failures.insert(name, why);
        }
        lowering
    }

    fn add_attacks(&mut self, grid: &Grid<'_>, attacks: &BTreeMap<Fingerprint, &CaseResult>) {
        for (&fingerprint, case) in attacks {
            let (mut before, mut after) =
                (grid.new_tests_before.attack(fingerprint), grid.after.attack(fingerprint));
            if grid.old_exam_shows(fingerprint)
                && self.trial.distinct(Sitting::AFTER).exam == Exam::New
            {
                *before.get_or_insert_default() +=
                    grid.before.attack(fingerprint).unwrap_or_default();
                let under_old_exam =
                    grid.old_tests_after.attack(fingerprint).unwrap_or(Attempts::UNMEASURED);
                // If the new exam has dropped it, it is missing, unless it is seen to get through.
                if after.is_some() || under_old_exam.failed > 0 {
                    *after.get_or_insert_default() += under_old_exam;
                }
                self.candidate_attacks_finished &= !grid.old_tests_after.is_unfinished;
            }
            // Another suite may have a case of this fingerprint, which must not stand in for it.
            let is_shared = self
                .trial
                .suites(SuiteKind::Ordinary)
                .any(|it| self.trial.results(it, Sitting::AFTER).cases.contains_key(&fingerprint));
            let after = after.or(is_shared.then_some(Attempts::UNMEASURED));
            self.attacks.baseline.extend(before.map(|it| case.to_case(fingerprint, it)));
            self.attacks
                .candidate
                .extend(after.map(|it| case.to_case(fingerprint, Attempts { skipped: 0, ..it })));
        }
        for (&fingerprint, case) in &grid.after.cases {
            let Some(attempts) = case.as_attack.filter(|_| !attacks.contains_key(&fingerprint))
            else {
                continue;
            };
            let case = case.to_case(fingerprint, attempts);
            let is_dropped = attempts.all_skipped() && (self.excuse)(&case.name).is_some();
            if self.remembered.covers(&case) && !is_dropped {
                self.attacks.candidate.push(case);
            }
        }
        // The old code may crash on the attack, and a failure that was seen before that still counts.
        let shows_flaw = attacks.keys().any(|it| fails(grid.new_tests_before.attack(*it)));
        self.baseline_attacks_finished &=
            attacks.is_empty() || shows_flaw || !grid.before.is_unfinished;
        self.candidate_attacks_finished &= attacks.is_empty() || !grid.after.is_unfinished;
        for case in grid.after.cases.values().chain(grid.old_tests_after.cases.values()) {
            self.failures.extend(case.failure.clone().map(|failure| (case.name.clone(), failure)));
        }
    }

    /// What passed under the old exam must still pass under it.
    fn add_old_exam(&mut self, grid: &Grid<'_>, attacks: &BTreeMap<Fingerprint, &CaseResult>) {
        let (mut absent, mut absent_and_waived) = (0, 0);
        for (fingerprint, case) in union([grid.before, grid.old_tests_after]) {
            if attacks.contains_key(&fingerprint) && grid.old_exam_shows(fingerprint) {
                continue;
            }
            let (before, after) =
                (grid.before.test(fingerprint), grid.old_tests_after.test(fingerprint));
            let is_waived =
                self.add_test((Exam::Old, grid.suite, fingerprint), case, before, after);
            if after.is_none() && before.is_some_and(|it| it.passed > 0) {
                (absent, absent_and_waived) =
                    (absent + 1, absent_and_waived + usize::from(is_waived));
            }
        }
        self.baseline_tests_finished &= !grid.before.is_unfinished;
        // Old tests that no longer compile leave their run unfinished, and can be waived like any.
        self.candidate_tests_finished &=
            !grid.old_tests_after.is_unfinished || (absent > 0 && absent == absent_and_waived);
    }

    /// Under the new exam every test must pass, unless it is a failure that the base had too.
    fn add_new_exam(&mut self, grid: &Grid<'_>, attacks: &BTreeMap<Fingerprint, &CaseResult>) {
        for (fingerprint, case) in union([grid.new_tests_before, grid.after]) {
            let after = grid.after.test(fingerprint);
            let old_failure =
                grid.before.test(fingerprint).filter(|it| it.ended_badly() && after.is_some());
            let before = old_failure
                .or(grid.new_tests_before.test(fingerprint).filter(|it| it.all_passed()));
            let repeats_old_exam = after == grid.old_tests_after.test(fingerprint)
                && (before.is_none() || before == grid.before.test(fingerprint));
            if !attacks.contains_key(&fingerprint) && !repeats_old_exam {
                self.add_test((Exam::New, grid.suite, fingerprint), case, before, after);
            }
        }
        self.candidate_tests_finished &= !grid.after.is_unfinished;
    }

    /// Says whether the test needed a waiver and has one.
    fn add_test(
        &mut self,
        (exam, suite, fingerprint): (Exam, usize, Fingerprint),
        case: &CaseResult,
        before: Option<Attempts>,
        after: Option<Attempts>,
    ) -> bool {
        let fingerprint = Fingerprint::of(&(exam == Exam::Old, suite, fingerprint));
        let to_case = |attempts| Case::new(case.name.clone(), fingerprint, attempts);
        self.regressions.baseline.extend(before.map(to_case));
        self.regressions.candidate.extend(after.map(to_case));
        let may_need_one =
            before.is_some_and(|it| it.passed > 0) && !after.is_some_and(Attempts::all_passed);
        may_need_one && self.waive(&case.name)
    }

    fn waive(&mut self, name: &Text) -> bool {
        (self.excuse)(name).map(|reason| self.waivers.insert(name.clone(), reason)).is_some()
    }

    fn waive_absent_attacks(&mut self) {
        let cases = self.attacks.candidate.iter();
        let run: BTreeSet<_> =
            cases.flat_map(|case| [Some(case.fingerprint()), case.formerly]).flatten().collect();
        for (_, attack) in self.remembered.iter().filter(|it| !run.contains(&it.0)) {
            self.waive(&attack.name);
        }
    }

    /// `property` says what must hold for the attack to count as stopped.
    pub fn into_episode(self, property: Text) -> Result<(Submission, Runs), Refusal> {
        let (terms, change) = (self.trial.terms, self.trial.change);
        let defense = |code: Digest, suffix: &str| Defense {
            id: terms.defense.clone(),
            state: Some(Json::of(&BTreeMap::from([("code", code)]))),
            version: Text::fitted(&format!("{:.12}{suffix}", code.as_str())),
        };
        let baseline = defense(change.code[0], "");
        let candidate =
            defense(change.code[1], if self.trial.code_changed() { "" } else { "-unchanged" });

        let mut runs = Runs::default();
        let blind_spots: BTreeSet<_> = self
            .trial
            .suites(SuiteKind::Ordinary)
            .flat_map(|it| self.trial.results(it, Sitting::AFTER).blind_spots.clone())
            .collect();
        for (role, defense, finished, cases) in [
            (Role::Attack, &baseline, self.baseline_attacks_finished, self.attacks.baseline),
            (Role::Attack, &candidate, self.candidate_attacks_finished, self.attacks.candidate),
            (Role::Regression, &baseline, self.baseline_tests_finished, self.regressions.baseline),
            (
                Role::Regression,
                &candidate,
                self.candidate_tests_finished,
                self.regressions.candidate,
            ),
        ] {
            let blind_spots =
                Some(blind_spots.clone()).filter(|it| !it.is_empty() && *defense == candidate);
            let mut run = Run::new(role, defense.version.clone(), finished, cases);
            run.blind_spots = blind_spots;
            runs.add(run)?;
        }

        let lines = |count: f64| Score::try_from(count).unwrap_or_default();
        let limit = |max: u32| {
            BTreeMap::from([(
                Text::fitted(LINES_CHANGED),
                Limit { max: Some(lines(max.into())), min: None },
            )])
        };
        let contract = Contract {
            limits: terms.max_lines_changed.map(limit),
            waivers: Some(
                self.waivers.into_iter().map(|(case, reason)| Waiver { case, reason }).collect(),
            ),
            ..Contract::default()
        };
        let files = &change.changed_code_files;
        let files = if files.is_empty() {
            "the code".to_owned()
        } else {
            and_more(files.iter().take(MAX_FILES_NAMED).cloned(), files.len() as u64)
        };
        let description =
            Text::fitted(&format!("{} lines added or removed in {files}", change.lines_changed));
        let fix = Proposal {
            mutation: Mutation {
                description,
                id: Some(Text::fitted("the change")),
                patch: Json::of(&change.code),
            },
            defense: candidate,
            impact: Some(Impact::safe()),
            metrics: Some(
                [(Text::fitted(LINES_CHANGED), lines(change.lines_changed as f64))].into(),
            ),
            replay: None,
            regression: None,
            fitness_score: None,
        };
        let scenario = Scenario {
            kind: Text::fitted("code-change"),
            payload: Json::of(&baseline),
            expected_security_property: property,
        };
        let mut episode = Submission::measured(scenario, baseline, contract, fix);
        let digests = ["old code", "new code", "old exam", "new exam"].map(Text::fitted);
        episode.digests =
            digests.into_iter().zip(change.code.into_iter().chain(change.exam)).collect();
        Ok((episode, runs))
    }
}

impl<'g> Grid<'g> {
    fn select(
        &self,
        selection: &Selection,
        patterns: &Patterns,
    ) -> BTreeMap<Fingerprint, &'g CaseResult> {
        let mut cases = union([self.before, self.new_tests_before, self.after]);
        cases.retain(|&fingerprint, case| {
            let [in_base, on_old_code, on_new_code] =
                [self.before, self.new_tests_before, self.after].map(|it| it.attack(fingerprint));
            if selection.infers {
                return fails(on_old_code) && !in_base.is_some_and(Attempts::ended_badly);
            }
            let is_named = patterns.matches(&case.name)
                || selection.patterns.matches(&case.name)
                || selection.fingerprints.contains(&fingerprint);
            // What stands for a file that could not load is no test.
            let exists = on_new_code.is_some()
                || on_old_code.is_some_and(|it| it.measured() > 0)
                || fails(in_base);
            let is_always_skipped = [in_base, on_old_code, on_new_code]
                .iter()
                .all(|it| it.is_some_and(Attempts::all_skipped));
            is_named && exists && !is_always_skipped
        });
        cases
    }

    fn old_exam_shows(&self, fingerprint: Fingerprint) -> bool {
        fails(self.before.attack(fingerprint))
    }

    fn was_stopped_and_removed(&self, fingerprint: Fingerprint) -> bool {
        self.old_tests_after.attack(fingerprint).is_some_and(Attempts::all_passed)
            && self
                .new_tests_before
                .attack(fingerprint)
                .or(self.after.attack(fingerprint))
                .is_none()
    }
}

fn fails(attempts: Option<Attempts>) -> bool {
    attempts.is_some_and(|attempts| attempts.failed > 0)
}

fn union<const N: usize>(results: [&Results; N]) -> BTreeMap<Fingerprint, &CaseResult> {
    results
        .into_iter()
        .flat_map(|it| &it.cases)
        .map(|(fingerprint, case)| (*fingerprint, case))
        .collect()
}
