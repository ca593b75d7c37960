//! Weighs a fix's results as a whole: whether they show a flaw, and a gain that is more than chance.

use std::collections::BTreeSet;

use super::decide::{Attacks, Ruled, is_mixed};
use super::finding::{Code, Finding};
use super::job::{Fault, Job, Selection};
use super::plan::{Crossing, Inquiry, repeats_to_settle};
use super::quotes;
use super::results::TroubleKind;
use super::table::{CaseRole, Outcome};
use super::versions::{CodeVersion, OldNew, TestVersion};
use crate::measure::{Attempts, Patterns, p_value};
use crate::refusal::quoted_whole;

use super::examination::{Examined, MAX_LISTED_ATTACKS, SuiteResults};

const MAX_UNLOADED: usize = 5;

impl Inquiry<'_> {
    /// Asks of a fix what no single case can answer.
    pub(super) fn weigh_evidence(
        &mut self,
        examined: &mut Examined,
        attacks: &Attacks,
        patterns: &[String],
        crossings: &[Crossing],
    ) -> Result<(), Fault> {
        self.weigh_rates(examined);
        let unmatched = patterns.iter().find(|pattern| {
            let pattern = Patterns::new([pattern]);
            !examined.cases().any(|case| pattern.matches(&case.id.name))
        });
        let is_beaten = |case: &Ruled| {
            case.role == CaseRole::Attack
                && [case.outcomes.old_tests.old, case.outcomes.new_tests.old]
                    .contains(&Outcome::Failed)
                && case.code() != Some(Code::Mended)
        };
        let mut beaten = examined.cases().filter(|case| {
            is_beaten(case) && (patterns.is_empty() || attacks.patterns.matches(&case.id.name))
        });
        let is_unfinished =
            crossings.iter().any(|crossing| crossing.results.new_tests.new.trouble.is_some());
        let cause = match unmatched {
            Some(_) if is_unfinished => Some("the new tests did not finish".to_owned()),
            Some(pattern) => Some(format!("no test is called {}", quoted_whole(pattern))),
            None if beaten.next().is_some() => None,
            None if is_unfinished => Some("the new tests did not finish".to_owned()),
            None if attacks.are_inferred => {
                Some("none fails on the old code under the new tests only".to_owned())
            }
            None => Some("none that is named as an attack fails on the old code".to_owned()),
        };
        let is_claimed =
            |case: &&Ruled| patterns.is_empty() || attacks.patterns.matches(&case.id.name);
        if let Some(cause) = cause {
            self.note(self.finding(Code::NoFlawShown).because(cause));
            self.explain_no_flaw(examined, crossings)?;
        } else if !examined.cases().filter(is_claimed).any(Ruled::shows_flaw) && !self.is_settled()
        {
            self.note(
                self.finding(Code::StillOpen)
                    .because("the change stops no attack that the old code lets through"),
            );
        }

        if examined.protected() == 0 {
            self.note(self.finding(Code::NothingProtected));
        }
        if let Some(most) = self
            .policy
            .max_lines_changed
            .filter(|most| self.change.lines_changed > u64::from(*most))
        {
            let cause = format!(
                "{} lines of code are added or removed, and `max-lines-changed` is {most}",
                self.change.lines_changed
            );
            self.note(self.finding(Code::TooManyLines).because(cause));
        }
        let mut units = Some(BTreeSet::new());
        for suite in &examined.suites {
            for case in suite.cases.iter().filter(|case| case.shows_flaw()).take(MAX_LISTED_ATTACKS)
            {
                let unit =
                    self.executor.unit_of(suite.position, &TestVersion::New, &case.id.name)?;
                units =
                    units.zip(unit).map(|(units, unit)| units.into_iter().chain([unit]).collect());
            }
        }
        if examined.cases().any(Ruled::shows_flaw) {
            self.observations
                .findings
                .extend(quotes::pointers(&self.change.added_lines, &units.unwrap_or_default()));
        }
        Ok(())
    }

    /// Where attacks get through only sometimes, the gain must be more than chance explains.
    fn weigh_rates(&mut self, examined: &mut Examined) {
        let contested = || {
            examined
                .suites
                .iter()
                .flat_map(SuiteResults::contested)
                .map(|case| case.attempts.new_tests)
        };
        if !contested().any(|attempts| is_mixed(attempts.old) || is_mixed(attempts.new)) {
            return;
        }
        let mut sum = OldNew::<Attempts>::default();
        for attempts in contested()
            .filter(|attempts| attempts.old.measured() > 0 && attempts.new.measured() > 0)
        {
            sum.old += attempts.old;
            sum.new += attempts.new;
        }
        if p_value(sum.old, sum.new) > self.policy.significance() {
            let advice = repeats_to_settle(sum, self.policy.significance());
            let first = examined
                .suites
                .iter()
                .flat_map(SuiteResults::contested)
                .next()
                .map(|case| case.id.name.clone());
            return self.note(Finding {
                case: first,
                ..self.finding(Code::NotDeterministic).because(advice)
            });
        }
        for case in examined.suites.iter_mut().flat_map(|suite| &mut suite.cases) {
            let OldNew { old, new } = case.attempts.new_tests;
            let is_rarer = new.failed * old.total() < old.failed * new.total();
            if let Some(finding) = case
                .finding
                .as_mut()
                .filter(|finding| finding.code == Code::OpenWithinBound && is_rarer)
            {
                finding.code = Code::RateImproved;
                finding.detail = Some(format!(
                    "from {} in {} to {} in {}",
                    old.failed,
                    old.total(),
                    new.failed,
                    new.total()
                ));
                self.observations.findings.retain(|noted| {
                    noted.code != Code::OpenWithinBound || noted.case != finding.case
                });
                self.note(finding.clone());
            }
        }
    }

    fn explain_no_flaw(
        &mut self,
        examined: &Examined,
        crossings: &[Crossing],
    ) -> Result<(), Fault> {
        for crossing in crossings {
            let (base, on_old_code) =
                (&crossing.results.old_tests.old, &crossing.results.new_tests.old);
            let unloaded = on_old_code.cases.iter().filter(|(fingerprint, case)| {
                case.outcome() == Outcome::Erred && base.outcome(**fingerprint) != Outcome::Erred
            });
            for (_, case) in unloaded.take(MAX_UNLOADED) {
                self.note(Finding {
                    detail: case.failure.clone(),
                    ..self.finding(Code::Unloaded).about(&case.name)
                });
            }
            if let Some(trouble) = on_old_code.trouble.as_ref().filter(|trouble| {
                matches!(trouble.kind, TroubleKind::CutShort | TroubleKind::TimedOut)
                    && base.trouble.is_none()
            }) {
                let advice = "if one test does that, name it with --attack, in a suite whose `runner` can run it alone";
                self.note(
                    self.finding(Code::Unloaded).because(format!("{}; {advice}", trouble.text)),
                );
            }
        }
        let makes_no_difference = examined
            .cases()
            .all(|case| !case.outcomes.old_tests.differ() && !case.outcomes.new_tests.differ());
        // A linter may well pass on no code, so only the suite with the most cases is asked.
        let largest =
            crossings.iter().max_by_key(|crossing| crossing.results.new_tests.new.cases.len());
        let Some(Crossing { suite, results, .. }) =
            largest.filter(|_| makes_no_difference && self.change.edits_code())
        else {
            return Ok(());
        };
        let without_code = self.executor.run(&Job::new(
            *suite,
            TestVersion::New,
            CodeVersion::Removed,
            Selection::All,
        ))?;
        let passes = without_code.count(Outcome::Passed);
        if without_code.trouble.is_none()
            && passes > 0
            && passes == results.new_tests.new.count(Outcome::Passed)
        {
            self.note(self.finding(Code::OtherCopyLoaded));
        }
        Ok(())
    }
}
