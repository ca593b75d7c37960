//! Verifies what was stored, and holds it against a deploy gate.

use std::collections::BTreeSet;
use std::fmt;
use std::io::Read;

use serde::Serialize;

use super::Sealed;
use crate::cif::{Counts, Grade, Problem, ProblemCode, Problems, Verdict};
use crate::explain::Precedents;
use crate::explain::report::{Format, LedgerSummary, Report};
use crate::json::{Digest, canonical};
use crate::ledger::{
    Anchors, Audit, Documents, Latest, NotSealed, Statement, Step, wrong_documents,
};
use crate::refusal::Refusal;

/// What must hold besides consistency.
///
/// `root`, `promoted`, `defense` and `grade` judge the latest decision: that of the last lineage
/// entry, whose evidence must then be there.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Expectations {
    /// Where the chain must start and end.
    pub anchors: Anchors,
    /// The evidence root.
    pub root: Option<Digest>,
    /// Whether it must be a promotion.
    pub promoted: bool,
    /// The hash of the promoted defense.
    pub defense: Option<Digest>,
    /// The weakest grade that will do.
    pub grade: Option<Grade>,
    /// The hash of a defense that must be the last promoted one of its id.
    pub current: Option<Digest>,
    /// Whether the ledger must start at index 0, and hold every entry's evidence.
    pub complete: bool,
    /// Whether a warning on any promotion, or a promotion without its evidence, is a failure.
    pub deny_warnings: bool,
}

/// What [`verify`] found. It displays as one line of JSON.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[must_use = "input that does not verify is not an error: ask is_intact"]
pub struct Verification {
    counts: Counts,
    entry_count: u64,
    evidence_count: u64,
    /// The input is sound, and only what was required of its decisions does not hold.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) gate_failed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    head_hash: Option<Digest>,
    intact: bool,
    /// This is given only when intact, so that no claim of a broken input is repeated.
    #[serde(skip_serializing_if = "Option::is_none")]
    last: Option<Latest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) last_good_line: Option<u64>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    not_sealed: BTreeSet<NotSealed>,
    problems: Problems,
}

impl Verification {
    fn new(audit: &Audit, gate: Problems) -> Self {
        let (mut problems, chain) = (audit.problems.clone(), &audit.history.chain);
        let gate_failed = problems.is_empty() && !gate.is_empty();
        problems.absorb(gate, |problem| problem);
        Self {
            counts: chain.counts,
            entry_count: chain.counts.total(),
            evidence_count: audit.evidence_count,
            gate_failed,
            head_hash: chain.head(),
            intact: problems.is_empty(),
            last: audit.latest.filter(|_| problems.is_empty()),
            last_good_line: audit.last_good_line,
            not_sealed: audit.not_sealed.clone(),
            problems,
        }
    }

    /// Everything is consistent, and as expected. An intact rejection is still a rejection.
    pub fn is_intact(&self) -> bool {
        self.intact
    }

    /// The first problems found. There are none exactly when it is intact.
    pub fn problems(&self) -> &[Problem] {
        self.problems.as_slice()
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&canonical(self))
    }
}

/// Checks all evidence, all links, and that each entry matches its evidence. If `input` holds an
/// episode too, that must yield one of the decisions.
///
/// `input` is JSON documents, one after another. It is streamed.
///
/// # Errors
///
/// If `input` cannot be read, or holds nothing to verify.
pub fn verify(mut input: impl Read, expectations: Expectations) -> Result<Verification, Refusal> {
    let Expectations { anchors, root, promoted, defense, grade, .. } = expectations;
    let gates_latest = promoted || root.or(defense).is_some() || grade.is_some();
    let (mut precedents, mut gate) = (Precedents::default(), Problems::default());
    let mut audit = Audit::run(Documents::Stream(&mut input), anchors, gates_latest, |step| {
        if expectations.deny_warnings {
            deny_warnings(step, &mut precedents, &mut gate);
        }
    })?;
    if let Some((root, latest)) = root.zip(audit.latest) {
        let code = ProblemCode::UnexpectedRoot;
        audit.problems.compare(code, LATEST, &root, &latest.evidence_root);
    }
    if gates_latest {
        gate_latest(audit.latest, expectations, &mut gate);
    }
    gate_ledger(&audit, expectations, &mut gate);
    Ok(Verification::new(&audit, gate))
}

