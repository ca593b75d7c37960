//! Reasons to look twice at a decision, from its evidence and from what came before it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use crate::cif::{Entry, Evidence, Record, Verdict};
use crate::json::Digest;
use crate::judge::VerifiedEvidence;
use crate::measure::Measurement;
use crate::named_enum::named_enum;
use crate::refusal::quoted;

const SUSPICIOUS_STREAK: u64 = 3;
const SIGNIFICANCE: f64 = 0.05;
/// The rounding of three decimal inputs and one sum, in units of the last place.
const ROUNDING_ULPS: f64 = 4.0;

named_enum! {
    enum WarningCode {
        DefenseUnchanged = "DEFENSE_UNCHANGED",
        ScoreContradicts = "SCORE_CONTRADICTS",
        MarginByRounding = "MARGIN_BY_ROUNDING",
        Tie = "TIE",
        EarlierRejected = "EARLIER_REJECTED",
        RepeatedAttempts = "REPEATED_ATTEMPTS",
        ContractChanged = "CONTRACT_CHANGED",
        SameReport = "SAME_REPORT",
        CouldBeLuck = "COULD_BE_LUCK",
    }
}

/// A reason to look twice at a decision. It never changes the verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Warning {
    code: WarningCode,
    message: String,
}

impl Warning {
    /// A stable name, such as `TIE`.
    pub fn code(&self) -> &'static str {
        self.code.as_str()
    }

    /// What was noticed, for people.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.code, self.message)
    }
}

/// What a history says about each scenario. Half a hash is key enough: this only feeds warnings.
#[derive(Clone, Debug, Default)]
pub(crate) struct Precedents {
    /// Rejections since the last promotion. An inconclusive attempt neither adds to it nor ends it.
    streaks: BTreeMap<u128, u64>,
    rejected_defenses: BTreeSet<(u128, u128)>,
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
        let Some(decision) = decision else { return };
        let rejected =
            decision.evidence().candidates.iter().filter(|record| record.rejected_reason.is_some());
        self.rejected_defenses
            .extend(rejected.map(|record| (scenario, record.defense_hash.first_half())));
        if let Some(measurement) = decision.measurement() {
            self.contracts.insert(scenario, contract_key(measurement));
        }
    }

    /// For a decision that comes after all that was noted.
    pub fn warnings(&self, decision: &VerifiedEvidence) -> Vec<Warning> {
        let mut warnings = Vec::new();
        let mut warn = |code, message| warnings.push(Warning { code, message });
        let evidence = decision.evidence();
        let scenario = evidence.scenario_id.first_half();
        if let Some(winner) = evidence.outcome().winner() {
            about_the_winner(evidence, winner, &mut warn);
            if self.rejected_defenses.contains(&(scenario, winner.defense_hash.first_half())) {
                warn(WarningCode::EarlierRejected, "The history rejected this same defense for this scenario: the result may be flaky or re-rolled.".into());
            }
            if let Some(streak) =
                self.streaks.get(&scenario).filter(|streak| **streak >= SUSPICIOUS_STREAK)
            {
                warn(
                    WarningCode::RepeatedAttempts,
                    format!(
                        "This comes after {streak} rejections in a row for this scenario: the fix may be fitted to the checks."
                    ),
                );
            }
        }
        if let Some(measurement) = decision.measurement() {
            if self.contracts.get(&scenario).is_some_and(|last| *last != contract_key(measurement))
            {
                warn(
                    WarningCode::ContractChanged,
                    "The contract is not that of the last measured attempt at this scenario."
                        .into(),
                );
            }
            about_the_runs(evidence, measurement, &mut warn);
        }
        warnings
    }
}

fn contract_key(measurement: &Measurement) -> u128 {
    Digest::of(&measurement.baseline.contract).first_half()
}

fn about_the_winner(
    evidence: &Evidence,
    winner: &Record,
    warn: &mut impl FnMut(WarningCode, String),
) {
    if winner.defense_hash == evidence.baseline_hash {
        warn(
            WarningCode::DefenseUnchanged,
            "The winner's defense is the baseline itself, which the same attack got through."
                .into(),
        );
    }
    let before = evidence.baseline_replay.security_score;
    if let Some(after) =
        winner.replay.as_ref().map(|replay| replay.security_score).filter(|after| *after < before)
    {
        warn(
            WarningCode::ScoreContradicts,
            format!("The winner's securityScore is {after}, lower than the baseline's {before}."),
        );
    }
    let [fitness, baseline] =
        [winner.fitness, evidence.baseline_fitness].map(Option::unwrap_or_default);
    let margin = evidence.policy.required_fitness_margin;
    let lead = fitness.get() - (baseline.get() + margin.get());
    if lead <= ROUNDING_ULPS * f64::EPSILON * baseline.get().abs().max(margin.get()) {
        warn(
            WarningCode::MarginByRounding,
            format!(
                "Fitness {fitness} exceeds {baseline} + {margin} only by floating-point error."
            ),
        );
    }
    let ties =
        |record: &&Record| record.rejected_reason.is_none() && record.fitness == winner.fitness;
    if let Some(rival) = evidence.candidates.iter().filter(ties).nth(1) {
        warn(
            WarningCode::Tie,
            format!(
                "The winner came first, and that is all: {} has the same fitness, {fitness}.",
                quoted(&rival.candidate_id)
            ),
        );
    }
}

fn about_the_runs(
    evidence: &Evidence,
    measurement: &Measurement,
    warn: &mut impl FnMut(WarningCode, String),
) {
    let mut first_use = BTreeMap::new();
    let shared = measurement.baseline.runs.iter().find_map(|run| {
        let first = *first_use.entry(run.report?).or_insert(&run.of);
        (*first != run.of).then_some((first, &run.of))
    });
    if let Some((first, second)) = shared {
        warn(
            WarningCode::SameReport,
            format!(
                "One report was read for two defenses, {} and {}.",
                quoted(first),
                quoted(second)
            ),
        );
    }
    let winner =
        measurement.winner(evidence.outcome()).filter(|_| measurement.baseline.flaky_targets > 0);
    if let Some(p) = winner.map(|winner| winner.p_value()).filter(|p| *p > SIGNIFICANCE) {
        warn(
            WarningCode::CouldBeLuck,
            format!(
                "The baseline sometimes stops these attacks too, and p is {p}. Run more attempts, and set maxPValue."
            ),
        );
    }
}
