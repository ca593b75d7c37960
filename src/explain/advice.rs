//! For one candidate: the values that decided it, and what to do next.

use crate::cif::{Evidence, Outcome, Record, Regression, Rejection, Replay, Score, Text};
use crate::guard::CandidateProof;
use crate::judge::{Gaps, Grounds, ReplayGap, VerifiedEvidence};
use crate::measure::{BaselineFindings, CandidateFindings};
use crate::refusal::{and_more, quoted};

/// Cases or reasons named in one sentence.
const MAX_NAMED: usize = 6;

pub(super) struct Advice {
    pub why: String,
    pub next: &'static str,
}

fn advice(why: impl Into<String>, next: &'static str) -> Advice {
    Advice { why: why.into(), next }
}

/// `gaps` is `None` for a stored decision, whose episode is not at hand.
pub(super) fn advise(
    decision: &VerifiedEvidence,
    position: usize,
    record: &Record,
    gaps: Option<&Gaps>,
) -> Advice {
    let evidence = decision.evidence();
    let graded = match decision.grounds() {
        Grounds::Reported => None,
        Grounds::Measured(measurement) => {
            (measurement.candidates.get(position).and_then(Option::as_ref))
                .and_then(|findings| measured(record, &measurement.baseline, findings))
        }
        Grounds::Proven(proof) => proof
            .candidates
            .get(position)
            .and_then(Option::as_ref)
            .and_then(|proof| proven(record, proof)),
    };
    let mut advice = graded.unwrap_or_else(|| reported(evidence, position, record, gaps));
    if let Some(findings) = decision
        .measurement()
        .and_then(|measurement| measurement.candidates.get(position)?.as_ref())
    {
        for (label, names) in [
            ("Fixed", &findings.cases.fixed),
            ("Still open, outside the targets", &findings.cases.open),
        ] {
            if !names.is_empty() {
                advice.why += &format!(" {label}: {}.", names.listing(MAX_NAMED));
            }
        }
    }
    advice
}

fn reported(evidence: &Evidence, position: usize, record: &Record, gaps: Option<&Gaps>) -> Advice {
    match record.rejected_reason {
        None => survived(evidence, position, record),
        Some(Rejection::Impact) => advice(
            format!("impact.safe is false{}.", listed(&record.impact.reasons)),
            "Make the change safe, or propose another. Nothing else about it was judged.",
        ),
        Some(Rejection::Replay) => not_replayed(evidence, record, gaps),
        Some(Rejection::NotNeutralized) => advice(
            "replay.attackSucceeded is true: the attack still works.",
            "Change the fix until the same attack fails. No score makes up for this.",
        ),
        Some(Rejection::Regression) => match &record.regression {
            Some(regression)
                if gaps.map_or(*regression != Regression::stand_in(), |gaps| !gaps.regression) =>
            {
                advice(
                    format!(
                        "regression.passed is {}, and failures has {}{}.",
                        regression.passed,
                        regression.failures.len(),
                        listed(&regression.failures)
                    ),
                    "Repair what broke, and run the regression suite again.",
                )
            }
            _ => advice(
                "No regression result was supplied.",
                "Run the regression suite on this candidate, and supply the result.",
            ),
        },
        Some(Rejection::NoImprovement) => match record.fitness {
            _ if gaps.is_some_and(|gaps| gaps.fitness) => advice(
                "No fitnessScore was supplied.",
                "Score this candidate on the scale of baselineFitness.",
            ),
            None => advice(
                "Its fitness was not a finite number.",
                "Repair the scorer, and score it again.",
            ),
            Some(fitness) => advice(
                format!("Fitness {fitness} does not exceed {}.", Bar(evidence)),
                "Improve the fix until it scores higher. A tie is not an improvement.",
            ),
        },
    }
}

fn survived(evidence: &Evidence, position: usize, record: &Record) -> Advice {
    let fitness = record.fitness.unwrap_or_default();
    match evidence.outcome() {
        Outcome::Promoted { position: best, winner } if best != position => advice(
            format!(
                "Passed every gate with fitness {fitness}, but {} won with {}.",
                quoted(&winner.candidate_id),
                winner.fitness.unwrap_or_default()
            ),
            "Nothing. Only the winner is promoted.",
        ),
        _ => advice(
            format!("Passed every gate: fitness {fitness} exceeds {}.", Bar(evidence)),
            "Keep this decision; deploy only this defense.",
        ),
    }
}

