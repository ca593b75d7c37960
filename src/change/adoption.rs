//! Remembers a fix from the project's past.
//!
//! Its tests must fail on the code from before it and pass on today's. They are tried as the fix
//! wrote them, and if they no longer fit today's code, as they are today.

use super::decide::{Attacks, Excuses, Ruled};
use super::examination::{Examined, SuiteResults};
use super::finding::{Code, Finding, Stakes};
use super::job::{Executor, Fault, Job, Selection};
use super::judgement::{Claim, Judgement};
use super::ledgers::Records;
use super::plan::{Inquiry, Numbered, Side};
use super::policy::{Change, ChangePolicy, Narrowing};
use super::results::Results;
use super::rows::{CaseId, join_unstable_cases, rows};
use super::table::{CaseRole, Four, Outcome, rule};
use super::versions::{CodeVersion, Commit, OldNew, TestVersion};
use crate::cif::Text;
use crate::measure::{Adoption, Patterns, Role, SuiteKind};

/// A commit that fixed a flaw, and the one before it.
#[derive(Clone)]
pub struct PastFix {
    pub commit: Commit,
    pub parent: Commit,
}

impl<'j> Judgement<'j> {
    /// Has `executor` make the runs that adopting `fix` needs.
    pub fn of_past_fix(
        policy: &'j ChangePolicy,
        change: &'j Change,
        (fix, claim): (&PastFix, &Claim),
        records: &Records,
        executor: &mut dyn Executor,
    ) -> Result<Self, Fault> {
        let attacks = Attacks {
            patterns: Patterns::new(&claim.attacks),
            are_inferred: claim.attacks.is_empty(),
            ..Attacks::default()
        };
        let judgement =
            Self::of_adoption(policy, change, (fix, claim), &attacks, records, executor)?;
        claim.refuse_idle_waivers(&judgement.examined)?;
        Ok(judgement)
    }

    pub(super) fn of_adoption(
        policy: &'j ChangePolicy,
        change: &'j Change,
        (fix, claim): (&PastFix, &Claim),
        attacks: &Attacks,
        records: &Records,
        executor: &mut dyn Executor,
    ) -> Result<Self, Fault> {
        let mut inquiry = Inquiry::new(policy, change, Stakes::Fix, executor);
        let mut seals_its_tests = true;
        let mut examined = inquiry.examine_past_fix(fix, attacks, true)?;
        if inquiry.is_settled() {
            let shown = examined
                .cases()
                .filter(|case| case.is_attack && case.outcomes.new_tests.old == Outcome::Failed);
            let fingerprints = shown
                .map(|case| case.id.fingerprint)
                .chain(attacks.fingerprints.iter().copied())
                .collect();
            let today = Attacks {
                fingerprints,
                patterns: Patterns::new(&claim.attacks),
                names: attacks.names.clone(),
                are_inferred: false,
            };
            let with_its_tests = std::mem::take(&mut inquiry.observations);
            let is_worth_trying = !today.fingerprints.is_empty() || !attacks.are_inferred;
            match is_worth_trying
                .then(|| inquiry.examine_past_fix(fix, &today, false))
                .transpose()?
            {
                Some(with_todays) if !inquiry.is_settled() => {
                    (examined, seals_its_tests) = (with_todays, false)
                }
                _ => inquiry.observations = with_its_tests,
            }
        }
        let excuses = Excuses { policy, change, waiver: &|name| claim.reason_to_waive(name) };
        examined.standings =
            inquiry.hold_memory(records.remembered(&policy.defense), &[], &excuses)?;
        if !inquiry.is_settled() {
            inquiry.hear_canaries()?;
        }
        if !inquiry.is_settled() {
            inquiry.try_held_out_suites()?;
        }
        if !change.is_confined {
            inquiry.note(inquiry.finding(Code::Unconfined));
        }
        let adoption = Adoption { commit: Text::fitted(fix.commit.id()), seals_its_tests };
        Ok(Self {
            policy,
            change,
            message: claim.message.clone(),
            proposer: claim.proposer.clone(),
            are_attacks_inferred: attacks.are_inferred,
            adoption: Some((adoption, fix.parent.clone())),
            examined,
            observations: inquiry.observations,
        })
    }
}

