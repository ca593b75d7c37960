//! A session's whole decisions, so that its ledger can be taken out at the end.

use std::collections::VecDeque;

use schemars::JsonSchema;
use serde::Serialize;

use crate::cif::{Entry, genesis};
use crate::forge::Sealed;
use crate::json::{Digest, Json, Written};

/// Beyond this the oldest decisions lose their evidence. Their entries stay.
pub(super) const MAX_KEPT_LEDGER_BYTES: usize = 64 << 20;
/// A page ends early at this size, so that `reset_state` can take it in one call.
const MAX_PAGE_BYTES: usize = 4 << 20;

#[derive(Clone, Default)]
pub(super) struct KeptLedger {
    /// Each decision's evidence, with its entry's index.
    decisions: VecDeque<(u64, Written)>,
    bytes: usize,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct LedgerPage {
    /// With evidence: present if some decisions of this page are only entries, and why.
    #[serde(skip_serializing_if = "Option::is_none")]
    dropped: Option<String>,
    head_hash: Digest,
    /// With evidence: the decisions, as reset_state takes them.
    ledger: Vec<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    previous_head_hash: Option<Digest>,
}

impl KeptLedger {
    pub fn push(&mut self, index: u64, evidence: Written) {
        self.bytes += evidence.as_bytes().len();
        self.decisions.push_back((index, evidence.compacted()));
        while let Some((_, oldest)) =
            (self.bytes > MAX_KEPT_LEDGER_BYTES).then(|| self.decisions.pop_front()).flatten()
        {
            self.bytes -= oldest.as_bytes().len();
        }
    }

    pub fn decision(&self, entry: &Entry) -> Option<Json> {
        let position =
            self.decisions.binary_search_by_key(&entry.index, |(index, _)| *index).ok()?;
        self.decisions.get(position).map(|(_, evidence)| Json::of(&Sealed::new(evidence, entry)))
    }

    /// `entries` are all from `offset` on, and `head` is that of the entry before them.
    pub fn page(&self, entries: &[Entry], head: Digest, offset: usize, limit: usize) -> LedgerPage {
        let (mut page, mut bytes, mut bare) = (
            LedgerPage {
                dropped: None,
                head_hash: head,
                ledger: Vec::new(),
                next_offset: None,
                previous_head_hash: (head != genesis()).then_some(head),
            },
            0,
            0,
        );
        for entry in entries.iter().take(limit) {
            let decision = self.decision(entry);
            bytes += decision.as_ref().map_or(0, |decision| decision.as_str().len());
            if bytes > MAX_PAGE_BYTES && !page.ledger.is_empty() {
                break;
            }
            bare += usize::from(decision.is_none());
            page.ledger.push(decision.unwrap_or_else(|| Json::of(entry)));
            page.head_hash = entry.entry_hash;
        }
        page.next_offset =
            (page.ledger.len() < entries.len()).then_some(offset + page.ledger.len());
        page.dropped = (bare > 0).then(|| {
            format!("{bare} of these are bare entries, which restore no attacks: the session was given no evidence for them, or keeps only the latest {MAX_KEPT_LEDGER_BYTES} bytes of it.")
        });
        page
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_evidence_goes_first() {
        let mut ledger = KeptLedger::default();
        (0..5).for_each(|index| {
            ledger.push(index, Written::of(&"1".repeat(MAX_KEPT_LEDGER_BYTES / 3 - 2)))
        });
        assert_eq!(Vec::from_iter(ledger.decisions.iter().map(|(index, _)| *index)), [2, 3, 4]);
    }
}
