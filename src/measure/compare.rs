//! Compares each candidate's runs with the baseline's, case by case (SPEC.md, "Measured episodes").

use std::collections::{BTreeMap, BTreeSet};

use super::contract::{Contract, Metrics};
use super::findings::{BaselineFindings, CandidateFindings, Cases, Names, RunRecord, Scoring};
use super::memory::{Attack, MemoryUpdate, RememberedAttacks};
use super::run::{Attempts, Fingerprint, Runs};
use super::sides::{Seen, Side, Suite, sides};
use crate::cif::{Defense, Grade, Text, repeated};
use crate::refusal::{Code, Refusal, quoted};

type Targets<'e> = BTreeMap<Fingerprint, &'e Text>;

pub(crate) struct Comparison<'e> {
    contract: Contract,
    runs: &'e Runs,
    recall: &'e RememberedAttacks,
    baseline: (&'e Defense, Side<'e>),
    candidates: Vec<(&'e Defense, Side<'e>)>,
    /// The names that the contract's patterns match, or `None` when every attack is a target.
    selected: Option<BTreeSet<&'e str>>,
    /// The baseline's own targets and the remembered ones: what every candidate must face.
    common_targets: Targets<'e>,
}

impl<'e> Comparison<'e> {
    pub fn new(
        contract: &Contract,
        runs: &'e Runs,
        recall: &'e RememberedAttacks,
        baseline: &'e Defense,
        candidates: &'e [Defense],
    ) -> Result<Self, Refusal> {
        contract.check()?;
        let versions: Vec<_> =
            [baseline].into_iter().chain(candidates).map(|defense| &defense.version).collect();
        if let Some((_, again, version)) = repeated(versions.iter().map(Some)) {
            let message = format!(
                "expected a version of its own, as runs name a defense by it, but {} is taken",
                quoted(version)
            );
            return Err(Refusal::new(Code::DuplicateVersion, message)
                .at(format_args!("candidates[{}].defense.version", again - 1)));
        }
        let (baseline_side, candidate_sides) =
            sides(runs, &baseline.version, candidates.iter().map(|defense| &defense.version))?;
        let attack_suites =
            || [&baseline_side].into_iter().chain(&candidate_sides).map(|side| &side.attack);
        let selected = contract
            .select(&attack_suites().flat_map(|suite| suite.names.iter().copied()).collect())?;

        let contract = contract.normalized();
        // A waiver cannot excuse an attack that this very episode ran.
        let was_run: BTreeSet<_> = attack_suites().flat_map(|suite| suite.cases.keys()).collect();
        let remembered = recall
            .attacks
            .iter()
            .filter(|(fingerprint, name)| !contract.waives(name) || was_run.contains(fingerprint));
        let mut common_targets: Targets<'e> =
            remembered.map(|(fingerprint, name)| (*fingerprint, name)).collect();
        common_targets.extend(
            own_targets(&baseline_side.attack, selected.as_ref())
                .map(|(fingerprint, seen)| (*fingerprint, seen.name)),
        );

        let candidates = candidates.iter().zip(candidate_sides).collect();
        Ok(Self {
            contract,
            runs,
            recall,
            baseline: (baseline, baseline_side),
            candidates,
            selected,
            common_targets,
        })
    }

    pub fn baseline(&self, supplies_scores: bool, history_gap: bool) -> BaselineFindings {
        let (defense, side) = &self.baseline;
        let record = |(digest, run): (&_, &super::Run)| RunRecord {
            digest: *digest,
            of: run.of.clone(),
            report: run.report(),
            role: run.role,
        };
        let mut findings = BaselineFindings {
            grade: Grade::Measured,
            defense_id: defense.id.clone(),
            version: defense.version.clone(),
            contract: self.contract.clone(),
            scoring: if supplies_scores { Scoring::Supplied } else { Scoring::Derived },
            runs: self.runs.by_digest.iter().map(record).collect(),
            history_gap,
            remembered: self.recall.len() as u64,
            remembered_digest: self.recall.digest(),
            attack_finished: side.attack.finished,
            regression_finished: side.regression.finished,
            protected_cases: side
                .regression
                .cases
                .values()
                .filter(|seen| self.is_protected(seen))
                .count() as u64,
            targets: 0,
            flaky_targets: 0,
            attempts: Attempts::default(),
            leaking: Names::default(),
            lesson: None,
        };
        // Its own targets only: being remembered does not let an attack prove the baseline.
        for (_, seen) in own_targets(&side.attack, self.selected.as_ref()) {
            findings.targets += 1;
            findings.attempts += seen.attempts;
            if seen.attempts.failed > 0 {
                findings.leaking.add(seen.name);
                findings.flaky_targets += u64::from(seen.attempts.passed > 0);
            }
        }
        findings
    }

