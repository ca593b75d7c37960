//! Checks what a measured decision sealed: its counts must obey the laws that any real runs do,
//! and its observations must follow from them.

use super::findings::{BaselineFindings, CandidateFindings};
use super::memory::{MemoryUpdate, RememberedAttacks};
use super::rate::Rate;
use super::run::{MAX_ATTEMPTS, Role};
use crate::cif::{Evidence, Outcome, Problem, ProblemCode, Problems, Replay, Revision, Text};

impl CandidateFindings {
    /// The first law that these counts break, of those that hold for any counts taken from runs.
    fn broken_law(&self, baseline: &BaselineFindings) -> Option<&'static str> {
        let (attempts, cases) = (self.attempts, &self.cases);
        let all_ran = cases.missing.is_empty()
            && cases.changed.is_empty()
            && cases.under_attempted.is_empty();
        let needed = self.targets.saturating_mul(baseline.contract.min_attempts());
        let retirable =
            if baseline.contract.waivers().is_empty() { 0 } else { baseline.remembered };
        let superseded = self.remarks.as_ref().map_or(0, |remarks| remarks.superseded);
        // With faults, the targets are this candidate's own, and need not be the baseline's.
        let has_faults = self.faults.is_some();
        let laws = [
            (
                "the members of its revision",
                self.remarks.is_some() == baseline.revision.has_story()
                    && has_faults == (baseline.revision == Revision::Fourth),
            ),
            (
                "no more attempts than an episode may have",
                self.shared.0.total().max(attempts.total()) <= MAX_ATTEMPTS,
            ),
            ("shared attempts among its own", attempts.most(self.shared.1) == attempts),
            ("every target of the baseline", has_faults || self.targets >= baseline.targets),
            (
                "every remembered attack as a target",
                has_faults || self.targets + retirable + superseded >= baseline.remembered,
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

    fn fits(&self, update: &MemoryUpdate, winner: &CandidateFindings) -> bool {
        let superseded = winner.remarks.as_ref().map_or(0, |remarks| remarks.superseded);
        let is_of_its_revision = match update.restated() {
            Some(restated) => {
                !self.revision.has_story()
                    && restated.len() as u64 == self.remembered
                    && restated.digest() == self.remembered_digest
                    && restated.len() == update.kept.iter().flatten().count() + update.retired.len()
            }
            None => self.revision.has_story(),
        };
        let accounted = winner.stopped + update.retired.len() as u64 + superseded;
        // Only a bound on a rate lets a winner leave a target open.
        let still_open = winner.cases.leaking.count.min(self.tolerated());
        let adds_up = match self.revision {
            // The harness also holds a change to what is remembered under other ids.
            Revision::Fourth => update.added.len() as u64 <= winner.stopped,
            _ => {
                (accounted..=accounted + still_open)
                    .contains(&(update.added.len() as u64 + self.remembered))
                    && winner.stopped + still_open >= winner.targets
            }
        };
        is_of_its_revision
            && adds_up
            && update.superseded.len() as u64 == superseded
            && update.defense_ids == (self.defense_id.clone(), winner.defense_id.clone())
            && update.retired.iter().all(|attack| self.contract.waives(&attack.name))
    }

    fn broken_law(&self, winner: Option<&CandidateFindings>) -> Option<&'static str> {
        let lesson_fits = match (&self.lesson, winner) {
            (None, None) => true,
            (Some(update), Some(winner)) => self.fits(update, winner),
            _ => false,
        };
        let has_late_members =
            self.change.is_some() || self.runs.iter().any(|run| run.one_run.is_some());
        let laws = [
            ("the members of its revision", !has_late_members || self.revision >= Revision::Third),
            ("rates that could have been counted", self.rates().all(Rate::is_possible)),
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
            (
                "the digest of nothing exactly when nothing is remembered",
                (self.remembered == 0)
                    == (self.remembered_digest == RememberedAttacks::default().digest()),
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
        self.candidate(position)
    }

    pub fn candidate(&self, position: usize) -> Option<&CandidateFindings> {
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
        let replay =
            Replay { trace: Some(baseline.trace()), ..baseline.untraced_replay(scenario_id) };
        let derived = (&replay, baseline.derived_fitness());
        evidence.check_derived(
            ProblemCode::MeasurementMismatch,
            derived,
            observed.collect(),
            problems,
        );
    }
}
