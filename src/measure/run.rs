//! A run: what one test report showed about one version of a defense.

use std::borrow::Cow;
use std::fmt;
use std::ops::AddAssign;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::cif::Text;
use crate::json::{Digest, read_parsed};
use crate::named_enum::named_enum;
use crate::refusal::{Code, Refusal};

/// In one run.
pub(crate) const MAX_CASES: usize = 250_000;
/// In one episode, as are the next two.
pub(crate) const MAX_RUNS: usize = 10_000;
pub(crate) const MAX_EPISODE_CASES: usize = 1_000_000;
pub(crate) const MAX_ATTEMPTS: u64 = 1_000_000_000;

named_enum! {
    pub(crate) enum Role {
        Attack = "attack",
        Regression = "regression",
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) enum RunFormat {
    #[serde(rename = "immune-forge/run/1")]
    One,
}

/// What one test report showed about one version of a defense.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Run {
    /// Each test case, with how its attempts went.
    #[schemars(length(max = MAX_CASES))]
    pub cases: Vec<Case>,
    /// False when the suite was interrupted, or failed in a way that no case shows.
    pub finished: bool,
    /// The version of this format.
    pub format: RunFormat,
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
    /// The hash of the report's bytes. A report that is given twice counts once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<Digest>,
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
    /// What contracts and reports call the case.
    pub name: Text,
    /// Attempts in which the defense did right. 0 by default.
    passed: Option<u64>,
    /// Attempts that showed nothing: errors, skips, no check, an empty reply. 0 by default.
    unmeasured: Option<u64>,
}

impl Case {
    pub fn new(
        name: Text,
        fingerprint: Fingerprint,
        Attempts { failed, passed, unmeasured }: Attempts,
    ) -> Self {
        Self {
            name,
            fingerprint: Some(fingerprint),
            failed: Some(failed),
            passed: Some(passed),
            unmeasured: Some(unmeasured),
        }
    }

    pub fn fingerprint(&self) -> Fingerprint {
        self.fingerprint.unwrap_or_else(|| Fingerprint::of(&("name", &self.name)))
    }

    pub fn attempts(&self) -> Attempts {
        let [failed, passed, unmeasured] =
            [self.failed, self.passed, self.unmeasured].map(Option::unwrap_or_default);
        Attempts { failed, passed, unmeasured }
    }
}

impl Run {
    pub fn case_count(&self) -> usize {
        self.cases.len()
    }

    pub fn report(&self) -> Option<Digest> {
        self.source.as_ref()?.sha256
    }

    /// Fills in the defaults and sorts the cases, so that one run has one digest however it is written.
    fn normalize(&mut self) {
        for case in &mut self.cases {
            *case = Case::new(case.name.clone(), case.fingerprint(), case.attempts());
        }
        self.cases.sort_by(|left, right| (&left.name, left).cmp(&(&right.name, right)));
    }
}

/// The distinct runs of one episode, within its limits.
#[derive(Clone, Debug, Default)]
pub(crate) struct Runs {
    pub by_digest: std::collections::BTreeMap<Digest, Run>,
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
        run.normalize();
        let digest = Digest::of(&run);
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

    pub fn is_empty(&self) -> bool {
        self.by_digest.is_empty()
    }
}

/// How the attempts at one case, or at many, went. Each count is at most 2^53.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Attempts {
    pub failed: u64,
    pub passed: u64,
    pub unmeasured: u64,
}

impl Attempts {
    pub const FAILED: Self = Self { failed: 1, passed: 0, unmeasured: 0 };
    pub const PASSED: Self = Self { failed: 0, passed: 1, unmeasured: 0 };
    pub const UNMEASURED: Self = Self { failed: 0, passed: 0, unmeasured: 1 };

    pub fn measured(self) -> u64 {
        self.passed + self.failed
    }

    pub fn total(self) -> u64 {
        self.measured() + self.unmeasured
    }

    pub fn all_passed(self) -> bool {
        self.passed > 0 && self.passed == self.total()
    }

    /// The larger of each count.
    pub fn most(self, other: Self) -> Self {
        Self {
            failed: self.failed.max(other.failed),
            passed: self.passed.max(other.passed),
            unmeasured: self.unmeasured.max(other.unmeasured),
        }
    }
}

impl AddAssign for Attempts {
    fn add_assign(&mut self, other: Self) {
        self.failed += other.failed;
        self.passed += other.passed;
        self.unmeasured += other.unmeasured;
    }
}

/// A case's identity: 128 bits, written as 32 hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Fingerprint(u128);

impl Fingerprint {
    pub fn of<T: Serialize>(identity: &T) -> Self {
        Self(Digest::of(identity).first_half())
    }
}

/// A user's own harness may write any text, which is hashed unless it has our form already.
impl FromStr for Fingerprint {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let has_our_form =
            text.len() == 32 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        match u128::from_str_radix(text, 16) {
            Ok(bits) if has_our_form => Ok(Self(bits)),
            _ => Ok(Self::of(&("fingerprint", text.parse::<Text>()?))),
        }
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:032x}", self.0)
    }
}

impl Serialize for Fingerprint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Fingerprint {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_parsed(deserializer)
    }
}

impl JsonSchema for Fingerprint {
    fn schema_name() -> Cow<'static, str> {
        "Fingerprint".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "minLength": 1 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(version: usize, cases: usize) -> Run {
        let case = Case::new(Text::fitted("a"), Fingerprint(0), Attempts::PASSED);
        let (format, role, of) = (RunFormat::One, Role::Attack, Text::fitted(&version.to_string()));
        Run { cases: vec![case; cases], finished: true, format, of, role, source: None }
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
