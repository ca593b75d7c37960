//! Verifies a stream of decisions, evidence and entries, and finds which decision is the latest.

use std::collections::BTreeSet;

use super::chain::Anchors;
use super::checked::{CheckedItem, Mark};
use super::documents::{Documents, PendingEpisode, wrong_documents};
use super::history::History;
use super::snapshots::{MemorySnapshots, Rerun};
use crate::cif::{Entry, Grade, Problem, ProblemCode, Problems, Verdict};
use crate::json::Digest;
use crate::judge::{Proofs, VerifiedEvidence};
use crate::named_enum::named_enum;
use crate::refusal::Refusal;

named_enum! {
    /// A member that no root covers.
    pub(crate) enum NotSealed {
        DreamInsights = "dreamInsights",
        Explanation = "explanation",
    }
}

impl NotSealed {
    pub fn of(item: &CheckedItem) -> impl Iterator<Item = Self> {
        let has_insights = item
            .evidence
            .as_ref()
            .is_some_and(|decision| decision.evidence().dream_insights.is_some());
        let members =
            [(has_insights, Self::DreamInsights), (item.has_explanation, Self::Explanation)];
        members.into_iter().filter_map(|(is_present, member)| is_present.then_some(member))
    }
}

/// A sound item, with the history before it.
pub(crate) struct Step<'s> {
    pub evidence: Option<&'s VerifiedEvidence>,
    pub entry: Option<&'s Entry>,
    pub history: &'s History,
}

/// What a gate needs to know of one piece of verified evidence.
#[derive(Clone, Copy, Debug, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Latest {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub defense_hash: Option<Digest>,
    pub evidence_root: Digest,
    pub grade: Grade,
    #[serde(skip)]
    mark: Mark,
    pub verdict: Verdict,
}

#[derive(Default)]
pub(crate) struct Audit {
    pub history: History,
    pub problems: Problems,
    pub last_good_line: Option<u64>,
    pub evidence_count: u64,
    pub not_sealed: BTreeSet<NotSealed>,
    /// The evidence of the last entry. Only where there is no entry is it the last evidence.
    pub latest: Option<Latest>,
    snapshots: MemorySnapshots,
    items: u64,
    entries: Vec<Mark>,
    /// Evidence that came without its entry, with its line.
    bare_evidence: Vec<(Latest, u64)>,
}

impl Audit {
    /// Shows `visit` each item for as long as all are sound.
    ///
    /// An episode among the documents must yield one of the decisions, or with `gates_latest` the
    /// latest.
    pub fn run(
        documents: Documents<'_>,
        anchors: Anchors,
        gates_latest: bool,
        mut visit: impl FnMut(&Step<'_>),
    ) -> Result<Self, Refusal> {
        let mut audit = Self::default();
        let pending =
            documents.read(Proofs::Recount, &mut |item, line| audit.add(item, line, &mut visit))?;
        pending.refuse_stray_runs()?;
        if audit.items == 0 {
            return Err(wrong_documents("expected a decision, evidence or entries to verify"));
        }
        audit.last_good_line = pending.last_good_line.filter(|_| !audit.problems.is_empty());
        let is_lone_decision = audit.items == 1 && audit.evidence_count == 1;
        audit.history.chain.check_ends(anchors, is_lone_decision, &mut audit.problems);
        audit.place_bare_evidence(anchors);
        audit.check_episode(&pending, gates_latest)?;
        Ok(audit)
    }

    fn add(
        &mut self,
        mut item: CheckedItem,
        line: u64,
        visit: &mut impl FnMut(&Step<'_>),
    ) -> Result<bool, Refusal> {
        self.items += 1;
        self.history.check(&mut item);
        self.not_sealed.extend(NotSealed::of(&item));
        let (evidence, entry) = (item.evidence.as_ref(), item.entry.as_ref());
        self.problems.absorb(
            item.problems,
            |problem| if line > 0 { problem.on_line(line) } else { problem },
        );
        if self.problems.is_empty() {
            visit(&Step { evidence, entry, history: &self.history });
        }
        if let Some(evidence) = evidence {
            self.evidence_count += 1;
            self.snapshots.note(evidence, &self.history);
        }
        match entry {
            Some(entry) => {
                self.latest = evidence.map(Latest::of);
                self.entries.push(Mark::of_entry(entry));
                self.history.extend(entry, evidence)?;
            }
            None => {
                self.bare_evidence.extend(evidence.map(|decision| (Latest::of(decision), line)))
            }
        }
        Ok(self.problems.is_empty())
    }

    /// Evidence beside a chain must be in that chain, or it would borrow the chain's anchors.
    fn place_bare_evidence(&mut self, anchors: Anchors) {
        let is_of_last_entry = |(latest, _): &&(Latest, u64)| {
            self.entries.last().is_none_or(|last| *last == latest.mark)
        };
        self.latest = self.latest.or(self
            .bare_evidence
            .iter()
            .rfind(is_of_last_entry)
            .map(|(latest, _)| *latest));

        let has_chain =
            !self.entries.is_empty() || anchors.head.or(anchors.previous_head).is_some();
        if !has_chain || self.bare_evidence.is_empty() {
            return;
        }
        let entries: BTreeSet<_> = self.entries.iter().collect();
        for (_, line) in
            self.bare_evidence.iter().filter(|(latest, _)| !entries.contains(&latest.mark))
        {
            let expected = "an entry in the lineage for this evidence";
            self.problems.push(
                Problem::new(ProblemCode::EntryMismatch, "", expected, "none").on_line(*line),
            );
        }
    }

    fn check_episode(
        &mut self,
        pending: &PendingEpisode,
        must_be_latest: bool,
    ) -> Result<(), Refusal> {
        let Some(episode) = &pending.episode else { return Ok(()) };
        let is_wanted = |mark| match &self.latest {
            Some(latest) if must_be_latest => latest.mark == mark,
            _ => {
                self.entries.contains(&mark)
                    || self.bare_evidence.iter().any(|(latest, _)| latest.mark == mark)
            }
        };
        if let Rerun::YieldsAnotherRoot(root) =
            self.snapshots.rerun(episode, &pending.runs, is_wanted)?
        {
            let which = if must_be_latest { "the last decision" } else { "one of the decisions" };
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

impl Latest {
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
