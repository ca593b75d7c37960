//! Verifies a stream of decisions, evidence and entries, and holds its last item against a gate.

use std::collections::BTreeSet;
use std::fmt;
use std::io::Read;

use serde::Serialize;

use super::Anchors;
use super::checked::{CheckedItem, Mark, NOT_SEALED};
use super::documents::{Documents, PendingEpisode, wrong_documents};
use super::history::History;
use super::snapshots::MemorySnapshots;
use crate::cif::{Counts, Entry, Grade, Problem, ProblemCode, Problems, Verdict};
use crate::json::{Digest, canonical};
use crate::judge::{Proofs, VerifiedEvidence};
use crate::refusal::Refusal;

/// What must hold besides consistency. All but the anchors judge the last item, which must then
/// carry evidence.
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
}

/// What [`verify`] found. It displays as one line of JSON.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[must_use = "input that does not verify is not an error: ask is_intact"]
pub struct Verification {
    counts: Counts,
    entry_count: u64,
    evidence_count: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    head_hash: Option<Digest>,
    intact: bool,
    /// Only when intact, so that no claim of a broken input is repeated.
    #[serde(skip_serializing_if = "Option::is_none")]
    last: Option<Last>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_good_line: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_sealed: Option<[&'static str; 1]>,
    problems: Problems,
}

impl Verification {
    /// Everything is consistent, and as expected. An intact rejection is still a rejection.
    pub fn is_intact(&self) -> bool {
        self.intact
    }

    /// The first problems found. Empty exactly when intact.
    pub fn problems(&self) -> &[Problem] {
        self.problems.as_slice()
    }

    /// The line of the last good item before a broken one.
    pub(crate) fn last_good_line(&self) -> Option<u64> {
        self.last_good_line
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&canonical(self))
    }
}

/// The last item, when it is evidence that verified.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Last {
    #[serde(skip_serializing_if = "Option::is_none")]
    defense_hash: Option<Digest>,
    evidence_root: Digest,
    grade: Grade,
    #[serde(skip)]
    mark: Mark,
    verdict: Verdict,
}

/// Checks all evidence, all links, and that each entry matches its evidence. If `input` holds an
/// episode too, that must yield one of the decisions.
///
/// `input` is JSON documents, one after another. It is streamed.
///
/// # Errors
///
/// If `input` cannot be read, or holds nothing to verify.
pub fn verify(input: impl Read, expectations: Expectations) -> Result<Verification, Refusal> {
    verify_each(input, expectations, |_, _| {})
}

/// [`verify`], showing `visit` each item for as long as all are sound.
pub(crate) fn verify_each(
    input: impl Read,
    expectations: Expectations,
    mut visit: impl FnMut(Option<&VerifiedEvidence>, Option<&Entry>),
) -> Result<Verification, Refusal> {
    let mut audit = Audit::default();
    let pending = Documents::Stream(&mut { input })
        .read(Proofs::Recount, |item, line| audit.add(item, line, &mut visit));
    let pending = pending.map_err(|refusal| match audit.last_good_line {
        Some(line) => refusal.adding(format_args!("The last good line is {line}.")),
        None => refusal,
    })?;
    audit.finish(&pending, expectations)
}

#[derive(Default)]
struct Audit {
    history: History,
    pasts: MemorySnapshots,
    problems: Problems,
    last_good_line: Option<u64>,
    items: u64,
    evidence_count: u64,
    has_insights: bool,
    /// Of every entry, in order.
    entries: Vec<Mark>,
    /// Of evidence that came without its entry, with its line.
    bare_evidence: Vec<(Mark, u64)>,
    last: Option<Last>,
}

impl Audit {
    fn add(
        &mut self,
        mut item: CheckedItem,
        line: u64,
        visit: &mut impl FnMut(Option<&VerifiedEvidence>, Option<&Entry>),
    ) -> Result<(), Refusal> {
        self.items += 1;
        self.history.check(&mut item);
        let CheckedItem { evidence, entry, problems } = item;
        self.problems.absorb(problems, |problem| problem.on_line(line));
        if self.problems.is_empty() {
            self.last_good_line = Some(line);
            visit(evidence.as_ref(), entry.as_ref());
        }

        self.last = evidence.as_ref().map(Last::of);
        if let Some(evidence) = &evidence {
            self.evidence_count += 1;
            self.has_insights |= evidence.evidence().dream_insights.is_some();
            self.pasts.note(evidence, &self.history);
        }
        match (&entry, &self.last) {
            (Some(entry), _) => {
                self.entries.push(Mark::of_entry(entry));
                self.history.extend(entry, evidence.as_ref())?;
            }
            (None, Some(last)) => self.bare_evidence.push((last.mark, line)),
            (None, None) => {}
        }
        Ok(())
    }

