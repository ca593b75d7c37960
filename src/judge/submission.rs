//! An episode as a caller writes it.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::given_run::{GivenRunSchema, read_run};
use crate::cif::{Defense, Grade, Impact, MAX_CANDIDATES, Mutation, Policy, Regression, Replay};
use crate::cif::{Scenario, Score, Text, check_candidate_count};
use crate::guard::LINEAR_GUARD;
use crate::json::{Digest, Json, Value, keep_null};
use crate::measure::{Contract, MAX_RUNS, Metrics, Run, Runs};
use crate::refusal::{Code, Refusal, quoted};

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Submission {
    /// The attack. A `linear-guard` has the payload `{box, domain?, safety, legitimate?}`.
    pub scenario: Scenario,
    /// The defense that the attack beat.
    pub baseline: Defense,
    /// Reported episodes: the scenario run against the baseline.
    pub baseline_replay: Option<Replay>,
    /// The score that a fix must beat. Required in a reported episode.
    pub baseline_fitness: Option<Score>,
    /// The proposed fixes.
    #[schemars(length(max = MAX_CANDIDATES))]
    pub candidates: Option<Vec<Proposal>>,
    /// Any JSON: why the baseline failed. It is sealed.
    #[serde(default, deserialize_with = "keep_null")]
    pub diagnosis: Option<Json>,
    /// The margin by which a fix must win.
    pub policy: Option<Policy>,
    /// For a measured episode: what a fix must achieve.
    pub contract: Option<Contract>,
    /// Measured episodes: an attack run and a regression run for each version.
    #[schemars(with = "Option<Vec<GivenRunSchema>>", length(max = MAX_RUNS))]
    runs: Option<Vec<IgnoredAny>>,
    /// For a measured or proven episode: who proposes the fixes. It is sealed.
    pub proposer: Option<Text>,
    /// The head that this decision must follow. It is refused on any other, as after a restart.
    pub expected_head_hash: Option<Digest>,
    /// What `runs` held, once it has been read.
    #[serde(skip)]
    own_runs: Vec<Run>,
    /// Only the short form sets this.
    #[serde(skip)]
    pub attacks_inferred: bool,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Proposal {
    /// The change.
    pub mutation: Mutation,
    /// The defense with the change made.
    pub defense: Defense,
    /// Whether the change is safe to try. Required, unless the episode is proven or has limits.
    pub impact: Option<Impact>,
    /// Reported episodes: the same scenario run against this defense. Without it the fix fails.
    pub replay: Option<Replay>,
    /// Reported episodes: whether what worked still does. Without it the fix fails.
    pub regression: Option<Regression>,
    /// On the scale of baselineFitness. Where that is given, a fix without this fails.
    pub fitness_score: Option<Score>,
    /// Measured episodes: numbers that the contract's limits bound, such as `{"linesChanged": 40}`.
    pub metrics: Option<Metrics>,
}

/// Reads one of an episode's runs, and is shown the one before it.
type ReadRun<'r> = &'r mut dyn FnMut(&Value<'_>, Option<&Run>) -> Result<Run, Refusal>;

impl Submission {
    pub fn read(episode: &Value<'_>) -> Result<Self, Refusal> {
        Self::read_with(episode, &mut |run, _| read_run(run))
    }

    pub fn read_with(episode: &Value<'_>, read_run: ReadRun<'_>) -> Result<Self, Refusal> {
        check_candidate_count(episode.at("candidates").items().len())?;
        refuse_null_head(episode)?;
        let submission =
            episode.read::<Self>().map_err(|refusal| match refusal.inside("policy") {
                Some(_) => refusal.with_code(Code::InvalidPolicy),
                None => refusal,
            })?;
        if *submission.scenario.kind == *LINEAR_GUARD && submission.baseline_replay.is_none() {
            refuse_rounded_guards(episode)?;
        }
        let mut own_runs = Vec::new();
        for (position, given) in episode.at("runs").items().iter().enumerate() {
            let run = read_run(given, own_runs.last());
            own_runs.push(run.map_err(|refusal| refusal.at_index(position).at("runs"))?);
        }
        Ok(Self { own_runs, ..submission })
    }

    pub fn measured(
        scenario: Scenario,
        baseline: Defense,
        contract: Contract,
        fixes: Vec<Proposal>,
    ) -> Self {
        Self {
            scenario,
            baseline,
            baseline_replay: None,
            baseline_fitness: None,
            candidates: Some(fixes),
            diagnosis: None,
            policy: None,
            contract: Some(contract),
            runs: None,
            proposer: None,
            expected_head_hash: None,
            own_runs: Vec::new(),
            attacks_inferred: false,
        }
    }

    pub fn baseline_id(&self) -> &Text {
        &self.baseline.id
    }

    pub fn scenario_id(&self) -> Digest {
        Digest::of(&self.scenario)
    }

    /// Moves the episode's own runs in with those that came beside it.
    pub fn pool_runs(&mut self, pool: &mut Runs) -> Result<(), Refusal> {
        let mut runs = self.own_runs.drain(..).enumerate();
        runs.try_for_each(|(position, run)| {
            pool.add(run).map_err(|refusal| refusal.at_index(position).at("runs"))
        })
    }

    /// Says which grade this is, and refuses a member that the grade would ignore.
    pub fn checked_grade(&self, runs: &Runs) -> Result<Grade, Refusal> {
        let grade = self.grade(runs)?;
        self.refuse_other_grades(grade, runs).map(|()| grade)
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
        let [is_reported, is_measured] =
            [Grade::Reported, Grade::Measured].map(|other| other == grade);
        let in_episode = first_stray(&[
            ("runs", !runs.is_empty(), is_measured),
            ("proposer", self.proposer.is_some(), !is_reported),
            ("contract", self.contract.is_some(), is_measured),
            ("baselineFitness", self.baseline_fitness.is_some(), grade != Grade::Proven),
        ]);
        let in_candidates =
            self.candidates.iter().flatten().enumerate().find_map(|(at, candidate)| {
                let stray = first_stray(&[
                    ("replay", candidate.replay.is_some(), is_reported),
                    ("regression", candidate.regression.is_some(), is_reported),
                    ("metrics", candidate.metrics.is_some(), is_measured),
                    ("fitnessScore", candidate.fitness_score.is_some(), grade != Grade::Proven),
                ]);
                Some(in_candidate(at, stray?))
            });
        in_episode.or(in_candidates).map_or(Ok(()), Err)
    }
}

pub(super) fn refuse_null_head(episode: &Value<'_>) -> Result<(), Refusal> {
    let message = "expected a hash, found null; to check none, leave it out";
    match episode.get("expectedHeadHash").is_some_and(Value::is_null) {
        true => Err(Refusal::new(Code::InvalidAnchor, message).at("expectedHeadHash")),
        false => Ok(()),
    }
}

/// A proof is about the numbers as they are sealed, so those must be the ones that were written.
fn refuse_rounded_guards(episode: &Value<'_>) -> Result<(), Refusal> {
    let defenses = episode.at("candidates").items().iter().map(|candidate| candidate.at("defense"));
    let mut parts = defenses.chain([episode.at("baseline"), episode.at("scenario")]);
    let Some(spelling) = parts.find_map(Value::first_rounded) else { return Ok(()) };
    let message = format!(
        "{} would be rounded; write an integer as a decimal string, and a fraction as [numerator, denominator]",
        quoted(spelling)
    );
    Err(Refusal::new(Code::InexactNumber, message))
}

pub(super) fn in_candidate(position: usize, refusal: Refusal) -> Refusal {
    refusal.at_index(position).at("candidates")
}