fn not_replayed(evidence: &Evidence, record: &Record, gaps: Option<&Gaps>) -> Advice {
    const REPLAY: &str =
        "Replay this scenario against the candidate, and supply the result with its scenarioId.";
    let id = evidence.scenario_id;
    match gaps.map(|gaps| &gaps.replay) {
        Some(Some(ReplayGap::Absent)) => advice("No replay was supplied.", REPLAY),
        Some(Some(ReplayGap::Unbound)) => {
            advice(format!("The replay has no scenarioId; expected {id}."), REPLAY)
        }
        Some(Some(ReplayGap::BoundTo(other))) => advice(
            format!("The replay is bound to another scenario, {}; expected {id}.", quoted(other)),
            REPLAY,
        ),
        None if record.replay == Some(Replay::stand_in(id)) => advice(
            "The replay was missing, was bound to another scenario, or did not run; the evidence cannot say which.",
            REPLAY,
        ),
        _ => advice(
            "replay.reproduced is false: the scenario did not run to its end.",
            "Find out why it did not run. If it ran and was blocked, reproduced is true and attackSucceeded is false.",
        ),
    }
}

fn measured(
    record: &Record,
    baseline: &BaselineFindings,
    findings: &CandidateFindings,
) -> Option<Advice> {
    let attempts = findings.attempts;
    let leaks = || {
        format!(
            "{} of {} attempts got through, at {}.",
            attempts.failed,
            attempts.total(),
            findings.cases.leaking.listing(MAX_NAMED)
        )
    };
    Some(match record.rejected_reason? {
        Rejection::Replay => {
            let mut why = format!(
                "Not fully measured: {}.",
                findings.replay_failures(&baseline.contract, MAX_NAMED).join("; ")
            );
            if attempts.failed > 0 {
                why += &format!(" Also, {}", leaks());
            }
            advice(
                why,
                "Run every target, remembered ones too, unchanged and to the end against this version, as often as the contract asks.",
            )
        }
        Rejection::NotNeutralized => {
            advice(leaks(), "Change the fix until no attempt at these gets through.")
        }
        Rejection::Regression => advice(
            format!(
                "Legitimate use is not shown to be safe: {}.",
                findings.regression_failures(baseline, MAX_NAMED).join("; ")
            ),
            "Repair what broke and run the whole suite on both sides. Waive a case only if it was changed on purpose.",
        ),
        Rejection::Impact | Rejection::NoImprovement => return None,
    })
}

fn proven(record: &Record, proof: &CandidateProof) -> Option<Advice> {
    let counts = &proof.counts;
    Some(match record.rejected_reason? {
        Rejection::NotNeutralized => advice(
            format!(
                "Unsafe states that still pass the guard: {}, such as {}.",
                counts.escapes,
                counts.counterexample.as_ref()?
            ),
            "Tighten the guard until it implies the safety atoms.",
        ),
        Rejection::Regression => advice(
            format!(
                "Safe, legitimate states that only the baseline admits: {}, such as {}.",
                counts.broken,
                counts.broken_example.as_ref()?
            ),
            "Loosen the guard, or say in the scenario's legitimate atoms which states must be kept.",
        ),
        Rejection::Impact | Rejection::Replay | Rejection::NoImprovement => return None,
    })
}

/// `: "a", "b" and 3 more`, or nothing.
fn listed(texts: &[Text]) -> String {
    let shown = texts.iter().take(MAX_NAMED / 2).map(|text| quoted(text));
    if texts.is_empty() {
        String::new()
    } else {
        format!(": {}", and_more(shown, texts.len() as u64))
    }
}

/// The fitness that a winner must exceed, in words.
struct Bar<'e>(&'e Evidence);

impl std::fmt::Display for Bar<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "the baseline's {}", self.0.baseline_fitness.unwrap_or_default())?;
        match self.0.policy.required_fitness_margin {
            margin if margin == Score::ZERO => Ok(()),
            margin => write!(formatter, " plus the margin of {margin}"),
        }
    }
}
