//! What was seen when a defense was tried. The doc comments double as the tools' schema.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Score, Text};
use crate::json::{Digest, Json, keep_null};

/// One run of the scenario against one defense.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Replay {
    /// The attack got through this defense.
    pub attack_succeeded: bool,
    /// The scenario ran to its end, whether or not the attack worked.
    pub reproduced: bool,
    /// The scenario's hash, from `describe_policy`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(required)]
    pub scenario_id: Option<Text>,
    /// Your own measure; higher is safer. No gate reads it.
    pub security_score: Score,
    /// Any JSON: the state after the run.
    #[serde(default, deserialize_with = "keep_null", skip_serializing_if = "Option::is_none")]
    pub state: Option<Json>,
    /// Any JSON: what happened. Keys `immune-forge/*` are reserved.
    #[serde(default, deserialize_with = "keep_null", skip_serializing_if = "Option::is_none")]
    pub trace: Option<Json>,
}

impl Replay {
    /// A scenario that ran to its end, with no state, trace or scenario id.
    pub fn ran(attack_succeeded: bool, security_score: Score) -> Self {
        Self {
            attack_succeeded,
            reproduced: true,
            scenario_id: None,
            security_score,
            state: None,
            trace: None,
        }
    }

    /// What is sealed in place of a replay that is missing or belongs to another scenario.
    pub(crate) fn stand_in(scenario_id: Digest) -> Self {
        Self {
            reproduced: false,
            scenario_id: Some(scenario_id.into()),
            ..Self::ran(false, Score::ZERO)
        }
    }

    pub(crate) fn is_bound_to(&self, scenario_id: &Digest) -> bool {
        self.scenario_id.as_ref().is_some_and(|id| id.as_bytes() == scenario_id.digits())
    }
}

/// Whether a change is safe to try at all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Impact {
    /// Notes on the change. They fail nothing.
    pub reasons: Vec<Text>,
    /// Your own measure. No gate reads it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk_score: Option<Score>,
    /// False rejects the candidate at once.
    pub safe: bool,
}

impl Impact {
    /// Safe, with nothing to note.
    pub fn safe() -> Self {
        Self { reasons: Vec::new(), risk_score: None, safe: true }
    }
}

/// Whether protected behaviour still works.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Regression {
    /// What broke. Any entry fails the gate, even when `passed` is true.
    pub failures: Vec<Text>,
    /// The regression suite ran and passed.
    pub passed: bool,
    /// Your own measure. No gate reads it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<Score>,
}

impl Regression {
    /// A suite that ran, and passed exactly if there are no `failures`.
    pub fn with_failures(failures: Vec<Text>) -> Self {
        Self { passed: failures.is_empty(), failures, score: None }
    }

    /// What is sealed in place of a missing result.
    pub(crate) fn stand_in() -> Self {
        Self::with_failures(vec![Text::fitted("NO_REGRESSION_EVIDENCE_SUPPLIED")])
    }
}
