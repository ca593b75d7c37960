//! The cases that worked on the baseline, and whether a candidate keeps them working.

use std::collections::BTreeMap;

use super::attempts::Attempts;
use super::contract::Contract;
use super::findings::Cases;
use super::fingerprint::Fingerprint;
use super::names::Names;
use super::roster::Roster;
use super::rules::Rules;
use super::sides::{CaseTotal, SuiteTotal};
use crate::cif::Text;

#[derive(Default)]
pub(super) struct Protection<'e> {
    protected: Roster<'e>,
    /// These would be protected but for a waiver.
    waived: Roster<'e>,
    /// Cases that failed on the baseline, each with its number of passes.
    failing_by_name: BTreeMap<&'e Text, (Fingerprint, u64)>,
}

impl<'e> Protection<'e> {
    pub fn new<'s>(
        rules: Rules,
        contract: &Contract,
        on_baseline: impl Iterator<Item = &'s CaseTotal<'e>>,
    ) -> Self
    where
        'e: 's,
    {
        let (mut protected, mut waived, mut failing_by_name) =
            (Vec::new(), Vec::new(), BTreeMap::new());
        for seen in on_baseline {
            if rules.protects(seen.attempts) {
                let is_waived = seen.names().all(|name| contract.waives(name));
                if is_waived { &mut waived } else { &mut protected }
                    .push((seen.fingerprint, seen.name));
            }
            if seen.attempts.failed > 0 && !rules.is_first() {
                failing_by_name.insert(seen.name, (seen.fingerprint, seen.attempts.passed));
            }
        }
        let [protected, waived] = [protected, waived].map(|list| Roster::new(list.into_iter()));
        Self { protected, waived, failing_by_name }
    }

    pub fn len(&self) -> usize {
        self.protected.len()
    }

    /// Finds the baseline's case that `newcomer` is, tried another number of times.
    ///
    /// Some tools write each try as a test of the same name, and the number of those is part of
    /// the fingerprint. No pass may be lost, or deleting tests of one name would go unseen.
    pub fn retried_namesake(
        &self,
        newcomer: &CaseTotal<'_>,
        suite: &SuiteTotal<'_>,
    ) -> Option<Fingerprint> {
        let (fingerprint, passes) = *self.failing_by_name.get(newcomer.name)?;
        (suite.get(fingerprint).is_none() && newcomer.attempts.passed >= passes)
            .then_some(fingerprint)
    }

    pub fn review(&self) -> Review<'_, 'e> {
        Review { protection: self, protected: Outcomes::default(), waived: Outcomes::default() }
    }
}

/// One candidate's way through the protected cases.
pub(super) struct Review<'p, 'e> {
    protection: &'p Protection<'e>,
    protected: Outcomes,
    waived: Outcomes,
}

#[derive(Default)]
struct Outcomes {
    present: Vec<Fingerprint>,
    broke: Names,
}

impl Review<'_, '_> {
    /// Takes a case that the candidate ran, and says whether it is protected.
    pub fn compare(
        &mut self,
        rules: Rules,
        fingerprint: Fingerprint,
        before: Attempts,
        after: Attempts,
    ) -> bool {
        self.note(fingerprint, rules.protects(before) && !rules.holds_up(before, after))
    }

    /// Takes a case that another gate judges.
    pub fn excuse(&mut self, fingerprint: Fingerprint) {
        self.note(fingerprint, false);
    }

    fn note(&mut self, fingerprint: Fingerprint, broke: bool) -> bool {
        let protected_name = self.protection.protected.name_of(fingerprint);
        let outcomes =
            if protected_name.is_some() { &mut self.protected } else { &mut self.waived };
        if let Some(name) = protected_name.or_else(|| self.protection.waived.name_of(fingerprint)) {
            outcomes.present.push(fingerprint);
            if broke {
                outcomes.broke.add(name);
            }
        }
        protected_name.is_some()
    }

    pub fn conclude(self, suite: &SuiteTotal<'_>, cases: &mut Cases, waived: &mut Names) {
        let absent = self.protection.protected.absent(self.protected.present, suite);
        cases.broke.merge(self.protected.broke);
        cases.protected_changed.merge(absent.changed);
        cases.protected_missing.merge(absent.missing);

        let absent = self.protection.waived.absent(self.waived.present, suite);
        [self.waived.broke, absent.changed, absent.missing]
            .into_iter()
            .for_each(|more| waived.merge(more));
    }
}
