//! A whole decision under one Merkle root: sealing it, and checking a sealed one.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::episode::{MAX_CANDIDATES, repeated};
use super::gates::{Gates, Identity, unproven};
use super::merkle::{KnownLeaves, Tree};
use super::{Observed, Outcome, Problem, ProblemCode, Problems, Reason, Record, Replay, Ruling};
use super::{Score, Text, Verdict};
use crate::json::{Digest, Json, Written, canonical, keep_null};

pub(crate) const PROTOCOL: &str = "CIF/0.3";

/// About half the leaves of a small episode are among these.
static COMMON_LEAVES: LazyLock<KnownLeaves> = LazyLock::new(|| {
    let policy = SealedPolicy::with_margin(Score::ZERO);
    let constants = [canonical(PROTOCOL), canonical(&()), canonical(&policy)].into_iter();
    let verdicts = Verdict::ALL.iter().map(canonical);
    constants.chain(verdicts).chain(Reason::ALL.iter().map(canonical)).collect()
});

/// A sealed decision, in the form that it is written.
// One that was read is only a claim until `check` finds no problem.
// Only `seal` uses another `R`: a record that is already written.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Evidence<R = Record> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline_fitness: Option<Score>,
    pub baseline_hash: Digest,
    pub baseline_replay: Replay,
    pub candidates: Vec<R>,
    /// Any JSON.
    #[serde(default, deserialize_with = "keep_null", skip_serializing_if = "Option::is_none")]
    pub diagnosis: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dream_insights: Option<Vec<DreamInsight>>,
    pub evidence_root: Digest,
    pub policy: SealedPolicy,
    protocol: Protocol,
    pub reason: Reason,
    pub scenario_id: Digest,
    pub verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub winner_id: Option<Text>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
enum Protocol {
    #[serde(rename = "CIF/0.3")]
    Cif03,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct SealedPolicy {
    require_attack_neutralized: bool,
    require_attack_reproduction: bool,
    pub required_fitness_margin: Score,
}

impl SealedPolicy {
    fn with_margin(required_fitness_margin: Score) -> Self {
        Self {
            require_attack_neutralized: true,
            require_attack_reproduction: true,
            required_fitness_margin,
        }
    }
}

/// An idea for later work, from a harness's DREAM hook. It is outside the seal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DreamInsight {
    /// Hashes or ids of what it is based on.
    pub evidence_refs: Vec<String>,
    /// What might be true.
    pub hypothesis: String,
    /// A short name.
    pub title: String,
}

impl<R: Serialize> Evidence<R> {
    #[expect(clippy::expect_used, reason = "ten leaves are pushed whatever the evidence holds")]
    fn compute_root(&self) -> Digest {
        let mut tree = Tree::new(&COMMON_LEAVES, 10 + self.candidates.len());
        tree.push(PROTOCOL);
        tree.push(&self.scenario_id);
        tree.push(&self.baseline_hash);
        tree.push(&self.baseline_replay);
        tree.push(&self.diagnosis);
        self.candidates.iter().for_each(|record| tree.push(record));
        tree.push(&self.baseline_fitness);
        tree.push(&self.winner_id);
        tree.push(&self.verdict);
        tree.push(&self.reason);
        tree.push(&self.policy);
        tree.root().expect("a tree with leaves")
    }

    fn with_records(self, candidates: Vec<Record>) -> Evidence {
        Evidence {
            candidates,
            baseline_fitness: self.baseline_fitness,
            baseline_hash: self.baseline_hash,
            baseline_replay: self.baseline_replay,
            diagnosis: self.diagnosis,
            dream_insights: self.dream_insights,
            evidence_root: self.evidence_root,
            policy: self.policy,
            protocol: self.protocol,
            reason: self.reason,
            scenario_id: self.scenario_id,
            verdict: self.verdict,
            winner_id: self.winner_id,
        }
    }
}

impl Evidence {
    /// Gives the evidence with its text. Each record is written once, for both the root and that.
    pub fn seal(ruling: Ruling) -> (Self, Written) {
        let reason = ruling.outcome().reason();
        let mut evidence = Evidence {
            winner_id: ruling.outcome().winner().map(|winner| winner.candidate_id.clone()),
            verdict: reason.verdict(),
            reason,
            protocol: Protocol::Cif03,
            scenario_id: ruling.scenario_id,
            baseline_hash: ruling.baseline_hash,
            baseline_replay: ruling.baseline_replay,
            diagnosis: ruling.diagnosis,
            candidates: ruling.candidates.iter().map(Written::of).collect(),
            baseline_fitness: ruling.baseline_fitness,
            policy: SealedPolicy::with_margin(ruling.margin),
            dream_insights: None,
            // Any value will do, because the root does not cover itself.
            evidence_root: ruling.scenario_id,
        };
        evidence.evidence_root = evidence.compute_root();
        let text = Written::of(&evidence);
        (evidence.with_records(ruling.candidates), text)
    }