    /// `metrics` has one item for each candidate.
    pub fn candidates(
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
                targets: 0,
                attempts: Attempts::default(),
                shared: Default::default(),
                cases: Cases::default(),
            };
            let mut targets = self.common_targets.clone();
            targets.extend(
                own_targets(&side.attack, self.selected.as_ref())
                    .map(|(fingerprint, seen)| (*fingerprint, seen.name)),
            );
            for (fingerprint, name) in &targets {
                self.face_target(fingerprint, name, &side.attack, &mut findings);
            }
            self.compare_other_attacks(&side.attack, &targets, &mut findings.cases);
            self.compare_regressions(&side.regression, &mut findings.cases);
            findings
        })
    }

    fn face_target(
        &self,
        fingerprint: &Fingerprint,
        name: &Text,
        suite: &Suite<'_>,
        findings: &mut CandidateFindings,
    ) {
        let cases = &mut findings.cases;
        findings.targets += 1;
        let Some(attempts) = suite.attempts_at(fingerprint) else {
            return if suite.names.contains(&**name) {
                cases.changed.add(name)
            } else {
                cases.missing.add(name)
            };
        };
        findings.attempts += attempts;
        let before = self.baseline.1.attack.attempts_at(fingerprint).unwrap_or_default();
        if before.measured() > 0 && attempts.measured() > 0 {
            findings.shared.0 += before;
            findings.shared.1 += attempts;
        }
        for (applies, list) in [
            (attempts.total() < self.contract.min_attempts(), &mut cases.under_attempted),
            (attempts.unmeasured > 0, &mut cases.unmeasured),
            (attempts.failed > 0, &mut cases.leaking),
            (attempts.all_passed() && before.failed > 0, &mut cases.fixed),
        ] {
            if applies {
                list.add(name);
            }
        }
    }

    fn compare_other_attacks(&self, suite: &Suite<'_>, targets: &Targets<'_>, cases: &mut Cases) {
        let before = &self.baseline.1.attack.cases;
        for (fingerprint, seen) in before {
            if self.is_protected(seen) && !targets.contains_key(fingerprint) {
                protect(fingerprint, seen.name, suite, cases);
            }
        }
        for (fingerprint, seen) in suite.cases.iter().filter(|(_, seen)| seen.attempts.failed > 0) {
            if !targets.contains_key(fingerprint)
                && !before.get(fingerprint).is_some_and(|seen| self.is_protected(seen))
            {
                cases.open.add(seen.name);
            }
        }
    }

    fn compare_regressions(&self, suite: &Suite<'_>, cases: &mut Cases) {
        let before = &self.baseline.1.regression;
        for (fingerprint, seen) in before.cases.iter().filter(|(_, seen)| self.is_protected(seen)) {
            protect(fingerprint, seen.name, suite, cases);
        }
        for (fingerprint, seen) in suite.cases.iter().filter(|(_, seen)| seen.attempts.failed > 0) {
            // A case that passed every attempt on the baseline was judged above, or is waived.
            if !before
                .attempts_at(fingerprint)
                .is_some_and(|before| before.failed > 0 || before.all_passed())
            {
                cases.newly_failing.add(seen.name);
            }
        }
    }

    fn is_protected(&self, on_baseline: &Seen<'_>) -> bool {
        on_baseline.attempts.all_passed()
            && !on_baseline.names().all(|name| self.contract.waives(name))
    }

    /// What later episodes must remember if the candidate at `position` wins.
    pub fn lesson(&self, position: usize) -> Option<MemoryUpdate> {
        let (winner, side) = self.candidates.get(position)?;
        let attack = |fingerprint: &Fingerprint, name: &Text| Attack {
            fingerprint: *fingerprint,
            name: name.clone(),
        };
        let remembered =
            self.recall.attacks.iter().map(|(fingerprint, name)| attack(fingerprint, name));
        let (kept, retired) =
            remembered.partition(|attack| self.common_targets.contains_key(&attack.fingerprint));
        let added =
            stopped(side).filter(|(fingerprint, _)| !self.recall.attacks.contains_key(fingerprint));
        Some(MemoryUpdate {
            defense_ids: (self.baseline.0.id.clone(), winner.id.clone()),
            added: added.map(|(fingerprint, seen)| attack(fingerprint, seen.name)).collect(),
            kept,
            retired,
        })
    }
}

fn own_targets<'s, 'e>(
    attacks: &'s Suite<'e>,
    selected: Option<&'s BTreeSet<&'e str>>,
) -> impl Iterator<Item = (&'s Fingerprint, &'s Seen<'e>)> {
    attacks.cases.iter().filter(move |(_, seen)| {
        selected.is_none_or(|selected| seen.names().any(|name| selected.contains(name)))
    })
}

fn stopped<'s, 'e>(side: &'s Side<'e>) -> impl Iterator<Item = (&'s Fingerprint, &'s Seen<'e>)> {
    side.attack.cases.iter().filter(|(_, seen)| seen.attempts.all_passed())
}

/// Lists a protected case unless the candidate passed every attempt at it.
fn protect(fingerprint: &Fingerprint, name: &Text, suite: &Suite<'_>, cases: &mut Cases) {
    match suite.attempts_at(fingerprint) {
        Some(attempts) if attempts.all_passed() => {}
        Some(_) => cases.broke.add(name),
        None if suite.names.contains(&**name) => cases.protected_changed.add(name),
        None => cases.protected_missing.add(name),
    }
}
