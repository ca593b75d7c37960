//! Verifies one piece of evidence, or one decision, for the tool that does so.

use schemars::JsonSchema;
use serde::Serialize;

use crate::cif::{Grade, ProblemCode, Problems, Text, Verdict};
use crate::explain::report::{Format, Report};
use crate::json::Value;
use crate::judge::Proofs;
use crate::ledger::{CheckedItem, NotSealed, claimed_root};
use crate::refusal::Refusal;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct EvidenceCheck {
    /// The root that the evidence claims.
    evidence_root: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    expected_root: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    grade: Option<Grade>,
    /// Consistent, and matching if a root was expected. An intact rejection is still a rejection.
    intact: bool,
    /// The root recomputes, and the verdict follows from the sealed observations.
    internally_consistent: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    matches_expected_root: Option<bool>,
    /// Members that are present, and that the root does not cover.
    #[serde(skip_serializing_if = "Option::is_none")]
    not_sealed: Option<Vec<NotSealed>>,
    problems: Problems,
    #[serde(skip_serializing_if = "Option::is_none")]
    report: Option<String>,
    /// Given only when intact. Only PROMOTED is an approval.
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    winner_id: Option<Text>,
}

/// Checks bare evidence or a whole decision.
pub(crate) fn verify_evidence(
    input: &Value<'_>,
    expected_root: Option<String>,
    format: Option<Format>,
) -> Result<EvidenceCheck, Refusal> {
    let (evidence, item) = match input.get("evidence").filter(|_| !input.has("evidenceRoot")) {
        Some(evidence) => (evidence, CheckedItem::decision(input, Proofs::Recount)?),
        None => (input, CheckedItem::evidence(input, Proofs::Recount)?),
    };
    let evidence_root = claimed_root(evidence)?.to_owned();
    let not_sealed =
        Some(NotSealed::of(&item).collect::<Vec<_>>()).filter(|members| !members.is_empty());
    let mut problems = item.problems;
    let internally_consistent = problems.is_empty();
    if let Some(expected) = &expected_root {
        problems.compare(ProblemCode::UnexpectedRoot, "evidenceRoot", expected, &evidence_root);
    }
    let sound = item.evidence.as_ref().filter(|_| problems.is_empty());
    let report = format.map(|format| match sound {
        Some(decision) => Report::of_decision(decision, item.entry.as_ref()).render(format),
        None => Report::Broken(problems.clone()).render(format),
    });
    Ok(EvidenceCheck {
        grade: sound.map(|decision| decision.grade()),
        intact: problems.is_empty(),
        internally_consistent,
        matches_expected_root: expected_root.as_ref().map(|expected| *expected == evidence_root),
        not_sealed,
        report,
        verdict: sound.map(|decision| decision.evidence().verdict),
        winner_id: sound.and_then(|decision| decision.evidence().winner_id.clone()),
        evidence_root,
        expected_root,
        problems,
    })
}