/// Verifies as [`verify`] does, and gathers what a report says.
pub(crate) fn report(
    mut ledger: impl Read,
    anchors: Anchors,
    format: Option<Format>,
) -> Result<(Verification, String), Refusal> {
    let mut summary = LedgerSummary::default();
    let audit =
        Audit::run(Documents::Stream(&mut ledger), anchors, false, |step| summary.add(step))?;
    let verification = Verification::new(&audit, Problems::default());
    let report = Report::new(summary, audit, anchors.head.is_some());
    let text = match format {
        Some(format) => report.render(format),
        // Whatever is printed here may get signed.
        None if !verification.is_intact() => String::new(),
        None => {
            let (decision, entry) = report.latest().ok_or_else(|| {
                wrong_documents("expected a lineage whose last entry comes with its evidence")
            })?;
            let evidence = decision.evidence();
            canonical(&Statement::new(evidence, Sealed::new(evidence, entry))) + "\n"
        }
    };
    Ok((verification, text))
}

const LATEST: &str = "the latest decision";

fn gate_latest(latest: Option<Latest>, expected: Expectations, gate: &mut Problems) {
    let mut fail = |code, expected: &dyn fmt::Display, found: &dyn fmt::Display| {
        gate.push(Problem::new(code, LATEST, expected, found));
    };
    let Some(latest) = latest else {
        return fail(ProblemCode::NoEvidence, &"evidence that verifies", &"none");
    };
    if expected.promoted && latest.verdict != Verdict::Promoted {
        fail(ProblemCode::NotPromoted, &Verdict::Promoted, &latest.verdict);
    }
    if let Some(defense) = expected.defense.filter(|hash| Some(*hash) != latest.defense_hash) {
        let found = latest.defense_hash.as_ref().map_or("no winner", Digest::as_str);
        fail(ProblemCode::UnexpectedDefense, &defense, &found);
    }
    if let Some(grade) = expected.grade.filter(|grade| *grade > latest.grade) {
        fail(ProblemCode::GradeTooLow, &format_args!("{grade} or stronger"), &latest.grade);
    }
}

fn gate_ledger(audit: &Audit, expected: Expectations, gate: &mut Problems) {
    let history = &audit.history;
    let lack = match (history.chain.start(), history.first_bare_entry) {
        (None, _) => Some("no lineage entry".to_owned()),
        (Some(start), _) if start.index > 0 => Some(format!("a start at index {}", start.index)),
        (_, bare) => bare.map(|index| format!("entry {index} without its evidence")),
    };
    if let Some(lack) = lack.filter(|_| expected.complete) {
        gate.push(Problem::new(
            ProblemCode::Incomplete,
            "the ledger",
            "every decision from index 0",
            lack,
        ));
    }
    if let Some(defense) = expected.current.filter(|hash| !history.promotions.is_current(*hash)) {
        let expected = format_args!("{defense} to be the last promoted defense of its id");
        let found = "that it was never promoted, or that a later promotion may have replaced it";
        gate.push(Problem::new(ProblemCode::NotCurrent, "the ledger", expected, found));
    }
}

fn deny_warnings(step: &Step<'_>, precedents: &mut Precedents, gate: &mut Problems) {
    let mut deny = |found: &dyn fmt::Display| {
        let place = step
            .entry
            .map_or("the evidence".to_owned(), |entry| format!("decision {}", entry.index));
        gate.push(Problem::new(ProblemCode::WarningDenied, place, "no warning", found));
    };
    match (step.evidence, step.entry) {
        (Some(decision), _) if decision.evidence().verdict == Verdict::Promoted => {
            precedents
                .warnings(decision, step.history, None)
                .iter()
                .for_each(|warning| deny(warning));
        }
        (None, Some(entry)) if entry.verdict == Verdict::Promoted => {
            deny(&"a promotion without its evidence, which could hide any");
        }
        _ => {}
    }
    if let Some(entry) = step.entry {
        precedents.note(entry, step.evidence);
    }
}
