//! Brings `.immune/` up to date with a branch: the base's records, then this branch's fixes judged
//! again, then new seals where the old ones no longer fit.

use std::collections::{BTreeMap, BTreeSet};

use super::account::Account;
use super::judgement::{Claim, Judgement};
use super::ledgers::{Records, Stored};
use crate::change::facts::{Answer, Code, Finding, OldNew, Promotion, Purpose, Reseal};
use crate::change::rules::promotion::{self, Whereabouts};
use crate::change::rules::{Attacks, Context, Findings, PastFix, Waivers};
use crate::cif::Verdict;
use crate::json::Digest;
use crate::ledger::{Anchors, Audit, Documents};
use crate::refusal::quoted_whole;

const UNSHOWN: &str = "its fix may still be there, but no test shows that. Bring its test back, or judge the fix again with the same message. To give the fix up, list this attack under [retired]";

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

    let (mut synced, mut steps, mut is_unchanged) = (stored.old.clone(), Vec::new(), true);
    for promotion in &promotions {
        let message = promotion
            .message()
            .map_or(format!("decision {}", promotion.index), |message| quoted_whole(message));
        let is_present = present.iter().any(|listed| listed.mark == promotion.mark);
        let outcome = judge_again(context, (promotion, &promotions), &open(&synced)?, is_present)?;
        is_unchanged &= match outcome {
            Again::Holds { has_same_tests, .. } => has_same_tests && is_present,
            _ => !is_present,
        };
        match outcome {
            Again::Holds { line, .. } => {
                synced.append(&line);
                steps.push(format!("judged {message} again: PROMOTED"));
            }
            Again::LeftOut(cause) => steps.push(format!("left out {message}: {cause}")),
            Again::Fails(account) => return Ok(Err(account)),
        }
    }
    // A ledger that is sound as it stands keeps its rejections too.
    let as_it_is = Stored { ledger: stored.new.ledger.clone(), seals: stored.old.seals.clone() };
    if is_unchanged && open(&as_it_is).is_ok() {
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
        attacks: Attacks::of(&fixes),
        remembered: &records.remembered(),
        ..context.clone()
    };
    let mut findings = Findings::of_memory(context)?;
    findings.require_finished_runs(context);
    if findings.fails() {
        return Ok(Err(Account::of_findings(findings.list, false).into()));
    }
    let Findings { tables, standings, .. } = &findings;
    let stale =
        promotion::stale_seals(context, (&added, records.added_reseals()), tables, standings)?;
    let mut sealed = BTreeSet::new();
    for standing in standings {
        let id = &standing.attack.id;
        let needs_seal = standing.needs_seal() || stale.iter().any(|stale| stale.attack.id == *id);
        let Some(case) = standing.present_as.as_ref().filter(|_| needs_seal && sealed.insert(id))
        else {
            continue;
        };
        let reseal = Reseal {
            attack: id.fingerprint,
            decisions: records.forges.new.entries_held() as u64,
            fingerprint: case.fingerprint,
            mark: Digest::of(&(
                Digest::of_bytes(&synced.seals),
                context.change.tests.new,
                context.policy.digest,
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

/// What comes of judging one of the branch's promotions again.
enum Again {
    Holds { line: String, has_same_tests: bool },
    LeftOut(&'static str),
    Fails(Box<Account>),
}

/// A promotion is left out only where its fix is seen to be gone, or to be the base's already.
fn judge_again(
    context: &Context<'_>,
    (promotion, all): (&Promotion, &[Promotion]),
    records: &Records,
    is_present: bool,
) -> Answer<Again> {
    let Some(story) = promotion.sealed.as_ref().and_then(|sealed| sealed.story.as_ref()) else {
        return Ok(Again::LeftOut("it is not a measured decision"));
    };
    if promotion.shown().iter().all(|name| context.retirement_of(name).is_some()) {
        return Ok(Again::LeftOut("its attacks are retired"));
    }
    let remembered = records.remembered();
    let context =
        &Context { attacks: Attacks::of(&[promotion]), remembered: &remembered, ..context.clone() };
    let conclude = |judgement: Judgement<'_>, has_same_tests| {
        let (message, proposer) = (Some(story.property.clone()), story.proposer.clone());
        let claim = Claim { message, attacks: Vec::new(), waivers: Vec::new(), proposer };
        // The attacks are named now, but the ledger goes on saying how they were first chosen.
        let as_first_chosen =
            Attacks { are_inferred: story.attacks_inferred, ..Attacks::default() };
        let concluded = judgement.conclude(&context.with(as_first_chosen), &claim, records)?;
        Answer::Ok(match concluded.decision.verdict() {
            Verdict::Promoted => {
                Again::Holds { line: concluded.decision.to_string(), has_same_tests }
            }
            _ => Again::Fails(concluded.account.into()),
        })
    };
    let is_superseded = records.promotions.iter().any(|kept| kept.message() == promotion.message());
    let unshown = || {
        let finding = context.finding(Code::PromotionUnshown).of_fix(promotion.message());
        let finding = Finding { case: promotion.shown().first().cloned(), ..finding };
        match is_superseded && !is_present {
            true => Again::LeftOut("another promotion has its message"),
            false => {
                Again::Fails(Account::of_findings(vec![finding.because(UNSHOWN)], false).into())
            }
        }
    };

    let judgement = match promotion.adopted() {
        Some((commit, _)) => match context.facts.parent(&commit)? {
            Some(parent) => Judgement::of_past_fix(context, &PastFix { commit, parent })?,
            None if is_superseded => {
                return Ok(Again::LeftOut("another promotion has its message"));
            }
            // The fix is still to be merged, as when it was adopted on a branch for the next release.
            None => {
                let judgement = Judgement::of_change(context)?;
                return match promotion::is_shown(promotion, &judgement.findings.tables) {
                    true => conclude(judgement, false),
                    false => Ok(unshown()),
                };
            }
        },
        None => Judgement::of_change(context)?,
    };
    let tables = &judgement.findings.tables;
    if promotion::is_shown(promotion, tables) {
        let seals_its_tests =
            judgement.adoption.as_ref().is_some_and(|(own, _)| own.seals_its_tests);
        return conclude(judgement, seals_its_tests == promotion.adopted_tests().is_some());
    }
    let whereabouts = promotion::whereabouts(context, promotion, tables)?;
    // A merge may have renamed its attack, so any attack that no other promotion claims will do.
    if matches!(whereabouts, Whereabouts::Here | Whereabouts::Unknown)
        && promotion.adopted().is_none()
    {
        let others =
            all.iter().filter(|other| other.mark != promotion.mark).chain(&records.promotions);
        let claimed = Attacks::of(&Vec::from_iter(others));
        let any = Attacks { are_inferred: true, seeks_stored: true, ..Attacks::default() };
        let findings = Findings::of_memory(&context.with(any))?;
        let found = findings
            .rows()
            .filter(|row| row.is_stopped() && !claimed.fingerprints.contains(&row.id.fingerprint));
        let fingerprints: BTreeSet<_> = found.map(|row| row.id.fingerprint).collect();
        if !fingerprints.is_empty() {
            let context = &context.with(Attacks { fingerprints, ..Attacks::default() });
            return conclude(Judgement::of_change(context)?, false);
        }
    }
    let is_refuted =
        judgement.findings.rows().any(|row| row.beats_old_code() && row.change.is_bad());
    Ok(match whereabouts {
        _ if is_refuted && is_present => conclude(judgement, true)?,
        Whereabouts::InBase => {
            Again::LeftOut("its attack is stopped on the base, so the base has that fix")
        }
        Whereabouts::Gone => {
            Again::LeftOut("its attack gets through, so this branch no longer has that fix")
        }
        Whereabouts::Unknown if promotion::passes_on_base(context, promotion, tables)? => {
            Again::LeftOut("its attack is stopped on the base, so the base has that fix")
        }
        Whereabouts::Here | Whereabouts::Unknown => unshown(),
    })
}
