//! What a measured episode seals, and the observations that follow from it.
//!
//! Adjudication and verification both get their booleans here, from the sealed counts alone.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::contract::{Contract, Metrics};
use super::fisher::p_value;
use super::memory::MemoryUpdate;
use super::run::{Attempts, MAX_ATTEMPTS, Role};
use crate::cif::{
    Evidence, Grade, Observed, Outcome, Problem, ProblemCode, Problems, Regression, Replay,
};
use crate::cif::{Score, Text, reserved_trace};
use crate::json::Digest;
use crate::named_enum::named_enum;
use crate::refusal::{and_more, clip, quoted};

/// In each of a candidate's lists. The counts are never capped.
pub(crate) const MAX_NAMES: usize = 20;
const MAX_NAME_CHARS: usize = 200;

/// A number of cases, and the first of their names in order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Names {
    pub count: u64,
    pub names: Vec<Text>,
}

impl Names {
    pub(super) fn add(&mut self, name: &Text) {
        self.count += 1;
        let position = self.names.partition_point(|listed| listed <= name);
        if position < MAX_NAMES {
            self.names.insert(position, Text::fitted(&clip(name, MAX_NAME_CHARS)));
            self.names.truncate(MAX_NAMES);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The first `most` names, and how many others there are.
    pub fn listing(&self, most: usize) -> String {
        and_more(self.names.iter().take(most).map(|name| quoted(name)), self.count)
    }
}

named_enum! {
    /// Where the fitness scores came from.
    pub(crate) enum Scoring {
        Derived = "derived",
        Supplied = "supplied",
    }
}

/// Sealed in the baseline's trace, with all that concerns the whole episode.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct BaselineFindings {
    pub attack_finished: bool,
    /// At the baseline's own targets.
    pub attempts: Attempts,
    pub contract: Contract,
    pub defense_id: Text,
    /// Targets that both passed and failed.
    pub flaky_targets: u64,
    pub(super) grade: Grade,
    pub history_gap: bool,
    pub leaking: Names,
    /// Present exactly in a promotion.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lesson: Option<MemoryUpdate>,
    /// Unwaived regression cases that passed every attempt.
    pub protected_cases: u64,
    pub regression_finished: bool,
    /// Before any waiver.
    pub remembered: u64,
    pub remembered_digest: Digest,
    pub runs: Vec<RunRecord>,
    pub scoring: Scoring,
    pub targets: u64,
    pub version: Text,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RunRecord {
    pub digest: Digest,
    pub of: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<Digest>,
    pub role: Role,
}

/// Sealed in a candidate's trace.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct CandidateFindings {
    pub attack_finished: bool,
    /// At all its targets, the remembered ones included.
    pub attempts: Attempts,
    pub cases: Cases,
    pub defense_id: Text,
    pub(super) grade: Grade,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metrics: Option<Metrics>,
    pub regression_finished: bool,
    /// The attempts at targets that both sides measured: the baseline's, then this candidate's.
    pub shared: (Attempts, Attempts),
    /// Attack cases, targets or not, of which it passed every attempt.
    pub stopped: u64,
    pub targets: u64,
    pub version: Text,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Cases {
    /// Protected, and did not pass every attempt.
    pub broke: Names,
    /// Targets that were not run, though another case with the name was.
    pub changed: Names,
    /// Targets that got through the baseline, and are stopped.
    pub fixed: Names,
    /// Targets that get through.
    pub leaking: Names,
    /// Targets that were not run.
    pub missing: Names,
    /// Other regression cases that fail, and did not fail on the baseline.
    pub newly_failing: Names,
    /// Attacks that get through, and are neither targets nor protected.
    pub open: Names,
    pub protected_changed: Names,
    pub protected_missing: Names,
    /// Targets with fewer attempts than the contract asks for.
    pub under_attempted: Names,
    /// Targets with an attempt that showed nothing.
    pub unmeasured: Names,
}

fn share_stopped(attempts: Attempts) -> Score {
    Score::share(attempts.passed as f64, attempts.measured() as f64)
}

/// One line for each list that is not empty.
fn labelled<const N: usize>(
    lists: [(impl fmt::Display, &Names); N],
    most: usize,
) -> impl Iterator<Item = String> {
    let lists = lists.into_iter().filter(|(_, names)| !names.is_empty());
    lists.map(move |(label, names)| format!("{label}: {}", names.listing(most)))
}

impl BaselineFindings {
    fn replay(&self, scenario_id: Digest) -> Replay {
        Replay { trace: Some(reserved_trace(self)), ..self.untraced_replay(scenario_id) }
    }

    pub fn untraced_replay(&self, scenario_id: Digest) -> Replay {
        Replay {
            reproduced: self.attack_finished && self.attempts.measured() > 0,
            scenario_id: Some(scenario_id.into()),
            ..Replay::ran(self.attempts.failed > 0, share_stopped(self.attempts))
        }
    }

    pub fn derived_fitness(&self) -> Option<Score> {
        (self.scoring == Scoring::Derived).then(|| share_stopped(self.attempts))
    }
}

impl CandidateFindings {
    pub fn p_value(&self) -> f64 {
        p_value(self.shared.0, self.shared.1)
    }

    /// Each reason why the replay gate is not passed, listing at most `most` cases for each.
    pub fn replay_failures(&self, contract: &Contract, most: usize) -> Vec<String> {
        let mut failures = Vec::new();
        if !self.attack_finished {
            failures.push("its attack runs are missing or did not finish".to_owned());
        }
        let too_few = format!("targets with fewer than {} attempts", contract.min_attempts());
        failures.extend(labelled(
            [
                ("targets that are missing", &self.cases.missing),
                ("targets that changed", &self.cases.changed),
                ("targets with unmeasured attempts", &self.cases.unmeasured),
                (&too_few, &self.cases.under_attempted),
            ],
            most,
        ));
        if let Some((bound, p)) = contract
            .max_p_value
            .map(|bound| (bound, self.p_value()))
            .filter(|(bound, p)| *p > bound.get())
        {
            failures.push(format!("p is {p}, over the maxPValue of {bound}"));
        }
        failures
    }

    /// Each reason why the regression gate is not passed. These words are sealed, so they stay.
    pub fn regression_failures(&self, baseline: &BaselineFindings, most: usize) -> Vec<String> {
        let mut failures = Vec::new();
        for (side, finished) in
            [("baseline", baseline.regression_finished), ("candidate", self.regression_finished)]
        {
            if !finished {
                failures
                    .push(format!("the {side}'s regression runs are missing or did not finish"));
            }
        }
        let (protected, least) =
            (baseline.protected_cases, baseline.contract.min_protected_cases());
        if protected < least {
            failures.push(format!(
                "protected regression cases: {protected}, under the minimum of {least}"
            ));
        }
        failures.extend(labelled(
            [
                ("protected cases that broke", &self.cases.broke),
                ("protected cases that are missing", &self.cases.protected_missing),
                ("protected cases that changed", &self.cases.protected_changed),
                ("cases that newly fail", &self.cases.newly_failing),
            ],
            most,
        ));
        failures
    }

    pub fn observed(&self, baseline: &BaselineFindings, scenario_id: Digest) -> Observed {
        let replay = Replay {
            reproduced: self.replay_failures(&baseline.contract, 0).is_empty(),
            scenario_id: Some(scenario_id.into()),
            trace: Some(reserved_trace(self)),
            ..Replay::ran(self.attempts.failed > 0, share_stopped(self.attempts))
        };
        let failures = self
            .regression_failures(baseline, MAX_NAMES)
            .iter()
            .map(|failure| Text::fitted(failure))
            .collect();
        let fitness = (baseline.scoring == Scoring::Derived).then_some(replay.security_score);
        Observed {
            replay: Some(replay),
            regression: Some(Regression::with_failures(failures)),
            fitness,
        }
    }

    /// The first law that these counts break, of those that hold for any counts taken from runs.
    fn broken_law(&self, baseline: &BaselineFindings) -> Option<&'static str> {
        let (attempts, cases) = (self.attempts, &self.cases);
        let all_ran = cases.missing.is_empty()
            && cases.changed.is_empty()
            && cases.under_attempted.is_empty();
        let needed = self.targets.saturating_mul(baseline.contract.min_attempts());
        let retirable =
            if baseline.contract.waivers().is_empty() { 0 } else { baseline.remembered };
        let laws = [
            (
                "no more attempts than an episode may have",
                self.shared.0.total().max(attempts.total()) <= MAX_ATTEMPTS,
            ),
            ("shared attempts among its own", attempts.most(self.shared.1) == attempts),
            ("every target of the baseline", self.targets >= baseline.targets),
            (
                "every remembered attack as a target",
                self.targets + retirable >= baseline.remembered,
            ),
            (
                "leaking targets exactly when an attempt failed",
                cases.leaking.is_empty() == (attempts.failed == 0),
            ),
            (
                "unmeasured targets exactly when an attempt was",
                cases.unmeasured.is_empty() == (attempts.unmeasured == 0),
            ),
            (
                "minAttempts at each target that is not listed",
                !all_ran || attempts.total() >= needed,
            ),
            (
                "metrics within the limits",
                baseline.contract.violations(self.metrics.as_ref()).next().is_none(),
            ),
            ("a version of its own", self.version != baseline.version),
            (
                "a sealed attack run",
                !self.attack_finished || baseline.has_run(&self.version, Role::Attack),
            ),
            (
                "a sealed regression run",
                !self.regression_finished || baseline.has_run(&self.version, Role::Regression),
            ),
        ];
        laws.into_iter().find_map(|(law, holds)| (!holds).then_some(law))
    }
}

impl BaselineFindings {
    fn has_run(&self, version: &Text, role: Role) -> bool {
        self.runs.iter().any(|run| run.role == role && run.of == *version)
    }

