//! The explanation that comes with a decision.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::advice::{Advice, MAX_NAMED, advise};
use super::{Warning, inert};
use crate::cif::{Grade, Outcome, Reason, Record, Rejection};
use crate::guard::Proof;
use crate::judge::{Gaps, Grounds, VerifiedEvidence};
use crate::measure::Lister;
use crate::refusal::{clip, quoted, quoted_whole};

/// Candidates that get a note of their own, besides the winner and the first to fail each gate.
pub(crate) const MAX_EXPLAINED: usize = 12;
const MAX_ID_CHARS: usize = 80;

/// Why the verdict fell. It is outside the seal.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Explanation {
    /// It starts with the verdict.
    pub summary: String,
    /// In input order. A long list is cut; the evidence has every candidate's `rejectedReason`.
    pub candidates: Vec<Note>,
    /// Where the observations came from.
    pub grade: Grade,
    /// Something to know about the session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<&'static str>,
    /// How many candidates have no note, by what became of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omitted: Option<BTreeMap<&'static str, usize>>,
    /// Reasons to look twice. They never change a verdict.
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Note {
    pub candidate_id: String,
    /// The gate where it stopped. Absent if it passed them all.
    #[serde(skip_serializing_if = "Option::is_none")]
    gate: Option<&'static str>,
    /// Its position among the candidates, from 0.
    pub index: usize,
    /// What to do next.
    pub next: &'static str,
    /// WINNER, OUTSCORED, or its `rejectedReason`.
    pub outcome: &'static str,
    /// The values that decided it.
    pub why: String,
}

pub(super) fn gate_name(rejection: Rejection) -> &'static str {
    match rejection {
        Rejection::Impact => "impact",
        Rejection::Replay => "replay",
        Rejection::NotNeutralized => "neutralized",
        Rejection::Regression => "regression",
        Rejection::NoImprovement => "fitness",
    }
}

pub(super) const WINNER: &str = "WINNER";

