//! Examines a change: plans its runs, and decides each case. `judge` and `check` both go through here.

use std::collections::BTreeSet;

use super::account::Account;
use super::decide::{Attacks, Excuses, Ruled, is_mixed};
use super::episode::EpisodeBuilder;
use super::finding::{Code, Finding, Stakes, Weight};
use super::job::{Executor, Fault, Job, Selection};
use super::ledgers::Records;
use super::plan::{Crossing, Inquiry, Observations, Side, Standing, repeats_to_settle};
use super::policy::{Change, ChangePolicy, Narrowing, Suite};
use super::quotes;
use super::rates::{self, CategoryRate};
use super::results::TroubleKind;
use super::rows::CaseId;
use super::table::{CaseRole, Outcome};
use super::versions::{CodeVersion, OldNew, TestVersion};
use crate::cif::Text;
use crate::forge::Decision;
use crate::measure::{Adoption, Attempts, BlindSpot, Patterns, SuiteKind, p_value};
use crate::refusal::quoted_whole;

/// A decision lists this many attacks of one suite. The rest are held as all that the base stops is.
pub(super) const MAX_LISTED_ATTACKS: usize = 1000;
const MAX_LOCATED: usize = 50;
const MAX_UNLOADED: usize = 5;

/// What the proposer says about the change.
pub struct Claim {
    /// What holds now, and did not before.
    pub message: Text,
    /// Patterns over the names of the attacks.
    pub attacks: Vec<String>,
    /// Each is `PATTERN=REASON`.
    pub waivers: Vec<String>,
    pub proposer: Option<Text>,
}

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

/// A fix whose runs have all been made, and that only the Forge has yet to decide.
pub struct Judgement<'j> {
    pub(super) policy: &'j ChangePolicy,
    pub(super) change: &'j Change,
    pub(super) message: Text,
    pub(super) proposer: Option<Text>,
    pub(super) are_attacks_inferred: bool,
    pub(super) adoption: Option<(Adoption, super::versions::Commit)>,
    pub(super) examined: Examined,
    pub(super) observations: Observations,
}

impl Claim {
    /// A name may hold a `=` and so may a reason, so each one is tried as the divider.
    fn reason_in(waiver: &str, name: &str) -> Option<Text> {
        let divisions = waiver.rmatch_indices('=').map(|(at, _)| waiver.split_at(at));
        let mut matching = divisions.filter(|(pattern, _)| Patterns::new([pattern]).matches(name));
        matching.find_map(|(_, reason)| reason.strip_prefix('=')?.trim().parse().ok())
    }

    pub(super) fn reason_to_waive(&self, name: &Text) -> Option<Text> {
        self.waivers.iter().find_map(|waiver| Self::reason_in(waiver, name))
    }

    pub(super) fn refuse_idle_waivers(&self, examined: &Examined) -> Result<(), Fault> {
        let remembered = || examined.standings.iter().map(|standing| &standing.attack.id.name);
        let names = || examined.cases().map(|case| &case.id.name).chain(remembered());
        match self.waivers.iter().find(|waiver| names().all(|name| Self::reason_in(waiver, name).is_none())) {
            Some(idle) => Err(format!("--waive {} matches no test; a pattern must match the whole name, with * for any text", quoted_whole(idle)).into()),
            None => Ok(()),
        }
    }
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
            passed_before && !case.is_attack && !is_waived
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

impl<'j> Judgement<'j> {
    /// Has `executor` make the runs.
    pub fn gather(
        policy: &'j ChangePolicy,
        change: &'j Change,
        claim: &Claim,
        records: &Records,
        executor: &mut dyn Executor,
    ) -> Result<Self, Fault> {
        let are_inferred = claim.attacks.is_empty()
            && policy.suites_of(SuiteKind::Ordinary).all(|(_, suite)| suite.attacks.is_empty());
        let attacks =
            Attacks { patterns: Patterns::new(&claim.attacks), are_inferred, ..Attacks::default() };
        let brief = Brief {
            attacks,
            waiver: &|name| claim.reason_to_waive(name),
            runs_held_out: true,
            is_thorough: true,
        };
        let mut inquiry = Inquiry::new(policy, change, Stakes::Fix, executor);
        let examined = inquiry.examine(&brief, &claim.attacks, records)?;
        claim.refuse_idle_waivers(&examined)?;
        let (message, proposer, observations) =
            (claim.message.clone(), claim.proposer.clone(), inquiry.observations);
        Ok(Self {
            policy,
            change,
            message,
            proposer,
            are_attacks_inferred: are_inferred,
            adoption: None,
            examined,
            observations,
        })
    }

    /// Gives the decision that comes next in these records, and the account of it.
    pub fn conclude(&self, records: &Records) -> Result<(Decision, Account), Fault> {
        let mut forge = records.forges.new.clone();
        let (episode, runs) =
            EpisodeBuilder::new(self, &records.memory(&self.policy.defense).new).build()?;
        let decision = forge.submit(episode, runs)?;
        let remembered = forge.history().memory.of(&self.policy.defense).len();
        let account = Account::of_judgement(self, &decision, remembered);
        Ok((decision, account))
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

    /// Asks of a fix what no single case can answer.
    fn weigh_evidence(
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
            // The side that an attack ran on last goes first, so that a result which merely
            // alternates is found out.
            let is_in_base = |attack: &CaseId| {
                crossing.results.old_tests.old.cases.contains_key(&attack.fingerprint)
            };
            let order: &[Side] = match stopped.iter().any(is_in_base) {
                // A kept result may have been kept because it was lucky, so it does not count.
                _ if old.was_kept || new.was_kept => &[Side::Old, Side::Old, Side::New, Side::New],
                true => &[Side::New, Side::Old],
                false => &[Side::Old, Side::New],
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
