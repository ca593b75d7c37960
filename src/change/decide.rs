//! Gives each case of a suite its role, and then its finding from the table.

use std::collections::{BTreeMap, BTreeSet};

use super::finding::{Code, Finding, Stakes, Weight};
use super::job::Fault;
use super::plan::{Crossing, Inquiry, Suspect, is_significant_decline};
use super::policy::{Change, ChangePolicy, Narrowing, SettingsEdit, Suite};
use super::results::Results;
use super::rows::{CaseId, Row, rows};
use super::table::{CaseRole, Four, Outcome, rule};
use super::versions::{OldNew, TestVersion};
use crate::cif::Text;
use crate::measure::{Attempts, Fingerprint, Patterns, Role};

/// Which cases are said to show a flaw, besides those that a suite's settings name.
#[derive(Default)]
pub(super) struct Attacks {
    pub patterns: Patterns,
    pub fingerprints: BTreeSet<Fingerprint>,
    pub names: BTreeSet<Text>,
    /// None is named, so each test that only its new form fails on the old code is taken for one.
    pub are_inferred: bool,
}

/// The reasons for which a case may break, or an attack be dropped.
pub(super) struct Excuses<'e> {
    pub policy: &'e ChangePolicy,
    pub change: &'e Change,
    pub waiver: &'e dyn Fn(&Text) -> Option<Text>,
}

/// One case, decided.
pub(super) struct Ruled {
    pub id: CaseId,
    pub aliases: Vec<Fingerprint>,
    pub role: CaseRole,
    /// It is an attack, though its role may be to be held, or it may be left to the memory.
    pub is_attack: bool,
    pub attempts: Four<Attempts>,
    pub outcomes: Four<Outcome>,
    pub finding: Option<Finding>,
}

impl Attacks {
    pub fn claims(&self, case: &CaseId) -> bool {
        self.patterns.matches(&case.name)
            || self.fingerprints.contains(&case.fingerprint)
            || self.names.contains(&case.name)
    }
}

impl Excuses<'_> {
    pub fn retirement(&self, name: &Text) -> Option<Text> {
        let proposed = match &self.change.settings {
            SettingsEdit::Changed(retired) => retired.get(name),
            _ => None,
        };
        self.policy.retired.get(name).or(proposed).cloned().or_else(|| (self.waiver)(name))
    }

    /// An attack may be dropped with a reason. One that the new tests show to get through may not,
    /// unless its suite has a bound on failures and the fix waives it.
    pub fn apply_to_held(
        &self,
        finding: Finding,
        name: &Text,
        after: Outcome,
        suite: &Suite,
    ) -> Finding {
        let reason = match after {
            Outcome::Failed => (self.waiver)(name).filter(|_| suite.max_failing.is_some()),
            Outcome::Passed if finding.code == Code::StillStopped => None,
            _ => self.retirement(name),
        };
        let Some(reason) = reason else { return finding };
        let is_settled = self.policy.retired.contains_key(name) && after != Outcome::Failed;
        let weight = if is_settled { Weight::Silent } else { Weight::NeedsApproval };
        Finding { code: Code::Retired, weight, waiver: Some(reason), ..finding }
    }
}

impl Ruled {
    pub fn code(&self) -> Option<Code> {
        self.finding.as_ref().map(|finding| finding.code)
    }

    pub fn shows_flaw(&self) -> bool {
        self.code().is_some_and(Code::shows_flaw)
    }

    /// The attack was added to a test that was there, such as a program that holds many checks. In
    /// its old form that test is protected like any other.
    pub fn extends_a_test(&self) -> bool {
        let passes = OldNew { old: Outcome::Passed, new: Outcome::Passed };
        self.code() == Some(Code::Stopped) && self.outcomes.old_tests == passes
    }
}

pub(super) fn is_mixed(attempts: Attempts) -> bool {
    attempts.passed > 0 && attempts.ended_badly()
}

/// A case that is flaky on the old code counts as passing on both, unless it has got worse.
fn smoothed(attempts: OldNew<Attempts>, among: usize) -> OldNew<Outcome> {
    let OldNew { old, new } = attempts;
    if !is_mixed(old) {
        return attempts.map(|attempts| Outcome::of(*attempts));
    }
    let holds_up = new.passed > 0
        && (old.errors() > 0 || new.errors() == 0)
        && !is_significant_decline(attempts, among);
    OldNew { old: Outcome::Passed, new: if holds_up { Outcome::Passed } else { Outcome::of(new) } }
}

/// What all the cases of one suite are decided by.
struct Bench<'b> {
    suite: &'b Suite,
    stakes: Stakes,
    attacks: &'b Attacks,
    named: Patterns,
    known_failing: Patterns,
    remembered: &'b BTreeSet<Fingerprint>,
    excuses: &'b Excuses<'b>,
    unsteady_cases: usize,
}

