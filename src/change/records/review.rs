//! Says whether a change may be merged.

use super::ledgers::Records;
use crate::change::facts::{Answer, Code, Finding, Promotion, Purpose, Version, all};
use crate::change::rules::{Attacks, Context, Findings, PastFix, approval, promotion};

pub(crate) fn review<'f>(context: &Context<'f>, records: &Records) -> Answer<Findings<'f>> {
    let added: Vec<_> = records.added_promotions().collect();
    let (adoptions, fixes): (Vec<_>, Vec<_>) =
        added.iter().partition(|promotion| promotion.adopted().is_some());
    let purpose = if fixes.is_empty() { Purpose::Merge } else { Purpose::Fix };
    let context = &Context { purpose, attacks: Attacks::of(&fixes), ..context.clone() };

    let mut findings = Findings::of_change(context)?;
    let Findings { list, tables, standings, .. } = &mut findings;
    list.extend(fixes.iter().filter_map(|fix| promotion::finding(context, fix, tables)));
    list.extend(
        all(adoptions.into_iter().map(|adoption| adopt_again(context, adoption)))?.concat(),
    );
    let stale =
        promotion::stale_seals(context, (&added, records.added_reseals()), tables, standings)?;
    list.extend(
        stale
            .iter()
            .map(|standing| context.finding(Code::SealStale).about(&standing.attack.id.name)),
    );
    list.extend(approval::findings(context, records.added_reseals(), list));
    Ok(findings)
}

fn adopt_again(context: &Context<'_>, adoption: &Promotion) -> Answer<Vec<Finding>> {
    let Some((commit, seals_its_tests)) = adoption.adopted() else { return Ok(Vec::new()) };
    let Some(parent) = context.facts.parent(&commit)? else {
        let cause = format!(
            "it adopts {commit}, which is not in the base's history; a shallow clone needs `git fetch --unshallow`"
        );
        return Ok(vec![
            context.finding(Code::PromotionUnshown).of_fix(adoption.message()).because(cause),
        ]);
    };
    let tests =
        if seals_its_tests { Version::At(commit.clone()) } else { context.new_version().clone() };
    let Findings { mut list, tables, .. } = Findings::of_past_fix(
        &context.with(Attacks::of(&[adoption])),
        &PastFix { commit, parent },
        &tests,
    )?;
    list.extend(promotion::finding(context, adoption, &tables));
    Ok(list)
}
