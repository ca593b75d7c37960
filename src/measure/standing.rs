//! Holds one version of a defense to the attacks that are remembered, with no fix being judged.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::attempts::Attempts;
use super::memory::RememberedAttacks;
use super::run::{Role, Runs};
use super::sides::SuiteTotal;
use crate::cif::Text;
use crate::named_enum::named_enum;
use crate::refusal::quoted_whole;

named_enum! {
    pub(crate) enum LapseKind {
        Reopened = "reopened",
        Missing = "missing",
        Changed = "changed",
        Unmeasured = "unmeasured",
    }
}

/// A remembered attack that is not shown to be stopped.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Lapse {
    pub kind: LapseKind,
    pub name: Text,
    /// The index of the decision that stopped it.
    pub stopped_by: u64,
}

impl fmt::Display for Lapse {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.kind {
            LapseKind::Reopened => "is reopened: it gets through again",
            LapseKind::Missing => "is missing: it was not run",
            LapseKind::Changed => "has changed: another case has its name",
            LapseKind::Unmeasured => {
                "was not measured: it was skipped or erred, or its run did not finish"
            }
        };
        write!(
            formatter,
            "the attack {}, which decision {} stopped, {what}",
            quoted_whole(&self.name),
            self.stopped_by
        )
    }
}

/// The lapses are sorted by kind and then by name. Regression runs play no part.
pub(crate) fn find_lapses(remembered: &RememberedAttacks, runs: &Runs) -> Vec<Lapse> {
    let runs: Vec<_> = runs.by_digest.iter().filter(|(_, run)| run.role == Role::Attack).collect();
    let suite = SuiteTotal::add_up(&runs);
    let mut under_former_identity = BTreeMap::<_, Attempts>::new();
    for (former, present) in &suite.successors {
        *under_former_identity.entry(*former).or_default() +=
            suite.attempts_at(*present).unwrap_or_default();
    }
    let lapses = remembered.iter().filter_map(|(fingerprint, attack)| {
        let succeeded =
            || under_former_identity.get(&fingerprint).filter(|_| attack.is_of_first_revision);
        let kind = match suite.attempts_at(fingerprint).or_else(|| succeeded().copied()) {
            Some(attempts) if attempts.failed > 0 => LapseKind::Reopened,
            Some(attempts) if attempts.all_passed() && suite.finished => return None,
            Some(_) => LapseKind::Unmeasured,
            None if suite.has_name(&attack.name) => LapseKind::Changed,
            None => LapseKind::Missing,
        };
        Some(Lapse { kind, name: attack.name.clone(), stopped_by: attack.stopped_by })
    });
    let mut lapses: Vec<_> = lapses.collect();
    lapses.sort();
    lapses
}
