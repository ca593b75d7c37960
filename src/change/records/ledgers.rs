//! What `.immune/` holds in the base and in the working tree. The second must continue the first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::seals;
use crate::change::facts::{CaseId, OldNew, Promotion, Remembered, Reseal, Seal};
use crate::forge::Forge;
use crate::ledger::{Anchors, Audit, Documents};
use crate::measure::{Fingerprint, RememberedAttacks};
use crate::refusal::{Code, Refusal};

const CURE: &str =
    "Run `immune-harness sync`, which takes the base's and judges this branch's fixes again.";

const CURE_FOR_THE_BASE: &str = "To mend it, run `immune-harness sync --base COMMIT` and then `check --base COMMIT`, with the last commit whose ledger was whole.";

/// The two files of `.immune/`. One that does not exist is empty.
#[derive(Clone, Default, PartialEq)]
pub struct Stored {
    pub ledger: Vec<u8>,
    pub seals: Vec<u8>,
}

/// Both versions of them, verified.
pub struct Records {
    pub(crate) forges: OldNew<Forge>,
    pub(crate) promotions: Vec<Promotion>,
    pub(crate) reseals: OldNew<Vec<Reseal>>,
}

fn resume(ledger: &[u8], whose: &str) -> Result<Forge, Refusal> {
    let forge = Forge::resume(ledger, Anchors::default()).map_err(|refusal| refusal.at(whose))?;
    match forge.history().first_bare_entry {
        Some(index) => {
            Err(Refusal::new(Code::HistoryGap, format!("entry {index} has no evidence.")).at(whose))
        }
        None => Ok(forge),
    }
}

impl Records {
    pub fn open(stored: OldNew<&Stored>) -> Result<Self, Refusal> {
        let broken = |message: &str| Refusal::new(Code::BrokenHistory, message).adding(CURE);
        let base = resume(&stored.old.ledger, "the base's ledger")
            .map_err(|refusal| refusal.adding(CURE_FOR_THE_BASE))?;
        let current =
            resume(&stored.new.ledger, "the ledger").map_err(|refusal| refusal.adding(CURE))?;
        let (mut continues, mut promotions) = (base.entries_held() == 0, Vec::new());
        if current.entries_held() > 0 {
            let documents = Documents::Stream(&mut stored.new.ledger.as_slice());
            let audit = Audit::run(documents, Anchors::default(), false, |step| {
                let Some((entry, evidence)) = step.entry.zip(step.evidence) else { return };
                continues |= entry.entry_hash == base.head();
                let is_inherited = entry.index < base.entries_held() as u64;
                promotions.extend(
                    Promotion::of(entry, evidence).map(|own| Promotion { is_inherited, ..own }),
                );
            })?;
            if let Some(problem) = audit.problems.as_slice().first() {
                return Err(broken(&format!("{problem}.")));
            }
        }
        if !continues {
            return Err(broken(
                "the ledger does not continue the base's: it was cut or rewritten, or the base has gained decisions.",
            ));
        }
        let reseals = OldNew {
            old: seals::read_all(&stored.old.seals)
                .map_err(|refusal| refusal.at("the base's seals"))?,
            new: seals::read_all(&stored.new.seals)
                .map_err(|refusal| refusal.at("the seals").adding(CURE))?,
        };
        let marks: BTreeSet<_> = reseals.new.iter().map(|reseal| reseal.mark).collect();
        if !reseals.new.starts_with(&reseals.old) || marks.len() != reseals.new.len() {
            return Err(broken("the seals do not continue the base's."));
        }
        Ok(Self { forges: OldNew { old: base, new: current }, promotions, reseals })
    }

    pub(crate) fn added_promotions(&self) -> impl Iterator<Item = &Promotion> {
        self.promotions.iter().filter(|promotion| !promotion.is_inherited)
    }

    pub(crate) fn added_reseals(&self) -> &[Reseal] {
        self.reseals.new.get(self.reseals.old.len()..).unwrap_or_default()
    }

    /// Gives what each ledger remembers, under any `defense`, so that a new name forgets nothing.
    pub(crate) fn memory(&self) -> OldNew<RememberedAttacks> {
        self.forges.map(|forge| {
            let own =
                self.promotions.iter().filter(|later| later.index < forge.entries_held() as u64);
            let retired: BTreeMap<_, _> = own
                .flat_map(|later| later.retired.iter().map(|attack| (*attack, later.index)))
                .collect();
            let mut attacks =
                Vec::from_iter(forge.history().memory.iter().flat_map(|(_, list)| list.iter()));
            attacks.retain(|(fingerprint, attack)| {
                retired.get(fingerprint).is_none_or(|index| *index <= attack.stopped_by)
            });
            // Of an attack that two defenses remember, the earlier promotion is kept.
            attacks.sort_by_key(|(_, attack)| Reverse(attack.stopped_by));
            attacks.into_iter().map(|(fingerprint, attack)| (fingerprint, attack.clone())).collect()
        })
    }

    /// Lists what either ledger remembers. The change's own lines move no seal of the base's.
    pub(crate) fn remembered(&self) -> Vec<Remembered<'_>> {
        let memory = self.memory();
        let is_new = |fingerprint: &Fingerprint| memory.old.get(*fingerprint).is_none();
        let attacks = memory
            .old
            .iter()
            .chain(memory.new.iter().filter(|(fingerprint, _)| is_new(fingerprint)));
        let attacks = attacks.map(|(fingerprint, attack)| {
            let id = CaseId { fingerprint, name: attack.name.clone() };
            let latest = |reseals: &'_ [Reseal]| {
                reseals.iter().rfind(|reseal| reseal.attack == fingerprint).cloned()
            };
            let reseal = latest(&self.reseals.old);
            // A later fix may have added a case to the same test, so each fix is held apart.
            let fixes = self.promotions.iter().filter(|promotion| {
                promotion.index == attack.stopped_by
                    || (promotion.index > attack.stopped_by
                        && [&id.name]
                            .into_iter()
                            .chain(reseal.iter().map(|reseal| &reseal.name))
                            .any(|name| promotion.may_have_shown(name)))
            });
            let sealing = fixes.clone().filter(|promotion| {
                let has_commit = is_new(&fingerprint) && promotion.adopted_tests().is_some();
                (promotion.is_inherited || has_commit)
                    && reseal.as_ref().is_none_or(|reseal| promotion.index >= reseal.decisions)
            });
            let resealed = reseal.iter().map(|reseal| Seal {
                mark: reseal.mark,
                adopted: None,
                is_certain: true,
            });
            let seal = |promotion: &Promotion| Seal {
                mark: promotion.mark,
                adopted: promotion.adopted_tests(),
                is_certain: promotion.index == attack.stopped_by
                    || promotion.shown().contains(&id.name),
            };
            Remembered {
                case: reseal.as_ref().map_or(id.clone(), Reseal::case),
                seals: resealed.chain(sealing.map(seal)).collect(),
                fixes: fixes.collect(),
                successor: latest(self.added_reseals()).as_ref().map(Reseal::case),
                id,
            }
        });
        attacks.collect()
    }
}

impl Stored {
    pub(crate) fn append(&mut self, decision: &str) {
        if !self.ledger.is_empty() && !self.ledger.ends_with(b"\n") {
            self.ledger.push(b'\n');
        }
        self.ledger.extend(decision.bytes().chain([b'\n']));
    }
}
