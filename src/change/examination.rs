//! Examines a change: plans its runs, and decides each case. `judge` and `check` both go through here.

use std::collections::BTreeSet;

use super::decide::{Attacks, Excuses, Ruled, is_mixed};
use super::finding::{Code, Stakes, Weight};
use super::job::{Fault, Job, Selection};
use super::ledgers::Records;
use super::plan::{Crossing, Inquiry, Side, Standing};
use super::policy::{Narrowing, Suite};
use super::rates::{self, CategoryRate};
use super::rows::CaseId;
use super::table::{CaseRole, Outcome};
use super::versions::{CodeVersion, OldNew, TestVersion};
use crate::cif::Text;
use crate::measure::{BlindSpot, SuiteKind};
use crate::refusal::quoted_whole;

/// A decision lists this many attacks of one suite. The rest are held as all that the base stops is.
pub(super) const MAX_LISTED_ATTACKS: usize = 1000;
const MAX_LOCATED: usize = 50;

/// What an examination is asked to go by.
pub(super) struct Brief<'b> {
    pub attacks: Attacks,
    pub waiver: &'b dyn Fn(&Text) -> Option<Text>,
    pub runs_held_out: bool,
    /// Whether a fix is also tried against luck and variants.
    pub is_thorough: bool,
}

/// All the runs of a change, decided.
#[derive(Default)]
pub(super) struct Examined {
    pub suites: Vec<SuiteResults>,
    pub standings: Vec<Standing>,
    pub categories: Vec<CategoryRate>,
}

pub(super) struct SuiteResults {
    pub position: usize,
    pub cases: Vec<Ruled>,
    pub blind_spots: OldNew<BTreeSet<BlindSpot>>,
}

impl Examined {
    pub fn cases(&self) -> impl Iterator<Item = &Ruled> + Clone {
        self.suites.iter().flat_map(|suite| &suite.cases)
    }

    pub fn protected(&self) -> usize {
        let is_protected = |case: &&Ruled| {
            let passed_before = [case.outcomes.old_tests.old, case.outcomes.new_tests.old]
                .contains(&Outcome::Passed);
            let is_waived = case.finding.as_ref().is_some_and(|finding| finding.waiver.is_some());
            let is_ordinary =
                !case.is_attack || matches!(case.code(), Some(Code::Broke | Code::Reversed));
            (passed_before && is_ordinary && !is_waived) || case.extends_a_test()
        };
        self.cases().filter(is_protected).count()
    }
}

impl SuiteResults {
    /// The attacks whose attempts are weighed: all that got through either side, so that none is
    /// picked for having been lucky.
    pub fn contested(&self) -> impl Iterator<Item = &Ruled> + Clone {
        self.cases.iter().filter(|case| {
            let OldNew { old, new } = case.attempts.new_tests;
            let is_dropped = case.code() == Some(Code::Retired);
            let is_open = case.role == CaseRole::Attack
                && (old.failed + case.attempts.old_tests.old.failed > 0);
            case.is_attack
                && !is_dropped
                && (is_open || is_mixed(old) || is_mixed(new) || case.code() == Some(Code::Flaky))
        })
    }
}

