//! A proven episode: the old guard and each fix are decided, and the answers become observations.

use std::ops::ControlFlow;

use super::atom::Atom;
use super::checker::Query;
use super::input::{optional, read_atoms, refuse_other_members, required};
use super::proof::{BaselineProof, CandidateProof, Counts, Proof};
use super::scope::{Budget, OutOfScope};
use super::search::find;
use super::setting::{Setting, confirm};
use super::space::{Inequality, Space, WORK_BUDGET};
use super::state::{Exact, State};
use super::sweep::{Tally, sweep};
use crate::cif::{Defense, Evidence, Grade, Observed, Problem, ProblemCode, Problems, Regression};
use crate::cif::{Replay, Revision, Score, SealedScenario, Story, Text};
use crate::json::{Json, parse};
use crate::refusal::{Code, Refusal};

type Guarded<'e> = (&'e Defense, Vec<Atom>);

pub(crate) struct Prover<'e> {
    scenario: &'e SealedScenario,
    setting: Setting,
    legitimate: Vec<Atom>,
    baseline: Guarded<'e>,
    /// A candidate that fails the impact screen is not looked at.
    candidates: Vec<Option<Guarded<'e>>>,
}

/// What was found for one guard.
struct Finding {
    counts: Counts,
    /// Whether it admits any safe, legitimate state. Only the baseline is asked.
    keeps_any: bool,
    security_score: Score,
    /// If they were counted: the states that escape it, and the safe, legitimate ones that it refuses.
    wrong: Option<i128>,
}

