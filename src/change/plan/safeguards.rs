//! Canaries, which show that tests can still fail, and held-out suites, which the proposer has not seen.

use std::collections::BTreeMap;

use super::{Inquiry, Numbered, is_significant_decline};
use crate::change::finding::{Code, Stakes};
use crate::change::job::{Fault, Job, Selection};
use crate::change::policy::SettingsEdit;
use crate::change::rates::failing;
use crate::change::results::Results;
use crate::change::table::Outcome;
use crate::change::versions::{CodeVersion, OldNew, TestVersion};
use crate::measure::{Rate, Role, SuiteKind, SuiteRecord};

fn sings(canary: &Results) -> bool {
    let always_fails = |attempts: crate::measure::Attempts| attempts.failed == attempts.total();
    canary.trouble.is_none()
        && !canary.cases.is_empty()
        && canary.cases.values().all(|case| always_fails(case.attempts(Role::Regression)))
}

impl Inquiry<'_> {
    pub(in crate::change) fn record(&mut self, (_, suite): Numbered<'_>, on_new_code: &Results) {
        self.observations.suites.push(SuiteRecord {
            cases: on_new_code.cases.len() as u64,
            kind: suite.kind,
            name: suite.name.clone(),
            passed: on_new_code.count(Outcome::Passed) as u64,
        });
    }

    pub(in crate::change) fn hear_canaries(&mut self) -> Result<(), Fault> {
        for numbered @ (position, suite) in self.policy.suites_of(SuiteKind::Canary) {
            let job = |tests| Job::new(position, tests, CodeVersion::New, Selection::All);
            let edits =
                self.executor.differences(position, &TestVersion::Old, &TestVersion::New)?;
            let has_old = !matches!(self.change.settings, SettingsEdit::Added);
            let new = self.executor.run(&job(TestVersion::New))?;
            let old = match has_old && (edits.has_helpers || !edits.units.is_empty()) {
                true => self.executor.run(&job(TestVersion::Old))?,
                false => new.clone(),
            };
            self.record(numbered, &new);

            let mut passing = BTreeMap::new();
            for case in old.cases.values().chain(new.cases.values()) {
                if case.attempts(Role::Regression).passed > 0 {
                    passing.insert(
                        case.name.clone(),
                        "it asserts something false, yet it passed, so no pass can be trusted",
                    );
                }
            }
            let silent = self.finding(Code::CanarySilent).within(&suite.name);
            if passing.is_empty() && !sings(&new) {
                let erred = new
                    .cases
                    .values()
                    .filter(|case| case.outcome() != Outcome::Failed)
                    .find_map(|case| case.failure.clone());
                let cause = new
                    .trouble
                    .map(|trouble| trouble.text)
                    .or(erred)
                    .unwrap_or("it was skipped".into());
                self.note(silent.clone().because(format!(
                    "it was not seen to fail, so nothing shows that tests still can: {cause}"
                )));
            } else if passing.is_empty() && has_old && (!edits.units.is_empty() || !sings(&old)) {
                // A canary that was made not to load the code would go on failing, and guard nothing.
                let mut finding = self.finding(Code::CanaryChanged).within(&suite.name);
                finding.patch = Some(self.executor.patch(&TestVersion::Old, &edits.units)?);
                self.note(finding);
            }
            for (name, cause) in passing {
                self.note(silent.clone().about(&name).because(cause));
            }
        }
        Ok(())
    }

    /// No finding names a case of these suites, or quotes their output.
    pub(in crate::change) fn try_held_out_suites(&mut self) -> Result<(), Fault> {
        for numbered @ (position, suite) in self.policy.suites_of(SuiteKind::HeldOut) {
            let job = Job::new(position, TestVersion::Old, CodeVersion::New, Selection::All);
            let all_must_pass = self.stakes == Stakes::Fix && suite.max_failing.is_none();
            let new = self.executor.run(&job)?;
            let old = if all_must_pass {
                new.clone()
            } else {
                self.executor.run(&job.on(CodeVersion::Old))?
            };
            self.record(numbered, &new);

            let finding = self.finding(Code::HeldOutFails).within(&suite.name);
            let is_whole =
                |results: &Results| results.trouble.is_none() && !results.cases.is_empty();
            if !is_whole(&old) || !is_whole(&new) {
                self.note(
                    finding.because(
                        "it gave no whole result; its owner can run its command to see why",
                    ),
                );
                continue;
            }
            let holds_attacks = !suite.attacks.is_empty();
            let is_steady = suite.repeat == 1;
            let falls_short = old.cases.iter().filter(|(fingerprint, case)| {
                let after = new
                    .cases
                    .get(fingerprint)
                    .map(|case| case.attempts(Role::Attack))
                    .unwrap_or_default();
                let attempts = OldNew { old: case.attempts(Role::Attack), new: after };
                match Outcome::of(after) {
                    Outcome::Passed => false,
                    _ if all_must_pass => true,
                    Outcome::Failed if suite.max_failing.is_some() && !holds_attacks => false,
                    Outcome::Failed if !is_steady => {
                        is_significant_decline(attempts, old.cases.len())
                    }
                    _ => attempts.old.all_passed(),
                }
            });
            let (count, all) = (falls_short.count(), old.cases.len());
            if count > 0 {
                let advice = "fix the flaw, and not only the examples that you have seen";
                self.note(
                    finding.because(format!("{count} of its {all} cases did not pass; {advice}")),
                );
            }
            if suite.max_failing.is_some() {
                let [before, after] =
                    [&old, &new].map(|results| failing(results.cases.values(), Role::Attack));
                let (suite, bound) = (suite.name.clone(), suite.max_failing);
                self.hold_to_bound(Rate {
                    after,
                    after_on_old_cases: after,
                    before,
                    bound,
                    holds_attacks,
                    suite,
                    tolerated: 0,
                });
            }
        }
        Ok(())
    }
}
