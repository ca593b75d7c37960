//! Attacks that earlier promotions stopped, which every later fix must stop too.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use super::run::Fingerprint;
use crate::cif::Text;
use crate::json::{Code, Digest, Refusal};

/// Over all defenses of one history. Beyond it the history is refused: the list is never cut short.
pub(crate) const MAX_REMEMBERED: usize = 1_000_000;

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
pub(crate) struct Lesson {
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
pub(crate) struct Recall {
    pub(super) attacks: Arc<Attacks>,
    digest: Digest,
}

impl Default for Recall {
    fn default() -> Self {
        static NOTHING: LazyLock<Recall> = LazyLock::new(|| Recall::new(Attacks::new()));
        NOTHING.clone()
    }
}

impl Recall {
    fn new(attacks: Attacks) -> Self {
        Self { digest: Digest::of(&attacks.iter().collect::<Vec<_>>()), attacks: attacks.into() }
    }

    pub fn len(&self) -> usize {
        self.attacks.len()
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }
}

impl Lesson {
    /// What was remembered when this promotion was judged.
    pub fn recall(&self) -> Recall {
        Recall::new(self.kept.iter().chain(&self.retired).map(Attack::pair).collect())
    }
}

impl Attack {
    fn pair(&self) -> (Fingerprint, Text) {
        (self.fingerprint, self.name.clone())
    }
}

/// By defense id.
#[derive(Clone, Debug, Default)]
pub(crate) struct Memory {
    defenses: BTreeMap<Text, Recall>,
    total: usize,
}

impl Memory {
    pub fn recall(&self, defense_id: &Text) -> Recall {
        self.defenses.get(defense_id).cloned().unwrap_or_default()
    }

    /// Changes nothing when it fails.
    pub fn learn(&mut self, lesson: &Lesson) -> Result<(), Refusal> {
        let (baseline_id, winner_id) = &lesson.defense_ids;
        let ids =
            if baseline_id == winner_id { vec![baseline_id] } else { vec![baseline_id, winner_id] };
        let stopped = || lesson.added.iter().chain(&lesson.kept);
        let new_to = |id: &&Text| {
            let known = self.recall(id).attacks;
            stopped().filter(|attack| !known.contains_key(&attack.fingerprint)).count()
        };
        if self.total + ids.iter().map(new_to).sum::<usize>() > MAX_REMEMBERED {
            let message =
                format!("expected a history that remembers at most {MAX_REMEMBERED} attacks");
            return Err(Refusal::new(Code::TooLarge, message));
        }
        for id in ids {
            let known = self.defenses.remove(id).unwrap_or_default();
            let mut attacks = Arc::unwrap_or_clone(known.attacks);
            self.total -= attacks.len();
            for attack in &lesson.retired {
                attacks.remove(&attack.fingerprint);
            }
            attacks.extend(stopped().map(Attack::pair));
            self.total += attacks.len();
            self.defenses.insert(id.clone(), Recall::new(attacks));
        }
        Ok(())
    }
}