impl Inquiry<'_> {
    /// `patterns` are those that the proposer gave, of which each must match a test.
    pub(super) fn examine(
        &mut self,
        brief: &Brief<'_>,
        patterns: &[String],
        records: &Records,
    ) -> Result<Examined, Fault> {
        let (policy, attacks) = (self.policy, &brief.attacks);
        let excuses = Excuses { policy, change: self.change, waiver: brief.waiver };
        let remembered = records.remembered(&policy.defense);
        let known = remembered
            .iter()
            .flat_map(|attack| [attack.id.fingerprint, attack.case.fingerprint])
            .collect();
        let (mut examined, mut crossings) = (Examined::default(), Vec::new());
        for numbered @ (position, suite) in policy.suites_of(SuiteKind::Ordinary) {
            let (named, is_fix) = (suite.attack_patterns(), self.stakes == Stakes::Fix);
            let may_be_attack = |case: &CaseId, is_new| {
                is_fix
                    && (attacks.claims(case)
                        || (is_new && (attacks.are_inferred || named.matches(&case.name))))
            };
            let Some(crossing) = self.cross(numbered, &may_be_attack)? else { continue };
            let cases = self.decide(&crossing, attacks, &known, &excuses)?;
            let results = &crossing.results;
            self.record(numbered, &results.new_tests.new);
            if suite.max_failing.is_some() || suite.narrowing == Narrowing::Samples {
                self.hold_to_bound(rates::rate(suite, results));
                examined.categories.extend(rates::by_category(suite, &results.new_tests));
            }
            let blind_spots = results.new_tests.map(|run| run.blind_spots.clone());
            examined.suites.push(SuiteResults { position, cases, blind_spots });
            crossings.push(crossing);
        }
        examined.standings = self.hold_memory(remembered, &crossings, &excuses)?;
        if self.stakes == Stakes::Fix {
            self.weigh_evidence(&mut examined, attacks, patterns, &crossings)?;
        }

        let has_run = !crossings.is_empty() || !examined.standings.is_empty();
        if has_run && !self.is_settled() {
            self.hear_canaries()?;
        }
        for (results, crossing) in examined.suites.iter().zip(&crossings) {
            if let Some(suite) = policy
                .suites
                .get(crossing.suite)
                .filter(|_| brief.is_thorough && !self.is_settled())
            {
                self.confirm(suite, results, crossing)?;
            }
        }
        if brief.runs_held_out
            && (self.stakes == Stakes::Fix || self.change.edits_code())
            && !self.is_settled()
        {
            self.try_held_out_suites()?;
        }
        if has_run && !self.change.is_confined {
            self.note(self.finding(Code::Unconfined));
        }
        if records.knows_only_others(&policy.defense) {
            self.note(self.finding(Code::OtherDefense).because(quoted_whole(&policy.defense)));
        }
        self.locate_findings()?;
        Ok(examined)
    }

    /// Gives each finding that calls for action the place of its test, so that it can be annotated.
    fn locate_findings(&mut self) -> Result<(), Fault> {
        let findings =
            self.observations.findings.iter_mut().filter(|finding| finding.weight > Weight::Note);
        for finding in findings.take(MAX_LOCATED) {
            let suite = self
                .policy
                .suites
                .iter()
                .position(|suite| Some(&suite.name) == finding.suite.as_ref());
            if let Some((suite, case)) = suite.zip(finding.case.as_ref()) {
                (finding.file, finding.line) = self.executor.locate(suite, case)?.unzip();
            }
        }
        Ok(())
    }

    /// Tries what would be promoted against luck, and then against variants.
    fn confirm(
        &mut self,
        suite: &Suite,
        results: &SuiteResults,
        crossing: &Crossing,
    ) -> Result<(), Fault> {
        let ids = |is_wanted: &dyn Fn(&Ruled) -> bool| -> Vec<_> {
            results
                .cases
                .iter()
                .filter(|case| is_wanted(case))
                .take(MAX_LISTED_ATTACKS)
                .map(|case| case.id.clone())
                .collect()
        };
        let (numbered, stopped) = ((crossing.suite, suite), ids(&Ruled::shows_flaw));
        if stopped.is_empty() {
            return Ok(());
        }
        if suite.repeat == 1 {
            let edited = self
                .executor
                .differences(crossing.suite, &TestVersion::Old, &TestVersion::New)?
                .files;
            let job = Job::new(crossing.suite, TestVersion::New, CodeVersion::Old, Selection::All);
            let OldNew { old, new } = &crossing.results.new_tests;
            // The side that an attack ran on last goes first. That finds out a result which merely
            // alternates, and saves a build.
            let met_old_code_last =
                stopped.iter().all(|attack| crossing.run_anew.contains(&attack.fingerprint));
            let order: &[Side] = match met_old_code_last {
                // A kept result may have been kept because it was lucky, so it does not count.
                _ if old.was_kept || new.was_kept => Side::EACH_TWICE,
                true => &[Side::Old, Side::New],
                false => &[Side::New, Side::Old],
            };
            self.rule_out_luck(numbered, &job, &edited, &stopped, order)?;
        }
        let is_steady = results
            .cases
            .iter()
            .all(|case| !case.attempts.each().into_iter().copied().any(is_mixed));
        if suite.makes_variants && is_steady && !self.is_settled() {
            let held = ids(&|case| {
                case.is_attack
                    && case.outcomes.old_tests.old == Outcome::Passed
                    && case.outcomes.new_tests.old == Outcome::Passed
            });
            self.try_variants(numbered, &held, &stopped)?;
        }
        Ok(())
    }
}
