//! Adds an episode's runs up into what is known about each defense.

use std::collections::{BTreeMap, BTreeSet};

use super::attempts::Attempts;
use super::fingerprint::Fingerprint;
use super::names::MAX_NAMES;
use super::run::{Role, Run, Runs};
use crate::cif::Text;
use crate::json::Digest;
use crate::refusal::{Code, Refusal, quoted};

/// One case over all the runs of a suite.
#[derive(Clone)]
pub(super) struct CaseTotal<'r> {
    pub fingerprint: Fingerprint,
    /// The first of its names, in order.
    pub name: &'r Text,
    /// Cases with one fingerprint are one case, whatever they are called.
    other_names: Box<[&'r Text]>,
    pub attempts: Attempts,
}

impl<'r> CaseTotal<'r> {
    pub fn names(&self) -> impl Iterator<Item = &'r str> {
        [self.name].into_iter().chain(self.other_names.iter().copied()).map(|name| &**name)
    }
}

/// All runs of one role and one version.
#[derive(Default)]
pub(super) struct SuiteTotal<'r> {
    /// This is false when there is no run at all.
    pub finished: bool,
    /// They are in the order of their fingerprints.
    pub cases: Vec<CaseTotal<'r>>,
    /// They are sorted and distinct.
    pub names: Vec<&'r Text>,
    pub exams: BTreeSet<Option<&'r Text>>,
    pub suite_names: BTreeSet<&'r Text>,
    /// Each former fingerprint, with the present one.
    pub successors: Vec<(Fingerprint, Fingerprint)>,
}

/// One case of one run. Rows sort so that those to be added up lie together.
struct Row<'r> {
    fingerprint: Fingerprint,
    report: usize,
    run: usize,
    case: &'r super::Case,
}

impl<'r> SuiteTotal<'r> {
    pub fn add_up(runs: &[(&Digest, &'r Run)]) -> Self {
        let finished = !runs.is_empty() && runs.iter().all(|(_, run)| run.finished);
        let (mut suite, mut rows, mut reports) =
            (Self { finished, ..Self::default() }, Vec::new(), BTreeMap::new());
        for (position, (digest, run)) in runs.iter().enumerate() {
            let report = *reports.entry(run.report().unwrap_or(**digest)).or_insert(position);
            rows.extend(run.cases.iter().map(|case| Row {
                fingerprint: case.fingerprint(),
                report,
                run: position,
                case,
            }));
            suite.names.extend(run.cases.iter().map(|case| &case.name));
            suite.exams.insert(run.exam.as_ref());
            suite
                .suite_names
                .extend(run.source.iter().flat_map(|source| source.suites.iter().flatten()));
            suite.successors.extend(
                run.cases.iter().filter_map(|case| Some((case.formerly?, case.fingerprint()))),
            );
        }
        suite.names.sort();
        suite.names.dedup();
        rows.sort_unstable_by_key(|row| (row.fingerprint, row.report, row.run));
        let cases = rows.chunk_by(|left, right| left.fingerprint == right.fingerprint);
        Self { cases: cases.filter_map(add_up_case).collect(), ..suite }
    }

    pub fn get(&self, fingerprint: Fingerprint) -> Option<&CaseTotal<'r>> {
        self.cases.get(self.cases.binary_search_by_key(&fingerprint, |case| case.fingerprint).ok()?)
    }

    pub fn attempts_at(&self, fingerprint: Fingerprint) -> Option<Attempts> {
        self.get(fingerprint).map(|seen| seen.attempts)
    }

    pub fn has_name(&self, name: &Text) -> bool {
        self.names.binary_search(&name).is_ok()
    }
}

fn add_up_case<'r>(rows: &[Row<'r>]) -> Option<CaseTotal<'r>> {
    let mut attempts = Attempts::default();
    for report in rows.chunk_by(|left, right| left.report == right.report) {
        // Readings of one report are not more attempts. Where they differ, the larger count stands.
        let readings = report.chunk_by(|left, right| left.run == right.run).map(|reading| {
            let mut sum = Attempts::default();
            reading.iter().for_each(|row| sum += row.case.attempts());
            sum
        });
        attempts += readings.fold(Attempts::default(), Attempts::most);
    }
    let name = rows.iter().map(|row| &row.case.name).min()?;
    let others =
        rows.iter().map(|row| &row.case.name).filter(|other| rows.len() > 1 && *other != name);
    Some(CaseTotal {
        fingerprint: rows.first()?.fingerprint,
        name,
        other_names: others.collect(),
        attempts,
    })
}

pub(super) struct Side<'r> {
    pub attack: SuiteTotal<'r>,
    pub regression: SuiteTotal<'r>,
}

impl Side<'_> {
    /// Takes these regression cases for attacks too, unless the attack runs have them already.
    pub fn count_as_attacks(&mut self, is_attack: impl Fn(Fingerprint) -> bool) {
        let is_wanted = |seen: &&CaseTotal<'_>| {
            is_attack(seen.fingerprint) && self.attack.get(seen.fingerprint).is_none()
        };
        let moved: Vec<_> = self.regression.cases.iter().filter(is_wanted).cloned().collect();
        self.attack.cases.extend(moved);
        self.attack.cases.sort_by_key(|seen| seen.fingerprint);
    }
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
                versions.iter().take(MAX_NAMES).map(|version| quoted(version)).collect();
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
        SuiteTotal::add_up(grouped.get(&(version, role)).map(Vec::as_slice).unwrap_or_default())
    };
    let side = |version| Side {
        attack: suite(version, Role::Attack),
        regression: suite(version, Role::Regression),
    };
    Ok((side(baseline), candidates.map(side).collect()))
}
