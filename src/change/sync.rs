//! Brings `.immune/` up to date with a branch: the base's records, then this branch's fixes judged
//! again, then new seals where the old ones no longer fit.

use std::collections::{BTreeMap, BTreeSet};

use super::account::Account;
use super::adoption::PastFix;
use super::examination::Brief;
use super::finding::{Code, Finding, Stakes};
use super::job::{Executor, Fault};
use super::judgement::{Claim, Judgement};
use super::ledgers::{Promotion, Records, Stored};
use super::plan::Inquiry;
use super::policy::{Change, ChangePolicy};
use super::review::{attacks_of, evidence_for};
use super::seals::Reseal;
use super::versions::OldNew;
use crate::cif::{Text, Verdict};
use crate::json::Digest;
use crate::ledger::{Anchors, Audit, Documents};
use crate::refusal::quoted_whole;

pub struct Synced {
    /// What `.immune/` should hold, or the account of a fix that no longer holds.
    pub outcome: Result<Stored, Box<Account>>,
    /// What was done, a sentence for each thing.
    pub steps: Vec<String>,
}

/// `earlier` holds every line that the branch's commits added to the ledger, so that none is lost
/// however a conflict was resolved. The working tree's files may be in mid-conflict.
pub fn sync(
    policy: &ChangePolicy,
    change: &Change,
    stored: OldNew<&Stored>,
    earlier: &[u8],
    executor: &mut dyn Executor,
) -> Result<Synced, Fault> {
    let base = Records::open(OldNew { old: stored.old, new: stored.old })?;
    let present = promotions_in(&stored.new.ledger, &base);
    let mut promotions = present.clone();
    promotions.extend(promotions_in(earlier, &base));
    // A fix that was judged more than once is the same fix.
    let mut seen = BTreeSet::new();
    promotions.retain(|promotion| {
        seen.insert((promotion.message().cloned(), promotion.shown().to_vec()))
    });
    let waivers: BTreeMap<_, _> = promotions.iter().flat_map(Promotion::waivers).collect();

    let (mut synced, mut steps, mut kept) = (stored.old.clone(), Vec::new(), 0);
    for promotion in &promotions {
        let message = promotion
            .message()
            .map_or(format!("decision {}", promotion.index), |message| quoted_whole(message));
        let records = Records::open(OldNew { old: stored.old, new: &synced })?;
        let Some(judgement) = judge_again(policy, change, promotion, &waivers, &records, executor)?
        else {
            steps.push(format!("left out {message}: no test of it fails on the base and passes here, so the base has that fix, or this branch has not"));
            continue;
        };
        let (decision, account) = judgement.conclude(&records)?;
        if decision.verdict() == Verdict::Promoted {
            synced.append(&decision.to_string());
            steps.push(format!("judged {message} again: PROMOTED"));
            kept += 1;
        } else if present.iter().any(|listed| listed.mark == promotion.mark) {
            return Ok(Synced { outcome: Err(account.into()), steps });
        } else {
            steps.push(format!("left out {message}: only an earlier commit of this branch has it, and it does not hold"));
        }
    }
    // A ledger that is sound as it stands keeps its rejections too.
    let as_it_is = Stored { ledger: stored.new.ledger.clone(), seals: stored.old.seals.clone() };
    let sound = Records::open(OldNew { old: stored.old, new: &as_it_is });
    if sound.is_ok_and(|records| {
        kept == promotions.len() && seen.len() <= records.added_promotions().count()
    }) {
        synced = as_it_is;
    } else {
        steps.insert(0, "took the base's ledger".to_owned());
    }

    let lines = String::from_utf8_lossy(&stored.new.seals).into_owned();
    let own_reseals = lines
        .lines()
        .filter_map(|line| Reseal::read(line).ok())
        .filter(|reseal| !base.reseals.old.contains(reseal));
    let own_reseals: BTreeMap<_, _> = own_reseals.map(|reseal| (reseal.attack, reseal)).collect();
    own_reseals.values().for_each(|reseal| synced.seals.extend(reseal.line().bytes()));
    let records = Records::open(OldNew { old: stored.old, new: &synced })?;
    let fixes: Vec<_> =
        records.added_promotions().filter(|promotion| promotion.adopted().is_none()).collect();
    let brief = Brief {
        attacks: attacks_of(&fixes),
        waiver: &|name| waivers.get(name).cloned(),
        runs_held_out: false,
        is_thorough: false,
    };
    let mut inquiry = Inquiry::new(
        policy,
        change,
        if fixes.is_empty() { Stakes::Change } else { Stakes::Fix },
        executor,
    );
    let examined = inquiry.examine(&brief, &[], &records)?;
    let stale: BTreeSet<_> =
        inquiry.stale_seals(&records, &examined)?.into_iter().map(|(_, id)| id).collect();
    for standing in &examined.standings {
        let id = &standing.attack.id;
        let is_unfit = matches!(standing.code, Code::SealUnfit | Code::AttackRewritten)
            && !own_reseals.contains_key(&id.fingerprint);
        if let Some(case) = standing.present_as.as_ref().filter(|_| is_unfit || stale.contains(id))
        {
            let reseal = Reseal {
                attack: id.fingerprint,
                decisions: records.forges.new.entries_held() as u64,
                fingerprint: case.fingerprint,
                mark: Digest::of(&(
                    Digest::of_bytes(&synced.seals),
                    change.tests.new,
                    id.fingerprint,
                )),
                name: case.name.clone(),
            };
            synced.seals.extend(reseal.line().bytes());
            steps.push(format!(
                "sealed the tests of {} anew, as they are now",
                quoted_whole(&id.name)
            ));
        }
    }
    let lapses: Vec<Finding> = inquiry
        .observations
        .findings
        .into_iter()
        .filter(|finding| matches!(finding.code, Code::Reopened | Code::AttackLost))
        .collect();
    if !lapses.is_empty() {
        return Ok(Synced {
            outcome: Err(Account::of_findings(lapses, false).into()),
            steps: Vec::new(),
        });
    }
    Ok(Synced { outcome: Ok(synced), steps })
}

