//! Judging an episode again, to tie a decision's hashes back to their bodies.
//!
//! A decision depends on its revision, and on what was remembered when it was made. The episode
//! may come last in the stream, so both are noted for each decision that passes.

use std::collections::{BTreeSet, VecDeque};

use super::checked::Mark;
use super::history::History;
use crate::cif::{Evidence, Revision};
use crate::json::Digest;
use crate::judge::{Past, Submission, VerifiedEvidence, judge};
use crate::measure::{RememberedAttacks, Runs};
use crate::refusal::Refusal;

/// This counts all the lists that are kept. The oldest go first, and the newest always stays.
const MAX_ATTACKS_KEPT: usize = 250_000;
const MAX_LISTS_KEPT: usize = 1000;

/// Half of a hash is enough in these keys, because they only choose what to try.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Circumstances {
    /// Stands for the scenario and the runs.
    episode: u128,
    list: u128,
    has_gap: bool,
    revision: Revision,
}

#[derive(Default)]
pub(super) struct MemorySnapshots {
    circumstances: BTreeSet<Circumstances>,
    lists: VecDeque<RememberedAttacks>,
    attacks: usize,
}

pub(super) enum Rerun {
    Matches,
    YieldsAnotherRoot(Digest),
}

fn episode_key(scenario_id: Digest, runs: Digest) -> u128 {
    scenario_id.first_half() ^ runs.first_half()
}

impl MemorySnapshots {
    /// `history` is what came before `decision`.
    pub fn note(&mut self, decision: &VerifiedEvidence, history: &History) {
        let Some(revision) = decision.revision() else { return };
        let sealed = decision.measurement().map(|measurement| &measurement.baseline);
        let list = sealed.map_or_else(
            || RememberedAttacks::default().digest(),
            |baseline| baseline.remembered_digest,
        );
        let runs =
            sealed.map_or_else(|| Runs::default().digest(), |baseline| baseline.runs_digest());
        self.circumstances.insert(Circumstances {
            episode: episode_key(decision.evidence().scenario_id, runs),
            list: list.first_half(),
            has_gap: sealed.is_some_and(|baseline| baseline.history_gap),
            revision,
        });
        let Some(sealed) = sealed.filter(|_| self.find(list.first_half()).is_none()) else {
            return;
        };
        let from_history =
            Some(history.memory.of(&sealed.defense_id)).filter(|attacks| attacks.digest() == list);
        if let Some(list) = from_history.or_else(|| sealed.lesson.as_ref()?.restated()) {
            self.keep(list);
        }
    }

    fn find(&self, list: u128) -> Option<&RememberedAttacks> {
        self.lists.iter().rfind(|known| known.digest().first_half() == list)
    }

    fn keep(&mut self, list: RememberedAttacks) {
        while self.lists.len() >= MAX_LISTS_KEPT || self.attacks > MAX_ATTACKS_KEPT {
            self.attacks -= self.lists.pop_front().map_or(0, |oldest| oldest.len());
        }
        self.attacks += list.len();
        self.lists.push_back(list);
    }

    /// Judges the episode as each decision with its scenario and runs was judged, or else once.
    pub fn rerun(
        &self,
        episode: &Submission,
        runs: &Runs,
        is_wanted: impl Fn(Mark) -> bool,
    ) -> Result<Rerun, Refusal> {
        let key = episode_key(episode.scenario_id(), runs.digest());
        let pasts =
            self.circumstances.iter().filter(|known| known.episode == key).flat_map(|known| {
                [true, false].map(|ignores_regression_runs| Past {
                    remembered: self.find(known.list).cloned().unwrap_or_default(),
                    has_gap: known.has_gap,
                    revision: known.revision,
                    ignores_regression_runs,
                })
            });
        let derive = |past: Past| {
            let (evidence, _) = Evidence::seal(judge(episode.clone(), runs, &past)?.0);
            let matches = is_wanted(Mark::of_evidence(&evidence));
            Ok(if matches {
                Rerun::Matches
            } else {
                Rerun::YieldsAnotherRoot(evidence.evidence_root)
            })
        };
        let mut mismatch = None;
        for derived in pasts.flat_map(derive) {
            match derived {
                Rerun::Matches => return Ok(derived),
                Rerun::YieldsAnotherRoot(_) => mismatch = Some(derived),
            }
        }
        mismatch.map_or_else(|| derive(Past::default()), Ok)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cif::Text;
    use crate::measure::{Fingerprint, Remembered};

    #[test]
    fn the_oldest_lists_make_room_and_the_newest_stays() {
        let mut snapshots = MemorySnapshots::default();
        for count in 1..MAX_LISTS_KEPT + 3 {
            snapshots.keep(RememberedAttacks::default());
            assert_eq!(snapshots.lists.len(), count.min(MAX_LISTS_KEPT));
        }
        let attack =
            Remembered { name: Text::fitted("a"), stopped_by: 0, is_of_first_revision: false };
        let large: RememberedAttacks = (0..MAX_ATTACKS_KEPT / 50)
            .map(|number| (Fingerprint::of(&number), attack.clone()))
            .collect();
        let mut snapshots = MemorySnapshots::default();
        for count in 1..60 {
            snapshots.keep(large.clone());
            assert_eq!(snapshots.lists.len(), count.min(51));
        }
    }
}
