//! What a report needs to know of a ledger, gathered in bounded memory as it is verified.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::cif::{Counts, Entry, Grade, Rejection, Text, Verdict};
use crate::explain::{Precedents, Warning};
use crate::judge::VerifiedEvidence;
use crate::ledger::{Mark, Step};

/// The timeline shows this many decisions. The counts cover all of them.
pub(super) const MAX_RECENT: usize = 500;

#[derive(Default)]
pub(crate) struct LedgerSummary {
    precedents: Precedents,
    /// These come from the lineage alone, so evidence beside it is never counted twice.
    pub(super) counts: Counts,
    pub(super) first_index: Option<u64>,
    pub(super) recent: VecDeque<Shown>,
    pub(super) rejections: BTreeMap<Rejection, u64>,
    /// How many promotions have each warning, and the index of the last that does.
    pub(super) warnings: BTreeMap<&'static str, (u64, u64)>,
    pub(super) proposers: BTreeMap<Option<Text>, Proposer>,
    /// `None` stands for an entry without its evidence.
    pub(super) grades: BTreeSet<Option<Grade>>,
    /// The last evidence that came without an entry, which may still come.
    loose: Option<Shown>,
}

pub(super) struct Shown {
    pub decision: Option<VerifiedEvidence>,
    pub entry: Option<Entry>,
    pub warnings: Vec<Warning>,
}

#[derive(Default)]
pub(super) struct Proposer {
    pub counts: Counts,
    pub scenarios: BTreeSet<u128>,
    /// Scenarios whose first attempt was promoted.
    pub first_tries: u64,
    pub waivers: usize,
}

impl LedgerSummary {
    pub fn add(&mut self, step: &Step<'_>) {
        let warnings =
            step.evidence.map(|evidence| self.precedents.warnings(evidence, step.history, None));
        let mut shown = Shown {
            decision: step.evidence.cloned(),
            entry: None,
            warnings: warnings.unwrap_or_default(),
        };
        self.grades.insert(step.evidence.map(VerifiedEvidence::grade));
        let Some(entry) = step.entry else {
            let is_its_entry = |recent: &&mut Shown| {
                recent.decision.is_none()
                    && recent.entry.as_ref().is_some_and(|entry| shown.is_of(entry))
            };
            match self.recent.iter_mut().rfind(is_its_entry) {
                Some(bare) => (bare.decision, bare.warnings) = (shown.decision, shown.warnings),
                None => self.loose = Some(shown),
            }
            return;
        };
        shown = self
            .loose
            .take_if(|loose| step.evidence.is_none() && loose.is_of(entry))
            .unwrap_or(shown);
        self.count(entry, &shown);
        self.precedents.note(entry, shown.decision.as_ref());
        if self.recent.len() == MAX_RECENT {
            self.recent.pop_front();
        }
        self.recent.push_back(Shown { entry: Some(entry.clone()), ..shown });
    }

    fn count(&mut self, entry: &Entry, shown: &Shown) {
        self.counts.add(entry.verdict);
        self.first_index.get_or_insert(entry.index);
        let Some(decision) = &shown.decision else { return };
        for rejection in
            decision.evidence().candidates.iter().filter_map(|candidate| candidate.rejected_reason)
        {
            *self.rejections.entry(rejection).or_default() += 1;
        }
        let name = decision.story().and_then(|story| story.proposer.clone());
        let proposer = self.proposers.entry(name).or_default();
        proposer.counts.add(entry.verdict);
        let is_first_try = proposer.scenarios.insert(entry.scenario_id.first_half());
        if entry.verdict == Verdict::Promoted {
            proposer.first_tries += u64::from(is_first_try);
            proposer.waivers += decision
                .measurement()
                .map_or(0, |measurement| measurement.baseline.contract.waivers().len());
            for code in shown.warnings.iter().map(Warning::code).collect::<BTreeSet<_>>() {
                let (count, last) = self.warnings.entry(code).or_default();
                (*count, *last) = (*count + 1, entry.index);
            }
        }
    }

    /// The last entry. Only where there is no lineage is it the last evidence.
    pub(super) fn latest(&self) -> Option<&Shown> {
        self.recent.back().or(self.loose.as_ref())
    }
}

impl Shown {
    fn is_of(&self, entry: &Entry) -> bool {
        self.decision
            .as_ref()
            .is_some_and(|decision| Mark::of_evidence(decision.evidence()) == Mark::of_entry(entry))
    }
}