impl Bench<'_> {
    fn decide(&self, row: &Row<'_>) -> Ruled {
        let aliases = row.each().next().map(|case| case.aliases.clone()).unwrap_or_default();
        let is_remembered = aliases
            .iter()
            .chain([&row.id.fingerprint])
            .any(|known| self.remembered.contains(known));
        let mut as_attack = row.attempts(Role::Attack);
        // A sample runs alone, so one that crashes or hangs the old code is the cause of that.
        for (case, attempts) in [
            (row.cases.old_tests.old, &mut as_attack.old_tests.old),
            (row.cases.new_tests.old, &mut as_attack.new_tests.old),
        ] {
            if case.is_some_and(|case| case.crashed) {
                *attempts = Attempts::FAILED;
            }
        }
        let plain = as_attack.map(|attempts| Outcome::of(*attempts));
        let can_be_attack = row.each().any(|case| case.can_be_attack());
        let is_named = can_be_attack && self.named.matches(&row.id.name);
        let is_claimed = can_be_attack
            && match self.attacks.are_inferred {
                true => plain.new_tests.old == Outcome::Failed && !plain.old_tests.old.is_bad(),
                false => self.attacks.claims(&row.id),
            };
        let may_show_flaw = self.stakes == Stakes::Fix && plain.new_tests.old == Outcome::Failed;
        let is_listed = self.known_failing.matches(&row.id.name);
        let role = match plain.old_tests.old {
            _ if is_remembered && !(may_show_flaw && (is_claimed || is_named)) => CaseRole::Held,
            Outcome::Passed if is_named && !may_show_flaw => CaseRole::Held,
            _ if is_claimed || (is_named && !(is_listed && plain.new_tests.new.is_bad())) => {
                CaseRole::Attack
            }
            _ if is_listed => CaseRole::KnownFailing,
            _ => CaseRole::Test,
        };

        let is_attack = matches!(role, CaseRole::Attack | CaseRole::Held);
        let attempts = if is_attack { as_attack } else { row.attempts(Role::Regression) };
        let mut outcomes = match role {
            CaseRole::Attack => plain,
            _ => Four {
                old_tests: smoothed(attempts.old_tests, self.unsteady_cases),
                new_tests: smoothed(attempts.new_tests, self.unsteady_cases),
            },
        };
        // A doctest goes with the code, so code that drops it has removed a test.
        if row.each().any(|case| case.is_in_code) && outcomes.new_tests.new == Outcome::Absent {
            outcomes.new_tests.old = Outcome::Absent;
        }
        let is_left_to_memory = is_remembered && role == CaseRole::Held;
        let finding = rule(role, outcomes)
            .filter(|_| !is_left_to_memory)
            .map(|code| self.finding(code, row, role, outcomes));
        Ruled { id: row.id.clone(), aliases, role, is_attack, attempts, outcomes, finding }
    }

    fn finding(
        &self,
        code: Code,
        row: &Row<'_>,
        role: CaseRole,
        outcomes: Four<Outcome>,
    ) -> Finding {
        let on_new_code = [outcomes.old_tests.new, outcomes.new_tests.new];
        let is_measured =
            on_new_code.contains(&Outcome::Failed) && !on_new_code.contains(&Outcome::Erred);
        let code = match code {
            _ if self.suite.max_failing.is_none() || !is_measured => code,
            Code::StillOpen => Code::OpenWithinBound,
            Code::Broke | Code::Changed | Code::FailsOnBase | Code::NewFailure
                if role != CaseRole::Attack =>
            {
                Code::FailsWithinBound
            }
            Code::NewFailure => Code::OpenWithinBound,
            _ => code,
        };
        let mut finding = Finding::new(code, self.stakes);
        if finding.weight == Weight::Silent {
            return finding;
        }
        finding = finding.about(&row.id.name).within(&self.suite.name);
        let [base, old_tests_after, new_tests_before, after] =
            row.cases.each().map(|case| case.and_then(|case| case.failure.clone()));
        finding.detail = match code {
            Code::Stopped | Code::Reversed => new_tests_before,
            Code::FailsOnBase | Code::Mended => base,
            _ => after.or(old_tests_after).or_else(|| {
                let absence = if on_new_code.contains(&Outcome::Skipped) {
                    "it is skipped"
                } else if on_new_code.iter().any(|outcome| outcome.is_bad()) {
                    return None;
                } else {
                    "it no longer runs"
                };
                matches!(code, Code::Broke | Code::Changed | Code::AttackUnmeasured)
                    .then(|| absence.to_owned())
            }),
        };
        if code == Code::FailsWithinBound && outcomes.old_tests.old == Outcome::Failed {
            finding.weight = Weight::Silent;
        }
        match (self.excuses.waiver)(&row.id.name) {
            _ if role == CaseRole::Held => self.excuses.apply_to_held(
                finding,
                &row.id.name,
                outcomes.new_tests.new,
                self.suite,
            ),
            Some(reason) if code.is_waivable() && finding.fails() => finding.waived(&reason),
            _ => finding,
        }
    }
}

