//! The warnings that a decision gets from what came before it.

use std::collections::{BTreeMap, BTreeSet};

use super::warnings::{Warn, Warning, WarningCode, about_the_runs, about_the_winner};
use crate::cif::{Entry, Record, Revision, Text, Verdict};
use crate::json::Digest;
use crate::judge::VerifiedEvidence;
use crate::ledger::History;
use crate::measure::Measurement;
use crate::refusal::quoted;

const SUSPICIOUS_STREAK: u64 = 3;

/// What a history says about each scenario. Half a hash is key enough: this only feeds warnings.
#[derive(Clone, Debug, Default)]
pub(crate) struct Precedents {
    /// Rejections since the last promotion. An inconclusive attempt neither adds to it nor ends it.
    streaks: BTreeMap<u128, u64>,
    rejected_defenses: BTreeSet<(u128, u128)>,
    /// Scenarios with a rejection that came without its evidence.
    bare_rejections: BTreeSet<u128>,
    contracts: BTreeMap<u128, u128>,
}

impl Precedents {
    pub fn note(&mut self, entry: &Entry, decision: Option<&VerifiedEvidence>) {
        let scenario = entry.scenario_id.first_half();
        match entry.verdict {
            Verdict::Rejected => *self.streaks.entry(scenario).or_default() += 1,
            Verdict::Promoted => drop(self.streaks.remove(&scenario)),
            Verdict::Inconclusive => {}
        }
        let Some(decision) = decision else {
            return self
                .bare_rejections
                .extend((entry.verdict == Verdict::Rejected).then_some(scenario));
        };
        let rejected =
            decision.evidence().candidates.iter().filter(|record| record.rejected_reason.is_some());
        self.rejected_defenses
            .extend(rejected.map(|record| (scenario, record.defense_hash.first_half())));
        if let Some(measurement) = decision.measurement() {
            self.contracts.insert(scenario, contract_key(measurement));
        }
    }

    /// Gives all the warnings of a decision that comes after `history` and all that was noted.
    ///
    /// `baseline_id` is the episode's own, where that is at hand. Reported evidence seals none.
    pub fn warnings(
        &self,
        decision: &VerifiedEvidence,
        history: &History,
        baseline_id: Option<&Text>,
    ) -> Vec<Warning> {
        let mut warnings = Vec::new();
        let mut warn = |code, message| warnings.push(Warning { code, message });
        let evidence = decision.evidence();
        let scenario = evidence.scenario_id.first_half();
        if let Some(winner) = evidence.outcome().winner() {
            about_the_winner(evidence, winner, &mut warn);
            self.about_earlier_attempts(scenario, winner, &mut warn);
            if let Some(index) = history.first_bare_promotion {
                let message = format!(
                    "Promotion {index} came without its evidence, so any attacks that it stopped are forgotten."
                );
                warn(WarningCode::EvidenceMissing, message);
            }
        }
        if let Some(measurement) = decision.measurement() {
            if self.contracts.get(&scenario).is_some_and(|last| *last != contract_key(measurement))
            {
                let message =
                    "The contract is not that of the last measured attempt at this scenario.";
                warn(WarningCode::ContractChanged, message.into());
            }
            about_the_runs(evidence, measurement, &mut warn);
        }
        // The harness tries every remembered attack, whichever defense it is remembered for.
        if !history.memory.is_empty() && decision.revision() != Some(Revision::Fourth) {
            let traced = || history.promotions.id_of(evidence.baseline_hash);
            about_memory(
                decision,
                history,
                baseline_id.or(decision.baseline_id()).or_else(traced),
                &mut warn,
            );
        }
        warnings
    }

    fn about_earlier_attempts(&self, scenario: u128, winner: &Record, warn: Warn<'_>) {
        if self.rejected_defenses.contains(&(scenario, winner.defense_hash.first_half())) {
            let message = "The history rejected this same defense for this scenario: the result may be flaky or re-rolled.";
            warn(WarningCode::EarlierRejected, message.into());
        } else if self.bare_rejections.contains(&scenario) {
            let message = "The history has a rejection for this scenario without its evidence, which may be of this same defense.";
            warn(WarningCode::EarlierRejected, message.into());
        }
        if let Some(streak) =
            self.streaks.get(&scenario).filter(|streak| **streak >= SUSPICIOUS_STREAK)
        {
            let message = format!(
                "This comes after {streak} rejections in a row for this scenario: the fix may be fitted to the checks."
            );
            warn(WarningCode::RepeatedAttempts, message);
        }
    }
}

/// The history remembers some attacks, for this defense or for another.
fn about_memory(
    decision: &VerifiedEvidence,
    history: &History,
    baseline_id: Option<&Text>,
    warn: Warn<'_>,
) {
    let Some(baseline_id) = baseline_id else {
        let message = "A reported decision does not seal whose it is, so it may have passed over attacks that the history remembers.";
        return warn(WarningCode::MemoryIgnored, message.into());
    };
    if !history.knows(baseline_id) {
        let message = format!(
            "No promotion names the defense {}, and the history remembers attacks under other ids. If it was renamed, those attacks were not tried.",
            quoted(baseline_id)
        );
        warn(WarningCode::NewDefense, message);
    }
    let faced = Some(history.memory.of(baseline_id))
        .filter(|remembered| {
            decision
                .measurement()
                .is_some_and(|sealed| sealed.baseline.remembered_digest == remembered.digest())
        })
        .unwrap_or_default();
    let ids = [baseline_id].into_iter().chain(decision.winner_name().map(|(id, _)| id));
    for id in ids.collect::<BTreeSet<_>>() {
        let remembered = history.memory.of(id);
        let is_faced = remembered.digest() == faced.digest();
        let untried = remembered
            .iter()
            .take_while(|_| !is_faced)
            .filter(|(fingerprint, _)| faced.get(*fingerprint).is_none())
            .count();
        if untried > 0 {
            let message = format!(
                "This {} decision passes over attacks that are remembered for {}: {untried}. They may be open again.",
                decision.grade(),
                quoted(id)
            );
            warn(WarningCode::MemoryIgnored, message);
        }
    }
}

fn contract_key(measurement: &Measurement) -> u128 {
    Digest::of(&measurement.baseline.contract).first_half()
}
