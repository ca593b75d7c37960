//! Attacks that earlier promotions stopped, which every later fix must stop too.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use super::fingerprint::Fingerprint;
use crate::cif::Text;
use crate::json::Digest;
use crate::refusal::{Code, Refusal};

/// This counts all defenses of one history. A history beyond it is refused, and never cut short.
pub(crate) const MAX_REMEMBERED: usize = 1_000_000;
pub(crate) const MAX_REMEMBERED_BYTES: usize = 128 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Attack {
    pub fingerprint: Fingerprint,
    pub name: Text,
}

/// What a promotion adds to memory and takes from it. It is sealed as the baseline's `lesson`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct MemoryUpdate {
    /// Attacks that the winner stopped and that were not remembered yet.
    pub added: Vec<Attack>,
    /// The `id` of the baseline and of the winner.
    pub defense_ids: (Text, Text),
    /// Remembered attacks that the winner stopped. Only the first revision seals them again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept: Option<Vec<Attack>>,
    /// Remembered attacks that were waived.
    pub retired: Vec<Attack>,
    /// Remembered attacks that go on under the fingerprint that their reports give now.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub superseded: Vec<Attack>,
}

impl MemoryUpdate {
    /// What was remembered when this promotion was judged, if it restates that.
    pub fn restated(&self) -> Option<RememberedAttacks> {
        let attacks = self.kept.as_ref()?.iter().chain(&self.retired);
        Some(RememberedAttacks::new(attacks.map(|attack| self.remember(attack, 0)).collect()))
    }

    fn remember(&self, attack: &Attack, stopped_by: u64) -> (Fingerprint, Remembered) {
        let (name, is_of_first_revision) = (attack.name.clone(), self.kept.is_some());
        (attack.fingerprint, Remembered { name, stopped_by, is_of_first_revision })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Remembered {
    pub name: Text,
    /// The index of the decision that stopped it.
    pub stopped_by: u64,
    /// Only such an attack may be matched by a case's former fingerprint.
    pub is_of_first_revision: bool,
}

type Attacks = BTreeMap<Fingerprint, Remembered>;

/// The attacks that are remembered for one defense at one point in a history.
#[derive(Clone, Debug)]
pub(crate) struct RememberedAttacks {
    attacks: Arc<Attacks>,
    digest: Digest,
}

impl Default for RememberedAttacks {
    fn default() -> Self {
        static NOTHING: LazyLock<RememberedAttacks> =
            LazyLock::new(|| RememberedAttacks::new(Attacks::new()));
        NOTHING.clone()
    }
}

impl RememberedAttacks {
    fn new(attacks: Attacks) -> Self {
        let pairs: Vec<_> =
            attacks.iter().map(|(fingerprint, attack)| (fingerprint, &attack.name)).collect();
        Self { digest: Digest::of(&pairs), attacks: attacks.into() }
    }

    pub fn len(&self) -> usize {
        self.attacks.len()
    }

    pub fn is_empty(&self) -> bool {
        self.attacks.is_empty()
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub fn get(&self, fingerprint: Fingerprint) -> Option<&Remembered> {
        self.attacks.get(&fingerprint)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Fingerprint, &Remembered)> {
        self.attacks.iter().map(|(fingerprint, attack)| (*fingerprint, attack))
    }

    pub fn by_name(&self) -> Vec<&Remembered> {
        let mut attacks: Vec<_> = self.attacks.values().collect();
        attacks.sort_by_key(|attack| &attack.name);
        attacks
    }

    fn name_bytes(&self) -> usize {
        self.attacks.values().map(|attack| attack.name.len()).sum()
    }
}

impl FromIterator<(Fingerprint, Remembered)> for RememberedAttacks {
    fn from_iter<I: IntoIterator<Item = (Fingerprint, Remembered)>>(attacks: I) -> Self {
        Self::new(attacks.into_iter().collect())
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Memory {
    by_defense_id: BTreeMap<Text, RememberedAttacks>,
    attacks: usize,
    name_bytes: usize,
}

impl Memory {
    pub fn of(&self, defense_id: &Text) -> RememberedAttacks {
        self.by_defense_id.get(defense_id).cloned().unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.attacks == 0
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Text, &RememberedAttacks)> {
        self.by_defense_id.iter()
    }

    /// Takes in the promotion at `index`. It changes nothing when it fails.
    pub fn learn(&mut self, update: &MemoryUpdate, index: u64) -> Result<(), Refusal> {
        let (baseline_id, winner_id) = &update.defense_ids;
        let inherited = self.of(baseline_id);
        let (mut attacks, mut name_bytes, mut learnt) = (self.attacks, self.name_bytes, Vec::new());
        for id in BTreeSet::from([baseline_id, winner_id]) {
            let before = self.of(id);
            let mut after = Attacks::clone(&before.attacks);
            if id != baseline_id {
                after.extend(Attacks::clone(&inherited.attacks));
            }
            for attack in update.retired.iter().chain(&update.superseded) {
                after.remove(&attack.fingerprint);
            }
            for attack in update.added.iter().chain(update.kept.iter().flatten()) {
                let stopped_by =
                    after.get(&attack.fingerprint).map_or(index, |known| known.stopped_by);
                after.extend([update.remember(attack, stopped_by)]);
            }
            let after = RememberedAttacks::new(after);
            attacks = attacks + after.len() - before.len();
            name_bytes = name_bytes + after.name_bytes() - before.name_bytes();
            learnt.push((id.clone(), after));
        }
        if attacks > MAX_REMEMBERED || name_bytes > MAX_REMEMBERED_BYTES {
            let message = format!(
                "expected a history that remembers at most {MAX_REMEMBERED} attacks, with {MAX_REMEMBERED_BYTES} bytes of names"
            );
            return Err(Refusal::new(Code::TooLarge, message));
        }
        self.by_defense_id.extend(learnt);
        (self.attacks, self.name_bytes) = (attacks, name_bytes);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lesson_that_does_not_fit_changes_nothing() {
        let attack =
            |name: &str| Attack { fingerprint: Fingerprint::of(&name), name: Text::fitted(name) };
        let id = Text::fitted("guard");
        let lesson = |added: &[&str], retired: &[&str]| MemoryUpdate {
            defense_ids: (id.clone(), id.clone()),
            added: added.iter().copied().map(attack).collect(),
            kept: None,
            superseded: Vec::new(),
            retired: retired.iter().copied().map(attack).collect(),
        };
        for (attacks, name_bytes) in [(MAX_REMEMBERED - 2, 0), (0, MAX_REMEMBERED_BYTES - 4)] {
            let mut memory = Memory { attacks, name_bytes, ..Memory::default() };
            memory.learn(&lesson(&["aa", "bb"], &[]), 0).unwrap();
            assert!(memory.learn(&lesson(&["c"], &[]), 0).is_err());
            assert_eq!(memory.of(&id).len(), 2);
            memory.learn(&lesson(&["cc"], &["aa"]), 0).unwrap();
        }
    }
}
