//! What `.immune/` holds in the base and in the working tree. The second must continue the first.

use std::collections::BTreeSet;

use super::rows::CaseId;
use super::seals::{self, Reseal};
use super::versions::{Commit, OldNew};
use crate::cif::{Entry, Text, Verdict};
use crate::forge::Forge;
use crate::json::Digest;
use crate::judge::VerifiedEvidence;
use crate::ledger::{Anchors, Audit, Documents};
use crate::measure::{BaselineFindings, Fingerprint, RememberedAttacks};
use crate::refusal::{Code, Refusal};

const CURE: &str =
    "Run `immune-harness sync`, which takes the base's and judges this branch's fixes again.";

/// The two files of `.immune/`. One that does not exist is empty.
#[derive(Clone, Default, PartialEq)]
pub struct Stored {
    pub ledger: Vec<u8>,
    pub seals: Vec<u8>,
}

/// Both versions of them, verified.
pub struct Records {
    pub(super) forges: OldNew<Forge>,
    pub(super) promotions: Vec<Promotion>,
    pub(super) reseals: OldNew<Vec<Reseal>>,
}

#[derive(Clone)]
pub(super) struct Promotion {
    pub index: u64,
    /// Its entry's hash, by which git's history is searched for it.
    pub mark: Digest,
    /// What it sealed, if it is a measured decision that keeps the defense's id.
    pub sealed: Option<BaselineFindings>,
}

/// A remembered attack, with all that leads to its sealed tests.
#[derive(Clone)]
pub(super) struct Remembered {
    /// What the ledger knows it by.
    pub id: CaseId,
    /// What its sealed tests know it by.
    pub case: CaseId,
    pub fix: Option<Text>,
    pub before_fix: Option<Commit>,
    /// An attack that the change itself adds has none yet, unless it is adopted with its own tests.
    pub seals: Vec<Seal>,
    /// The case that the change's own reseal puts in its place.
    pub successor: Option<CaseId>,
}

#[derive(Clone)]
pub(super) enum Seal {
    Line(Digest),
    Commit(Commit),
}

impl Promotion {
    pub fn of(entry: &Entry, evidence: &VerifiedEvidence) -> Option<Self> {
        let keeps_its_id = evidence.winner_name().map(|(id, _)| id) == evidence.baseline_id();
        let sealed = evidence
            .measurement()
            .filter(|_| keeps_its_id)
            .map(|measurement| measurement.baseline.clone());
        (entry.verdict == Verdict::Promoted).then_some(Self {
            index: entry.index,
            mark: entry.entry_hash,
            sealed,
        })
    }

    pub fn message(&self) -> Option<&Text> {
        Some(&self.sealed.as_ref()?.story.as_ref()?.property)
    }

    /// The attacks that it added to memory.
    pub fn added(&self) -> impl Iterator<Item = CaseId> {
        let lessons = self.sealed.iter().flat_map(|sealed| &sealed.lesson);
        lessons
            .flat_map(|lesson| &lesson.added)
            .map(|attack| CaseId { fingerprint: attack.fingerprint, name: attack.name.clone() })
    }

    /// The names of the first attacks that got through the code before it.
    pub fn shown(&self) -> &[Text] {
        self.sealed.as_ref().map_or(&[], |sealed| &sealed.leaking.names)
    }

    pub fn waivers(&self) -> impl Iterator<Item = (Text, Text)> {
        let waivers = self.sealed.iter().flat_map(|sealed| sealed.contract.waivers());
        waivers.map(|waiver| (waiver.case.clone(), waiver.reason.clone()))
    }

    /// The commit that it adopts, and whether that commit's own tests are sealed.
    pub fn adopted(&self) -> Option<(Commit, bool)> {
        let adoption = self.sealed.as_ref()?.change.as_ref()?.adopts.as_ref()?;
        Some((Commit::new(&adoption.commit)?, adoption.seals_its_tests))
    }

    pub fn seal(&self) -> Seal {
        match self.adopted() {
            Some((commit, true)) => Seal::Commit(commit),
            _ => Seal::Line(self.mark),
        }
    }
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
        let base = resume(&stored.old.ledger, "the base's ledger")?;
        let current =
            resume(&stored.new.ledger, "the ledger").map_err(|refusal| refusal.adding(CURE))?;
        let (mut continues, mut promotions) = (base.entries_held() == 0, Vec::new());
        if current.entries_held() > 0 {
            let documents = Documents::Stream(&mut stored.new.ledger.as_slice());
            let audit = Audit::run(documents, Anchors::default(), false, |step| {
                let Some((entry, evidence)) = step.entry.zip(step.evidence) else { return };
                continues |= entry.entry_hash == base.head();
                promotions.extend(Promotion::of(entry, evidence));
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

    pub(super) fn is_inherited(&self, promotion: &Promotion) -> bool {
        promotion.index < self.forges.old.entries_held() as u64
    }

    pub(super) fn added_promotions(&self) -> impl Iterator<Item = &Promotion> {
        self.promotions.iter().filter(|promotion| !self.is_inherited(promotion))
    }

    pub(super) fn added_reseals(&self) -> &[Reseal] {
        self.reseals.new.get(self.reseals.old.len()..).unwrap_or_default()
    }

    pub(super) fn memory(&self, defense: &Text) -> OldNew<RememberedAttacks> {
        self.forges.map(|forge| forge.history().memory.of(defense))
    }

    /// Whether the ledger remembers attacks, but none under this id.
    pub(super) fn knows_only_others(&self, defense: &Text) -> bool {
        let history = self.forges.new.history();
        !history.knows(defense) && !history.memory.is_empty()
    }

    /// Lists what either ledger remembers. The change's own lines move no seal of the base's.
    pub(super) fn remembered(&self, defense: &Text) -> Vec<Remembered> {
        let memory = self.memory(defense);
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
            let first =
                self.promotions.iter().find(|promotion| promotion.index == attack.stopped_by);
            // A later fix of the same test may have made it stricter, so that version is sealed too.
            let sealing = self.promotions.iter().filter(|promotion| {
                (self.is_inherited(promotion)
                    || (is_new(&fingerprint) && matches!(promotion.seal(), Seal::Commit(_))))
                    && reseal.as_ref().is_none_or(|reseal| promotion.index >= reseal.decisions)
                    && (promotion.index == attack.stopped_by
                        || (promotion.index > attack.stopped_by
                            && promotion.shown().contains(&id.name)))
            });
            let resealed = reseal.iter().map(|reseal| Seal::Line(reseal.mark));
            let record = first.and_then(|promotion| promotion.sealed.as_ref()?.change.as_ref());
            Remembered {
                case: reseal.as_ref().map_or(id.clone(), Reseal::case),
                fix: first.and_then(Promotion::message).cloned(),
                before_fix: record.and_then(|record| Commit::new(&record.base)),
                seals: resealed.chain(sealing.map(Promotion::seal)).collect(),
                successor: latest(self.added_reseals()).as_ref().map(Reseal::case),
                id,
            }
        });
        attacks.collect()
    }
}
