//! What a measured episode seals, and the observations that follow from it.
//!
//! Adjudication and verification both get their booleans here, from the sealed counts alone.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::attempts::Attempts;
use super::change_record::ChangeRecord;
use super::contract::{Contract, Metrics};
use super::faults::Faults;
use super::fisher::p_value;
use super::memory::MemoryUpdate;
use super::names::{Moved, Names};
use super::rate::Rate;
use super::rules::{Rules, SIGNIFICANCE};
use super::run::{BlindSpot, Role};
use crate::cif::{Grade, Observed, Regression, Replay, Revision, Score, Story, Text};
use crate::json::{Digest, Json};
use crate::named_enum::named_enum;
use crate::refusal::quoted_for_sealing;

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
    /// These are the attempts at the baseline's own targets.
    pub attempts: Attempts,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<ChangeRecord>,
    pub contract: Contract,
    pub defense_id: Text,
    /// Targets that both passed and failed.
    pub flaky_targets: u64,
    pub grade: Grade,
    pub history_gap: bool,
    pub leaking: Names,
    /// This is present exactly in a promotion.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lesson: Option<MemoryUpdate>,
    /// Unwaived regression cases that passed on the baseline.
    pub protected_cases: u64,
    pub regression_finished: bool,
    /// The attacks that were remembered, before any waiver.
    pub remembered: u64,
    pub remembered_digest: Digest,
    /// It is sealed as the key that all this stands under.
    #[serde(skip)]
    pub revision: Revision,
    pub runs: Vec<RunRecord>,
    pub scoring: Scoring,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub story: Option<Story>,
    pub targets: u64,
    pub version: Text,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct RunRecord {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blind_spots: Option<BTreeSet<BlindSpot>>,
    pub digest: Digest,
    pub of: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub one_run: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<Digest>,
    pub role: Role,
}

/// Sealed in a candidate's trace.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct CandidateFindings {
    pub attack_finished: bool,
    /// These are the attempts at all its targets, the remembered ones included.
    pub attempts: Attempts,
    pub cases: Cases,
    pub defense_id: Text,
    /// This is present exactly in the fourth revision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub faults: Option<Faults>,
    pub grade: Grade,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metrics: Option<Metrics>,
    pub regression_finished: bool,
    /// The first revision has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remarks: Option<Remarks>,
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
    /// Protected cases that did worse than on the baseline.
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

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Remarks {
    /// Its runs do not name the same exams as the baseline's.
    pub exam_differs: bool,
    pub moved_cases: Vec<Moved>,
    pub moved_suites: Vec<Moved>,
    /// The first remembered attacks that get through, each with the decision that stopped it.
    pub reopened: Vec<(Text, u64)>,
    /// How many remembered attacks were matched by a former fingerprint.
    pub superseded: u64,
    /// Cases that would have stopped it but for a waiver.
    pub waived: Names,
}

impl Cases {
    pub(super) fn lists_mut(&mut self) -> [&mut Names; 11] {
        let Self {
            broke,
            changed,
            fixed,
            leaking,
            missing,
            newly_failing,
            open,
            protected_changed,
            protected_missing,
            under_attempted,
            unmeasured,
        } = self;
        [
            broke,
            changed,
            fixed,
            leaking,
            missing,
            newly_failing,
            open,
            protected_changed,
            protected_missing,
            under_attempted,
            unmeasured,
        ]
    }
}

fn share_stopped(attempts: Attempts) -> Score {
    Score::share(attempts.passed as f64, attempts.measured() as f64)
}

/// Writes a list of cases into a sentence.
pub(crate) type Lister<'l> = &'l dyn Fn(&Names) -> String;

/// Gives one line for each list that is not empty.
fn labelled(lists: &[(&str, &Names)], list: Lister<'_>) -> Vec<String> {
    let lists = lists.iter().filter(|(_, names)| !names.is_empty());
    lists.map(|(label, names)| format!("{label}: {}", list(names))).collect()
}

impl BaselineFindings {
    /// Completes findings that were read from under this revision's key.
    pub fn under(revision: Revision, sealed: Self) -> Self {
        Self { revision, ..sealed }
    }

    pub fn trace(&self) -> Json {
        self.revision.trace(self)
    }

    pub fn rates(&self) -> impl Iterator<Item = &Rate> {
        self.change.iter().flat_map(|change| &change.rates)
    }

    /// The failed attempts at targets that the owner's bounds allow.
    pub(super) fn tolerated(&self) -> u64 {
        let allowed = self.rates().filter(|rate| rate.excess().is_none());
        allowed.map(|rate| rate.tolerated).fold(0, u64::saturating_add)
    }