pub(super) fn fate(outcome: Outcome<'_>, position: usize, record: &Record) -> &'static str {
    match (record.rejected_reason, outcome) {
        (Some(rejection), _) => rejection.as_str(),
        (None, Outcome::Promoted { position: best, .. }) if best == position => WINNER,
        (None, _) => "OUTSCORED",
    }
}

impl Explanation {
    /// `gaps` has an item for each candidate, or none for a stored decision.
    pub fn new(decision: &VerifiedEvidence, gaps: &[Gaps], warnings: Vec<Warning>) -> Self {
        Self::listing_with(decision, gaps, warnings, &|names| names.listing(MAX_NAMED))
    }

    pub(super) fn listing_with(
        decision: &VerifiedEvidence,
        gaps: &[Gaps],
        warnings: Vec<Warning>,
        list: Lister<'_>,
    ) -> Self {
        let outcome = decision.evidence().outcome();
        let (mut candidates, mut omitted) = (Vec::<Note>::new(), BTreeMap::new());
        for (index, record) in decision.evidence().candidates.iter().enumerate() {
            let fate = fate(outcome, index, record);
            if index >= MAX_EXPLAINED && candidates.iter().any(|note| note.outcome == fate) {
                *omitted.entry(fate).or_default() += 1;
                continue;
            }
            let Advice { why, next } = advise(decision, index, record, gaps.get(index), list);
            let candidate_id = clip(&record.candidate_id, MAX_ID_CHARS).into_owned();
            candidates.push(Note {
                candidate_id,
                index,
                outcome: fate,
                gate: record.rejected_reason.map(gate_name),
                why,
                next,
            });
        }
        let omitted = (!omitted.is_empty()).then_some(omitted);
        Self {
            summary: summarize(decision),
            grade: decision.grade(),
            candidates,
            note: None,
            omitted,
            warnings,
        }
    }

    pub(super) fn omissions(&self) -> Option<String> {
        let counts: Vec<_> =
            self.omitted.as_ref()?.iter().map(|(fate, count)| format!("{count} {fate}")).collect();
        Some(format!("Candidates without a note: {}.", counts.join(", ")))
    }
}

/// Says how much the winner was seen to stop, and no more.
fn width(decision: &VerifiedEvidence) -> String {
    let measurement = match decision.grounds() {
        Grounds::Reported => return "this one scenario only".to_owned(),
        Grounds::Proven(_) => return "every input within the stated bounds".to_owned(),
        Grounds::Measured(measurement) => measurement,
    };
    let fixed =
        measurement.winner(decision.evidence().outcome()).map_or(0, |own| own.cases.fixed.count);
    let variants = measurement.baseline.change.iter().flat_map(|change| {
        let of_samples = change.variants.iter().map(|own| own.tried.saturating_sub(own.missed));
        change.attacks.iter().map(|attack| attack.stopped).chain(of_samples)
    });
    match (fixed, variants.fold(0, u64::saturating_add)) {
        (0, 0) => "lower rates on these cases only".to_owned(),
        (1, 0) => "this one case only".to_owned(),
        (cases, 0) => format!("these {cases} cases only"),
        (_, variants) => format!("the attack's cases, and {variants} of their variants"),
    }
}

fn summarize(decision: &VerifiedEvidence) -> String {
    let evidence = decision.evidence();
    let mut summary = String::with_capacity(256);
    let mut say = |parts: &[&str]| parts.iter().for_each(|part| summary.push_str(part));
    match evidence.outcome() {
        Outcome::Promoted { winner, .. } => say(&[
            "PROMOTED: ",
            &quoted(&winner.candidate_id),
            " passed every gate. Evidence: ",
            &width(decision),
            ".",
        ]),
        Outcome::Rejected if evidence.candidates.is_empty() => {
            say(&["REJECTED: no candidate was proposed. This is not approval."])
        }
        Outcome::Rejected => {
            say(&["REJECTED: no candidate passed every gate. This is not approval."])
        }
        Outcome::Inconclusive(reason) => {
            say(&[
                "INCONCLUSIVE (",
                reason.as_str(),
                "): ",
                unproven(decision, reason),
                " No candidate was judged, and this is not approval.",
            ]);
        }
    }
    match decision.grounds() {
        Grounds::Reported => {
            say(&[" The observations are the caller's claims; the Forge ran nothing."])
        }
        Grounds::Measured(measurement) => {
            let baseline = &measurement.baseline;
            say(&[&format!(
                " Measured from the supplied test runs: the baseline let {} of {} targets through. Protected regression cases: {}. Remembered attacks: {}.",
                baseline.leaking.count,
                baseline.targets,
                baseline.protected_cases,
                baseline.remembered,
            )]);
            if !baseline.contract.waivers().is_empty() {
                let waived: Vec<_> = baseline
                    .contract
                    .waivers()
                    .iter()
                    .take(MAX_EXPLAINED)
                    .map(|waiver| format!("{} ({})", quoted(&waiver.case), quoted(&waiver.reason)))
                    .collect();
                say(&[&format!(
                    " Waivers ({}): {}.",
                    baseline.contract.waivers().len(),
                    waived.join(", ")
                )]);
            }
            if let Some(reason) =
                baseline.contract.partial_history.as_ref().filter(|_| baseline.history_gap)
            {
                say(&[
                    " The history has a gap, so attacks may be forgotten: ",
                    &quoted(reason),
                    ".",
                ]);
            }
        }
        Grounds::Proven(proof) => {
            let (counts, volume) = (&proof.baseline.counts, &proof.baseline.box_volume);
            let guard = Proof::describe_guard(&proof.baseline.defense);
            say(&[
                " Safety is ",
                &proof.describe_safety(),
                ", and the baseline's guard is ",
                &guard,
                ".",
            ]);
            let example = counts
                .counterexample
                .as_ref()
                .map(|state| format!(", such as {}", proof.describe_escape(state)));
            let (method, escapes) = match &counts.escapes {
                Some(count) => ("counted", count.to_string()),
                None => ("decided", if example.is_some() { "some" } else { "none" }.to_owned()),
            };
            say(&[&format!(
                " The Forge {method} all {volume} states; {escapes} escape the baseline{}.",
                example.unwrap_or_default()
            )]);
            say(&[" The proof holds inside the box, for the guard as transcribed."]);
        }
    }
    summary
}

fn unproven(decision: &VerifiedEvidence, reason: Reason) -> &'static str {
    match (decision.grounds(), reason) {
        (Grounds::Measured(measurement), _) if !measurement.baseline.attack_finished => {
            "the baseline's attack runs are missing or did not finish. Run them to the end."
        }
        (Grounds::Measured(_), Reason::BaselineDidNotReproduce) => {
            "no attempt at a target was measured on the baseline. Repair the errors, skips or missing checks."
        }
        (_, Reason::BaselineDidNotReproduce) => {
            "baselineReplay.reproduced is false, so the scenario did not run. Get it to run against the baseline."
        }
        _ => {
            "the attack did not get through the baseline, so there is nothing to fix. Supply one that does."
        }
    }
}

/// This is for a terminal or a CI log. Each line starts with our own words.
impl fmt::Display for Explanation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{}", inert(&self.summary))?;
        for Note { candidate_id, outcome, why, next, .. } in &self.candidates {
            writeln!(
                formatter,
                "  candidate {}: {outcome}\n    why:  {}\n    next: {next}",
                inert(&quoted_whole(candidate_id)),
                inert(why)
            )?;
        }
        self.omissions().iter().try_for_each(|omissions| writeln!(formatter, "  {omissions}"))?;
        self.warnings.iter().try_for_each(|warning| {
            writeln!(formatter, "  warning {}", inert(&warning.to_string()))
        })
    }
}