    fn finish(
        mut self,
        pending: &PendingEpisode,
        expected: Expectations,
    ) -> Result<Verification, Refusal> {
        pending.refuse_stray_runs()?;
        if self.items == 0 {
            return Err(wrong_documents("expected a decision, evidence or entries to verify"));
        }
        let last_good_line = self.last_good_line.filter(|_| !self.problems.is_empty());
        let is_lone_decision = self.items == 1 && self.last.is_some();
        self.history.chain.check_ends(expected.anchors, is_lone_decision, &mut self.problems);
        let judges_last = expected.promoted
            || expected.root.or(expected.defense).is_some()
            || expected.grade.is_some();
        if judges_last {
            self.check_last(expected);
        }
        self.check_bare_evidence(expected.anchors);
        self.check_episode(pending, judges_last)?;

        let intact = self.problems.is_empty();
        let chain = &self.history.chain;
        Ok(Verification {
            counts: chain.counts,
            entry_count: chain.counts.total(),
            evidence_count: self.evidence_count,
            head_hash: chain.head(),
            intact,
            last: self.last.filter(|_| intact),
            last_good_line,
            not_sealed: self.has_insights.then_some([NOT_SEALED]),
            problems: self.problems,
        })
    }

    fn check_last(&mut self, expected: Expectations) {
        let mut fail = |code, expected: &dyn fmt::Display, found: &dyn fmt::Display| {
            self.problems.push(Problem::new(code, "the last item", expected, found));
        };
        let Some(last) = &self.last else {
            return fail(ProblemCode::NoEvidence, &"evidence that verifies", &"none");
        };
        // Otherwise an old promotion, appended as bare evidence, would pass under the true head.
        if self.entries.last().is_some_and(|head| *head != last.mark) {
            fail(
                ProblemCode::EntryMismatch,
                &"the evidence of the last entry",
                &last.evidence_root,
            );
        }
        if let Some(root) = expected.root.filter(|root| *root != last.evidence_root) {
            fail(ProblemCode::UnexpectedRoot, &root, &last.evidence_root);
        }
        if expected.promoted && last.verdict != Verdict::Promoted {
            fail(ProblemCode::NotPromoted, &Verdict::Promoted, &last.verdict);
        }
        if let Some(defense) = expected.defense.filter(|it| Some(*it) != last.defense_hash) {
            let found = last.defense_hash.as_ref().map_or("no winner", Digest::as_str);
            fail(ProblemCode::UnexpectedDefense, &defense, &found);
        }
        if let Some(grade) = expected.grade.filter(|grade| *grade > last.grade) {
            fail(ProblemCode::GradeTooLow, &format_args!("{grade} or stronger"), &last.grade);
        }
    }

    /// Evidence beside a chain must be in that chain, or it would borrow the chain's anchors.
    fn check_bare_evidence(&mut self, anchors: Anchors) {
        let has_chain =
            !self.entries.is_empty() || anchors.head.or(anchors.previous_head).is_some();
        if !has_chain || self.bare_evidence.is_empty() {
            return;
        }
        let entries: BTreeSet<_> = self.entries.iter().collect();
        for (_, line) in self.bare_evidence.iter().filter(|(mark, _)| !entries.contains(mark)) {
            let expected = "an entry in the lineage for this evidence";
            self.problems.push(
                Problem::new(ProblemCode::EntryMismatch, "", expected, "none").on_line(*line),
            );
        }
    }

    fn check_episode(
        &mut self,
        pending: &PendingEpisode,
        must_be_last: bool,
    ) -> Result<(), Refusal> {
        let Some(episode) = &pending.episode else { return Ok(()) };
        let is_wanted = |mark| match &self.last {
            Some(last) if must_be_last => last.mark == mark,
            _ => self.entries.contains(&mark) || self.bare_evidence.iter().any(|it| it.0 == mark),
        };
        if let Err(root) = self.pasts.rerun(episode, &pending.runs, is_wanted)? {
            let which = if must_be_last { "the last decision" } else { "one of the decisions" };
            let expected = format_args!("it to yield {which}, given the history before that");
            let found = format_args!("that it yields the root {root}");
            self.problems.push(Problem::new(
                ProblemCode::EpisodeMismatch,
                "the episode",
                expected,
                found,
            ));
        }
        Ok(())
    }
}

impl Last {
    fn of(decision: &VerifiedEvidence) -> Self {
        let evidence = decision.evidence();
        Self {
            defense_hash: evidence.outcome().winner().map(|winner| winner.defense_hash),
            evidence_root: evidence.evidence_root,
            grade: decision.grade(),
            mark: Mark::of_evidence(evidence),
            verdict: evidence.verdict,
        }
    }
}
