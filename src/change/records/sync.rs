//! Brings `.immune/` up to date with a branch: the base's records, then this branch's fixes judged
//! again, then new seals where the old ones no longer fit.

use std::collections::{BTreeMap, BTreeSet};

use super::account::Account;
use super::judgement::{Claim, Judgement};
use super::ledgers::{Records, Stored};
use crate::change::facts::{Answer, Code, Finding, OldNew, Promotion, Purpose, Reseal};
use crate::change::rules::{Attacks, Context, Findings, Occasion, PastFix, Waivers, promotion};
use crate::cif::Verdict;
use crate::forge::Decision;
use crate::json::Digest;
use crate::ledger::{Anchors, Audit, Documents};
use crate::refusal::quoted_whole;

/// What `.immune/` should hold and a sentence for each thing that was done, or else the account of
/// a fix that no longer holds.
type Synced = Result<(Stored, Vec<String>), Box<Account>>;

/// `earlier` holds every line that the branch's commits added to the ledger, so that none is lost
/// however a conflict was resolved. The working tree's files may be in mid-conflict.
pub(crate) fn sync(
    context: &Context<'_>,
    stored: OldNew<&Stored>,
    earlier: &[u8],
) -> Answer<Synced> {
    let open = |new: &Stored| Records::open(OldNew { old: stored.old, new });
    let base = open(stored.old)?;
    let present = promotions_in(&stored.new.ledger, &base);
    let mut promotions = [present.clone(), promotions_in(earlier, &base)].concat();
    // A fix that was judged more than once is the same fix.
    let mut seen = BTreeSet::new();
    promotions.retain(|promotion| {
        seen.insert((promotion.message().cloned(), promotion.shown().to_vec()))
    });
    let context = &Context { waivers: &Waivers::of(&promotions), ..context.clone() };

    let (mut synced, mut steps, mut kept) = (stored.old.clone(), Vec::new(), 0);
    for promotion in &promotions {
        let message = promotion
            .message()
            .map_or(format!("decision {}", promotion.index), |message| quoted_whole(message));
        steps.push(match judge_again(context, promotion, &open(&synced)?)? {
            None => format!("left out {message}: no test of it fails on the base and passes here, so the base has that fix, or this branch has not"),
            Some((decision, _)) if decision.verdict() == Verdict::Promoted => {
                synced.append(&decision.to_string());
                kept += 1;
                format!("judged {message} again: PROMOTED")
            }
            Some((_, account)) if present.iter().any(|listed| listed.mark == promotion.mark) => return Ok(Err(account.into())),
            Some(_) => format!("left out {message}: only an earlier commit of this branch has it, and it does not hold"),
        });
    }
    // A ledger that is sound as it stands keeps its rejections too.
    let as_it_is = Stored { ledger: stored.new.ledger.clone(), seals: stored.old.seals.clone() };
    if open(&as_it_is)
        .is_ok_and(|records| kept == promotions.len() && kept <= records.added_promotions().count())
    {
        synced = as_it_is;
    } else {
        steps.insert(0, "took the base's ledger".to_owned());
    }

    let lines = String::from_utf8_lossy(&stored.new.seals);
    let own = lines
        .lines()
        .filter_map(|line| Reseal::read(line).ok())
        .filter(|reseal| !base.reseals.old.contains(reseal));
    let own: BTreeMap<_, _> = own.map(|reseal| (reseal.attack, reseal)).collect();
    own.values().for_each(|reseal| synced.seals.extend(reseal.line().bytes()));
    seal_anew(context, &open(&synced)?, synced, steps)
}

fn seal_anew(
    context: &Context<'_>,
    records: &Records,
    mut synced: Stored,
    mut steps: Vec<String>,
) -> Answer<Synced> {
    let added: Vec<_> = records.added_promotions().collect();
    let fixes: Vec<_> =
        added.iter().copied().filter(|promotion| promotion.adopted().is_none()).collect();
    let context = &Context {
        purpose: if fixes.is_empty() { Purpose::Merge } else { Purpose::Fix },
        occasion: Occasion::Reminder,
        attacks: Attacks::of(&fixes),
        remembered: &records.remembered(&context.policy.defense),
        ..context.clone()
    };
    let Findings { mut list, tables, standings, .. } = Findings::of_change(context)?;
    list.retain(|finding: &Finding| matches!(finding.code, Code::Reopened | Code::AttackLost));
    if !list.is_empty() {
        return Ok(Err(Account::of_findings(list, false).into()));
    }
    let stale =
        promotion::stale_seals(context, (&added, records.added_reseals()), &tables, &standings)?;
    for standing in &standings {
        let id = &standing.attack.id;
        let is_unfit = matches!(standing.code, Code::SealUnfit | Code::AttackRewritten)
            && standing.attack.successor.is_none();
        let needs_seal = is_unfit || stale.iter().any(|stale| stale.attack.id == *id);
        let Some(case) = standing.present_as.as_ref().filter(|_| needs_seal) else { continue };
        let reseal = Reseal {
            attack: id.fingerprint,
            decisions: records.forges.new.entries_held() as u64,
            fingerprint: case.fingerprint,
            mark: Digest::of(&(
                Digest::of_bytes(&synced.seals),
                context.change.tests.new,
                id.fingerprint,
            )),
            name: case.name.clone(),
        };
        synced.seals.extend(reseal.line().bytes());
        steps.push(format!("sealed the tests of {} anew, as they are now", quoted_whole(&id.name)));
    }
    Ok(Ok((synced, steps)))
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
fn judge_again(
    context: &Context<'_>,
    promotion: &Promotion,
    records: &Records,
) -> Answer<Option<(Decision, Account)>> {
    let Some(story) = promotion.sealed.as_ref().and_then(|sealed| sealed.story.as_ref()) else {
        return Ok(None);
    };
    let (attacks, remembered) =
        (Attacks::of(&[promotion]), records.remembered(&context.policy.defense));
    let context = &Context { attacks, remembered: &remembered, ..context.clone() };
    let judgement = match promotion.adopted() {
        Some((commit, _)) => {
            let Some(parent) = context.facts.parent(&commit)? else { return Ok(None) };
            Judgement::of_past_fix(context, &PastFix { commit, parent })?
        }
        None => Judgement::of_change(context)?,
    };
    let Findings { list, tables, .. } = &judgement.findings;
    let is_refuted = list.iter().any(|finding| {
        matches!(finding.code, Code::StillOpen | Code::AttackUnmeasured | Code::Unfinished)
    });
    if !promotion::is_shown(promotion, tables) && !is_refuted {
        return Ok(None);
    }
    let (message, proposer) = (Some(story.property.clone()), story.proposer.clone());
    let claim = Claim { message, attacks: Vec::new(), waivers: Vec::new(), proposer };
    // The attacks are named now, but the ledger goes on saying how they were first chosen.
    let as_first_chosen = Attacks { are_inferred: story.attacks_inferred, ..Attacks::default() };
    judgement.conclude(&context.with(as_first_chosen), &claim, records).map(Some)
}
