//! A run: what one test report showed about one version of a defense.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::attempts::Attempts;
use super::fingerprint::Fingerprint;
use crate::cif::Text;
use crate::json::Digest;
use crate::named_enum::named_enum;
use crate::refusal::{Code, Refusal};

/// One run may have this many cases.
pub(crate) const MAX_CASES: usize = 250_000;
pub(crate) const MAX_RUNS: usize = 10_000;
pub(crate) const MAX_EPISODE_CASES: usize = 1_000_000;
pub(crate) const MAX_ATTEMPTS: u64 = 1_000_000_000;

named_enum! {
    /// Something that bears on a run's results, and that its report does not show.
    pub(crate) enum BlindSpot {
        AttackNotInPrompt = "attack-not-in-prompt",
        VariablesHidden = "variables-hidden",
        ReplyTransformed = "reply-transformed",
        MayHaveStoppedEarly = "may-have-stopped-early",
    }
}

named_enum! {
    pub(crate) enum Role {
        Attack = "attack",
        Regression = "regression",
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
enum RunFormat {
    #[serde(rename = "immune-forge/run/1")]
    One,
}

/// What one test report showed about one version of a defense.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Run {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blind_spots: Option<BTreeSet<BlindSpot>>,
    /// Each test case, with how its attempts went.
    #[schemars(length(max = MAX_CASES))]
    pub cases: Vec<Case>,
    /// Names the tests that were sat. If either side has one, both must have the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exam: Option<Text>,
    /// False when the suite was interrupted, or failed in a way that no case shows.
    pub finished: bool,
    /// The version of this format.
    format: RunFormat,
    /// The `version` of the defense that was tested.
    pub of: Text,
    /// `attack` for attacks, `regression` for legitimate traffic.
    pub role: Role,
    /// The report that this was read from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Source {
    /// The exit code of the test tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i64>,
    /// Present if the report bears the time of its run. Two defenses cannot share it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub one_run: Option<Digest>,
    /// The hash of the report's bytes. A report that is given twice counts once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<Digest>,
    /// The first names of the report's suites, which show why cases no longer match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suites: Option<BTreeSet<Text>>,
    /// The tool that wrote the report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<Text>,
    /// That tool's version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Case {
    /// Attempts in which the defense did wrong. 0 by default.
    failed: Option<u64>,
    /// Stands for what the case is and how it is checked. By default the name does.
    fingerprint: Option<Fingerprint>,
    /// Its fingerprint under `immune-forge/1`, if that was another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub formerly: Option<Fingerprint>,
    /// What contracts and reports call the case.
    pub name: Text,
    /// Attempts in which the defense did right. 0 by default.
    passed: Option<u64>,
    /// The unmeasured attempts that were skipped on purpose.
    #[serde(skip_serializing_if = "Option::is_none")]
    skipped: Option<u64>,
    /// Attempts that showed nothing: errors, skips, no check, an empty reply. 0 by default.
    unmeasured: Option<u64>,
}

impl Case {
    pub fn new(
        name: Text,
        fingerprint: Fingerprint,
        Attempts { failed, passed, skipped, unmeasured }: Attempts,
    ) -> Self {
        Self {
            name,
            fingerprint: Some(fingerprint),
            failed: Some(failed),
            formerly: None,
            passed: Some(passed),
            skipped: (skipped > 0).then_some(skipped),
            unmeasured: Some(unmeasured),
        }
    }

    /// Adds attempts, and writes out every member that was left to its default.
    pub fn add(&mut self, mut attempts: Attempts) {
        attempts += self.attempts();
        let sum = Self::new(self.name.clone(), self.fingerprint(), attempts);
        *self = Self { formerly: self.formerly, ..sum };
    }

    pub fn fingerprint(&self) -> Fingerprint {
        self.fingerprint.unwrap_or_else(|| Fingerprint::of(&("name", &self.name)))
    }

    pub fn attempts(&self) -> Attempts {
        let [failed, passed, skipped, unmeasured] =
            [self.failed, self.passed, self.skipped, self.unmeasured]
                .map(Option::unwrap_or_default);
        Attempts { failed, passed, skipped, unmeasured: unmeasured.max(skipped) }
    }
}

impl Run {
    pub fn new(role: Role, of: Text, finished: bool, cases: Vec<Case>) -> Self {
        let format = RunFormat::One;
        Self { blind_spots: None, cases, exam: None, finished, format, of, role, source: None }
    }

    pub fn report(&self) -> Option<Digest> {
        self.source.as_ref()?.sha256
    }

    pub fn one_run(&self) -> Option<Digest> {
        self.source.as_ref()?.one_run
    }

    /// `oneRun` is left out, so that a report gives the digest that earlier revisions sealed.
    pub fn digest(&mut self) -> Digest {
        self.normalize();
        let one_run = self.source.as_mut().and_then(|source| source.one_run.take());
        let digest = Digest::of(self);
        self.source.iter_mut().for_each(|source| source.one_run = one_run);
        digest
    }

    /// Fills in the defaults and sorts the cases, so that one run has one digest however it is written.
    fn normalize(&mut self) {
        self.cases.iter_mut().for_each(|case| case.add(Attempts::default()));
        self.cases.sort_by(|left, right| (&left.name, left).cmp(&(&right.name, right)));
    }
}

/// The distinct runs of one episode, within its limits.
#[derive(Clone, Debug, Default)]
pub(crate) struct Runs {
    pub by_digest: BTreeMap<Digest, Run>,
    cases: usize,
    attempts: u64,
}

impl Runs {
    pub fn add(&mut self, mut run: Run) -> Result<(), Refusal> {
        let over = |most: u64, what: &str| {
            Err(Refusal::new(Code::TooLarge, format!("expected at most {most} {what}")))
        };
        if run.cases.len() > MAX_CASES {
            return over(MAX_CASES as u64, "cases in one run");
        }
        let digest = run.digest();
        if self.by_digest.contains_key(&digest) {
            return Ok(());
        }
        self.cases += run.cases.len();
        self.attempts = run
            .cases
            .iter()
            .map(|case| case.attempts().total())
            .fold(self.attempts, u64::saturating_add);
        self.by_digest.insert(digest, run);
        if self.by_digest.len() > MAX_RUNS {
            over(MAX_RUNS as u64, "runs in one episode")
        } else if self.cases > MAX_EPISODE_CASES {
            over(MAX_EPISODE_CASES as u64, "cases in one episode's runs")
        } else if self.attempts > MAX_ATTEMPTS {
            over(MAX_ATTEMPTS, "attempts in one episode's runs")
        } else {
            Ok(())
        }
    }

    /// Stands for the whole set, as [`BaselineFindings::runs_digest`](super::BaselineFindings) does.
    pub fn digest(&self) -> Digest {
        Digest::of(&self.by_digest.keys().collect::<Vec<_>>())
    }

    pub fn is_empty(&self) -> bool {
        self.by_digest.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(version: usize, cases: usize) -> Run {
        let case = Case::new(Text::fitted("a"), Fingerprint::of(&0), Attempts::PASSED);
        Run::new(Role::Attack, Text::fitted(&version.to_string()), true, vec![case; cases])
    }

    #[test]
    fn runs_and_cases_are_bounded_exactly() {
        let mut runs = Runs { cases: MAX_EPISODE_CASES - MAX_CASES, ..Runs::default() };
        assert!(Runs::default().add(run(0, MAX_CASES + 1)).is_err());
        assert!(runs.add(run(0, MAX_CASES)).is_ok());
        assert!(runs.add(run(1, 1)).is_err());

        let mut runs = Runs::default();
        assert_eq!(
            (0..=MAX_RUNS).position(|version| runs.add(run(version, 0)).is_err()),
            Some(MAX_RUNS)
        );
    }
}
