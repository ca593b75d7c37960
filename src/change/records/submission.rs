//! Puts one or more episodes before the Forge, as candidates against one baseline.

use std::collections::{BTreeMap, BTreeSet};

use super::episode::Episode;
use super::judgement::Claim;
use crate::change::facts::{Change, Narrowing};
use crate::change::rules::{Context, Findings, PastFix, Row};
use crate::cif::{Defense, Impact, MAX_CANDIDATES, Mutation, Scenario, Score, Text};
use crate::json::{Digest, Json};
use crate::judge::{Proposal, Submission};
use crate::measure::{
    Adoption, BlindSpot, Case, ChangeRecord, Contract, Limit, Role, Run, Runs, Waiver,
};
use crate::refusal::{Refusal, and_more};

const LINES_CHANGED: &str = "linesChanged";
const MAX_FILES_NAMED: usize = 5;

pub(super) struct Draft {
    pub submission: Submission,
    pub runs: Runs,
    old_code: Digest,
}

/// A candidate's position among those that were given, and its name.
type Entrant<'n> = (usize, &'n Text);

fn score(number: f64) -> Score {
    Score::try_from(number).unwrap_or_default()
}

fn defense(id: &Text, code: Digest, suffix: &str) -> Defense {
    Defense {
        id: id.clone(),
        state: Some(Json::of(&BTreeMap::from([("code", code)]))),
        version: Text::fitted(&format!("{:.12}{suffix}", code.as_str())),
    }
}

impl Draft {
    /// It has the baseline's side of `episode`, and no candidate yet.
    pub fn new(
        context: &Context<'_>,
        findings: &Findings<'_>,
        episode: &Episode,
        (message, claim): (&Text, &Claim),
        adoption: Option<&(Adoption, PastFix)>,
    ) -> Result<Self, Refusal> {
        let Context { policy, change, .. } = context;
        let old_code = adoption.map_or(change.code.old, |(_, fix)| Digest::of(&fix.parent));
        let baseline = defense(&policy.defense, old_code, "");
        let is_flaky = |case: &Case| case.attempts().passed > 0 && case.attempts().failed > 0;
        let limit = |most: u32| {
            [(Text::fitted(LINES_CHANGED), Limit { max: Some(score(most.into())), min: None })]
                .into()
        };
        let waivers =
            episode.waivers.clone().into_iter().map(|(case, reason)| Waiver { case, reason });
        let contract = Contract {
            limits: policy.max_lines_changed.filter(|_| adoption.is_none()).map(limit),
            max_p_value: policy.max_p_value.filter(|_| episode.attacks.old.iter().any(is_flaky)),
            waivers: Some(waivers.collect()),
            ..Contract::default()
        };
        let scenario = Scenario {
            kind: Text::fitted("code-change"),
            payload: Json::of(&baseline),
            expected_security_property: message.clone(),
        };
        let mut submission = Submission::measured(scenario, baseline.clone(), contract, Vec::new());
        let digests = [
            ("old code", old_code),
            ("new code", change.code.new),
            ("old tests", change.tests.old),
            ("new tests", change.tests.new),
        ];
        submission.digests = digests.map(|(name, digest)| (Text::fitted(name), digest)).into();
        submission.proposer.clone_from(&claim.proposer);
        // The owner has said what a stored attack or a labelled sample is.
        let declared = findings.tables.iter().filter(|table| {
            table.suite.narrowing == Narrowing::Attacks || table.suite.label.is_some()
        });
        submission.attacks_inferred = context.attacks.are_inferred
            && !declared.flat_map(|table| &table.rows).any(Row::beats_old_code);
        submission.change = Some(ChangeRecord {
            adopts: adoption.map(|(adoption, _)| adoption.clone()),
            base: Text::fitted(adoption.map_or(&change.base, |(_, fix)| &fix.parent).id()),
            confined: change.machine.is_confined,
            isolated: Some(change.machine.has_namespaces),
            rates: findings.rates.clone(),
            settings: policy.digest,
            suites: findings.suites.clone(),
            variants: findings.variants.clone(),
        });
        let mut draft = Self { submission, runs: Runs::default(), old_code };
        draft.add_run(
            Role::Attack,
            &baseline,
            episode.attacks.old.clone(),
            &episode.blind_spots.old,
        )?;
        draft.add_run(
            Role::Regression,
            &baseline,
            episode.tests.old.clone(),
            &episode.blind_spots.old,
        )?;
        Ok(draft)
    }

