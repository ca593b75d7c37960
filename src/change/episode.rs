//! Lowers a decided change to a measured episode, so that the Forge makes and seals the decision.
//!
//! Every finding that fails becomes a case that fails. So the Forge can reject what the table lets
//! through, and can never promote what it does not.

use std::collections::{BTreeMap, BTreeSet};

use super::decide::Ruled;
use super::examination::{MAX_LISTED_ATTACKS, SuiteResults};
use super::finding::{Code, Finding};
use super::judgement::Judgement;
use super::table::{CaseRole, Outcome};
use super::versions::OldNew;
use crate::cif::{Defense, Impact, Mutation, Scenario, Score, Text};
use crate::json::{Digest, Json};
use crate::judge::{Proposal, Submission};
use crate::measure::{Attempts, BlindSpot, Case, ChangeRecord, Contract, Fingerprint, Limit, Rate};
use crate::measure::{RememberedAttacks, Role, Run, Runs, Waiver};
use crate::refusal::{Refusal, and_more};

const LINES_CHANGED: &str = "linesChanged";
const MAX_FILES_NAMED: usize = 5;

pub(super) struct EpisodeBuilder<'b> {
    judgement: &'b Judgement<'b>,
    remembered: &'b RememberedAttacks,
    attacks: OldNew<Vec<Case>>,
    tests: OldNew<Vec<Case>>,
    waivers: BTreeMap<Text, Text>,
    rates: Vec<Rate>,
}

impl<'b> EpisodeBuilder<'b> {
    pub fn new(judgement: &'b Judgement<'b>, remembered: &'b RememberedAttacks) -> Self {
        let findings = &judgement.observations.findings;
        let waivers =
            findings.iter().filter_map(|finding| finding.case.clone().zip(finding.waiver.clone()));
        let mut builder = Self {
            judgement,
            remembered,
            attacks: OldNew::default(),
            tests: OldNew::default(),
            waivers: waivers.collect(),
            rates: judgement.observations.rates.clone(),
        };
        for suite in &judgement.examined.suites {
            builder.add_attacks(suite);
            builder.add_tests(suite);
        }
        builder.add_remembered_attacks();
        findings
            .iter()
            .filter(|finding| finding.fails())
            .for_each(|finding| builder.add_failure(finding));
        // Without a beaten baseline the verdict is INCONCLUSIVE, whatever other evidence there is.
        if findings.iter().any(|finding| finding.code == Code::NoFlawShown) {
            builder.attacks.old.clear();
        }
        builder
    }

    /// A case goes under the fingerprint that the ledger has for it.
    fn attack(&self, case: &Ruled, attempts: Attempts) -> Case {
        let standings = &self.judgement.examined.standings;
        let resealed = standings
            .iter()
            .filter(|standing| standing.attack.case == case.id)
            .map(|standing| standing.attack.id.fingerprint);
        let known = case
            .aliases
            .iter()
            .copied()
            .chain(resealed)
            .find(|alias| self.remembered.get(*alias).is_some());
        Case::new(
            case.id.name.clone(),
            known.unwrap_or(case.id.fingerprint),
            Attempts { skipped: 0, ..attempts },
        )
    }

