//! What has been decided so far, fed an item at a time. It keeps no item, so it suits any length.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::chain::Chain;
use super::checked::CheckedItem;
use super::promotions::{Current, Promotions};
use crate::cif::{Defense, Entry, Grade, Problem, ProblemCode, Problems, Revision, Text, Verdict};
use crate::judge::{Past, VerifiedEvidence};
use crate::measure::{BaselineFindings, Memory};
use crate::refusal::Refusal;

#[derive(Clone, Debug, Default)]
pub(crate) struct History {
    pub chain: Chain,
    pub memory: Memory,
    pub promotions: Promotions,
    /// The index of the first entry that came without its evidence.
    pub first_bare_entry: Option<u64>,
    pub first_bare_promotion: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DefenseStatus {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current: Option<Current>,
    pub id: Text,
    /// The attacks that every later fix must stop, or the first of them.
    pub remembered: Vec<AttackStatus>,
    pub remembered_count: usize,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AttackStatus {
    pub name: Text,
    /// The index of the decision that stopped it.
    pub stopped_by: u64,
}

impl History {
    /// Says why there may be remembered attacks that this history does not show, if there may.
    pub fn gap(&self) -> Option<String> {
        match (self.chain.start().filter(|start| start.index > 0), self.first_bare_promotion) {
            (Some(start), _) => Some(format!("it starts at index {}", start.index)),
            (None, Some(index)) => Some(format!("promotion {index} came without its evidence")),
            (None, None) => None,
        }
    }

    fn has_gap(&self) -> bool {
        self.first_bare_promotion.is_some()
            || self.chain.start().is_some_and(|start| start.index > 0)
    }

    pub fn past_of(&self, defense_id: &Text) -> Past {
        Past { remembered: self.memory.of(defense_id), has_gap: self.has_gap(), ..Past::default() }
    }

    /// Gives the defense that was promoted last by name, or else a first one.
    pub fn latest_defense(&self) -> Defense {
        let named =
            self.promotions.by_id.iter().filter(|(_, current)| current.grade == Grade::Measured);
        let latest = named
            .max_by_key(|(_, current)| current.index)
            .and_then(|(id, current)| Some((id.clone(), current.version.clone()?)));
        let (id, version) = latest.unwrap_or_else(|| (Text::fitted("code"), Text::fitted("start")));
        Defense { id, version, state: None }
    }

    /// Whether a promotion has named this defense.
    pub fn knows(&self, defense_id: &Text) -> bool {
        self.promotions.by_id.contains_key(defense_id) || !self.memory.of(defense_id).is_empty()
    }

    /// Lists at most `most_attacks` for each defense.
    pub fn defenses(&self, most_attacks: usize) -> Vec<DefenseStatus> {
        let ids: BTreeSet<_> =
            self.promotions.by_id.keys().chain(self.memory.iter().map(|(id, _)| id)).collect();
        let status = |id: &Text| {
            let remembered = self.memory.of(id);
            let attacks = remembered.by_name().into_iter().take(most_attacks);
            DefenseStatus {
                current: self.promotions.by_id.get(id).cloned(),
                id: id.clone(),
                remembered: attacks
                    .map(|attack| AttackStatus {
                        name: attack.name.clone(),
                        stopped_by: attack.stopped_by,
                    })
                    .collect(),
                remembered_count: remembered.len(),
            }
        };
        ids.into_iter().map(status).collect()
    }

    /// Adds to the item's problems whatever keeps it from coming next.
    pub fn check(&self, item: &mut CheckedItem) {
        let Some(entry) = &item.entry else { return };
        self.chain.check_link(entry, &mut item.problems);
        let is_complete = !self.has_gap() && entry.link() == self.chain.next_link();
        let measurement = item.evidence.as_ref().and_then(VerifiedEvidence::measurement);
        if let Some(measurement) =
            measurement.filter(|measurement| is_complete && !measurement.baseline.history_gap)
        {
            self.check_memory(&measurement.baseline, &mut item.problems);
        }
    }

    fn check_memory(&self, sealed: &BaselineFindings, problems: &mut Problems) {
        let remembered = self.memory.of(&sealed.defense_id);
        let update_fits = sealed.lesson.iter().all(|update| {
            let name_of = |fingerprint| remembered.get(fingerprint).map(|attack| &attack.name);
            let lists = self
                .memory
                .iter()
                .filter(|(id, _)| **id == sealed.defense_id || sealed.revision == Revision::Fourth);
            let lists: Vec<_> = lists.map(|(_, list)| list).collect();
            update.added.iter().all(|attack| name_of(attack.fingerprint).is_none())
                && update.retired.iter().all(|attack| {
                    let mut known = lists.iter().filter_map(|list| list.get(attack.fingerprint));
                    known.any(|known| known.name == attack.name)
                })
                && update.superseded.iter().all(|attack| {
                    remembered
                        .get(attack.fingerprint)
                        .is_some_and(|known| known.is_of_first_revision)
                })
        });
        let is_same = remembered.len() as u64 == sealed.remembered
            && remembered.digest() == sealed.remembered_digest;
        if !is_same || !update_fits {
            problems.push(Problem::new(
                ProblemCode::MemoryMismatch,
                "evidence.baselineReplay.trace",
                format_args!("the {} attacks that earlier promotions stopped", remembered.len()),
                format_args!("another list, of {}", sealed.remembered),
            ));
        }
    }

    /// It changes nothing when it fails.
    pub fn extend(
        &mut self,
        entry: &Entry,
        evidence: Option<&VerifiedEvidence>,
    ) -> Result<(), Refusal> {
        let measurement = evidence.and_then(VerifiedEvidence::measurement);
        if let Some(update) =
            measurement.and_then(|measurement| measurement.baseline.lesson.as_ref())
        {
            self.memory.learn(update, entry.index)?;
        }
        let bare_index = evidence.is_none().then_some(entry.index);
        self.first_bare_entry = self.first_bare_entry.or(bare_index);
        if entry.verdict == Verdict::Promoted {
            self.first_bare_promotion = self.first_bare_promotion.or(bare_index);
            self.promotions.note(entry.index, evidence);
        }
        self.chain.extend(entry);
        Ok(())
    }
}
