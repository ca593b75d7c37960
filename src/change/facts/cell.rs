//! What one run says of one case.

use super::results::{CaseResult, Observed, Outcome, Results};
use crate::cif::Text;
use crate::measure::{Attempts, Fingerprint, Patterns, Role};

/// What a case is known by within its suite. The fingerprint covers its file or crate, its name,
/// and its place among namesakes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CaseId {
    pub fingerprint: Fingerprint,
    pub name: Text,
}

#[derive(Clone, Copy)]
pub(crate) enum Cell<'f> {
    Observed(Tries<'f>),
    /// The run went to its end, and does not have the case.
    Absent,
    /// There was no such run, or it ended before it came to the case.
    NotRun,
}

#[derive(Clone, Copy)]
pub(crate) struct Tries<'f> {
    pub attempts: Attempts,
    pub failure: Option<&'f str>,
    /// In a suite that is repeated, some repeat passed outright.
    pub has_clean_repeat: bool,
}

impl CaseId {
    /// Stands for all the cases that match a pattern, where their names are not the same twice.
    pub fn of_group(pattern: &str) -> Self {
        Self { fingerprint: Fingerprint::of(&("family", pattern)), name: Text::fitted(pattern) }
    }

    pub fn of_stored_attack(name: &Text) -> Self {
        Self { fingerprint: Fingerprint::of(&("stored attack", name)), name: name.clone() }
    }

    pub fn is_group(&self) -> bool {
        self.name.contains('*') && *self == Self::of_group(&self.name)
    }
}

impl<'f> Cell<'f> {
    pub fn of(attempts: Attempts, failure: Option<&'f str>) -> Self {
        Self::Observed(Tries { attempts, failure, has_clean_repeat: false })
    }

    pub fn seen(self) -> Option<Tries<'f>> {
        match self {
            Self::Observed(seen) => Some(seen),
            Self::Absent | Self::NotRun => None,
        }
    }

    pub fn attempts(self) -> Attempts {
        self.seen().map(|seen| seen.attempts).unwrap_or_default()
    }

    pub fn failure(self) -> Option<&'f str> {
        self.seen()?.failure
    }

    pub fn outcome(self) -> Option<Outcome> {
        self.seen().map(|seen| Outcome::of(seen.attempts))
    }

    pub fn passed(self) -> bool {
        self.outcome() == Some(Outcome::Passed)
    }

    pub fn failed(self) -> bool {
        self.outcome() == Some(Outcome::Failed)
    }

    pub fn is_bad(self) -> bool {
        self.outcome().is_some_and(Outcome::is_bad)
    }

    pub fn is_absent(self) -> bool {
        matches!(self, Self::Absent)
    }

    /// Counts the tests that passed, if none did badly. Namesakes and groups have several.
    pub fn passes(self) -> u64 {
        if self.is_bad() { 0 } else { self.attempts().passed }
    }
}

impl Observed {
    pub fn of_stored_attack(name: &Text, outcome: Outcome) -> Self {
        Self::new(name, CaseId::of_stored_attack(name).fingerprint, outcome)
    }
}

impl CaseResult {
    fn seen(&self, role: Role) -> Tries<'_> {
        let (failure, has_clean_repeat) = (self.failure.as_deref(), self.clean_repeats > 0);
        Tries { attempts: self.attempts(role), failure, has_clean_repeat }
    }
}

impl Results {
    pub(crate) fn cell(&self, fingerprint: Fingerprint, role: Role) -> Cell<'_> {
        match self.cases.get(&fingerprint) {
            Some(case) => Cell::Observed(case.seen(role)),
            None if self.trouble.is_none() => Cell::Absent,
            None => Cell::NotRun,
        }
    }

    /// Also finds a case by a fingerprint that it is otherwise known by, and a group by its members.
    pub(crate) fn find(&self, id: &CaseId, role: Role) -> Cell<'_> {
        let own = self.cell(id.fingerprint, role);
        if own.seen().is_some() {
            return own;
        }
        let group = Patterns::new(id.is_group().then_some(&id.name));
        let is_member = |case: &&CaseResult| {
            case.aliases.contains(&id.fingerprint) || group.matches(&case.name)
        };
        let members = self.cases.values().filter(is_member).map(|case| case.seen(role));
        let sum = members.reduce(|mut sum, member| {
            sum.attempts += member.attempts;
            Tries { failure: sum.failure.or(member.failure), ..sum }
        });
        sum.map_or(own, |sum| match role {
            // The members are different tests, and not attempts at one attack.
            Role::Attack => Cell::of(Outcome::of(sum.attempts).attempts(), sum.failure),
            Role::Regression => Cell::of(sum.attempts, sum.failure),
        })
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = CaseId> {
        let cases = self.cases.iter();
        cases.map(|(&fingerprint, case)| CaseId { fingerprint, name: case.name.clone() })
    }

    /// Says why a case may be missing from it: the run's trouble, or else its first error.
    pub(crate) fn first_error(&self) -> Option<&str> {
        let erred = || self.cases.values().find(|case| case.outcome() == Outcome::Erred);
        let trouble = self.trouble.as_ref().map(|trouble| trouble.text.as_str());
        trouble.or_else(|| Some(erred()?.failure.as_deref().unwrap_or_default()))
    }
}
