//! Continues a verified history with new decisions.

use std::io::Read;

use super::Decision;
use crate::cif::{Entry, Problems, Ruling};
use crate::explain::{Explanation, Precedents};
use crate::judge::{Gaps, Proofs, Submission, VerifiedEvidence, judge};
use crate::ledger::{Anchors, CheckedItem, Documents, History, PendingEpisode, wrong_documents};
use crate::measure::Runs;
use crate::refusal::{Code, Refusal};

#[derive(Clone, Debug, Default)]
pub(super) struct Referee {
    pub history: History,
    precedents: Precedents,
}

/// Judges the one episode in `input`, after the history that comes with it.
pub(crate) fn adjudicate(input: impl Read, anchors: Anchors) -> Result<Decision, Refusal> {
    let (mut referee, pending) =
        Referee::restore(Documents::Stream(&mut { input }), anchors, drop)?;
    let episode =
        pending.episode.ok_or_else(|| wrong_documents("expected an episode, found none"))?;
    referee.decide(episode, &pending.runs)
}

impl Referee {
    /// Reads a history, checking seals and links only, and hands each entry to `keep`.
    pub fn restore(
        documents: Documents<'_>,
        anchors: Anchors,
        mut keep: impl FnMut(Entry),
    ) -> Result<(Self, PendingEpisode), Refusal> {
        let (mut referee, mut last_good_line) = (Self::default(), None);
        let pending = documents.read(Proofs::Trust, |item, line| {
            keep(referee.replay(item)?);
            last_good_line = Some(line);
            Ok(())
        });
        let pending = pending.map_err(|refusal| match last_good_line {
            Some(line) => refusal.adding(format_args!("The history's last good line is {line}.")),
            None if refusal.is(Code::BrokenHistory) => refusal.adding("No line before it is good."),
            None => refusal,
        })?;
        referee.check_ends(anchors)?;
        Ok((referee, pending))
    }

    /// Takes the next item of a history, if it is sound and comes next.
    pub fn replay(&mut self, mut item: CheckedItem) -> Result<Entry, Refusal> {
        self.history.check(&mut item);
        refuse_problems(&item.problems)?;
        let entry = item.entry.ok_or_else(|| {
            wrong_documents(
                "expected a decision or an entry: bare evidence has no place in a chain",
            )
        })?;
        self.note(&entry, item.evidence.as_ref())?;
        Ok(entry)
    }

    pub fn check_ends(&self, anchors: Anchors) -> Result<(), Refusal> {
        let (chain, mut problems) = (&self.history.chain, Problems::default());
        // The head's hash covers its index and its link, so the last item alone is enough to go on.
        let stands_alone = anchors.head.is_some() && chain.counts.total() == 1;
        chain.check_ends(anchors, stands_alone, &mut problems);
        refuse_problems(&problems)
    }

    pub fn decide(&mut self, episode: Submission, runs: &Runs) -> Result<Decision, Refusal> {
        let past = self.history.past_of(episode.baseline_id());
        let (ruling, gaps) = judge(episode, runs, &past)?;
        self.seal(ruling, &gaps)
    }

    /// Changes nothing when it fails.
    pub fn seal(&mut self, ruling: Ruling, gaps: &[Gaps]) -> Result<Decision, Refusal> {
        let verified = VerifiedEvidence::seal(ruling)?;
        let entry = Entry::new(self.history.chain.next_link(), verified.evidence())?;
        let explanation = Explanation::new(&verified, gaps, self.precedents.warnings(&verified));
        let decision = Decision::new(verified, entry, explanation)?;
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