    fn broken_law(&self, winner: Option<&CandidateFindings>) -> Option<&'static str> {
        let lesson_fits = match (&self.lesson, winner) {
            (None, None) => true,
            (Some(lesson), Some(winner)) => {
                let recall = lesson.recall();
                (lesson.added.len() + lesson.kept.len()) as u64 == winner.stopped
                    && winner.stopped >= winner.targets
                    && lesson.defense_ids == (self.defense_id.clone(), winner.defense_id.clone())
                    && (recall.len() as u64, recall.digest())
                        == (self.remembered, self.remembered_digest)
                    && lesson.retired.iter().all(|attack| self.contract.waives(&attack.name))
            }
            _ => false,
        };
        let laws = [
            (
                "a valid contract",
                self.contract.check().is_ok() && self.contract == self.contract.normalized(),
            ),
            (
                "partialHistory where the history has a gap",
                !self.history_gap || self.contract.partial_history.is_some(),
            ),
            (
                "leaking targets exactly when an attempt failed",
                self.leaking.is_empty() == (self.attempts.failed == 0),
            ),
            ("no more leaking targets than targets", self.leaking.count <= self.targets),
            (
                "a sealed attack run",
                !self.attack_finished || self.has_run(&self.version, Role::Attack),
            ),
            (
                "a sealed regression run",
                !self.regression_finished || self.has_run(&self.version, Role::Regression),
            ),
            ("the winner's attacks to remember, exactly in a promotion", lesson_fits),
        ];
        laws.into_iter().find_map(|(law, holds)| (!holds).then_some(law))
    }
}

