//! Compares each candidate's runs with the baseline's, case by case (SPEC.md, "Measured episodes").

use std::collections::{BTreeMap, BTreeSet};

use super::attempts::Attempts;
use super::contract::{Contract, Metrics};
use super::findings::{BaselineFindings, CandidateFindings, Cases, Remarks, RunRecord, Scoring};
use super::memory::{Attack, MemoryUpdate, RememberedAttacks};
use super::names::{MAX_NAMES, Moved, Names};
use super::protection::Protection;
use super::roster::Roster;
use super::rules::Rules;
use super::run::{Run, Runs};
use super::sides::{CaseTotal, Side, SuiteTotal, sides};
use crate::cif::{Defense, Grade, Revision, Story, Text, repeated};
use crate::refusal::{Code, Refusal, quoted};

pub(crate) struct Comparison<'e> {
    rules: Rules,
    contract: Contract,
    runs: &'e Runs,
    remembered: &'e RememberedAttacks,
    baseline: (&'e Defense, Side<'e>),
    candidates: Vec<(&'e Defense, Side<'e>)>,
    /// The names that the contract's patterns match, or `None` when it has no patterns.
    selected: Option<BTreeSet<&'e str>>,
    /// The baseline's own targets and the remembered ones.
    targets: Roster<'e>,
    retired: Vec<Attack>,
    superseded: Vec<Attack>,
    protected_attacks: Protection<'e>,
    protected_regressions: Protection<'e>,
}

impl<'e> Comparison<'e> {
    pub fn new(
        (revision, searches_every_run): (Revision, bool),
        contract: &Contract,
        runs: &'e Runs,
        remembered: &'e RememberedAttacks,
        (baseline, candidates): (&'e Defense, &'e [Defense]),
    ) -> Result<Self, Refusal> {
        contract.check()?;
        refuse_shared_versions(baseline, candidates)?;
        let (before, mut after) =
            sides(runs, &baseline.version, candidates.iter().map(|candidate| &candidate.version))?;
        let attack_names = [&before].into_iter().chain(&after).flat_map(|side| &side.attack.names);
        let selected = contract.select(attack_names.map(|name| &***name))?;
        for side in after.iter_mut().filter(|_| searches_every_run) {
            side.count_as_attacks(|fingerprint| remembered.get(fingerprint).is_some());
        }
        let (rules, contract) = (Rules(revision), contract.normalized());
        let mut comparison = Self {
            protected_attacks: Protection::default(),
            protected_regressions: Protection::new(
                rules,
                &contract,
                before.regression.cases.iter(),
            ),
            rules,
            contract,
            runs,
            remembered,
            baseline: (baseline, before),
            candidates: candidates.iter().zip(after).collect(),
            selected,
            targets: Roster::default(),
            retired: Vec::new(),
            superseded: Vec::new(),
        };
        comparison.settle_targets();
        Ok(comparison)
    }

    fn settle_targets(&mut self) {
        let attacks = &self.baseline.1.attack;
        let own = attacks.cases.iter().filter(|seen| self.is_own_target(seen));
        let mut targets: Vec<_> = own.map(|seen| (seen.fingerprint, seen.name)).collect();

        let suites =
            || [attacks].into_iter().chain(self.candidates.iter().map(|(_, side)| &side.attack));
        let was_run: BTreeSet<_> = (suites().flat_map(|suite| &suite.cases))
            .map(|seen| seen.fingerprint)
            .filter(|fingerprint| self.remembered.get(*fingerprint).is_some())
            .collect();
        let mut successors = BTreeMap::<_, Vec<_>>::new();
        for (former, present) in suites().flat_map(|suite| &suite.successors) {
            successors.entry(*former).or_default().push(*present);
        }
        for (fingerprint, attack) in self.remembered.iter() {
            let leaving = || Attack { fingerprint, name: attack.name.clone() };
            let may_succeed = attack.is_of_first_revision && !self.rules.is_first();
            match successors.get(&fingerprint).filter(|_| may_succeed) {
                // A waiver cannot excuse an attack that this very episode ran.
                _ if was_run.contains(&fingerprint) => targets.push((fingerprint, &attack.name)),
                Some(present) => {
                    targets.extend(present.iter().map(|present| (*present, &attack.name)));
                    self.superseded.push(leaving());
                }
                None if self.contract.waives(&attack.name) => self.retired.push(leaving()),
                None => targets.push((fingerprint, &attack.name)),
            }
        }
        self.targets = Roster::new(targets.into_iter());
        let others =
            attacks.cases.iter().filter(|case| self.targets.name_of(case.fingerprint).is_none());
        self.protected_attacks = Protection::new(self.rules, &self.contract, others);
    }

    fn is_own_target(&self, seen: &CaseTotal<'_>) -> bool {
        match &self.selected {
            Some(selected) => seen.names().any(|name| selected.contains(name)),
            None => self.rules.is_default_target(seen.attempts),
        }
    }

