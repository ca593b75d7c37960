//! Lowers each grade of episode to plain CIF/0.3 observations, and takes them through the gates.

use super::gaps::{Gaps, gaps_in};
use super::submission::{Proposal, Submission, in_candidate};
use crate::cif::{
    Candidate, Defense, Episode, Grade, Impact, Observed, Opening, Outcome, Policy, Replay,
};
use crate::cif::{Revision, Ruling, Score, SealedScenario, Story, refuse_reserved};
use crate::guard::Prover;
use crate::json::Json;
use crate::measure::{Comparison, Contract, RememberedAttacks, Runs, Scoring};
use crate::refusal::{Code, Refusal};

/// What the history holds that bears on a measured episode.
#[derive(Clone, Default)]
pub(crate) struct Past {
    pub remembered: RememberedAttacks,
    pub has_gap: bool,
    /// This is the latest, unless a stored decision is being derived again.
    pub revision: Revision,
    /// A stored decision may have looked for the remembered attacks only in the attack runs.
    pub ignores_regression_runs: bool,
}

/// The ruling, with what the episode left out for each candidate.
type Judged = Result<(Ruling, Vec<Gaps>), Refusal>;

/// `runs` holds the episode's own runs too; see [`Submission::pool_runs`].
pub(crate) fn judge(episode: Submission, runs: &Runs, past: &Past) -> Judged {
    let grade = episode.checked_grade(runs)?;
    let story = (grade != Grade::Reported && past.revision.has_story()).then(|| Story {
        attacks_inferred: episode.attacks_inferred,
        digests: Default::default(),
        fixes: episode
            .candidates
            .iter()
            .flatten()
            .map(|proposal| proposal.mutation.description.clone())
            .collect(),
        property: episode.scenario.expected_security_property.clone(),
        proposer: episode.proposer,
    });
    let draft = Draft {
        story,
        scenario: episode.scenario.seal(),
        baseline: episode.baseline,
        baseline_fitness: episode.baseline_fitness,
        proposals: episode.candidates.unwrap_or_default(),
        diagnosis: episode.diagnosis,
        policy: episode.policy.unwrap_or_default(),
    };
    match episode.baseline_replay {
        Some(baseline_replay) => draft.lower_reported(baseline_replay),
        None if grade == Grade::Proven => draft.lower_proven(past.revision),
        None => draft.lower_measured(&episode.contract.unwrap_or_default(), runs, past),
    }
}

/// What the three grades share.
struct Draft {
    story: Option<Story>,
    scenario: SealedScenario,
    baseline: Defense,
    baseline_fitness: Option<Score>,
    proposals: Vec<Proposal>,
    diagnosis: Option<Json>,
    policy: Policy,
}

impl Draft {
    fn lower_reported(mut self, baseline_replay: Replay) -> Judged {
        refuse_reserved(&baseline_replay).map_err(|refusal| refusal.at("baselineReplay"))?;
        let mut observed = Vec::with_capacity(self.proposals.len());
        for (position, proposal) in self.proposals.iter_mut().enumerate() {
            (proposal.replay.iter().try_for_each(refuse_reserved))
                .map_err(|refusal| in_candidate(position, refusal.at("replay")))?;
            observed.push(Observed {
                replay: proposal.replay.take(),
                regression: proposal.regression.take(),
                fitness: proposal.fitness_score,
            });
        }
        self.run_gates(baseline_replay, observed)
    }

    fn lower_proven(mut self, revision: Revision) -> Judged {
        for proposal in &mut self.proposals {
            proposal.impact.get_or_insert_with(Impact::safe);
        }
        let screened = self.proposals.iter().map(|proposal| {
            proposal.impact.as_ref().filter(|impact| impact.safe).map(|_| &proposal.defense)
        });
        let (baseline_replay, observed) = Prover::new(&self.scenario, &self.baseline, screened)?
            .observe(revision, self.story.take(), None)?;
        self.baseline_fitness = Some(Score::ZERO);
        self.run_gates(
            baseline_replay,
            observed.into_iter().map(Option::unwrap_or_default).collect(),
        )
    }

    fn lower_measured(mut self, contract: &Contract, runs: &Runs, past: &Past) -> Judged {
        if past.has_gap && contract.partial_history.is_none() {
            let message = "expected a reason, because the history starts after index 0 or has a promotion without its evidence, so attacks may be forgotten; or supply every decision";
            return Err(Refusal::new(Code::HistoryGap, message).at("contract.partialHistory"));
        }
        let supplies_scores = self.baseline_fitness.is_some();
        for (position, proposal) in self.proposals.iter_mut().enumerate() {
            if proposal.fitness_score.is_some() && !supplies_scores {
                let message = format!("expected a number, as candidates[{position}] has a score");
                let refusal = Refusal::new(Code::InvalidBaselineFitness, message);
                return Err(refusal.at("baselineFitness"));
            }
            proposal.impact = contract.screen(proposal.impact.take(), proposal.metrics.as_ref());
        }

        let defenses: Vec<_> =
            self.proposals.iter().map(|proposal| proposal.defense.clone()).collect();
        let (baseline, scenario_id) = (self.baseline.clone(), self.scenario.id());
        let comparison = Comparison::new(
            (past.revision, !past.ignores_regression_runs),
            contract,
            runs,
            &past.remembered,
            (&baseline, &defenses),
        )?;
        let scoring = if supplies_scores { Scoring::Supplied } else { Scoring::Derived };
        let mut findings = comparison.baseline_findings(scoring, past.has_gap, self.story.take());
        let metrics = self.proposals.iter().map(|proposal| proposal.metrics.clone());
        let observed =
            comparison.candidate_findings(metrics).zip(&self.proposals).map(|(found, proposal)| {
                let observed = found.observed(&findings, scenario_id);
                Observed { fitness: observed.fitness.or(proposal.fitness_score), ..observed }
            });
        let observed = observed.collect();
        self.baseline_fitness = self.baseline_fitness.or(findings.derived_fitness());

        let (ruling, gaps) = self.run_gates(findings.untraced_replay(scenario_id), observed)?;
        if let Outcome::Promoted { position, .. } = ruling.outcome() {
            findings.lesson = comparison.memory_update(position);
        }
        Ok((ruling.with_baseline_trace(findings.trace()), gaps))
    }

    /// `observed` has one item for each proposal.
    fn run_gates(self, baseline_replay: Replay, observed: Vec<Observed>) -> Judged {
        let scenario_id = self.scenario.id();
        let gaps = observed.iter().map(|observed| gaps_in(observed, &scenario_id)).collect();
        let mut candidates = Vec::with_capacity(observed.len());
        for (position, (proposal, observed)) in self.proposals.into_iter().zip(observed).enumerate()
        {
            let Proposal { mutation, defense, impact, .. } = proposal;
            let impact = impact.ok_or_else(|| {
                let message = "expected this member; only a contract's limits can stand in for it";
                in_candidate(position, Refusal::new(Code::MissingMember, message).at("impact"))
            })?;
            candidates.push((Candidate { mutation, defense }, impact, observed));
        }
        let baseline_hash = self.baseline.hash();
        let opening = Opening { scenario_id, baseline_hash, baseline_replay, policy: self.policy };
        let (baseline_fitness, diagnosis) = (self.baseline_fitness, self.diagnosis);
        Ok((Episode { opening, baseline_fitness, diagnosis, candidates }.run_gates()?, gaps))
    }
}
