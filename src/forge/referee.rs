//! Continues a verified history with new decisions.

use std::io::Read;

use super::document::{Docket, read_stream, wrong_documents};
use super::history::History;
use super::item::Item;
use super::{Anchors, Decision, Submission};
use crate::cif::{Entry, Problems, Ruling};
use crate::explain::{Explanation, Gaps, Grounded, Precedents, Rigor};
use crate::json::{Code, Refusal};
use crate::measure::Runs;

#[derive(Clone, Debug, Default)]
pub(super) struct Referee {
    pub history: History,
    precedents: Precedents,
}

/// Judges the one episode in `input`, after the history that comes with it.
pub(crate) fn adjudicate(input: impl Read, anchors: Anchors) -> Result<Decision, Refusal> {
    let (mut referee, docket) = Referee::restore(input, anchors, drop)?;
    let episode =
        docket.episode.ok_or_else(|| wrong_documents("expected an episode, found none"))?;
    referee.decide(episode, &docket.runs)
}

impl Referee {
    /// Reads a history, checking seals and links only, and hands each entry to `keep`.
    pub fn restore(
        input: impl Read,
        anchors: Anchors,
        mut keep: impl FnMut(Entry),
    ) -> Result<(Self, Docket), Refusal> {
        let (mut referee, mut last_good_line) = (Self::default(), None);
        let docket = read_stream(input, Rigor::SealsOnly, |item, line| {
            keep(referee.replay(item)?);
            last_good_line = Some(line);
            Ok(())
        });
        let docket = docket.map_err(|refusal| match last_good_line {
            Some(line) => refusal.adding(format_args!("The history's last good line is {line}.")),
            None if refusal.is(Code::BrokenHistory) => refusal.adding("No line before it is good."),
            None => refusal,
        })?;
        referee.check_ends(anchors)?;
        Ok((referee, docket))
    }

    /// Takes the next item of a history, if it is sound and comes next.
    pub fn replay(&mut self, mut item: Item) -> Result<Entry, Refusal> {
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
        let (ruling, gaps) = episode.judge(runs, &past)?;
        self.seal(ruling, &gaps)
    }

    /// Changes nothing when it fails.
    pub fn seal(&mut self, ruling: Ruling, gaps: &[Gaps]) -> Result<Decision, Refusal> {
        let grounded = Grounded::seal(ruling)?;
        let entry = Entry::new(self.history.chain.next_link(), grounded.evidence())?;
        let explanation = Explanation::new(&grounded, gaps, self.precedents.warnings(&grounded));
        let decision = Decision::new(grounded, entry, explanation)?;
        self.note(&decision.entry, Some(&decision.grounded))?;
        Ok(decision)
    }

    fn note(&mut self, entry: &Entry, evidence: Option<&Grounded>) -> Result<(), Refusal> {
        self.history.extend(entry, evidence)?;
        self.precedents.note(entry, evidence);
        Ok(())
    }
}

fn refuse_problems(problems: &Problems) -> Result<(), Refusal> {
    let Some(first) = problems.as_slice().first() else { return Ok(()) };
    Err(Refusal::new(Code::BrokenHistory, format!("{first}.")))
}