    fn add_attacks(&mut self, suite: &SuiteResults) {
        let settings = self.judgement.policy.suites.get(suite.position);
        let is_bounded = settings.is_some_and(|settings| settings.max_failing.is_some());
        let (mut room, mut tolerated) = (MAX_LISTED_ATTACKS, 0);
        let mut has_room = |attempts: Attempts| {
            !attempts.all_passed() || room.checked_sub(1).map(|left| room = left).is_some()
        };
        for case in suite.contested() {
            let OldNew { old: mut before, new: mut after } = case.attempts.new_tests;
            if before.failed == 0 && case.attempts.old_tests.old.failed > 0 {
                before = case.attempts.old_tests.old;
            }
            let is_allowed = matches!(
                case.code(),
                None | Some(
                    Code::Mended
                        | Code::Flaky
                        | Code::OpenWithinBound
                        | Code::RateImproved
                        | Code::StillStopped
                )
            );
            if is_allowed
                && (after.total() == 0
                    || (after.failed > 0 && !is_bounded && case.finding.is_some()))
            {
                continue;
            }
            if case.code() == Some(Code::StillOpen) && after.failed == 0 {
                after = case.attempts.old_tests.new;
            }
            if has_room(after) {
                tolerated += if is_allowed { after.failed } else { 0 };
                self.attacks.old.push(self.attack(case, before));
                self.attacks.new.extend((after.total() > 0).then(|| self.attack(case, after)));
            }
        }
        // Attacks that the old code stopped too are remembered, but are no evidence of a gain.
        let contested: BTreeSet<_> = suite.contested().map(|case| case.id.fingerprint).collect();
        for case in suite.cases.iter().filter(|case| {
            case.is_attack && case.finding.is_some() || case.role == CaseRole::Attack
        }) {
            let after = case.attempts.new_tests.new;
            if after.all_passed() && !contested.contains(&case.id.fingerprint) && has_room(after) {
                self.attacks.new.push(self.attack(case, after));
            }
        }
        let rate = self.rates.iter_mut().find(|rate| {
            is_bounded && settings.is_some_and(|settings| settings.name == rate.suite)
        });
        rate.into_iter().for_each(|rate| rate.tolerated = tolerated);
    }

    /// The table has weighed each test's attempts, so here a test has one: what the table made of them.
    fn add_tests(&mut self, suite: &SuiteResults) {
        for case in &suite.cases {
            let was_passing = [case.outcomes.old_tests.old, case.outcomes.new_tests.old]
                .contains(&Outcome::Passed);
            let after = match case.code() {
                Some(Code::Broke | Code::Changed | Code::Reversed) => Attempts::FAILED,
                Some(Code::Holds | Code::Mended | Code::Flaky) if !case.is_attack => {
                    Attempts::PASSED
                }
                _ if case.extends_a_test() => Attempts::PASSED,
                _ => continue,
            };
            if was_passing {
                let fingerprint = Fingerprint::of(&(suite.position, case.id.fingerprint));
                self.tests.old.push(Case::new(case.id.name.clone(), fingerprint, Attempts::PASSED));
                self.tests.new.push(Case::new(case.id.name.clone(), fingerprint, after));
            }
        }
    }

    fn add_remembered_attacks(&mut self) {
        let listed: BTreeSet<_> = self.attacks.new.iter().map(Case::fingerprint).collect();
        for standing in &self.judgement.examined.standings {
            let attempts = match standing.code {
                Code::Retired | Code::AttackLost => continue,
                Code::Reopened => Attempts::FAILED,
                _ => Attempts::PASSED,
            };
            let id = &standing.attack.id;
            let is_needed = !listed.contains(&id.fingerprint) || attempts.failed > 0;
            if is_needed && self.remembered.get(id.fingerprint).is_some() {
                self.attacks.new.push(Case::new(id.name.clone(), id.fingerprint, attempts));
            }
        }
        // What a promotion has retired needs no waiver in the next.
        let remembered: BTreeSet<_> =
            self.remembered.iter().map(|(_, attack)| &attack.name).collect();
        let retired = &self.judgement.policy.retired;
        self.waivers.retain(|name, _| !retired.contains_key(name) || remembered.contains(name));
    }

    fn add_failure(&mut self, finding: &Finding) {
        // These already fail as tests that the baseline passed.
        if matches!(finding.code, Code::Broke | Code::Changed | Code::Reversed)
            && finding.case.as_ref().is_some_and(|case| !self.waivers.contains_key(case))
        {
            return;
        }
        let subject = finding.case.as_ref().or(finding.suite.as_ref());
        let name =
            Text::fitted(&subject.map_or(finding.code.to_string(), |subject| {
                format!("{}: {subject}", finding.code)
            }));
        self.tests.new.push(Case::new(name.clone(), Fingerprint::of(&name), Attempts::FAILED));
    }