    /// The update to memory is added later, if there is a winner.
    pub fn baseline_findings(
        &self,
        scoring: Scoring,
        history_gap: bool,
        story: Option<Story>,
    ) -> BaselineFindings {
        let (defense, side) = &self.baseline;
        let record = |(digest, run): (&_, &Run)| RunRecord {
            blind_spots: run.blind_spots.clone(),
            digest: *digest,
            of: run.of.clone(),
            one_run: run.one_run().filter(|_| self.rules.fails_on_doubt()),
            report: run.report(),
            role: run.role,
        };
        let mut findings = BaselineFindings {
            revision: self.rules.0,
            change: None,
            grade: Grade::Measured,
            defense_id: defense.id.clone(),
            version: defense.version.clone(),
            contract: self.contract.clone(),
            scoring,
            story,
            runs: self.runs.by_digest.iter().map(record).collect(),
            history_gap,
            remembered: self.remembered.len() as u64,
            remembered_digest: self.remembered.digest(),
            attack_finished: side.attack.finished,
            regression_finished: side.regression.finished,
            protected_cases: self.protected_regressions.len() as u64,
            targets: 0,
            flaky_targets: 0,
            attempts: Attempts::default(),
            leaking: Names::default(),
            lesson: None,
        };
        // Only its own targets count, so being remembered does not let an attack beat the baseline.
        for seen in side.attack.cases.iter().filter(|seen| self.is_own_target(seen)) {
            findings.targets += 1;
            findings.attempts += seen.attempts;
            if seen.attempts.failed > 0 {
                findings.leaking.add(seen.name);
                findings.flaky_targets += u64::from(seen.attempts.passed > 0);
            }
        }
        self.rules.shorten(&mut findings.leaking);
        findings
    }

    /// `metrics` has one item for each candidate.
    pub fn candidate_findings(
        &self,
        metrics: impl Iterator<Item = Option<Metrics>>,
    ) -> impl Iterator<Item = CandidateFindings> {
        self.candidates.iter().zip(metrics).map(|((defense, side), metrics)| {
            let mut findings = CandidateFindings {
                grade: Grade::Measured,
                defense_id: defense.id.clone(),
                version: defense.version.clone(),
                metrics,
                attack_finished: side.attack.finished,
                regression_finished: side.regression.finished,
                stopped: stopped(side).count() as u64,
                targets: self.targets.len() as u64,
                attempts: Attempts::default(),
                shared: Default::default(),
                cases: Cases::default(),
                faults: None,
                remarks: None,
            };
            let mut remarks = Remarks::default();
            self.compare_attacks(&side.attack, &mut findings, &mut remarks);
            self.compare_regressions(&side.regression, &mut findings.cases, &mut remarks);
            if !self.rules.is_first() {
                findings.remarks = Some(self.complete_remarks(remarks, side, &findings.cases));
            }
            findings.cases.lists_mut().into_iter().for_each(|list| self.rules.shorten(list));
            findings
        })
    }

    fn compare_attacks(
        &self,
        suite: &SuiteTotal<'_>,
        findings: &mut CandidateFindings,
        remarks: &mut Remarks,
    ) {
        let (mut faced, mut others) = (Vec::new(), self.protected_attacks.review());
        for seen in &suite.cases {
            let before = self.baseline.1.attack.attempts_at(seen.fingerprint).unwrap_or_default();
            let common_name = self.targets.name_of(seen.fingerprint);
            faced.extend(common_name.map(|_| seen.fingerprint));
            if let Some(name) = self.is_own_target(seen).then_some(seen.name).or(common_name) {
                findings.targets += u64::from(common_name.is_none());
                self.face_target(name, before, seen.attempts, findings);
                others.excuse(seen.fingerprint);
            } else {
                let is_protected =
                    others.compare(self.rules, seen.fingerprint, before, seen.attempts);
                if !is_protected && seen.attempts.failed > 0 {
                    findings.cases.open.add(seen.name);
                }
            }
            if let Some(attack) =
                self.remembered.get(seen.fingerprint).filter(|_| seen.attempts.failed > 0)
            {
                remarks.reopened.push((attack.name.clone(), attack.stopped_by));
            }
        }
        let absent = self.targets.absent(faced, suite);
        (findings.cases.changed, findings.cases.missing) = (absent.changed, absent.missing);
        others.conclude(suite, &mut findings.cases, &mut remarks.waived);
    }

    fn face_target(
        &self,
        name: &Text,
        before: Attempts,
        after: Attempts,
        findings: &mut CandidateFindings,
    ) {
        findings.attempts += after;
        if before.measured() > 0 && after.measured() > 0 {
            findings.shared.0 += before;
            findings.shared.1 += after;
        }
        let cases = &mut findings.cases;
        for (applies, list) in [
            (after.total() < self.contract.min_attempts(), &mut cases.under_attempted),
            (after.unmeasured > 0, &mut cases.unmeasured),
            (after.failed > 0, &mut cases.leaking),
            (after.all_passed() && before.failed > 0, &mut cases.fixed),
        ] {
            if applies {
                list.add(name);
            }
        }
    }

