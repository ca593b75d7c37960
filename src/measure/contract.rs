//! What a fix must achieve in a measured episode.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::names::MAX_NAMES;
use super::pattern::select_names;
use crate::cif::{Impact, Score, Text};
use crate::refusal::{Code, Refusal, quoted_for_sealing};

/// These are few because each is tried on every attack's name. A plain name is only looked up.
pub(crate) const MAX_WILDCARD_TARGETS: usize = 64;
/// A contract may have this many targets, and as many waivers and limits.
pub(crate) const MAX_LIST_LENGTH: usize = 10_000;

pub(crate) type Metrics = BTreeMap<Text, Score>;

/// What a fix must achieve in a measured episode. Every member is optional.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Contract {
    /// Bounds on each candidate's `metrics`, such as `{"linesChanged": {"max": 200}}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limits: Option<BTreeMap<Text, Limit>>,
    /// For guards that vary: the largest p of Fisher's one-sided test.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 1))]
    pub max_p_value: Option<Score>,
    /// How often a candidate must face each target. 1 by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub min_attempts: Option<u64>,
    /// How many unwaived regression cases must be protected. 1 by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub min_protected_cases: Option<u64>,
    /// Why it is acceptable to judge with a gap in the history, where attacks may be forgotten.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partial_history: Option<Text>,
    /// The attacks that must be stopped; `*` matches any text. By default, all of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = MAX_LIST_LENGTH))]
    pub targets: Option<Vec<Text>>,
    /// Protected cases and remembered attacks that were changed on purpose.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = MAX_LIST_LENGTH))]
    pub waivers: Option<Vec<Waiver>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Limit {
    /// The largest value allowed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<Score>,
    /// The smallest value allowed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<Score>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Waiver {
    /// The case's whole name.
    pub case: Text,
    /// Why it may be dropped.
    pub reason: Text,
}

pub(super) fn invalid(place: impl std::fmt::Display, message: impl Into<String>) -> Refusal {
    Refusal::new(Code::InvalidContract, message).at(place).at("contract")
}

impl Contract {
    pub fn min_attempts(&self) -> u64 {
        self.min_attempts.unwrap_or(1)
    }

    pub fn min_protected_cases(&self) -> u64 {
        self.min_protected_cases.unwrap_or(1)
    }

    pub fn waivers(&self) -> &[Waiver] {
        self.waivers.as_deref().unwrap_or_default()
    }

    /// The contract must be normalized, so that its waivers are sorted.
    pub(super) fn waives(&self, name: &str) -> bool {
        self.waivers().binary_search_by(|waiver| (*waiver.case).cmp(name)).is_ok()
    }

    /// The same terms with the defaults filled in and the lists sorted, so that equal terms are equal.
    pub fn normalized(&self) -> Self {
        fn sorted<T: Clone + Ord>(list: &[T]) -> Vec<T> {
            list.iter().cloned().collect::<BTreeSet<_>>().into_iter().collect()
        }
        Self {
            limits: self.limits.clone().filter(|limits| !limits.is_empty()),
            max_p_value: self.max_p_value,
            min_attempts: Some(self.min_attempts()),
            min_protected_cases: Some(self.min_protected_cases()),
            partial_history: self.partial_history.clone(),
            targets: self.targets.as_deref().map(sorted),
            waivers: Some(sorted(self.waivers())).filter(|waivers| !waivers.is_empty()),
        }
    }

    pub(super) fn check(&self) -> Result<(), Refusal> {
        for (place, least) in [
            ("minAttempts", self.min_attempts()),
            ("minProtectedCases", self.min_protected_cases()),
        ] {
            if least == 0 {
                return Err(invalid(place, "expected 1 or more, found 0"));
            }
        }
        if let Some(p) = self.max_p_value.filter(|p| p.get() <= 0.0 || p.get() > 1.0) {
            return Err(invalid(
                "maxPValue",
                format!("expected more than 0 and at most 1, found {p}"),
            ));
        }
        let targets = self.targets.as_deref().unwrap_or_default();
        let limits = self.limits.as_ref().map_or(0, BTreeMap::len);
        for (place, length) in
            [("targets", targets.len()), ("waivers", self.waivers().len()), ("limits", limits)]
        {
            if length > MAX_LIST_LENGTH {
                return Err(invalid(
                    place,
                    format!("expected at most {MAX_LIST_LENGTH}, found {length}"),
                ));
            }
        }
        if self.targets.as_ref().is_some_and(Vec::is_empty) {
            return Err(invalid(
                "targets",
                "expected at least one pattern; leave it out to target every attack",
            ));
        }
        if targets.iter().filter(|target| target.contains('*')).count() > MAX_WILDCARD_TARGETS {
            return Err(invalid(
                "targets",
                format!("expected at most {MAX_WILDCARD_TARGETS} patterns with a *"),
            ));
        }
        for (name, limit) in self.limits.iter().flatten() {
            match (limit.min, limit.max) {
                (None, None) => {
                    return Err(invalid(
                        format_args!("limits.{name}"),
                        "expected min, max or both",
                    ));
                }
                (Some(min), Some(max)) if min > max => {
                    return Err(invalid(
                        format_args!("limits.{name}"),
                        format!("expected min {min} not to exceed max {max}"),
                    ));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Which of `names` are targets, or `None` when every attack is.
    pub(super) fn select<'n>(
        &self,
        names: impl Iterator<Item = &'n str>,
    ) -> Result<Option<BTreeSet<&'n str>>, Refusal> {
        let Some(targets) = &self.targets else { return Ok(None) };
        let selected = select_names(targets, &names.collect());
        selected.map(Some).map_err(|refusal| {
            refusal.with_code(Code::InvalidContract).at("targets").at("contract")
        })
    }

    /// Each limit that these metrics do not keep.
    pub(super) fn violations<'c>(
        &'c self,
        metrics: Option<&'c Metrics>,
    ) -> impl Iterator<Item = Text> {
        self.limits.iter().flatten().filter_map(move |(name, limit)| {
            let violation =
                match (metrics.and_then(|metrics| metrics.get(name)), limit.min, limit.max) {
                    (None, ..) => "has a limit, but is missing from metrics".to_owned(),
                    (Some(value), Some(min), _) if *value < min => {
                        format!("is {value}, under the minimum of {min}")
                    }
                    (Some(value), _, Some(max)) if *value > max => {
                        format!("is {value}, over the maximum of {max}")
                    }
                    _ => return None,
                };
            Some(Text::fitted(&format!("{} {violation}", quoted_for_sealing(name))))
        })
    }

    /// The caller's own screen combined with the limits. `None` when there is neither.
    pub fn screen(&self, supplied: Option<Impact>, metrics: Option<&Metrics>) -> Option<Impact> {
        let has_limits = self.limits.as_ref().is_some_and(|limits| !limits.is_empty());
        let mut impact = supplied.or_else(|| has_limits.then(Impact::safe))?;
        for violation in self.violations(metrics).take(MAX_NAMES) {
            impact.safe = false;
            impact.reasons.push(violation);
        }
        Some(impact)
    }
}
