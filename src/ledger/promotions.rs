//! Which version of each defense was promoted last.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::cif::{Grade, Text};
use crate::json::Digest;
use crate::judge::VerifiedEvidence;

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Current {
    pub defense_hash: Digest,
    pub grade: Grade,
    /// The index of the decision that promoted it.
    pub index: u64,
    /// A reported decision seals none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Text>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Promotions {
    pub(super) by_id: BTreeMap<Text, Current>,
    ids: BTreeMap<Digest, Text>,
    last_winner: Option<Digest>,
    /// The last promotion that does not show whose it is. It may have replaced any defense.
    last_untraced: Option<u64>,
}

impl Promotions {
    pub(super) fn note(&mut self, index: u64, decision: Option<&VerifiedEvidence>) {
        let winner = decision.and_then(|decision| decision.evidence().outcome().winner());
        self.last_winner = winner.map(|winner| winner.defense_hash);
        let traced = decision.zip(self.last_winner).and_then(|(decision, defense_hash)| {
            // A reported promotion continues the defense whose current version is its baseline.
            let (id, version) = decision.winner_name().unzip();
            let id = id.or(self.id_of(decision.evidence().baseline_hash))?.clone();
            Some((
                id,
                Current { defense_hash, grade: decision.grade(), index, version: version.cloned() },
            ))
        });
        let Some((id, current)) = traced else { return self.last_untraced = Some(index) };
        let hash = current.defense_hash;
        if let Some(replaced) = self.by_id.insert(id.clone(), current) {
            self.ids.remove(&replaced.defense_hash);
        }
        self.ids.insert(hash, id);
    }

    /// The id of the defense whose current version has this hash.
    pub fn id_of(&self, defense_hash: Digest) -> Option<&Text> {
        self.ids.get(&defense_hash)
    }

    /// Whether no later promotion can have replaced this defense.
    pub fn is_current(&self, defense_hash: Digest) -> bool {
        let current = self.id_of(defense_hash).and_then(|id| self.by_id.get(id));
        self.last_winner == Some(defense_hash)
            || current.is_some_and(|promotion| Some(promotion.index) > self.last_untraced)
    }
}