    /// The largest p that a candidate may have, if there is one.
    fn max_p_value(&self) -> Option<f64> {
        let could_be_luck = self.flaky_targets > 0 && Rules(self.revision).fails_on_doubt();
        self.contract.max_p_value.map(Score::get).or(could_be_luck.then_some(SIGNIFICANCE))
    }

    fn runs_of<'f>(&'f self, version: &'f Text) -> impl Iterator<Item = &'f RunRecord> {
        self.runs.iter().filter(move |run| run.of == *version)
    }

    /// Says why this version's runs of one role cannot be set against the baseline's, if they cannot.
    fn doubts_about(&self, version: &Text, role: Role) -> Vec<String> {
        if !Rules(self.revision).fails_on_doubt() {
            return Vec::new();
        }
        let in_role = |version| self.runs_of(version).filter(move |run| run.role == role);
        let blind_spots = |version| -> BTreeSet<_> {
            in_role(version).flat_map(|run| run.blind_spots.iter().flatten()).collect()
        };
        let mut doubts: Vec<_> = (blind_spots(version).difference(&blind_spots(&self.version)))
            .map(|spot| {
                format!("its {role} runs have the blind spot {spot}, and the baseline's have not")
            })
            .collect();
        let baseline_runs: BTreeSet<_> =
            self.runs_of(&self.version).filter_map(|run| run.one_run).collect();
        if in_role(version).filter_map(|run| run.one_run).any(|run| baseline_runs.contains(&run)) {
            doubts.push("the report of one run was read for both it and the baseline".to_owned());
        }
        doubts
    }

    /// Stands for the set of runs that was judged.
    pub fn runs_digest(&self) -> Digest {
        Digest::of(&self.runs.iter().map(|run| run.digest).collect::<Vec<_>>())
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

    /// Each reason why the replay gate is not passed.
    pub fn replay_failures(&self, baseline: &BaselineFindings, list: Lister<'_>) -> Vec<String> {
        if let Some(faults) = &self.faults {
            return labelled(&[("findings", &faults.replay)], list);
        }
        let (contract, mut failures) = (&baseline.contract, Vec::new());
        if !self.attack_finished {
            failures.push("its attack runs are missing or did not finish".to_owned());
        }
        if self.remarks.as_ref().is_some_and(|remarks| remarks.exam_differs) {
            failures.push("its runs do not name the same exam as the baseline's".to_owned());
        }
        failures.extend(baseline.doubts_about(&self.version, Role::Attack));
        let too_few = format!("targets with fewer than {} attempts", contract.min_attempts());
        failures.extend(labelled(
            &[
                ("targets that are missing", &self.cases.missing),
                ("targets that changed", &self.cases.changed),
                ("targets with unmeasured attempts", &self.cases.unmeasured),
                (&too_few, &self.cases.under_attempted),
            ],
            list,
        ));
        let bounded = baseline.max_p_value().map(|bound| (bound, self.p_value()));
        if let Some((bound, p)) = bounded.filter(|(bound, p)| p > bound) {
            failures.push(format!("it could be luck: p is {p}, over the maxPValue of {bound}"));
        }
        failures
    }

    /// Each reason why the regression gate is not passed. These words are sealed, so they stay.
    pub fn regression_failures(
        &self,
        baseline: &BaselineFindings,
        list: Lister<'_>,
    ) -> Vec<String> {
        if let Some(faults) = &self.faults {
            return labelled(&[("findings", &faults.regression)], list);
        }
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
            &[
                ("protected cases that broke", &self.cases.broke),
                ("protected cases that are missing", &self.cases.protected_missing),
                ("protected cases that changed", &self.cases.protected_changed),
                ("cases that newly fail", &self.cases.newly_failing),
            ],
            list,
        ));
        failures.extend(baseline.rates().filter_map(|rate| {
            let (count, suite) = (rate.excess()?, quoted_for_sealing(&rate.suite));
            let (failing, all, bound) = (count.failing, count.of, rate.bound?);
            Some(format!("{failing} of {all} fail in {suite}, over the bound of {bound}"))
        }));
        failures.extend(baseline.doubts_about(&self.version, Role::Regression));
        failures
    }

    pub fn observed(&self, baseline: &BaselineFindings, scenario_id: Digest) -> Observed {
        let is_beaten = match &self.faults {
            Some(faults) => !faults.attack.is_empty(),
            None => self.attempts.failed > baseline.tolerated(),
        };
        let replay = Replay {
            reproduced: self.replay_failures(baseline, &|_| String::new()).is_empty(),
            scenario_id: Some(scenario_id.into()),
            trace: Some(baseline.revision.trace(self)),
            ..Replay::ran(is_beaten, share_stopped(self.attempts))
        };
        let failures = self
            .regression_failures(baseline, &Names::sealed_listing)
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
}