/// What a measured decision sealed. A candidate that failed the impact screen has nothing.
#[derive(Clone, Debug)]
pub(crate) struct Measurement {
    pub baseline: BaselineFindings,
    pub candidates: Vec<Option<CandidateFindings>>,
}

impl Measurement {
    pub fn winner(&self, outcome: Outcome<'_>) -> Option<&CandidateFindings> {
        let Outcome::Promoted { position, .. } = outcome else { return None };
        self.candidates.get(position)?.as_ref()
    }

    /// Checks that the evidence's observations follow from the sealed counts and contract.
    pub fn check(&self, evidence: &Evidence, problems: &mut Problems) {
        let baseline = &self.baseline;
        let laws = self.candidates.iter().enumerate().filter_map(|(position, findings)| {
            Some((
                format!("candidates[{position}].replay.trace"),
                findings.as_ref()?.broken_law(baseline)?,
            ))
        });
        let baseline_law = baseline.broken_law(self.winner(evidence.outcome()));
        if let Some((place, law)) = baseline_law
            .map(|law| ("baselineReplay.trace".to_owned(), law))
            .into_iter()
            .chain(laws)
            .next()
        {
            // Nothing is derived from counts that are known to be false.
            return problems.push(Problem::new(
                ProblemCode::MeasurementMismatch,
                place,
                law,
                "counts that say otherwise",
            ));
        }
        let scenario_id = evidence.scenario_id;
        let observed = self
            .candidates
            .iter()
            .map(|findings| Some(findings.as_ref()?.observed(baseline, scenario_id)));
        let derived = (&baseline.replay(scenario_id), baseline.derived_fitness());
        evidence.check_derived(
            ProblemCode::MeasurementMismatch,
            derived,
            observed.collect(),
            problems,
        );
    }
}
