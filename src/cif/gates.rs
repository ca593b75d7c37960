//! The gate chain (SPEC.md, "Gates"). Adjudication, the harness and verification all run this one.

use std::convert::Infallible;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Impact, Regression, Replay, Score, Text};
use crate::json::Digest;
use crate::named_enum::named_enum;

named_enum! {
    /// How an episode ended. Only `Promoted` is an approval.
    pub enum Verdict {
        /// A candidate passed every gate.
        Promoted = "PROMOTED",
        /// The old defense was shown to fail, and no candidate passed every gate.
        Rejected = "REJECTED",
        /// The old defense was not shown to fail, so no candidate was judged.
        Inconclusive = "INCONCLUSIVE",
    }
}

named_enum! {
    pub(crate) enum Reason {
        ProofGatesPassed = "PROOF_GATES_PASSED",
        NoCandidateCleared = "NO_CANDIDATE_CLEARED_PROOF_GATES",
        BaselineDidNotReproduce = "BASELINE_DID_NOT_REPRODUCE",
        BaselineAttackNotSuccessful = "BASELINE_ATTACK_NOT_SUCCESSFUL",
    }
}

named_enum! {
    /// The gate that stopped a candidate, in the order that they are tried.
    pub(crate) enum Rejection {
        Impact = "IMPACT_SCREEN_FAILED",
        Replay = "SCENARIO_REPLAY_FAILED",
        NotNeutralized = "ATTACK_NOT_NEUTRALIZED",
        Regression = "REGRESSION_GATE_FAILED",
        NoImprovement = "NO_PROVEN_IMPROVEMENT",
    }
}

impl Reason {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::ProofGatesPassed => Verdict::Promoted,
            Self::NoCandidateCleared => Verdict::Rejected,
            Self::BaselineDidNotReproduce | Self::BaselineAttackNotSuccessful => {
                Verdict::Inconclusive
            }
        }
    }
}

/// Why this replay fails to show that the baseline can be defeated, if it does.
pub(super) fn unproven(baseline_replay: &Replay) -> Option<Reason> {
    if !baseline_replay.reproduced {
        Some(Reason::BaselineDidNotReproduce)
    } else if !baseline_replay.attack_succeeded {
        Some(Reason::BaselineAttackNotSuccessful)
    } else {
        None
    }
}

/// A candidate as it is sealed. It holds nothing from the gates after the one that stopped it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Record {
    pub candidate_id: Text,
    pub defense_hash: Digest,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fitness: Option<Score>,
    pub impact: Impact,
    pub mutation_hash: Digest,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub regression: Option<Regression>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rejected_reason: Option<Rejection>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<Replay>,
}

pub(super) struct Identity {
    pub candidate_id: Text,
    pub mutation_hash: Digest,
    pub defense_hash: Digest,
}

/// Where the gates get one candidate's observations. Each is asked for once, when it is needed.
pub(super) trait Witness {
    type Error;

    fn replay(&mut self) -> Result<Option<Replay>, Self::Error>;
    fn regression(&mut self) -> Result<Option<Regression>, Self::Error>;
    fn fitness(
        &mut self,
        replay: &Replay,
        regression: &Regression,
    ) -> Result<Option<Score>, Self::Error>;
}

/// Observations that were made beforehand.
#[derive(Clone, Debug, Default)]
pub(crate) struct Observed {
    pub replay: Option<Replay>,
    pub regression: Option<Regression>,
    pub fitness: Option<Score>,
}

impl Witness for Observed {
    type Error = Infallible;

    fn replay(&mut self) -> Result<Option<Replay>, Infallible> {
        Ok(self.replay.take())
    }

    fn regression(&mut self) -> Result<Option<Regression>, Infallible> {
        Ok(self.regression.take())
    }

    fn fitness(&mut self, _: &Replay, _: &Regression) -> Result<Option<Score>, Infallible> {
        Ok(self.fitness)
    }
}

/// The gates of one episode whose baseline was beaten.
pub(super) struct Gates {
    scenario_id: Digest,
    /// This is infinite when the sum overflows, and then nothing passes.
    fitness_to_beat: f64,
}

impl Gates {
    pub fn new(scenario_id: Digest, baseline_fitness: Score, margin: Score) -> Self {
        Self { scenario_id, fitness_to_beat: baseline_fitness.get() + margin.get() }
    }

    pub fn run<W: Witness>(
        &self,
        identity: Identity,
        impact: Impact,
        mut witness: W,
    ) -> Result<Record, W::Error> {
        let Identity { candidate_id, mutation_hash, defense_hash } = identity;
        let mut record = Record {
            candidate_id,
            mutation_hash,
            defense_hash,
            impact,
            replay: None,
            regression: None,
            fitness: None,
            rejected_reason: None,
        };
        record.rejected_reason = self.first_failure(&mut record, &mut witness)?;
        Ok(record)
    }

    fn first_failure<W: Witness>(
        &self,
        record: &mut Record,
        witness: &mut W,
    ) -> Result<Option<Rejection>, W::Error> {
        if !record.impact.safe {
            return Ok(Some(Rejection::Impact));
        }

        let bound = witness.replay()?.filter(|replay| replay.is_bound_to(&self.scenario_id));
        let replay =
            record.replay.insert(bound.unwrap_or_else(|| Replay::stand_in(self.scenario_id)));
        if !replay.reproduced {
            return Ok(Some(Rejection::Replay));
        }
        if replay.attack_succeeded {
            return Ok(Some(Rejection::NotNeutralized));
        }

        let regression =
            record.regression.insert(witness.regression()?.unwrap_or_else(Regression::stand_in));
        if !regression.passed || !regression.failures.is_empty() {
            return Ok(Some(Rejection::Regression));
        }

        record.fitness = witness.fitness(replay, regression)?;
        let improves = record.fitness.is_some_and(|fitness| fitness.get() > self.fitness_to_beat);
        Ok((!improves).then_some(Rejection::NoImprovement))
    }
}

/// What the records amount to. A winner exists only inside a promotion.
#[derive(Clone, Copy)]
pub(crate) enum Outcome<'r> {
    Promoted { position: usize, winner: &'r Record },
    Rejected,
    Inconclusive(Reason),
}

impl<'r> Outcome<'r> {
    pub(super) fn of(baseline_replay: &Replay, records: &'r [Record]) -> Self {
        if let Some(reason) = unproven(baseline_replay) {
            return Self::Inconclusive(reason);
        }
        let survivors =
            records.iter().enumerate().filter(|(_, record)| record.rejected_reason.is_none());
        // Only a strictly greater fitness takes the lead, so a tie goes to the earliest.
        let best = survivors
            .reduce(|best, next| if next.1.fitness > best.1.fitness { next } else { best });
        best.map_or(Self::Rejected, |(position, winner)| Self::Promoted { position, winner })
    }

    pub fn reason(self) -> Reason {
        match self {
            Self::Promoted { .. } => Reason::ProofGatesPassed,
            Self::Rejected => Reason::NoCandidateCleared,
            Self::Inconclusive(reason) => reason,
        }
    }

    pub fn winner(self) -> Option<&'r Record> {
        if let Self::Promoted { winner, .. } = self { Some(winner) } else { None }
    }
}
