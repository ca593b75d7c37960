//! A decision that was made here.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use crate::cif::{DreamInsight, Entry, Evidence, Grade, Verdict};
use crate::explain::{Explanation, Warning};
use crate::json::{Digest, Json, MAX_VALUES, Written, into_text, parse_bytes, write_canonical};
use crate::judge::VerifiedEvidence;
use crate::refusal::{Code, Refusal};

/// Leaves room, in a request of 16 MiB, for the explanation and the envelope.
pub(crate) const MAX_DECISION_BYTES: usize = 15 << 20;
/// Leaves 10,000 values for the entry and the envelope, so that a saved reply still parses.
const MAX_DECISION_VALUES: usize = MAX_VALUES - 10_000;

/// A decision as it is written. In a ledger it has no explanation.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Sealed<'d, E = &'d Evidence> {
    evidence: E,
    #[serde(skip_serializing_if = "Option::is_none")]
    explanation: Option<&'d Explanation>,
    lineage_entry: &'d Entry,
}

impl<'d, E> Sealed<'d, E> {
    pub fn new(evidence: E, lineage_entry: &'d Entry) -> Self {
        Self { evidence, explanation: None, lineage_entry }
    }
}

/// Sealed evidence with its lineage entry. It displays as one line of a ledger:
/// `{"evidence":…,"lineageEntry":…}`, in canonical JSON.
#[derive(Clone, Debug)]
pub struct Decision {
    pub(crate) verified: VerifiedEvidence,
    pub(crate) entry: Entry,
    explanation: Explanation,
    /// It is written only once, as its size is checked before the decision stands.
    evidence_text: Written,
}

impl Decision {
    /// Refuses a decision that would be too large to read back.
    pub(super) fn new(
        verified: VerifiedEvidence,
        evidence_text: Written,
        entry: Entry,
        explanation: Explanation,
    ) -> Result<Self, Refusal> {
        let evidence_text = readable(evidence_text)?;
        Ok(Self { verified, entry, explanation, evidence_text })
    }

    pub(super) fn evidence_json(&self) -> Json {
        Json::from_canonical(into_text(self.evidence_text.as_bytes().to_vec()))
    }

    /// Insights that would make the decision unreadable are dropped.
    pub(super) fn attach(&mut self, insights: Vec<DreamInsight>) {
        if insights.is_empty() {
            return;
        }
        let mut evidence = self.verified.evidence().clone();
        evidence.dream_insights = Some(insights);
        if let Ok(text) = readable(Written::of(&evidence)) {
            self.evidence_text = text;
        }
    }

    /// Only [`Verdict::Promoted`] is an approval.
    pub fn verdict(&self) -> Verdict {
        self.entry.verdict
    }

    /// Where the observations came from.
    pub fn grade(&self) -> Grade {
        self.verified.grade()
    }

    /// The promoted candidate's id.
    pub fn winner_id(&self) -> Option<&str> {
        self.entry.winner_id.as_deref()
    }

    /// The hash of the promoted defense, which is the one to deploy.
    pub fn defense_hash(&self) -> Option<Digest> {
        self.verified.evidence().outcome().winner().map(|winner| winner.defense_hash)
    }

    /// The Merkle root over the evidence.
    pub fn evidence_root(&self) -> Digest {
        self.entry.episode_root
    }

    /// The hash of its lineage entry: the head, until the next decision.
    pub fn entry_hash(&self) -> Digest {
        self.entry.entry_hash
    }

    /// Reasons to look twice. They are outside the seal.
    pub fn warnings(&self) -> &[Warning] {
        &self.explanation.warnings
    }

    /// Why the verdict fell and what to do next, as lines of text for people.
    pub fn explanation(&self) -> impl fmt::Display {
        &self.explanation
    }

    pub(crate) fn add_note(&mut self, note: &'static str) {
        self.explanation.note = Some(note);
    }

    /// Writes the decision as the adjudicate tool returns it. A client may show only the start of a
    /// reply, so the explanation comes first.
    pub(crate) fn to_explained_json(&self) -> String {
        let explanation = serde_json::to_string(&self.explanation).unwrap_or_default();
        let sealed = self.to_string();
        format!("{{\"explanation\":{explanation},{}", sealed.strip_prefix('{').unwrap_or_default())
    }

    pub(crate) fn into_evidence_text(self) -> Written {
        self.evidence_text
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::with_capacity(self.evidence_text.as_bytes().len() + 1024);
        write_canonical(&mut text, &Sealed::new(&self.evidence_text, &self.entry));
        formatter.write_str(&into_text(text))
    }
}

fn readable(written: Written) -> Result<Written, Refusal> {
    let text = written.as_bytes();
    // A value and its separator take two bytes or more, so short text needs no counting.
    let has_few_values = || {
        text.len() / 2 < MAX_DECISION_VALUES
            || parse_bytes(text).is_ok_and(|value| value.count() <= MAX_DECISION_VALUES)
    };
    if text.len() <= MAX_DECISION_BYTES && has_few_values() {
        return Ok(written);
    }
    let message = format!(
        "the evidence would take {} bytes, and only {MAX_DECISION_BYTES} bytes and {MAX_DECISION_VALUES} values can be read back; replace large traces with their hashes, or split the suite",
        text.len()
    );
    Err(Refusal::new(Code::TooLarge, message))
}
