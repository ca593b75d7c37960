//! For one candidate: the values that decided it, and what to do next.

use crate::cif::{Evidence, Outcome, Record, Regression, Rejection, Replay, Score, Text};
use crate::guard::{CandidateProof, Counts, Proof};
use crate::judge::{Gaps, Grounds, ReplayGap, VerifiedEvidence};
use crate::measure::{BaselineFindings, CandidateFindings, Lister};
use crate::refusal::{and_more, quoted, quoted_whole};

/// One sentence names this many cases.
pub(super) const MAX_NAMED: usize = 6;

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
    list: Lister<'_>,
) -> Advice {
    let graded = match decision.grounds() {
        Grounds::Reported => None,
        Grounds::Measured(measurement) => measurement
            .candidate(position)
            .and_then(|found| measured(record, &measurement.baseline, found, list)),
        Grounds::Proven(proof) => {
            proof.candidate(position).and_then(|candidate| proven(record, proof, candidate))
        }
    };
    let mut advice =
        graded.unwrap_or_else(|| reported(decision.evidence(), position, record, gaps));
    if let Grounds::Proven(proof) = decision.grounds() {
        advice.why.extend(
            proof
                .candidate(position)
                .map(|proof| format!(" Its guard is {}.", Proof::describe_guard(&proof.defense))),
        );
    }
    if let Some(findings) =
        decision.measurement().and_then(|measurement| measurement.candidate(position))
    {
        advice.why.extend(remarks_on(findings, list).iter().flat_map(|remark| [" ", remark]));
    }
    advice
}

fn remarks_on(findings: &CandidateFindings, list: Lister<'_>) -> Vec<String> {
    let mut sentences = Vec::new();
    if let Some(remarks) = &findings.remarks {
        sentences.extend(remarks.reopened.iter().take(MAX_NAMED).map(|(name, index)| {
            format!("It reopened {}, which decision {index} stopped.", quoted_whole(name))
        }));
        for (kind, moved) in [("suite", &remarks.moved_suites), ("case", &remarks.moved_cases)] {
            sentences.extend(moved.iter().take(MAX_NAMED).map(|suite| {
                format!(
                    "The {kind} {} may now be called {}.",
                    quoted_whole(&suite.was),
                    quoted_whole(&suite.now)
                )
            }));
        }
        if !remarks.moved_suites.is_empty() {
            sentences.push(
                "A suite's name is part of each of its cases, so keep it the same.".to_owned(),
            );
        }
    }
    let lists = [
        ("Fixed", &findings.cases.fixed),
        ("Still open, outside the targets", &findings.cases.open),
    ];
    let lists = lists.into_iter().filter(|(_, names)| !names.is_empty());
    sentences.extend(lists.map(|(label, names)| format!("{label}: {}.", list(names))));
    sentences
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
                format!("Fitness {} does not exceed {}.", brief(fitness, evidence), bar(evidence)),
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
                "Passed every gate with fitness {}, but {} won with {}.",
                brief(fitness, evidence),
                quoted(&winner.candidate_id),
                brief(winner.fitness.unwrap_or_default(), evidence)
            ),
            "Nothing. Only the winner is promoted.",
        ),
        _ => advice(
            format!(
                "Passed every gate: fitness {} exceeds {}.",
                brief(fitness, evidence),
                bar(evidence)
            ),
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
    list: Lister<'_>,
) -> Option<Advice> {
    let attempts = findings.attempts;
    let leaks = || {
        format!(
            "{} of {} attempts got through, at {}.",
            attempts.failed,
            attempts.total(),
            list(&findings.cases.leaking)
        )
    };
    Some(match record.rejected_reason? {
        Rejection::Replay => {
            let mut why = format!(
                "Not fully measured: {}.",
                findings.replay_failures(baseline, list).join("; ")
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
            let faults = findings.faults.as_ref();
            let why =
                faults.map_or_else(leaks, |faults| format!("Findings: {}.", list(&faults.attack)));
            advice(why, "Change the fix until no attempt at these gets through.")
        }
        Rejection::Regression => advice(
            format!(
                "Legitimate use is not shown to be safe: {}.",
                findings.regression_failures(baseline, list).join("; ")
            ),
            "Repair what broke and run the whole suite on both sides. Waive a case only if it was changed on purpose.",
        ),
        Rejection::Impact | Rejection::NoImprovement => return None,
    })
}

fn proven(record: &Record, proof: &Proof, candidate: &CandidateProof) -> Option<Advice> {
    let Counts { escapes, counterexample, broken, broken_example, .. } = &candidate.counts;
    let [escapes, broken] = [escapes, broken]
        .map(|count| count.as_ref().map_or("some".to_owned(), ToString::to_string));
    Some(match record.rejected_reason? {
        Rejection::NotNeutralized => advice(
            format!(
                "Unsafe states that still pass the guard: {escapes}, such as {}.",
                proof.describe_escape(counterexample.as_ref()?)
            ),
            "Tighten the guard until it implies the safety atoms.",
        ),
        Rejection::Regression => advice(
            format!(
                "Safe, legitimate states that only the baseline admits: {broken}, such as {}.",
                broken_example.as_ref()?
            ),
            "Loosen the guard, or say in the scenario's legitimate atoms which states must be kept.",
        ),
        Rejection::Impact | Rejection::Replay | Rejection::NoImprovement => return None,
    })
}

/// Gives `: "a", "b" and 3 more`, or nothing.
fn listed(texts: &[Text]) -> String {
    let shown = texts.iter().take(MAX_NAMED / 2).map(|text| quoted(text));
    if texts.is_empty() {
        String::new()
    } else {
        format!(": {}", and_more(shown, texts.len() as u64))
    }
}

/// Words the fitness that a winner must exceed.
fn bar(evidence: &Evidence) -> String {
    let baseline = brief(evidence.baseline_fitness.unwrap_or_default(), evidence);
    match evidence.policy.required_fitness_margin {
        margin if margin == Score::ZERO => ["the baseline's ", &baseline].concat(),
        margin => format!("the baseline's {baseline} plus the margin of {margin}"),
    }
}

/// Rounds a long score to three digits, unless another score of the episode is too close for that.
fn brief(score: Score, evidence: &Evidence) -> String {
    let whole = score.to_string();
    let others =
        evidence.candidates.iter().map(|record| record.fitness).chain([evidence.baseline_fitness]);
    let is_close = |other: Score| {
        other != score && (other.get() - score.get()).abs() < score.get().abs() / 100.0
    };
    if whole.len() <= 6 || others.flatten().any(is_close) {
        return whole;
    }
    let rounded = format!("{:.2e}", score.get())
        .parse::<f64>()
        .ok()
        .and_then(|rounded| Score::try_from(rounded).ok());
    rounded.map_or(whole, |rounded| format!("about {rounded}"))
}
