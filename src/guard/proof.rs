//! A proven episode: the old guard and each fix are counted, and the counts become observations.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::certify::Setting;
use super::input::{Atom, Bounds, Exact, State};
use super::space::{Inequality, OutOfScope};
use super::sweep::{Tally, sweep};
use crate::cif::{
    Defense, Evidence, Grade, Observed, Problem, ProblemCode, Problems, Regression, Replay,
};
use crate::cif::{Revision, Scenario, Score, SealedScenario, Story, Text};
use crate::json::{Json, parse};
use crate::refusal::{Code, Refusal};

/// The `scenario.kind` of a proven episode.
pub(crate) const LINEAR_GUARD: &str = "linear-guard";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Payload {
    #[serde(rename = "box")]
    bounds: Bounds,
    domain: Option<Vec<Atom>>,
    legitimate: Option<Vec<Atom>>,
    safety: Vec<Atom>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GuardState {
    guard: Vec<Atom>,
}

/// Sealed in the baseline's trace.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct BaselineProof {
    pub box_volume: Exact,
    pub counts: Counts,
    pub defense: Defense,
    grade: Grade,
    pub scenario: Scenario,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub story: Option<Story>,
}

/// Sealed in a candidate's trace.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CandidateProof {
    pub counts: Counts,
    pub defense: Defense,
    grade: Grade,
}

/// How one guard treats the states of the box and domain.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Counts {
    /// Safe, legitimate states that the baseline admitted and this guard refuses.
    pub broken: Exact,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub broken_example: Option<State>,
    /// The first state that escapes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<State>,
    /// Unsafe states that it admits.
    pub escapes: Exact,
    /// Safe, legitimate states that it admits.
    pub kept: Exact,
    /// Safe, legitimate states that it refuses.
    pub refused: Exact,
}

impl Counts {
    fn wrong(&self) -> i128 {
        self.escapes.0 + self.refused.0
    }
}

pub(crate) struct Prover<'e> {
    scenario: &'e SealedScenario,
    setting: Setting,
    legitimate: Vec<Inequality>,
    baseline: (&'e Defense, Vec<Inequality>),
    /// `None` for a candidate that does not get as far as being counted.
    candidates: Vec<Option<(&'e Defense, Vec<Inequality>)>>,
}

impl From<OutOfScope> for Refusal {
    fn from(out_of_scope: OutOfScope) -> Self {
        Self::new(Code::OutOfScope, out_of_scope.reason)
    }
}

impl<'e> Prover<'e> {
    /// Reads the whole problem and checks it against the budget. Nothing is counted yet.
    pub fn new(
        scenario: &'e SealedScenario,
        baseline: &'e Defense,
        candidates: impl Iterator<Item = Option<&'e Defense>>,
    ) -> Result<Self, Refusal> {
        let (setting, legitimate) = read_payload(&scenario.scenario().payload)
            .map_err(|refusal| refusal.at("scenario.payload"))?;
        let with_guard = |defense: &'e Defense| Ok((defense, read_guard(defense, &setting)?));
        let baseline =
            with_guard(baseline).map_err(|refusal: Refusal| refusal.at("baseline.state"))?;
        let candidates = candidates.enumerate().map(|(position, defense)| {
            let candidate = defense.map(with_guard).transpose();
            candidate
                .map_err(|refusal| refusal.at(format_args!("candidates[{position}].defense.state")))
        });
        let candidates = candidates.collect::<Result<_, _>>()?;
        let prover = Self { scenario, setting, legitimate, baseline, candidates };

        let space = &prover.setting.space;
        let sweeps = prover
            .candidates
            .iter()
            .flatten()
            .map(|(_, guard)| prover.lists(&prover.baseline.1, guard));
        let sweeps = sweeps.chain([prover.lists(&[], &prover.baseline.1)]);
        space.afford(sweeps.map(|lists| space.work(&lists)).fold(0, i128::saturating_add))?;
        Ok(prover)
    }

    /// The baseline's replay, and what is observed of each candidate that is counted.
    pub fn observe(
        &self,
        story: Option<Story>,
    ) -> Result<(Replay, Vec<Option<Observed>>), Refusal> {
        let revision = Revision::of(story.as_ref());
        let (baseline, old_guard) = &self.baseline;
        let old = self.count(&[], old_guard)?;
        let old = Counts { broken: Exact(0), broken_example: None, ..old };
        let is_proven = old.escapes.0 > 0;
        if is_proven && old.kept.0 == 0 {
            let reason =
                "the baseline admits no safe, legitimate state, so nothing would be protected";
            return Err(OutOfScope::because(reason).into());
        }

        let mut observed = Vec::new();
        for candidate in &self.candidates {
            observed.push(match candidate {
                Some((defense, guard)) if is_proven => Some(self.observe_candidate(
                    revision,
                    defense,
                    self.count(old_guard, guard)?,
                    &old,
                )),
                _ => None,
            });
        }
        let proof = BaselineProof {
            grade: Grade::Proven,
            box_volume: Exact(self.setting.space.volume),
            scenario: self.scenario.scenario().clone(),
            defense: (*baseline).clone(),
            counts: old,
            story,
        };
        Ok((self.replay(&proof.counts, revision.trace(&proof)), observed))
    }

    fn observe_candidate(
        &self,
        revision: Revision,
        defense: &Defense,
        counts: Counts,
        old: &Counts,
    ) -> Observed {
        let failure = counts.broken_example.as_ref().map(|example| {
            let broken = counts.broken;
            Text::fitted(&format!("refuses safe, legitimate states that the baseline admitted: {broken}, such as {example}"))
        });
        // The difference is taken exactly, so one state in 2^64 is not rounded away.
        let fitness = self.share(old.wrong() - counts.wrong());
        let proof = CandidateProof { grade: Grade::Proven, defense: defense.clone(), counts };
        Observed {
            replay: Some(self.replay(&proof.counts, revision.trace(&proof))),
            regression: Some(Regression::with_failures(failure.into_iter().collect())),
            fitness: Some(fitness),
        }
    }

    fn replay(&self, counts: &Counts, trace: Json) -> Replay {
        let replay = Replay::ran(
            counts.escapes.0 > 0,
            self.share(self.setting.space.volume - counts.escapes.0),
        );
        Replay { scenario_id: Some(self.scenario.id().into()), trace: Some(trace), ..replay }
    }

    fn share(&self, states: i128) -> Score {
        Score::share(states as f64, self.setting.space.volume as f64)
    }

    fn lists<'l>(
        &'l self,
        before: &'l [Inequality],
        guard: &'l [Inequality],
    ) -> [&'l [Inequality]; 5] {
        [&self.setting.domain, &self.setting.safety, &self.legitimate, before, guard]
    }

    fn count(&self, before: &[Inequality], guard: &[Inequality]) -> Result<Counts, OutOfScope> {
        let (mut any_in_domain, mut wanted_states, mut kept) = (false, 0, 0);
        let (mut escapes, mut broken) = (Tally::default(), Tally::default());
        sweep(
            &self.setting.space,
            self.lists(before, guard),
            |line, [domain, safety, legitimate, before, guard]| {
                let wanted = domain.and(safety).and(legitimate);
                any_in_domain = any_in_domain || domain.len() > 0;
                wanted_states += wanted.len();
                kept += wanted.and(guard).len();
                escapes.add(line, domain.and(guard), safety);
                broken.add(line, wanted.and(before), guard);
                ControlFlow::Continue(())
            },
        );
        if !any_in_domain {
            return Err(Setting::empty_domain());
        }
        Ok(Counts {
            escapes: Exact(escapes.count),
            counterexample: escapes.first,
            kept: Exact(kept),
            refused: Exact(wanted_states - kept),
            broken: Exact(broken.count),
            broken_example: broken.first,
        })
    }
}

