//! The hash-linked list of decisions (SPEC.md, "Lineage").

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Evidence, Problem, ProblemCode, Problems, Reason, Text, Verdict};
use crate::json::{Digest, MAX_EXACT_INTEGER};
use crate::refusal::{Code, Refusal};

pub(crate) const LINEAGE_PROTOCOL: &str = "CIF-LINEAGE/0.1";

/// The head of an empty lineage.
pub(crate) fn genesis() -> Digest {
    static GENESIS: LazyLock<Digest> =
        LazyLock::new(|| Digest::of(&format!("{LINEAGE_PROTOCOL}:genesis")));
    *GENESIS
}

/// One decision's place in a lineage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Entry {
    /// The hash of the other members.
    pub entry_hash: Digest,
    /// The `evidenceRoot` of the decision.
    pub episode_root: Digest,
    /// Its position in the chain, from 0.
    pub index: u64,
    /// The `entryHash` before it, or the genesis hash.
    pub previous_entry_hash: Digest,
    /// Why the verdict fell.
    pub reason: Reason,
    /// The hash of the scenario.
    pub scenario_id: Digest,
    /// Only PROMOTED is an approval.
    pub verdict: Verdict,
    /// The promoted candidate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub winner_id: Option<Text>,
}

/// The least that a verifier will judge as an entry; anything less is refused as bad input.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "the members are here to be required")]
pub(crate) struct LooseEntry {
    entry_hash: String,
    episode_root: String,
    index: f64,
    previous_entry_hash: String,
    reason: String,
    scenario_id: String,
    verdict: Verdict,
    winner_id: Option<String>,
}

/// Where the next entry attaches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Link {
    pub index: u64,
    pub previous: Digest,
}

impl Default for Link {
    fn default() -> Self {
        Self { index: 0, previous: genesis() }
    }
}

impl Entry {
    pub fn new(link: Link, evidence: &Evidence) -> Result<Self, Refusal> {
        if link.index > MAX_EXACT_INTEGER {
            return Err(Refusal::new(
                Code::LineageLimit,
                "the next index cannot be written exactly",
            ));
        }
        let mut entry = Self {
            index: link.index,
            previous_entry_hash: link.previous,
            episode_root: evidence.evidence_root,
            scenario_id: evidence.scenario_id,
            verdict: evidence.verdict,
            reason: evidence.reason,
            winner_id: evidence.winner_id.clone(),
            // Any value will do, because the hash does not cover itself.
            entry_hash: link.previous,
        };
        entry.entry_hash = entry.compute_hash();
        Ok(entry)
    }

    /// Where this entry says that it attaches.
    pub fn link(&self) -> Link {
        Link { index: self.index, previous: self.previous_entry_hash }
    }

    pub fn next_link(&self) -> Link {
        Link { index: self.index + 1, previous: self.entry_hash }
    }

    fn compute_hash(&self) -> Digest {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Hashed<'e> {
            episode_root: &'e Digest,
            index: &'e u64,
            previous_entry_hash: &'e Digest,
            reason: &'e Reason,
            scenario_id: &'e Digest,
            verdict: &'e Verdict,
            #[serde(skip_serializing_if = "Option::is_none")]
            winner_id: &'e Option<Text>,
        }
        let Self {
            entry_hash: _,
            episode_root,
            index,
            previous_entry_hash,
            reason,
            scenario_id,
            verdict,
            winner_id,
        } = self;
        Digest::of(&Hashed {
            episode_root,
            index,
            previous_entry_hash,
            reason,
            scenario_id,
            verdict,
            winner_id,
        })
    }

    /// What can be checked with no other entry in hand.
    pub fn check(&self, problems: &mut Problems) {
        problems.compare(
            ProblemCode::EntryHashMismatch,
            "entryHash",
            &self.compute_hash(),
            &self.entry_hash,
        );
        problems.compare(
            ProblemCode::VerdictMismatch,
            "verdict",
            &self.reason.verdict(),
            &self.verdict,
        );
        if self.winner_id.is_some() != (self.verdict == Verdict::Promoted) {
            let found = self.winner_id.as_deref().unwrap_or("nothing");
            problems.push(Problem::new(
                ProblemCode::VerdictMismatch,
                "winnerId",
                "one exactly when PROMOTED",
                found,
            ));
        }
        if (self.index == 0) != (self.previous_entry_hash == genesis()) {
            let expected = "the genesis hash exactly at index 0";
            problems.push(Problem::new(
                ProblemCode::LinkBroken,
                "previousEntryHash",
                expected,
                self.previous_entry_hash,
            ));
        }
    }

    pub fn check_link(&self, expected: Link, problems: &mut Problems) {
        if self.index < expected.index {
            let advice = "An index comes twice when a line is repeated, or both sides of a merge are kept. Keep the target branch's ledger, and judge the other side's fix again";
            let problem =
                Problem::new(ProblemCode::LinkBroken, "index", expected.index, self.index);
            return problems.push(problem.advising(advice));
        }
        problems.compare(ProblemCode::LinkBroken, "index", &expected.index, &self.index);
        problems.compare(
            ProblemCode::LinkBroken,
            "previousEntryHash",
            &expected.previous,
            &self.previous_entry_hash,
        );
    }

    /// Whether this is the entry of that evidence.
    pub fn check_against(&self, evidence: &Evidence, problems: &mut Problems) {
        problems.compare(
            ProblemCode::EntryMismatch,
            "episodeRoot",
            &evidence.evidence_root,
            &self.episode_root,
        );
        problems.compare(
            ProblemCode::EntryMismatch,
            "scenarioId",
            &evidence.scenario_id,
            &self.scenario_id,
        );
        problems.compare(ProblemCode::EntryMismatch, "reason", &evidence.reason, &self.reason);
        problems.compare(
            ProblemCode::EntryMismatch,
            "winnerId",
            &evidence.winner_id,
            &self.winner_id,
        );
    }
}

/// How many decisions had each verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE", deny_unknown_fields)]
pub(crate) struct Counts {
    /// Episodes whose baseline was not beaten.
    pub inconclusive: u64,
    /// Episodes with a winner.
    pub promoted: u64,
    /// Episodes in which every candidate failed a gate.
    pub rejected: u64,
}

impl Counts {
    pub fn add(&mut self, verdict: Verdict) {
        *match verdict {
            Verdict::Promoted => &mut self.promoted,
            Verdict::Rejected => &mut self.rejected,
            Verdict::Inconclusive => &mut self.inconclusive,
        } += 1;
    }

    pub fn total(self) -> u64 {
        self.promoted + self.rejected + self.inconclusive
    }
}

impl FromIterator<Verdict> for Counts {
    fn from_iter<I: IntoIterator<Item = Verdict>>(verdicts: I) -> Self {
        let mut counts = Self::default();
        verdicts.into_iter().for_each(|verdict| counts.add(verdict));
        counts
    }
}
