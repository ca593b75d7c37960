//! What a project remembers, and why. Nothing is run for it.

use std::collections::BTreeMap;

use serde::Serialize;

use super::ledgers::Records;
use crate::change::facts::{CaseId, ChangePolicy, Commit, Promotion};
use crate::cif::Text;
use crate::json::Digest;
use crate::measure::Rate;

#[derive(Clone, Serialize)]
pub struct Dated {
    pub commit: Commit,
    /// It is written as 2026-12-31.
    pub date: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub(crate) defense: Text,
    pub(crate) fixes: Vec<Fix>,
    pub(crate) known_failing: BTreeMap<Text, Text>,
    /// Each corpus as its last promotion measured it.
    pub(crate) rates: Vec<Rate>,
    /// The suites that left attacks open at their last promotion.
    pub(crate) still_open: Vec<Rate>,
    /// The message of each stored attack that no fix has stopped, by its name.
    pub(crate) open_attacks: BTreeMap<Text, Text>,
    pub(crate) retired: BTreeMap<Text, Text>,
}

#[derive(Serialize)]
pub(crate) struct Fix {
    pub decision: u64,
    pub message: Option<Text>,
    pub proposer: Option<Text>,
    /// It has neither a commit nor a date until its line is committed.
    #[serde(flatten)]
    pub origin: Option<Dated>,
    pub adopted: bool,
    /// How many attacks it newly stopped. For a corpus, only the first may be named.
    pub stopped: u64,
    pub attacks: Vec<Text>,
    pub rates: Vec<Rate>,
}

impl Status {
    /// `origin` gives the commit that first had the line with this mark, and `date` a commit's own date.
    pub fn new<E>(
        policy: &ChangePolicy,
        records: &Records,
        mut stored_attacks: BTreeMap<Text, Text>,
        origin: &mut dyn FnMut(Digest) -> Result<Option<Commit>, E>,
        date: &dyn Fn(Commit) -> Option<Dated>,
    ) -> Result<Self, E> {
        let (memory, mut retired, mut attacks) =
            (records.memory().new, policy.retired.clone(), BTreeMap::<_, Vec<_>>::new());
        for attack in
            memory.by_name().into_iter().filter(|attack| !policy.retired.contains_key(&attack.name))
        {
            attacks.entry(attack.stopped_by).or_default().push(attack.name.clone());
        }
        let (mut fixes, mut latest) = (Vec::new(), BTreeMap::new());
        for promotion @ Promotion { index, mark, sealed, fixed, .. } in &records.promotions {
            let Some(sealed) = sealed else { continue };
            let dropped: Vec<_> = sealed
                .lesson
                .iter()
                .flat_map(|lesson| &lesson.retired)
                .map(|attack| &attack.name)
                .collect();
            retired.extend(promotion.waivers().filter(|(name, _)| dropped.contains(&name)));
            latest.extend(sealed.rates().map(|rate| (&rate.suite, rate)));
            let commit = match promotion.adopted() {
                Some((commit, _)) => Some(commit),
                None => origin(*mark)?,
            };
            // With a corpus, a promotion also remembers the samples that were stopped before it.
            let (added, is_of_corpus) =
                (attacks.remove(index).unwrap_or_default(), sealed.rates().next().is_some());
            fixes.push(Fix {
                decision: *index,
                message: promotion.message().cloned(),
                proposer: sealed.story.as_ref().and_then(|story| story.proposer.clone()),
                origin: commit.and_then(date),
                adopted: promotion.adopted().is_some(),
                stopped: if is_of_corpus { fixed.count } else { added.len() as u64 },
                attacks: if is_of_corpus && fixed.count < added.len() as u64 {
                    fixed.names.clone()
                } else {
                    added
                },
                rates: sealed.rates().cloned().collect(),
            });
        }
        let rates: Vec<Rate> = latest.into_values().cloned().collect();
        let still_open = rates
            .iter()
            .filter(|rate| rate.holds_attacks && rate.after.failing > 0)
            .cloned()
            .collect();
        stored_attacks
            .retain(|name, _| memory.get(CaseId::of_stored_attack(name).fingerprint).is_none());
        Ok(Self {
            open_attacks: stored_attacks,
            defense: policy.defense.clone(),
            fixes,
            known_failing: policy.known_failing.clone(),
            still_open,
            rates,
            retired,
        })
    }
}
