//! A change's own ledger is only the proposer's word, so each promotion that it adds is shown again.

use std::collections::BTreeSet;

use super::context::Context;
use super::flaw;
use super::memory::Standing;
use super::row::Table;
use crate::change::facts::{
    Answer, CaseId, Code, Era, Finding, Promotion, Reason, Reseal, Run, Version, all,
};
use crate::json::Digest;
use crate::measure::Role;
use crate::refusal::quoted;

/// Whether some case shows the flaw which this promotion says it fixed.
pub(crate) fn is_shown(promotion: &Promotion, tables: &[Table<'_>]) -> bool {
    let added: BTreeSet<_> = promotion.added().map(|attack| attack.fingerprint).collect();
    // What it added to memory is its own. The names may be those of an earlier fix on the branch.
    let adds_what_it_shows =
        promotion.added().any(|attack| promotion.shown().contains(&attack.name));
    let is_its_own = |case: &CaseId| {
        added.contains(&case.fingerprint)
            || (!adds_what_it_shows && promotion.shown().contains(&case.name))
    };
    tables
        .iter()
        .any(|table| table.rows.iter().any(|row| table.shows_flaw(row) && is_its_own(&row.id)))
}

pub(crate) fn finding(
    context: &Context<'_>,
    promotion: &Promotion,
    tables: &[Table<'_>],
) -> Option<Finding> {
    let (finding, defense) = (
        context.finding(Code::PromotionUnshown).of_fix(promotion.message()),
        &context.policy.defense,
    );
    if promotion.sealed.as_ref().is_none_or(|sealed| sealed.defense_id != *defense) {
        let (index, defense) = (promotion.index, quoted(defense));
        return Some(finding.because(format!(
            "decision {index} is not a measured one about {defense}, so it cannot be judged again"
        )));
    }
    let finding = finding.because("it does not fail on the old code and pass on the new");
    (!is_shown(promotion, tables))
        .then(|| Finding { case: promotion.shown().first().cloned(), ..finding })
}

/// Gives each attack whose line was committed with other tests than the ones that are being
/// checked. Those tests would become the sealed ones.
pub(crate) fn stale_seals<'s, 'f>(
    context: &Context<'_>,
    (promotions, reseals): (&[&Promotion], &[Reseal]),
    tables: &[Table<'_>],
    standings: &'s [Standing<'f>],
) -> Answer<Vec<&'s Standing<'f>>> {
    let sealing =
        promotions.iter().filter(|promotion| !matches!(promotion.adopted(), Some((_, true))));
    let added: Vec<(_, BTreeSet<_>)> =
        sealing.map(|promotion| (promotion, promotion.added().collect())).collect();
    let stale = standings.iter().map(|standing| {
        let (Some(case), id) = (&standing.present_as, &standing.attack.id) else { return Ok(None) };
        let marks = match reseals.iter().rfind(|reseal| reseal.attack == id.fingerprint) {
            Some(reseal) => vec![reseal.mark],
            None => {
                let own = added.iter().filter(|(promotion, added)| {
                    added.contains(id) || promotion.shown().contains(&id.name)
                });
                own.map(|(promotion, _)| promotion.mark).collect()
            }
        };
        let sound = all(marks.into_iter().map(|mark| seals_soundly(context, tables, mark, case)))?;
        Ok(sound.contains(&false).then_some(standing))
    });
    Ok(all(stale)?.into_iter().flatten().collect())
}

/// A commit's test will do if it is the new one, or if it too shows the flaw and its fix.
fn seals_soundly(
    context: &Context<'_>,
    tables: &[Table<'_>],
    mark: Digest,
    case: &CaseId,
) -> Answer<bool> {
    let (facts, new) = (context.facts, context.new_version());
    for tests in facts.origins(mark, Era::Branch)?.iter().cloned().map(Version::At) {
        let edits = facts.edits(&tests, new)?;
        for table in tables.iter().filter(|_| !edits.is_empty()) {
            let Some(row) = table.rows.iter().find(|row| row.id == *case) else { continue };
            let layout = facts.layout(table.position, new)?;
            let is_as_sealed = !context.has_helper(edits, [&tests, new])?
                && layout
                    .unit_of(&case.name)
                    .is_some_and(|unit| !layout.units_of(edits).contains(unit));
            if is_as_sealed {
                continue;
            }
            let selection = context.select(table.numbered(), &tests, [case])?;
            let run = Run::whole(table.position, &tests, new, Reason::Sealed).only(selection);
            let shows_flaw = || {
                Answer::Ok(
                    flaw::show(context, table.suite, run.on(&Version::Old), [case])?
                        .find(case)
                        .failed(),
                )
            };
            // The owner approves a new seal by today's test, so only that one may become the seal.
            let will_do = facts.run(run.clone())?.find(case, Role::Attack).passed()
                && if table.shows_flaw(row) { shows_flaw()? } else { context.is_fix() };
            if !will_do {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
