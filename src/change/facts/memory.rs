//! What a project's records say of its earlier fixes.

use serde::{Deserialize, Serialize};

use super::cell::CaseId;
use super::versions::Commit;
use crate::cif::{Entry, Text, Verdict};
use crate::json::Digest;
use crate::judge::VerifiedEvidence;
use crate::measure::{BaselineFindings, Fingerprint, Names};

#[derive(Clone)]
pub(crate) struct Promotion {
    pub index: u64,
    /// Its entry's hash, by which git's history is searched for it.
    pub mark: Digest,
    /// The base's ledger has it.
    pub is_inherited: bool,
    /// The attacks that it took out of memory.
    pub retired: Vec<Fingerprint>,
    /// What it sealed, if it is a measured decision that keeps the defense's id.
    pub sealed: Option<BaselineFindings>,
    /// The attacks that got through before it, and that it stopped.
    pub fixed: Names,
}

/// A remembered attack, with all that leads to its sealed tests.
#[derive(Clone)]
pub(crate) struct Remembered<'r> {
    /// What the ledger knows it by.
    pub id: CaseId,
    /// What its sealed tests know it by.
    pub case: CaseId,
    /// Each fix that this test has shown a flaw for.
    pub fixes: Vec<&'r Promotion>,
    /// An attack that the change itself adds has none yet, unless it is adopted with its own tests.
    pub seals: Vec<Seal>,
    /// The case that the change's own reseal puts in its place.
    pub successor: Option<CaseId>,
}

/// Leads to the sealed tests. They are those of the commit that first had a stored line.
#[derive(Clone)]
pub(crate) struct Seal {
    pub mark: Digest,
    /// The tests of this adopted commit are sealed instead.
    pub adopted: Option<Commit>,
    /// The ledger says that these tests have the attack. It names only a fix's first attacks.
    pub is_certain: bool,
}

/// A line of `.immune/seals.jsonl`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Reseal {
    /// The attack, as the ledger remembers it.
    pub attack: Fingerprint,
    /// How many decisions the ledger had. Their seals of this attack no longer count.
    pub decisions: u64,
    /// The case that stands for it from now on.
    pub fingerprint: Fingerprint,
    /// Makes the line unlike any earlier one. It is the member by which git's history is searched.
    pub mark: Digest,
    pub name: Text,
}

impl Reseal {
    pub fn case(&self) -> CaseId {
        CaseId { fingerprint: self.fingerprint, name: self.name.clone() }
    }
}

impl Remembered<'_> {
    /// Whether a fix may have newly stopped it. Others are remembered because the base stopped them.
    pub fn was_shown(&self) -> bool {
        let may_be_among = |fixed: &Names| {
            fixed.names.contains(&self.id.name)
                || (fixed.count > fixed.names.len() as u64
                    && fixed.names.last() < Some(&self.id.name))
        };
        self.fixes.iter().any(|fix| may_be_among(&fix.fixed))
    }

    /// The message of the fix that first stopped it.
    pub fn message(&self) -> Option<&Text> {
        self.fixes.first()?.message()
    }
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
            is_inherited: false,
            retired: (evidence.measurement().into_iter())
                .flat_map(|measurement| &measurement.baseline.lesson)
                .flat_map(|lesson| &lesson.retired)
                .map(|attack| attack.fingerprint)
                .collect(),
            sealed,
            fixed: evidence
                .measured_winner()
                .map(|winner| winner.cases.fixed.clone())
                .unwrap_or_default(),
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

    /// Whether it may have shown a flaw with this test. It seals only the first names, in order.
    pub fn may_have_shown(&self, name: &Text) -> bool {
        let is_cut_short = |sealed: &BaselineFindings| {
            let is_of_corpus = sealed.rates().next().is_some();
            !is_of_corpus && sealed.leaking.count > self.shown().len() as u64
        };
        self.shown().contains(name)
            || (self.sealed.as_ref().is_some_and(is_cut_short) && self.shown().last() < Some(name))
    }

    /// The commit that held the code before it.
    pub fn base(&self) -> Option<Commit> {
        Commit::new(&self.sealed.as_ref()?.change.as_ref()?.base)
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

    /// The adopted commit whose own tests it seals.
    pub fn adopted_tests(&self) -> Option<Commit> {
        self.adopted().and_then(|(commit, seals_its_tests)| seals_its_tests.then_some(commit))
    }
}
