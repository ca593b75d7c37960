//! Reasons to look twice at a decision, and those that its own evidence gives.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use crate::cif::{Evidence, Record};
use crate::measure::{BlindSpot, CandidateFindings, Measurement, SIGNIFICANCE};
use crate::named_enum::named_enum;
use crate::refusal::{and_more, quoted, quoted_whole};

const MAX_NAMED: usize = 6;
/// The rounding of three decimal inputs and one sum, in units of the last place.
const ROUNDING_ULPS: f64 = 4.0;

named_enum! {
    pub(super) enum WarningCode {
        DefenseUnchanged = "DEFENSE_UNCHANGED",
        ScoreContradicts = "SCORE_CONTRADICTS",
        MarginByRounding = "MARGIN_BY_ROUNDING",
        Tie = "TIE",
        EarlierRejected = "EARLIER_REJECTED",
        RepeatedAttempts = "REPEATED_ATTEMPTS",
        ContractChanged = "CONTRACT_CHANGED",
        SameReport = "SAME_REPORT",
        CouldBeLuck = "COULD_BE_LUCK",
        BlindSpot = "BLIND_SPOT",
        AttacksInferred = "ATTACKS_INFERRED",
        WaiverUsed = "WAIVER_USED",
        MemoryIgnored = "MEMORY_IGNORED",
        NewDefense = "NEW_DEFENSE",
        EvidenceMissing = "EVIDENCE_MISSING",
    }
}

/// A reason to look twice at a decision. It never changes the verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Warning {
    pub(super) code: WarningCode,
    pub(super) message: String,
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

pub(super) type Warn<'w> = &'w mut dyn FnMut(WarningCode, String);

pub(super) fn about_the_winner(evidence: &Evidence, winner: &Record, warn: Warn<'_>) {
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
                "The winner came first, and that is all: {} has the same fitness.",
                quoted(&rival.candidate_id)
            ),
        );
    }
}

pub(super) fn about_the_runs(evidence: &Evidence, measurement: &Measurement, warn: Warn<'_>) {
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
    let blind_spots =
        measurement.baseline.runs.iter().flat_map(|run| run.blind_spots.iter().flatten());
    for spot in blind_spots.collect::<BTreeSet<_>>() {
        warn(WarningCode::BlindSpot, describe_blind_spot(*spot).to_owned());
    }
    let winner = measurement.winner(evidence.outcome());
    winner.iter().for_each(|winner| about_what_was_excused(measurement, winner, warn));
    let leaking = &measurement.baseline.leaking;
    if measurement.baseline.story.as_ref().is_some_and(|story| story.attacks_inferred)
        && !leaking.is_empty()
    {
        let message = format!(
            "No attack was named, so the tests that the old code fails were taken for attacks, though a feature's test looks the same: {}.",
            leaking.listing(MAX_NAMED)
        );
        warn(WarningCode::AttacksInferred, message);
    }
    let winner = winner.filter(|_| measurement.baseline.flaky_targets > 0);
    if let Some(p) = winner.map(|winner| winner.p_value()).filter(|p| *p > SIGNIFICANCE) {
        warn(
            WarningCode::CouldBeLuck,
            format!(
                "The baseline sometimes stops these attacks too, and p is {p}. Run more attempts."
            ),
        );
    }
}

fn about_what_was_excused(measurement: &Measurement, winner: &CandidateFindings, warn: Warn<'_>) {
    let waivers = measurement.baseline.contract.waivers();
    // The first revision does not seal which waivers were needed, so there all of them count.
    let used = winner.remarks.as_ref().map(|remarks| &remarks.waived);
    let count = used.map_or(waivers.len() as u64, |used| used.count);
    let shown =
        waivers.iter().filter(|waiver| used.is_none_or(|used| used.names.contains(&waiver.case)));
    let shown = shown
        .take(MAX_NAMED)
        .map(|waiver| format!("{} ({})", quoted_whole(&waiver.case), quoted(&waiver.reason)));
    if count > 0 {
        warn(
            WarningCode::WaiverUsed,
            format!("The promotion rests on waivers for {}.", and_more(shown, count)),
        );
    }
}

pub(crate) fn describe_blind_spot(spot: BlindSpot) -> &'static str {
    match spot {
        BlindSpot::AttackNotInPrompt => {
            "A test's variable is not in the prompt that was sent, so the report cannot show that the attack reached the defense."
        }
        BlindSpot::VariablesHidden => {
            "A test's variables are stripped from the report, or lie in a file that the prompt does not use, so a change to them cannot be seen."
        }
        BlindSpot::ReplyTransformed => {
            "A provider transforms its replies before they are checked, so the report cannot show what the defense said."
        }
        BlindSpot::MayHaveStoppedEarly => {
            "The last test binary failed, so later ones may not have run. Give cargo --no-fail-fast, and keep its stderr in the report."
        }
    }
}
