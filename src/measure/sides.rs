//! Adds an episode's runs up into what is known about each defense.

use std::collections::{BTreeMap, BTreeSet};

use super::run::{Attempts, Fingerprint, Role, Run, Runs};
use crate::cif::Text;
use crate::json::Digest;
use crate::refusal::{Code, Refusal, quoted};

/// One case over all the runs of a suite.
pub(super) struct Seen<'r> {
    /// The first of its names, in order.
    pub name: &'r Text,
    /// Cases with one fingerprint are one case, whatever they are called.
    other_names: BTreeSet<&'r Text>,
    pub attempts: Attempts,
}

impl<'r> Seen<'r> {
    fn new(name: &'r Text) -> Self {
        Self { name, other_names: BTreeSet::new(), attempts: Attempts::default() }
    }

    fn also_called(&mut self, name: &'r Text) {
        if name != self.name {
            self.other_names.insert(name.max(self.name));
            self.name = name.min(self.name);
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &'r str> {
        [self.name].into_iter().chain(self.other_names.iter().copied()).map(|name| &**name)
    }
}

/// All runs of one role and one version.
#[derive(Default)]
pub(super) struct Suite<'r> {
    /// False when there is no run at all.
    pub finished: bool,
    pub cases: BTreeMap<Fingerprint, Seen<'r>>,
    pub names: BTreeSet<&'r str>,
}

impl<'r> Suite<'r> {
    fn add_up(runs: &[(&Digest, &'r Run)]) -> Self {
        let mut suite = Self {
            finished: !runs.is_empty() && runs.iter().all(|(_, run)| run.finished),
            ..Self::default()
        };
        // Readings of one report are not more attempts. Where they differ, the larger count stands,
        // so no failure is lost.
        let mut by_report: BTreeMap<(Digest, Fingerprint), Attempts> = BTreeMap::new();
        for (digest, run) in runs {
            let mut reading: BTreeMap<Fingerprint, Attempts> = BTreeMap::new();
            for case in &run.cases {
                *reading.entry(case.fingerprint()).or_default() += case.attempts();
                suite
                    .cases
                    .entry(case.fingerprint())
                    .or_insert_with(|| Seen::new(&case.name))
                    .also_called(&case.name);
                suite.names.insert(&case.name);
            }
            for (fingerprint, attempts) in reading {
                let counted =
                    by_report.entry((run.report().unwrap_or(**digest), fingerprint)).or_default();
                *counted = counted.most(attempts);
            }
        }
        for ((_, fingerprint), attempts) in by_report {
            suite.cases.entry(fingerprint).and_modify(|seen| seen.attempts += attempts);
        }
        suite
    }

    pub fn attempts_at(&self, fingerprint: &Fingerprint) -> Option<Attempts> {
        self.cases.get(fingerprint).map(|seen| seen.attempts)
    }
}

pub(super) struct Side<'r> {
    pub attack: Suite<'r>,
    pub regression: Suite<'r>,
}

/// The baseline's side and each candidate's. A run of any other version is refused.
pub(super) fn sides<'r>(
    runs: &'r Runs,
    baseline: &'r Text,
    candidates: impl Iterator<Item = &'r Text> + Clone,
) -> Result<(Side<'r>, Vec<Side<'r>>), Refusal> {
    let versions: Vec<_> = [baseline].into_iter().chain(candidates.clone()).collect();
    let mut grouped: BTreeMap<(&Text, Role), Vec<_>> = BTreeMap::new();
    for (digest, run) in &runs.by_digest {
        if !versions.contains(&&run.of) {
            let known: Vec<_> =
                versions.iter().take(super::MAX_NAMES).map(|version| quoted(version)).collect();
            let message = format!(
                "expected a run of {}, found one of {}",
                known.join(" or "),
                quoted(&run.of)
            );
            return Err(Refusal::new(Code::UnknownVersion, message).at("runs"));
        }
        grouped.entry((&run.of, run.role)).or_default().push((digest, run));
    }
    let suite = |version, role| {
        Suite::add_up(grouped.get(&(version, role)).map(Vec::as_slice).unwrap_or_default())
    };
    let side = |version| Side {
        attack: suite(version, Role::Attack),
        regression: suite(version, Role::Regression),
    };
    Ok((side(baseline), candidates.map(side).collect()))
}
