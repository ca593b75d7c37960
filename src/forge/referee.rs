//! Continues a verified history with new decisions.

use std::io::Read;

use super::Decision;
use crate::cif::{Entry, Grade, ProblemCode, Problems, Ruling, Text};
use crate::explain::{Explanation, Precedents};
use crate::judge::{Gaps, Proofs, Submission, TwoReports, VerifiedEvidence, judge};
use crate::ledger::{Anchors, CheckedItem, Documents, History, PendingEpisode, wrong_documents};
use crate::measure::Runs;
use crate::refusal::{Code, Refusal};

#[derive(Clone, Debug, Default)]
pub(super) struct Referee {
    pub history: History,
    precedents: Precedents,
}

/// Judges the one episode in `input`, after the history that comes with it.
pub(crate) fn adjudicate(
    mut input: impl Read,
    anchors: Anchors,
    least_grade: Option<Grade>,
) -> Result<Decision, Refusal> {
    let mut referee = Referee::default();
    let mut pending = referee.restore(Documents::Stream(&mut input), anchors, |_, _| {})?;
    if let Some(reports) = pending.reports.take() {
        pending.refuse_stray_runs()?;
        let (episode, runs) = referee.lower(reports)?;
        (pending.episode, pending.runs) = (Some(episode), runs);
    }
    let episode =
        pending.episode.ok_or_else(|| wrong_documents("expected an episode, found none"))?;
    let grade = episode.checked_grade(&pending.runs)?;
    if let Some(least) = least_grade.filter(|least| *least > grade) {
        let message =
            format!("expected an episode that is {least} or stronger, but this is {grade}");
        return Err(Refusal::new(Code::GradeTooLow, message));
    }
    referee.adjudicate(episode, &pending.runs)
}

impl Referee {
    /// Continues the history with stored items, and hands each entry and its evidence to `keep`.
    ///
    /// Seals and links are checked, but no proof is made again. After an error, discard `self`.
    pub fn restore(
        &mut self,
        documents: Documents<'_>,
        anchors: Anchors,
        mut keep: impl FnMut(Entry, Option<VerifiedEvidence>),
    ) -> Result<PendingEpisode, Refusal> {
        let (start, mut problems) = (self.history.chain.head(), Problems::default());
        let pending = documents.read(Proofs::Trust, &mut |item, _| {
            self.replay(item).map(|(entry, evidence)| keep(entry, evidence)).map(|()| true)
        })?;
        let chain = &self.history.chain;
        match (start, anchors.previous_head) {
            (Some(start), Some(anchor)) => {
                problems.compare(ProblemCode::LinkBroken, "the previous head", &anchor, &start)
            }
            (Some(_), None) => {}
            // An entry that matches the expected head may start after index 0, because its hash
            // covers its index and its predecessor.
            (None, _) => chain.check_ends(
                anchors,
                anchors.head.is_some() && chain.counts.total() == 1,
                &mut problems,
            ),
        }
        refuse_problems(&problems).map(|()| pending)
    }

    /// Takes the next item of a history, if it is sound and comes next.
    fn replay(
        &mut self,
        mut item: CheckedItem,
    ) -> Result<(Entry, Option<VerifiedEvidence>), Refusal> {
        self.history.check(&mut item);
        refuse_problems(&item.problems)?;
        let entry = item.entry.ok_or_else(|| {
            wrong_documents(
                "expected a decision or an entry: bare evidence has no place in a chain",
            )
        })?;
        self.note(&entry, item.evidence.as_ref())?;
        Ok((entry, item.evidence))
    }

    pub fn lower(&self, reports: TwoReports) -> Result<(Submission, Runs), Refusal> {
        reports.lower(self.history.latest_defense(), self.history.chain.next_link().index)
    }

    pub fn adjudicate(&mut self, episode: Submission, runs: &Runs) -> Result<Decision, Refusal> {
        let head = self.history.chain.next_link().previous;
        if let Some(expected) = episode.expected_head_hash.filter(|expected| *expected != head) {
            let message = format!(
                "expected the history to end at {expected}, but it ends at {head}; give the stored ledger first, with reset_state in a session"
            );
            return Err(Refusal::new(Code::UnexpectedHead, message).at("expectedHeadHash"));
        }
        let baseline_id = episode.baseline_id().clone();
        let (ruling, gaps) = judge(episode, runs, &self.history.past_of(&baseline_id))?;
        self.seal(ruling, &gaps, &baseline_id)
    }

    /// It changes nothing when it fails.
    pub fn seal(
        &mut self,
        ruling: Ruling,
        gaps: &[Gaps],
        baseline_id: &Text,
    ) -> Result<Decision, Refusal> {
        let (verified, text) = VerifiedEvidence::seal(ruling)?;
        let entry = Entry::new(self.history.chain.next_link(), verified.evidence())?;
        let warnings = self.precedents.warnings(&verified, &self.history, Some(baseline_id));
        let explanation = Explanation::new(&verified, gaps, warnings);
        let decision = Decision::new(verified, text, entry, explanation)?;
        self.note(&decision.entry, Some(&decision.verified))?;
        Ok(decision)
    }

    fn note(&mut self, entry: &Entry, evidence: Option<&VerifiedEvidence>) -> Result<(), Refusal> {
        self.history.extend(entry, evidence)?;
        self.precedents.note(entry, evidence);
        Ok(())
    }
}

fn refuse_problems(problems: &Problems) -> Result<(), Refusal> {
    let Some(first) = problems.as_slice().first() else { return Ok(()) };
    Err(Refusal::new(Code::BrokenHistory, format!("{first}.")))
}