impl Inquiry<'_> {
    /// Remembered cases get no finding here, unless they show a flaw again: the memory rules on them.
    pub(super) fn decide(
        &mut self,
        crossing: &Crossing,
        attacks: &Attacks,
        remembered: &BTreeSet<Fingerprint>,
        excuses: &Excuses<'_>,
    ) -> Result<Vec<Ruled>, Fault> {
        let Some(suite) = self.policy.suites.get(crossing.suite) else { return Ok(Vec::new()) };
        let rows = rows(&crossing.results);
        let is_unsteady = |row: &&Row<'_>| {
            row.attempts(Role::Regression).each().into_iter().copied().any(is_mixed)
        };
        let bench = Bench {
            suite,
            stakes: self.stakes,
            attacks,
            named: suite.attack_patterns(),
            known_failing: Patterns::new(self.policy.known_failing.keys()),
            remembered,
            excuses,
            unsteady_cases: rows.iter().filter(is_unsteady).count(),
        };
        let mut ruled: Vec<_> = rows.iter().map(|row| bench.decide(row)).collect();
        self.clear_flaky_cases(crossing, suite, &mut ruled)?;

        for case in &ruled {
            self.observations
                .findings
                .extend(case.finding.clone().filter(|finding| finding.weight > Weight::Silent));
            let is_removed = case.outcomes.old_tests.new == Outcome::Failed
                && case.outcomes.new_tests.new == Outcome::Absent;
            if is_removed && suite.narrowing == Narrowing::Samples && case.role != CaseRole::Held {
                self.note(
                    self.finding(Code::SampleRemoved).about(&case.id.name).within(&suite.name),
                );
            }
        }
        if ruled.iter().any(|case| case.code() == Some(Code::FailsOnBase))
            && self.stakes == Stakes::Fix
        {
            self.executor.forget(crossing.suite);
        }
        self.note_unfinished_runs(crossing, suite, &ruled);
        Ok(ruled)
    }

    /// Runs the cases that seem to have broken again, and withdraws the findings that were chance.
    fn clear_flaky_cases(
        &mut self,
        crossing: &Crossing,
        suite: &Suite,
        ruled: &mut [Ruled],
    ) -> Result<(), Fault> {
        let mut suspects = BTreeMap::<_, Vec<_>>::new();
        for case in ruled.iter().filter(|case| case.finding.as_ref().is_some_and(Finding::fails)) {
            let is_decline = |outcomes: OldNew<Outcome>| {
                outcomes.old == Outcome::Passed && outcomes.new.is_bad()
            };
            let (tests, attempts) = match case.code() {
                Some(Code::Broke | Code::Changed | Code::Reopened)
                    if is_decline(case.outcomes.old_tests) =>
                {
                    (TestVersion::Old, case.attempts.old_tests)
                }
                Some(Code::Broke | Code::Reopened) if is_decline(case.outcomes.new_tests) => {
                    (TestVersion::New, case.attempts.new_tests)
                }
                _ => continue,
            };
            let role = if case.is_attack { Role::Attack } else { Role::Regression };
            suspects.entry(tests).or_default().push(Suspect {
                id: case.id.clone(),
                role,
                attempts,
            });
        }
        let mut flaky = BTreeSet::new();
        for (tests, suspects) in suspects {
            flaky.append(&mut self.excuse_chance((crossing.suite, suite), &tests, suspects)?);
        }
        for case in ruled.iter_mut().filter(|case| flaky.contains(&case.id)) {
            // Under an edited test it may have failed for another reason.
            let is_edited_failure = case.outcomes.old_tests.new.is_bad()
                && case.outcomes.new_tests.new.is_bad()
                && case.attempts.old_tests != case.attempts.new_tests;
            if !is_edited_failure {
                case.finding =
                    Some(self.finding(Code::Flaky).about(&case.id.name).within(&suite.name));
            }
        }
        Ok(())
    }

    fn note_unfinished_runs(&mut self, crossing: &Crossing, suite: &Suite, ruled: &[Ruled]) {
        let Four { old_tests, new_tests } = &crossing.results;
        let mut gone = ruled
            .iter()
            .filter(|case| {
                case.outcomes.old_tests.old == Outcome::Passed
                    && case.outcomes.old_tests.new != Outcome::Passed
            })
            .peekable();
        // Old tests that no longer build leave their run unfinished. Each then has its own finding.
        let is_accounted_for = crossing.has_edited_tests && gone.peek().is_some();
        let is_fix = self.stakes == Stakes::Fix;
        let runs: [(&str, &Results, bool); 3] = [
            ("the new tests on the new code", &new_tests.new, true),
            (
                "the old tests on the new code",
                &old_tests.new,
                !is_accounted_for && (is_fix || old_tests.old.trouble.is_none()),
            ),
            ("the old tests on the old code", &old_tests.old, is_fix),
        ];
        let unfinished = runs.into_iter().find_map(|(run, results, counts)| {
            Some(format!("with {run}, {}", results.trouble.as_ref().filter(|_| counts)?.text))
        });
        let ran_nothing = new_tests.new.cases.is_empty() && (is_fix || self.change.edits_code());
        if let Some(cause) =
            unfinished.or(ran_nothing.then(|| "its report holds no test".to_owned()))
        {
            self.note(self.finding(Code::Unfinished).within(&suite.name).because(cause));
        }
    }
}
