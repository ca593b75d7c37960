//! The order of an episode's steps, from the baseline's replay to the last candidate's record.
//!
//! An episode that was observed beforehand and one that a harness drives both go through [`rule`].

use super::episode::{check_distinct_ids, identify};
use super::gates::{Gates, Identity, unproven};
use super::{Candidate, Impact, Observed, Outcome, Policy, Record, Replay, Score};
use crate::json::{Digest, Json};
use crate::refusal::{Code, Refusal, quoted};

/// An episode that has been through the gates and is not sealed yet.
pub(crate) struct Ruling {
    pub(super) scenario_id: Digest,
    pub(super) baseline_hash: Digest,
    pub(super) baseline_replay: Replay,
    pub(super) margin: Score,
    pub(super) diagnosis: Option<Json>,
    pub(super) baseline_fitness: Option<Score>,
    pub(super) candidates: Vec<Record>,
}

impl Ruling {
    pub fn outcome(&self) -> Outcome<'_> {
        Outcome::of(&self.baseline_replay, &self.candidates)
    }

    /// No gate reads a trace, so the baseline's can be written once the outcome is known.
    pub fn with_baseline_trace(mut self, trace: Json) -> Self {
        self.baseline_replay.trace = Some(trace);
        self
    }
}

/// What is known before any candidate is looked at.
pub(crate) struct Opening {
    pub scenario_id: Digest,
    pub baseline_hash: Digest,
    pub baseline_replay: Replay,
    pub policy: Policy,
}

/// Supplies the rest of an episode. It is asked only if the attack beat the baseline.
pub(super) trait Proposals {
    type Error: From<Refusal>;

    fn baseline_fitness(&mut self, replay: &Replay) -> Result<Score, Self::Error>;
    fn diagnosis(&mut self, replay: &Replay) -> Result<Option<Json>, Self::Error>;
    fn identities(&mut self, diagnosis: Option<&Json>) -> Result<Vec<Identity>, Self::Error>;
    /// Takes the candidate at `position` through the gates. Positions are asked for in order.
    fn record(
        &mut self,
        position: usize,
        identity: Identity,
        gates: &Gates,
    ) -> Result<Option<Record>, Self::Error>;
}

impl Opening {
    /// Gives a ruling on no candidates, which is the whole of it if the baseline was not beaten.
    pub(super) fn check(self) -> Result<Ruling, Refusal> {
        let Self { scenario_id, baseline_hash, baseline_replay, policy } = self;
        let margin = policy.margin()?;
        if !baseline_replay.is_bound_to(&scenario_id) {
            let found = baseline_replay.scenario_id.as_deref().map_or("none".to_owned(), quoted);
            let message =
                format!("expected {scenario_id}, the hash of this scenario, found {found}");
            return Err(
                Refusal::new(Code::BaselineBinding, message).at("baselineReplay.scenarioId")
            );
        }
        let (diagnosis, baseline_fitness, candidates) = (None, None, Vec::new());
        Ok(Ruling {
            scenario_id,
            baseline_hash,
            baseline_replay,
            margin,
            diagnosis,
            baseline_fitness,
            candidates,
        })
    }
}

pub(super) fn rule<P: Proposals>(mut ruling: Ruling, mut proposals: P) -> Result<Ruling, P::Error> {
    if unproven(&ruling.baseline_replay).is_some() {
        return Ok(ruling);
    }
    let baseline_fitness = proposals.baseline_fitness(&ruling.baseline_replay)?;
    let diagnosis = proposals.diagnosis(&ruling.baseline_replay)?;
    let identities = proposals.identities(diagnosis.as_ref())?;
    check_distinct_ids(&identities)?;

    let gates = Gates::new(ruling.scenario_id, baseline_fitness, ruling.margin);
    ruling.candidates.reserve_exact(identities.len());
    for (position, identity) in identities.into_iter().enumerate() {
        ruling.candidates.extend(proposals.record(position, identity, &gates)?);
    }
    Ok(Ruling { diagnosis, baseline_fitness: Some(baseline_fitness), ..ruling })
}

pub(super) fn no_baseline_fitness(found: &str) -> Refusal {
    let message = format!("expected a finite number, as the baseline was beaten, but {found}");
    Refusal::new(Code::InvalidBaselineFitness, message).at("baselineFitness")
}

/// An episode whose observations have all been made.
pub(crate) struct Episode {
    pub opening: Opening,
    pub baseline_fitness: Option<Score>,
    pub diagnosis: Option<Json>,
    pub candidates: Vec<(Candidate, Impact, Observed)>,
}

impl Episode {
    pub fn run_gates(self) -> Result<Ruling, Refusal> {
        let Self { opening, baseline_fitness, diagnosis, candidates } = self;
        let ruling = opening.check()?;
        // A candidate that is given twice is refused even if none will be looked at.
        let identities =
            identify(ruling.baseline_hash, candidates.iter().map(|(proposal, ..)| proposal))?;
        let candidates = candidates.into_iter();
        rule(ruling, Recorded { baseline_fitness, diagnosis, identities, candidates })
    }
}

struct Recorded {
    baseline_fitness: Option<Score>,
    diagnosis: Option<Json>,
    identities: Vec<Identity>,
    candidates: std::vec::IntoIter<(Candidate, Impact, Observed)>,
}

impl Proposals for Recorded {
    type Error = Refusal;

    fn baseline_fitness(&mut self, _: &Replay) -> Result<Score, Refusal> {
        self.baseline_fitness.ok_or_else(|| no_baseline_fitness("it is absent"))
    }

    fn diagnosis(&mut self, _: &Replay) -> Result<Option<Json>, Refusal> {
        Ok(self.diagnosis.take())
    }

    fn identities(&mut self, _: Option<&Json>) -> Result<Vec<Identity>, Refusal> {
        Ok(std::mem::take(&mut self.identities))
    }

    fn record(
        &mut self,
        _: usize,
        identity: Identity,
        gates: &Gates,
    ) -> Result<Option<Record>, Refusal> {
        Ok(self.candidates.next().map(|(_, impact, mut observed)| {
            // A missing score is sealed as the baseline's, which can never be an improvement.
            observed.fitness = observed.fitness.or(self.baseline_fitness);
            let Ok(record) = gates.run(identity, impact, observed);
            record
        }))
    }
}