    fn add_run(
        &mut self,
        role: Role,
        of: &Defense,
        cases: Vec<Case>,
        blind_spots: &BTreeSet<BlindSpot>,
    ) -> Result<(), Refusal> {
        // A run that did not finish has a finding of its own.
        let mut run = Run::new(role, of.version.clone(), true, cases);
        run.blind_spots = Some(blind_spots.clone()).filter(|spots| !spots.is_empty());
        self.runs.add(run)
    }

    fn proposal(&self, (position, name): Entrant<'_>, code: Digest, description: &str) -> Proposal {
        let id = self.submission.baseline_id().clone();
        // Runs name a defense by its version, so no two may share one.
        let usual = defense(&id, code, if code == self.old_code { "-unchanged" } else { "" });
        let is_taken = self
            .submission
            .candidates
            .iter()
            .flatten()
            .any(|other| other.defense.version == usual.version);
        let mutation = Mutation {
            description: Text::fitted(description),
            id: Some(name.clone()),
            patch: Json::of(&[self.old_code, code]),
        };
        let defense =
            if is_taken { defense(&id, code, &format!("-{}", position + 1)) } else { usual };
        Proposal {
            mutation,
            defense,
            impact: Some(Impact::safe()),
            metrics: None,
            replay: None,
            regression: None,
            fitness_score: None,
        }
    }

    /// Alone, a fix is as fit as the share of attacks that it stops.
    pub fn add(
        &mut self,
        entrant: Entrant<'_>,
        change: &Change,
        episode: Episode,
        has_run_tests: bool,
    ) -> Result<(), Refusal> {
        let (files, lines) = (&change.changed_code_files, change.lines_changed);
        let adopted = self.submission.change.as_ref().and_then(|record| record.adopts.as_ref());
        let description = match adopted {
            Some(adoption) => format!("the fix of commit {:.10}", adoption.commit),
            None if files.is_empty() => "no change to the code".to_owned(),
            None => {
                let files =
                    and_more(files.iter().take(MAX_FILES_NAMED).cloned(), files.len() as u64);
                format!("{lines} lines added or removed in {files}")
            }
        };
        let mut proposal = self.proposal(entrant, change.code.new, &description);
        proposal.metrics = Some([(Text::fitted(LINES_CHANGED), score(lines as f64))].into());
        let defense = proposal.defense.clone();
        self.submission.candidates.get_or_insert_default().push(proposal);
        self.add_run(Role::Attack, &defense, episode.attacks.new, &episode.blind_spots.new)?;
        match has_run_tests {
            true => self.add_run(
                Role::Regression,
                &defense,
                episode.tests.new,
                &episode.blind_spots.new,
            ),
            false => Ok(()),
        }
    }

    /// Adds one of several. The fewer lines it changes the fitter it is, and the earlier wins a tie.
    pub fn enter(
        &mut self,
        entrant: Entrant<'_>,
        change: &Change,
        episode: Episode,
        has_run_tests: bool,
    ) -> Result<(), Refusal> {
        self.add(entrant, change, episode, has_run_tests)?;
        let size = change.lines_changed as f64 + entrant.0 as f64 / MAX_CANDIDATES as f64;
        self.submission.baseline_fitness = Some(Score::ZERO);
        if let Some(proposal) = self.submission.candidates.iter_mut().flatten().last() {
            proposal.fitness_score = Some(score(1.0 / (1.0 + size)));
        }
        Ok(())
    }

    /// Adds one that could not be tried.
    pub fn refuse(&mut self, entrant: Entrant<'_>, cause: &str) {
        let impact = Impact { safe: false, reasons: vec![Text::fitted(cause)], ..Impact::safe() };
        let proposal = self.proposal(entrant, Digest::of(entrant.1), "it was not tried");
        self.submission
            .candidates
            .get_or_insert_default()
            .push(Proposal { impact: Some(impact), ..proposal });
    }
}
