//! What has been decided so far, fed an item at a time. It keeps no item, so it suits any length.

use super::chain::Chain;
use super::checked::CheckedItem;
use crate::cif::{Entry, Problem, ProblemCode, Problems, Text, Verdict};
use crate::judge::Past;
use crate::judge::VerifiedEvidence;
use crate::measure::Memory;
use crate::refusal::Refusal;

#[derive(Clone, Debug, Default)]
pub(crate) struct History {
    pub chain: Chain,
    memory: Memory,
    has_bare_promotion: bool,
}

impl History {
    /// Whether there may be remembered attacks that this history does not show.
    fn has_gap(&self) -> bool {
        self.has_bare_promotion || self.chain.start().is_some_and(|start| start.index > 0)
    }

    pub fn past_of(&self, defense_id: &Text) -> Past {
        Past { remembered: self.memory.recall(defense_id), has_gap: self.has_gap() }
    }

    /// Adds to the item's problems whatever keeps it from coming next.
    pub fn check(&self, item: &mut CheckedItem) {
        let Some(entry) = &item.entry else { return };
        let mut problems = Problems::default();
        self.chain.clone().follow(entry, &mut problems);

        let is_complete = !self.has_gap() && entry.link() == self.chain.next_link();
        if let Some(measurement) = item.evidence.as_ref().and_then(VerifiedEvidence::measurement)
            && is_complete
            && !measurement.baseline.history_gap
        {
            let sealed = &measurement.baseline;
            let recall = self.memory.recall(&sealed.defense_id);
            if (recall.len() as u64, recall.digest())
                != (sealed.remembered, sealed.remembered_digest)
            {
                problems.push(Problem::new(
                    ProblemCode::MemoryMismatch,
                    "evidence.baselineReplay.trace",
                    format_args!("the {} attacks that earlier promotions stopped", recall.len()),
                    format_args!("another list, of {}", sealed.remembered),
                ));
            }
        }
        item.problems.absorb(problems, |problem| problem);
    }

    /// Changes nothing when it fails.
    pub fn extend(
        &mut self,
        entry: &Entry,
        evidence: Option<&VerifiedEvidence>,
    ) -> Result<(), Refusal> {
        let measurement = evidence.and_then(VerifiedEvidence::measurement);
        if let Some(lesson) = measurement.and_then(|it| it.baseline.lesson.as_ref()) {
            self.memory.learn(lesson)?;
        }
        self.has_bare_promotion |= evidence.is_none() && entry.verdict == Verdict::Promoted;
        self.chain.extend(entry);
        Ok(())
    }
}