fn read_payload(payload: &Json) -> Result<(Setting, Vec<Inequality>), Refusal> {
    let Payload { bounds, domain, legitimate, safety } = parse(payload.as_str())?.read()?;
    let setting = Setting::new(&bounds, domain.as_deref(), &safety)?;
    let legitimate = setting.space.compile("legitimate", &legitimate.unwrap_or_default())?;
    Ok((setting, legitimate))
}

fn read_guard(defense: &Defense, setting: &Setting) -> Result<Vec<Inequality>, Refusal> {
    let state = defense
        .state
        .as_ref()
        .ok_or_else(|| Refusal::new(Code::MissingMember, "expected {guard}, but it is absent"))?;
    let GuardState { guard } = parse(state.as_str())?.read()?;
    Ok(setting.space.compile("guard", &guard)?)
}

/// What a proven decision sealed. A candidate that was not counted has nothing.
#[derive(Clone, Debug)]
pub(crate) struct Proof {
    pub baseline: BaselineProof,
    pub candidates: Vec<Option<CandidateProof>>,
}

impl Proof {
    pub fn candidate(&self, position: usize) -> Option<&CandidateProof> {
        self.candidates.get(position)?.as_ref()
    }

    /// Ties the sealed problem and guards to the evidence's hashes. This is quick.
    pub fn check_hashes(&self, evidence: &Evidence, problems: &mut Problems) {
        let BaselineProof { scenario, defense, .. } = &self.baseline;
        problems.compare(
            ProblemCode::ProofMismatch,
            "the sealed scenario's kind",
            &LINEAR_GUARD,
            &&*scenario.kind,
        );
        problems.compare(
            ProblemCode::ProofMismatch,
            "scenarioId",
            &scenario.clone().seal().id(),
            &evidence.scenario_id,
        );
        problems.compare(
            ProblemCode::ProofMismatch,
            "baselineHash",
            &defense.hash(),
            &evidence.baseline_hash,
        );
        for (position, (proof, record)) in
            self.candidates.iter().zip(&evidence.candidates).enumerate()
        {
            if let Some(proof) = proof {
                let place = format_args!("candidates[{position}].defenseHash");
                problems.compare(
                    ProblemCode::ProofMismatch,
                    place,
                    &proof.defense.hash(),
                    &record.defense_hash,
                );
            }
        }
    }

    /// Counts everything again.
    pub fn recount(&self, evidence: &Evidence, problems: &mut Problems) {
        let scenario = self.baseline.scenario.clone().seal();
        let defenses = self.candidates.iter().map(|proof| Some(&proof.as_ref()?.defense));
        match Prover::new(&scenario, &self.baseline.defense, defenses)
            .and_then(|prover| prover.observe(self.baseline.story.clone()))
        {
            Ok((replay, observed)) => evidence.check_derived(
                ProblemCode::ProofMismatch,
                (&replay, Some(Score::ZERO)),
                observed,
                problems,
            ),
            Err(refusal) => problems.push(
                Problem::unreadable(ProblemCode::ProofMismatch, &refusal)
                    .at("baselineReplay.trace"),
            ),
        }
    }
}