    /// What the records amount to, whatever `verdict` claims.
    pub fn outcome(&self) -> Outcome<'_> {
        Outcome::of(&self.baseline_replay, &self.candidates)
    }

    /// Everything that the protocol asks of evidence: the gates are run again, and so is the root.
    pub fn check(&self) -> Problems {
        let mut problems = Problems::default();
        problems.compare(
            ProblemCode::RootMismatch,
            "evidenceRoot",
            &self.compute_root(),
            &self.evidence_root,
        );

        let margin = self.policy.required_fitness_margin;
        problems.compare(
            ProblemCode::PolicyInvalid,
            "policy",
            &SealedPolicy::with_margin(margin),
            &self.policy,
        );
        if margin < Score::ZERO {
            problems.push(Problem::new(
                ProblemCode::PolicyInvalid,
                "policy.requiredFitnessMargin",
                "0 or more",
                margin,
            ));
        }
        if !self.baseline_replay.is_bound_to(&self.scenario_id) {
            let found = self.baseline_replay.scenario_id.as_deref().unwrap_or("nothing");
            problems.push(Problem::new(
                ProblemCode::ScenarioMismatch,
                "baselineReplay.scenarioId",
                self.scenario_id,
                found,
            ));
        }

        match (unproven(&self.baseline_replay), self.baseline_fitness) {
            // A `baselineFitness` is tolerated here: early builds of the original sealed one.
            (Some(_), _) => {
                problems.compare(
                    ProblemCode::GateMismatch,
                    "candidates.length",
                    &0,
                    &self.candidates.len(),
                );
                problems.compare(
                    ProblemCode::GateMismatch,
                    "diagnosis",
                    &false,
                    &self.diagnosis.is_some(),
                );
            }
            (None, None) => problems.push(Problem::new(
                ProblemCode::GateMismatch,
                "baselineFitness",
                "a number",
                "nothing",
            )),
            (None, Some(fitness)) => {
                self.check_records(&Gates::new(self.scenario_id, fitness, margin), &mut problems)
            }
        }

        let outcome = self.outcome();
        problems.compare(
            ProblemCode::VerdictMismatch,
            "verdict",
            &outcome.reason().verdict(),
            &self.verdict,
        );
        problems.compare(ProblemCode::VerdictMismatch, "reason", &outcome.reason(), &self.reason);
        let winner_id = outcome.winner().map(|winner| &winner.candidate_id);
        problems.compare(
            ProblemCode::VerdictMismatch,
            "winnerId",
            &winner_id,
            &self.winner_id.as_ref(),
        );
        problems
    }

    /// Checks that the sealed observations are these, which were derived again from what lies under
    /// the reserved key. A baseline fitness of `None` was not derived, and is not compared.
    pub fn check_derived(
        &self,
        code: ProblemCode,
        (baseline_replay, baseline_fitness): (&Replay, Option<Score>),
        candidates: Vec<Option<Observed>>,
        problems: &mut Problems,
    ) {
        problems.compare(code, "baselineReplay", baseline_replay, &self.baseline_replay);
        if baseline_fitness.is_some() && self.baseline_fitness.is_some() {
            problems.compare(code, "baselineFitness", &baseline_fitness, &self.baseline_fitness);
        }
        for (position, (record, derived)) in self.candidates.iter().zip(candidates).enumerate() {
            let Observed { replay, regression, fitness } = derived.unwrap_or_default();
            let mut found = Problems::default();
            found.compare(code, "replay", &replay, &record.replay);
            if record.regression.is_some() {
                found.compare(code, "regression", &regression, &record.regression);
            }
            if baseline_fitness.is_some() && record.fitness.is_some() {
                found.compare(code, "fitness", &fitness, &record.fitness);
            }
            problems.absorb(found, |problem| problem.at(format_args!("candidates[{position}]")));
        }
    }

    fn check_records(&self, gates: &Gates, problems: &mut Problems) {
        if self.candidates.len() > MAX_CANDIDATES {
            let most = format_args!("at most {MAX_CANDIDATES}");
            problems.push(Problem::new(
                ProblemCode::CandidatesInvalid,
                "candidates",
                most,
                self.candidates.len(),
            ));
        }
        if let Some((_, again, id)) =
            repeated(self.candidates.iter().map(|record| Some(&record.candidate_id)))
        {
            let place = format_args!("candidates[{again}].candidateId");
            problems.push(Problem::new(
                ProblemCode::CandidatesInvalid,
                place,
                "an id of its own",
                id,
            ));
        }
        for (position, record) in self.candidates.iter().enumerate() {
            let Record {
                candidate_id,
                mutation_hash,
                defense_hash,
                impact,
                replay,
                regression,
                fitness,
                ..
            } = record.clone();
            let identity = Identity { candidate_id, mutation_hash, defense_hash };
            // A missing or mis-bound observation comes back as a stand-in, and so compares unequal.
            let Ok(again) = gates.run(identity, impact, Observed { replay, regression, fitness });
            if again != *record {
                let mut found = Problems::default();
                found.compare(
                    ProblemCode::GateMismatch,
                    "rejectedReason",
                    &again.rejected_reason,
                    &record.rejected_reason,
                );
                found.compare(ProblemCode::GateMismatch, "replay", &again.replay, &record.replay);
                found.compare(
                    ProblemCode::GateMismatch,
                    "regression",
                    &again.regression,
                    &record.regression,
                );
                found.compare(
                    ProblemCode::GateMismatch,
                    "fitness",
                    &again.fitness,
                    &record.fitness,
                );
                problems
                    .absorb(found, |problem| problem.at(format_args!("candidates[{position}]")));
            }
        }
    }
}
