//! An episode as a caller writes it, and how each grade becomes plain CIF/0.3 observations.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::cif::{Candidate, Defense, Episode, Grade, Impact, MAX_CANDIDATES, Mutation, Observed};
use crate::cif::{Outcome, Policy, Regression, Replay, Ruling, Scenario, Score, SealedScenario};
use crate::cif::{Text, check_candidate_count, refuse_reserved, reserved_trace};
use crate::explain::{Gaps, ReplayGap};
use crate::guard::{LINEAR_GUARD, Prover};
use crate::json::{Code, Digest, Json, Refusal, Value, keep_null};
use crate::measure::{Comparison, Contract, MAX_RUNS, Metrics, Recall, Run, Runs};

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Submission {
    /// The attack. For a proven episode, kind is `linear-guard` and payload is
    /// `{box, domain?, safety, legitimate?}`.
    scenario: Scenario,
    /// The defense that the attack beat. In a proven episode every state is `{guard}`.
    baseline: Defense,
    /// The scenario run against the baseline, with its scenarioId. Required in a reported episode;
    /// leave it out of a measured or proven one.
    baseline_replay: Option<Replay>,
    /// The score that a fix must beat. Required in a reported episode whose baseline is beaten.
    baseline_fitness: Option<Score>,
    /// The proposed fixes.
    #[schemars(length(max = MAX_CANDIDATES))]
    candidates: Option<Vec<Proposal>>,
    /// Any JSON: why the baseline failed. It is sealed.
    #[serde(default, deserialize_with = "keep_null")]
    diagnosis: Option<Json>,
    /// The margin by which a fix must win.
    policy: Option<Policy>,
    /// For a measured episode: what a fix must achieve.
    contract: Option<Contract>,
    /// For a measured episode: an attack run and a regression run for the baseline and for each
    /// candidate, as `immune-forge observe` prints them.
    #[schemars(length(max = MAX_RUNS))]
    runs: Option<Vec<Run>>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Proposal {
    /// The change.
    mutation: Mutation,
    /// The defense with the change made.
    defense: Defense,
    /// Whether the change is safe to try. Required, unless the contract has limits.
    impact: Option<Impact>,
    /// Reported episodes: the same scenario run against this defense. Without it the fix fails.
    replay: Option<Replay>,
    /// Reported episodes: whether protected behaviour still works. Without it the fix fails.
    regression: Option<Regression>,
    /// On the scale of baselineFitness. Where that is given, a fix without this fails.
    fitness_score: Option<Score>,
    /// Measured episodes: numbers that the contract's limits bound, such as `{"linesChanged": 40}`.
    metrics: Option<Metrics>,
}

/// What the history holds that bears on a measured episode.
#[derive(Clone, Default)]
pub(super) struct Past {
    pub recall: Recall,
    pub has_gap: bool,
}

impl Submission {
    pub fn read(episode: &Value<'_>) -> Result<Self, Refusal> {
        check_candidate_count(episode.at("candidates").items().len())?;
        episode.read().map_err(|refusal| match refusal.inside("policy") {
            Some(_) => refusal.with_code(Code::InvalidPolicy),
            None => refusal,
        })
    }

    pub(super) fn baseline_id(&self) -> &Text {
        &self.baseline.id
    }

    pub(super) fn scenario_id(&self) -> Digest {
        Digest::of(&self.scenario)
    }

    /// Moves the episode's own runs in with those that came beside it.
    pub(super) fn pool_runs(&mut self, pool: &mut Runs) -> Result<(), Refusal> {
        let mut runs = self.runs.iter_mut().flat_map(|runs| runs.drain(..)).enumerate();
        runs.try_for_each(|(position, run)| {
            pool.add(run).map_err(|refusal| refusal.at_index(position).at("runs"))
        })
    }

    /// Runs the gates. `runs` has been through [`Self::pool_runs`].
    pub(super) fn judge(self, runs: &Runs, past: &Past) -> Result<(Ruling, Vec<Gaps>), Refusal> {
        let grade = self.grade(runs)?;
        self.refuse_other_grades(grade, runs)?;
        let draft = Draft {
            scenario: self.scenario.seal(),
            baseline: self.baseline,
            baseline_fitness: self.baseline_fitness,
            proposals: self.candidates.unwrap_or_default(),
            diagnosis: self.diagnosis,
            policy: self.policy.unwrap_or_default(),
        };
        match self.baseline_replay {
            Some(baseline_replay) => draft.judge_reported(baseline_replay),
            None if grade == Grade::Proven => draft.judge_proven(),
            None => draft.judge_measured(&self.contract.unwrap_or_default(), runs, past),
        }
    }

    fn grade(&self, runs: &Runs) -> Result<Grade, Refusal> {
        if self.baseline_replay.is_some() {
            Ok(Grade::Reported)
        } else if *self.scenario.kind == *LINEAR_GUARD && runs.is_empty() {
            Ok(Grade::Proven)
        } else if !runs.is_empty() || self.runs.is_some() || self.contract.is_some() {
            Ok(Grade::Measured)
        } else {
            let message = format!(
                "expected this member, or runs for a measured episode, or a scenario of kind {LINEAR_GUARD}"
            );
            Err(Refusal::new(Code::MissingMember, message).at("baselineReplay"))
        }
    }

    /// A member that this grade would ignore is refused, so that nobody believes it was judged.
    fn refuse_other_grades(&self, grade: Grade, runs: &Runs) -> Result<(), Refusal> {
        let first_stray = |members: &[(&'static str, bool, bool)]| {
            let (name, ..) = members.iter().find(|(_, is_given, belongs)| *is_given && !belongs)?;
            let cause = match grade {
                Grade::Reported => "it has a baselineReplay",
                Grade::Measured => "it has runs or a contract, and no baselineReplay",
                Grade::Proven => "it is a linear guard with no baselineReplay",
            };
            let message = format!("expected none in a {grade} episode, which this is: {cause}");
            Some(Refusal::new(Code::MixedEpisode, message).at(name))
        };
        let [is_reported, is_measured] = [Grade::Reported, Grade::Measured].map(|it| it == grade);
        let in_episode = first_stray(&[
            ("runs", !runs.is_empty(), is_measured),
            ("contract", self.contract.is_some(), is_measured),
            ("baselineFitness", self.baseline_fitness.is_some(), grade != Grade::Proven),
        ]);
        let in_candidates = self.candidates.iter().flatten().enumerate().find_map(|(at, it)| {
            let stray = first_stray(&[
                ("replay", it.replay.is_some(), is_reported),
                ("regression", it.regression.is_some(), is_reported),
                ("metrics", it.metrics.is_some(), is_measured),
                ("fitnessScore", it.fitness_score.is_some(), grade != Grade::Proven),
            ]);
            Some(in_candidate(at, stray?))
        });
        in_episode.or(in_candidates).map_or(Ok(()), Err)
    }
}

fn in_candidate(position: usize, refusal: Refusal) -> Refusal {
    refusal.at_index(position).at("candidates")
}

/// What the three grades share.
struct Draft {
    scenario: SealedScenario,
    baseline: Defense,
    baseline_fitness: Option<Score>,
    proposals: Vec<Proposal>,
    diagnosis: Option<Json>,
    policy: Policy,
}

impl Draft {
    fn judge_reported(mut self, baseline_replay: Replay) -> Result<(Ruling, Vec<Gaps>), Refusal> {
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
        self.judge(baseline_replay, observed)
    }

    fn judge_proven(mut self) -> Result<(Ruling, Vec<Gaps>), Refusal> {
        let screened = self.proposals.iter().map(|proposal| {
            proposal.impact.as_ref().filter(|impact| impact.safe).map(|_| &proposal.defense)
        });
        let (baseline_replay, observed) =
            Prover::new(&self.scenario, &self.baseline, screened)?.observe()?;
        self.baseline_fitness = Some(Score::ZERO);
        self.judge(baseline_replay, observed.into_iter().map(Option::unwrap_or_default).collect())
    }

    fn judge_measured(
        mut self,
        contract: &Contract,
        runs: &Runs,
        past: &Past,
    ) -> Result<(Ruling, Vec<Gaps>), Refusal> {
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

        let defenses: Vec<_> = self.proposals.iter().map(|it| it.defense.clone()).collect();
        let (baseline, scenario_id) = (self.baseline.clone(), self.scenario.id());
        let comparison = Comparison::new(contract, runs, &past.recall, &baseline, &defenses)?;
        let mut findings = comparison.baseline(supplies_scores, past.has_gap);
        let metrics = self.proposals.iter().map(|proposal| proposal.metrics.clone());
        let observed = comparison.candidates(metrics).zip(&self.proposals).map(|(found, it)| {
            let observed = found.observed(&findings, scenario_id);
            Observed { fitness: observed.fitness.or(it.fitness_score), ..observed }
        });
        let observed = observed.collect();
        self.baseline_fitness = self.baseline_fitness.or(findings.derived_fitness());

        let (mut ruling, gaps) = self.judge(findings.replay(scenario_id), observed)?;
        if let Outcome::Promoted { position, .. } = ruling.outcome() {
            findings.lesson = comparison.lesson(position);
            ruling.set_baseline_trace(reserved_trace(&findings));
        }
        Ok((ruling, gaps))
    }

    /// `observed` has one item for each proposal.
    fn judge(
        self,
        baseline_replay: Replay,
        observed: Vec<Observed>,
    ) -> Result<(Ruling, Vec<Gaps>), Refusal> {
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
        let episode = Episode {
            scenario_id,
            baseline_hash: self.baseline.hash(),
            baseline_replay,
            baseline_fitness: self.baseline_fitness,
            diagnosis: self.diagnosis,
            candidates,
            policy: self.policy,
        };
        Ok((episode.judge()?, gaps))
    }
}

fn gaps_in(observed: &Observed, scenario_id: &Digest) -> Gaps {
    let replay = match &observed.replay {
        None => Some(ReplayGap::Absent),
        Some(replay) if replay.is_bound_to(scenario_id) => None,
        Some(replay) => {
            Some(replay.scenario_id.clone().map_or(ReplayGap::Unbound, ReplayGap::BoundTo))
        }
    };
    Gaps { replay, regression: observed.regression.is_none(), fitness: observed.fitness.is_none() }
}