impl<'e> Prover<'e> {
    /// Reads the whole problem. Nothing is decided yet.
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
            defense
                .map(with_guard)
                .transpose()
                .map_err(|refusal| refusal.at(format_args!("candidates[{position}].defense.state")))
        });
        let candidates = candidates.collect::<Result<_, _>>()?;
        Ok(Self { scenario, setting, legitimate, baseline, candidates })
    }

    /// Gives the baseline's replay, and what is observed of each candidate that is looked at.
    ///
    /// An example that `sealed` has is kept if it is one, so that a stored decision does not depend
    /// on which example a search happens to find.
    pub fn observe(
        &self,
        revision: Revision,
        story: Option<Story>,
        sealed: Option<&Proof>,
    ) -> Result<(Replay, Vec<Option<Observed>>), Refusal> {
        let budget = &mut Budget::default();
        let space = self
            .countable_space()
            .filter(|_| sealed.is_none_or(|proof| proof.baseline.counts.escapes.is_some()));
        let mut examine = |old_guard, guard, hints| match &space {
            Some(space) => self.count(space, old_guard, guard, budget),
            None => self.search(old_guard, guard, hints, budget),
        };
        let (baseline, old_guard) = &self.baseline;
        let old = examine(None, old_guard, sealed.map(|proof| &proof.baseline.counts))?;
        let is_beaten = old.counts.counterexample.is_some();
        if is_beaten && !old.keeps_any {
            let reason =
                "the baseline admits no safe, legitimate state, so nothing would be protected";
            return Err(OutOfScope::because(reason).into());
        }

        let mut observed = Vec::new();
        for (position, candidate) in self.candidates.iter().enumerate() {
            let Some((defense, guard)) = candidate.as_ref().filter(|_| is_beaten) else {
                observed.push(None);
                continue;
            };
            let new = examine(
                Some(old_guard),
                guard,
                sealed
                    .and_then(|proof| proof.candidate(position))
                    .map(|candidate| &candidate.counts),
            )?;
            let fitness = match (old.wrong.zip(new.wrong), &space) {
                // The difference is taken exactly, so one state in 2^64 is not rounded away.
                (Some((before, after)), Some(space)) => {
                    Score::share((before - after) as f64, space.volume as f64)
                }
                _ => {
                    Score::share(1.0, if new.counts.refused_example.is_some() { 2.0 } else { 1.0 })
                }
            };
            let regression =
                Regression::with_failures(regression_failure(&new.counts).into_iter().collect());
            let proof = CandidateProof {
                grade: Grade::Proven,
                defense: (*defense).clone(),
                counts: new.counts,
            };
            let replay = self.replay(&proof.counts, new.security_score, revision.trace(&proof));
            observed.push(Some(Observed {
                replay: Some(replay),
                regression: Some(regression),
                fitness: Some(fitness),
            }));
        }
        let proof = BaselineProof {
            grade: Grade::Proven,
            box_volume: Exact(self.setting.volume().unwrap_or_default()),
            scenario: self.scenario.scenario().clone(),
            defense: (*baseline).clone(),
            counts: old.counts,
            story,
        };
        Ok((self.replay(&proof.counts, old.security_score, revision.trace(&proof)), observed))
    }

    fn replay(&self, counts: &Counts, security_score: Score, trace: Json) -> Replay {
        let replay = Replay::ran(counts.counterexample.is_some(), security_score);
        Replay { scenario_id: Some(self.scenario.id().into()), trace: Some(trace), ..replay }
    }

    fn escaping<'q>(&'q self, guard: &'q [Atom]) -> Query<'q> {
        self.setting.query(&[guard], Some(&self.setting.safety))
    }

    /// Asks for a safe, legitimate state that `admitting` admits, and any `refusing` refuses.
    fn wanted<'q>(&'q self, admitting: &'q [Atom], refusing: Option<&'q [Atom]>) -> Query<'q> {
        self.setting.query(&[&self.setting.safety, &self.legitimate, admitting], refusing)
    }

    /// `old_guard` is `None` when `guard` is the baseline's own.
    fn search(
        &self,
        old_guard: Option<&[Atom]>,
        guard: &[Atom],
        hints: Option<&Counts>,
        budget: &mut Budget,
    ) -> Result<Finding, OutOfScope> {
        if old_guard.is_none() {
            self.setting.require_a_state(budget)?;
        }
        let hints = hints.cloned().unwrap_or_default();
        let mut example = |query: Query<'_>, hint: Option<State>| match hint
            .filter(|state| query.is_answered_by(state))
        {
            Some(state) => Ok(Some(state)),
            None => find(&query, budget),
        };
        let mut counts = Counts {
            counterexample: example(self.escaping(guard), hints.counterexample)?,
            ..Counts::default()
        };
        let is_sound = counts.counterexample.is_none();
        if let Some(old_guard) = old_guard.filter(|_| is_sound) {
            counts.broken_example =
                example(self.wanted(old_guard, Some(guard)), hints.broken_example)?;
            counts.refused_example = example(self.wanted(&[], Some(guard)), hints.refused_example)?;
        }
        let keeps_any = old_guard.is_none() && example(self.wanted(guard, None), None)?.is_some();
        Ok(Finding {
            counts,
            keeps_any,
            security_score: Score::share(f64::from(is_sound), 1.0),
            wrong: None,
        })
    }

    /// An episode is counted only if all its guards can be, so that their scores can be compared.
    fn countable_space(&self) -> Option<Space> {
        let (space, old_guard) = (Space::new(&self.setting.bounds)?, self.baseline.1.as_slice());
        let mut sweeps = self
            .candidates
            .iter()
            .flatten()
            .map(|(_, atoms)| (old_guard, atoms.as_slice()))
            .chain([(&[][..], old_guard)]);
        let work = sweeps.try_fold(0_i128, |work, (old_guard, guard)| {
            Some(work.saturating_add(
                space.work(&self.compile(&space, old_guard, guard)?.each_ref().map(Vec::as_slice)),
            ))
        })?;
        (work <= WORK_BUDGET.into()).then_some(space)
    }

    fn compile(
        &self,
        space: &Space,
        old_guard: &[Atom],
        guard: &[Atom],
    ) -> Option<[Vec<Inequality>; 5]> {
        let lists =
            [&*self.setting.domain, &self.setting.safety, &self.legitimate, old_guard, guard];
        lists
            .into_iter()
            .map(|list| space.compile(list))
            .collect::<Option<Vec<_>>>()?
            .try_into()
            .ok()
    }

    fn count(
        &self,
        space: &Space,
        old_guard: Option<&[Atom]>,
        guard: &[Atom],
        budget: &mut Budget,
    ) -> Result<Finding, OutOfScope> {
        let lists = self
            .compile(space, old_guard.unwrap_or_default(), guard)
            .ok_or_else(OutOfScope::unchecked)?;
        let (mut any_in_domain, mut wanted_states, mut kept) = (false, 0, 0);
        let (mut escapes, mut broken) = (Tally::default(), Tally::default());
        sweep(
            space,
            lists.each_ref().map(Vec::as_slice),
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
        confirm(&self.escaping(guard), escapes.first.as_ref(), budget)?;
        match old_guard {
            Some(old_guard) => {
                confirm(&self.wanted(old_guard, Some(guard)), broken.first.as_ref(), budget)?
            }
            None => broken = Tally::default(),
        }
        let exact = |count: i128| Some(Exact(count.into()));
        let counts = Counts {
            broken: exact(broken.count),
            broken_example: broken.first,
            counterexample: escapes.first,
            escapes: exact(escapes.count),
            kept: exact(kept),
            refused: exact(wanted_states - kept),
            refused_example: None,
        };
        let security_score =
            Score::share((space.volume - escapes.count) as f64, space.volume as f64);
        Ok(Finding {
            counts,
            keeps_any: kept > 0,
            security_score,
            wrong: Some(escapes.count + (wanted_states - kept)),
        })
    }

    /// Decides everything that `proof` claims again.
    pub fn prove_again(proof: &Proof, evidence: &Evidence, problems: &mut Problems) {
        let scenario = proof.baseline.scenario.clone().seal();
        let defenses = proof.candidates.iter().map(|candidate| Some(&candidate.as_ref()?.defense));
        let prover = Prover::new(&scenario, &proof.baseline.defense, defenses);
        match prover.and_then(|prover| {
            prover.observe(proof.revision, proof.baseline.story.clone(), Some(proof))
        }) {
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

/// These words are sealed, so they stay.
fn regression_failure(counts: &Counts) -> Option<Text> {
    let (example, count) = (
        counts.broken_example.as_ref()?,
        counts.broken.as_ref().map_or("some".to_owned(), Exact::to_string),
    );
    Some(Text::fitted(&format!(
        "refuses safe, legitimate states that the baseline admitted: {count}, such as {example}"
    )))
}

fn read_payload(payload: &Json) -> Result<(Setting, Vec<Atom>), Refusal> {
    let payload = parse(payload.as_str())?;
    refuse_other_members(&payload, &["box", "domain", "legitimate", "safety"])?;
    let (setting, legitimate) =
        (Setting::read(&payload)?, optional(&payload, "legitimate", read_atoms)?);
    setting.check().and_then(|()| setting.check_list("legitimate", &legitimate))?;
    Ok((setting, legitimate))
}

fn read_guard(defense: &Defense, setting: &Setting) -> Result<Vec<Atom>, Refusal> {
    let absent = || Refusal::new(Code::MissingMember, "expected {guard}, but it is absent");
    let state = parse(defense.state.as_ref().ok_or_else(absent)?.as_str())?;
    refuse_other_members(&state, &["guard"])?;
    let guard = required(&state, "guard", read_atoms)?;
    setting.check_list("guard", &guard)?;
    Ok(guard)
}
