//! All that a rule may go by.

use std::collections::{BTreeMap, BTreeSet};

use crate::change::facts::{Answer, CaseId, Change, ChangePolicy, Code, Facts, Finding, Narrowing};
use crate::change::facts::{Promotion, Purpose, Remembered, Selection, Suite, Version, all};
use crate::cif::Text;
use crate::measure::{Fingerprint, Patterns, SuiteKind};

/// Who asks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// `judge` or `check`.
    Gate,
    /// The stop hook. It speaks only of what the change caused, and leaves out the held-out suites
    /// and the runs against luck and variants.
    Reminder,
}

#[derive(Clone)]
pub(crate) struct Context<'c> {
    pub policy: &'c ChangePolicy,
    pub change: &'c Change,
    pub facts: &'c Facts,
    pub purpose: Purpose,
    pub occasion: Occasion,
    pub attacks: Attacks,
    pub waivers: &'c Waivers,
    pub remembered: &'c [Remembered<'c>],
}

/// A suite, with its position in the policy.
pub(crate) type Numbered<'s> = (usize, &'s Suite);

/// Which cases are said to show a flaw, besides those that a suite's settings name.
#[derive(Clone, Default)]
pub(crate) struct Attacks {
    /// These are as the proposer gave them, and each must match a test.
    pub patterns: Vec<String>,
    pub fingerprints: BTreeSet<Fingerprint>,
    pub names: BTreeSet<Text>,
    /// None is named, so each test that only its new form fails on the old code is taken for one.
    pub are_inferred: bool,
    /// Each open stored attack is tried, to see whether the change stops it.
    pub seeks_stored: bool,
    /// What is claimed. Every open stored attack with one of these messages must be stopped.
    pub messages: Vec<Text>,
}

/// The proposer's reasons for the tests that a fix breaks on purpose.
#[derive(Default)]
pub(crate) struct Waivers {
    /// Each is `PATTERN=REASON`.
    pub written: Vec<String>,
    /// These are the ones that a promotion has sealed.
    pub by_name: BTreeMap<Text, Text>,
}

impl Attacks {
    /// Gives the attacks that these promotions say they stopped.
    pub fn of(promotions: &[&Promotion]) -> Self {
        let added = || promotions.iter().flat_map(|promotion| promotion.added());
        // A name is all that is sealed of an attack that was remembered already, or only made rarer.
        let listed: BTreeSet<_> = added().map(|attack| attack.name).collect();
        let shown = promotions.iter().flat_map(|promotion| promotion.shown());
        let names = shown.filter(|name| !listed.contains(*name)).cloned().collect();
        let fingerprints = added().map(|attack| attack.fingerprint).collect();
        let messages =
            promotions.iter().filter_map(|promotion| promotion.message()).cloned().collect();
        Self { fingerprints, names, messages, ..Self::default() }
    }

    pub fn claims(&self, case: &CaseId) -> bool {
        self.fingerprints.contains(&case.fingerprint)
            || self.names.contains(&case.name)
            || Patterns::new(&self.patterns).matches(&case.name)
    }
}

impl Waivers {
    pub fn of<'p>(promotions: impl IntoIterator<Item = &'p Promotion>) -> Self {
        let by_name = promotions.into_iter().flat_map(Promotion::waivers).collect();
        Self { by_name, written: Vec::new() }
    }

    /// A name may hold a `=` and so may a reason, so each one is tried as the divider.
    pub fn reason_in(waiver: &str, name: &str) -> Option<Text> {
        let divisions = waiver.rmatch_indices('=').map(|(at, _)| waiver.split_at(at));
        let mut matching = divisions.filter(|(pattern, _)| Patterns::new([pattern]).matches(name));
        matching.find_map(|(_, reason)| reason.strip_prefix('=')?.trim().parse().ok())
    }

    pub fn reason_for(&self, name: &Text) -> Option<Text> {
        let written = || self.written.iter().find_map(|waiver| Self::reason_in(waiver, name));
        self.by_name.get(name).cloned().or_else(written)
    }
}

/// Gives the reason of the first line whose pattern matches this name.
pub(super) fn listed<'l>(list: &'l BTreeMap<Text, Text>, name: &str) -> Option<&'l Text> {
    list.iter().find(|(pattern, _)| Patterns::new([pattern]).matches(name)).map(|(_, why)| why)
}

impl<'c> Context<'c> {
    pub fn with(&self, attacks: Attacks) -> Self {
        Self { attacks, ..self.clone() }
    }

    pub fn is_fix(&self) -> bool {
        self.purpose == Purpose::Fix
    }

    pub fn new_version(&self) -> &'c Version {
        &self.change.version
    }

    pub fn ordinary_suites(&self) -> impl Iterator<Item = Numbered<'c>> + use<'c> {
        self.policy.suites_of(SuiteKind::Ordinary)
    }

    pub fn finding(&self, code: Code) -> Finding {
        Finding::new(code, self.purpose)
    }

    /// Gives a finding about one case. If it may be waived and is, it only needs approval.
    pub fn finding_about(&self, code: Code, suite: &Suite, case: &Text) -> Finding {
        let finding = self.finding(code).about(case).within(&suite.name);
        match self.waivers.reason_for(case).filter(|_| code.is_waivable() && finding.fails()) {
            Some(reason) => finding.waived(&reason),
            None => finding,
        }
    }

    /// Gives the reason under `[retired]`, in the base's settings or in the change's.
    pub fn retirement_of(&self, name: &Text) -> Option<&'c Text> {
        self.policy.retired.get(name).or_else(|| self.change.proposed()?.retired.get(name))
    }

    /// Gives the least of a suite that holds these cases, in whole files.
    pub fn select<'i>(
        &self,
        (position, suite): Numbered<'_>,
        tests: &Version,
        cases: impl IntoIterator<Item = &'i CaseId>,
    ) -> Answer<Selection> {
        let cases = cases.into_iter();
        if suite.narrowing == Narrowing::Samples {
            return Ok(Selection::Samples(cases.map(|case| case.fingerprint).collect()));
        }
        let layout = self.facts.layout(position, tests)?;
        let unit_of = |case: &CaseId| match suite.narrowing {
            Narrowing::Names => (!case.is_group()).then(|| case.name.to_string()),
            _ => layout.unit_of(&case.name).cloned(),
        };
        let units: Option<_> = cases.map(unit_of).collect();
        Ok(units.map_or(Selection::All, Selection::Units))
    }

    /// Whether one of these test files is part of no suite's units, so that any test may use it.
    pub fn has_helper(&self, files: &BTreeSet<String>, versions: [&Version; 2]) -> Answer<bool> {
        let suites = 0..self.policy.suites.len();
        let layouts =
            suites.flat_map(|suite| versions.map(|tests| self.facts.layout(suite, tests)));
        let layouts = all(layouts)?;
        Ok(files.iter().any(|file| layouts.iter().all(|layout| !layout.by_file.contains_key(file))))
    }
}
