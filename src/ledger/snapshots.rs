//! Judging an episode again, to tie a decision's hashes back to their bodies.
//!
//! A measured decision depends on what was remembered when it was made. The episode may come last
//! in the stream, so that is noted for each one that passes.

use std::collections::{BTreeSet, VecDeque};

use super::checked::Mark;
use super::history::History;
use crate::json::Digest;
use crate::judge::Past;
use crate::judge::Submission;
use crate::judge::VerifiedEvidence;
use crate::measure::{RememberedAttacks, Runs};
use crate::refusal::Refusal;

/// Over all the lists that are kept. The oldest go first, and the newest always stays.
const MAX_ATTACKS_KEPT: usize = 250_000;
const MAX_LISTS_KEPT: usize = 1000;

/// Half a hash is key enough here: it only chooses what to try.
#[derive(Default)]
pub(crate) struct MemorySnapshots {
    /// The scenario, the list that was remembered, and whether the history had a gap.
    uses: BTreeSet<(u128, u128, bool)>,
    lists: VecDeque<RememberedAttacks>,
}

impl MemorySnapshots {
    /// `history` is what came before `decision`.
    pub fn note(&mut self, decision: &VerifiedEvidence, history: &History) {
        let Some(measurement) = decision.measurement() else { return };
        let (sealed, scenario_id) = (&measurement.baseline, decision.evidence().scenario_id);
        let list = sealed.remembered_digest;
        self.uses.insert((scenario_id.first_half(), list.first_half(), sealed.history_gap));
        if self.lists.iter().rev().any(|known| known.digest() == list) {
            return;
        }
        self.keep(match &sealed.lesson {
            Some(lesson) => lesson.recall(),
            None if sealed.remembered == 0 => RememberedAttacks::default(),
            None => history.past_of(&sealed.defense_id).remembered,
        });
    }

    fn keep(&mut self, list: RememberedAttacks) {
        self.lists.push_back(list);
        while self.lists.len() > MAX_LISTS_KEPT
            || self.lists.iter().rev().skip(1).map(RememberedAttacks::len).sum::<usize>()
                > MAX_ATTACKS_KEPT
        {
            self.lists.pop_front();
        }
    }

    /// The episode's evidence root after each past in turn, until `is_wanted` accepts one.
    pub fn rerun(
        &self,
        episode: &Submission,
        runs: &Runs,
        is_wanted: impl Fn(Mark) -> bool,
    ) -> Result<Result<(), Digest>, Refusal> {
        let judge = |past: &Past| {
            let evidence =
                crate::cif::Evidence::seal(crate::judge::judge(episode.clone(), runs, past)?.0);
            let is_wanted = is_wanted(Mark::of_evidence(&evidence));
            Ok(if is_wanted { Ok(()) } else { Err(evidence.evidence_root) })
        };
        let scenario = episode.scenario_id().first_half();
        let pasts = self.lists.iter().rev().flat_map(|recall| {
            let list = recall.digest().first_half();
            let was_used = move |has_gap: &bool| self.uses.contains(&(scenario, list, *has_gap));
            let past = |has_gap| Past { remembered: recall.clone(), has_gap };
            [false, true].into_iter().filter(was_used).map(past)
        });
        if pasts.into_iter().any(|past| judge(&past) == Ok(Ok(()))) {
            return Ok(Ok(()));
        }
        judge(&Past::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_lists_make_room_and_the_newest_stays() {
        let mut pasts = MemorySnapshots::default();
        for count in 1..MAX_LISTS_KEPT + 3 {
            pasts.keep(RememberedAttacks::default());
            assert_eq!(pasts.lists.len(), count.min(MAX_LISTS_KEPT));
        }
        let (mut pasts, large) =
            (MemorySnapshots::default(), RememberedAttacks::of_size(MAX_ATTACKS_KEPT / 50));
        for count in 1..60 {
            pasts.keep(large.clone());
            assert_eq!(pasts.lists.len(), count.min(51));
        }
    }
}