impl Stored {
    pub fn append(&mut self, decision: &str) {
        if !self.ledger.is_empty() && !self.ledger.ends_with(b"\n") {
            self.ledger.push(b'\n');
        }
        self.ledger.extend(decision.bytes().chain([b'\n']));
    }
}

/// Reads each line by itself, so conflict markers and broken links do no harm.
fn promotions_in(lines: &[u8], base: &Records) -> Vec<Promotion> {
    let mut promotions = Vec::new();
    for mut line in lines.split(|byte| *byte == b'\n').filter(|line| line.starts_with(b"{")) {
        // A line that does not verify is never visited.
        let _ = Audit::run(Documents::Stream(&mut line), Anchors::default(), false, |step| {
            promotions.extend(
                step.entry
                    .zip(step.evidence)
                    .and_then(|(entry, evidence)| Promotion::of(entry, evidence)),
            );
        });
    }
    promotions.retain(|promotion| base.promotions.iter().all(|known| known.mark != promotion.mark));
    promotions
}

/// Gives `None` if nothing here shows the promotion's flaw.
fn judge_again<'j>(
    policy: &'j ChangePolicy,
    change: &'j Change,
    promotion: &Promotion,
    waivers: &BTreeMap<Text, Text>,
    records: &Records,
    executor: &mut dyn Executor,
) -> Result<Option<Judgement<'j>>, Fault> {
    let Some(story) = promotion.sealed.as_ref().and_then(|sealed| sealed.story.as_ref()) else {
        return Ok(None);
    };
    let (message, proposer, attacks) =
        (story.property.clone(), story.proposer.clone(), attacks_of(&[promotion]));
    if let Some((commit, _)) = promotion.adopted() {
        let Some(parent) = executor.parent(&commit)? else { return Ok(None) };
        let claim = Claim { message, attacks: Vec::new(), waivers: Vec::new(), proposer };
        return Judgement::of_adoption(
            policy,
            change,
            (&PastFix { commit, parent }, &claim),
            &attacks,
            records,
            executor,
        )
        .map(Some);
    }
    let brief = Brief {
        attacks,
        waiver: &|name| waivers.get(name).cloned(),
        runs_held_out: true,
        is_thorough: true,
    };
    let mut inquiry = Inquiry::new(policy, change, Stakes::Fix, executor);
    let examined = inquiry.examine(&brief, &[], records)?;
    let is_refuted = inquiry.observations.findings.iter().any(|finding| {
        matches!(finding.code, Code::StillOpen | Code::AttackUnmeasured | Code::Unfinished)
    });
    if evidence_for(promotion, &examined).next().is_none() && !is_refuted {
        return Ok(None);
    }
    let (are_attacks_inferred, observations) = (story.attacks_inferred, inquiry.observations);
    Ok(Some(Judgement {
        policy,
        change,
        message,
        proposer,
        are_attacks_inferred,
        adoption: None,
        examined,
        observations,
    }))
}