    pub fn build(self) -> Result<(Submission, Runs), Refusal> {
        let Judgement { policy, change, observations, adoption, .. } = self.judgement;
        let old_code =
            adoption.as_ref().map_or(change.code.old, |(_, before_fix)| Digest::of(before_fix));
        let defense = |code: Digest, suffix: &str| Defense {
            id: policy.defense.clone(),
            state: Some(Json::of(&BTreeMap::from([("code", code)]))),
            version: Text::fitted(&format!("{:.12}{suffix}", code.as_str())),
        };
        let baseline = defense(old_code, "");
        let candidate =
            defense(change.code.new, if old_code == change.code.new { "-unchanged" } else { "" });
        let is_flaky = self
            .attacks
            .old
            .iter()
            .any(|case| case.attempts().passed > 0 && case.attempts().failed > 0);

        let mut blind_spots = OldNew::<BTreeSet<BlindSpot>>::default();
        for suite in &self.judgement.examined.suites {
            blind_spots.old.extend(&suite.blind_spots.old);
            blind_spots.new.extend(&suite.blind_spots.new);
        }
        let mut runs = Runs::default();
        for (role, cases) in [(Role::Attack, self.attacks), (Role::Regression, self.tests)] {
            for (defense, cases, spots) in [
                (&baseline, cases.old, &blind_spots.old),
                (&candidate, cases.new, &blind_spots.new),
            ] {
                // A run that did not finish has a finding of its own.
                let mut run = Run::new(role, defense.version.clone(), true, cases);
                run.blind_spots = Some(spots.clone()).filter(|spots| !spots.is_empty());
                runs.add(run)?;
            }
        }

        let score = |count: f64| Score::try_from(count).unwrap_or_default();
        let limit = |most: u32| {
            BTreeMap::from([(
                Text::fitted(LINES_CHANGED),
                Limit { max: Some(score(most.into())), min: None },
            )])
        };
        let contract = Contract {
            limits: policy.max_lines_changed.filter(|_| adoption.is_none()).map(limit),
            max_p_value: policy.max_p_value.filter(|_| is_flaky),
            waivers: Some(
                self.waivers.into_iter().map(|(case, reason)| Waiver { case, reason }).collect(),
            ),
            ..Contract::default()
        };
        let files = &change.changed_code_files;
        let description = match adoption {
            Some((adoption, _)) => format!("the fix of commit {:.10}", adoption.commit),
            None if files.is_empty() => "no change to the code".to_owned(),
            None => {
                let files =
                    and_more(files.iter().take(MAX_FILES_NAMED).cloned(), files.len() as u64);
                format!("{} lines added or removed in {files}", change.lines_changed)
            }
        };
        let fix = Proposal {
            mutation: Mutation {
                description: Text::fitted(&description),
                id: Some(Text::fitted("the change")),
                patch: Json::of(&[old_code, change.code.new]),
            },
            defense: candidate,
            impact: Some(Impact::safe()),
            metrics: Some(
                [(Text::fitted(LINES_CHANGED), score(change.lines_changed as f64))].into(),
            ),
            replay: None,
            regression: None,
            fitness_score: None,
        };
        let scenario = Scenario {
            kind: Text::fitted("code-change"),
            payload: Json::of(&baseline),
            expected_security_property: self.judgement.message.clone(),
        };
        let mut episode = Submission::measured(scenario, baseline, contract, fix);
        let digests = [
            ("old code", old_code),
            ("new code", change.code.new),
            ("old tests", change.tests.old),
            ("new tests", change.tests.new),
        ];
        episode.digests = digests.map(|(name, digest)| (Text::fitted(name), digest)).into();
        episode.proposer = self.judgement.proposer.clone();
        episode.attacks_inferred = self.judgement.are_attacks_inferred;
        episode.change = Some(ChangeRecord {
            adopts: adoption.as_ref().map(|(adoption, _)| adoption.clone()),
            base: Text::fitted(
                adoption.as_ref().map_or(&change.base, |(_, before_fix)| before_fix).id(),
            ),
            confined: change.is_confined,
            rates: self.rates,
            settings: policy.digest,
            suites: observations.suites.clone(),
            variants: observations.variants.clone(),
        });
        Ok((episode, runs))
    }
}
