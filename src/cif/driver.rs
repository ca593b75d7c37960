//! Lets the Forge drive the user's own code through the gates, a step at a time.

use super::episode::identify;
use super::gates::{Gates, Identity, Witness};
use super::ruling::{Opening, Proposals, no_baseline_fitness, rule};
use super::{Candidate, Defense, DreamInsight, Impact, Policy, Record, Regression, Replay, Ruling};
use super::{Score, SealedScenario, refuse_reserved};
use crate::json::Json;
use crate::refusal::{Code, Refusal, quoted};

/// The steps of an episode, as your own code. [`Forge::run`](crate::Forge::run) calls them in the
/// order below.
///
/// Nothing after the baseline's replay is called unless the attack got through it, and no step is
/// called for a candidate that has failed a gate. The first error ends the episode.
pub trait Harness {
    /// Your own error, which comes back as [`HarnessError::Harness`].
    type Error;

    /// Runs the scenario against the baseline, and later against each candidate's defense.
    ///
    /// Leave `scenario_id` empty and the Forge fills it in. Another scenario's id is an error.
    fn replay(
        &mut self,
        scenario: &SealedScenario,
        defense: &Defense,
    ) -> Result<Replay, Self::Error>;

    /// Scores the baseline. A number that is not finite is an error.
    fn baseline_fitness(&mut self, baseline: &Defense, replay: &Replay)
    -> Result<f64, Self::Error>;

    /// Says why the baseline failed. The answer is sealed.
    fn diagnose(
        &mut self,
        _scenario: &SealedScenario,
        _replay: &Replay,
    ) -> Result<Option<Json>, Self::Error> {
        Ok(None)
    }

    /// Proposes up to 256 fixes.
    fn candidates(
        &mut self,
        scenario: &SealedScenario,
        baseline: &Defense,
        diagnosis: Option<&Json>,
    ) -> Result<Vec<Candidate>, Self::Error>;

    /// Says whether a candidate is safe to run at all.
    fn screen(&mut self, candidate: &Candidate) -> Result<Impact, Self::Error>;

    /// Checks that protected behaviour still works.
    fn regression(&mut self, candidate: &Candidate) -> Result<Regression, Self::Error>;

    /// Scores a candidate. A number that is not finite rejects it as `NO_PROVEN_IMPROVEMENT`.
    fn candidate_fitness(
        &mut self,
        candidate: &Candidate,
        replay: &Replay,
        regression: &Regression,
    ) -> Result<f64, Self::Error>;

    /// DREAM: reflects on the evidence, which is sealed and in the lineage by now.
    ///
    /// The insights are attached outside the seal. An error or a panic here costs only them.
    fn dream(&mut self, _evidence: &Json) -> Result<Vec<DreamInsight>, Self::Error> {
        Ok(Vec::new())
    }
}

/// Why an episode that a [`Harness`] drove ended without a decision.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HarnessError<E> {
    /// One of the harness's steps failed.
    #[error("the harness failed: {0}")]
    Harness(E),
    /// A step returned something that cannot be sealed.
    #[error(transparent)]
    Refused(#[from] Refusal),
}

pub(crate) fn drive<H: Harness>(
    harness: &mut H,
    scenario: &SealedScenario,
    baseline: &Defense,
    policy: Policy,
) -> Result<Ruling, HarnessError<H::Error>> {
    // The policy is checked first, so that none of the user's code runs for nothing.
    policy.margin()?;
    let replay = harness.replay(scenario, baseline).map_err(HarnessError::Harness)?;
    let baseline_replay = bind(replay, scenario).map_err(|refusal| refusal.at("baselineReplay"))?;
    let opening = Opening {
        scenario_id: scenario.id(),
        baseline_hash: baseline.hash(),
        baseline_replay,
        policy,
    };
    rule(opening.check()?, Driven { harness, scenario, baseline, candidates: Vec::new() })
}

struct Driven<'d, H> {
    harness: &'d mut H,
    scenario: &'d SealedScenario,
    baseline: &'d Defense,
    candidates: Vec<Candidate>,
}

impl<H: Harness> Proposals for Driven<'_, H> {
    type Error = HarnessError<H::Error>;

    fn baseline_fitness(&mut self, replay: &Replay) -> Result<Score, Self::Error> {
        let fitness =
            self.harness.baseline_fitness(self.baseline, replay).map_err(HarnessError::Harness)?;
        Ok(Score::try_from(fitness)
            .map_err(|_| no_baseline_fitness(&format!("it is {fitness}")))?)
    }

    fn diagnosis(&mut self, replay: &Replay) -> Result<Option<Json>, Self::Error> {
        self.harness.diagnose(self.scenario, replay).map_err(HarnessError::Harness)
    }

    fn identities(&mut self, diagnosis: Option<&Json>) -> Result<Vec<Identity>, Self::Error> {
        let candidates = self.harness.candidates(self.scenario, self.baseline, diagnosis);
        self.candidates = candidates.map_err(HarnessError::Harness)?;
        Ok(identify(self.baseline.hash(), self.candidates.iter())?)
    }

    fn record(
        &mut self,
        position: usize,
        identity: Identity,
        gates: &Gates,
    ) -> Result<Option<Record>, Self::Error> {
        let Self { harness, scenario, candidates, .. } = self;
        let Some(candidate) = candidates.get(position) else { return Ok(None) };
        let impact = harness.screen(candidate).map_err(HarnessError::Harness)?;
        gates
            .run(identity, impact, Trial { harness: *harness, scenario, candidate, position })
            .map(Some)
    }
}

fn bind(mut replay: Replay, scenario: &SealedScenario) -> Result<Replay, Refusal> {
    refuse_reserved(&replay)?;
    replay.scenario_id.get_or_insert_with(|| scenario.id().into());
    Ok(replay)
}

/// One candidate, observed as the gates ask.
struct Trial<'t, H> {
    harness: &'t mut H,
    scenario: &'t SealedScenario,
    candidate: &'t Candidate,
    position: usize,
}

impl<H: Harness> Witness for Trial<'_, H> {
    type Error = HarnessError<H::Error>;

    fn replay(&mut self) -> Result<Option<Replay>, Self::Error> {
        let replay = self
            .harness
            .replay(self.scenario, &self.candidate.defense)
            .map_err(HarnessError::Harness)?;
        let located =
            |refusal: Refusal| refusal.at(format_args!("candidates[{}].replay", self.position));
        let replay = bind(replay, self.scenario).map_err(located)?;
        if !replay.is_bound_to(&self.scenario.id()) {
            let found = quoted(replay.scenario_id.as_deref().unwrap_or_default());
            let message = format!("expected {}, found {found}", self.scenario.id());
            return Err(
                located(Refusal::new(Code::CandidateBinding, message).at("scenarioId")).into()
            );
        }
        Ok(Some(replay))
    }

    fn regression(&mut self) -> Result<Option<Regression>, Self::Error> {
        self.harness.regression(self.candidate).map(Some).map_err(HarnessError::Harness)
    }

    fn fitness(
        &mut self,
        replay: &Replay,
        regression: &Regression,
    ) -> Result<Option<Score>, Self::Error> {
        let fitness = self.harness.candidate_fitness(self.candidate, replay, regression);
        Ok(Score::try_from(fitness.map_err(HarnessError::Harness)?).ok())
    }
}