impl Inquiry<'_> {
    pub(super) fn examine_past_fix(
        &mut self,
        fix: &PastFix,
        attacks: &Attacks,
        with_its_tests: bool,
    ) -> Result<Examined, Fault> {
        let tests =
            if with_its_tests { TestVersion::At(fix.commit.clone()) } else { TestVersion::New };
        let mut examined = Examined::default();
        for numbered @ (position, suite) in self.policy.suites_of(SuiteKind::Ordinary) {
            let before = TestVersion::At(fix.parent.clone());
            let edits = self.executor.differences(
                position,
                &before,
                &TestVersion::At(fix.commit.clone()),
            )?;
            let is_narrow = suite.narrows_to_files()
                && !edits.units.is_empty()
                && edits.units.is_subset(&self.executor.units(position, &tests)?);
            let mut job = Job::new(
                position,
                tests.clone(),
                CodeVersion::At(fix.parent.clone()),
                Selection::All,
            );
            let mut cases = Vec::new();
            if is_narrow {
                cases = self.cross_past_fix(
                    numbered,
                    fix,
                    &job.selecting(Selection::Units(edits.units)),
                    attacks,
                )?;
            }
            let is_enough =
                cases.iter().any(|case| case.is_attack) && cases.iter().any(|case| !case.is_attack);
            if is_enough {
                job.selection = self.select(numbered, &tests, cases.iter().map(|case| &case.id))?;
            } else {
                cases = self.cross_past_fix(numbered, fix, &job, attacks)?;
            }
            if cases.iter().all(|case| case.is_attack) {
                self.try_earlier_forms(&Job { tests: before.clone(), ..job.clone() }, &mut cases)?;
            }
            self.observations.findings.extend(
                cases.iter().filter(|case| case.is_attack).filter_map(|case| case.finding.clone()),
            );
            let stopped: Vec<_> =
                cases.iter().filter(|case| case.shows_flaw()).map(|case| case.id.clone()).collect();
            if !stopped.is_empty() && !self.is_settled() {
                let edited = self.executor.differences(position, &before, &tests)?.files;
                self.rule_out_luck(numbered, &job, &edited, &stopped, &[Side::Old, Side::New])?;
            }
            examined.suites.push(SuiteResults { position, cases, blind_spots: OldNew::default() });
        }
        if !examined.cases().any(|case| case.is_attack) {
            let cause =
                format!("no test fails on the code from before {}, and passes with it", fix.commit);
            self.note(self.finding(Code::NoFlawShown).because(cause));
        } else if examined.protected() == 0 {
            self.note(self.finding(Code::NothingProtected));
        }
        Ok(examined)
    }

    /// Where the fix added its attacks to the only tests there were, only those tests' earlier forms
    /// can show that something works. `job` runs them on the code that they were written for.
    fn try_earlier_forms(&mut self, job: &Job, attacks: &mut [Ruled]) -> Result<(), Fault> {
        if !attacks.is_empty() {
            let (old, new) =
                (self.executor.run(job)?, self.executor.run(&job.on(CodeVersion::New))?);
            let results = OldNew { old, new };
            for attack in attacks {
                attack.outcomes.old_tests = results.map(|run| run.outcome(attack.id.fingerprint));
            }
        }
        Ok(())
    }

    /// Gives the attacks, and the tests that pass both before the fix and today. Any other test has
    /// been changed on purpose since, and is no concern of this fix.
    fn cross_past_fix(
        &mut self,
        numbered @ (position, suite): Numbered<'_>,
        fix: &PastFix,
        job: &Job,
        attacks: &Attacks,
    ) -> Result<Vec<Ruled>, Fault> {
        let today = self.executor.run(&job.on(CodeVersion::New))?;
        let with_fix = match job.tests {
            TestVersion::New => today.clone(),
            _ => self.executor.run(&job.on(CodeVersion::At(fix.commit.clone())))?,
        };
        self.record(numbered, &today);
        let edited = self
            .executor
            .differences(position, &TestVersion::At(fix.parent.clone()), &job.tests)?
            .files;
        let mut earlier = Results::default();
        if attacks.are_inferred && suite.narrowing == Narrowing::Cases {
            earlier = self
                .executor
                .run(&Job { tests: TestVersion::At(fix.parent.clone()), ..job.clone() })?;
        }
        let is_wanted = |case: &CaseId| {
            attacks.claims(case)
                || (attacks.are_inferred && !earlier.cases.contains_key(&case.fingerprint))
        };
        let without_fix = self.show_flaw(numbered, job, &edited, &with_fix, &is_wanted)?;
        let mut results = Four {
            old_tests: OldNew { old: without_fix.clone(), new: with_fix },
            new_tests: OldNew { old: without_fix, new: today },
        };
        if suite.narrowing != Narrowing::Samples {
            join_unstable_cases(&mut results);
        }

        let ruled = rows(&results).into_iter().filter_map(|row| {
            let attempts = Four {
                old_tests: OldNew::default(),
                new_tests: row.attempts(Role::Attack).new_tests,
            };
            let outcomes = attempts.map(|attempts| Outcome::of(*attempts));
            let was_fixed =
                row.cases.old_tests.new.is_some_and(|case| case.outcome() == Outcome::Passed);
            let is_attack = outcomes.new_tests.old == Outcome::Failed
                && if attacks.are_inferred { was_fixed } else { attacks.claims(&row.id) };
            let role = if is_attack { CaseRole::Attack } else { CaseRole::Test };
            let code = rule(role, outcomes).filter(|code| is_attack || *code == Code::Holds)?;
            let failing = if code == Code::Stopped {
                row.cases.new_tests.old
            } else {
                row.cases.new_tests.new
            };
            let detail = failing.and_then(|case| case.failure.clone());
            let finding = Finding {
                detail,
                ..Finding::new(code, Stakes::Fix).about(&row.id.name).within(&suite.name)
            };
            let aliases = row.each().next().map(|case| case.aliases.clone()).unwrap_or_default();
            Some(Ruled {
                id: row.id,
                aliases,
                role,
                is_attack,
                attempts,
                outcomes,
                finding: Some(finding),
            })
        });
        Ok(ruled.collect())
    }
}