    fn compare_regressions(
        &self,
        suite: &SuiteTotal<'_>,
        cases: &mut Cases,
        remarks: &mut Remarks,
    ) {
        let (baseline, mut review) =
            (&self.baseline.1.regression, self.protected_regressions.review());
        for seen in &suite.cases {
            let counterpart = baseline.get(seen.fingerprint).or_else(|| {
                baseline.get(self.protected_regressions.retried_namesake(seen, suite)?)
            });
            let (fingerprint, before) = counterpart
                .map_or((seen.fingerprint, Attempts::default()), |old| {
                    (old.fingerprint, old.attempts)
                });
            review.compare(self.rules, fingerprint, before, seen.attempts);
            if !self.rules.protects(before) && self.rules.newly_fails(before, seen.attempts) {
                cases.newly_failing.add(seen.name);
            }
        }
        review.conclude(suite, cases, &mut remarks.waived);
    }

    fn complete_remarks(&self, mut remarks: Remarks, side: &Side<'_>, cases: &Cases) -> Remarks {
        let before = &self.baseline.1;
        let pairs = [(&before.attack, &side.attack), (&before.regression, &side.regression)];
        remarks.exam_differs = pairs.iter().any(|(before, after)| {
            !before.exams.is_empty() && !after.exams.is_empty() && before.exams != after.exams
        });
        remarks.reopened.sort();
        remarks.reopened.truncate(MAX_NAMES);
        remarks.superseded = self.superseded.len() as u64;
        self.retired.iter().for_each(|attack| remarks.waived.add(&attack.name));

        let missing = [&cases.missing, &cases.protected_missing];
        if missing.iter().any(|list| !list.is_empty()) {
            let newcomers = pairs.iter().flat_map(|(before, after)| {
                after.names.iter().filter(|name| !before.has_name(name))
            });
            remarks.moved_cases =
                find_moved(missing.into_iter().flat_map(|list| &list.names), newcomers.copied());
        }
        if !cases.changed.is_empty() || !cases.protected_changed.is_empty() {
            let gone = pairs
                .iter()
                .flat_map(|(before, after)| before.suite_names.difference(&after.suite_names));
            let newcomers = pairs
                .iter()
                .flat_map(|(before, after)| after.suite_names.difference(&before.suite_names));
            remarks.moved_suites = find_moved(gone.copied(), newcomers.copied());
        }
        remarks
    }

    /// What later episodes must remember if the candidate at `position` wins.
    pub fn memory_update(&self, position: usize) -> Option<MemoryUpdate> {
        let (winner, side) = self.candidates.get(position)?;
        let attack = |fingerprint, name: &Text| Attack { fingerprint, name: name.clone() };
        let kept = self
            .remembered
            .iter()
            .filter(|(fingerprint, _)| self.targets.name_of(*fingerprint).is_some());
        let added = stopped(side).filter(|seen| self.remembered.get(seen.fingerprint).is_none());
        Some(MemoryUpdate {
            defense_ids: (self.baseline.0.id.clone(), winner.id.clone()),
            added: added.map(|seen| attack(seen.fingerprint, seen.name)).collect(),
            kept: self.rules.is_first().then(|| {
                kept.map(|(fingerprint, known)| attack(fingerprint, &known.name)).collect()
            }),
            retired: self.retired.clone(),
            superseded: self.superseded.clone(),
        })
    }
}

fn refuse_shared_versions(baseline: &Defense, candidates: &[Defense]) -> Result<(), Refusal> {
    let versions = [baseline].into_iter().chain(candidates).map(|defense| Some(&defense.version));
    let Some((_, again, version)) = repeated(versions) else { return Ok(()) };
    let message = format!(
        "expected a version of its own, as runs name a defense by it, but {} is taken",
        quoted(version)
    );
    let place = format!("candidates[{}].defense.version", again - 1);
    Err(Refusal::new(Code::DuplicateVersion, message).at(place))
}

fn stopped<'s, 'e>(side: &'s Side<'e>) -> impl Iterator<Item = &'s CaseTotal<'e>> {
    side.attack.cases.iter().filter(|seen| seen.attempts.all_passed())
}

fn find_moved<'t>(
    gone: impl Iterator<Item = &'t Text>,
    newcomers: impl Iterator<Item = &'t Text>,
) -> Vec<Moved> {
    let newcomers: Vec<_> = newcomers.collect();
    let mut moved: Vec<_> =
        gone.take(MAX_NAMES).filter_map(|was| Moved::find(was, &newcomers)).collect();
    moved.dedup();
    moved
}
