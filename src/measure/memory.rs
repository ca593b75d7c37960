//! Attacks that earlier promotions stopped, which every later fix must stop too.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use super::run::Fingerprint;
use crate::cif::Text;
use crate::json::Digest;
use crate::refusal::{Code, Refusal};

/// Over all defenses of one history. Beyond it the history is refused: the list is never cut short.
pub(crate) const MAX_REMEMBERED: usize = 1_000_000;
pub(crate) const MAX_REMEMBERED_BYTES: usize = 128 << 20;

pub(super) type Attacks = BTreeMap<Fingerprint, Text>;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Attack {
    pub(super) fingerprint: Fingerprint,
    pub name: Text,
}

/// What a promotion adds to memory and takes from it. It is sealed in the baseline's trace.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct MemoryUpdate {
    /// Attacks that the winner stopped and that were not remembered yet.
    pub added: Vec<Attack>,
    /// The `id` of the baseline and of the winner.
    pub defense_ids: (Text, Text),
    /// Remembered attacks that the winner stopped.
    pub kept: Vec<Attack>,
    /// Remembered attacks that were waived.
    pub retired: Vec<Attack>,
}

/// The attacks remembered for one defense at one point in a history.
#[derive(Clone, Debug)]
pub(crate) struct RememberedAttacks {
    pub(super) attacks: Arc<Attacks>,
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
        Self { digest: Digest::of(&attacks.iter().collect::<Vec<_>>()), attacks: attacks.into() }
    }

    pub fn len(&self) -> usize {
        self.attacks.len()
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }

    #[cfg(test)]
    pub fn of_size(size: usize) -> Self {
        Self::new((0..size).map(|it| (Fingerprint::of(&it), Text::fitted("attack"))).collect())
    }

    fn name_bytes(&self) -> usize {
        self.attacks.values().map(|name| name.len()).sum()
    }

    fn after(&self, lesson: &MemoryUpdate) -> Self {
        let mut attacks = Attacks::clone(&self.attacks);
        for attack in &lesson.retired {
            attacks.remove(&attack.fingerprint);
        }
        attacks.extend(lesson.added.iter().chain(&lesson.kept).map(Attack::pair));
        Self::new(attacks)
    }
}

impl MemoryUpdate {
    /// What was remembered when this promotion was judged.
    pub fn recall(&self) -> RememberedAttacks {
        RememberedAttacks::new(self.kept.iter().chain(&self.retired).map(Attack::pair).collect())
    }
}

impl Attack {
    fn pair(&self) -> (Fingerprint, Text) {
        (self.fingerprint, self.name.clone())
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Memory {
    by_defense_id: BTreeMap<Text, RememberedAttacks>,
    attacks: usize,
    name_bytes: usize,
}

impl Memory {
    pub fn recall(&self, defense_id: &Text) -> RememberedAttacks {
        self.by_defense_id.get(defense_id).cloned().unwrap_or_default()
    }

    /// Changes nothing when it fails.
    pub fn learn(&mut self, lesson: &MemoryUpdate) -> Result<(), Refusal> {
        let (baseline_id, winner_id) = &lesson.defense_ids;
        let (mut attacks, mut name_bytes, mut learnt) = (self.attacks, self.name_bytes, Vec::new());
        for id in BTreeSet::from([baseline_id, winner_id]) {
            let before = self.recall(id);
            let after = before.after(lesson);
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
            kept: Vec::new(),
            retired: retired.iter().copied().map(attack).collect(),
        };
        for (attacks, name_bytes) in [(MAX_REMEMBERED - 2, 0), (0, MAX_REMEMBERED_BYTES - 4)] {
            let mut memory = Memory { attacks, name_bytes, ..Memory::default() };
            memory.learn(&lesson(&["aa", "bb"], &[])).unwrap();
            assert!(memory.learn(&lesson(&["c"], &[])).is_err());
            assert_eq!(memory.recall(&id).len(), 2);
            memory.learn(&lesson(&["cc"], &["aa"])).unwrap();
        }
    }
}
