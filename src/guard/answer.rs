//! What `certify` says about one guard.

use serde::Serialize;

use super::scope::OutOfScope;
use super::state::{Exact, State};
use crate::json::Json;
use crate::named_enum::named_enum;

named_enum! {
    pub(crate) enum AnswerVerdict {
        Certified = "CERTIFIED",
        ProvenUnsound = "PROVEN_UNSOUND",
        OutOfScope = "OUT_OF_SCOPE",
    }
}

#[derive(Serialize)]
pub(crate) struct Answer {
    pub(super) detail: Detail,
    pub(super) summary: String,
    pub verdict: AnswerVerdict,
}

#[derive(Default, Serialize)]
pub(super) struct Detail {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub box_volume: Option<Exact>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub certificate: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<State>,
    /// The variable whose range should be made smaller.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub narrow: Option<String>,
    /// How many states escape, where they were counted or there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub over_acceptance: Option<Exact>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Answer {
    /// The guard is certified exactly when `detail` has no counterexample.
    pub(super) fn decided(summary: String, detail: Detail) -> Self {
        let verdict = if detail.counterexample.is_none() {
            AnswerVerdict::Certified
        } else {
            AnswerVerdict::ProvenUnsound
        };
        Self { detail, summary, verdict }
    }
}

impl From<OutOfScope> for Answer {
    fn from(OutOfScope { reason, .. }: OutOfScope) -> Self {
        Self {
            summary: format!("Nothing was decided, and this is not approval: {reason}."),
            detail: Detail { reason: Some(reason), ..Detail::default() },
            verdict: AnswerVerdict::OutOfScope,
        }
    }
}
